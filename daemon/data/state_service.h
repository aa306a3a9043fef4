/* Answers what a worker asks about durable instances: see proto/state.proto. */
#pragma once

#include "daemon/data/session.h"

/* For a worker that has just started, before any request. */
MUST_CHECK bool state_service_open(struct data *data, struct process *worker);
