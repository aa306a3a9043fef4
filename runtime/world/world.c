#include "runtime/world/world.h"

#include "runtime/world/http/lease.h"
#include "runtime/world/interfaces.h"

static void drop(struct host_state *state, uint32_t representation)
{
    face_drop(CONTAINER_OF(state, struct wasi, state), representation);
}

static bool await_change(struct host_call *call)
{
    face_block(call);
    bool goes_on = face_call(call)->hooks->wait(face_call(call), call->wake_by);
    face_unblock(call);
    return goes_on ? true : face_stop(call);
}

#define X(name) &(name),
static const struct host_interface *const interfaces[] = {WORLD_INTERFACES(X)};
#undef X

const struct host_world tenure_world = {interfaces, COUNT_OF(interfaces), drop, await_change};

void world_end_call(struct wasi_call *call)
{
    while (call->leases)
        lease_end(call->leases);
}
