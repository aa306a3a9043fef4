/* Reads instructions one at a time. On a loaded module nothing here can fail. In a group, indices and offsets are
 * relocated as they are read, so linking rewrites no code. */
#pragma once

#include "runtime/wasm/module.h"
#include "runtime/wasm/opcodes.h"

struct wasm_reader {
    const uint8_t *at, *end;
    const struct wasm_module *module;
    struct arena *escape;             /* While loading: where to fail to. */
    const struct wasm_member *member; /* NULL unless the module is a group. */
};

/* The labels of a br_table, or the clauses of a try_table. A copy can be read again. */
struct wasm_list {
    uint32_t count;
    struct wasm_reader reader;
};

/* Only what the opcode's immediates call for is filled in. */
struct wasm_instruction {
    enum wasm_opcode opcode;
    uint32_t offset;
    /* In the order of enum wasm_immediates. `index` is also the memory of a load or store, the default of a br_table
     * and the label of a br_on_cast. */
    uint32_t index, second_index;
    /* Of a typed select, the reference that ref.null makes, or the target of a cast with its nullability. */
    wasm_type type;
    wasm_type source_type; /* Of a br_on_cast or br_on_cast_fail. */
    uint8_t lane;
    uint8_t alignment; /* As a power of two. */
    union {
        uint64_t bits; /* Of a scalar constant, zero-extended. */
        uint64_t memory_offset;
        uint8_t v128[16];
    };
    struct wasm_signature block; /* Its arrays last as long as the module. */
    struct wasm_list list;
};

enum wasm_catch_kind { WASM_CATCH, WASM_CATCH_REF, WASM_CATCH_ALL, WASM_CATCH_ALL_REF };

struct wasm_catch {
    bool has_tag;       /* Without one it catches all. */
    bool has_reference; /* The label gets the exnref after the payload. */
    uint32_t tag;
    uint32_t label; /* Counted from outside the try_table. */
};

static inline struct wasm_reader wasm_reader_at(const struct wasm_module *module, uint32_t offset)
{
    const struct wasm_member *member = wasm_is_group(module) ? wasm_member_at(module, offset) : NULL;
    struct bytes bytes = member ? member->module->bytes : module->bytes;
    const uint8_t *at = bytes.data + (member ? offset - member->first_offset : offset);
    return (struct wasm_reader){at, bytes.data + bytes.size, module, NULL, member};
}

static inline uint32_t wasm_reader_offset(const struct wasm_reader *reader)
{
    if (UNLIKELY(reader->member))
        return (uint32_t)(reader->at - reader->member->module->bytes.data) + reader->member->first_offset;
    return (uint32_t)(reader->at - reader->module->bytes.data);
}

/* Moves past the whole instruction, its list included. */
void wasm_read_instruction(struct wasm_reader *reader, struct wasm_instruction *instruction);
/* The opcode of the next instruction, which stays unread. */
enum wasm_opcode wasm_peek_opcode(const struct wasm_reader *reader);

/* These take the first item off a list that is not empty. */
uint32_t wasm_next_label(struct wasm_list *labels);
struct wasm_catch wasm_next_catch(struct wasm_list *clauses);
