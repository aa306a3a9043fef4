/* Register allocation in one sweep through the blocks: when a register is needed, the value whose next use is farthest
 * gives its own up (Belady's rule). A merge takes over the state of its likeliest predecessor, so rare paths pay for
 * their own spills and reloads. The sweep runs twice; the first shows what each loop keeps in registers, and the second
 * starts it so. */
#include "runtime/jit/lower/lower.h"
#include "runtime/jit/optimizer/backend/allocator.h"

enum { LONGEST_PHI_CHAIN = 4, CLEAN_VALUE_BONUS = 4 };

static void occupy(struct allocator *allocator, struct node *value, reg r)
{
    allocator->occupant[r] = value;
    allocator->free &= ~REG_BIT(r);
    state_of(allocator, value)->reg = state_of(allocator, value)->last_reg = r;
}

static void release(struct allocator *allocator, const struct node *value)
{
    struct value_state *state = state_of(allocator, value);
    if (state->reg != NO_REG)
        allocator->free |= REG_BIT(state->reg);
    state->reg = NO_REG;
}

static void add_transfer(struct allocator *allocator, const struct node *before, struct transfer transfer)
{
    if (!allocator->is_trial)
        VECTOR_PUSH(allocator->graph->arena, &regalloc_node(allocator->regalloc, before)->transfers, transfer);
}

static void evict(struct allocator *allocator, reg r, const struct node *before)
{
    struct node *value = allocator->occupant[r];
    struct value_state *state = state_of(allocator, value);
    if (!state->in_slot && !allocator->is_trial) {
        add_transfer(allocator, before, (struct transfer){value, r, true});
        regalloc_node(allocator->regalloc, value)->spill_frequency += allocator->block->frequency;
        regalloc_node(allocator->regalloc, value)->has_slot = true;
    }
    state->in_slot = true;
    release(allocator, value);
}

/* Choosing. */

static uint64_t eviction_merit(const struct allocator *allocator, reg r)
{
    const struct node *value = allocator->occupant[r];
    return (uint64_t)live_set_distance(&allocator->live, value) +
           (state_of(allocator, value)->in_slot ? CLEAN_VALUE_BONUS : 0);
}

static reg best_victim(const struct allocator *allocator, reg_set choices)
{
    reg best = reg_set_pop(&choices);
    while (choices) {
        reg r = reg_set_pop(&choices);
        best = eviction_merit(allocator, r) > eviction_merit(allocator, best) ? r : best;
    }
    return best;
}

reg allocator_fed_reg(const struct allocator *allocator, const struct node *value)
{
    reg found = NO_REG;
    for (unsigned i = 0; i < LONGEST_PHI_CHAIN && found == NO_REG && (value = state_of(allocator, value)->feeds); i++)
        found = state_of(allocator, value)->last_reg;
    return found;
}

/* `choices` are all free. Those that the loop's own values return to are taken last. */
static reg preferred_reg(const struct allocator *allocator, const struct node *value, reg_set choices, reg reusable)
{
    const struct value_state *state = state_of(allocator, value);
    reg preferences[] = {state->last_reg, allocator_fed_reg(allocator, value), state->wanted_reg, reusable};
    for (size_t i = 0; i < COUNT_OF(preferences); i++) {
        if (reg_is_in(preferences[i], choices))
            return preferences[i];
    }
    const struct loop *loop = allocator->block->loop;
    reg_set unclaimed = choices & ~(loop ? regalloc_block(allocator->regalloc, loop->header)->regs_at_start : 0);
    return reg_set_pop(unclaimed ? &unclaimed : &choices);
}

static reg take_reg(struct allocator *allocator, const struct node *value, reg_set choices, reg reusable,
                    const struct node *before)
{
    if (choices & allocator->free)
        return preferred_reg(allocator, value, choices & allocator->free, reusable);
    reg victim = best_victim(allocator, choices);
    evict(allocator, victim, before);
    return victim;
}

/* Inputs. */

