#include "runtime/wasm/instruction.h"

#include "runtime/wasm/reader.h"

#include <inttypes.h>

static _Noreturn void fail_on_opcode(const struct wasm_reader *reader, uint8_t byte)
{
    if (byte >= 0xe0 && byte <= 0xe6)
        reader_refuse(reader, "illegal opcode", "the stack switching proposal");
    reader_fail(reader, FAULT_MALFORMED, "illegal opcode %02x", byte);
}

static _Noreturn void fail_on_prefixed_opcode(const struct wasm_reader *reader, uint8_t prefix, uint32_t number)
{
    if (prefix == PREFIX_MISC && number >= 0x13 && number <= 0x16)
        reader_refuse(reader, "illegal opcode", "the wide arithmetic proposal");
    if (prefix == PREFIX_GC && number >= 0x80 && number <= 0xb7)
        reader_refuse(reader, "illegal opcode", "the stringref proposal");
    if (prefix == PREFIX_ATOMIC && number >= 0x4f && number <= 0x72)
        reader_refuse(reader, "illegal opcode", "the shared-everything threads proposal");
    reader_fail(reader, FAULT_MALFORMED, "illegal opcode %02x %02x", prefix, number);
}

static enum wasm_opcode read_prefixed_opcode(struct wasm_reader *reader, uint8_t prefix)
{
    if (prefix < PREFIX_GC || prefix > PREFIX_ATOMIC)
        fail_on_opcode(reader, prefix);
    uint32_t number = reader_u32(reader);
    enum wasm_opcode opcode =
        number < SLOTS_PER_PREFIX ? wasm_opcode_by_slot[PREFIXED_SLOT(prefix, number)] : OP_ILLEGAL;
    if (opcode == OP_ILLEGAL)
        fail_on_prefixed_opcode(reader, prefix, number);
    return opcode;
}

static inline enum wasm_opcode read_opcode(struct wasm_reader *reader)
{
    uint8_t byte = reader_byte(reader);
    enum wasm_opcode opcode = wasm_opcode_by_slot[byte];
    return LIKELY(opcode != OP_ILLEGAL) ? opcode : read_prefixed_opcode(reader, byte);
}

enum wasm_opcode wasm_peek_opcode(const struct wasm_reader *reader)
{
    struct wasm_reader ahead = *reader;
    return read_opcode(&ahead);
}

/* An array of just this type, which lasts as long as the module. */
static const wasm_type *list_of(const struct wasm_module *module, wasm_type type)
{
    static const wasm_type numbers[] = {WASM_BOTTOM, WASM_I32, WASM_I64, WASM_F32, WASM_F64, WASM_V128};
    static const wasm_type references[][2] = {
#define X(name, ...) {WASM_REF(WASM_HEAP_##name, false), WASM_REF(WASM_HEAP_##name, true)},
        ABSTRACT_HEAP_TYPES(X)
#undef X
    };
    if (!wasm_is_ref(type))
        return &numbers[type];
    uint32_t heap = wasm_heap_type(type);
    const wasm_type *pair =
        wasm_heap_is_defined(heap) ? module->types[heap].references : references[heap - WASM_HEAP_ANY];
    return &pair[wasm_is_nullable(type)];
}

struct wasm_signature reader_block_type(struct wasm_reader *reader)
{
    const struct wasm_module *module = reader->module;
    if (reader_byte_if(reader, CODE_EMPTY_BLOCK))
        return (struct wasm_signature){0};
    bool is_negative_byte = (reader_peek(reader) & 0xc0) == 0x40;
    if (is_negative_byte)
        return (struct wasm_signature){.result_count = 1, .results = list_of(module, reader_value_type(reader))};

    int64_t index = reader_signed(reader, 33);
    if (index < 0)
        reader_fail(reader, FAULT_MALFORMED, "malformed block type");
    if (index >= module->type_count)
        reader_fail(reader, FAULT_INVALID, "unknown type %" PRId64, index);
    const struct wasm_defined_type *type = &module->types[reader_relocate_type(reader, (uint32_t)index)];
    if (type->form != WASM_FORM_FUNCTION)
        reader_fail(reader, FAULT_INVALID, "type mismatch: the block's type %" PRId64 " is no function type", index);
    return type->signature;
}

uint32_t wasm_next_label(struct wasm_list *labels)
{
    labels->count--;
    return reader_u32(&labels->reader);
}

