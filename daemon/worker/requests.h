/* The kinds of request that a worker serves. */
#pragma once

#include "daemon/worker/job.h"

extern const struct job_type load_job;
extern const struct job_type execute_job, create_instance_job;
extern const struct job_type list_instances_job, delete_instance_job;
extern const struct job_type collect_job;