static bool needs_register(const struct node *node, uint32_t input)
{
    const struct node *value = node_input(node, input);
    uint64_t bits = node_bits(value);
    if (node_is(node, IR_NEXT_OBJECT))
        return true;
    return node->operation.code < SHARED_OPERATION_COUNT &&
           lower_needs_register(&node->operation, input, node_is(value, IR_CONSTANT) ? &bits : NULL);
}

/* An input that could be read from its slot is loaded if it will be used again before what it would displace. */
static bool is_worth_loading(const struct allocator *allocator, const struct node *node, uint32_t input,
                             reg_set choices)
{
    uint32_t next_use = state_of(allocator, node)->next_uses[input];
    if (!is_variable(node_input(node, input)) || (node_effects(node) & EFFECT_CALL) || !choices ||
        next_use - regalloc_node(allocator->regalloc, node)->distance >= CALL_DISTANCE)
        return false;
    return (choices & allocator->free) ||
           eviction_merit(allocator, best_victim(allocator, choices)) > next_use + CLEAN_VALUE_BONUS;
}

static reg load_input(struct allocator *allocator, const struct node *node, struct node *value, reg_set choices)
{
    reg r = take_reg(allocator, value, choices, NO_REG, node);
    add_transfer(allocator, node, (struct transfer){value, r, false});
    if (is_variable(value))
        occupy(allocator, value, r);
    return r;
}

static void place_inputs(struct allocator *allocator, const struct node *node)
{
    reg *regs = regalloc_node(allocator->regalloc, node)->input_regs;
    reg_set locked = 0;
    EACH_INPUT(i, node) {
        reg r = state_of(allocator, node_input(node, i))->reg;
        locked |= r == NO_REG ? 0 : REG_BIT(r);
    }
    EACH_INPUT(i, node) {
        struct node *value = node_input(node, i);
        reg_set choices = regs_for(value) & ~locked;
        regs[i] = state_of(allocator, value)->reg;
        if (regs[i] == NO_REG && (needs_register(node, i) || is_worth_loading(allocator, node, i, choices))) {
            regs[i] = load_input(allocator, node, value, choices);
            locked |= REG_BIT(regs[i]);
        }
    }
}

/* Returns the register that the result would best take over from an input that dies here, or NO_REG. */
static reg advance_inputs(struct allocator *allocator, const struct node *node)
{
    reg reusable = NO_REG;
    EACH_INPUT(i, node) {
        struct node *value = node_input(node, i);
        uint32_t next_use = state_of(allocator, node)->next_uses[i];
        if (!is_variable(value))
            continue;
        live_set_put(&allocator->live, value, next_use);
        if (next_use != NOT_USED)
            continue;
        bool is_only_compared =
            node_is(node, DO_SELECT) && i < 2 && value != node_input(node, 2) && value != node_input(node, 3);
        reusable = reusable == NO_REG && !is_only_compared ? state_of(allocator, value)->reg : reusable;
        release(allocator, value);
    }
    return reusable;
}

/* Nodes. */

static void record_roots(struct allocator *allocator, const struct node *node)
{
    graph_spend(allocator->graph, allocator->live.members.count / 2);
    VECTOR_EACH(live, &allocator->live.members) {
        const struct value_state *state = state_of(allocator, live->value);
        if (node_is_reference(live->value))
            VECTOR_PUSH(allocator->graph->arena, &regalloc_node(allocator->regalloc, node)->roots,
                        {live->value, state->reg, state->in_slot});
    }
}

static reg choose_destination(struct allocator *allocator, const struct node *node, reg reusable)
{
    if (node_is(node, IR_CAUGHT))
        return exception_reg();
    if ((node_is(node, IR_PARAMETER) || node_is(node, IR_RESULT)) && node->operation.arrival_reg != NO_REG)
        return node->operation.arrival_reg;
    /* Processors do a move between two registers for free, but not one that clears a register's own upper half. */
    reg_set others = regs_for(node) & allocator->free & ~(reusable == NO_REG ? 0 : REG_BIT(reusable));
    if (node_is_machine(node, MOP_I32_WRAP_I64) && others && !state_of(allocator, node)->feeds)
        return preferred_reg(allocator, node, others, NO_REG);
    return take_reg(allocator, node, regs_for(node), reusable, node);
}

