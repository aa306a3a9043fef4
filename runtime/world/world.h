/* All that a tenant's components may import: WASI 0.2 and 0.3, as faces on the capabilities of runtime/wasi/. The host
 * state of their instances is a struct wasi, and the host context of their calls a struct wasi_call. */
#pragma once

#include "runtime/component/component.h"

struct wasi_call;

extern const struct host_world tenure_world;

/* After the last guest code of a call. Cuts off the HTTP exchanges that its instance still holds. */
void world_end_call(struct wasi_call *call);

/* The wasi:http handler: that of 0.3 if there are both. NULL if there is none. */
const struct component_export *world_find_handler(const struct component *component);
/* Calls it with the request that the thread's wasi_call serves. An error in place of a response is FAULT_EXCEPTION,
 * which leaves the instance sound. */
MUST_CHECK bool world_serve(struct thread *thread, struct instance *instance, const struct component_export *handler,
                            struct fault *fault);
