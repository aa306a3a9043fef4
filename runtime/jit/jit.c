/* Opens and closes the JIT, and keeps its settings and its list of modules. */
#include "runtime/jit/state.h"

#include "runtime/exec/signals.h"
#include "runtime/jit/perf_map.h"
#include "runtime/jit/tiering.h"
#include "runtime/jit/vm_config.h"
#include "runtime/wasm/module.h"

#include <stdlib.h>

struct stub_generation {
    struct jit *jit;
    struct arena scratch;
};

static int compare_notes(const void *a, const void *b)
{
    return (int)((const struct code_note *)a)->pc - (int)((const struct code_note *)b)->pc;
}

static const void *name_stub(struct code *code, const struct masm *masm, label entry, const char *name)
{
    uint32_t pc = masm_offset(masm, entry);
    code->notes[code->note_count++] = (struct code_note){pc, name};
    return code->start + pc;
}

static void generate_stubs(void *context)
{
    struct stub_generation *generation = context;
    struct jit *jit = generation->jit;
    struct masm *masm = masm_new(&generation->scratch);
    label entries[STUB_COUNT], routines[BARRIER_ROUTINE_COUNT];
    stubs_generate(masm, entries);
    barrier_generate_routines(masm, routines);
    uint32_t size = masm_finish(masm);

    size_t notes_size = (STUB_COUNT + BARRIER_ROUTINE_COUNT) * sizeof(struct code_note);
    struct code *code = budget_alloc(jit->budget, sizeof *code + notes_size);
    if (!code)
        arena_fail(&generation->scratch, FAULT_OUT_OF_MEMORY, "out of memory for stubs");
    *code = (struct code){.kind = CODE_STUBS, .size = size, .notes = (struct code_note *)(code + 1)};
    module_code_add(&jit->stub_code, code, masm);
    for (enum stub stub = 0; stub < STUB_COUNT; stub++)
        jit->stubs.entries[stub] = name_stub(code, masm, entries[stub], stub_name(stub));
    for (enum barrier_routine routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++)
        jit->stubs.barriers[routine] = name_stub(code, masm, routines[routine], barrier_routine_name(routine));
    qsort(code->notes, code->note_count, sizeof *code->notes, compare_notes);
    if (jit_settings(jit)->jit_perf_map)
        perf_map_add(code);
}

static bool open_stubs(struct jit *jit, struct fault *fault)
{
    struct stub_generation generation = {jit, arena_open(jit->budget)};
    jit->stub_code = (struct module_code){.jit = jit, .arena = {.budget = jit->budget}};
    bool generated = arena_run(&generation.scratch, generate_stubs, &generation, fault);
    arena_close(&generation.scratch);
    return generated;
}

/* Not charged to the budget, so that a full one cannot refuse the operator's change. */
static bool add_settings(struct jit *jit, const struct settings *settings)
{
    struct settings_version *version = malloc(sizeof *version);
    if (version) {
        *version = (struct settings_version){*settings, jit->settings};
        jit->settings = version;
    }
    return version;
}

struct jit *jit_open(const struct settings *settings, struct budget *budget, struct counters *counters,
                     struct fault *fault)
{
    if (!vm_config_check(fault))
        return NULL;
    struct jit *jit = budget_alloc(budget, sizeof *jit);
    if (!jit || !add_settings(jit, settings)) {
        budget_free(jit);
        fault_out_of_memory(fault);
        return NULL;
    }
    jit->budget = budget;
    jit->counters = counters;
    pthread_mutex_init(&jit->lock, NULL);
    compile_queue_open(&jit->queue, budget, counters);
    signals_install();
    if (code_space_open(settings->jit_perf_map, fault) && open_stubs(jit, fault))
        return jit;
    jit_close(jit);
    return NULL;
}

void jit_close(struct jit *jit)
{
    assert(!jit->modules);
    compile_queue_close(&jit->queue);
    signals_restore();
    module_code_free(&jit->stub_code);
    code_space_close();
    for (struct settings_version *version = jit->settings, *previous; version; version = previous) {
        previous = version->previous;
        free(version);
    }
    pthread_mutex_destroy(&jit->lock);
    budget_free(jit);
}

static void reset_functions(struct module *module)
{
    for (uint32_t i = 0; i < module->wasm->function_count; i++)
        tiering_reset(&module->functions[i]);
}

static bool needs_new_code(const struct settings *a, const struct settings *b)
{
    return a->jit_tier != b->jit_tier || a->gc_count_barriers != b->gc_count_barriers ||
           a->jit_perf_map != b->jit_perf_map || strcmp(a->jit_disable, b->jit_disable) != 0 ||
           strcmp(a->jit_dump, b->jit_dump) != 0 || a->jit_threshold != b->jit_threshold ||
           a->jit_verify != b->jit_verify || a->jit_hide_constants != b->jit_hide_constants ||
           jit_has_deep_stacks(a) != jit_has_deep_stacks(b);
}

void jit_configure(struct jit *jit, const struct settings *settings)
{
    pthread_mutex_lock(&jit->lock);
    if (needs_new_code(jit_settings(jit), settings) && add_settings(jit, settings)) {
        for (struct module_code *code = jit->modules; code; code = code->next)
            reset_functions(code->module);
    }
    pthread_mutex_unlock(&jit->lock);
}

bool jit_add_module(struct jit *jit, struct module *module, struct fault *fault)
{
    struct module_code *code = budget_alloc(jit->budget, sizeof *code);
    if (!code)
        return fault_out_of_memory(fault);
    *code = (struct module_code){.jit = jit,
                                 .module = module,
                                 .arena = {.budget = jit->budget},
                                 .profiles = {.budget = jit->budget},
                                 .link = &jit->modules};
    module->code = code;
    reset_functions(module);

    pthread_mutex_lock(&jit->lock);
    code->next = jit->modules;
    if (code->next)
        code->next->link = &code->next;
    jit->modules = code;
    pthread_mutex_unlock(&jit->lock);
    return true;
}

void jit_remove_module(struct module *module)
{
    struct module_code *code = module->code;
    if (!code)
        return;
    struct jit *jit = code->jit;
    code->interrupt = FAULT_CANCELLED;
    compile_queue_cancel(&jit->queue, module);

    pthread_mutex_lock(&jit->lock);
    *code->link = code->next;
    if (code->next)
        code->next->link = code->link;
    pthread_mutex_unlock(&jit->lock);
    module_code_free(code);
    budget_free(code);
    module->code = NULL;
}

void jit_discard_code(struct jit *jit)
{
    compile_queue_drain(&jit->queue);
    pthread_mutex_lock(&jit->lock);
    for (struct module_code *code = jit->modules; code; code = code->next) {
        reset_functions(code->module);
        module_code_free(code);
    }
    pthread_mutex_unlock(&jit->lock);
}

void jit_await_optimizer(struct jit *jit)
{
    compile_queue_drain(&jit->queue);
}

const struct code *jit_stub_code(const struct jit *jit)
{
    return jit->stub_code.codes;
}