static void define(struct allocator *allocator, struct node *node, reg r)
{
    struct value_state *state = state_of(allocator, node);
    state->in_slot = false;
    if (state->first_use == NOT_USED)
        return;
    occupy(allocator, node, r);
    live_set_put(&allocator->live, node, state->first_use);
    if (state->feeds && state_of(allocator, state->feeds)->last_reg == NO_REG)
        state_of(allocator, state->feeds)->last_reg = r;
}

static bool reads_memory_operand(const struct node *node, uint32_t input)
{
    if (!node_is(node, DO_MACHINE))
        return node_is(node, IR_BRANCH) || node_is(node, DO_CHECK) || node_is(node, DO_COMPARE);
    enum machine_op op = node->operation.machine_op;
    const struct machine_op_info *info = &machine_ops[op];
    /* The count of a shift has to be in a register. */
    if ((op >= MOP_I32_SHL && op <= MOP_I32_ROTR) || (op >= MOP_I64_SHL && op <= MOP_I64_ROTR))
        return false;
    return !(info->flags & (MOP_TRAPS | MOP_HAS_LANE | MOP_HAS_SHUFFLE)) && info->inputs[0] == info->inputs[1] &&
           (input == 1 || (info->flags & MOP_COMMUTES));
}

/* The load's one user comes next, and needs no register to be filled, so those of the address last until then. */
static bool can_be_operand(const struct allocator *allocator, const struct node *load)
{
    const struct node *user = load->next;
    if (!node_is(load, DO_LOAD) || load->operation.type != node_machine_type(load) || load->operation.shift > 3 ||
        user->inputs.count != 2)
        return false;
    uint32_t input = node_input(user, 1) == load;
    const struct node *other = node_input(user, !input);
    if (node_input(user, input) != load || other == load || !reads_memory_operand(user, input))
        return false;
    enum machine_type read_as =
        node_is(user, DO_MACHINE) ? machine_ops[user->operation.machine_op].inputs[0] : user->operation.type;
    return read_as == load->operation.type && state_of(allocator, user)->next_uses[input] == NOT_USED &&
           (!is_variable(other) || state_of(allocator, other)->reg != NO_REG);
}

static void allocate_node(struct allocator *allocator, struct node *node)
{
    place_inputs(allocator, node);
    reg reusable = advance_inputs(allocator, node);
    for (reg_set held = ALLOCATABLE_REGS & ~allocator->free; held && (node_effects(node) & EFFECT_CALL);)
        evict(allocator, reg_set_pop(&held), node);
    bool is_operand = regalloc_node(allocator->regalloc, node)->is_operand = can_be_operand(allocator, node);
    reg dst = node_has_value(node) && !is_operand ? choose_destination(allocator, node, reusable) : NO_REG;
    regalloc_node(allocator->regalloc, node)->dst = dst;
    if (!allocator->is_trial && (node_effects(node) & (EFFECT_CALL | EFFECT_SAFEPOINT)))
        record_roots(allocator, node);
    if (dst != NO_REG)
        define(allocator, node, dst);
}

/* Blocks. */

static void note_wanted_regs(struct allocator *allocator, const struct node *node)
{
    struct convention convention = {0};
    for (uint32_t i = 0; i < node->inputs.count - node_is(node, IR_CALL_REFERENCE); i++) {
        struct operand place = convention_next(&convention, node_machine_type(node_input(node, i)));
        state_of(allocator, node_input(node, i))->wanted_reg = place.kind == OPERAND_REG ? place.reg : NO_REG;
    }
}

