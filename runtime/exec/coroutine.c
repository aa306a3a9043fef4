#include "runtime/exec/coroutine.h"

#include "runtime/exec/frame.h"
#include "runtime/exec/runtime.h"

enum { MOST_SPARE = 4 };

/* The part of a thread that belongs to its running stack. */
struct stack_state {
    struct stack *stack;
    uint8_t *stack_top;
    struct exit_frame *last_frame;
    struct instance *instance;
    struct handle_block *handles;
    struct coroutine *coroutine;
};

/* It is the header of its own stack. */
struct coroutine {
    struct stack stack;
    struct stack_switch run;
    struct stack_state parked; /* Its own while it is suspended, and its resumer's while it runs. */
    struct handle_block first_handles;
    struct link link; /* In the thread's `coroutines` or `spare_coroutines`. */
};

static struct coroutine *create(struct thread *thread)
{
    size_t size = thread->own_stack.size;
    struct stack stack;
    if (!vm_charge_to(thread, MEMORY_STACKS, stack_first_grant(size)))
        return NULL;
    if (!stack_open(&stack, thread->own_stack.budget, size, sizeof(struct coroutine), sizeof(struct coroutine))) {
        vm_release(thread->vm, MEMORY_STACKS, stack_first_grant(size));
        return NULL;
    }
    struct coroutine *coroutine = (struct coroutine *)stack.top;
    coroutine->stack = stack;
    thread->vm->threads.count++;
    return coroutine;
}

static void destroy(struct thread *thread, struct coroutine *coroutine)
{
    thread->vm->threads.count--;
    stack_close(&coroutine->stack);
}

static struct coroutine *take_spare(struct thread *thread)
{
    struct coroutine *coroutine = LIST_FRONT(&thread->spare_coroutines, struct coroutine, link);
    if (coroutine) {
        list_remove(&coroutine->link);
        thread->spare_coroutine_count--;
    }
    return coroutine;
}

void coroutines_free_spare(struct thread *thread)
{
    for (struct coroutine *coroutine; (coroutine = take_spare(thread));)
        destroy(thread, coroutine);
}

struct coroutine *coroutine_new(struct thread *thread, void (*body)(void *argument), void *argument)
{
    struct coroutine *coroutine = take_spare(thread);
    if (!coroutine)
        coroutine = create(thread);
    if (!coroutine) {
        thread_out_of_memory(thread);
        return NULL;
    }
    coroutine->run = stack_switch_to(body, argument);
    coroutine->parked = (struct stack_state){
        .stack = &coroutine->stack,
        .instance = thread->instance,
        .handles = &coroutine->first_handles,
        .coroutine = coroutine,
    };
    list_append(&thread->coroutines, &coroutine->link);
    return coroutine;
}

static void exchange_state(struct thread *thread, struct stack_state *parked)
{
    struct stack_state next = *parked;
    *parked = (struct stack_state){thread->stack,    thread->stack_top,       thread->last_frame,
                                   thread->instance, thread->mutator.handles, thread->coroutine};
    thread->stack = next.stack;
    thread->stack_top = next.stack_top;
    thread->last_frame = next.last_frame;
    thread->instance = next.instance;
    thread->mutator.handles = next.handles;
    thread->coroutine = next.coroutine;
    mutator_set_stack_limit(&thread->mutator, stack_limit(next.stack));
}

static void retire(struct thread *thread, struct coroutine *coroutine)
{
    list_remove(&coroutine->link);
    if (thread->spare_coroutine_count == MOST_SPARE) {
        destroy(thread, coroutine);
        return;
    }
    list_append(&thread->spare_coroutines, &coroutine->link);
    thread->spare_coroutine_count++;
}

bool coroutine_resume(struct thread *thread, struct coroutine *coroutine)
{
    exchange_state(thread, &coroutine->parked);
    bool has_ended = stack_switch_enter(&coroutine->run, &coroutine->stack);
    if (has_ended)
        handle_scope_close(&thread->mutator, (struct handle_scope){&coroutine->first_handles, 0});
    exchange_state(thread, &coroutine->parked);
    if (has_ended)
        retire(thread, coroutine);
    return has_ended;
}

void coroutine_suspend(struct thread *thread)
{
    assert(thread->coroutine);
    stack_switch_leave(&thread->coroutine->run);
}

void coroutines_visit_roots(struct thread *thread, struct root_visitor *visitor)
{
    LIST_EACH(coroutine, &thread->coroutines, struct coroutine, link) {
        frames_visit_roots(thread, coroutine->parked.last_frame, visitor);
        for (struct handle_block *block = coroutine->parked.handles; block; block = block->previous)
            visitor->visit(visitor, block->slots, block->count);
    }
}
