/* Emits blocks, and the ways between them. A short block is emitted again in place of a hot jump to it: that puts a
 * loop's test at its bottom, and gives each case of an interpreter an indirect jump of its own. */
#include "runtime/jit/optimizer/backend/emit.h"

#include "runtime/jit/lower/lower.h"
#include "runtime/jit/optimizer/backend/backend.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/uncommon_path.h"

enum {
    LOOP_ALIGNMENT = 32,
    MOST_CASES_COMPARED = 3,
    MOST_REPEATED_NODES = 6,
    MOST_REPEATED_DISPATCH_NODES = 24,
    MOST_REPEATED_CASES = 300
};

#define ALIGNED_TURNS 4
#define REPEATED_IMPORTANCE 0.02
#define DOMINANT_CASE 0.5

/* Jumps. */

static void add_jump_moves(struct generator *generator, const struct block *from)
{
    const struct block *to = block_successor(from, 0);
    const struct regalloc_block *target = regalloc_block(&generator->regalloc, to);
    for (uint32_t i = 0; block_is_merge(to) && i < target->live.count; i++) {
        struct holding before = regalloc_block(&generator->regalloc, from)->at_jump[i], after = target->at_start[i];
        struct operand source = generator_operand(generator, before.value, before.reg);
        if (after.reg != NO_REG)
            generator_add_move(generator, after.value, operand_reg(after.reg), source);
        if (!after.in_slot)
            continue;
        if (before.in_slot ||
            (is_variable(before.value) && regalloc_node(&generator->regalloc, before.value)->is_spilled_early)) {
            if (regalloc_node(&generator->regalloc, before.value)->slot ==
                regalloc_node(&generator->regalloc, after.value)->slot)
                continue;
        }
        generator_add_move(generator, after.value, generator_operand(generator, after.value, NO_REG), source);
    }
}

/* Whether the block would be nothing but a jump, so that branches may go straight to its target. */
static bool is_empty(struct generator *generator, const struct block *block)
{
    if (!node_is(block->first, IR_JUMP) || block_is_merge(block) || !block->dominator ||
        block_is_uncommon(generator->graph, block))
        return false;
    add_jump_moves(generator, block);
    bool has_moves = generator->moves.count;
    generator->moves.count = 0;
    return !has_moves;
}

static label label_of(const struct generator *generator, const struct block *block, uint32_t successor)
{
    return regalloc_block(&generator->regalloc, destination(generator, block, successor))->label;
}

static void emit_branch(struct generator *generator, const struct block *block, const struct block *next)
{
    const struct node *branch = block->last;
    struct operation test = branch->operation;
    struct operand inputs[2];
    test.code = node_is(branch, IR_BRANCH) ? DO_COMPARE : DO_TEST_TYPE;
    EACH_INPUT(i, branch)
        inputs[i] = generator_input(generator, branch, i);
    uint32_t taken = destination(generator, block, 0) == next   ? 1
                     : destination(generator, block, 1) == next ? 0
                                                                : block->successors.items[0].probability < 0.5;
    generator->emitter->position = branch->position;
    lower_branch(generator->emitter, &test, inputs, taken == 0, label_of(generator, block, taken));
    generator_note_operand_trap(generator, branch);
    masm_jump(generator->masm, label_of(generator, block, 1 - taken));
}

static void emit_switch(struct generator *generator, const struct block *block)
{
    struct masm *masm = generator->masm;
    struct operand index = generator_input(generator, block->last, 0);
    uint32_t count = block->cases.count - 1, fallback = block->cases.items[count];
    label *targets = ARENA_ARRAY(&generator->graph->scratch, label, count);
    bool compares_all = count <= MOST_CASES_COMPARED, has_compared = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t successor = block->cases.items[i];
        targets[i] = label_of(generator, block, successor);
        if (compares_all ? successor != fallback
                         : !has_compared && block->successors.items[successor].probability > DOMINANT_CASE) {
            masm_branch(masm, comparison_of(MT_I32, COND_EQ, index, operand_imm(i)), targets[i]);
            has_compared = true;
        }
    }
    if (compares_all) {
        masm_jump(masm, label_of(generator, block, fallback));
        return;
    }
    reg r = index.kind == OPERAND_REG ? index.reg : REG_TMP0;
    masm_move(masm, MT_I32, r, index);
    struct facts range = node_input(block->last, 0)->facts;
    if (range.min < 0 || range.max >= count)
        masm_branch(masm, comparison_of(MT_I32, COND_GE_U, operand_reg(r), operand_imm(count)),
                    label_of(generator, block, fallback));
    masm_require_zero_extended(masm, REG_BIT(r));
    masm_jump_table(masm, r, targets, count);
}

/* Blocks. */

static bool is_short_fork(const struct block *block)
{
    bool dispatches = block_ends_in(block, IR_SWITCH);
    if (block_ends_in(block, IR_JUMP) || (dispatches && block->cases.count > MOST_REPEATED_CASES))
        return false;
    unsigned room = dispatches ? MOST_REPEATED_DISPATCH_NODES : MOST_REPEATED_NODES;
    for (const struct node *node = block_body(block); node; node = node->next) {
        if (room-- == 0 || node_effects(node) & EFFECT_CALL)
            return false;
    }
    return true;
}

static bool repeats_target(const struct generator *generator, const struct block *block)
{
    return block_ends_in(block, IR_JUMP) && block->frequency >= REPEATED_IMPORTANCE * generator->graph->hot_frequency &&
           is_short_fork(destination(generator, block, 0));
}

