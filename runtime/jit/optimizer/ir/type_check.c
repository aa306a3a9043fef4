/* Types here are machine types, with references as one more. What a reference points at is a matter for facts. */
#include "runtime/jit/optimizer/ir/type_check.h"

#include "runtime/jit/optimizer/ir/dump.h"

#define REFERENCE WASM_ANYREF

static wasm_type erased(wasm_type type)
{
    return wasm_is_ref(type) ? REFERENCE : type;
}

static wasm_type type_of(const struct node *value)
{
    return erased(value->operation.result);
}

static wasm_type input_type(const struct node *node, uint32_t input)
{
    return input < node->inputs.count ? type_of(node_input(node, input)) : WASM_BOTTOM;
}

static bool takes(const struct node *node, uint32_t input, wasm_type wanted)
{
    wasm_type given = input_type(node, input);
    return given == wanted || (node->takes_low_halves && given == WASM_I64 && wanted == WASM_I32);
}

static bool takes_list(const struct node *node, const wasm_type *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (input_type(node, i) != erased(types[i]))
            return false;
    }
    return true;
}

static bool takes_only(const struct node *node, wasm_type wanted)
{
    EACH_INPUT(i, node) {
        if (!takes(node, i, wanted))
            return false;
    }
    return node->inputs.count > 0;
}

/* An i31 is made by an `or`, and read by a shift. */
static bool machine_op_is_typed(const struct node *node)
{
    enum machine_op op = node->operation.machine_op;
    const struct machine_op_info *info = &machine_ops[op];
    bool reads_i31 = (op == MOP_I32_SHR_S || op == MOP_I32_SHR_U) && input_type(node, 0) == REFERENCE;
    for (uint32_t i = reads_i31; i < info->input_count; i++) {
        if (!takes(node, i, info->inputs[i]))
            return false;
    }
    return node->inputs.count == info->input_count &&
           (type_of(node) == info->result || (op == MOP_I32_OR && type_of(node) == REFERENCE));
}

static bool comparison_is_typed(const struct node *node)
{
    wasm_type compared = node->operation.type;
    if (compared == WASM_I32 && input_type(node, 0) == REFERENCE)
        return node->operation.condition <= COND_NE && input_type(node, 1) == REFERENCE;
    return takes(node, 0, compared) && takes(node, 1, compared);
}

static bool address_is_typed(const struct node *access)
{
    bool has_base = node_has(access, HAS_BASE);
    wasm_type index = node_has(access, IS_MEMORY64) ? WASM_I64 : WASM_I32, base = input_type(access, 0);
    if (node_has(access, HAS_INDEX) && input_type(access, has_base) != index)
        return false;
    if (!has_base || node_has(access, IN_OBJECT))
        return !has_base || base == REFERENCE;
    /* Shapes, and tables of them, have 32-bit addresses. */
    return base == WASM_I64 || (base == WASM_I32 && access->operation.alias == ALIAS_IMMUTABLE);
}

/* Whether memory of this form is loaded into a value of this type, or stored from one. */
static bool fits_form(wasm_type value, enum machine_type form)
{
    switch (form) {
    case MT_I32: return value == WASM_I32 || value == WASM_I64 || value == REFERENCE;
    case MT_U8:
    case MT_U16:
    case MT_S8:
    case MT_S16: return value == WASM_I32 || value == WASM_I64;
    case MT_S8_TO_I64:
    case MT_S16_TO_I64:
    case MT_S32_TO_I64: return value == WASM_I64;
    default: return value == (form > MT_V128 ? WASM_V128 : form);
    }
}

static bool access_is_typed(const struct node *access)
{
    uint32_t last = operation_address_inputs(&access->operation);
    if (access->inputs.count != last + !node_is(access, DO_LOAD) || !address_is_typed(access))
        return false;
    wasm_type value = node_is(access, DO_LOAD) ? type_of(access) : input_type(access, last);
    if (node_is(access, DO_LOAD_LANE) || node_is(access, DO_STORE_LANE))
        return value == WASM_V128;
    if (node_is(access, DO_STORE) && node_has(access, IN_OBJECT) &&
        node_has(access, STORES_REFERENCE) != (value == REFERENCE))
        return false;
    return fits_form(value, access->operation.type) && (value != REFERENCE || access->operation.alias != ALIAS_MEMORY);
}

static bool builtin_is_typed(const struct node *node)
{
    const char *parameter = builtins[node->operation.builtin].signature;
    EACH_INPUT(i, node) {
        wasm_type given = input_type(node, i);
        if (*parameter++ != (given == REFERENCE ? 'r' : 'n') || wasm_machine_type(given) != node->operation.bytes[i])
            return false;
    }
    return *parameter == ':';
}

static bool call_is_typed(const struct graph *graph, const struct node *call)
{
    const struct wasm_signature *signature = call_signature(graph, call);
    uint32_t count = signature->parameter_count;
    return takes_list(call, signature->parameters, count) &&
           (node_is(call, IR_CALL) ? call->inputs.count == count : input_type(call, count) == REFERENCE);
}

static bool result_is_typed(const struct graph *graph, const struct node *result)
{
    const struct wasm_signature *signature = call_signature(graph, node_input(result, 0));
    return result->operation.place < signature->result_count &&
           type_of(result) == erased(signature->results[result->operation.place]);
}

static bool return_is_typed(const struct graph *graph, const struct node *node)
{
    const struct wasm_signature *own = wasm_function_signature(graph->module->wasm, graph->function->index);
    return node->inputs.count == own->result_count && takes_list(node, own->results, own->result_count);
}

static bool is_typed(const struct graph *graph, const struct node *node)
{
    switch (node->operation.code) {
    case DO_MACHINE: return machine_op_is_typed(node);
    case DO_COMPARE:
    case DO_CHECK:
    case IR_BRANCH: return comparison_is_typed(node);
    case DO_SELECT:
        return comparison_is_typed(node) && input_type(node, 2) == type_of(node) &&
               input_type(node, 3) == type_of(node);
    case DO_LOAD:
    case DO_STORE:
    case DO_LOAD_LANE:
    case DO_STORE_LANE: return access_is_typed(node);
    case DO_BULK:
    case DO_BUILTIN: return builtin_is_typed(node);
    case DO_TEST_TYPE:
    case DO_CHECK_TYPE:
    case IR_BRANCH_TYPE:
    case IR_NEXT_OBJECT:
    case IR_THROW: return takes_only(node, REFERENCE);
    case DO_NEW_ARRAY:
    case IR_SWITCH: return takes_only(node, WASM_I32);
    case IR_PHI:
    case IR_SUM: return takes_only(node, type_of(node));
    case IR_CALL:
    case IR_CALL_REFERENCE: return call_is_typed(graph, node);
    case IR_RESULT: return result_is_typed(graph, node);
    case IR_RETURN: return return_is_typed(graph, node);
    case IR_TO_BASELINE: return true; /* Each value is stored as its own type. */
    default: return node->inputs.count == 0;
    }
}

void graph_check_types(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        for (const struct node *node = block->first; node; node = node->next) {
            if (!is_typed(graph, node))
                arena_fail(graph->arena, FAULT_INTERNAL, "v%u, a %s, has an input of the wrong type", node->id,
                           node_name(node));
        }
    }
}
