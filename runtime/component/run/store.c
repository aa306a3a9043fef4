#include "runtime/component/run/store.h"

#include "runtime/component/run/ends.h"
#include "runtime/exec/runtime.h"

#include <stdio.h>

static void release_handles(struct instance_state *instance)
{
    for (uint32_t i = 1; i < instance->handle_count; i++) {
        const struct handle *handle = &instance->handles[i];
        if (handle->kind == HANDLE_SUBTASK)
            subtask_free(CONTAINER_OF(handle->waitable, struct subtask, waitable));
        else if (handle->kind == HANDLE_WAITABLE_SET)
            budget_free(handle->set);
    }
    budget_free(instance->handles);
}

/* No guest code runs: destructors are only for handles that are dropped. */
static void release_store(struct host_state *state)
{
    struct store *store = CONTAINER_OF(state, struct store, state);
    LIST_EACH(conduit, &store->conduits, struct conduit, link)
        conduit_detach(conduit);
    LIST_EACH(operation, &store->operations, struct host_operation, link)
        operation->release(operation);
    LIST_EACH(operation, &store->resting_operations, struct host_operation, link)
        operation->release(operation);
    LIST_EACH(task, &store->tasks, struct task, link)
        budget_free(task);
    for (uint32_t i = 0; i < store->component->instance_count; i++)
        release_handles(&store->instances[i]);
    buffer_free(&store->handle_changes);
    buffer_free(&store->saved_conduits);
    budget_free(store);
}

static struct store *open_store(struct thread *thread, struct instance *instance)
{
    const struct component *component = instance->module->component;
    struct store *store =
        store_alloc_apart(thread, sizeof *store + component->instance_count * sizeof *store->instances);
    if (!store)
        return NULL;
    store->state = (struct host_state){.account = &store->account,
                                       .release = release_store,
                                       .save = saving_save,
                                       .restore = saving_restore,
                                       .finish_restoring = saving_finish_restoring};
    store->is_durable = instance->module->is_durable;
    store->handle_changes.budget = store->saved_conduits.budget = &store->account;
    store->account.parent = &thread->vm->accounts[MEMORY_INSTANCES];
    store->component = component;
    store->instance = instance;
    store->thread = thread;
    for (uint32_t i = 0; i < SHARED_GLOBAL_COUNT; i++)
        store->globals[i] = instance_global(instance, component->globals[i]);
    list_init(&store->tasks);
    list_init(&store->ready);
    list_init(&store->operations);
    list_init(&store->resting_operations);
    list_init(&store->conduits);
    for (uint32_t i = 0; i < component->instance_count; i++) {
        store->instances[i].handle_count = 1;
        list_init(&store->instances[i].entrants);
        list_init(&store->instances[i].lock_waiters);
    }
    instance->component = &store->state;
    return store;
}

struct store *store_of(struct thread *thread, struct instance *instance)
{
    if (!instance->component)
        return open_store(thread, instance);
    struct store *store = CONTAINER_OF(instance->component, struct store, state);
    store->thread = thread;
    return store;
}

struct host_state *component_state(struct thread *thread, struct instance *instance)
{
    struct store *store = instance->module->component ? store_of(thread, instance) : NULL;
    thread->pending = PENDING_NONE;
    return store ? &store->state : NULL;
}

bool store_trap(struct store *store, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return thread_fail(store->thread, FAULT_TRAP, "%s", message);
}

bool store_trap_as_adapter(struct store *store, enum adapter_trap trap)
{
    static const char *const messages[] = {
#define X(name, message) message,
        ADAPTER_TRAPS(X)
#undef X
    };
    return store_trap(store, "%s", messages[trap]);
}

/* The budget has refused `size` bytes, perhaps for the sake of garbage. Says whether they may be there now. */
static bool make_room(struct thread *thread, size_t size)
{
    enum { SLACK = 256 * KIB }; /* An arena takes a whole chunk. */
    if (!vm_charge_to(thread, MEMORY_INSTANCES, size + SLACK))
        return false;
    vm_release(thread->vm, MEMORY_INSTANCES, size + SLACK);
    return true;
}

static void *allocate(struct thread *thread, struct budget *budget, size_t size)
{
    void *memory = budget_alloc(budget, size);
    if (!memory && make_room(thread, size))
        memory = budget_alloc(budget, size);
    if (!memory)
        thread_out_of_memory(thread);
    return memory;
}

void *store_alloc(struct store *store, size_t size)
{
    return allocate(store->thread, &store->account, size);
}

void *store_alloc_apart(struct thread *thread, size_t size)
{
    return allocate(thread, &thread->vm->accounts[MEMORY_INSTANCES], size);
}

void *store_alloc_in(struct store *store, struct arena *arena, size_t size)
{
    void *memory = arena_alloc(arena, size);
    if (!memory && make_room(store->thread, size))
        memory = arena_alloc(arena, size);
    if (!memory)
        thread_out_of_memory(store->thread);
    return memory;
}

static enum value_kind kind_of(wasm_type type)
{
    return type == WASM_I32 ? VALUE_I32 : type == WASM_I64 ? VALUE_I64 : type == WASM_F32 ? VALUE_F32 : VALUE_F64;
}

bool store_call(struct store *store, uint32_t function, const uint64_t *arguments, uint64_t *result)
{
    const struct wasm_signature *signature = wasm_function_signature(store->instance->module->wasm, function);
    struct value values[MAX_FLAT_PARAMETERS], returned;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        values[i].kind = kind_of(signature->parameters[i]);
        values[i].i64 = (int64_t)arguments[i];
    }
    struct fault fault;
    if (!vm_call(store->thread, store->instance, function, values, signature->parameter_count, &returned, &fault))
        return thread_fail(store->thread, fault.kind == FAULT_EXCEPTION ? FAULT_TRAP : fault.kind, "%s", fault.message);
    if (signature->result_count)
        *result =
            storage_size(signature->results[0]) == sizeof(uint32_t) ? (uint32_t)returned.i32 : (uint64_t)returned.i64;
    return true;
}

bool store_call_confined(struct store *store, uint32_t function, const uint64_t *arguments, uint64_t *result)
{
    *store->globals[GLOBAL_CONFINED] = true;
    bool returned = store_call(store, function, arguments, result);
    *store->globals[GLOBAL_CONFINED] = false;
    return returned;
}
