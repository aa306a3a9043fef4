/* Runs the async tasks of one store, one at a time.
 *
 * A task with a callback has no stack while it waits in its event loop. Only one that blocks in the middle of its core
 * code keeps a stack. The embedder's task runs on the call's own, and if it blocks, the scheduler runs on top of it.
 * Other tasks run on coroutines. So a component with a single task never switches stacks.
 *
 * Whatever may have ended a task's wait puts it in a queue, and the wait is tested when its turn comes. */
#pragma once

#include "runtime/component/run/task.h"

void scheduler_begin_wait(struct task *task, struct wait wait);
/* Returns the wait. */
struct wait scheduler_end_wait(struct task *task);
bool scheduler_is_ready(const struct task *task);
void scheduler_wake(struct store *store, struct task *task);
/* Its lock or its backpressure may have been lifted. */
void scheduler_wake_instance(struct store *store, struct instance_state *instance);

/* Runs a ready task now, until it ends or waits again. */
MUST_CHECK bool scheduler_run(struct task *task, bool shares_stack);
/* Only a task whose function's type is async may. */
bool scheduler_may_block(const struct store *store);
MUST_CHECK bool scheduler_check_may_block(struct store *store);
/* Lets other tasks run until the running one's wait is over. */
MUST_CHECK bool scheduler_block(struct store *store, struct wait wait);

/* Runs tasks and operations until the embedder's call is over. */
MUST_CHECK bool scheduler_finish_call(struct store *store);
/* After a failure: makes every blocked task fail too, which frees its stack. */
void scheduler_unwind(struct store *store);
