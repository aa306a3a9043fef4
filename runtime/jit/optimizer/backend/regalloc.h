/* The result of register allocation, which emission follows. A value is in at most one register at a time, and has at
 * most one slot. Constants have neither, unless an instruction needs them in a register for a moment. */
#pragma once

#include "runtime/jit/optimizer/ir/fold.h"

/* Distances to uses are counted in nodes. A use beyond a call is far, because no register lasts until then. */
enum { CALL_DISTANCE = 200, NOT_USED = UINT32_MAX };

struct live_value {
    struct node *value;
    uint32_t distance;
};

/* Where a value is at some point. */
struct holding {
    struct node *value;
    reg reg; /* Or NO_REG. */
    bool in_slot;
};

/* Between a register and the value's slot, or from a constant to a register. */
struct transfer {
    struct node *value;
    reg reg;
    bool is_spill;
};

struct regalloc_block {
    VECTOR(struct live_value) live; /* At its start, its own phis included. */
    uint32_t length;
    struct holding *at_start; /* For each of `live`. */
    struct holding *at_jump;  /* For each of the target's `live`. That of a phi's input stands for the phi. */
    reg_set regs_at_start;
    label label;
};

struct regalloc_node {
    uint32_t distance; /* From the start of its block. */
    reg dst;
    reg *input_regs;                   /* NO_REG for one that is read from its slot, or is a constant. */
    VECTOR(struct transfer) transfers; /* Made before the node. */
    VECTOR(struct holding) roots;      /* The references that are live across it, if it may collect. */

    /* Of its value. */
    bool is_operand; /* Of a load: the next node reads the memory itself, and the value has no register. */
    double spill_frequency;
    bool has_slot;
    bool is_spilled_early; /* It goes to its slot once, where it is defined, rather than when it loses its register. */
    uint32_t slot;         /* From sp. */
};

struct regalloc {
    struct graph *graph;
    struct regalloc_block *blocks; /* By order. */
    struct regalloc_node *nodes;   /* By id. */
    uint32_t slots_size;
};

static inline struct regalloc_block *regalloc_block(const struct regalloc *regalloc, const struct block *block)
{
    return &regalloc->blocks[block->order];
}

static inline struct regalloc_node *regalloc_node(const struct regalloc *regalloc, const struct node *node)
{
    return &regalloc->nodes[node->id];
}

static inline bool is_phi_of(const struct node *value, const struct block *block)
{
    return value->block == block && node_is(value, IR_PHI);
}

/* Whether an input takes up a register or slot. */
static inline bool is_variable(const struct node *input)
{
    return node_has_value(input) && !node_is(input, IR_CONSTANT);
}

/* A set of values, each with the distance from the start of a block to its next use. */
struct live_set {
    VECTOR(struct live_value) members;
    uint32_t *place_after; /* By id: 1 + its place in `members`, or 0. */
};

struct live_set live_set_new(const struct regalloc *regalloc);
/* NOT_USED takes the value out. */
void live_set_put(struct live_set *set, struct node *value, uint32_t distance);
/* Makes it the set of values that are live at the block's end. */
void live_set_at_end(const struct regalloc *regalloc, struct live_set *set, const struct block *block);
/* Takes it from after a node that is not a phi to before it. */
void live_set_step_back(const struct regalloc *regalloc, struct live_set *set, struct node *node);

static inline uint32_t live_set_distance(const struct live_set *set, const struct node *value)
{
    return set->place_after[value->id] ? set->members.items[set->place_after[value->id] - 1].distance : NOT_USED;
}

/* The steps, in order. */
void regalloc_find_liveness(struct regalloc *regalloc);
void regalloc_assign_registers(struct regalloc *regalloc);
void regalloc_assign_slots(struct regalloc *regalloc);
