/* A stack is two mappings, however it grows and shrinks, since the kernel allows a process only so many. What is not
 * in use is inaccessible, so that RLIMIT_DATA does not count it. */
#include "runtime/exec/stack.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_SIZE = 64 * KIB, FIRST_GRANT = 32 * KIB, HEADER_ALIGNMENT = 64 };

static size_t round_to_pages(size_t size)
{
    return align_up(size, (size_t)getpagesize());
}

static uint8_t *page_of(uintptr_t address)
{
    return (uint8_t *)(address & -(uintptr_t)getpagesize());
}

size_t stack_first_grant(size_t size)
{
    return MIN(size, (size_t)FIRST_GRANT);
}

static bool grant(struct stack *stack, size_t granted)
{
    uint8_t *lowest = page_of((uintptr_t)stack->top - granted - STACK_RESERVE);
    if (lowest < stack->accessible) {
        if (mprotect(lowest, (size_t)(stack->accessible - lowest), PROT_READ | PROT_WRITE) != 0)
            return false;
        stack->accessible = lowest;
    }
    stack->granted = granted;
    return true;
}

bool stack_open(struct stack *stack, struct budget *budget, size_t size, size_t header_size, size_t busy_size)
{
    size_t busy = align_up(busy_size, HEADER_ALIGNMENT);
    size_t lower = round_to_pages(GUARD_SIZE + STACK_RESERVE + size + busy), upper = round_to_pages(header_size - busy);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    uint8_t *start = mmap(NULL, lower + upper, PROT_NONE, flags, -1, 0);
    if (start == MAP_FAILED)
        return false;
    /* One huge page would be more than a hundred waiting calls need. */
    madvise(start, lower + upper, MADV_NOHUGEPAGE);
    *stack = (struct stack){
        .budget = budget,
        .start = start,
        .end = start + lower + upper,
        .top = start + lower - busy,
        .accessible = start + lower + upper,
        .size = size,
        .charged = stack_first_grant(size),
    };
    if (grant(stack, stack->charged))
        return true;
    munmap(start, lower + upper);
    return false;
}

void stack_close(struct stack *stack)
{
    budget_release(stack->budget, stack->charged);
    munmap(stack->start, (size_t)(stack->end - stack->start));
}

size_t stack_next_grant(const struct stack *stack)
{
    return MIN(stack->granted, stack->size - stack->granted);
}

bool stack_grow(struct stack *stack, size_t extra)
{
    if (!grant(stack, stack->granted + extra)) {
        budget_release(stack->budget, extra);
        return false;
    }
    stack->charged += extra;
    return true;
}

static void set_charge(struct stack *stack, size_t size)
{
    if (size > stack->charged)
        budget_overdraw(stack->budget, size - stack->charged);
    else
        budget_release(stack->budget, stack->charged - size);
    stack->charged = size;
}

void stack_shrink(struct stack *stack, const void *sp, const void *header_end)
{
    uint8_t *low = page_of((uintptr_t)sp), *high = (uint8_t *)round_to_pages((uintptr_t)header_end);
    size_t unused = (size_t)(low - stack->accessible);
    madvise(stack->accessible, unused, MADV_DONTNEED);
    if (mprotect(stack->accessible, unused, PROT_NONE) == 0)
        stack->accessible = low;
    if (high < stack->end)
        madvise(high, (size_t)(stack->end - high), MADV_DONTNEED);
    stack->granted = (size_t)(stack->top - low);
    set_charge(stack, (size_t)(high - low));
}

void stack_restore(struct stack *stack)
{
    /* This adds no mapping, so only a process at RLIMIT_DATA is refused. Not even unwinding could run then. */
    if (!grant(stack, MIN(stack->granted + FIRST_GRANT, stack->size)))
        abort();
    set_charge(stack, stack->granted);
}
