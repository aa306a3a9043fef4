#include "runtime/component/run/event_loop.h"

#include "runtime/exec/coroutine.h"

/* Tasks that keep each other busy must not starve the host's operations. */
enum { TURNS_BETWEEN_OPERATIONS = 16 };

void event_loop_begin_wait(struct task *task, struct wait wait)
{
    task->wait = wait;
    if (wait.kind == WAIT_TO_ENTER)
        list_append(&task_instance(task)->entrants, &task->waiting);
    if (wait.set)
        list_append(&wait.set->waiters, &task->waiting);
    if (wait.kind == WAIT_FOR_TURN || (wait.set && !list_is_empty(&wait.set->pending)))
        event_loop_wake(task->store, task);
}

struct wait event_loop_end_wait(struct task *task)
{
    struct wait wait = task->wait;
    task->wait = (struct wait){WAIT_NOT};
    list_remove(&task->waiting);
    list_remove(&task->queue);
    return wait;
}

static bool has_reason_to_run(const struct task *task)
{
    const struct instance_state *instance = task_instance(task);
    if (task->wait.is_cancellable && task->state == TASK_CANCEL_PENDING)
        return true;
    switch (task->wait.kind) {
    case WAIT_TO_ENTER: return instance->backpressure == 0 && !(task_needs_lock(task) && instance->lock_holder);
    case WAIT_FOR_SET: return !list_is_empty(&task->wait.set->pending);
    case WAIT_FOR_WAITABLE: return task->wait.waitable->has_event;
    default: return task->wait.kind == WAIT_FOR_TURN;
    }
}

bool event_loop_is_ready(const struct task *task)
{
    return has_reason_to_run(task) && !(task->wait.is_in_event_loop && task_instance(task)->lock_holder);
}

void event_loop_wake(struct store *store, struct task *task)
{
    if (list_is_empty(&task->queue))
        list_append(&store->ready, &task->queue);
}

/* Only the first of each queue is woken, and it wakes the next. */
void event_loop_wake_instance(struct store *store, struct instance_state *instance)
{
    struct task *waiter = LIST_FRONT(&instance->lock_waiters, struct task, queue);
    if (waiter && !instance->lock_holder) {
        list_remove(&waiter->queue);
        event_loop_wake(store, waiter);
    }
    struct task *entrant = LIST_FRONT(&instance->entrants, struct task, waiting);
    if (entrant && event_loop_is_ready(entrant))
        event_loop_wake(store, entrant);
}

static void step_on_coroutine(void *task)
{
    task_step(task);
}

static void resume(struct store *store, struct coroutine *coroutine)
{
    struct coroutine *outer = store->coroutine;
    store->coroutine = coroutine;
    coroutine_resume(store->thread, coroutine);
    store->coroutine = outer;
}

bool event_loop_run(struct task *task, bool shares_stack)
{
    struct store *store = task->store;
    struct task *running = store->current;
    if (task->coroutine) {
        resume(store, task->coroutine);
    } else if (shares_stack) {
        task_step(task);
    } else {
        struct coroutine *coroutine = coroutine_new(store->thread, step_on_coroutine, task);
        if (coroutine)
            resume(store, coroutine);
    }
    task_switch(store, running);
    return store_is_sound(store);
}

static bool has_blocked_stacks(const struct store *store)
{
    LIST_EACH(task, &store->tasks, struct task, link)
        if (task->coroutine)
            return true;
    return store->main_task;
}

/* No task is ready. Sets `*is_over` if the call is. */
static bool idle(struct store *store, bool *is_over)
{
    struct host_status host = host_advance(store);
    if (!store_is_sound(store) || store->has_progressed || !list_is_empty(&store->ready))
        return store_is_sound(store);
    bool is_resolved = subtask_is_resolved(store->root);
    bool is_needed = !is_resolved || !list_is_empty(&store->tasks) || host.state == OPERATION_HOLDS_CALL;
    if (is_needed && host.state >= OPERATION_AWAITS_TIME) {
        struct host_call call = host_call_open(store, NULL);
        call.wake_by = host.wake_by;
        return store->component->world->wait(&call);
    }
    /* A task without a stack can wait for a later call. */
    *is_over = is_resolved && !has_blocked_stacks(store);
    return *is_over || store_trap(store, "deadlock detected: event loop cannot make further progress");
}

/* Takes tasks off the queue up to the first that is ready. */
static struct task *next_ready(struct store *store)
{
    for (struct task *task; (task = LIST_FRONT(&store->ready, struct task, queue));) {
        list_remove(&task->queue);
        if (event_loop_is_ready(task))
            return task;
        if (has_reason_to_run(task))
            list_append(&task_instance(task)->lock_waiters, &task->queue);
        event_loop_wake_instance(store, task_instance(task));
    }
    return NULL;
}

/* On the call's own stack: until the task that is blocked there is ready, or else until the call is over. */
static bool run_loop(struct store *store)
{
    bool is_over = false;
    for (uint32_t turn = 1; !is_over; turn++) {
        if (turn % TURNS_BETWEEN_OPERATIONS == 0)
            host_advance(store);
        if (!store_is_sound(store) || !thread_poll_if_asked(store->thread))
            return false;
        struct task *task = next_ready(store);
        if (task && task == store->main_task)
            return true;
        /* A guest may cancel its subtask, which must then run at once, so that cannot be blocked under the event loop.
         */
        bool shares_stack = task && !store->main_task && !(task->caller && task->caller->options);
        if (!(task ? event_loop_run(task, shares_stack) : idle(store, &is_over)))
            return false;
    }
    return true;
}

bool event_loop_may_block(const struct store *store)
{
    return store->is_in_call && store->current && store->current->function->type->is_async;
}

bool event_loop_check_may_block(struct store *store)
{
    return event_loop_may_block(store) || store_trap(store, "cannot block a synchronous task before returning");
}

bool event_loop_block(struct store *store, struct wait wait)
{
    struct task *task = store->current;
    if (!event_loop_check_may_block(store))
        return false;
    event_loop_begin_wait(task, wait);
    task_switch(store, NULL);
    if (store->coroutine) {
        task->coroutine = store->coroutine;
        coroutine_suspend(store->thread);
        task->coroutine = NULL;
    } else {
        store->main_task = task;
        run_loop(store);
        store->main_task = NULL;
    }
    /* After a failure, what the task was queued on may have gone. */
    if (store_is_sound(store))
        event_loop_end_wait(task);
    task_switch(store, task);
    return store_is_sound(store);
}

bool event_loop_finish_call(struct store *store)
{
    return run_loop(store);
}

void event_loop_unwind(struct store *store)
{
    struct backtrace backtrace = store->thread->backtrace;
    LIST_EACH(task, &store->tasks, struct task, link)
        if (task->coroutine)
            resume(store, task->coroutine);
    store->thread->backtrace = backtrace;
}
