#include "runtime/wasm/reader.h"

#include "base/utf8.h"

#include <inttypes.h>

void reader_fail(const struct wasm_reader *reader, enum fault_kind kind, const char *format, ...)
{
    struct fault cause;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&cause, kind, format, arguments);
    va_end(arguments);
    uint32_t offset = wasm_reader_offset(reader);
    arena_fail(reader->escape, kind, "%s at %s", cause.message, wasm_place_of(reader->module, offset - !!offset).text);
}

static const char *unexpected_end(const struct wasm_reader *reader)
{
    struct bytes whole = reader->module->bytes;
    return reader->end == whole.data + whole.size ? "unexpected end: the module is cut off"
                                                  : "unexpected end of section or function";
}

void reader_fail_at_end(const struct wasm_reader *reader)
{
    reader_fail(reader, FAULT_MALFORMED, "%s", unexpected_end(reader));
}

void reader_refuse(const struct wasm_reader *reader, const char *problem, const char *proposal)
{
    reader_fail(reader, FAULT_MALFORMED, "%s: the module needs %s, which Tenure does not support; found", problem,
                proposal);
}

static inline uint64_t read_leb(struct wasm_reader *reader, unsigned bits, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        if (shift >= bits)
            reader_fail(reader, FAULT_MALFORMED, "integer representation too long");
        byte = reader_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);

    if (shift > bits) {
        /* What the last byte has beyond the number must be zeros, or copies of its sign. */
        unsigned used = 7 - (shift - bits) - is_signed;
        unsigned spare = byte >> used;
        if (spare != 0 && !(is_signed && spare == 0x7fU >> used))
            reader_fail(reader, FAULT_MALFORMED, "integer too large");
    }
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

uint64_t reader_unsigned(struct wasm_reader *reader, unsigned bits)
{
    return read_leb(reader, bits, false);
}

int64_t reader_signed(struct wasm_reader *reader, unsigned bits)
{
    return (int64_t)read_leb(reader, bits, true);
}

uint32_t reader_count(struct wasm_reader *reader)
{
    uint32_t count = reader_u32(reader);
    if (count > reader_left(reader))
        reader_fail(reader, FAULT_MALFORMED, "%s (%zu bytes are left for a length of %u)", unexpected_end(reader),
                    reader_left(reader), count);
    return count;
}

void reader_check_limit(const struct wasm_reader *reader, uint64_t count, uint32_t limit, const char *items)
{
    if (count > limit)
        reader_fail(reader, FAULT_INVALID, "too many %s (%" PRIu64 ", and the limit is %u)", items, count, limit);
}

uint32_t reader_limited_count(struct wasm_reader *reader, uint32_t existing, uint32_t limit, const char *items)
{
    uint32_t count = reader_count(reader);
    reader_check_limit(reader, (uint64_t)existing + count, limit, items);
    return count;
}

uint32_t reader_index(struct wasm_reader *reader, uint32_t count, const char *space)
{
    uint32_t index = reader_u32(reader);
    if (index >= count)
        reader_fail(reader, FAULT_INVALID, "unknown %s %u", space, index);
    return index;
}

struct bytes reader_bytes(struct wasm_reader *reader, size_t size)
{
    if (size > reader_left(reader))
        reader_fail_at_end(reader);
    reader->at += size;
    return (struct bytes){reader->at - size, size};
}

struct wasm_reader reader_part(struct wasm_reader *reader)
{
    struct bytes part = reader_bytes(reader, reader_count(reader));
    return (struct wasm_reader){part.data, part.data + part.size, reader->module, reader->escape, reader->member};
}

struct bytes reader_name(struct wasm_reader *reader)
{
    struct bytes name = reader_bytes(reader, reader_count(reader));
    if (!utf8_is_valid(name))
        reader_fail(reader, FAULT_MALFORMED, "malformed UTF-8 encoding in a name");
    return name;
}

/* What a single byte stands for. That of an abstract heap type gives the nullable reference. */
static const wasm_type type_by_byte[0x100] = {
#define PLAIN(name, byte, text) [byte] = WASM_##name,
#define ABSTRACT(name, byte, ...) [byte] = WASM_REF(WASM_HEAP_##name, true),
    PLAIN_TYPES(PLAIN) ABSTRACT_HEAP_TYPES(ABSTRACT)
#undef PLAIN
#undef ABSTRACT
};

static _Noreturn void fail_on_type(const struct wasm_reader *reader, const char *problem)
{
    switch (reader->at[-1]) {
    case 0x62: reader_refuse(reader, problem, "the custom descriptors proposal (exact references)");
    case 0x65: reader_refuse(reader, problem, "the shared-everything threads proposal");
    case 0x67: reader_refuse(reader, problem, "the stringref proposal");
    case 0x68:
    case 0x75: reader_refuse(reader, problem, "the stack switching proposal");
    default: reader_fail(reader, FAULT_MALFORMED, "%s 0x%02x", problem, reader->at[-1]);
    }
}

uint32_t reader_heap_type(struct wasm_reader *reader)
{
    wasm_type abstract = type_by_byte[reader_peek(reader)];
    int64_t index = reader_signed(reader, 33);
    if (wasm_is_ref(abstract))
        return wasm_heap_type(abstract);
    if (index < 0)
        fail_on_type(reader, "malformed heap type");
    if (index >= reader->module->type_count)
        reader_fail(reader, FAULT_INVALID, "unknown type %" PRId64, index);
    return reader_relocate_type(reader, (uint32_t)index);
}

/* Gives WASM_BOTTOM if the byte is no type. */
static wasm_type read_any_type(struct wasm_reader *reader)
{
    uint8_t byte = reader_byte(reader);
    if (byte == CODE_REF || byte == CODE_NULLABLE_REF)
        return WASM_REF(reader_heap_type(reader), byte == CODE_NULLABLE_REF);
    return type_by_byte[byte];
}

wasm_type reader_storage_type(struct wasm_reader *reader)
{
    wasm_type type = read_any_type(reader);
    if (type == WASM_BOTTOM)
        fail_on_type(reader, "malformed storage type");
    return type;
}

wasm_type reader_value_type(struct wasm_reader *reader)
{
    wasm_type type = read_any_type(reader);
    if (type == WASM_BOTTOM || wasm_is_packed(type))
        fail_on_type(reader, "malformed value type");
    return type;
}

wasm_type reader_reference_type(struct wasm_reader *reader)
{
    wasm_type type = read_any_type(reader);
    if (!wasm_is_ref(type))
        fail_on_type(reader, "malformed reference type");
    return type;
}

bool reader_mutability(struct wasm_reader *reader)
{
    uint8_t byte = reader_byte(reader);
    if (byte > 1)
        reader_fail(reader, FAULT_MALFORMED, "malformed mutability 0x%02x", byte);
    return byte;
}
