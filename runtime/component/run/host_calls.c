/* Calls to the host's functions, and the operations that they leave running. */
#include "base/clock.h"
#include "runtime/component/run/task.h"

struct host_call host_call_open(struct store *store, struct arena *arena)
{
    return (struct host_call){.thread = store->thread, .state = store->instance->host, .arena = arena, .store = store};
}

void *host_alloc(struct host_call *call, size_t size)
{
    return store_alloc_in(call->store, call->arena, size);
}

static const void *copy(struct host_call *call, const void *data, size_t size)
{
    void *memory = host_alloc(call, size);
    return memory && size ? memcpy(memory, data, size) : memory;
}

struct component_value host_case(struct host_call *call, uint32_t tag, struct component_value payload)
{
    return (struct component_value){.items = copy(call, &payload, sizeof payload), .tag = tag};
}

struct component_value host_items(struct host_call *call, const struct component_value *items, size_t count)
{
    return (struct component_value){.items = copy(call, items, count * sizeof *items), .count = count};
}

struct component_value host_bytes(struct host_call *call, struct bytes bytes)
{
    return value_of_bytes((struct bytes){copy(call, bytes.data, bytes.size), bytes.size});
}

void host_spawn(struct host_call *call, struct host_operation *operation)
{
    *operation = (struct host_operation){operation->advance, operation->release};
    list_append(&call->store->operations, &operation->link);
    call->store->has_progressed = true;
}

void host_defer(struct host_call *call, struct host_operation *operation)
{
    assert(call->type->is_async);
    host_spawn(call, operation);
    operation->subtask = call->subtask;
    call->subtask->operation = operation;
}

void host_return(struct host_call *call, struct component_value result)
{
    struct subtask *subtask = call->subtask;
    subtask->operation->subtask = call->subtask = NULL;
    subtask->operation = NULL;
    call->store->has_progressed |= store_is_sound(call->store) && subtask_return(call->store, subtask, result);
}

void host_wake(struct store *store, struct host_operation *operation)
{
    if (operation->rest == REST_NONE)
        return;
    if (operation->rest == REST_UNTIL_TIME)
        timers_remove(&store->timers, &operation->timer);
    operation->rest = REST_NONE;
    list_remove(&operation->link);
    list_append(&store->operations, &operation->link);
    store->has_progressed = true;
}

static void rest(struct store *store, struct host_operation *operation, enum operation_state state, int64_t wake_by)
{
    operation->rest = state == OPERATION_AWAITS_TIME ? REST_UNTIL_TIME : REST_UNTIL_STIRRED;
    if (operation->rest == REST_UNTIL_TIME)
        timers_add(&store->timers, &operation->timer, wake_by);
    list_remove(&operation->link);
    list_append(&store->resting_operations, &operation->link);
}

static void finish(struct store *store, struct host_operation *operation)
{
    host_wake(store, operation);
    list_remove(&operation->link);
    operation->release(operation);
}

static enum operation_state advance(struct store *store, struct host_operation *operation)
{
    struct scratch scratch;
    struct host_call call = host_call_open(store, scratch_open(&scratch, store));
    call.subtask = operation->subtask;
    enum operation_state state = operation->advance(operation, &call);
    scratch_close(&scratch, store);
    if (state == OPERATION_DONE) {
        assert(!operation->subtask || !store_is_sound(store));
        store->has_progressed = true;
        finish(store, operation);
    } else if (state == OPERATION_AWAITS_TIME || (state == OPERATION_AWAITS_GUEST && operation->is_watching)) {
        rest(store, operation, state, call.wake_by);
    }
    return state;
}

static void wake_due_timers(struct store *store)
{
    int64_t now = store->timers.earliest ? clock_now() : 0;
    while (timers_next_time(&store->timers) <= now)
        host_wake(store, CONTAINER_OF(store->timers.earliest, struct host_operation, timer));
}

struct host_status host_advance(struct store *store)
{
    enum operation_state last = OPERATION_DONE;
    store->has_progressed = false;
    wake_due_timers(store);
    LIST_EACH(operation, &store->operations, struct host_operation, link) {
        enum operation_state state = store_is_sound(store) ? advance(store, operation) : OPERATION_DONE;
        last = MAX(last, state);
    }
    if (store->timers.earliest)
        last = MAX(last, OPERATION_AWAITS_TIME);
    return (struct host_status){last, timers_next_time(&store->timers)};
}

void host_cancel(struct store *store, struct subtask *subtask)
{
    finish(store, subtask->operation);
    subtask->operation = NULL;
    subtask_confirm_cancellation(store, subtask);
}

static void call_body(struct host_call *call, const struct component_function *callee, struct component_value arguments)
{
    struct store *store = call->store;
    struct component_value result = callee->host->body(call, arguments.items);
    if (!store_is_sound(store))
        return;
    if (call->subtask->operation)
        advance(store, call->subtask->operation);
    else if (subtask_return(store, call->subtask, result))
        thread_poll_if_asked(store->thread);
}

bool host_call_function(struct store *store, const struct component_function *callee, struct subtask *subtask)
{
    struct scratch scratch;
    struct host_call call = host_call_open(store, scratch_open(&scratch, store));
    call.type = callee->type;
    call.closure = callee->host->closure;
    call.import_name = callee->import_name;
    call.subtask = subtask;
    struct component_value arguments;
    if (subtask_start(store, subtask, call.arena, true, &arguments))
        call_body(&call, callee, arguments);
    scratch_close(&scratch, store);
    return store_is_sound(store);
}
