/* The state of emission. layout.c orders the blocks, emit_node.c does what is within one, and emit.c does the rest. */
#pragma once

#include "runtime/jit/moves.h"
#include "runtime/jit/optimizer/backend/regalloc.h"

struct generator {
    struct regalloc regalloc;
    struct graph *graph;
    struct emitter *emitter;
    struct masm *masm;
    VECTOR(struct move) moves;
    VECTOR(uint32_t) offsets;
};

/* Each block's note is the block that stands for it in the code. */
static inline struct block *destination(const struct generator *generator, const struct block *block,
                                        uint32_t successor)
{
    return NOTE_OF(generator->graph, block_successor(block, successor));
}

/* The blocks that stand for themselves, in their order in the code. */
block_list generator_lay_out(struct generator *generator);

/* A value in a register or, with NO_REG, in its slot or as a constant. */
struct operand generator_operand(const struct generator *generator, const struct node *value, reg r);
struct operand generator_input(const struct generator *generator, const struct node *node, uint32_t input);
/* Call after emitting a node, which may have read a load's memory itself. */
void generator_note_operand_trap(struct generator *generator, const struct node *node);

void generator_add_move(struct generator *generator, const struct node *value, struct operand to, struct operand from);
/* Emits the moves that have been added, as if all at once. */
void generator_flush_moves(struct generator *generator);

void generator_emit_transfers(struct generator *generator, const struct node *node);
/* Any node but a phi, or a terminator that has successors. */
void generator_emit_node(struct generator *generator, const struct node *node);
void generator_spill_early(struct generator *generator, const struct node *value, reg from);

/* Under jit.verify, emits a test that a value fits its type and facts. It is in `r` or, with NO_REG, in its slot. */
void generator_check_value(struct generator *generator, const struct node *value, reg r);

/* Whether the profile has next to never seen the way into this block. */
bool block_is_uncommon(const struct graph *graph, const struct block *block);
