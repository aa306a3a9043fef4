/* Each built-in takes its arguments as flat values, and puts any result in the first. */
#include "runtime/component/run/builtins.h"

#include "runtime/component/run/ends.h"
#include "runtime/component/run/event_loop.h"
#include "runtime/component/run/transfer.h"
#include "runtime/native/host.h"

typedef bool builtin_code(struct store *store, const struct canon *canon, uint64_t *flat);

enum { MAX_BACKPRESSURE = (1 << 16) - 1 };

static bool raise_trap(struct store *store, const struct canon *canon, uint64_t *flat)
{
    (void)canon;
    return store_trap_as_adapter(store, (uint32_t)flat[0]);
}

static bool check_utf8(struct store *store, const struct canon *canon, uint64_t *flat)
{
    return lift_string(&(struct transfer){store, &canon->options}, (struct range){flat[0], flat[1]}, &NO_VALUE);
}

static bool lower(struct store *store, const struct canon *canon, uint64_t *flat)
{
    return subtask_lower(store, CONTAINER_OF(canon, struct builtin, canon), flat);
}

static bool resource_new(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct handle handle = {HANDLE_RESOURCE, flat[0], .resource = canon->type->resource};
    flat[0] = handles_add(store, canon->options.instance, handle);
    return flat[0];
}

static bool resource_rep(struct store *store, const struct canon *canon, uint64_t *flat)
{
    const struct handle *handle = handles_get_resource(store, canon->options.instance, flat[0], canon->type->resource);
    flat[0] = handle ? handle->representation : 0;
    return handle;
}

static bool resource_drop(struct store *store, const struct canon *canon, uint64_t *flat)
{
    const struct resource_definition *resource = canon->type->resource;
    struct handle handle;
    if (!handles_take_resource(store, canon->options.instance, flat[0], resource, &handle))
        return false;
    if (handle.borrower) {
        handle.borrower->borrows--;
    } else if (resource->instance == CANON_NONE) {
        store->component->world->drop(store->instance->host, handle.representation);
    } else if (resource->destructor) {
        struct component_value argument = value_of_number(handle.representation);
        return task_call(store, resource->destructor,
                         &(struct subtask){.type = resource->destructor->type, .arguments = &argument});
    }
    return true;
}

static bool cancel_task(struct store *store, const struct canon *canon, uint64_t *flat)
{
    (void)canon, (void)flat;
    return task_cancel(store);
}

static bool change_backpressure(struct store *store, const struct canon *canon, uint64_t *flat)
{
    (void)flat;
    struct instance_state *instance = &store->instances[canon->options.instance];
    instance->backpressure += canon->opcode == CANON_BACKPRESSURE_INC ? 1 : -1;
    if (instance->backpressure > MAX_BACKPRESSURE)
        return store_trap(store, "backpressure is out of its range of 0 to %d", MAX_BACKPRESSURE);
    event_loop_wake_instance(store, instance);
    return true;
}

/* A task that cannot block goes straight on. */
static bool yield(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct wait wait = {WAIT_FOR_TURN, canon->options.is_cancellable};
    flat[0] = task_take_cancellation(store->current, wait.is_cancellable);
    if (flat[0] || !event_loop_may_block(store))
        return true;
    bool has_woken = event_loop_block(store, wait);
    flat[0] = task_take_cancellation(store->current, wait.is_cancellable);
    return has_woken;
}

static bool set_new(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct waitable_set *set = waitable_set_new(store);
    if (!set)
        return false;
    flat[0] = set->index =
        handles_add(store, canon->options.instance, (struct handle){HANDLE_WAITABLE_SET, .set = set});
    if (!flat[0])
        budget_free(set);
    return flat[0];
}

static struct waitable_set *find_set(struct store *store, const struct canon *canon, uint32_t index)
{
    const struct handle *handle = handles_get(store, canon->options.instance, index, HANDLE_WAITABLE_SET);
    return handle ? handle->set : NULL;
}

static bool set_wait_or_poll(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct wait wait = {WAIT_FOR_SET, canon->options.is_cancellable, .set = find_set(store, canon, flat[0])};
    if (!wait.set)
        return false;
    bool is_cancelled = task_take_cancellation(store->current, wait.is_cancellable);
    if (!is_cancelled && list_is_empty(&wait.set->pending)) {
        if (canon->opcode == CANON_WAITABLE_SET_POLL)
            host_advance(store);
        else if (event_loop_block(store, wait))
            is_cancelled = task_take_cancellation(store->current, wait.is_cancellable);
        if (!store_is_sound(store))
            return false;
    }
    struct event event = is_cancelled ? (struct event){EVENT_TASK_CANCELLED} : waitable_set_take_event(store, wait.set);
    uint32_t payload[] = {event.index, event.payload};
    uint8_t *memory = transfer_range(&(struct transfer){store, &canon->options}, flat[1], sizeof payload,
                                     sizeof *payload, ADAPTER_TRAP_VALUE_BOUNDS);
    flat[0] = event.code;
    return memory && memcpy(memory, payload, sizeof payload);
}

