/* Calls across the boundary of a component. The caller's side of one is a subtask, and the callee's is a task, unless
 * the callee is the host. */
#pragma once

#include "runtime/component/run/waitable.h"

/* The numbers are the ABI's. */
enum subtask_state {
    SUBTASK_STARTING,
    SUBTASK_STARTED,
    SUBTASK_RETURNED,
    SUBTASK_CANCELLED_BEFORE_STARTED,
    SUBTASK_CANCELLED_BEFORE_RETURNED,
};

struct subtask {
    struct waitable waitable;
    const struct component_type *type;
    enum subtask_state state;
    bool is_delivered; /* The caller has heard that it is resolved. */
    bool is_cancelling;
    /* One of these, until it is resolved. */
    struct task *callee;
    struct host_operation *operation;

    /* From a guest: its options, and its flat arguments, of which the first gives way to a flat result. */
    const struct canon_options *options;
    uint64_t *flat;
    /* The handles that it lends, by index. */
    uint32_t lender_count, first_lenders[4];
    struct buffer more_lenders;

    /* From C, if there are no options. `caller` may be NULL. */
    const struct component_value *arguments;
    struct component_caller *caller;
};

enum task_state { TASK_INITIAL, TASK_STARTED, TASK_CANCEL_PENDING, TASK_CANCEL_DELIVERED, TASK_RESOLVED };

enum wait_kind { WAIT_NOT, WAIT_TO_ENTER, WAIT_FOR_TURN, WAIT_FOR_SET, WAIT_FOR_WAITABLE };

struct wait {
    enum wait_kind kind;
    bool is_cancellable;
    bool is_in_event_loop; /* The task has no stack, and needs its instance's lock to go on. */
    struct waitable_set *set;
    struct waitable *waitable;
};

struct task {
    struct store *store;
    const struct component_function *function;
    struct subtask *caller; /* Until it is resolved. */
    enum task_state state;
    uint32_t borrows;
    uint32_t context[CONTEXT_SLOTS]; /* While another task runs. */

    /* Only if the function's type is async. */
    struct wait wait;
    struct coroutine *coroutine; /* That it is blocked on. */
    struct link link;            /* In the store. */
    struct link waiting;         /* Among its set's waiters, or its instance's entrants. */
    struct link queue;           /* Among the store's ready tasks, or its instance's lock waiters. */
};

static inline struct instance_state *task_instance(const struct task *task)
{
    return &task->store->instances[task->function->options.instance];
}

/* Code that is lifted without `async`, or with a callback, has one stack in its linear memory. */
static inline bool task_needs_lock(const struct task *task)
{
    const struct canon_options *options = &task->function->options;
    return task->function->type->is_async && (!options->is_async || options->callback != CANON_NONE);
}

static inline bool subtask_is_resolved(const struct subtask *subtask)
{
    return subtask->state >= SUBTASK_RETURNED;
}

/* task.c */

/* Makes the call, and returns when the callee has ended or first waits. */
MUST_CHECK bool task_call(struct store *store, const struct component_function *callee, struct subtask *subtask);
/* For the event loop: goes on with a task that has no stack, until it ends or is back in its event loop. */
void task_step(struct task *task);
/* Makes it the running one. NULL stands for none. */
void task_switch(struct store *store, struct task *task);
/* The built-ins task.return and task.cancel. */
MUST_CHECK bool task_return(struct store *store, const struct canon *canon, uint64_t *flat);
MUST_CHECK bool task_cancel(struct store *store);
MUST_CHECK bool task_request_cancellation(struct task *task);
/* True once after cancellation has been requested. `task` may be NULL. */
bool task_take_cancellation(struct task *task, bool is_cancellable);

/* subtask.c */

/* The core function that `canon lower` defines. Its result replaces the first flat value. */
MUST_CHECK bool subtask_lower(struct store *store, const struct builtin *builtin, uint64_t *flat);
/* Gets the arguments, as a tuple. */
MUST_CHECK bool subtask_start(struct store *store, struct subtask *subtask, struct arena *arena, bool is_for_host,
                              struct component_value *arguments);
MUST_CHECK bool subtask_return(struct store *store, struct subtask *subtask, struct component_value result);
void subtask_confirm_cancellation(struct store *store, struct subtask *subtask);
MUST_CHECK bool subtask_add_lender(struct store *store, struct subtask *subtask, uint32_t index);
/* The built-ins subtask.cancel and subtask.drop. */
MUST_CHECK bool subtask_cancel(struct store *store, const struct canon *canon, uint64_t *flat);
MUST_CHECK bool subtask_drop(struct store *store, const struct canon *canon, uint64_t *flat);
void subtask_free(struct subtask *subtask);

/* host_calls.c */

struct host_call host_call_open(struct store *store, struct arena *arena);
MUST_CHECK bool host_call_function(struct store *store, const struct component_function *callee,
                                   struct subtask *subtask);
void host_cancel(struct store *store, struct subtask *subtask);

struct host_status {
    enum operation_state state; /* The last in its enum that any operation is in. */
    int64_t wake_by;
};

/* Ends its rest, if it has one. */
void host_wake(struct store *store, struct host_operation *operation);
/* Advances each operation that is not resting, once. */
struct host_status host_advance(struct store *store);
