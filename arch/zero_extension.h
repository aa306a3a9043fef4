/* What the assembler knows about the upper halves of general registers, for arch/ only. See masm.h for its use. */
#pragma once

#include "arch/operand.h"
#include "base/vector.h"

/* A set of general registers. */
typedef uint32_t general_set;

/* What an instruction leaves in the register that it writes. */
enum written_width {
    WROTE_64_BITS,
    WROTE_32_BITS,
    WROTE_29_BITS, /* It still fits 32 bits when an address scales it. */
};

/* What the instructions since the latest label have done. */
struct register_widths {
    general_set written;
    general_set zero_extended; /* Of `written`. */
    general_set scalable;      /* Of `zero_extended`. */
};

/* A jump, a branch, or the fall into the next label. */
struct flow_edge {
    uint32_t target; /* A label's id. */
    general_set written, zero_extended;
};

/* The code from one label to the next. */
struct flow_block {
    uint32_t label, first_edge;
    general_set required; /* To be zero-extended at the label. */
};

struct zero_extension {
    struct register_widths widths;
    bool records_flow;
    bool is_violated; /* Within a block. */
    VECTOR(struct flow_block) blocks;
    VECTOR(struct flow_edge) edges;
};

struct masm;

/* The encoder calls this for each instruction that writes a general register, whatever asked for the instruction. */
static inline void widths_note_write(struct register_widths *widths, reg r, enum written_width width)
{
    general_set bit = (general_set)1 << r;
    widths->written |= bit;
    widths->zero_extended = width == WROTE_64_BITS ? widths->zero_extended & ~bit : widths->zero_extended | bit;
    widths->scalable = width == WROTE_29_BITS ? widths->scalable | bit : widths->scalable & ~bit;
}

/* For a register that has been saved, used and restored since `earlier`, with no label in between. */
void widths_note_restored(struct register_widths *widths, reg r, struct register_widths earlier);

void zero_extension_add_block(struct masm *masm, label start);
void zero_extension_add_edge(struct masm *masm, label target);
