/* The pipeline. */
#include "runtime/jit/optimizer/optimizer.h"

#include "runtime/exec/runtime.h"
#include "runtime/jit/optimizer/backend/backend.h"
#include "runtime/jit/optimizer/builder/build.h"
#include "runtime/jit/optimizer/ir/dump.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/hide_constants.h"
#include "runtime/jit/optimizer/ir/type_check.h"
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/state.h"
#include "runtime/jit/tiering.h"

#include <stdio.h>

enum {
    INLINING_ROUNDS = 20,
    CLEANING_ROUNDS = 4,
    MEMORY_ROUNDS = 4,
    SPLITTING_ROUNDS = 3,
    FLATTENING_ROUNDS = 2,
    IF_CONVERSION_ROUNDS = 3
};

/* If a function passes a limit, it gets a second try without the passes that make it larger. */
enum {
    COPYING_PASSES = 1 << PASS_DEVIRTUALIZE | 1 << PASS_INLINE | 1 << PASS_THREAD | 1 << PASS_SPLIT |
                     1 << PASS_FLATTEN | 1 << PASS_ISOLATE | 1 << PASS_PEEL | 1 << PASS_UNROLL
};

/* Code that runs this much less than the hottest still counts as hot. */
#define HOT_RANGE 30

static const struct {
    bool (*run)(struct graph *graph);
    const char *name;
    bool changes_edges;
} passes[PASS_COUNT] = {
#define X(pass, function, name, changes_edges) {function, name, changes_edges},
    PASSES(X)
#undef X
};

struct compilation {
    struct arena arena;
    struct graph graph;
    struct function *function;
    uint32_t loop_offset;
    const _Atomic uint32_t *interrupt;
    uint32_t disabled; /* A bit for each pass. */
    bool dumps, verifies;
    struct code *code;
};

static void dump(struct compilation *compilation, const char *step)
{
    struct buffer text = {0};
    buffer_printf(&text, "after %s: ", step);
    graph_dump(&compilation->graph, &text);
    if (!text.failed)
        fwrite(text.data, 1, text.size, stderr);
    buffer_free(&text);
}

static void finish_step(struct compilation *compilation, const char *step, bool changed)
{
    graph_forget_notes(&compilation->graph);
    arena_close(&compilation->graph.scratch);
    if (changed && compilation->dumps)
        dump(compilation, step);
    if (changed && compilation->verifies)
        graph_verify(&compilation->graph, step);
}

static bool run(struct compilation *compilation, enum pass pass)
{
    if (compilation->disabled >> pass & 1)
        return false;
    bool changed = passes[pass].run(&compilation->graph);
    if (changed && passes[pass].changes_edges)
        flow_analyze(&compilation->graph);
    finish_step(compilation, passes[pass].name, changed);
    return changed;
}

static void clean(struct compilation *compilation)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < CLEANING_ROUNDS; round++) {
        run(compilation, PASS_SIMPLIFY);
        run(compilation, PASS_DEAD);
        changed = run(compilation, PASS_THREAD);
    }
    if (changed)
        run(compilation, PASS_SIMPLIFY);
}

static bool run_and_simplify(struct compilation *compilation, enum pass pass)
{
    bool changed = run(compilation, pass);
    if (changed)
        run(compilation, PASS_SIMPLIFY);
    return changed;
}

static void expand_calls(struct compilation *compilation)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < INLINING_ROUNDS; round++) {
        changed = run_and_simplify(compilation, PASS_TABULATE);
        changed |= run_and_simplify(compilation, PASS_DEVIRTUALIZE);
        changed |= run_and_simplify(compilation, PASS_INLINE);
        if (changed)
            run(compilation, PASS_DEAD);
    }
}

static void remove_memory_traffic(struct compilation *compilation)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < MEMORY_ROUNDS; round++) {
        changed = run(compilation, PASS_LOADS);
        if (compilation->graph.has_allocations) {
            changed |= run(compilation, PASS_MERGE);
            for (unsigned i = 0; i < SPLITTING_ROUNDS && run_and_simplify(compilation, PASS_SPLIT); i++)
                changed = true;
            changed |= run(compilation, PASS_ESCAPE);
        }
        changed |= run(compilation, PASS_PHIS);
        if (changed)
            clean(compilation);
        /* Further rounds find little unless objects are being taken apart. */
        changed &= compilation->graph.has_allocations;
    }
}

static void copy_loops(struct compilation *compilation)
{
    bool changed = false;
    for (unsigned round = 0; round < FLATTENING_ROUNDS && run(compilation, PASS_FLATTEN); round++) {
        clean(compilation);
        changed = true;
    }
    changed |= run_and_simplify(compilation, PASS_ISOLATE);
    changed |= run(compilation, PASS_PEEL);
    if (changed) {
        clean(compilation);
        remove_memory_traffic(compilation);
    }
}