static bool set_drop(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct waitable_set *set = find_set(store, canon, flat[0]);
    if (!set)
        return false;
    if (set->member_count > 0 || !list_is_empty(&set->waiters))
        return store_trap(store, "cannot drop waitable set with %s", set->member_count ? "members" : "waiters");
    handles_remove(store, canon->options.instance, flat[0]);
    budget_free(set);
    return true;
}

static bool join(struct store *store, const struct canon *canon, uint64_t *flat)
{
    const struct handle *handle = handles_get_any(store, canon->options.instance, flat[0]);
    if (!handle)
        return false;
    if (handle->kind == HANDLE_RESOURCE || handle->kind == HANDLE_WAITABLE_SET)
        return store_trap(store, "handle index %u is no subtask, stream or future", (uint32_t)flat[0]);
    struct waitable_set *set = (uint32_t)flat[1] ? find_set(store, canon, flat[1]) : NULL;
    if (!store_is_sound(store) || !waitable_check_use(store, handle->waitable, true))
        return false;
    waitable_join(store, handle->waitable, set);
    return true;
}

/* The adapter module has context.get and context.set. Gated built-ins have no code. */
static builtin_code *const codes[CANON_OPCODE_COUNT] = {
    [CANON_ADAPTER_TRAP] = raise_trap,
    [CANON_ADAPTER_CHECK_UTF8] = check_utf8,
    [CANON_LOWER] = lower,
    [CANON_RESOURCE_NEW] = resource_new,
    [CANON_RESOURCE_DROP] = resource_drop,
    [CANON_RESOURCE_REP] = resource_rep,
    [CANON_TASK_RETURN] = task_return,
    [CANON_TASK_CANCEL] = cancel_task,
    [CANON_BACKPRESSURE_INC] = change_backpressure,
    [CANON_BACKPRESSURE_DEC] = change_backpressure,
    [CANON_THREAD_YIELD] = yield,
    [CANON_SUBTASK_CANCEL] = subtask_cancel,
    [CANON_SUBTASK_DROP] = subtask_drop,
    [CANON_WAITABLE_SET_NEW] = set_new,
    [CANON_WAITABLE_SET_WAIT] = set_wait_or_poll,
    [CANON_WAITABLE_SET_POLL] = set_wait_or_poll,
    [CANON_WAITABLE_SET_DROP] = set_drop,
    [CANON_WAITABLE_JOIN] = join,
#define CONDUIT_CODES(KIND)                                                                                        \
    [CANON_##KIND##_NEW] = conduit_builtin_new, [CANON_##KIND##_READ] = conduit_builtin_copy,                      \
    [CANON_##KIND##_WRITE] = conduit_builtin_copy, [CANON_##KIND##_CANCEL_READ] = conduit_builtin_cancel,          \
    [CANON_##KIND##_CANCEL_WRITE] = conduit_builtin_cancel, [CANON_##KIND##_DROP_READABLE] = conduit_builtin_drop, \
    [CANON_##KIND##_DROP_WRITABLE] = conduit_builtin_drop
    CONDUIT_CODES(STREAM),
    CONDUIT_CODES(FUTURE),
#undef CONDUIT_CODES
};

static bool run(struct store *store, const struct canon *canon, uint64_t *flat)
{
    const struct canon_form *form = &canon_forms[canon->opcode];
    if (*store->globals[GLOBAL_CONFINED] && !(form->traits & STAYS_INSIDE))
        return store_trap_as_adapter(store, ADAPTER_TRAP_CANNOT_LEAVE);
    if (!codes[canon->opcode])
        return store_trap(store, "%s belongs to a gated feature, which Tenure does not support", form->name);
    return codes[canon->opcode](store, canon, flat);
}

/* A built-in may itself be lifted, so calls can nest with no guest function, and its check of the stack, in between. */
static bool check_stack(struct thread *thread)
{
    return (uintptr_t)__builtin_frame_address(0) >= thread->mutator.stack_limit || thread_grow_stack(thread);
}

/* See HOST_SPILLED. */
static void enter(struct thread *thread, const void *closure, union host_value *values)
{
    const struct builtin *builtin = closure;
    uint64_t flat[MAX_FLAT_PARAMETERS + 1];
    uint32_t count = 0;
    for (; builtin->host.signature[count] != ':'; count++)
        flat[count] = (uint64_t)values[count].i64;
    struct store *store = store_of(thread, thread->instance);
    if (store && check_stack(thread) && run(store, &builtin->canon, flat) && builtin->host.signature[count + 1])
        values[count].i64 = (int64_t)flat[0];
}

void builtin_implement(struct builtin *builtin)
{
    const struct host_function named = builtin->host;
    builtin->host =
        (struct host_function)HOST_FUNCTION(named.module, named.name, named.signature, enter, HOST_SPILLED, builtin);
}
