/* A piece of a binary module being written, with the places in the text that its bytes came from. Under arena_run. */
#pragma once

#include "base/vector.h"
#include "runtime/wasm/module.h"
#include "runtime/wasm/text/lexer.h"

struct output {
    struct arena *arena;
    VECTOR(uint8_t) bytes;
    struct wasm_position_list positions;
    uint32_t item_count; /* If it is a section. */
};

/* What is written next comes from `place`. */
void output_mark(struct output *output, struct text_place place);

void output_byte(struct output *output, uint8_t byte);
void output_bytes(struct output *output, const void *data, size_t size);
void output_unsigned(struct output *output, uint64_t value);
void output_signed(struct output *output, int64_t value);
void output_name(struct output *output, struct bytes name);
/* Takes the positions out of `other`. */
void output_append(struct output *output, struct output *other);

/* Leaves room for a number that is not known yet, and returns where. */
uint32_t output_gap(struct output *output);
void output_fill_gap(struct output *output, uint32_t gap, uint32_t value);
/* Fills it with the size of all that has been written after it. */
void output_fill_gap_with_size(struct output *output, uint32_t gap);

/* Stale after the next write. */
static inline struct bytes output_since(const struct output *output, uint32_t start)
{
    return (struct bytes){output->bytes.items + start, output->bytes.count - start};
}
