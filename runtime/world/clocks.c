/* wasi:clocks. */
#include "runtime/world/clocks.h"

#include "base/clock.h"
#include "runtime/wasi/clock.h"
#include "runtime/world/interfaces.h"
#include "runtime/world/io.h"

struct component_value clocks_time_value(struct host_call *call, uint64_t nanoseconds)
{
    return HOST_FIELDS(call, value_of_number(nanoseconds / NS_PER_SECOND),
                       value_of_number(nanoseconds % NS_PER_SECOND));
}

bool clocks_parse_time(struct component_value time, uint64_t *nanoseconds)
{
    uint64_t seconds = time.items[0].number, rest = time.items[1].number;
    *nanoseconds = seconds * NS_PER_SECOND + rest;
    return rest < NS_PER_SECOND && seconds < UINT64_MAX / NS_PER_SECOND;
}

static struct component_value wall_now(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return clocks_time_value(call, wasi_clock_read(face_call(call), WASI_WALL_CLOCK));
}

static struct component_value monotonic_now(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return value_of_number(wasi_clock_read(face_call(call), WASI_MONOTONIC_CLOCK));
}

static struct component_value resolution(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    bool is_record = call->type->element->kind == TYPE_RECORD;
    return is_record ? clocks_time_value(call, WASI_CLOCK_RESOLUTION) : value_of_number(WASI_CLOCK_RESOLUTION);
}

/* The closure of the functions that take a reading of the clock, and not a duration. */
static const bool absolute = true;

static uint64_t end_of_wait(struct host_call *call, struct component_value time)
{
    uint64_t start = call->closure == &absolute ? 0 : wasi_clock_read(face_call(call), WASI_MONOTONIC_CLOCK);
    return start + MIN(time.number, UINT64_MAX - start);
}

static struct component_value subscribe(struct host_call *call, const struct component_value *arguments)
{
    return io_subscribe_time(call, end_of_wait(call, arguments[0]));
}

struct timed_wait {
    struct host_operation operation;
    int64_t deadline;
};

static enum operation_state advance_timer(struct host_operation *operation, struct host_call *call)
{
    int64_t deadline = CONTAINER_OF(operation, struct timed_wait, operation)->deadline;
    if (deadline > clock_now()) {
        call->wake_by = deadline;
        return OPERATION_AWAITS_TIME;
    }
    host_return(call, NO_VALUE);
    return OPERATION_DONE;
}

static void release_timer(struct host_operation *operation)
{
    budget_free(CONTAINER_OF(operation, struct timed_wait, operation));
}

static struct component_value start_timer(struct host_call *call, const struct component_value *arguments)
{
    struct timed_wait *wait = face_alloc(call, sizeof *wait);
    if (wait) {
        *wait = (struct timed_wait){{advance_timer, release_timer},
                                    wasi_monotonic_deadline(face_call(call), end_of_wait(call, arguments[0]))};
        host_defer(call, &wait->operation);
    }
    return NO_VALUE;
}

/* ---- 0.2 */

static const struct interface_function monotonic_functions_v2[] = {
    {"now", "func() -> instant", monotonic_now},
    {"resolution", "func() -> duration", resolution},
    {"subscribe-instant", "func(when: instant) -> pollable", subscribe, &absolute},
    {"subscribe-duration", "func(when: duration) -> pollable", subscribe},
};

const struct host_interface monotonic_clock_v2 = HOST_INTERFACE(
    "wasi:clocks/monotonic-clock" V2, "use wasi:io/poll" V2 ".{pollable}; type instant = u64; type duration = u64;",
    monotonic_functions_v2);

static const struct interface_function wall_functions_v2[] = {
    {"now", "func() -> datetime", wall_now},
    {"resolution", "func() -> datetime", resolution},
};

const struct host_interface wall_clock_v2 = HOST_INTERFACE(
    "wasi:clocks/wall-clock" V2, "record datetime { seconds: u64, nanoseconds: u32 }", wall_functions_v2);

/* ---- 0.3 */

#define USE_DURATION "use wasi:clocks/types" V3 ".{duration};"

const struct host_interface clock_types_v3 = {"wasi:clocks/types" V3, "type duration = u64;"};

static const struct interface_function monotonic_functions_v3[] = {
    {"now", "func() -> mark", monotonic_now},
    {"get-resolution", "func() -> duration", resolution},
    {"wait-until", "async func(when: mark)", start_timer, &absolute},
    {"wait-for", "async func(how-long: duration)", start_timer},
};

const struct host_interface monotonic_clock_v3 =
    HOST_INTERFACE("wasi:clocks/monotonic-clock" V3, USE_DURATION "type mark = u64;", monotonic_functions_v3);

static const struct interface_function system_functions_v3[] = {
    {"now", "func() -> instant", wall_now},
    {"get-resolution", "func() -> duration", resolution},
};

const struct host_interface system_clock_v3 =
    HOST_INTERFACE("wasi:clocks/system-clock" V3, USE_DURATION "record instant { seconds: s64, nanoseconds: u32 }",
                   system_functions_v3);