struct wasm_catch wasm_next_catch(struct wasm_list *clauses)
{
    struct wasm_reader *reader = &clauses->reader;
    clauses->count--;
    uint8_t kind = reader_byte(reader);
    if (kind > WASM_CATCH_ALL_REF)
        reader_fail(reader, FAULT_MALFORMED, "malformed catch clause 0x%02x", kind);
    struct wasm_catch clause = {
        .has_tag = kind == WASM_CATCH || kind == WASM_CATCH_REF,
        .has_reference = kind == WASM_CATCH_REF || kind == WASM_CATCH_ALL_REF,
    };
    if (clause.has_tag)
        clause.tag = reader_u32(reader);
    if (clause.has_tag && reader->member)
        clause.tag = reader->member->indices[WASM_KIND_TAG][clause.tag];
    clause.label = reader_u32(reader);
    return clause;
}

static void read_labels(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    uint32_t count = reader_count(reader);
    instruction->list = (struct wasm_list){count, *reader};
    while (count--)
        reader_u32(reader);
    instruction->index = reader_u32(reader);
}

static void read_catches(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    uint32_t count = reader_count(reader);
    struct wasm_list rest = instruction->list = (struct wasm_list){count, *reader};
    while (rest.count)
        wasm_next_catch(&rest);
    reader->at = rest.reader.at;
}

static wasm_type read_select_type(struct wasm_reader *reader)
{
    uint32_t count = reader_u32(reader);
    if (count != 1)
        reader_fail(reader, FAULT_INVALID, "invalid result arity: select has one result, not %u", count);
    return reader_value_type(reader);
}

static void read_branching_cast(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    uint8_t flags = reader_byte(reader);
    if (flags & ~(CAST_FROM_NULLABLE | CAST_TO_NULLABLE))
        reader_fail(reader, FAULT_MALFORMED, "malformed cast flags 0x%02x", flags);
    instruction->index = reader_u32(reader);
    instruction->source_type = WASM_REF(reader_heap_type(reader), flags & CAST_FROM_NULLABLE);
    instruction->type = WASM_REF(reader_heap_type(reader), flags & CAST_TO_NULLABLE);
}

static uint64_t read_little_endian(struct wasm_reader *reader, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, reader_bytes(reader, size).data, size);
    return bits;
}

static inline uint32_t read_i32(struct wasm_reader *reader)
{
    const uint8_t *start = reader->at;
    uint32_t number;
    if (!reader_short_number(reader, &number))
        return (uint32_t)reader_signed(reader, 32);
    uint32_t sign = UINT32_C(1) << (7 * (reader->at - start) - 1);
    return (number ^ sign) - sign;
}

/* `space` is the kind of immediate that is one index into it. */
static uint32_t relocated(const struct wasm_member *member, enum wasm_immediates space, uint32_t index)
{
    switch (space) {
    case IMM_FUNCTION: return member->indices[WASM_KIND_FUNCTION][index];
    case IMM_TABLE: return member->indices[WASM_KIND_TABLE][index];
    case IMM_MEMORY: return member->indices[WASM_KIND_MEMORY][index];
    case IMM_GLOBAL: return member->indices[WASM_KIND_GLOBAL][index];
    case IMM_TAG: return member->indices[WASM_KIND_TAG][index];
    case IMM_TYPE: return member->first_type + index;
    case IMM_DATA: return member->first_data + index;
    case IMM_ELEMENT: return member->first_element + index;
    default: UNREACHABLE();
    }
}