static void emit_block_body(struct generator *generator, const struct block *block, const struct block *next)
{
    const struct regalloc_block *own = regalloc_block(&generator->regalloc, block);
    for (const struct holding *holding = own->at_start; holding < own->at_start + own->live.count; holding++) {
        if (!is_phi_of(holding->value, block))
            continue;
        generator_check_value(generator, holding->value, holding->reg);
        generator_spill_early(generator, holding->value, holding->reg);
    }
    for (const struct node *node = block_body(block); node; node = node->next) {
        generator_emit_transfers(generator, node);
        if (node->next || !block->successors.count)
            generator_emit_node(generator, node);
    }
    if (block_ends_in(block, IR_SWITCH)) {
        emit_switch(generator, block);
    } else if (block_ends_in(block, IR_BRANCH) || block_ends_in(block, IR_BRANCH_TYPE)) {
        emit_branch(generator, block, next);
    } else if (block->successors.count) {
        if (block_ends_in(block, IR_JUMP))
            add_jump_moves(generator, block);
        generator_flush_moves(generator);
        if (destination(generator, block, 0) != next && repeats_target(generator, block))
            emit_block_body(generator, destination(generator, block, 0), next);
        else
            masm_jump(generator->masm, label_of(generator, block, 0));
    }
}

/* Whether the block is where a hot inner loop's jump back arrives: its header, or what follows a repeated one. */
static bool is_top_of_loop(const struct generator *generator, const struct block *block, const struct block *previous)
{
    const struct loop *loop = block->loop;
    if (!loop || !loop->is_innermost || loop->header->frequency < generator->graph->hot_frequency ||
        loop->header->frequency < ALIGNED_TURNS * loop->header->dominator->frequency)
        return false;
    bool is_header_repeated = false;
    EACH_BLOCK(latch, &loop->header->predecessors)
        is_header_repeated |=
            latch->loop == loop && NOTE_OF(generator->graph, latch) == latch && repeats_target(generator, latch);
    return loop->header == (is_header_repeated ? previous : block);
}

static void emit_block(struct generator *generator, const struct block *block, const struct block *previous,
                       const struct block *next)
{
    label start = regalloc_block(&generator->regalloc, block)->label;
    if ((block_is_header(block) || (previous && block_is_header(previous))) &&
        is_top_of_loop(generator, block, previous))
        masm_align(generator->masm, LOOP_ALIGNMENT);
    if (node_is(block->first, IR_CAUGHT))
        emit_landing_pad(generator->emitter, start);
    else
        masm_bind(generator->masm, start);
    if (block_is_uncommon(generator->graph, block)) {
        generator->emitter->position = block->predecessors.items[0]->last->position;
        emit_uncommon_path(generator->emitter);
    }
    emit_block_body(generator, block, next);
}

static void name_blocks(struct generator *generator)
{
    struct graph *graph = generator->graph;
    graph_forget_notes(graph);
    EACH_BLOCK(block, &graph->blocks) {
        regalloc_block(&generator->regalloc, block)->label = masm_label(generator->masm);
        bool is_skipped = is_empty(generator, block) && block_is_merge(block_successor(block, 0));
        SET_NOTE(graph, block, is_skipped ? block_successor(block, 0) : block);
    }
}

/* The whole function. */

static bool needs_frame(const struct graph *graph, const struct node *node)
{
    if (node->operation.code < SHARED_OPERATION_COUNT)
        return lower_needs_frame(graph->module, &node->operation);
    return (node_is_call(node) && !node_has(node, IS_TAIL_CALL)) || node_is(node, IR_POLL) || node_is(node, IR_THROW);
}

static void emit_prologue(struct generator *generator, bool is_entered_in_loop)
{
    bool has_calls = false, has_uncommon_paths = false, has_frame = generator->regalloc.slots_size > 0;
    EACH_BLOCK(block, &generator->graph->blocks) {
        has_uncommon_paths |= block_is_uncommon(generator->graph, block);
        EACH_NODE(node, block) {
            has_calls |= node_is_call(node);
            has_frame |= needs_frame(generator->graph, node);
        }
    }
    generator->emitter->calls_itself_directly = !is_entered_in_loop && !has_uncommon_paths;
    if (!is_entered_in_loop)
        emit_parameters_arrive(generator->emitter);
    if (has_calls && !is_entered_in_loop)
        emit_entry_poll(generator->emitter);
    if (has_frame)
        emit_enter_frame(generator->emitter);
}

struct code *backend_generate(struct graph *graph, uint32_t loop_offset)
{
    struct generator generator = {.graph = graph, .emitter = graph->emitter, .masm = graph->emitter->masm};
    struct regalloc *regalloc = &generator.regalloc;
    regalloc->graph = graph;
    regalloc->blocks = ARENA_ARRAY(graph->arena, struct regalloc_block, graph->blocks.count);
    regalloc->nodes = ARENA_ARRAY(graph->arena, struct regalloc_node, graph->node_count);
    regalloc_find_liveness(regalloc);
    regalloc_assign_registers(regalloc);
    regalloc_assign_slots(regalloc);
    if (regalloc->slots_size > LARGEST_UNCHECKED_FRAME)
        graph_decline(graph);

    name_blocks(&generator);
    block_list layout = generator_lay_out(&generator);
    emit_prologue(&generator, loop_offset != 0);
    for (uint32_t i = 0; i < layout.count; i++)
        emit_block(&generator, layout.items[i], i ? layout.items[i - 1] : NULL,
                   i + 1 < layout.count ? layout.items[i + 1] : NULL);
    return emitter_install(graph->emitter, regalloc->slots_size, loop_offset);
}
