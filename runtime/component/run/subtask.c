/* The caller's side of a call: what `canon lower` does. */
#include "runtime/component/run/event_loop.h"
#include "runtime/component/run/transfer.h"

/* One that outlasts the core function that made it. */
struct async_subtask {
    struct subtask subtask;
    uint64_t flat[MAX_FLAT_ASYNC_PARAMETERS + 1];
};

bool subtask_add_lender(struct store *store, struct subtask *subtask, uint32_t index)
{
    if (subtask->lender_count < COUNT_OF(subtask->first_lenders)) {
        subtask->first_lenders[subtask->lender_count++] = index;
        return true;
    }
    subtask->more_lenders.budget = &store->account;
    buffer_append(&subtask->more_lenders, &index, sizeof index);
    return !subtask->more_lenders.failed || thread_out_of_memory(store->thread);
}

/* The caller learns that the call is over, and has its handles back. */
static void deliver_resolution(struct store *store, struct subtask *subtask)
{
    struct handle *handles = store->instances[subtask->options->instance].handles;
    for (uint32_t i = 0; i < subtask->lender_count; i++)
        handles[subtask->first_lenders[i]].lends--;
    const uint32_t *more = (const uint32_t *)subtask->more_lenders.data;
    for (size_t i = 0; i < subtask->more_lenders.size / sizeof *more; i++)
        handles[more[i]].lends--;
    subtask->is_delivered = true;
}

static struct event deliver_event(struct store *store, struct waitable *waitable)
{
    struct subtask *subtask = CONTAINER_OF(waitable, struct subtask, waitable);
    if (subtask_is_resolved(subtask))
        deliver_resolution(store, subtask);
    return (struct event){EVENT_SUBTASK, waitable->index, subtask->state};
}

static void set_state(struct store *store, struct subtask *subtask, enum subtask_state state)
{
    subtask->state = state;
    if (subtask->waitable.index || subtask->waitable.waiter)
        waitable_post(store, &subtask->waitable);
}

static uint32_t parameter_limit(const struct subtask *subtask)
{
    return subtask->options->is_async ? MAX_FLAT_ASYNC_PARAMETERS : MAX_FLAT_PARAMETERS;
}

bool subtask_start(struct store *store, struct subtask *subtask, struct arena *arena, bool is_for_host,
                   struct component_value *arguments)
{
    set_state(store, subtask, SUBTASK_STARTED);
    if (!subtask->options) {
        *arguments = (struct component_value){.items = subtask->arguments};
        return true;
    }
    struct transfer transfer = {store, subtask->options, arena, subtask, is_for_host};
    return lift_flat(&transfer, subtask->type, parameter_limit(subtask), subtask->flat, arguments);
}

static bool return_to_embedder(struct store *store, struct component_caller *caller, struct component_value result)
{
    if (!caller || !caller->returned)
        return true;
    struct scratch scratch;
    struct host_call call = host_call_open(store, scratch_open(&scratch, store));
    caller->returned(caller, &call, result);
    scratch_close(&scratch, store);
    return store_is_sound(store);
}

bool subtask_return(struct store *store, struct subtask *subtask, struct component_value result)
{
    set_state(store, subtask, SUBTASK_RETURNED);
    if (!subtask->options)
        return return_to_embedder(store, subtask->caller, result);
    const struct component_type *type = subtask->type;
    const uint64_t *out = &subtask->flat[type->flat_count > parameter_limit(subtask) ? 1 : type->flat_count];
    return lower_flat(&(struct transfer){store, subtask->options}, type->element,
                      subtask->options->is_async ? 0 : MAX_FLAT_RESULTS, result, subtask->flat, out);
}

void subtask_confirm_cancellation(struct store *store, struct subtask *subtask)
{
    set_state(store, subtask,
              subtask->state == SUBTASK_STARTING ? SUBTASK_CANCELLED_BEFORE_STARTED
                                                 : SUBTASK_CANCELLED_BEFORE_RETURNED);
}

