/* The embedder's calls. */
#include "runtime/component/run/event_loop.h"

static bool run_call(struct store *store, const struct component_function *function, struct subtask *subtask)
{
    store->is_in_call = true;
    store->root = subtask;
    if (!task_call(store, function, subtask))
        return false;
    bool is_all_done =
        subtask_is_resolved(subtask) && list_is_empty(&store->tasks) && list_is_empty(&store->operations);
    return is_all_done || event_loop_finish_call(store);
}

bool component_call(struct thread *thread, struct instance *instance, const struct component_export *export,
                    const struct component_value *arguments, struct component_caller *caller, struct fault *fault)
{
    thread_clear_backtrace(thread);
    struct store *store = store_of(thread, instance);
    if (!store)
        return thread_take_fault(thread, fault);
    if (store->has_failed)
        return fault_set(fault, FAULT_TRAP, "cannot enter component instance: an earlier call has failed in it");
    struct subtask subtask = {.type = export->function->type, .arguments = arguments, .caller = caller};
    if (run_call(store, export->function, &subtask))
        return true;
    store->has_failed = true;
    event_loop_unwind(store);
    return thread_take_fault(thread, fault);
}
