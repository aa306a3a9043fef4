/* Shows that a register is zero-extended where it is used as an index, by a forward data-flow analysis of the
 * instructions that were emitted. It knows nothing of the compilers' types or facts. */
#include "arch/backend.h"

#define ALL_GENERAL UINT32_MAX

/* The temporaries are left out: instructions such as division change them without naming them. */
static general_set tracked(reg_set regs)
{
    return (general_set)(regs & ALLOCATABLE_GENERAL);
}

void widths_note_restored(struct register_widths *widths, reg r, struct register_widths earlier)
{
    general_set bit = (general_set)1 << r;
    widths->written = (widths->written & ~bit) | (earlier.written & bit);
    widths->zero_extended = (widths->zero_extended & ~bit) | (earlier.zero_extended & bit);
    widths->scalable = (widths->scalable & ~bit) | (earlier.scalable & bit);
}

/* Recording. */

void zero_extension_add_edge(struct masm *masm, label target)
{
    struct zero_extension *state = &masm->zero_extension;
    VECTOR_PUSH(masm->arena, &state->edges, {target.id, state->widths.written, state->widths.zero_extended});
}

void zero_extension_add_block(struct masm *masm, label start)
{
    struct zero_extension *state = &masm->zero_extension;
    if (state->blocks.count)
        zero_extension_add_edge(masm, start);
    VECTOR_PUSH(masm->arena, &state->blocks, {start.id, state->edges.count, 0});
}

void masm_record_flow(struct masm *masm)
{
    masm->zero_extension.records_flow = true;
    masm_here(masm);
    masm_assume_zero_extended(masm, 0);
}

void masm_assume_zero_extended(struct masm *masm, reg_set regs)
{
    masm->zero_extension.widths = (struct register_widths){.written = ALL_GENERAL, .zero_extended = tracked(regs)};
}

void masm_assume_low_address(struct masm *masm, reg r)
{
    widths_note_write(&masm->zero_extension.widths, r, WROTE_32_BITS);
}

/* Whatever follows holds vacuously, and so takes nothing from what other ways bring to the next label. */
void masm_unreachable(struct masm *masm)
{
    masm_assume_zero_extended(masm, ALLOCATABLE_GENERAL);
}

void masm_require_zero_extended(struct masm *masm, reg_set regs)
{
    struct zero_extension *state = &masm->zero_extension;
    reg_set unknown = tracked(regs) & ~state->widths.zero_extended;
    if (state->records_flow) {
        state->is_violated |= (unknown & state->widths.written) != 0;
        VECTOR_LAST(&state->blocks).required |= (general_set)unknown;
        return;
    }
    while (unknown) {
        reg r = reg_set_pop(&unknown);
        backend_extend(masm, MT_I32, r, r);
    }
}

void masm_confine_index(struct masm *masm, reg index, unsigned shift)
{
    if (!(tracked(REG_BIT(index)) & masm->zero_extension.widths.scalable))
        masm_binary(masm, MOP_I32_AND, index, operand_reg(index), operand_imm(UINT32_MAX >> shift));
}

/* Solving. Each block starts with all registers and can only lose them, so it is visited at most once for each. */

struct solver {
    const struct zero_extension *state;
    uint32_t *block_of_label;
    general_set *at_start;
    bool *is_pending;
    uint32_t *pending, pending_count;
};

static void add_pending(struct solver *solver, uint32_t block)
{
    if (!solver->is_pending[block])
        solver->pending[solver->pending_count++] = block;
    solver->is_pending[block] = true;
}

static void propagate(struct solver *solver, uint32_t block)
{
    const struct zero_extension *state = solver->state;
    uint32_t end = block + 1 < state->blocks.count ? state->blocks.items[block + 1].first_edge : state->edges.count;
    for (uint32_t i = state->blocks.items[block].first_edge; i < end; i++) {
        struct flow_edge edge = state->edges.items[i];
        uint32_t target = solver->block_of_label[edge.target];
        general_set arriving = (solver->at_start[block] & ~edge.written) | edge.zero_extended;
        if (solver->at_start[target] & ~arriving) {
            solver->at_start[target] &= arriving;
            add_pending(solver, target);
        }
    }
}

static struct solver solver_open(struct masm *masm)
{
    const struct zero_extension *state = &masm->zero_extension;
    uint32_t count = state->blocks.count;
    struct solver solver = {
        .state = state,
        .block_of_label = ARENA_ARRAY(masm->arena, uint32_t, masm->labels.count),
        .at_start = ARENA_ARRAY(masm->arena, general_set, count),
        .is_pending = ARENA_ARRAY(masm->arena, bool, count),
        .pending = ARENA_ARRAY(masm->arena, uint32_t, count),
    };
    for (uint32_t block = count; block-- > 0;) {
        solver.block_of_label[state->blocks.items[block].label] = block;
        solver.at_start[block] = tracked(ALL_GENERAL);
        add_pending(&solver, block);
    }
    return solver;
}

bool masm_check_zero_extension(struct masm *masm)
{
    const struct zero_extension *state = &masm->zero_extension;
    if (!state->records_flow)
        return true;
    if (state->is_violated)
        return false;
    struct solver solver = solver_open(masm);
    while (solver.pending_count) {
        uint32_t block = solver.pending[--solver.pending_count];
        solver.is_pending[block] = false;
        if (state->blocks.items[block].required & ~solver.at_start[block])
            return false;
        propagate(&solver, block);
    }
    return true;
}
