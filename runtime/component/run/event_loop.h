/* Runs the async tasks of one store, one at a time.
 *
 * A task with a callback has no stack while it waits in its event loop. Only one that blocks in the middle of its core
 * code keeps a stack. The embedder's task runs on the call's own, and if it blocks, the event loop runs on top of it.
 * Other tasks run on coroutines. So a component with a single task never switches stacks.
 *
 * Whatever may have ended a task's wait puts it in a queue, and the wait is tested when its turn comes. */
#pragma once

#include "runtime/component/run/task.h"

void event_loop_begin_wait(struct task *task, struct wait wait);
/* Returns the wait. */
struct wait event_loop_end_wait(struct task *task);
bool event_loop_is_ready(const struct task *task);
void event_loop_wake(struct store *store, struct task *task);
/* Its lock or its backpressure may have been lifted. */
void event_loop_wake_instance(struct store *store, struct instance_state *instance);

/* Runs a ready task now, until it ends or waits again. */
MUST_CHECK bool event_loop_run(struct task *task, bool shares_stack);
/* Only a task whose function's type is async may. */
bool event_loop_may_block(const struct store *store);
MUST_CHECK bool event_loop_check_may_block(struct store *store);
/* Lets other tasks run until the running one's wait is over. Traps if it may not block. */
MUST_CHECK bool event_loop_block(struct store *store, struct wait wait);

/* Runs tasks and operations until the embedder's call is over. */
MUST_CHECK bool event_loop_finish_call(struct store *store);
/* After a failure: makes every blocked task fail too, which frees its stack. */
void event_loop_unwind(struct store *store);
