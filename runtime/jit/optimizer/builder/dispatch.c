/* Compilers that cannot express a goto write a loop that starts with a br_table on a local, and jump by setting the
 * local to a constant and going round. This builds each such jump as the direct edge that it stands for.
 *
 *     loop  block ... block  local.get $state  br_table ...  end  CASE 0  end  CASE 1 ...  end
 */
#include "runtime/jit/optimizer/builder/builder.h"
#include "runtime/jit/optimizer/ir/hide_constants.h"

#define FIRST_CASE_PROBABILITY 0.999

struct dispatch_case {
    bool is_cyclic;      /* Some jump goes back to it. */
    struct merge header; /* For those. */
};

struct dispatch {
    uint32_t state; /* The local. */
    struct wasm_instruction table;
    struct wasm_reader after_table;
    uint32_t *case_of; /* For each entry of the table, and the default. */
    struct dispatch_case *cases;
    uint32_t case_count, cases_begun;
    uint32_t first_frame; /* The loop's. */
    const bool *assigned;
    struct node **entry_locals;
};

static uint32_t case_for(const struct dispatch *dispatch, uint64_t state)
{
    return dispatch->case_of[MIN(state, dispatch->table.list.count)];
}

static bool takes_no_values(const struct wasm_instruction *instruction)
{
    return !instruction->block.parameter_count && !instruction->block.result_count;
}

static bool read_head(struct builder *builder, struct dispatch *dispatch)
{
    struct wasm_reader reader = builder->reader;
    struct wasm_instruction *instruction = &dispatch->table;
    for (wasm_read_instruction(&reader, instruction); instruction->opcode == OP_BLOCK && takes_no_values(instruction);
         wasm_read_instruction(&reader, instruction))
        dispatch->case_count++;
    dispatch->state = instruction->index;
    if (!dispatch->case_count || instruction->opcode != OP_LOCAL_GET || wasm_peek_opcode(&reader) != OP_BR_TABLE)
        return false;
    wasm_read_instruction(&reader, instruction);
    dispatch->after_table = reader;
    dispatch->case_of = ARENA_ARRAY(builder_arena(builder), uint32_t, instruction->list.count + 1);
    struct wasm_list labels = instruction->list;
    for (uint32_t i = 0; i <= instruction->list.count; i++) {
        dispatch->case_of[i] = labels.count ? wasm_next_label(&labels) : instruction->index;
        if (dispatch->case_of[i] >= dispatch->case_count)
            return false;
    }
    return true;
}

/* Whether an instruction other than `br` can go to the label at `depth`. */
static bool may_branch_to(struct wasm_instruction *instruction, uint32_t depth)
{
    switch (wasm_opcodes[instruction->opcode].immediates) {
    case IMM_LABEL:
    case IMM_LABEL_CAST: return instruction->index == depth;
    case IMM_LABELS:
        while (instruction->list.count) {
            if (wasm_next_label(&instruction->list) == depth)
                return true;
        }
        return instruction->index == depth;
    case IMM_CATCHES:
        while (instruction->list.count) {
            if (wasm_next_catch(&instruction->list).label == depth)
                return true;
        }
        return false;
    default: return false;
    }
}

/* False unless every way round the loop comes straight after setting the state to a constant. */
static bool find_cycles(struct builder *builder, struct dispatch *dispatch)
{
    struct wasm_reader reader = dispatch->after_table;
    struct wasm_instruction instruction;
    uint64_t constant = 0;
    uint32_t open_cases = dispatch->case_count;
    enum { NOTHING, CONSTANT, STATE_SET } last = NOTHING;
    dispatch->cases = ARENA_ARRAY(builder_arena(builder), struct dispatch_case, dispatch->case_count);
    for (uint32_t depth = open_cases;; open_cases = MIN(open_cases, depth)) {
        wasm_read_instruction(&reader, &instruction);
        graph_spend(builder->graph, 1);
        enum wasm_opcode opcode = instruction.opcode;
        if (opcode == OP_BR && instruction.index == depth && last == STATE_SET) {
            uint32_t target = case_for(dispatch, constant);
            dispatch->cases[target].is_cyclic |= target < dispatch->case_count - open_cases;
        } else if (may_branch_to(&instruction, depth)) {
            return false;
        }
        if (closes_block(opcode) && depth-- == 0)
            return true;
        depth += opens_block(opcode);
        constant = opcode == OP_I32_CONST ? instruction.bits : constant;
        bool sets_state = opcode == OP_LOCAL_SET && instruction.index == dispatch->state && last == CONSTANT;
        last = opcode == OP_I32_CONST ? CONSTANT : sets_state ? STATE_SET : NOTHING;
    }
}

