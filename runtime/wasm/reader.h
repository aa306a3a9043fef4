/* Reads the binary format's numbers, names and types. Anything wrong fails to the reader's escape. */
#pragma once

#include "runtime/wasm/format.h"
#include "runtime/wasm/instruction.h"

/* The message gets the place of the byte last read. */
_Noreturn void reader_fail(const struct wasm_reader *reader, enum fault_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
_Noreturn void reader_fail_at_end(const struct wasm_reader *reader);
/* For what belongs to a proposal beyond WebAssembly 3.0. */
_Noreturn void reader_refuse(const struct wasm_reader *reader, const char *problem, const char *proposal);

static inline size_t reader_left(const struct wasm_reader *reader)
{
    return reader->at < reader->end ? (size_t)(reader->end - reader->at) : 0;
}

static inline uint8_t reader_peek(const struct wasm_reader *reader)
{
    if (UNLIKELY(reader->at >= reader->end))
        reader_fail_at_end(reader);
    return *reader->at;
}

static inline uint8_t reader_byte(struct wasm_reader *reader)
{
    uint8_t byte = reader_peek(reader);
    reader->at++;
    return byte;
}

static inline bool reader_byte_if(struct wasm_reader *reader, uint8_t byte)
{
    bool matches = reader_peek(reader) == byte;
    reader->at += matches;
    return matches;
}

/* LEB128 numbers of at most so many bits. */
uint64_t reader_unsigned(struct wasm_reader *reader, unsigned bits);
int64_t reader_signed(struct wasm_reader *reader, unsigned bits);

/* Reads a number of one or two bytes, which is valid at any width and with either sign. Returns false if it is longer.
 */
static inline bool reader_short_number(struct wasm_reader *reader, uint32_t *number)
{
    const uint8_t *at = reader->at;
    *number = reader_peek(reader);
    if (LIKELY(*number < 0x80)) {
        reader->at = at + 1;
        return true;
    }
    if (at + 1 == reader->end || at[1] >= 0x80)
        return false;
    *number = (*number & 0x7f) | (uint32_t)at[1] << 7;
    reader->at = at + 2;
    return true;
}

static inline uint32_t reader_u32(struct wasm_reader *reader)
{
    uint32_t number;
    return reader_short_number(reader, &number) ? number : (uint32_t)reader_unsigned(reader, 32);
}

static inline uint64_t reader_u64(struct wasm_reader *reader)
{
    uint32_t number;
    return reader_short_number(reader, &number) ? number : reader_unsigned(reader, 64);
}

/* Only a number that fills its last possible byte can be malformed. */
static inline void reader_skip_signed(struct wasm_reader *reader, unsigned bits)
{
    const uint8_t *at = reader->at;
    for (unsigned size = 1; size <= bits / 7 && at < reader->end; size++) {
        if (*at++ < 0x80) {
            reader->at = at;
            return;
        }
    }
    reader_signed(reader, bits);
}

/* The length of a list whose items take a byte or more, so that it is safe to allocate for. */
uint32_t reader_count(struct wasm_reader *reader);
/* The same for a list that adds to `existing` items, of which there may be `limit`. */
uint32_t reader_limited_count(struct wasm_reader *reader, uint32_t existing, uint32_t limit, const char *items);
void reader_check_limit(const struct wasm_reader *reader, uint64_t count, uint32_t limit, const char *items);
uint32_t reader_index(struct wasm_reader *reader, uint32_t count, const char *space);

struct bytes reader_bytes(struct wasm_reader *reader, size_t size);
/* A size and that many bytes, as a reader of their own. */
struct wasm_reader reader_part(struct wasm_reader *reader);
struct bytes reader_name(struct wasm_reader *reader);

static inline uint32_t reader_relocate_type(const struct wasm_reader *reader, uint32_t index)
{
    return reader->member ? reader->member->first_type + index : index;
}

uint32_t reader_heap_type(struct wasm_reader *reader);
wasm_type reader_storage_type(struct wasm_reader *reader);
wasm_type reader_value_type(struct wasm_reader *reader);
wasm_type reader_reference_type(struct wasm_reader *reader);
bool reader_mutability(struct wasm_reader *reader);
struct wasm_signature reader_block_type(struct wasm_reader *reader);

static inline void reader_memory_argument(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    uint32_t flags = reader_u32(reader);
    if (flags >= 2 * ALIGNMENT_HAS_MEMORY)
        reader_fail(reader, FAULT_MALFORMED, "malformed memop flags 0x%x", flags);
    instruction->alignment = flags & ~ALIGNMENT_HAS_MEMORY;
    instruction->index = UNLIKELY(flags & ALIGNMENT_HAS_MEMORY) ? reader_u32(reader) : 0;
    instruction->memory_offset = reader_u64(reader);
}

/* Encodings, packed closely: plain bytes first, then a run of slots for each prefix. */
enum { SLOTS_PER_PREFIX = 0x120, OPCODE_SLOT_COUNT = 5 * SLOTS_PER_PREFIX };

#define PREFIXED_SLOT(prefix, number) (((prefix)-PREFIX_GC + 1) * SLOTS_PER_PREFIX + (number))
#define OPCODE_SLOT(encoding) \
    ((encoding) <= 0xff ? (encoding) : PREFIXED_SLOT((encoding) >> ENCODING_PREFIX_SHIFT, (encoding)&0xfff))

extern const uint16_t wasm_opcode_by_slot[OPCODE_SLOT_COUNT];