static void relocate(const struct wasm_member *member, struct wasm_instruction *instruction)
{
    static const struct {
        uint8_t first, second;
    } spaces[WASM_IMMEDIATES_COUNT] = {
        [IMM_FUNCTION] = {IMM_FUNCTION},
        [IMM_GLOBAL] = {IMM_GLOBAL},
        [IMM_TABLE] = {IMM_TABLE},
        [IMM_MEMORY] = {IMM_MEMORY},
        [IMM_TAG] = {IMM_TAG},
        [IMM_TYPE] = {IMM_TYPE},
        [IMM_DATA] = {IMM_DATA},
        [IMM_ELEMENT] = {IMM_ELEMENT},
        [IMM_TYPE_TABLE] = {IMM_TYPE, IMM_TABLE},
        [IMM_TYPE_FIELD] = {IMM_TYPE},
        [IMM_TYPE_COUNT] = {IMM_TYPE},
        [IMM_TYPE_DATA] = {IMM_TYPE, IMM_DATA},
        [IMM_TYPE_ELEMENT] = {IMM_TYPE, IMM_ELEMENT},
        [IMM_TYPE_TYPE] = {IMM_TYPE, IMM_TYPE},
        [IMM_MEMORY_MEMORY] = {IMM_MEMORY, IMM_MEMORY},
        [IMM_TABLE_TABLE] = {IMM_TABLE, IMM_TABLE},
        [IMM_DATA_MEMORY] = {IMM_DATA, IMM_MEMORY},
        [IMM_ELEMENT_TABLE] = {IMM_ELEMENT, IMM_TABLE},
        [IMM_LOAD] = {IMM_MEMORY},
        [IMM_STORE] = {IMM_MEMORY},
        [IMM_LOAD_LANE] = {IMM_MEMORY},
        [IMM_STORE_LANE] = {IMM_MEMORY},
        [IMM_ATOMIC] = {IMM_MEMORY},
    };
    enum wasm_immediates immediates = wasm_opcodes[instruction->opcode].immediates;
    if (spaces[immediates].first != IMM_NONE)
        instruction->index = relocated(member, spaces[immediates].first, instruction->index);
    if (spaces[immediates].second != IMM_NONE)
        instruction->second_index = relocated(member, spaces[immediates].second, instruction->second_index);
}

void wasm_read_instruction(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    instruction->offset = wasm_reader_offset(reader);
    instruction->opcode = read_opcode(reader);
    switch ((enum wasm_immediates)wasm_opcodes[instruction->opcode].immediates) {
    /* These, the commonest, have nothing to relocate. */
    case IMM_NONE: return;
    case IMM_LABEL:
    case IMM_LOCAL: instruction->index = reader_u32(reader); return;
    case IMM_I32: instruction->bits = read_i32(reader); return;

    case IMM_FUNCTION:
    case IMM_GLOBAL:
    case IMM_TABLE:
    case IMM_MEMORY:
    case IMM_TAG:
    case IMM_TYPE:
    case IMM_DATA:
    case IMM_ELEMENT: instruction->index = reader_u32(reader); break;
    case IMM_TYPE_TABLE:
    case IMM_TYPE_FIELD:
    case IMM_TYPE_COUNT:
    case IMM_TYPE_DATA:
    case IMM_TYPE_ELEMENT:
    case IMM_TYPE_TYPE:
    case IMM_MEMORY_MEMORY:
    case IMM_TABLE_TABLE:
    case IMM_DATA_MEMORY:
    case IMM_ELEMENT_TABLE:
        instruction->index = reader_u32(reader);
        instruction->second_index = reader_u32(reader);
        break;
    case IMM_BLOCK: instruction->block = reader_block_type(reader); break;
    case IMM_CATCHES:
        instruction->block = reader_block_type(reader);
        read_catches(reader, instruction);
        break;
    case IMM_LABELS: read_labels(reader, instruction); break;
    case IMM_VALUE_TYPES: instruction->type = read_select_type(reader); break;
    case IMM_HEAP_TYPE:
    case IMM_NULLABLE_CAST: instruction->type = WASM_REF(reader_heap_type(reader), true); break;
    case IMM_CAST: instruction->type = WASM_REF(reader_heap_type(reader), false); break;
    case IMM_LABEL_CAST: read_branching_cast(reader, instruction); break;
    case IMM_I64: instruction->bits = (uint64_t)reader_signed(reader, 64); break;
    case IMM_F32: instruction->bits = read_little_endian(reader, sizeof(float)); break;
    case IMM_F64: instruction->bits = read_little_endian(reader, sizeof(double)); break;
    case IMM_V128:
        memcpy(instruction->v128, reader_bytes(reader, sizeof instruction->v128).data, sizeof instruction->v128);
        break;
    case IMM_LANE: instruction->lane = reader_byte(reader); break;
    case IMM_ZERO_BYTE:
        if (reader_byte(reader) != 0)
            reader_fail(reader, FAULT_MALFORMED, "zero byte expected");
        break;
    case IMM_ATOMIC:
    case IMM_LOAD:
    case IMM_STORE: reader_memory_argument(reader, instruction); break;
    case IMM_LOAD_LANE:
    case IMM_STORE_LANE:
        reader_memory_argument(reader, instruction);
        instruction->lane = reader_byte(reader);
        break;
    }
    if (UNLIKELY(reader->member))
        relocate(reader->member, instruction);
}
