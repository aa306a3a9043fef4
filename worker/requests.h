/* The kinds of request that a worker serves. */
#pragma once

#include "worker/job.h"

extern const struct job_type load_job;
extern const struct job_type execute_job, http_job, create_instance_job;
extern const struct job_type list_instances_job, delete_instance_job, upgrade_instance_job, import_instance_job;
extern const struct job_type collect_job;
extern const struct job_type get_module_job, get_vm_config_job, disassemble_job, inspect_heap_job, profile_job;
