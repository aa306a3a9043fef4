#include "runtime/wasi/wasi.h"

#include "base/clock.h"
#include "runtime/exec/thread.h"
#include "runtime/native/host.h"

static struct wasi_stream *stdin_of(void *object, struct wasi_call *call)
{
    (void)object;
    return call->standard_streams[WASI_STDIN];
}

static struct wasi_stream *stdout_of(void *object, struct wasi_call *call)
{
    (void)object;
    return call->standard_streams[WASI_STDOUT];
}

static struct wasi_stream *stderr_of(void *object, struct wasi_call *call)
{
    (void)object;
    return call->standard_streams[WASI_STDERR];
}

const struct resource_type wasi_standard_types[WASI_STANDARD_STREAMS] = {
    [WASI_STDIN] = {.input = stdin_of},
    [WASI_STDOUT] = {.output = stdout_of},
    [WASI_STDERR] = {.output = stderr_of},
};

static_assert((int)WASI_STANDARD_STREAMS <= INLINE_RESOURCES, "a new instance allocates no table");

void wasi_open_resources(struct wasi *wasi, struct budget *budget)
{
    resource_table_open(&wasi->resources, budget);
    for (int i = 0; i < WASI_STANDARD_STREAMS; i++)
        resource_table_add(&wasi->resources, &wasi_standard_types[i], NULL);
}

bool wasi_is_terminal(const struct wasi *wasi, const struct resource *resource)
{
    return wasi->stdout_is_terminal && resource->type == &wasi_standard_types[WASI_STDOUT];
}

struct wasi *wasi_of(struct tenure_call *call)
{
    static struct wasi empty; /* Shared, but with no handle there is nothing to change. */
    struct host_state *state = host_instance_state(call);
    return state ? CONTAINER_OF(state, struct wasi, state) : &empty;
}

static bool refuse_to_wait(struct wasi_call *call, int64_t deadline)
{
    (void)call, (void)deadline;
    return false;
}

static int64_t thread_cpu_time(struct wasi_call *call)
{
    (void)call;
    return clock_thread_cpu();
}

struct wasi_call *wasi_call_of(struct tenure_call *call)
{
    static const struct wasi_call_hooks hooks = {refuse_to_wait, thread_cpu_time};
    static struct wasi_call detached = {.hooks = &hooks};
    struct wasi_call *context = host_thread(call)->host_context;
    return context ? context : &detached;
}
