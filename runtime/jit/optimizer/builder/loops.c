/* Loops, and their entries and exits for on-stack replacement (OSR).
 *
 * To enter at a loop, the builder goes through the code before it only to learn the types on the stack. Each loop
 * around that one is then built twice, first the rest of its current turn and then the whole of it, so every loop has
 * one way in; osr_nest.c has the exceptions. A loop that has never run has no profile to optimise by, so such code
 * hands it back to baseline code. */
#include "runtime/jit/optimizer/builder/builder.h"

/* The values that cross between the tiers at the head of a loop, in their order in the transfer slots. */
static node_list loop_state(struct builder *builder)
{
    node_list state = {0};
    graph_spend(builder->graph, builder->scopes ? builder->local_count * builder->frames.count / 16 : 0);
    for (uint32_t i = 0; i < builder->local_count; i++) {
        struct node *unused = graph_constant(builder->graph, builder->local_types[i], 0);
        VECTOR_PUSH(builder_arena(builder), &state,
                    builder_local_may_be_live(builder, i) ? builder->locals[i] : unused);
    }
    VECTOR_EACH(operand, &builder->stack)
        VECTOR_PUSH(builder_arena(builder), &state, *operand);
    VECTOR_EACH(frame, &builder->frames) {
        if (frame->caught)
            VECTOR_PUSH(builder_arena(builder), &state, frame->caught);
    }
    return state;
}

static struct node *arrive_like(struct builder *builder, const struct node *model, uint32_t place)
{
    return builder_append_arrival(builder, NULL, node_is_reference(model) ? WASM_ANYREF : model->operation.result,
                                  place, NO_REG);
}

static void locals_arrive(struct builder *builder)
{
    builder->entry_loop = 0;
    builder->block = builder->graph->entry;
    for (uint32_t i = 0; i < builder->local_count; i++)
        builder->locals[i] = builder_append_arrival(builder, NULL, builder_local_type(builder, i), i, NO_REG);
}

/* The loops around have phis for all locals, but for nothing else. */
static bool can_rotate(struct builder *builder)
{
    return builder->nest.treatment == OUTER_LOOPS_ROTATED && loop_state(builder).count == builder->local_count;
}

/* The code since the heads of those loops stays, and meets the way in. */
static void enter_beside(struct builder *builder)
{
    struct merge meeting = merge_of(builder, NULL, 0);
    merge_jump(builder, &meeting);
    locals_arrive(builder);
    merge_jump(builder, &meeting);
    merge_resume(builder, &meeting, 0);
}

/* The code so far is given up. */
static void enter_here(struct builder *builder)
{
    uint32_t place = builder->local_count;
    locals_arrive(builder);
    VECTOR_EACH(operand, &builder->stack)
        *operand = arrive_like(builder, *operand, place++);
    VECTOR_EACH(frame, &builder->frames) {
        if (frame->caught)
            frame->caught = builder_append_arrival(builder, NULL, wasm_non_null(WASM_EXNREF), place++, NO_REG);
        frame->label.block = frame->other.block = frame->handler.block = NULL;
        frame->label.is_loop = false;
        frame->is_partial = frame->kind == FRAME_LOOP;
    }
}

bool builder_can_hand_back(const struct builder *builder)
{
    return !builder->position.inlining && !builder->entry_loop &&
           profile_baseline_entry(builder->graph->emitter->profile, builder->position.offset);
}

void builder_hand_back(struct builder *builder)
{
    node_list state = loop_state(builder);
    builder_leave(builder, IR_TO_BASELINE, state.items, state.count);
}

const bool *builder_assigned_locals(struct builder *builder)
{
    bool *assigned = ARENA_ARRAY(builder_arena(builder), bool, builder->local_count);
    /* The way in sets them all. */
    if (osr_nest_treats(builder, OUTER_LOOPS_ROTATED))
        return memset(assigned, true, builder->local_count);
    struct wasm_reader reader = builder->reader;
    struct wasm_instruction instruction;
    for (uint32_t depth = 1; depth;) {
        wasm_read_instruction(&reader, &instruction);
        graph_spend(builder->graph, 1);
        depth += opens_block(instruction.opcode);
        depth -= closes_block(instruction.opcode);
        if (instruction.opcode == OP_LOCAL_SET || instruction.opcode == OP_LOCAL_TEE)
            assigned[instruction.index] = true;
    }
    return assigned;
}

void builder_open_cycle(struct builder *builder, struct merge *header, const bool *assigned, uint32_t base)
{
    uint32_t count = header->local_count + header->operand_count;
    header->block = block_new(builder->graph);
    header->block->frequency = builder->block ? builder->block->frequency : 0;
    header->values = ARENA_ARRAY(builder_arena(builder), struct node *, count);
    header->is_loop = true;
    for (uint32_t i = 0; i < count; i++) {
        bool is_invariant = i < header->local_count && !assigned[i];
        header->values[i] = is_invariant ? builder->locals[i]
                                         : node_new_phi(builder->graph, header->block, merge_type(builder, header, i));
    }
    merge_jump(builder, header);
    struct merge first_turn = *header;
    merge_resume(builder, &first_turn, base);
    builder_append(builder, &(struct operation){.code = IR_POLL}, NULL, 0);
}

void build_loop(struct builder *builder, const struct wasm_instruction *instruction)
{
    double turns = profile_count(builder->profile, instruction->offset);
    /* What a turn changes may be further down. */
    builder->repeatable_call = NULL;
    if (instruction->offset == builder->entry_loop)
        (can_rotate(builder) ? enter_beside : enter_here)(builder);
    else if (builder->scopes && (!turns || osr_nest_treats(builder, OUTER_LOOPS_LEFT)) &&
             builder_can_hand_back(builder))
        builder_hand_back(builder);
    struct dispatch *dispatch = builder->block ? dispatch_find(builder, instruction) : NULL;
    struct open_block *frame = builder_open_frame(builder, FRAME_LOOP, instruction);
    frame->label = merge_of(builder, frame->signature.parameters, frame->signature.parameter_count);
    if (dispatch) {
        dispatch_open(builder, dispatch);
    } else if (builder->block) {
        builder_open_cycle(builder, &frame->label, builder_assigned_locals(builder), frame->base);
        builder->block->frequency *= MAX(turns / MAX(profile_entries(builder->profile), 1), 1);
    }
}

/* The ways out of both copies meet in the second one's `other`. */
static void repeat_whole(struct builder *builder)
{
    struct open_block partial = VECTOR_POP(&builder->frames);
    struct merge after = merge_of(builder, partial.signature.results, partial.signature.result_count);
    struct wasm_instruction instruction;
    merge_jump(builder, &after);
    merge_resume(builder, &partial.label, partial.base);
    builder->reader = wasm_reader_at(builder->wasm, partial.offset);
    wasm_read_instruction(&builder->reader, &instruction);
    builder->position.offset = instruction.offset;
    /* A loop that stands for gotos opens the frames of its cases too. */
    uint32_t whole = builder->frames.count;
    build_loop(builder, &instruction);
    builder->frames.items[whole].other = after;
}

void builder_end_loop(struct builder *builder)
{
    struct open_block *frame = frame_at(builder, 0);
    if (frame->is_partial && frame->label.block) {
        repeat_whole(builder);
        return;
    }
    frame->label = frame->other;
    builder_close_frame(builder);
}
