/* The walk through a body: blocks and branches. */
#include "runtime/jit/optimizer/builder/builder.h"
#include "runtime/jit/optimizer/ir/hide_constants.h"

/* What has never happened still may. */
#define UNSEEN_COUNT 0.02
#define LEAST_PROBABILITY 1e-5

static double share_of(double count, double total, uint32_t choices)
{
    return MAX((count + UNSEEN_COUNT) / (total + choices * UNSEEN_COUNT), LEAST_PROBABILITY);
}

static double probability_taken(const struct builder *builder)
{
    struct branch_profile seen = profile_branch(builder->profile, builder->position.offset);
    double total = (double)seen.taken + seen.not_taken;
    return total > 0 ? MIN(share_of(seen.taken, total, 2), 1 - LEAST_PROBABILITY) : -1;
}

static double opposite(double probability)
{
    return probability < 0 ? probability : 1 - probability;
}

struct open_block *builder_open_frame(struct builder *builder, enum block_kind kind,
                                      const struct wasm_instruction *instruction)
{
    struct wasm_signature signature = instruction->block;
    struct merge *outer_handler = builder_handler_at(builder, 0);
    struct open_block *frame = &builder->frames.items[builder->frames.count++];
    *frame = (struct open_block){
        .kind = kind,
        .offset = instruction->offset,
        .base = builder->stack.count - signature.parameter_count,
        .signature = signature,
        .label = merge_of(builder, signature.results, signature.result_count),
        .outer_handler = outer_handler,
    };
    return frame;
}

void builder_close_frame(struct builder *builder)
{
    struct open_block *frame = &VECTOR_POP(&builder->frames);
    if (frame->label.block) {
        merge_jump(builder, &frame->label);
        merge_resume(builder, &frame->label, frame->base);
    }
}

void build_return(struct builder *builder)
{
    uint32_t count = wasm_function_signature(builder->wasm, builder->function->index)->result_count;
    if (builder->on_return)
        merge_jump(builder, builder->on_return);
    else if (builder->block)
        builder_leave(builder, IR_RETURN, top_operands(builder, count), count);
}

void builder_jump_to_label(struct builder *builder, uint32_t depth)
{
    struct open_block *frame = frame_at(builder, depth);
    if (frame->kind == FRAME_BODY)
        build_return(builder);
    else if (frame->kind == FRAME_LOOP && frame->dispatch)
        dispatch_jump(builder, frame->dispatch);
    else
        merge_jump(builder, &frame->label);
}

static void build_if(struct builder *builder, const struct wasm_instruction *instruction)
{
    struct fork fork = builder_branch_if_nonzero(builder, VECTOR_POP(&builder->stack), probability_taken(builder));
    struct open_block *frame = builder_open_frame(builder, FRAME_IF, instruction);
    frame->other = merge_of(builder, frame->signature.parameters, frame->signature.parameter_count);
    builder->block = fork.no;
    merge_jump(builder, &frame->other);
    builder->block = fork.yes;
    struct branch_profile seen = profile_branch(builder->profile, builder->position.offset);
    if (builder->block && seen.not_taken && !seen.taken)
        builder_outline_failure(builder);
}

static void build_else(struct builder *builder)
{
    struct open_block *frame = frame_at(builder, 0);
    merge_jump(builder, &frame->label);
    merge_resume(builder, &frame->other, frame->base);
    frame->kind = FRAME_BLOCK;
}

static void build_end(struct builder *builder)
{
    switch (frame_at(builder, 0)->kind) {
    case FRAME_BODY:
        build_return(builder);
        builder->frames.count--;
        return;
    case FRAME_LOOP: builder_end_loop(builder); return;
    case FRAME_CASE: dispatch_next_case(builder); return;
    case FRAME_IF: build_else(builder); break;
    case FRAME_BLOCK: break;
    default: builder_end_try(builder); return;
    }
    builder_close_frame(builder);
}

static void jump_on(struct builder *builder, struct block *taken, struct block *not_taken, uint32_t depth)
{
    builder->block = taken;
    builder_jump_to_label(builder, depth);
    builder->block = not_taken;
}

static void build_br_if(struct builder *builder, uint32_t depth)
{
    struct fork fork = builder_branch_if_nonzero(builder, VECTOR_POP(&builder->stack), probability_taken(builder));
    jump_on(builder, fork.yes, fork.no, depth);
}

static void build_br_on_null(struct builder *builder, uint32_t depth)
{
    struct node *reference = VECTOR_POP(&builder->stack);
    struct fork fork = builder_branch_if_nonzero(builder, reference, opposite(probability_taken(builder)));
    jump_on(builder, fork.no, fork.yes, depth);
    builder_push(builder, reference);
}

static void build_br_on_non_null(struct builder *builder, uint32_t depth)
{
    struct fork fork = builder_branch_if_nonzero(builder, VECTOR_LAST(&builder->stack), probability_taken(builder));
    jump_on(builder, fork.yes, fork.no, depth);
    builder->stack.count--;
}

static void build_br_on_cast(struct builder *builder, const struct wasm_instruction *instruction)
{
    bool on_success = instruction->opcode == OP_BR_ON_CAST;
    double taken = probability_taken(builder);
    struct operation test = translate_type_test(builder->graph->module, instruction->source_type, instruction->type);
    struct fork fork = builder_branch(builder, test, top_operands(builder, 1), on_success ? taken : opposite(taken));
    jump_on(builder, on_success ? fork.yes : fork.no, on_success ? fork.no : fork.yes, instruction->index);
}

