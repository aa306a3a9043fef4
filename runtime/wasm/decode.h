/* Decodes and validates a binary module in one pass over its sections. */
#pragma once

#include "runtime/wasm/reader.h"
#include "runtime/wasm/summary.h"

/* `module` has only its bytes and positions so far. Under arena_run; `scratch` is open beside `arena`.
 * `summary` may be NULL. */
void wasm_decode(struct wasm_module *module, struct arena *arena, struct arena *scratch, struct wasm_summary *summary,
                 const struct wasm_watchdog *watchdog);

/* The sections that have files of their own. */
void decode_types(struct wasm_reader *section, struct wasm_module *module, struct arena *arena, struct arena *scratch,
                  const struct wasm_watchdog *watchdog);
/* Names are only a help, so it keeps what it can read and returns whether that was all. */
bool decode_names(struct wasm_reader section, struct wasm_module *module);
/* For a decoded module that owns its bytes: gives the system back the pages of custom sections that nothing reads, such
 * as debug information and the names of locals. They read as zeros afterwards. Broken names end it early, with false.
 */
bool wasm_discard_unread(const struct wasm_module *module, struct arena *escape);

/* Pieces that a component's core types are also made of. */
struct wasm_limits decode_limits(struct wasm_reader *reader, enum wasm_kind kind);
/* Fills in a zeroed type, apart from its group and its canonical index. */
void decode_subtype(struct wasm_reader *reader, struct wasm_module *module, struct arena *arena, uint32_t index);
/* For a type that declares one, once canonical indices are known. */
bool wasm_matches_supertype(const struct wasm_module *module, const struct wasm_defined_type *type);
