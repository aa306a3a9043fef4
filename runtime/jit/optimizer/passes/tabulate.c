/* Partial evaluation. Replaces calls that depend only on an object's shape with a lookup: see shape_table.h. */
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/optimizer/passes/shape_table.h"

enum { ENTRY_SHIFT = 4, NO_OBJECT = MOST_TABLE_PARAMETERS };

static_assert(SHAPE_SIZE >> ENTRY_SHIFT == sizeof(uint32_t), "a shifted header is the offset of an entry");

/* Which argument is the only one that is not a constant, if it is a reference. */
static uint32_t varying_object(const struct node *call)
{
    uint32_t found = NO_OBJECT;
    EACH_INPUT(i, call) {
        const struct node *argument = node_input(call, i);
        if (node_is(argument, IR_CONSTANT) && argument->operation.result != WASM_V128)
            continue;
        if (found != NO_OBJECT || !node_is_reference(argument))
            return NO_OBJECT;
        found = i;
    }
    return found;
}

/* A callee with no loop and no call is as good when it is inlined. */
bool tabulate_may_apply(const struct graph *graph, const struct node *call)
{
    const struct wasm_module *wasm = graph->module->wasm;
    const struct wasm_function *callee = &wasm->functions[call->operation.callee];
    const struct wasm_signature *signature = &wasm->types[callee->type_index].signature;
    return (callee->has_loops || callee->has_calls) && !node_has(call, IS_TAIL_CALL) &&
           call->inputs.count <= MOST_TABLE_PARAMETERS && signature->result_count == 1 &&
           wasm_machine_type(signature->results[0]) == MT_I32 && varying_object(call) != NO_OBJECT &&
           !shape_table_is_ruled_out(&graph->module->functions[call->operation.callee]);
}

static struct node *look_up(struct graph *graph, struct node *call, const struct shape_table *table, wasm_type type)
{
    struct operation load = {.code = DO_LOAD,
                             .type = MT_I32,
                             .flags = HAS_BASE | IN_OBJECT | MAY_TRAP,
                             .trap = table->null_trap,
                             .result = WASM_I32};
    struct node *object = node_input(call, table->object);
    struct node *header = node_new_before(graph, call, &load, &object, 1);
    struct operation shift = {.code = DO_MACHINE, .machine_op = MOP_I32_SHR_U, .result = WASM_I32};
    struct node *scaled = node_new_before(graph, call, &shift,
                                          (struct node *[]){header, graph_constant(graph, WASM_I32, ENTRY_SHIFT)}, 2);
    load = (struct operation){.code = DO_LOAD, .type = MT_I32, .flags = HAS_BASE, .result = type};
    load.first_base = table->first_shape >> ENTRY_SHIFT;
    load.base_span = table->shape_count * sizeof *table->entries;
    load.offset = (int32_t)low_address(table->entries) - (int32_t)load.first_base;
    return node_new_before(graph, call, &load, &scaled, 1);
}

static void replace_call(struct graph *graph, struct node *call, const struct shape_table *table)
{
    const struct function *callee = &graph->module->functions[call->operation.callee];
    wasm_type type = wasm_function_signature(graph->module->wasm, callee->index)->results[0];
    uint32_t start = graph->module->wasm->functions[callee->index].code_offset;
    call->position = (struct position){start, emitter_add_inlining(graph->emitter, callee, call->position)};
    /* The checks read the entry as a number, since it may be no reference. */
    struct node *number = look_up(graph, call, table, WASM_I32);
    for (unsigned trap = 0; trap < TRAP_COUNT; trap++) {
        struct operation check = {
            .code = DO_CHECK, .type = MT_I32, .condition = COND_NE, .trap = trap, .flags = MAY_TRAP};
        struct node *inputs[] = {number, graph_constant(graph, WASM_I32, table_entry_for_trap(trap))};
        if (table->traps >> trap & 1)
            node_new_before(graph, call, &check, inputs, 2);
    }
    struct node *entry = look_up(graph, call, table, type);
    if (node_is(call->next, IR_RESULT))
        node_replace(call->next, entry);
    if (node_is(call->next, IR_CATCH))
        block_keep_successor(graph, call->block, 0);
    node_remove(call);
}

bool pass_tabulate_calls(struct graph *graph)
{
    node_list calls = {0};
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (node_is(node, IR_CALL) && block_importance(graph, block) >= COLD_IMPORTANCE / 100 &&
                tabulate_may_apply(graph, node))
                VECTOR_PUSH(&graph->scratch, &calls, node);
        }
    }
    VECTOR_EACH(call, &calls) {
        const struct shape_table *table =
            tabulate_may_apply(graph, *call) ? shape_table_for(graph, *call, varying_object(*call)) : NULL;
        if (table)
            replace_call(graph, *call, table);
        changed |= table != NULL;
    }
    return changed;
}