/* These leave forms that suit processors, and that the passes above would make less of. */
static void shape_hot_code(struct compilation *compilation)
{
    run(compilation, PASS_RANGES);
    for (unsigned round = 0; round < IF_CONVERSION_ROUNDS && run(compilation, PASS_IF_CONVERT); round++)
        continue;
    run(compilation, PASS_STEPS);
    run(compilation, PASS_UNROLL);
}

static void reveal(struct compilation *compilation, enum reveal_time now)
{
    if (compilation->graph.emitter->settings->jit_hide_constants)
        reveal_constants(&compilation->graph, now);
}

static void run_passes(struct compilation *compilation)
{
    run(compilation, PASS_DEAD);
    run(compilation, PASS_SIMPLIFY);
    compilation->graph.own_size = compilation->graph.size;
    compilation->graph.hot_frequency = MAX(compilation->graph.top_frequency / HOT_RANGE, 1);
    expand_calls(compilation);
    clean(compilation);
    remove_memory_traffic(compilation);
    copy_loops(compilation);
    run(compilation, PASS_DEAD);
    flow_analyze(&compilation->graph);
    reveal(compilation, REVEAL_BEFORE_LATE_PASSES);
    shape_hot_code(compilation);
    run(compilation, PASS_SINK);
    run(compilation, PASS_ALLOCATE);
    run(compilation, PASS_SELECT);
    reveal(compilation, REVEAL_BEFORE_BACK_END);
}

static void read_settings(struct compilation *compilation, const struct settings *settings)
{
    struct bytes name = compilation->function->module->wasm->functions[compilation->function->index].name;
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        compilation->disabled |= (uint32_t)option_list_contains(settings->jit_disable, passes[pass].name) << pass;
    if (*settings->jit_dump) {
        const char *title = arena_format(&compilation->arena, "#%u:%.*s", compilation->function->index, (int)name.size,
                                         name.size ? (const char *)name.data : "");
        compilation->dumps = strstr(title, settings->jit_dump);
    }
    compilation->verifies = settings->gc_verify || settings->jit_verify;
}

static void compile(void *context)
{
    struct compilation *compilation = context;
    graph_open(&compilation->graph, &compilation->arena, compilation->function, compilation->interrupt);
    read_settings(compilation, compilation->graph.emitter->settings);
    build_function(&compilation->graph, compilation->loop_offset);
    flow_analyze(&compilation->graph);
    finish_step(compilation, "building", true);
    run_passes(compilation);
    if (compilation->dumps)
        dump(compilation, "all");
    graph_check_types(&compilation->graph);
    compilation->code = backend_generate(&compilation->graph, compilation->loop_offset);
}

/* A fault of the optimiser's own. Baseline code serves in its place, so only the operator needs to know. */
static void report_rejection(const struct function *function, const struct fault *fault)
{
    counter_add(&jit_of(function)->counters->functions_rejected, 1);
    vm_warn(function->module->vm, "function %u stays in baseline code, because the optimiser failed its own check: %s",
            function->index, fault->message);
}

/* Sets `had_begun_passes`, and gives NULL on failure. */
static struct code *attempt(struct compilation compilation, bool *had_begun_passes, struct fault *fault)
{
    compilation.arena = arena_open(jit_of(compilation.function)->budget);
    bool compiled = arena_run(&compilation.arena, compile, &compilation, fault);
    *had_begun_passes = compilation.graph.own_size > 0;
    arena_close(&compilation.graph.scratch);
    arena_close(&compilation.arena);
    return compiled ? compilation.code : NULL;
}

/* A function that the tenant had no memory for is asked for again, for as long as it can be demoted. */
static bool is_lasting_shortage(const struct function *function, const struct fault *fault)
{
    return fault->kind == FAULT_LIMIT || (fault->kind == FAULT_OUT_OF_MEMORY && !tiering_can_demote(function));
}

struct code *optimizer_compile(struct function *function, uint32_t loop_offset, const _Atomic uint32_t *interrupt,
                               struct fault *fault)
{
    struct compilation compilation = {.function = function, .loop_offset = loop_offset, .interrupt = interrupt};
    bool had_begun_passes;
    struct code *code = attempt(compilation, &had_begun_passes, fault);
    if (!code && had_begun_passes && is_lasting_shortage(function, fault)) {
        compilation.disabled = COPYING_PASSES;
        code = attempt(compilation, &had_begun_passes, fault);
    }
    if (!code && fault->kind == FAULT_INTERNAL)
        report_rejection(function, fault);
    return code;
}
