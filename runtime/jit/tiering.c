/* A function's first call compiles it. Its calls and loop turns then count its hotness down, and each time that runs
 * out is an alarm. The first alarm asks for optimised code; alarms that go on coming from one loop show an activation
 * that is stuck in baseline code, and ask for code that can be entered there. */
#include "runtime/jit/tiering.h"

#include "runtime/base/clock.h"
#include "runtime/jit/baseline/baseline.h"
#include "runtime/jit/emitter.h"
#include "runtime/jit/optimizer/optimizer.h"
#include "runtime/jit/state.h"
#include "runtime/native/bridge.h"

enum { ALARMS_TO_ENTER_LOOP = 8 };

static void rewind_hotness(struct function *function)
{
    int32_t threshold = (int32_t)jit_settings(jit_of(function))->jit_threshold;
    __atomic_store_n(&function->hotness, threshold, __ATOMIC_RELAXED);
}

void tiering_reset(struct function *function)
{
    atomic_store_explicit(&function->entry, jit_of(function)->stubs.entries[STUB_COMPILE], memory_order_relaxed);
    atomic_store_explicit(&function->code, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->baseline_code, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->profile, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->tier, TIER_NONE, memory_order_relaxed);
    atomic_store_explicit(&function->queued, false, memory_order_relaxed);
}

static void count_compilation(const struct jit *jit, const struct code *code)
{
    if (code->kind != CODE_BRIDGE)
        counter_add(&jit->counters->functions_compiled[code->kind == CODE_OPTIMIZED], 1);
}

/* Makes `code` the function's entry, unless another thread was quicker or the settings have changed since it began. */
static void publish(struct function *function, struct code *code, struct profile *profile,
                    const struct settings *settings)
{
    struct jit *jit = jit_of(function);
    enum tier tier = code->kind == CODE_BASELINE ? TIER_BASELINE : TIER_OPTIMIZED;
    count_compilation(jit, code);
    pthread_mutex_lock(&jit->lock);
    if (settings == jit_settings(jit) && tier > function->tier) {
        if (tier == TIER_BASELINE) {
            rewind_hotness(function);
            function->profile = profile;
            function->baseline_code = code;
        }
        function->tier = tier;
        function->code = code;
        function->entry = code->entry;
    }
    pthread_mutex_unlock(&jit->lock);
}

/* The first compilation. */

struct bridge_job {
    struct arena scratch;
    struct function *import;
    struct code *code;
};

static void emit_bridge(void *context)
{
    struct bridge_job *job = context;
    struct emitter *emitter = emitter_new(&job->scratch, job->import, CODE_BRIDGE);
    bridge_generate(emitter->masm, job->import, emitter->stubs);
    job->code = emitter_install(emitter, 0, 0);
}

static struct code *compile_bridge(struct function *import, struct fault *fault)
{
    struct bridge_job job = {.scratch = arena_open(jit_of(import)->budget), .import = import};
    bool emitted = arena_run(&job.scratch, emit_bridge, &job, fault);
    arena_close(&job.scratch);
    return emitted ? job.code : NULL;
}

static bool compile_first(struct function *function, const _Atomic uint32_t *interrupt, struct fault *fault)
{
    const struct settings *settings = jit_settings(jit_of(function));
    struct profile *profile = NULL;
    struct code *code = NULL;
    if (function->host)
        code = compile_bridge(function, fault);
    else if (settings->jit_tier == JIT_TIER_OPTIMIZED)
        code = optimize(function->module->vm, function, 0, fault);
    if (!code && !function->host)
        code = baseline_compile(function, interrupt, &profile, fault);
    if (code)
        publish(function, code, profile, settings);
    return code;
}

bool tiering_compile(struct function *function, const _Atomic uint32_t *interrupt, struct fault *fault)
{
    bool compiled = true;
    while (compiled && !function_code(function))
        compiled = compile_first(function, interrupt, fault);
    return compiled;
}

bool jit_compile(struct function *function, struct fault *fault)
{
    static const _Atomic uint32_t never = FAULT_NONE;
    return tiering_compile(function, &never, fault);
}

/* Moving up. */

static bool is_tiered(const struct function *function)
{
    return jit_settings(jit_of(function))->jit_tier == JIT_TIER_TIERED;
}

void tiering_hot_entry(struct function *function)
{
    rewind_hotness(function);
    if (is_tiered(function) && !function->queued && !atomic_exchange(&function->queued, true))
        function->queued = compile_queue_add(&jit_of(function)->queue, function, NULL);
}

const void *tiering_hot_loop(struct loop_profile *loop)
{
    struct function *function = low_pointer(loop->function);
    /* A function that has been called only once may never be called again. */
    if (profile_entries(function_profile(function)) > 1)
        tiering_hot_entry(function);
    else
        rewind_hotness(function);

    if (loop->can_enter && !loop->queued && ++loop->alarms >= ALARMS_TO_ENTER_LOOP && is_tiered(function) &&
        !atomic_exchange(&loop->queued, true))
        loop->queued = compile_queue_add(&jit_of(function)->queue, function, loop);
    return atomic_load_explicit(&loop->entry, memory_order_acquire);
}

void tiering_optimize(struct function *function, struct loop_profile *loop)
{
    struct jit *jit = jit_of(function);
    const struct settings *settings = jit_settings(jit);
    if (settings->jit_tier != JIT_TIER_TIERED)
        return;
    struct fault fault;
    int64_t start = clock_thread_cpu();
    struct code *code = optimize(function->module->vm, function, loop ? loop->offset : 0, &fault);
    counter_add(&jit->counters->cpu_time[ACTIVITY_COMPILE], (uint64_t)(clock_thread_cpu() - start));
    if (code && loop) {
        count_compilation(jit, code);
        atomic_store_explicit(&loop->entry, code->entry, memory_order_release);
    } else if (code) {
        publish(function, code, NULL, settings);
    }
}
