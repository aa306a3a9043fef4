#include "runtime/jit/optimizer/ir/dump.h"

#include "runtime/jit/optimizer/ir/flow.h"

#include <inttypes.h>

static const char *const code_names[IR_CODE_COUNT] = {
#define X(code, name, effects) name,
    OPERATIONS(X) IR_OPERATIONS(X)
#undef X
};

static const char *const condition_names[CONDITION_COUNT] = {
    "eq",   "ne",   "lt_s", "ge_s",   "gt_s", "le_s",   "lt_u", "ge_u",   "gt_u", "le_u",
    "none", "some", "lt",   "not_lt", "gt",   "not_gt", "le",   "not_le", "ge",   "not_ge",
};

const char *node_name(const struct node *node)
{
    return code_names[node->operation.code];
}

static const char *const access_names[] = {
    [MT_I32] = "i32",
    [MT_I64] = "i64",
    [MT_F32] = "f32",
    [MT_F64] = "f64",
    [MT_V128] = "v128",
    [MT_U8] = "u8",
    [MT_U16] = "u16",
    [MT_S8] = "s8",
    [MT_S16] = "s16",
    [MT_S8_TO_I64] = "s8_to_i64",
    [MT_S16_TO_I64] = "s16_to_i64",
    [MT_S32_TO_I64] = "s32_to_i64",
};

static void dump_value(const struct node *value, struct buffer *text)
{
    if (!node_is(value, IR_CONSTANT))
        buffer_printf(text, " v%u", value->id);
    else if (value->operation.result == WASM_I32 || value->operation.result == WASM_I64)
        buffer_printf(text, " %" PRId64, value->facts.min);
    else if (node_is_reference(value) && !node_bits(value))
        buffer_printf(text, " null");
    else
        buffer_printf(text, " %#" PRIx64, node_bits(value));
}

/* A guest's name stays on its line. */
static void dump_function_name(const struct graph *graph, uint32_t index, struct buffer *text)
{
    struct bytes name = graph->module->wasm->functions[index].name;
    buffer_printf(text, " %u:", index);
    for (size_t i = 0; i < name.size; i++)
        buffer_append_byte(text, name.data[i] > ' ' && name.data[i] < 0x7f ? name.data[i] : '_');
}

static void dump_scale_and_offset(const struct operation *operation, struct buffer *text)
{
    if (operation->shift)
        buffer_printf(text, " <<%u", operation->shift);
    buffer_printf(text, " %+d", operation->offset);
}

static void dump_access(const struct operation *access, struct buffer *text)
{
    bool is_vector = access->type > MT_S32_TO_I64;
    buffer_printf(text, " %s", access_names[is_vector ? MT_V128 : access->type]);
    if (access->alias == ALIAS_MEMORY)
        buffer_printf(text, " memory");
    else if (!(access->flags & HAS_BASE))
        buffer_printf(text, " instance");
    dump_scale_and_offset(access, text);
    if (access->alias == ALIAS_IMMUTABLE)
        buffer_printf(text, " immutable");
}

static void dump_details(const struct graph *graph, const struct operation *operation, struct buffer *text)
{
    switch (operation->code) {
    case DO_MACHINE: buffer_printf(text, " %s", machine_ops[operation->machine_op].name); break;
    case DO_COMPARE:
    case DO_SELECT:
    case DO_CHECK:
    case IR_BRANCH: buffer_printf(text, " %s", condition_names[operation->condition]); break;
    case DO_TEST_TYPE:
    case DO_CHECK_TYPE:
    case IR_BRANCH_TYPE: buffer_printf(text, " %s", wasm_type_name(operation->target).text); break;
    case DO_LOAD:
    case DO_STORE: dump_access(operation, text); break;
    case IR_SUM: dump_scale_and_offset(operation, text); break;
    case DO_NEW_STRUCT:
    case IR_NEXT_OBJECT: buffer_printf(text, " size %u", operation->size); break;
    case DO_BULK:
    case DO_BUILTIN: buffer_printf(text, " %s", builtins[operation->builtin].name); break;
    case IR_CALL: dump_function_name(graph, operation->callee, text); break;
    default: break;
    }
}

static void dump_node(const struct graph *graph, const struct node *node, struct buffer *text)
{
    buffer_printf(text, "    ");
    if (node_has_value(node) || node_is_call(node))
        buffer_printf(text, "v%u = ", node->id);
    buffer_printf(text, "%s", code_names[node->operation.code]);
    dump_details(graph, &node->operation, text);
    EACH_INPUT(i, node)
        dump_value(node_input(node, i), text);
    if (node_has(node, MAY_TRAP) && !node_is(node, DO_CHECK) && !node_is(node, DO_CHECK_TYPE))
        buffer_printf(text, " may_trap");
    if (node_has(node, STORES_REFERENCE) && !node_has(node, NEEDS_NO_BARRIER))
        buffer_printf(text, " with_barrier");
    if (node_has(node, IS_TAIL_CALL))
        buffer_printf(text, " tail");
    for (uint32_t i = 0; !node->next && i < node->block->successors.count; i++)
        buffer_printf(text, " b%u", block_successor(node->block, i)->id);
    if (node->position.inlining) {
        buffer_printf(text, "  ; in");
        dump_function_name(graph, graph_function_at(graph, node->position)->index, text);
    }
    buffer_append_byte(text, '\n');
}

void graph_dump(const struct graph *graph, struct buffer *text)
{
    buffer_printf(text, "function");
    dump_function_name(graph, graph->function->index, text);
    buffer_printf(text, ", %u nodes\n", graph->size);
    EACH_BLOCK(block, &graph->blocks) {
        buffer_printf(text, "  b%u: %s%.3g times", block->id, block_is_header(block) ? "loop, " : "", block->frequency);
        EACH_BLOCK(predecessor, &block->predecessors)
            buffer_printf(text, "%s b%u", predecessor_at == block->predecessors.items ? ", from" : "", predecessor->id);
        buffer_append_byte(text, '\n');
        EACH_NODE(node, block)
            dump_node(graph, node, text);
    }
}