struct dispatch *dispatch_find(struct builder *builder, const struct wasm_instruction *loop)
{
    struct dispatch dispatch = {.first_frame = builder->frames.count};
    if (builder->entry_loop || loop->block.parameter_count || !read_head(builder, &dispatch) ||
        !find_cycles(builder, &dispatch))
        return NULL;
    return arena_copy(builder_arena(builder), &dispatch, sizeof dispatch);
}

void dispatch_jump(struct builder *builder, struct dispatch *dispatch)
{
    if (!builder->block)
        return;
    uint32_t target = case_for(dispatch, node_bits(constant_behind(builder->locals[dispatch->state])));
    struct open_block *still_open = &builder->frames.items[dispatch->first_frame + dispatch->case_count - target];
    merge_jump(builder, target < dispatch->cases_begun ? &dispatch->cases[target].header : &still_open->label);
}

/* A function that is nearly always entered at its first case leaves the others to baseline code. Its loops then have
 * one way in. */
static void enter_at_first_case(struct builder *builder, struct dispatch *dispatch)
{
    struct node **state = &builder->locals[dispatch->state];
    struct fork fork = builder_branch_if_nonzero(builder, *state, 1 - FIRST_CASE_PROBABILITY);
    builder->block = fork.yes;
    if (fork.yes)
        builder_hand_back(builder);
    builder->block = fork.no;
    *state = graph_constant(builder->graph, WASM_I32, 0);
}

void dispatch_open(struct builder *builder, struct dispatch *dispatch)
{
    const struct node *state = builder->locals[dispatch->state];
    if (!builder->scopes && node_is(state, IR_PARAMETER) && builder_can_hand_back(builder) &&
        profile_table_entry(builder->profile, dispatch->table.offset, 0) >= profile_entries(builder->profile) / 2)
        enter_at_first_case(builder, dispatch);
    frame_at(builder, 0)->dispatch = dispatch;
    dispatch->assigned = builder_assigned_locals(builder);
    dispatch->entry_locals =
        arena_copy(builder_arena(builder), builder->locals, builder->local_count * sizeof *builder->locals);
    for (uint32_t i = 0; i < dispatch->case_count; i++)
        builder_open_frame(builder, FRAME_CASE, &(struct wasm_instruction){0})->dispatch = dispatch;
    builder->reader = dispatch->after_table;
    if (!builder->block)
        return;
    builder_push(builder, builder->locals[dispatch->state]);
    build_br_table(builder, &dispatch->table);
}

void dispatch_next_case(struct builder *builder)
{
    struct open_block *frame = frame_at(builder, 0);
    struct dispatch *dispatch = frame->dispatch;
    struct dispatch_case *next = &dispatch->cases[dispatch->cases_begun++];
    builder_close_frame(builder);
    if (!next->is_cyclic)
        return;
    /* Its only ways in may be yet to come. */
    if (!builder->block)
        memcpy(builder->locals, dispatch->entry_locals, builder->local_count * sizeof *builder->locals);
    next->header = merge_of(builder, NULL, 0);
    builder_open_cycle(builder, &next->header, dispatch->assigned, frame->base);
    builder->block->frequency = MAX(builder->block->frequency, builder->graph->entry->frequency);
}
