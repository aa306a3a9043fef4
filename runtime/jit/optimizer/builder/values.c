/* Making nodes, for the builder itself and as the sink of translations. */
#include "runtime/jit/optimizer/builder/builder.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/tiering.h"

static bool may_change_state(const struct node *node)
{
    return node_is(node, DO_STORE) || node_is(node, DO_STORE_LANE) || operation_is_builtin(&node->operation) ||
           node_is_call(node);
}

struct node *builder_append(struct builder *builder, const struct operation *operation, struct node *const *inputs,
                            uint32_t count)
{
    struct node *node = node_new(builder->graph, operation, inputs, count, builder->position);
    block_append(builder->block, node);
    if (may_change_state(node))
        builder->repeatable_call = NULL;
    return node;
}

void builder_leave(struct builder *builder, enum ir_code code, struct node *const *inputs, uint32_t count)
{
    builder_append(builder, &(struct operation){.code = code}, inputs, count);
    builder->block = NULL;
}

void builder_trap(struct builder *builder, enum trap trap)
{
    builder_append(builder, &(struct operation){.code = IR_TRAP, .trap = trap}, NULL, 0);
    builder->block = NULL;
}

struct node *builder_append_arrival(struct builder *builder, struct node *call, wasm_type type, uint32_t place, reg in)
{
    struct operation arrival = {.code = call ? IR_RESULT : IR_PARAMETER, .arrival_reg = in, .result = type};
    arrival.place = place;
    return builder_append(builder, &arrival, &call, call != NULL);
}

/* Those in registers come first, so that loading the others cannot overwrite them. */
void builder_append_arrivals(struct builder *builder, struct node *call, const wasm_type *types, uint32_t count,
                             struct node **values)
{
    for (int in_memory = false; in_memory <= true; in_memory++) {
        struct convention convention = {0};
        for (uint32_t i = 0; i < count; i++) {
            struct operand place = convention_next(&convention, wasm_machine_type(types[i]));
            if ((place.kind == OPERAND_MEMORY) == in_memory)
                values[i] = builder_append_arrival(builder, call, types[i], i, in_memory ? NO_REG : place.reg);
        }
    }
}

value_id builder_value_of(struct builder *builder, struct node *node)
{
    VECTOR_PUSH(builder_arena(builder), &builder->values, node);
    return builder->values.count - 1;
}

struct node *builder_node_of(const struct builder *builder, value_id value)
{
    return builder->values.items[value];
}

const value_id *builder_pop_values(struct builder *builder, uint32_t count)
{
    static const value_id few[] = {0, 1, 2, 3, 4, 5, 6, 7};
    value_id *many = count > COUNT_OF(few) ? ARENA_ARRAY(builder_arena(builder), value_id, count) : NULL;
    builder->values.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        value_id value = builder_value_of(builder, top_operands(builder, count)[i]);
        if (many)
            many[i] = value;
    }
    builder->stack.count -= count;
    return many ? many : few;
}

static value_id sink_constant(struct sink *sink, wasm_type type, const uint64_t bits[2])
{
    struct builder *builder = CONTAINER_OF(sink, struct builder, sink);
    return builder_value_of(builder, graph_wide_constant(builder->graph, type, bits));
}

static void settle_check(struct builder *builder, struct node *check)
{
    enum outcome outcome = fold_decide_node(builder->graph, check);
    if (outcome == OUTCOME_UNKNOWN)
        return;
    node_remove(check);
    if (outcome == OUTCOME_FALSE) {
        builder_trap(builder, check->operation.trap);
        builder->block = block_new(builder->graph);
        builder->has_trapped = true;
    }
}

static value_id sink_apply(struct sink *sink, const struct operation *operation, const value_id *inputs, unsigned count)
{
    struct builder *builder = CONTAINER_OF(sink, struct builder, sink);
    struct node *nodes[OPERATION_MAX_INPUTS];
    for (unsigned i = 0; i < count; i++)
        nodes[i] = builder_node_of(builder, inputs[i]);
    struct node *node = builder_append(builder, operation, nodes, count), *value = node;
    if (!builder->entry_loop && !builder->has_trapped) {
        value = fold_node(builder->graph, node);
        if (value != node)
            node_remove(node);
        else if (!node_has_value(node))
            settle_check(builder, node);
    }
    return node_has_value(value) ? builder_value_of(builder, value) : NO_VALUE;
}

/* Facts say more of a reference than the type of the node that made it, which a cast may have outdated. */
static wasm_type sink_type_of(struct sink *sink, value_id value)
{
    const struct node *node = builder_node_of(CONTAINER_OF(sink, struct builder, sink), value);
    return node_is_reference(node) ? WASM_ANYREF : node->operation.result;
}

void builder_open(struct builder *builder, struct graph *graph, const struct function *function, uint32_t inlining)
{
    const struct wasm_module *wasm = graph->module->wasm;
    const struct wasm_function *source = &wasm->functions[function->index];
    struct fault fault;
    if (!function_validate(function, &fault))
        arena_fail(&graph->scratch, fault.kind, "%s", fault.message);
    *builder = (struct builder){
        .sink = {graph->module, sink_constant, sink_apply, sink_type_of},
        .graph = graph,
        .wasm = wasm,
        .function = function,
        .profile = function_profile(function),
        .reader = wasm_reader_at(wasm, source->code_offset),
        .position = {source->code_offset, inlining},
        .local_count = source->local_count,
        .local_types = ARENA_ARRAY(&graph->scratch, wasm_type, source->local_count),
        .locals = ARENA_ARRAY(&graph->scratch, struct node *, source->local_count),
    };
    graph_spend(graph, source->local_count);
    wasm_local_types(wasm, function->index, builder->local_types);
    for (uint32_t i = wasm_function_signature(wasm, function->index)->parameter_count; i < source->local_count; i++)
        builder->locals[i] = graph_constant(graph, builder->local_types[i], 0);
    VECTOR_RESERVE(&graph->scratch, &builder->stack, source->max_operands + 1);
    /* Frames never move, so pointers to their merges stay good. */
    VECTOR_RESERVE(&graph->scratch, &builder->frames, source->max_blocks + 1);
}
