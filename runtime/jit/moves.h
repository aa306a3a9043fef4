/* Moves that happen as if all at once: for arguments, results and the edges between blocks. */
#pragma once

#include "arch/masm.h"

struct move {
    enum machine_type type;
    struct operand to; /* A register, or memory. */
    struct operand from;
};

/* May change REG_TMP1. */
void move_emit(struct masm *masm, const struct move *move);

/* Destinations are distinct. Memory is addressed from a register that no move writes, and two places are the same
 * or do not overlap. Cycles are broken with REG_TMP1 and REG_VECTOR_TMP, which no move may name. Reorders `moves`.
 * The time is linear in `count`, apart from sorting. */
void moves_emit(struct masm *masm, struct move *moves, uint32_t count);
