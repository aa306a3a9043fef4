/* wasi:io/poll, which only WASI 0.2 has. */
#include "runtime/wasi/poll.h"

#include "base/clock.h"
#include "runtime/world/interfaces.h"
#include "runtime/world/io.h"

struct component_value io_subscribe_input(struct host_call *call, const struct component_value *arguments)
{
    return face_add_flags(call, &wasi_input_pollable_type, arguments[0].number);
}

struct component_value io_subscribe_output(struct host_call *call, const struct component_value *arguments)
{
    return face_add_flags(call, &wasi_output_pollable_type, arguments[0].number);
}

struct component_value io_subscribe_time(struct host_call *call, uint64_t time)
{
    uint64_t *object = face_alloc(call, sizeof *object);
    if (object)
        *object = time;
    return face_add(call, &wasi_timer_type, object);
}

struct scan {
    const struct wasi *wasi;
    struct component_value pollables;
    uint32_t *ready, ready_count;
};

static bool scan_pollables(struct wasi_poll *poll, void *context)
{
    struct scan *scan = context;
    for (uint32_t i = 0; i < scan->pollables.count; i++)
        if (wasi_pollable_is_ready(scan->wasi, poll, scan->pollables.items[i].number))
            scan->ready[scan->ready_count++] = i;
    return scan->ready_count;
}

/* Returns the indices of those that are ready. */
static struct component_value await_any(struct host_call *call, struct component_value pollables)
{
    struct scan scan = {face_wasi(call), pollables, host_alloc(call, pollables.count * sizeof *scan.ready)};
    if (!scan.ready)
        return NO_VALUE;
    face_block(call);
    bool is_over = wasi_poll(face_call(call), scan_pollables, &scan);
    face_unblock(call);
    if (!is_over)
        face_stop(call);
    return (struct component_value){.data = (const uint8_t *)scan.ready, .count = scan.ready_count};
}

static struct component_value ready(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_poll poll = {.call = face_call(call), .now = clock_now()};
    return value_of_number(wasi_pollable_is_ready(face_wasi(call), &poll, arguments[0].number));
}

static struct component_value block(struct host_call *call, const struct component_value *arguments)
{
    return await_any(call, value_of_items(arguments, 1));
}

static struct component_value poll_list(struct host_call *call, const struct component_value *arguments)
{
    if (arguments[0].count)
        return await_any(call, arguments[0]);
    thread_fail(call->thread, FAULT_TRAP, "wasi:io/poll was given an empty list");
    return NO_VALUE;
}

static const struct interface_function functions[] = {
    {"[method]pollable.ready", "func() -> bool", ready},
    {"[method]pollable.block", "func()", block},
    {"poll", "func(in: list<borrow<pollable>>) -> list<u32>", poll_list},
};

const struct host_interface io_poll_v2 = HOST_INTERFACE("wasi:io/poll" V2, "resource pollable;", functions);
