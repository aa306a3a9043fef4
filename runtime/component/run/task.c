/* The callee's side of a call: what `canon lift` does. */
#include "runtime/component/run/event_loop.h"
#include "runtime/component/run/transfer.h"

enum callback_code { CALLBACK_EXIT, CALLBACK_YIELD, CALLBACK_WAIT };

void task_switch(struct store *store, struct task *task)
{
    uint32_t *old = store->current ? store->current->context : store->idle_context;
    for (int i = 0; i < CONTEXT_SLOTS; i++) {
        old[i] = *store->globals[i];
        *store->globals[i] = task ? task->context[i] : store->idle_context[i];
    }
    store->current = task;
}

/* Lowers the arguments and calls the core function. */
static bool begin(struct task *task, uint64_t *result)
{
    const struct component_function *function = task->function;
    struct transfer transfer = {task->store, &function->options, .borrower = task};
    struct scratch scratch;
    struct component_value arguments;
    uint64_t flat[MAX_FLAT_PARAMETERS];
    task->state = TASK_STARTED;
    bool is_lowered =
        subtask_start(task->store, task->caller, scratch_open(&scratch, task->store), false, &arguments) &&
        lower_flat(&transfer, function->type, MAX_FLAT_PARAMETERS, arguments, flat, NULL);
    scratch_close(&scratch, task->store);
    return is_lowered && store_call(task->store, function->core, flat, result);
}

/* Returns the caller, or NULL. */
static struct subtask *resolve(struct task *task)
{
    struct subtask *caller = task->caller;
    if (task->borrows > 0) {
        store_trap(task->store, "borrow handles still remain at the end of the call");
        return NULL;
    }
    task->state = TASK_RESOLVED;
    task->caller = NULL;
    return caller;
}

static bool return_result(struct task *task, const struct canon_options *options, uint32_t limit, uint64_t *flat)
{
    struct scratch scratch;
    struct transfer transfer = {task->store, options, scratch_open(&scratch, task->store),
                                .is_for_host = !task->caller->options};
    struct component_value result;
    struct subtask *caller =
        lift_flat(&transfer, task->function->type->element, limit, flat, &result) ? resolve(task) : NULL;
    bool has_returned = caller && subtask_return(task->store, caller, result);
    scratch_close(&scratch, task->store);
    return has_returned;
}

/* For a function that is lifted without `async`. */
static bool run_to_end(struct task *task)
{
    const struct canon_options *options = &task->function->options;
    uint64_t result = 0;
    return begin(task, &result) && return_result(task, options, MAX_FLAT_RESULTS, &result) &&
           (options->post_return == CANON_NONE ||
            store_call_confined(task->store, options->post_return, &result, NULL));
}

static bool call_back(struct task *task, struct event event, uint64_t *packed)
{
    return store_call(task->store, task->function->options.callback,
                      (uint64_t[]){event.code, event.index, event.payload}, packed);
}

/* Acts on what the core function or the callback has returned. True if the task now waits. */
static bool follow_callback_code(struct task *task, uint64_t packed)
{
    struct store *store = task->store;
    for (enum callback_code code; (code = packed & 0xf) != CALLBACK_EXIT;) {
        struct wait wait = {WAIT_FOR_TURN, .is_cancellable = true, .is_in_event_loop = true};
        if (code > CALLBACK_WAIT)
            return store_trap(store, "unsupported callback code %u", code);
        if (code == CALLBACK_WAIT) {
            const struct handle *set =
                handles_get(store, task->function->options.instance, packed >> 4, HANDLE_WAITABLE_SET);
            if (!set)
                return false;
            wait.kind = WAIT_FOR_SET;
            wait.set = set->set;
        }
        if (!task_take_cancellation(task, true)) {
            event_loop_begin_wait(task, wait);
            return true;
        }
        if (!call_back(task, (struct event){EVENT_TASK_CANCELLED}, &packed))
            return false;
    }
    return false;
}

/* True if the task now waits. Otherwise it has ended or failed. */
static bool advance(struct task *task, struct wait wait)
{
    uint64_t packed = CALLBACK_EXIT;
    if (wait.kind == WAIT_TO_ENTER && !task->function->options.is_async) {
        run_to_end(task);
        return false;
    }
    if (wait.kind == WAIT_TO_ENTER)
        return begin(task, &packed) && follow_callback_code(task, packed);
    struct event event = {task_take_cancellation(task, true) ? EVENT_TASK_CANCELLED : EVENT_NONE};
    if (wait.set && event.code == EVENT_NONE)
        event = waitable_set_take_event(task->store, wait.set);
    return call_back(task, event, &packed) && follow_callback_code(task, packed);
}

