#include "tests/component/world.h"

#include "runtime/component/conduit.h"
#include "runtime/exec/host_state.h"
#include "runtime/exec/thread.h"

#include <stdlib.h>

/* Time is counted in waits, so no test depends on a clock. */
struct test_host {
    struct host_state state;
    uint32_t waits;
    uint32_t dropped; /* The sum of their representations. */
};

static struct test_host *host_of(struct host_state *state)
{
    return CONTAINER_OF(state, struct test_host, state);
}

static void release_host(struct host_state *state)
{
    free(host_of(state));
}

/* It only counts, so it has nothing to save. */
static bool save_host(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault)
{
    (void)state, (void)out, (void)extent, (void)fault;
    return true;
}

struct host_state *test_host_new(void)
{
    struct test_host *host = calloc(1, sizeof *host);
    assert(host);
    host->state = (struct host_state){.size = sizeof *host, .release = release_host, .save = save_host};
    return &host->state;
}

static void drop(struct host_state *state, uint32_t representation)
{
    host_of(state)->dropped += representation;
}

static bool wait(struct host_call *call)
{
    host_of(call->state)->waits++;
    return true;
}

/* test:host/tokens: a resource whose representation is the number that it is made from. */

static struct component_value first_argument(struct host_call *call, const struct component_value *arguments)
{
    (void)call;
    return arguments[0];
}

static struct component_value dropped(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return value_of_number(host_of(call->state)->dropped);
}

static const struct interface_function token_functions[] = {
    {"[constructor]token", "func(number: u32) -> token", first_argument},
    {"[method]token.number", "func() -> u32", first_argument},
    {"dropped", "func() -> u32", dropped},
};

static const struct host_interface tokens =
    HOST_INTERFACE("test:host/tokens@1.2.0", "resource token;", token_functions);

/* test:host/text */

static struct component_value split(struct host_call *call, const struct component_value *arguments)
{
    struct bytes text = bytes_of_value(arguments[0]);
    const uint8_t *comma = text.size ? memchr(text.data, ',', text.size) : NULL;
    if (!comma)
        return host_case(call, TAG_ERR, host_case(call, 1, value_of_number(text.size)));
    struct bytes head = {text.data, (size_t)(comma - text.data)}, tail = {comma + 1, text.size - head.size - 1};
    return host_case(call, TAG_OK, HOST_FIELDS(call, host_bytes(call, head), value_of_bytes(tail)));
}

static struct component_value refuse(struct host_call *call, const struct component_value *arguments)
{
    thread_fail(call->thread, FAULT_TRAP, "the host refuses %.*s", (int)arguments[0].count, arguments[0].data);
    return NO_VALUE;
}

static const struct interface_function text_functions[] = {
    {"split", "func(text: string) -> result<halves, problem>", split},
    {"refuse", "func(what: string)", refuse},
    {"spend", "func(it: coin) -> u32", first_argument},
};

static const struct host_interface text = HOST_INTERFACE("test:host/text@0.3.1",
                                                         "use test:host/tokens@1.2.0.{token as coin};"
                                                         "type size = u32;"
                                                         "record halves { head: string, tail: string }"
                                                         "variant problem { other, no-comma(size) }",
                                                         text_functions);

/* test:host/pumps: async functions, streams and futures. */

struct pump {
    struct host_operation operation;
    struct conduit *input, *output;
    uint32_t done, total;
};

static struct pump *pump_of(struct host_operation *operation)
{
    return CONTAINER_OF(operation, struct pump, operation);
}

static void release_pump(struct host_operation *operation)
{
    struct pump *pump = pump_of(operation);
    if (pump->input)
        conduit_close_reader(pump->input);
    if (pump->output)
        conduit_close_writer(pump->output);
    free(pump);
}

static struct pump *new_pump(enum operation_state (*advance)(struct host_operation *, struct host_call *))
{
    struct pump *pump = calloc(1, sizeof *pump);
    assert(pump);
    pump->operation = (struct host_operation){advance, release_pump};
    return pump;
}

/* Returns the readable end of the pump's output. */
static struct component_value spawn_with_output(struct host_call *call, struct pump *pump)
{
    host_spawn(call, &pump->operation);
    pump->output = conduit_open(call, call->type->element);
    return pump->output ? conduit_give(pump->output) : NO_VALUE;
}

