/* A decoded and valid module. Each index space has its imports first. An offset counts from the start of `bytes`; a
 * constant expression is named by the offset of its first instruction and runs up to an OP_END.
 *
 * A sealed group of modules (see group.h) is one of these too, and whoever reads its code cannot tell. */
#pragma once

#include "runtime/wasm/positions.h"
#include "runtime/wasm/symbols.h"
#include "runtime/wasm/types.h"

enum { WASM_PAGE_SIZE = 65536 };

enum wasm_kind { WASM_KIND_FUNCTION, WASM_KIND_TABLE, WASM_KIND_MEMORY, WASM_KIND_GLOBAL, WASM_KIND_TAG };
enum { WASM_KIND_COUNT = WASM_KIND_TAG + 1 };

struct wasm_import {
    struct bytes module, name;
    enum wasm_kind kind;
    uint32_t index; /* In the space of its kind. */
};

struct wasm_export {
    struct bytes name;
    enum wasm_kind kind;
    uint32_t index;
};

struct wasm_function {
    uint32_t type_index;
    uint32_t import; /* Its place in `imports`, or WASM_NO_INDEX. */
    /* The declarations of its locals, its first instruction, and just past its last OP_END. */
    uint32_t locals_offset, code_offset, end_offset;
    uint32_t local_count; /* With the parameters. */
    /* No fewer than the most operands, and the most open blocks with the body itself, that it has at any time. */
    uint32_t max_operands, max_blocks;
    /* It is exported, or named in a segment or constant expression, so a funcref to it may exist. */
    bool is_referenced;
    bool has_calls; /* Tail calls included. */
    bool has_loops;
    bool has_handlers; /* It has a try or a try_table. */
    bool is_deferred;  /* Its body has not been validated, and the facts above are claims: see summary.h. */
    struct bytes name;
};

struct wasm_limits {
    uint64_t minimum;
    uint64_t maximum; /* If none is given, the most that its address type allows. */
    bool has_maximum;
    bool is_64;
    bool is_shared; /* Of a memory. No other thread ever runs in it. */
};

struct wasm_table {
    wasm_type type;
    struct wasm_limits limits;
    uint32_t initializer; /* 0 if there is none. */
    bool is_written;      /* It can change after code has begun to run. */
};

struct wasm_memory {
    struct wasm_limits limits; /* In pages. */
};

struct wasm_global {
    wasm_type type;
    bool is_mutable;
    bool is_written;      /* Some instruction sets it. */
    uint32_t initializer; /* 0 for an import. */
};

struct wasm_tag {
    uint32_t type_index;
    struct bytes name;
};

enum wasm_segment_mode { WASM_SEGMENT_PASSIVE, WASM_SEGMENT_ACTIVE, WASM_SEGMENT_DECLARED };

struct wasm_element_segment {
    enum wasm_segment_mode mode;
    uint32_t table, position; /* If active. The position is a constant expression. */
    wasm_type type;
    bool has_expressions; /* The items are constant expressions, not indices of functions. */
    uint32_t count;
    const uint32_t *items;
};

struct wasm_data_segment {
    enum wasm_segment_mode mode;
    uint32_t memory, position; /* If active. The position is a constant expression. */
    struct bytes bytes;
};

enum wasm_origin_kind { WASM_ORIGIN_UNKNOWN, WASM_ORIGIN_NULL, WASM_ORIGIN_GLOBAL, WASM_ORIGIN_FUNCTION };

/* Where an operand comes straight from: a ref.null, a global.get of an immutable global, or a ref.func. */
struct wasm_origin {
    uint32_t kind : 2;   /* An enum wasm_origin_kind. */
    uint32_t index : 30; /* Of the global or function. */
};

enum { WASM_TRACKED_FIELDS = 6 };

/* A struct.new or struct.new_default, in a function or a constant expression. */
struct wasm_allocation {
    uint32_t offset;
    uint32_t type_index;
    struct wasm_origin fields[WASM_TRACKED_FIELDS]; /* The first ones. A default reference is WASM_ORIGIN_NULL. */
};

