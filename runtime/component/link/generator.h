/* Writing the text of the adapter module. Under arena_run. */
#pragma once

#include "runtime/component/link/linker.h"

typedef VECTOR(char) module_text;

struct generator {
    struct linker *linker;
    module_text imports, definitions;
    VECTOR(struct wasm_item) providers;
    uint32_t imported_functions;
    VECTOR(struct wasm_item) memories;
    bool has_exceptions;   /* Some member can throw. */
    uint64_t fused_weight; /* Of the types of all fused adapters. */
};

/* Adds to the definitions. */
void generator_emit(struct generator *generator, const char *format, ...) PRINTF_LIKE(2, 3);
void generator_emit_signature(struct generator *generator, const char *letters);
const char *type_of_letter(char letter);

/* These return the adapter module's index for the import. */
uint32_t generator_import_builtin(struct generator *generator, uint32_t number);
uint32_t generator_import_function(struct generator *generator, struct wasm_item item, const char *signature);
uint32_t generator_import_memory(struct generator *generator, struct wasm_item item);

/* Function 0 raises these. */
void generator_emit_trap(struct generator *generator, enum adapter_trap trap);

/* fusion.c */

bool can_fuse(const struct generator *generator, const struct builtin *lower);
/* The locals and the code of the function that `lower` defines. */
void emit_fused_adapter(struct generator *generator, const struct builtin *lower);