static void free_task(struct task *task)
{
    list_remove(&task->link);
    budget_free(task);
}

void task_step(struct task *task)
{
    struct store *store = task->store;
    struct instance_state *instance = task_instance(task);
    struct wait wait = event_loop_end_wait(task);
    bool needs_lock = task_needs_lock(task);
    if (needs_lock)
        instance->lock_holder = task;
    event_loop_wake_instance(store, instance);
    task_switch(store, task);
    bool is_waiting = advance(task, wait);
    task_switch(store, NULL);
    if (needs_lock)
        instance->lock_holder = NULL;
    if (!is_waiting && task->state != TASK_RESOLVED)
        store_trap(store, "an async task has ended without calling task.return or task.cancel");
    if (!store_is_sound(store))
        return;
    if (!is_waiting)
        free_task(task);
    event_loop_wake_instance(store, instance);
}

static bool call_async(struct store *store, const struct component_function *callee, struct subtask *subtask)
{
    /* A task that is in the way, but could go on, gets the chance to finish. */
    struct task *holder = store->instances[callee->options.instance].lock_holder;
    if (holder && holder->coroutine && event_loop_is_ready(holder) && !event_loop_run(holder, false))
        return false;
    struct task *task = store_alloc(store, sizeof *task);
    if (!task)
        return false;
    *task = (struct task){store, callee, subtask};
    subtask->callee = task;
    list_append(&store->tasks, &task->link);
    list_init(&task->waiting);
    list_init(&task->queue);
    bool is_first = list_is_empty(&task_instance(task)->entrants);
    event_loop_begin_wait(task, (struct wait){WAIT_TO_ENTER});
    if (!is_first || !event_loop_is_ready(task))
        return true;
    /* If the caller cannot go on before the callee's code has ended, they can share a stack. */
    bool shares_stack = !subtask->options || (!subtask->options->is_async && !callee->options.is_async);
    return event_loop_run(task, shares_stack);
}

bool task_call(struct store *store, const struct component_function *callee, struct subtask *subtask)
{
    if (callee->host)
        return host_call_function(store, callee, subtask);
    if (callee->type->is_async)
        return call_async(store, callee, subtask);
    struct task task = {store, callee, subtask}, *caller = store->current;
    task_switch(store, &task);
    bool has_ended = run_to_end(&task);
    task_switch(store, caller);
    return has_ended;
}

/* The running task, if it was lifted with `async` and is not resolved. */
static struct task *resolvable_task(struct store *store, const char *builtin)
{
    struct task *task = store->current;
    if (!task || !task->function->options.is_async)
        store_trap(store, "%s is called by a task that was not lifted with `async`", builtin);
    else if (task->state == TASK_RESOLVED)
        store_trap(store, "%s is called by a task that has already returned or been cancelled", builtin);
    else
        return task;
    return NULL;
}

bool task_return(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct task *task = resolvable_task(store, "task.return");
    if (!task)
        return false;
    const struct canon_options *own = &canon->options, *lifted = &task->function->options;
    bool has_other_options =
        own->memory != CANON_NONE && (own->memory != lifted->memory || own->encoding != lifted->encoding);
    if (!types_are_equal(canon->type, task->function->type->element) || has_other_options)
        return store_trap(store, "task.return has another result type, memory or string encoding than its task");
    return return_result(task, own, MAX_FLAT_PARAMETERS, flat);
}

bool task_cancel(struct store *store)
{
    struct task *task = resolvable_task(store, "task.cancel");
    if (task && task->state != TASK_CANCEL_DELIVERED)
        return store_trap(store, "task.cancel is called by a task that has not been told to cancel");
    struct subtask *caller = task ? resolve(task) : NULL;
    if (caller)
        subtask_confirm_cancellation(store, caller);
    return caller;
}

bool task_request_cancellation(struct task *task)
{
    struct store *store = task->store;
    if (task->state == TASK_INITIAL) {
        event_loop_end_wait(task);
        subtask_confirm_cancellation(store, task->caller);
        event_loop_wake_instance(store, task_instance(task));
        free_task(task);
        return true;
    }
    task->state = TASK_CANCEL_PENDING;
    if (!task->wait.is_cancellable)
        return true;
    if (event_loop_is_ready(task))
        return event_loop_run(task, false);
    event_loop_wake(store, task);
    return true;
}

bool task_take_cancellation(struct task *task, bool is_cancellable)
{
    if (!task || !is_cancellable || task->state != TASK_CANCEL_PENDING)
        return false;
    task->state = TASK_CANCEL_DELIVERED;
    return true;
}
