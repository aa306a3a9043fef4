/* The register allocator's state, shared by its two files: registers.c for what happens within a block, and
 * boundaries.c for what happens between blocks. */
#pragma once

#include "runtime/jit/optimizer/backend/regalloc.h"

struct value_state {
    reg reg;
    bool in_slot;
    reg last_reg;       /* Or for a phi that has had none yet, the one that its inputs have chosen. */
    reg wanted_reg;     /* By the call or return that it is on its way to. */
    struct node *feeds; /* The phi that it most often goes to. */
    double feeds_frequency;
    uint32_t first_use;  /* In its own block. */
    uint32_t *next_uses; /* For each of the node's inputs, the use after this one. */
};

struct allocator {
    struct regalloc *regalloc;
    struct graph *graph;
    bool is_trial;
    struct value_state *values; /* By id. */
    struct live_set live;
    struct node *occupant[REG_LIMIT];
    reg_set free;
    const struct block *block;
};

static inline struct value_state *state_of(const struct allocator *allocator, const struct node *value)
{
    return &allocator->values[value->id];
}

static inline reg_set regs_for(const struct node *value)
{
    return machine_type_is_vector_class(node_machine_type(value)) ? ALLOCATABLE_VECTOR : ALLOCATABLE_GENERAL;
}

static inline bool reg_is_in(reg r, reg_set set)
{
    return r != NO_REG && (set & REG_BIT(r));
}

/* The register that the phis which a value feeds would like it in, or NO_REG. */
reg allocator_fed_reg(const struct allocator *allocator, const struct node *value);

/* Decides where the values are at the start of a block with several predecessors. */
void allocator_enter_merge(struct allocator *allocator, const struct block *block);
/* Passes the state at the end of the block at hand on to its successors. */
void allocator_leave_block(struct allocator *allocator);
/* Adds the spills that jumps make to the values' frequencies. */
void allocator_count_jump_spills(struct allocator *allocator);
