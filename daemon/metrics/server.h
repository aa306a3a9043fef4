/* The plain HTTP listener for operators: /metrics and /healthz. */
#pragma once

#include "config/address.h"

struct daemon;

struct metrics_server *metrics_server_start(struct daemon *daemon, const struct address *address, struct fault *fault);
/* Takes NULL. */
void metrics_server_stop(struct metrics_server *server);
