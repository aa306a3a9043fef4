/* Which general register an instruction writes, and how much of it, read from its encoding. */
#include "arch/aarch64/encoder.h"

static bool matches(uint32_t instruction, uint32_t mask, uint32_t pattern)
{
    return (instruction & mask) == pattern;
}

static enum written_width width_of_load(uint32_t instruction)
{
    enum access access = instruction >> 22 & 3;
    unsigned size = 1U << (instruction >> 30);
    if (access == ACCESS_LOAD_SIGNED_64 || size == 8)
        return WROTE_64_BITS;
    return access == ACCESS_LOAD && size <= 2 ? WROTE_29_BITS : WROTE_32_BITS;
}

static bool is_general_load(uint32_t instruction)
{
    bool is_prefetch = matches(instruction, 0xc0c00000, 0xc0800000);
    return matches(instruction, 0x3e000000, 0x38000000) && (instruction >> 22 & 3) != ACCESS_STORE && !is_prefetch;
}

static bool is_integer_arithmetic(uint32_t instruction)
{
    bool is_conditional_compare = matches(instruction, 0x1fe00000, 0x1a400000);
    return matches(instruction, 0x1c000000, 0x10000000) ||
           (matches(instruction, 0x0e000000, 0x0a000000) && !is_conditional_compare);
}

/* Of the conversions between floats and integers, scvtf, ucvtf and one form of fmov go the other way. */
static bool is_float_to_general(uint32_t instruction)
{
    unsigned operation = instruction >> 16 & 7;
    return matches(instruction, 0x7f20fc00, 0x1e200000) && operation != 2 && operation != 3 && operation != 7;
}

/* smov and umov. */
static bool is_lane_to_general(uint32_t instruction)
{
    return matches(instruction, 0xbfe0ec00, 0x0e002c00);
}

void arm_note_destination(struct register_widths *widths, uint32_t instruction)
{
    reg destination = instruction & 31;
    if (is_integer_arithmetic(instruction) || is_float_to_general(instruction))
        widths_note_write(widths, destination, instruction & ARM_WIDE ? WROTE_64_BITS : WROTE_32_BITS);
    else if (is_general_load(instruction))
        widths_note_write(widths, destination, width_of_load(instruction));
    else if (is_lane_to_general(instruction))
        widths_note_write(widths, destination, instruction & NEON_FULL ? WROTE_64_BITS : WROTE_32_BITS);
}
