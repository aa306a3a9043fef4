/* Answers what a worker asks of the store: see proto/state.proto. */
#pragma once

#include "daemon/data/session.h"

/* For a worker that has just started, before any request. Without `keeps_instances` it is served only buckets. */
MUST_CHECK bool store_service_open(struct data *data, struct process *worker, bool keeps_instances);
