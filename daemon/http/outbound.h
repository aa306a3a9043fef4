/* The requests that guests make: checks each against its tenant's settings, and carries it out. One lasts no longer
 * than its stream, and so no longer than its call. */
#pragma once

#include "daemon/http/pool.h"
#include "daemon/supervisor/process.h"

/* Serves a stream that a worker has opened for SERVICE_HTTP, as a stream_server does. */
enum fault_kind outbound_serve(struct outbound_pools *pools, struct process *worker, struct stream_set *set,
                               uint32_t number, struct bytes head);
