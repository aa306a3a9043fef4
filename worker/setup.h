/* The messages that set a worker's settings and environment. They may come at any time. */
#pragma once

#include "proto/worker.h"

struct worker;

/* Without the worker's lock. Ignores other messages. */
void setup_apply(struct worker *worker, struct worker_header header, struct bytes body);
