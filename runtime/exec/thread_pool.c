/* The pool of threads. Each struct thread is the header of its own stack. */
#include "runtime/exec/coroutine.h"
#include "runtime/exec/runtime.h"
#include "runtime/fiber.h"

/* Most signatures need no more of the transfer slots. */
enum { BUSY_TRANSFER_SLOTS = 16 };
#define BUSY_SIZE (offsetof(struct thread, transfer) + BUSY_TRANSFER_SLOTS * sizeof(union slot))

/* Linux allows 65,530 mappings unless vm.max_map_count says otherwise, and x86-64 has addresses for 16,383 linear
 * memories. The rest is left to the allocator, system threads and the calls that always run. */
enum { USABLE_MAPPINGS = 60000, MAPPINGS_PER_STACK = 2, MAPPINGS_PER_MEMORY = 3, USABLE_MEMORIES = 15000 };

/* The caller has charged the first grant. */
static struct thread *create(struct vm *vm, size_t stack_size)
{
    struct stack stack;
    if (!stack_open(&stack, &vm->accounts[MEMORY_STACKS], stack_size, sizeof(struct thread), BUSY_SIZE))
        return NULL;
    struct thread *thread = (struct thread *)stack.top;
    thread->vm = vm;
    thread->own_stack = stack;
    thread->stack = &thread->own_stack;
    list_init(&thread->coroutines);
    list_init(&thread->spare_coroutines);
    thread->stack_top = stack.top;
    mutator_attach(&thread->mutator, vm->heap);
    mutator_set_stack_limit(&thread->mutator, stack_limit(&stack));
    vm->threads.count++;
    return thread;
}

static void destroy(struct thread *thread)
{
    thread->vm->threads.count--;
    mutator_detach(&thread->mutator);
    coroutines_free_spare(thread);
    stack_close(&thread->own_stack);
}

bool vm_has_mappings_to_spare(const struct vm *vm)
{
    size_t memories = vm->reservations.count;
    return memories < USABLE_MEMORIES &&
           memories * MAPPINGS_PER_MEMORY + vm->threads.count * MAPPINGS_PER_STACK < USABLE_MAPPINGS;
}

bool thread_pool_open(struct vm *vm)
{
    vm->threads =
        (struct thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .housekeeper_lock = PTHREAD_MUTEX_INITIALIZER};
    vm->threads.housekeeper = create(vm, 0);
    return vm->threads.housekeeper;
}

static struct thread *take_idle(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct thread *thread = pool->idle;
    if (thread) {
        pool->idle = thread->next_idle;
        pool->idle_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return thread;
}

static bool add_idle(struct thread_pool *pool, struct thread *thread)
{
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->idle_count < thread->vm->max_idle_threads;
    if (has_room) {
        thread->next_idle = pool->idle;
        pool->idle = thread;
        pool->idle_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

void thread_pool_trim(struct vm *vm)
{
    for (struct thread *thread; (thread = take_idle(&vm->threads));)
        destroy(thread);
}

void thread_pool_close(struct vm *vm)
{
    thread_pool_trim(vm);
    if (vm->threads.housekeeper)
        destroy(vm->threads.housekeeper);
}

struct thread *housekeeping_begin(struct vm *vm)
{
    pthread_mutex_lock(&vm->threads.housekeeper_lock);
    mutator_begin_call(&vm->threads.housekeeper->mutator);
    return vm->threads.housekeeper;
}

void housekeeping_end(struct vm *vm)
{
    mutator_end_call(&vm->threads.housekeeper->mutator);
    pthread_mutex_unlock(&vm->threads.housekeeper_lock);
}

static bool charge_stack(struct vm *vm, size_t size)
{
    if (budget_charge(&vm->accounts[MEMORY_STACKS], size))
        return true;
    bool charged = vm_charge_to(housekeeping_begin(vm), MEMORY_STACKS, size);
    housekeeping_end(vm);
    return charged;
}

static struct thread *take_or_create(struct vm *vm)
{
    size_t stack_size = vm->stack_size;
    struct thread *thread;
    while ((thread = take_idle(&vm->threads)) && thread->own_stack.size != stack_size)
        destroy(thread);
    if (thread || !charge_stack(vm, stack_first_grant(stack_size)))
        return thread;
    thread = create(vm, stack_size);
    if (!thread)
        vm_release(vm, MEMORY_STACKS, stack_first_grant(stack_size));
    return thread;
}

struct thread *vm_take_thread(struct vm *vm, struct fault *fault)
{
    struct thread *thread = take_or_create(vm);
    if (!thread) {
        fault_out_of_memory(fault);
        fault_prefix(fault, "no room for the call's `stack`: ");
    }
    return thread;
}

void vm_enter(struct thread *thread, void *host_context)
{
    thread->host_context = host_context;
    thread->exit_code = 0;
    thread->refused_growth = false;
    thread->compile_cpu_ns = 0;
    thread->released_footprint = 0;
    thread_clear_backtrace(thread);
    atomic_store_explicit(&thread->interrupt, FAULT_NONE, memory_order_relaxed);
    mutator_begin_call(&thread->mutator);
}

void vm_leave(struct thread *thread, struct usage *usage)
{
    struct mutator *mutator = &thread->mutator;
    assert(list_is_empty(&thread->coroutines));
    thread->uncaught = NULL_REF;
    mutator_end_call(mutator);
    if (usage)
        *usage = (struct usage){mutator->allocated_bytes, mutator->paused_ns, mutator->collector_cpu_ns,
                                thread->compile_cpu_ns, mutator->peak_bytes + thread->released_footprint};
}

void vm_return_thread(struct thread *thread)
{
    struct vm *vm = thread->vm;
    if (!add_idle(&vm->threads, thread))
        destroy(thread);
    vm_publish_memory(vm);
}

struct thread *vm_begin(struct vm *vm, void *host_context, struct fault *fault)
{
    struct thread *thread = vm_take_thread(vm, fault);
    if (thread)
        vm_enter(thread, host_context);
    return thread;
}

void vm_end(struct thread *thread, struct usage *usage)
{
    vm_leave(thread, usage);
    vm_return_thread(thread);
}