static uint32_t table_label(struct wasm_list labels, uint32_t fallback, uint64_t index)
{
    for (; labels.count; index--) {
        uint32_t depth = wasm_next_label(&labels);
        if (index == 0)
            return depth;
    }
    return fallback;
}

/* One successor for each distinct label. Its `probability` first gathers the counts. */
void build_br_table(struct builder *builder, const struct wasm_instruction *instruction)
{
    struct graph *graph = builder->graph;
    struct node *index = VECTOR_POP(&builder->stack);
    struct wasm_list labels = instruction->list;
    graph_spend(graph, labels.count + builder->frames.count / 8);
    if (!labels.count || (node_is(index, IR_CONSTANT) && !builder->entry_loop)) {
        builder_jump_to_label(builder, table_label(labels, instruction->index, node_bits(index)));
        return;
    }
    struct block *from = builder->block;
    struct node *node = builder_append(builder, &(struct operation){.code = IR_SWITCH}, &index, 1);
    /* The block may once have ended in another switch, whose cases another block now has. */
    memset(&from->cases, 0, sizeof from->cases);
    uint32_t *successor_after = ARENA_ARRAY(builder_arena(builder), uint32_t, builder->frames.count);
    double total = 0;
    for (uint32_t entry = 0; entry <= instruction->list.count; entry++) {
        uint32_t depth = labels.count ? wasm_next_label(&labels) : instruction->index;
        if (!successor_after[depth]) {
            block_branch_off(graph, from, 0);
            successor_after[depth] = from->successors.count;
        }
        uint32_t count = profile_table_entry(builder->profile, instruction->offset, entry);
        from->successors.items[successor_after[depth] - 1].probability += count;
        total += count;
        VECTOR_PUSH(graph->arena, &from->cases, successor_after[depth] - 1);
    }
    node->operation.flags = total > 0 ? 0 : IS_UNPROFILED;
    for (uint32_t depth = 0; depth < builder->frames.count; depth++) {
        if (!successor_after[depth])
            continue;
        struct edge *edge = &from->successors.items[successor_after[depth] - 1];
        edge->probability = share_of(edge->probability, total, from->successors.count);
        edge->to->frequency = from->frequency * edge->probability;
        jump_on(builder, edge->to, NULL, depth);
    }
}

static void build_plain(struct builder *builder, const struct wasm_instruction *instruction)
{
    const value_id *operands =
        builder_pop_values(builder, translate_operand_count(builder->graph->module, instruction));
    value_id result = translate_instruction(&builder->sink, instruction, operands);
    if (result == NO_VALUE)
        return;
    struct node *value = builder_node_of(builder, result);
    if (builder->graph->emitter->settings->jit_hide_constants && node_is(value, IR_CONSTANT))
        value = hide_constant(builder->graph, builder->block, value, builder->position);
    builder_push(builder, value);
}

static void build_instruction(struct builder *builder, const struct wasm_instruction *instruction)
{
    uint32_t index = instruction->index;
    switch (instruction->opcode) {
    case OP_LOCAL_GET: builder_push(builder, builder->locals[index]); break;
    case OP_LOCAL_SET: builder->locals[index] = VECTOR_POP(&builder->stack); break;
    case OP_LOCAL_TEE: builder->locals[index] = VECTOR_LAST(&builder->stack); break;
    case OP_DROP: builder->stack.count--; break;
    case OP_UNREACHABLE: builder_trap(builder, TRAP_UNREACHABLE); break;
    case OP_BLOCK: builder_open_frame(builder, FRAME_BLOCK, instruction); break;
    case OP_LOOP: build_loop(builder, instruction); break;
    case OP_IF: build_if(builder, instruction); break;
    case OP_ELSE: build_else(builder); break;
    case OP_END: build_end(builder); break;
    case OP_BR: builder_jump_to_label(builder, index); break;
    case OP_BR_IF: build_br_if(builder, index); break;
    case OP_BR_TABLE: build_br_table(builder, instruction); break;
    case OP_BR_ON_NULL: build_br_on_null(builder, index); break;
    case OP_BR_ON_NON_NULL: build_br_on_non_null(builder, index); break;
    case OP_BR_ON_CAST:
    case OP_BR_ON_CAST_FAIL: build_br_on_cast(builder, instruction); break;
    case OP_RETURN: build_return(builder); break;
    case OP_CALL:
    case OP_CALL_INDIRECT:
    case OP_CALL_REF:
    case OP_RETURN_CALL:
    case OP_RETURN_CALL_INDIRECT:
    case OP_RETURN_CALL_REF: build_call(builder, instruction); break;
    case OP_TRY:
    case OP_TRY_TABLE:
    case OP_CATCH:
    case OP_CATCH_ALL:
    case OP_DELEGATE:
    case OP_THROW:
    case OP_THROW_REF:
    case OP_RETHROW: build_exception_instruction(builder, instruction); break;
    default: build_plain(builder, instruction); break;
    }
}

void build_body(struct builder *builder)
{
    struct wasm_instruction instruction = {0};
    builder_open_frame(builder, FRAME_BODY, &instruction);
    while (builder->frames.count) {
        wasm_read_instruction(&builder->reader, &instruction);
        uint32_t skipped = builder->block ? 0 : skip_rest_of_arm(&builder->reader, &instruction);
        graph_spend(builder->graph, 1 + skipped);
        builder->position.offset = instruction.offset;
        build_instruction(builder, &instruction);
        if (builder->has_trapped)
            builder->block = NULL;
        builder->has_trapped = false;
    }
}
