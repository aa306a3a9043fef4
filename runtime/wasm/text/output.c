#include "runtime/wasm/text/output.h"

enum { GAP_SIZE = 5 };

void output_mark(struct output *output, struct text_place place)
{
    wasm_positions_add(&output->positions, output->arena,
                       (struct wasm_position){output->bytes.count, place.line, place.column});
}

void output_byte(struct output *output, uint8_t byte)
{
    VECTOR_PUSH(output->arena, &output->bytes, byte);
}

void output_bytes(struct output *output, const void *data, size_t size)
{
    if (size == 0)
        return;
    VECTOR_RESERVE(output->arena, &output->bytes, output->bytes.count + size);
    memcpy(output->bytes.items + output->bytes.count, data, size);
    output->bytes.count += size;
}

void output_unsigned(struct output *output, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        output_byte(output, (uint8_t)value | 0x80);
    output_byte(output, (uint8_t)value);
}

void output_signed(struct output *output, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        output_byte(output, (uint8_t)value | 0x80);
    output_byte(output, value & 0x7f);
}

void output_name(struct output *output, struct bytes name)
{
    output_unsigned(output, name.size);
    output_bytes(output, name.data, name.size);
}

void output_append(struct output *output, struct output *other)
{
    wasm_positions_move(&output->positions, &other->positions, output->bytes.count);
    output_bytes(output, other->bytes.items, other->bytes.count);
}

uint32_t output_gap(struct output *output)
{
    output_bytes(output, (uint8_t[GAP_SIZE]){0}, GAP_SIZE);
    return output->bytes.count - GAP_SIZE;
}

void output_fill_gap(struct output *output, uint32_t gap, uint32_t value)
{
    for (unsigned i = 0; i < GAP_SIZE; i++, value >>= 7)
        output->bytes.items[gap + i] = (value & 0x7f) | (i + 1 < GAP_SIZE ? 0x80 : 0);
}

void output_fill_gap_with_size(struct output *output, uint32_t gap)
{
    output_fill_gap(output, gap, output->bytes.count - gap - GAP_SIZE);
}
