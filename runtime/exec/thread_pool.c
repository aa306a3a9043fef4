/* The pool of threads. Each is one mapping: a guard, the reserve, the guest's stack, then the struct thread. */
#include "runtime/exec/runtime.h"

#include <sys/mman.h>

enum { GUARD_SIZE = 64 * KIB };

static size_t mapping_size(size_t stack_size)
{
    return align_up(GUARD_SIZE + STACK_RESERVE + stack_size + sizeof(struct thread), RESERVATION_UNIT);
}

/* The caller has charged the stack. */
static struct thread *create(struct vm *vm, size_t stack_size)
{
    size_t size = mapping_size(stack_size);
    uint8_t *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (mprotect(start + GUARD_SIZE, size - GUARD_SIZE, PROT_READ | PROT_WRITE) != 0) {
        munmap(start, size);
        return NULL;
    }
    struct thread *thread = (struct thread *)(start + size - align_up(sizeof *thread, 64));
    thread->vm = vm;
    thread->stack = start;
    thread->stack_size = stack_size;
    thread->stack_top = (uint8_t *)thread;
    mutator_attach(&thread->mutator, vm->heap);
    mutator_set_stack_limit(&thread->mutator, (uintptr_t)thread->stack_top - stack_size);
    return thread;
}

static void destroy(struct thread *thread)
{
    mutator_detach(&thread->mutator);
    vm_release(thread->vm, MEMORY_STACKS, thread->stack_size);
    munmap(thread->stack, mapping_size(thread->stack_size));
}

bool thread_pool_open(struct vm *vm)
{
    vm->threads = (struct thread_pool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .housekeeper_lock = PTHREAD_MUTEX_INITIALIZER,
        .housekeeper = create(vm, 0),
    };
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
    while ((thread = take_idle(&vm->threads)) && thread->stack_size != stack_size)
        destroy(thread);
    if (thread || !charge_stack(vm, stack_size))
        return thread;
    thread = create(vm, stack_size);
    if (!thread)
        vm_release(vm, MEMORY_STACKS, stack_size);
    return thread;
}

struct thread *vm_begin(struct vm *vm, void *host_context, struct fault *fault)
{
    struct thread *thread = take_or_create(vm);
    if (!thread) {
        fault_out_of_memory(fault);
        fault_prefix(fault, "no room for the call's `stack`: ");
        return NULL;
    }
    thread->host_context = host_context;
    thread->exit_code = 0;
    thread->refused_growth = false;
    thread->compile_cpu_ns = 0;
    thread_clear_backtrace(thread);
    atomic_store_explicit(&thread->interrupt, FAULT_NONE, memory_order_relaxed);
    mutator_begin_call(&thread->mutator);
    return thread;
}

void vm_end(struct thread *thread, struct usage *usage)
{
    struct vm *vm = thread->vm;
    struct mutator *mutator = &thread->mutator;
    thread->uncaught = NULL_REF;
    mutator_end_call(mutator);
    if (usage)
        *usage = (struct usage){mutator->allocated_bytes, mutator->paused_ns, mutator->collector_cpu_ns,
                                thread->compile_cpu_ns};
    if (!add_idle(&vm->threads, thread))
        destroy(thread);
    vm_publish_memory(vm);
}