static enum operation_state advance_sleep(struct host_operation *operation, struct host_call *call)
{
    uint32_t now = host_of(call->state)->waits;
    if (now < pump_of(operation)->total)
        return OPERATION_AWAITS_WORLD;
    host_return(call, value_of_number(now));
    return OPERATION_DONE;
}

/* Returns the time. */
static struct component_value sleep_until(struct host_call *call, const struct component_value *arguments)
{
    struct pump *pump = new_pump(advance_sleep);
    pump->total = arguments[0].number;
    host_defer(call, &pump->operation);
    return NO_VALUE;
}

/* Three bytes for each wait, whatever is asked for. */
static enum operation_state advance_count(struct host_operation *operation, struct host_call *call)
{
    struct pump *pump = pump_of(operation);
    if (conduit_is_abandoned(pump->output))
        return OPERATION_DONE;
    if (!conduit_demand(pump->output))
        return OPERATION_AWAITS_GUEST;
    if (pump->done > 3 * host_of(call->state)->waits)
        return OPERATION_AWAITS_WORLD;
    uint8_t bytes[3] = {pump->done + 1, pump->done + 2, pump->done + 3};
    struct bytes piece = {bytes, MIN(sizeof bytes, pump->total - pump->done)};
    struct host_call builder = conduit_builder(call, pump->output);
    conduit_send(call, pump->output, host_bytes(&builder, piece));
    pump->done += piece.size;
    return pump->done == pump->total ? OPERATION_DONE : OPERATION_AWAITS_WORLD;
}

/* The bytes from 1 on. */
static struct component_value count(struct host_call *call, const struct component_value *arguments)
{
    struct pump *pump = new_pump(advance_count);
    pump->total = arguments[0].number;
    return spawn_with_output(call, pump);
}

static void send_total(struct host_call *call, struct pump *pump)
{
    struct host_call builder = conduit_builder(call, pump->output);
    const uint8_t *packed =
        host_bytes(&builder, (struct bytes){(const uint8_t *)&pump->total, sizeof pump->total}).data;
    conduit_send(call, pump->output, (struct component_value){.data = packed, .count = 1});
}

/* Two bytes at a time. */
static enum operation_state advance_sum(struct host_operation *operation, struct host_call *call)
{
    struct pump *pump = pump_of(operation);
    for (struct bytes offer; (offer = conduit_peek(pump->input)).size;) {
        pump->total += offer.data[0] + (offer.size > 1 ? offer.data[1] : 0);
        conduit_consume(pump->input, MIN(offer.size, 2));
    }
    if (!conduit_has_ended(pump->input))
        return OPERATION_AWAITS_GUEST;
    send_total(call, pump);
    return OPERATION_DONE;
}

static struct component_value sum(struct host_call *call, const struct component_value *arguments)
{
    struct pump *pump = new_pump(advance_sum);
    pump->input = conduit_take(arguments[0]);
    return spawn_with_output(call, pump);
}

static enum operation_state advance_await(struct host_operation *operation, struct host_call *call)
{
    struct component_value item;
    if (!conduit_receive(call, pump_of(operation)->input, &item))
        return OPERATION_AWAITS_GUEST;
    host_return(call, item);
    return OPERATION_DONE;
}

static struct component_value await(struct host_call *call, const struct component_value *arguments)
{
    struct pump *pump = new_pump(advance_await);
    pump->input = conduit_take(arguments[0]);
    host_defer(call, &pump->operation);
    return NO_VALUE;
}

/* A future that has its token at once. */
static struct component_value promise(struct host_call *call, const struct component_value *arguments)
{
    struct conduit *future = conduit_open(call, call->type->element);
    if (!future)
        return NO_VALUE;
    struct host_call builder = conduit_builder(call, future);
    conduit_send(call, future, host_items(&builder, arguments, 1));
    conduit_close_writer(future);
    return conduit_give(future);
}

static const struct interface_function pump_functions[] = {
    {"sleep-until", "async func(time: u32) -> u32", sleep_until},
    {"count", "func(total: u8) -> stream<u8>", count},
    {"sum", "func(bytes: stream<u8>) -> future<u32>", sum},
    {"await", "async func(it: future<string>) -> string", await},
    {"promise", "func(number: u32) -> future<token>", promise},
};

static const struct host_interface pumps =
    HOST_INTERFACE("test:host/pumps@0.1.0-draft", "use test:host/tokens@1.2.0.{token};", pump_functions);

static const struct host_interface *const interfaces[] = {&tokens, &text, &pumps};

const struct host_world test_world = {interfaces, COUNT_OF(interfaces), drop, wait};
