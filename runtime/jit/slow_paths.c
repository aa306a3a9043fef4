#include "runtime/jit/slow_paths.h"

#include "base/clock.h"
#include "runtime/exec/builtins.h"
#include "runtime/jit/state.h"
#include "runtime/jit/tiering.h"
#include "runtime/wasm/module.h"

/* Roughly the most that compiling takes: this much, and this much more for each byte of the body. */
enum { COMPILE_MEMORY = 256 * KIB, COMPILE_MEMORY_PER_BYTE = 64 };

/* The baseline compiler takes less than this for a small body, unless it loses the processor. */
#define BRIEF_COMPILATION (200 * NS_PER_US)
enum { SMALL_BODY = 2 * KIB };

static size_t body_size(const struct function *function)
{
    const struct wasm_function *source = &function->module->wasm->functions[function->index];
    return source->end_offset - source->code_offset;
}

/* Compiling touches no reference, so pauses need not wait for it. */
static bool compile_natively(struct thread *thread, struct function *function, struct fault *fault)
{
    mutator_enter_native(&thread->mutator);
    /* Most are brief, and are spared the system calls that read the CPU clock. */
    bool is_brief = body_size(function) < SMALL_BODY && jit_settings(jit_of(function))->jit_tier != JIT_TIER_OPTIMIZED;
    int64_t start = is_brief ? clock_now() : clock_thread_cpu();
    bool compiled = tiering_compile(function, &thread->interrupt, fault);
    int64_t elapsed = (is_brief ? clock_now() : clock_thread_cpu()) - start;
    int64_t spent = is_brief ? MIN(elapsed, BRIEF_COMPILATION) : elapsed;
    thread->compile_cpu_ns += spent;
    counter_add(&jit_of(function)->counters->cpu_time[ACTIVITY_COMPILE], (uint64_t)spent);
    mutator_leave_native(&thread->mutator);
    return compiled;
}

static void make_room_to_compile(struct thread *thread, const struct function *function)
{
    heap_demand_room(&thread->mutator, COMPILE_MEMORY + COMPILE_MEMORY_PER_BYTE * body_size(function));
}

uint64_t slow_compile(struct thread *thread, uint64_t argument)
{
    struct function *function = low_pointer((uint32_t)argument);
    struct fault fault;
    bool compiled = compile_natively(thread, function, &fault);
    if (!compiled && fault.kind == FAULT_OUT_OF_MEMORY) {
        make_room_to_compile(thread, function);
        compiled = compile_natively(thread, function, &fault);
    }
    if (compiled || !thread_poll(thread))
        return 0;
    if (fault.kind == FAULT_OUT_OF_MEMORY)
        return thread_out_of_memory(thread);
    return thread_fail(thread, fault.kind, "cannot compile function %u: %s", function->index, fault.message);
}

uint64_t slow_stack_overflow(struct thread *thread, uint64_t argument)
{
    (void)argument;
    thread_grow_stack(thread);
    return 0;
}

uint64_t slow_poll(struct thread *thread, uint64_t argument)
{
    /* The exit frame lies below the sp that was tested, so a poll that fired for the stack always finds it full. */
    if (thread_poll(thread) && (uintptr_t)thread->last_frame < thread->mutator.stack_limit)
        return slow_stack_overflow(thread, argument);
    return 0;
}

uint64_t slow_refill(struct thread *thread, uint64_t argument)
{
    builtin_refill(thread, (uint32_t)argument);
    return 0;
}

uint64_t slow_hot_entry(struct thread *thread, uint64_t argument)
{
    (void)thread;
    tiering_hot_entry(low_pointer((uint32_t)argument));
    return 0;
}

uint64_t slow_hot_loop(struct thread *thread, uint64_t argument)
{
    (void)thread;
    return (uintptr_t)tiering_hot_loop(low_pointer((uint32_t)argument));
}
