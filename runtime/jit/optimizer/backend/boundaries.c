/* Where values are at the starts of blocks. */
#include "runtime/jit/optimizer/backend/allocator.h"

/* A predecessor that is this much rarer than the likeliest has no say in what counts as spilled. */
#define NEGLIGIBLE_SHARE 0.2

static struct holding holding_of(const struct allocator *allocator, struct node *value)
{
    const struct value_state *state = state_of(allocator, value);
    return is_variable(value) ? (struct holding){value, state->reg, state->in_slot}
                              : (struct holding){value, NO_REG, false};
}

void allocator_leave_block(struct allocator *allocator)
{
    const struct block *block = allocator->block;
    VECTOR_EACH(edge, &block->successors) {
        struct regalloc_block *next = regalloc_block(allocator->regalloc, edge->to);
        struct holding *holdings =
            block_is_merge(edge->to) ? regalloc_block(allocator->regalloc, block)->at_jump : next->at_start;
        for (uint32_t i = 0; i < next->live.count; i++) {
            struct node *value = next->live.items[i].value;
            holdings[i] = holding_of(allocator, is_phi_of(value, edge->to) ? phi_input_from(value, block) : value);
        }
    }
}

struct merging {
    struct allocator *allocator;
    const struct block *block;
    struct regalloc_block *regalloc;
    const struct block *entrance;   /* The likeliest predecessor that comes before it. */
    const struct holding *arriving; /* From there. */
    const struct holding *looping;  /* From the likeliest that comes after it, in the trial; or NULL. */
    reg_set free;
};

static const struct block *likeliest_predecessor(const struct block *block, bool is_earlier)
{
    const struct block *best = NULL;
    EACH_BLOCK(predecessor, &block->predecessors) {
        if ((predecessor->order < block->order) == is_earlier && (!best || predecessor->frequency > best->frequency))
            best = predecessor;
    }
    return best;
}

static bool is_used_soon(const struct merging *merging, uint32_t index)
{
    return merging->regalloc->live.items[index].distance < CALL_DISTANCE;
}

static bool wants_register(const struct merging *merging, uint32_t index)
{
    const struct holding *model = &(merging->looping ? merging->looping : merging->arriving)[index];
    if (model->reg != NO_REG)
        return true;
    bool is_phi = is_phi_of(merging->regalloc->live.items[index].value, merging->block);
    return is_phi && (is_used_soon(merging, index) || (!merging->looping && !is_variable(model->value)));
}

static void assign(struct merging *merging, uint32_t index, reg r)
{
    struct holding *holding = &merging->regalloc->at_start[index];
    if (holding->reg == NO_REG && reg_is_in(r, merging->free & regs_for(holding->value))) {
        holding->reg = r;
        merging->free &= ~REG_BIT(r);
    }
}

static void assign_any(struct merging *merging, uint32_t index)
{
    const struct node *value = merging->regalloc->at_start[index].value;
    assign(merging, index, allocator_fed_reg(merging->allocator, value));
    assign(merging, index, state_of(merging->allocator, value)->last_reg);
    reg_set choices = merging->free & regs_for(value);
    if (choices)
        assign(merging, index, reg_set_pop(&choices));
}

static bool is_in_slot_on_arrival(const struct merging *merging, uint32_t index)
{
    if (merging->looping)
        return merging->arriving[index].in_slot || merging->looping[index].in_slot;
    EACH_BLOCK(predecessor, &merging->block->predecessors) {
        if (predecessor->order < merging->block->order &&
            predecessor->frequency >= NEGLIGIBLE_SHARE * merging->entrance->frequency &&
            !regalloc_block(merging->allocator->regalloc, predecessor)->at_jump[index].in_slot)
            return false;
    }
    return true;
}

void allocator_enter_merge(struct allocator *allocator, const struct block *block)
{
    const struct block *latch = allocator->is_trial ? NULL : likeliest_predecessor(block, false);
    struct merging merging = {allocator, block, regalloc_block(allocator->regalloc, block),
                              likeliest_predecessor(block, true), .free = ALLOCATABLE_REGS};
    merging.arriving = regalloc_block(allocator->regalloc, merging.entrance)->at_jump;
    if (latch && latch->frequency > NEGLIGIBLE_SHARE * merging.entrance->frequency)
        merging.looping = regalloc_block(allocator->regalloc, latch)->at_jump;
    struct holding *holdings = merging.regalloc->at_start;
    uint32_t count = merging.regalloc->live.count;
    for (uint32_t i = 0; i < count; i++)
        holdings[i] = (struct holding){merging.regalloc->live.items[i].value, NO_REG, false};

    /* Values stay where they are. A phi takes its input's register if that lives no longer. */
    for (int phis = false; phis <= true; phis++) {
        for (uint32_t i = 0; i < count; i++) {
            if (is_phi_of(holdings[i].value, block) == phis && wants_register(&merging, i))
                assign(&merging, i, merging.arriving[i].reg);
        }
    }
    for (int soon = true; soon >= false; soon--) {
        for (uint32_t i = 0; i < count; i++) {
            if (is_used_soon(&merging, i) == soon && wants_register(&merging, i))
                assign_any(&merging, i);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        holdings[i].in_slot =
            holdings[i].reg == NO_REG || (!is_phi_of(holdings[i].value, block) && is_in_slot_on_arrival(&merging, i));
}

void allocator_count_jump_spills(struct allocator *allocator)
{
    struct regalloc *regalloc = allocator->regalloc;
    EACH_BLOCK(block, &allocator->graph->blocks) {
        const struct block *target = block_ends_in(block, IR_JUMP) ? block_successor(block, 0) : NULL;
        for (uint32_t i = 0; target && block_is_merge(target) && i < regalloc_block(regalloc, target)->live.count;
             i++) {
            struct holding after = regalloc_block(regalloc, target)->at_start[i];
            struct regalloc_node *value = regalloc_node(regalloc, after.value);
            value->has_slot |= after.in_slot;
            if (after.in_slot && !is_phi_of(after.value, target) &&
                !regalloc_block(regalloc, block)->at_jump[i].in_slot)
                value->spill_frequency += block->frequency;
        }
    }
}