/* Leaves `live` as it is at the block's start. */
static void find_next_uses(struct allocator *allocator, const struct block *block)
{
    live_set_at_end(allocator->regalloc, &allocator->live, block);
    for (struct node *node = block->last; node && !node_is(node, IR_PHI); node = node->previous) {
        struct value_state *state = state_of(allocator, node);
        state->first_use = live_set_distance(&allocator->live, node);
        EACH_INPUT(i, node)
            state->next_uses[i] = live_set_distance(&allocator->live, node_input(node, i));
        if (node_is_call(node) || node_is(node, IR_RETURN))
            note_wanted_regs(allocator, node);
        live_set_step_back(allocator->regalloc, &allocator->live, node);
    }
}

static void allocate_block(struct allocator *allocator, const struct block *block)
{
    struct regalloc_block *own = regalloc_block(allocator->regalloc, block);
    for (reg_set held = ALLOCATABLE_REGS & ~allocator->free; held;)
        release(allocator, allocator->occupant[reg_set_pop(&held)]);
    allocator->block = block;
    find_next_uses(allocator, block);
    if (block_is_merge(block))
        allocator_enter_merge(allocator, block);
    for (const struct holding *holding = own->at_start; holding < own->at_start + own->live.count; holding++) {
        state_of(allocator, holding->value)->in_slot = holding->in_slot;
        if (holding->reg != NO_REG)
            occupy(allocator, holding->value, holding->reg);
    }
    own->regs_at_start = ALLOCATABLE_REGS & ~allocator->free;
    for (struct node *node = block_body(block); node; node = node->next)
        allocate_node(allocator, node);
    allocator_leave_block(allocator);
}

static void prepare_block(struct allocator *allocator, const struct block *block)
{
    struct arena *arena = allocator->graph->arena;
    struct regalloc_block *own = regalloc_block(allocator->regalloc, block);
    own->at_start = ARENA_ARRAY(arena, struct holding, own->live.count);
    if (block_ends_in(block, IR_JUMP))
        own->at_jump = ARENA_ARRAY(arena, struct holding,
                                   regalloc_block(allocator->regalloc, block_successor(block, 0))->live.count);
    EACH_NODE(node, block) {
        if (!node_is(node, IR_PHI)) {
            state_of(allocator, node)->next_uses = ARENA_ARRAY(arena, uint32_t, node->inputs.count);
            regalloc_node(allocator->regalloc, node)->input_regs = ARENA_ARRAY(arena, reg, node->inputs.count);
            continue;
        }
        EACH_INPUT(i, node) {
            struct value_state *input = state_of(allocator, node_input(node, i));
            double frequency = block->predecessors.items[i]->frequency;
            if (is_variable(node_input(node, i)) && node_input(node, i) != node && frequency > input->feeds_frequency) {
                input->feeds = node;
                input->feeds_frequency = frequency;
            }
        }
    }
}

static void sweep(struct allocator *allocator, bool is_trial)
{
    struct graph *graph = allocator->graph;
    allocator->is_trial = is_trial;
    allocator->free = ALLOCATABLE_REGS;
    for (struct value_state *state = allocator->values; state < allocator->values + graph->node_count; state++)
        state->reg = state->last_reg = state->wanted_reg = NO_REG;
    graph_spend(graph, 2 * graph->size);
    EACH_BLOCK(block, &graph->blocks)
        allocate_block(allocator, block);
}

void regalloc_assign_registers(struct regalloc *regalloc)
{
    struct graph *graph = regalloc->graph;
    struct allocator allocator = {
        .regalloc = regalloc,
        .graph = graph,
        .values = ARENA_ARRAY(graph->arena, struct value_state, graph->node_count),
        .live = live_set_new(regalloc),
    };
    EACH_BLOCK(block, &graph->blocks)
        prepare_block(&allocator, block);
    if (graph->loops.count || graph->has_tangles)
        sweep(&allocator, true);
    sweep(&allocator, false);
    allocator_count_jump_spills(&allocator);
}
