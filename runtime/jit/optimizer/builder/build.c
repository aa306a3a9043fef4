/* Whole bodies, and the calls between them. */
#include "runtime/jit/optimizer/builder/build.h"

#include "runtime/jit/optimizer/builder/builder.h"
#include "runtime/jit/optimizer/ir/fold.h"

#define THROW_PROBABILITY 0.002

void builder_catch_after_call(struct builder *builder, struct merge *handler)
{
    struct block *from = builder->block;
    builder_append(builder, &(struct operation){.code = IR_CATCH}, NULL, 0);
    struct block *returned = block_branch_off(builder->graph, from, 1 - THROW_PROBABILITY);
    builder->block = block_branch_off(builder->graph, from, THROW_PROBABILITY);
    builder_push(builder,
                 builder_append(builder, &(struct operation){.code = IR_CAUGHT, .result = exception_type}, NULL, 0));
    merge_jump(builder, handler);
    builder->stack.count--;
    builder->block = returned;
}

/* Leaves the call's inputs on the stack. */
static struct operation prepare_call(struct builder *builder, const struct wasm_instruction *instruction)
{
    struct operation call = {.code = IR_CALL_REFERENCE};
    call.signature = instruction->index;
    switch (wasm_opcodes[instruction->opcode].immediates) {
    case IMM_FUNCTION:
        call.code = IR_CALL;
        call.callee = instruction->index;
        call.signature = builder->wasm->functions[instruction->index].type_index;
        break;
    case IMM_TYPE_TABLE:
        builder_push(builder, builder_node_of(builder, translate_indirect_callee(&builder->sink, instruction,
                                                                                 builder_pop_values(builder, 1)[0])));
        break;
    default: break;
    }
    return call;
}

void build_call(struct builder *builder, const struct wasm_instruction *instruction)
{
    enum wasm_opcode opcode = instruction->opcode;
    bool returns = opcode == OP_RETURN_CALL || opcode == OP_RETURN_CALL_INDIRECT || opcode == OP_RETURN_CALL_REF;
    struct operation operation = prepare_call(builder, instruction);
    if (builder->has_trapped)
        return;
    const struct wasm_signature *signature = &builder->wasm->types[operation.signature].signature;
    uint32_t count = signature->parameter_count + (operation.code == IR_CALL_REFERENCE);
    operation.flags = returns && !builder->on_return ? IS_TAIL_CALL : 0;
    struct node *call = builder_append(builder, &operation, top_operands(builder, count), count);
    builder->stack.count -= count;
    if (!builder->entry_loop)
        fold_node(builder->graph, call);
    if (builder->calls)
        VECTOR_PUSH(builder_arena(builder), builder->calls, call);
    if (node_has(call, IS_TAIL_CALL)) {
        builder_leave(builder, IR_GONE, NULL, 0);
        return;
    }
    VECTOR_RESERVE(builder_arena(builder), &builder->stack, builder->stack.count + signature->result_count);
    builder_append_arrivals(builder, call, signature->results, signature->result_count, top_operands(builder, 0));
    builder->stack.count += signature->result_count;
    struct merge *handler = returns ? builder->on_throw : builder_handler_at(builder, 0);
    if (handler)
        builder_catch_after_call(builder, handler);
    if (returns)
        build_return(builder);
}

void build_function(struct graph *graph, uint32_t loop_offset)
{
    struct builder builder;
    builder_open(&builder, graph, graph->function, 0);
    builder.entry_loop = loop_offset;
    builder.scopes = loop_offset ? builder_find_scopes(&builder) : NULL;
    if (loop_offset)
        builder.nest = osr_nest_survey(&builder);
    builder.block = loop_offset ? block_new(graph) : graph->entry;
    const struct wasm_signature *signature = wasm_function_signature(builder.wasm, graph->function->index);
    builder_append_arrivals(&builder, NULL, signature->parameters, signature->parameter_count, builder.locals);
    build_body(&builder);
    if (builder.entry_loop)
        graph_decline(graph);
}

/* Gives what followed the call its results, from where the body's returns have met. */
static void join_returns(struct graph *graph, const struct merge *returns, struct block *after)
{
    while (returns->block && node_is(after->first, IR_RESULT))
        node_replace(after->first, returns->values[after->first->operation.place]);
    if (returns->block)
        block_end_in_jump(graph, returns->block, after);
}

static void join_throws(struct graph *graph, const struct merge *throws, struct block *pad)
{
    if (!throws->block)
        return;
    node_replace(pad->first, throws->values[0]);
    block_end_in_jump(graph, throws->block, pad);
}

void build_inlined(struct graph *graph, struct node *call, node_list *calls)
{
    const struct function *callee = &graph->module->functions[call->operation.callee];
    const struct wasm_signature *signature = wasm_function_signature(graph->module->wasm, callee->index);
    struct merge returns = {.operand_count = signature->result_count, .operand_types = signature->results};
    struct merge throws = {.operand_count = 1, .operand_types = &exception_type};
    struct builder builder;
    builder_open(&builder, graph, callee, emitter_add_inlining(graph->emitter, callee, call->position));
    builder.block = call->block;
    builder.calls = calls;
    builder.repeatable_call = node_has(call, IS_TAIL_CALL) ? NULL : call;
    EACH_INPUT(i, call)
        builder.locals[i] = node_input(call, i);

    struct node *following = node_after_results(call);
    struct block *pad = node_is(following, IR_CATCH) ? block_successor(call->block, 1) : NULL;
    if (pad)
        block_keep_successor(graph, call->block, 0);
    struct block *after = block_split_before(graph, call->next);
    builder.on_return = node_has(call, IS_TAIL_CALL) ? NULL : &returns;
    builder.on_throw = pad ? &throws : NULL;
    node_remove(call);
    build_body(&builder);
    join_returns(graph, &returns, after);
    join_throws(graph, &throws, pad);
}
