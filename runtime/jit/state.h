/* The state of the JIT, for the files in this folder. */
#pragma once

#include "runtime/exec/code_space.h"
#include "runtime/exec/module.h"
#include "runtime/jit/compile_queue.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/stubs.h"

#include <pthread.h>

/* A compilation goes on reading the settings that it began with, so old ones are kept. */
struct settings_version {
    struct settings settings;
    struct settings_version *previous;
};

struct module_code {
    struct jit *jit;
    struct module *module; /* NULL for the stubs. */
    /* FAULT_CANCELLED while the module is being removed. That waits for the optimiser, and may hold up a pause. */
    _Atomic uint32_t interrupt;
    struct code_arena arena;
    struct code *codes;
    struct static_arena profiles;
    struct profile_block *abandoned_blocks;
    struct module_code *next, **link; /* `link` is what points here. */
};

struct jit {
    struct budget *budget;
    struct counters *counters;
    struct stubs stubs;
    struct module_code stub_code;
    struct compile_queue queue;

    /* Guards the lists here and in each module_code, and every change to `settings` or to a function's entry. It is
     * never held across a safepoint. */
    pthread_mutex_t lock;
    struct settings_version *_Atomic settings;
    struct module_code *modules;
};

static inline struct jit *jit_of(const struct function *function)
{
    return function->module->code->jit;
}

static inline const struct settings *jit_settings(const struct jit *jit)
{
    return &atomic_load_explicit(&jit->settings, memory_order_acquire)->settings;
}

/* Copies what `masm` has finished into code space, and hands `code`, which came from budget_alloc, to `owner`. If there
 * is no room it frees `code` and fails the assembler's arena. */
void module_code_add(struct module_code *owner, struct code *code, const struct masm *masm);
/* Frees all code and profiles. More may be added afterwards. */
void module_code_free(struct module_code *owner);

/* Whether coming back up the stack could take seconds even through short functions. */
static inline bool jit_has_deep_stacks(const struct settings *settings)
{
    return settings->stack > 8 * MIB;
}
