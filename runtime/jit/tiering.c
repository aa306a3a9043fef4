/* A function's first call compiles it. Its calls and loop turns then count its hotness down, from a figure that
 * reflects what optimising it would cost, and each time that runs out is an alarm. An alarm asks for optimised code:
 * for the function's entry or, if one call has lasted since the alarm before, for the loop that it is in. A function
 * has one job in the queue at a time, and its further alarms move that job forward. */
#include "runtime/jit/tiering.h"

#include "base/clock.h"
#include "runtime/exec/host_function.h"
#include "runtime/jit/baseline/baseline.h"
#include "runtime/jit/emitter.h"
#include "runtime/jit/optimizer/optimizer.h"
#include "runtime/jit/state.h"
#include "runtime/wasm/summary.h"

/* Optimising costs about as much for this many bytes of source as it does for the least function. */
enum { BYTES_PER_THRESHOLD = 2048 };

enum { MOST_DEMOTIONS = 4 };

static void rewind_hotness(struct function *function)
{
    const struct wasm_function *source = &function->module->wasm->functions[function->index];
    int64_t threshold = jit_settings(jit_of(function))->jit_threshold;
    int64_t scaled = threshold + threshold * (source->end_offset - source->code_offset) / BYTES_PER_THRESHOLD;
    __atomic_store_n(&function->hotness, (int32_t)MIN(scaled, INT32_MAX), __ATOMIC_RELAXED);
}

void tiering_reset(struct function *function)
{
    atomic_store_explicit(&function->entry, jit_of(function)->stubs.entries[STUB_COMPILE], memory_order_relaxed);
    atomic_store_explicit(&function->code, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->baseline_code, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->profile, NULL, memory_order_relaxed);
    atomic_store_explicit(&function->tier, TIER_NONE, memory_order_relaxed);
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

bool function_validate(const struct function *function, struct fault *fault)
{
    const struct wasm_module *wasm = function->module->wasm;
    if (!wasm->functions[function->index].is_deferred || function->tier != TIER_NONE)
        return true;
    return wasm_validate_deferred(wasm, function->index, jit_of(function)->budget, fault);
}

struct bridge_job {
    struct arena scratch;
    struct function *import;
    struct code *code;
};

static void emit_bridge(void *context)
{
    struct bridge_job *job = context;
    struct emitter *emitter = emitter_new(&job->scratch, job->import, CODE_BRIDGE);
    job->import->host->generate_entry(emitter->masm, job->import, emitter->stubs);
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
        code = optimizer_compile(function, 0, interrupt, fault);
    if (!code && !function->host)
        code = baseline_compile(function, interrupt, &profile, fault);
    if (code)
        publish(function, code, profile, settings);
    return code;
}

bool tiering_compile(struct function *function, const _Atomic uint32_t *interrupt, struct fault *fault)
{
    bool compiled = function_validate(function, fault);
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

/* `asked` makes sure that no job is done twice, also if the optimiser declines it. */
static void ask_for_code(struct function *function, struct loop_profile *loop, _Atomic bool *asked)
{
    struct jit *jit = jit_of(function);
    if (*asked || jit_settings(jit)->jit_tier != JIT_TIER_TIERED || atomic_exchange(&function->queued, true))
        return;
    function->alarms = 0;
    *asked = true;
    if (!compile_queue_add(&jit->queue, function, loop))
        *asked = function->queued = false;
}

/* Returns the function's profile, which a change of settings may have taken away. */
static struct profile *sound_alarm(struct function *function)
{
    rewind_hotness(function);
    if (function->alarms < UINT16_MAX)
        function->alarms++;
    return function->profile;
}

void tiering_hot_entry(struct function *function)
{
    struct profile *profile = sound_alarm(function);
    if (profile)
        ask_for_code(function, NULL, &profile->asked);
}

const void *tiering_hot_loop(struct loop_profile *loop)
{
    struct function *function = low_pointer(loop->function);
    struct profile *profile = sound_alarm(function);
    if (!profile)
        return NULL;
    uint32_t entries = profile_entries(profile);
    if (entries != MAX(profile->entries_at_alarm, 1))
        ask_for_code(function, NULL, &profile->asked);
    else if (loop->can_enter)
        ask_for_code(function, loop, &loop->asked);
    profile->entries_at_alarm = entries;
    const struct code *code = atomic_load_explicit(&loop->code, memory_order_acquire);
    /* So that the next alarm comes at that outer loop, and gets it code of its own. */
    if (code && code->leaves_at_outer_loop)
        __atomic_store_n(&function->hotness, 0, __ATOMIC_RELAXED);
    return code ? code->entry : NULL;
}

static void optimize_and_publish(struct function *function, struct loop_profile *loop)
{
    struct jit *jit = jit_of(function);
    const struct settings *settings = jit_settings(jit);
    if (settings->jit_tier != JIT_TIER_TIERED)
        return;
    struct fault fault;
    int64_t start = clock_thread_cpu();
    struct code *code =
        optimizer_compile(function, loop ? loop->offset : 0, &function->module->code->interrupt, &fault);
    counter_add(&jit->counters->cpu_time[ACTIVITY_COMPILE], (uint64_t)(clock_thread_cpu() - start));
    if (code && loop) {
        count_compilation(jit, code);
        atomic_store_explicit(&loop->code, code, memory_order_release);
    } else if (code) {
        publish(function, code, NULL, settings);
    } else if (fault.kind == FAULT_OUT_OF_MEMORY) {
        /* The shortage may pass, and this lets the function ask again a few times. */
        tiering_demote(function);
    }
}

void tiering_optimize(struct function *function, struct loop_profile *loop)
{
    optimize_and_publish(function, loop);
    function->queued = false;
}

/* Moving down. */

bool tiering_can_demote(const struct function *function)
{
    const struct profile *profile = function_profile(function);
    return profile && profile->demotions < MOST_DEMOTIONS;
}

static void forget_optimized_code(struct profile *profile)
{
    profile->asked = false;
    for (const struct profile_site *site = profile->sites; site < profile->sites + profile->site_count; site++) {
        if (site->kind != PROFILE_LOOP)
            continue;
        struct loop_profile *loop = low_pointer(site->counters);
        loop->code = NULL;
        loop->asked = false;
    }
}

void tiering_demote(struct function *function)
{
    struct jit *jit = jit_of(function);
    pthread_mutex_lock(&jit->lock);
    if (tiering_can_demote(function)) {
        function->profile->demotions++;
        forget_optimized_code(function->profile);
        rewind_hotness(function);
        function->tier = TIER_BASELINE;
        function->code = function->baseline_code;
        function->entry = function->baseline_code->entry;
    }
    pthread_mutex_unlock(&jit->lock);
}