static bool await_resolution(struct store *store, struct subtask *subtask)
{
    while (!subtask_is_resolved(subtask)) {
        subtask->waitable.has_event = false;
        if (!waitable_await(store, &subtask->waitable))
            return false;
    }
    return true;
}

static bool lower_sync(struct store *store, const struct builtin *builtin, uint64_t *flat)
{
    struct subtask subtask = {.type = builtin->canon.type, .options = &builtin->canon.options, .flat = flat};
    /* A guest's async function may block on the caller's stack, so that is refused beforehand. */
    bool has_returned = (!subtask.type->is_async || builtin->callee->host || event_loop_check_may_block(store)) &&
                        task_call(store, builtin->callee, &subtask) && await_resolution(store, &subtask);
    if (has_returned)
        deliver_resolution(store, &subtask);
    if (subtask.more_lenders.data)
        buffer_free(&subtask.more_lenders);
    return has_returned;
}

static bool lower_async(struct store *store, const struct builtin *builtin, uint64_t *flat)
{
    struct async_subtask *whole = store_alloc(store, sizeof *whole);
    if (!whole)
        return false;
    struct subtask *subtask = &whole->subtask;
    *subtask = (struct subtask){{deliver_event},
                                builtin->canon.type,
                                .options = &builtin->canon.options,
                                .flat = memcpy(whole->flat, flat, sizeof whole->flat)};
    bool is_called = task_call(store, builtin->callee, subtask);
    if (is_called && subtask_is_resolved(subtask))
        deliver_resolution(store, subtask);
    else if (is_called)
        subtask->waitable.index = handles_add(store, subtask->options->instance,
                                              (struct handle){HANDLE_SUBTASK, .waitable = &subtask->waitable});
    flat[0] = subtask->state | subtask->waitable.index << 4;
    if (!subtask->waitable.index)
        subtask_free(subtask);
    return store_is_sound(store);
}

bool subtask_lower(struct store *store, const struct builtin *builtin, uint64_t *flat)
{
    if (builtin->reenters)
        return store_trap(store, "cannot enter component instance: it is the caller's own, or is inside or around it");
    return (builtin->canon.options.is_async ? lower_async : lower_sync)(store, builtin, flat);
}

static struct subtask *find_subtask(struct store *store, const struct canon *canon, uint32_t index)
{
    const struct handle *handle = handles_get(store, canon->options.instance, index, HANDLE_SUBTASK);
    return handle ? CONTAINER_OF(handle->waitable, struct subtask, waitable) : NULL;
}

bool subtask_cancel(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct subtask *subtask = find_subtask(store, canon, flat[0]);
    if (!subtask || !waitable_check_use(store, &subtask->waitable, canon->options.is_async))
        return false;
    if (subtask->is_delivered || subtask->is_cancelling)
        return store_trap(store, "cannot cancel a subtask twice, or after hearing that it has resolved");
    if (!subtask_is_resolved(subtask)) {
        subtask->is_cancelling = true;
        if (subtask->operation)
            host_cancel(store, subtask);
        else if (!task_request_cancellation(subtask->callee))
            return false;
    }
    if (!canon->options.is_async && !await_resolution(store, subtask))
        return false;
    flat[0] = subtask_is_resolved(subtask) ? waitable_take_event(store, &subtask->waitable).payload : BLOCKED;
    return true;
}

bool subtask_drop(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct subtask *subtask = find_subtask(store, canon, flat[0]);
    if (!subtask)
        return false;
    if (!subtask->is_delivered)
        return store_trap(store, "cannot drop a subtask which has not yet resolved");
    waitable_join(store, &subtask->waitable, NULL);
    handles_remove(store, canon->options.instance, flat[0]);
    subtask_free(subtask);
    return true;
}

void subtask_free(struct subtask *subtask)
{
    buffer_free(&subtask->more_lenders);
    budget_free(CONTAINER_OF(subtask, struct async_subtask, subtask));
}