/* One module's share of a group. A single module is its own only member. */
struct wasm_member {
    const struct wasm_module *module; /* As it was decoded, with its own indices and offsets. */
    struct bytes name;
    uint32_t start; /* A function of the group, or WASM_NO_INDEX. */
    /* What the group adds to each of the member's own. */
    uint32_t first_offset, first_type, first_element, first_data;
    /* The group's index for each of the member's own, by kind. NULL in a single module. */
    const uint32_t *indices[WASM_KIND_COUNT];
    /* It imports a table or memory that is large enough only if it has grown by the time the member is initialised. */
    bool needs_growth;
};

struct wasm_module {
    struct bytes bytes; /* Always the binary format. A group has only a size: the bytes stay with its members. */
    uint32_t member_count;
    const struct wasm_member *members; /* In the order in which they are initialised. */

    uint32_t type_count, import_count, export_count, element_count, data_count;
    uint32_t function_count, table_count, memory_count, global_count, tag_count;
    uint32_t imported_functions, imported_tables, imported_memories, imported_globals, imported_tags;
    struct wasm_defined_type *types;
    struct wasm_import *imports;
    struct wasm_export *exports;
    struct wasm_function *functions;
    struct wasm_table *tables;
    struct wasm_memory *memories;
    struct wasm_global *globals;
    struct wasm_tag *tags;
    struct wasm_element_segment *elements;
    struct wasm_data_segment *data;
    struct symbols export_names;

    uint32_t allocation_count, position_run_count;
    struct wasm_allocation *allocations;     /* In order of offset. Apart in the arena, and gone after loading. */
    struct wasm_position_run *position_runs; /* None if the source was binary. */
};

/* Asked now and then during a long load. To end it, `poll` fills in the fault and returns false. */
struct wasm_watchdog {
    void *context;
    bool (*poll)(void *context, struct fault *fault);
};

/* Under arena_run: fails to `escape` if the watchdog, which may be NULL, says so. */
void wasm_watchdog_check(const struct wasm_watchdog *watchdog, struct arena *escape);

bool wasm_is_text(struct bytes source);
/* Decodes and validates binary or text. The module, with a copy of its bytes, lives in `arena`. On failure the result
 * is NULL, and the fault names the offset, or the line and column. `watchdog` may be NULL. */
const struct wasm_module *wasm_load(struct arena *arena, struct bytes source, const struct wasm_watchdog *watchdog,
                                    struct fault *fault);

static inline bool wasm_is_group(const struct wasm_module *module)
{
    return module->member_count && module->members[0].module != module;
}

/* The member whose bytes hold the offset. */
const struct wasm_member *wasm_member_at(const struct wasm_module *module, uint32_t offset);
/* The size of an index space, and how many of it are imports. */
uint32_t wasm_item_count(const struct wasm_module *module, enum wasm_kind kind);
uint32_t wasm_imported_count(const struct wasm_module *module, enum wasm_kind kind);

/* NULL if there is none of that name. */
const struct wasm_export *wasm_find_export(const struct wasm_module *module, struct bytes name);
/* Fills in the types of the function's `local_count` parameters and locals. */
void wasm_local_types(const struct wasm_module *module, uint32_t function, wasm_type *types);
/* Empty if it has none. Few are ever asked for, so they are looked up in the module's bytes. */
struct bytes wasm_field_name(const struct wasm_module *module, const struct wasm_defined_type *type, uint32_t field);
/* "function", "table" and so on. */
const char *wasm_kind_name(enum wasm_kind kind);

struct wasm_place {
    char text[48];
};

/* "offset 0x1f", or "line 3, column 7" if the source was text. In a group, that is within the member. */
struct wasm_place wasm_place_of(const struct wasm_module *module, uint32_t offset);

struct wasm_printable {
    char text[80];
};

/* A name or token for a message: cut short, with all but printable ASCII escaped. */
struct wasm_printable wasm_printable(struct bytes name);

static inline const struct wasm_signature *wasm_function_signature(const struct wasm_module *module, uint32_t function)
{
    return &module->types[module->functions[function].type_index].signature;
}

static inline const struct wasm_signature *wasm_tag_signature(const struct wasm_module *module, uint32_t tag)
{
    return &module->types[module->tags[tag].type_index].signature;
}

static inline wasm_type wasm_address_type(struct wasm_limits limits)
{
    return limits.is_64 ? WASM_I64 : WASM_I32;
}
