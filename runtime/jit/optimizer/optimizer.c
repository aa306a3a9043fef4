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

#include <stdio.h>

enum { INLINING_ROUNDS = 12, CLEANING_ROUNDS = 4, MEMORY_ROUNDS = 4, CHOOSING_ROUNDS = 3 };

/* Code that runs this much less than the hottest still counts as hot. */
#define HOT_RANGE 30

static const struct {
    bool (*run)(struct graph *graph);
    const char *name;
    bool moves_edges;
} passes[PASS_COUNT] = {
#define X(pass, function, name, moves_edges) {function, name, moves_edges},
    PASSES(X)
#undef X
};

struct job {
    struct arena arena;
    struct graph graph;
    struct function *function;
    uint32_t loop_offset;
    const _Atomic uint32_t *interrupt;
    uint32_t disabled; /* A bit for each pass. */
    bool dumps, verifies;
    struct code *code;
};

static void dump(struct job *job, const char *step)
{
    struct buffer text = {0};
    buffer_printf(&text, "after %s: ", step);
    graph_dump(&job->graph, &text);
    if (!text.failed)
        fwrite(text.data, 1, text.size, stderr);
    buffer_free(&text);
}

static void finish_step(struct job *job, const char *step, bool changed)
{
    graph_forget_notes(&job->graph);
    arena_close(&job->graph.scratch);
    if (changed && job->dumps)
        dump(job, step);
    if (changed && job->verifies)
        graph_verify(&job->graph, step);
}

static bool run(struct job *job, enum pass pass)
{
    if (job->disabled >> pass & 1)
        return false;
    bool changed = passes[pass].run(&job->graph);
    if (changed && passes[pass].moves_edges)
        flow_analyze(&job->graph);
    finish_step(job, passes[pass].name, changed);
    return changed;
}

static void clean(struct job *job)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < CLEANING_ROUNDS; round++) {
        run(job, PASS_SIMPLIFY);
        run(job, PASS_DEAD);
        changed = run(job, PASS_THREAD);
    }
    if (changed)
        run(job, PASS_SIMPLIFY);
}

static bool run_and_simplify(struct job *job, enum pass pass)
{
    bool changed = run(job, pass);
    if (changed)
        run(job, PASS_SIMPLIFY);
    return changed;
}

static void expand_calls(struct job *job)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < INLINING_ROUNDS; round++) {
        changed = run_and_simplify(job, PASS_TABULATE);
        changed |= run_and_simplify(job, PASS_GUESS);
        changed |= run_and_simplify(job, PASS_INLINE);
        if (changed)
            run(job, PASS_DEAD);
    }
}

static void remove_memory_traffic(struct job *job)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < MEMORY_ROUNDS; round++) {
        changed = run(job, PASS_LOADS);
        if (job->graph.has_allocations) {
            changed |= run(job, PASS_MERGE);
            changed |= run(job, PASS_ESCAPE);
        }
        changed |= run(job, PASS_PHIS);
        if (changed)
            clean(job);
        /* Further rounds find little unless objects are being taken apart. */
        changed &= job->graph.has_allocations;
    }
}

/* These leave forms that suit processors, and that the passes above would make less of. */
static void shape_hot_code(struct job *job)
{
    run(job, PASS_RANGES);
    for (unsigned round = 0; round < CHOOSING_ROUNDS && run(job, PASS_CHOOSE); round++)
        continue;
    run(job, PASS_STEPS);
    run(job, PASS_UNROLL);
}

static void reveal(struct job *job, enum reveal_time now)
{
    if (job->graph.emitter->settings->jit_hide_constants)
        reveal_constants(&job->graph, now);
}

static void run_passes(struct job *job)
{
    run(job, PASS_DEAD);
    run(job, PASS_SIMPLIFY);
    job->graph.own_size = job->graph.size;
    job->graph.hot_frequency = MAX(job->graph.top_frequency / HOT_RANGE, 1);
    expand_calls(job);
    clean(job);
    remove_memory_traffic(job);
    if (run(job, PASS_PEEL)) {
        clean(job);
        remove_memory_traffic(job);
    }
    run(job, PASS_DEAD);
    flow_analyze(&job->graph);
    reveal(job, REVEAL_BEFORE_LATE_PASSES);
    shape_hot_code(job);
    run(job, PASS_SINK);
    run(job, PASS_ALLOCATE);
    run(job, PASS_SELECT);
    reveal(job, REVEAL_BEFORE_BACK_END);
}

static void read_settings(struct job *job, const struct settings *settings)
{
    struct bytes name = job->function->module->wasm->functions[job->function->index].name;
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        job->disabled |= (uint32_t)option_list_contains(settings->jit_disable, passes[pass].name) << pass;
    if (*settings->jit_dump) {
        const char *title = arena_format(&job->arena, "#%u:%.*s", job->function->index, (int)name.size,
                                         name.size ? (const char *)name.data : "");
        job->dumps = strstr(title, settings->jit_dump);
    }
    job->verifies = settings->gc_verify || settings->jit_verify;
}

static void compile(void *context)
{
    struct job *job = context;
    graph_open(&job->graph, &job->arena, job->function, job->interrupt);
    read_settings(job, job->graph.emitter->settings);
    build_function(&job->graph, job->loop_offset);
    flow_analyze(&job->graph);
    finish_step(job, "building", true);
    run_passes(job);
    if (job->dumps)
        dump(job, "all");
    graph_check_types(&job->graph);
    job->code = backend_generate(&job->graph, job->loop_offset);
}

/* A fault of the optimiser's own. Baseline code serves in its place, so only the operator needs to know. */
static void report_rejection(const struct function *function, const struct fault *fault)
{
    counter_add(&jit_of(function)->counters->functions_rejected, 1);
    vm_warn(function->module->vm, "function %u stays in baseline code, because the optimiser failed its own check: %s",
            function->index, fault->message);
}

struct code *optimizer_compile(struct function *function, uint32_t loop_offset, const _Atomic uint32_t *interrupt,
                               struct fault *fault)
{
    struct job job = {.arena = arena_open(jit_of(function)->budget),
                      .function = function,
                      .loop_offset = loop_offset,
                      .interrupt = interrupt};
    bool compiled = arena_run(&job.arena, compile, &job, fault);
    arena_close(&job.graph.scratch);
    arena_close(&job.arena);
    if (!compiled && fault->kind == FAULT_INTERNAL)
        report_rejection(function, fault);
    return compiled ? job.code : NULL;
}
