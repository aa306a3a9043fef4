/* Loads whatever comes to one module: a single one, or a sealed group. */
#pragma once

#include "runtime/exec/module.h"
#include "runtime/in_place.h"
#include "runtime/wasm/summary.h"

/* The start of a larger struct, which says what to decode. */
struct module_source {
    /* Makes a valid module in module->arena, or returns NULL. It may replace module->host_resolver, which finds the
     * registry's functions, and set module->component. If memory runs out it may be called again, for a new module. */
    const struct wasm_module *(*decode)(const struct module_source *source, struct module *module,
                                        const struct wasm_watchdog *watchdog, struct fault *fault);
    bool is_durable;
    const struct source_in_place *in_place; /* If the module is to point into that. */
};

/* For each call of `decode`, if there is a source in place. */
struct wasm_summary module_source_open_summary(const struct module_source *source);

/* As vm_load. */
struct module *module_load(struct thread *thread, const struct module_source *source, struct fault *fault);
