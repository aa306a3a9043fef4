#include "runtime/jit/optimizer/ir/fold.h"

#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/field.h"

struct node *fold_narrowest(struct graph *graph, struct node *value)
{
    wasm_type type = value->operation.result;
    if (node_is(value, IR_CONSTANT))
        return value;
    if (value->facts.kinds == MAY_BE_NULL)
        return graph_constant(graph, type, 0);
    if ((type == WASM_I32 || type == WASM_I64) && facts_is_single(value->facts))
        return graph_constant(graph, type, (uint64_t)value->facts.min);
    return value;
}

/* Conditions. */

static bool is_zero(const struct node *node)
{
    return node_is(node, IR_CONSTANT) && node_bits(node) == 0;
}

/* A new object is none of the values that there were before the function began. */
static bool is_newer(const struct node *a, const struct node *b)
{
    return node_is_allocation(a) && (node_is_allocation(b) || node_is(b, IR_PARAMETER) || node_is(b, IR_CONSTANT));
}

bool fold_may_be_same_object(const struct node *a, const struct node *b)
{
    return a == b || (!is_newer(a, b) && !is_newer(b, a) && (facts_orderings(a->facts, b->facts) & ORDER_EQUAL));
}

enum outcome fold_decide(const struct graph *graph, const struct node *test, const struct node *a, const struct node *b,
                         unsigned orderings)
{
    const struct operation *operation = &test->operation;
    if (node_tests_type(test))
        return facts_decide_type(graph->module, a->facts, operation);
    bool holds = false;
    if (node_is(a, IR_CONSTANT) && node_is(b, IR_CONSTANT))
        return evaluate_comparison(operation, node_bits(a), node_bits(b), &holds) ? holds : OUTCOME_UNKNOWN;
    unsigned wanted = orderings_of_condition(operation->condition);
    if (!wanted || machine_type_is_vector_class(operation->type))
        return OUTCOME_UNKNOWN;
    orderings &= a == b ? ORDER_EQUAL : facts_orderings(a->facts, b->facts);
    if (node_is_reference(a) && !fold_may_be_same_object(a, b))
        orderings &= ~ORDER_EQUAL;
    return !(orderings & wanted) ? OUTCOME_FALSE : orderings & ~wanted ? OUTCOME_UNKNOWN : OUTCOME_TRUE;
}

enum outcome fold_decide_node(const struct graph *graph, const struct node *node)
{
    if (node_tests_type(node))
        return fold_decide(graph, node, node_input(node, 0), NULL, ANY_ORDER);
    return node_compares(node) ? fold_decide(graph, node, node_input(node, 0), node_input(node, 1), ANY_ORDER)
                               : OUTCOME_UNKNOWN;
}

struct node *fold_outcome_value(struct graph *graph, const struct node *node, enum outcome outcome)
{
    if (node_is(node, DO_SELECT))
        return node_input(node, outcome == OUTCOME_TRUE ? 2 : 3);
    return graph_constant(graph, WASM_I32, outcome == OUTCOME_TRUE);
}

static void set_comparison(struct node *node, enum machine_type type, enum condition condition, struct node *a,
                           struct node *b)
{
    node->operation.type = type;
    node->operation.condition = condition;
    node->inputs.items[0] = a;
    node->inputs.items[1] = b;
}

static void branch_on_type(struct graph *graph, struct node *branch, const struct node *test, bool negated)
{
    uint16_t flags = branch->operation.flags;
    branch->operation = test->operation;
    branch->operation.code = IR_BRANCH_TYPE;
    branch->operation.result = WASM_BOTTOM;
    branch->operation.flags |= flags;
    node_set_inputs(graph, branch, test->inputs.items, 1);
    if (negated) {
        struct edge *edges = branch->block->successors.items, first = edges[0];
        edges[0] = edges[1];
        edges[1] = first;
    }
}

/* Comparing a test's outcome with 0 or 1 is that test, or its opposite. */
static bool absorb_test(struct graph *graph, struct node *node)
{
    enum condition condition = node->operation.condition;
    struct node *a = node_input(node, 0), *b = node_input(node, 1);
    if ((condition != COND_EQ && condition != COND_NE) || !node_is(b, IR_CONSTANT) || node_bits(b) > 1)
        return false;
    bool negated = (condition == COND_EQ) == is_zero(b);
    if (node_is(a, DO_COMPARE)) {
        enum condition inner = a->operation.condition;
        set_comparison(node, a->operation.type, negated ? condition_negate(inner) : inner,
                       fold_narrowest(graph, node_input(a, 0)), fold_narrowest(graph, node_input(a, 1)));
        return true;
    }
    if (node_is(a, DO_TEST_TYPE) && node_is(node, IR_BRANCH) && node->block->successors.count)
        branch_on_type(graph, node, a, negated);
    return false;
}

/* Three-way comparisons, such as (a >= b) - (a <= b) or a < b ? -1 : a != b. */

enum { DEEPEST_THREE_WAY = 3 };

static bool compares_integers(const struct node *node)
{
    return (node_is(node, DO_COMPARE) || node_is(node, DO_SELECT)) && !node_is_reference(node_input(node, 0)) &&
           orderings_of_condition(node->operation.condition) && !machine_type_is_vector_class(node->operation.type);
}

/* The value of an i32 that depends only on the ordering of the two integers that `model` compares. */
static bool value_in_ordering(const struct node *value, const struct node *model, unsigned ordering, unsigned depth,
                              uint64_t *result)
{
    *result = node_bits(value);
    if (value->operation.result != WASM_I32 || depth > DEEPEST_THREE_WAY)
        return false;
    if (node_is(value, DO_MACHINE)) {
        uint64_t a, b;
        return value_in_ordering(node_input(value, 0), model, ordering, depth + 1, &a) &&
               value_in_ordering(node_last_input(value), model, ordering, depth + 1, &b) &&
               !node_has(value, MAY_TRAP) && evaluate_machine(value->operation.machine_op, a, b, result);
    }
    if (!compares_integers(value) || node_input(value, 0) != node_input(model, 0) ||
        node_input(value, 1) != node_input(model, 1))
        return node_is(value, IR_CONSTANT);
    bool holds = orderings_of_condition(value->operation.condition) & ordering;
    *result = holds;
    return node_is(value, DO_COMPARE) ||
           value_in_ordering(node_input(value, holds ? 2 : 3), model, ordering, depth + 1, result);
}

const struct node *fold_three_way_source(const struct node *value)
{
    const struct node *model = value;
    for (unsigned depth = 0; depth < DEEPEST_THREE_WAY && node_is(model, DO_MACHINE); depth++)
        model = node_input(model, 0);
    uint64_t result;
    return compares_integers(model) && value_in_ordering(value, model, ORDER_EQUAL, 0, &result) ? model : NULL;
}

/* One that is compared with a constant is one comparison of a with b. */
static bool absorb_three_way(struct node *node)
{
    const struct node *value = node_input(node, 0), *constant = node_input(node, 1);
    const struct node *model = node_is(constant, IR_CONSTANT) ? fold_three_way_source(value) : NULL;
    unsigned orderings = 0;
    if (!model)
        return false;
    for (unsigned ordering = ORDER_EQUAL; ordering < ANY_ORDER; ordering *= 2) {
        uint64_t result;
        bool holds;
        if (!value_in_ordering(value, model, ordering, 0, &result) ||
            !evaluate_comparison(&node->operation, result, node_bits(constant), &holds))
            return false;
        orderings |= holds ? ordering : 0;
    }
    for (enum condition condition = COND_EQ; condition <= COND_LE_U; condition++) {
        if (orderings_of_condition(condition) == orderings) {
            set_comparison(node, model->operation.type, condition, node_input(model, 0), node_input(model, 1));
            return true;
        }
    }
    return false;
}

/* The i32 that an i64 is the sign extension of, or NULL. */
static struct node *unextended(struct graph *graph, const struct node *value)
{
    if (value->facts.min < INT32_MIN || value->facts.max > INT32_MAX)
        return NULL;
    if (node_is(value, IR_CONSTANT))
        return graph_constant(graph, WASM_I32, node_bits(value));
    return node_extends_i32(value) ? node_input(value, 0) : NULL;
}

static bool narrow_comparison(struct graph *graph, struct node *node)
{
    if (node->operation.type != MT_I64 || !orderings_of_condition(node->operation.condition))
        return false;
    struct node *a = unextended(graph, node_input(node, 0)), *b = a ? unextended(graph, node_input(node, 1)) : NULL;
    if (b)
        set_comparison(node, MT_I32, node->operation.condition, a, b);
    return b;
}

static struct node *fold_condition(struct graph *graph, struct node *node)
{
    for (bool changed = true; changed && node_compares(node);) {
        struct node *a = node_input(node, 0), *b = node_input(node, 1);
        if (node_is(a, IR_CONSTANT) && !node_is(b, IR_CONSTANT))
            set_comparison(node, node->operation.type, condition_swap(node->operation.condition), b, a);
        changed = absorb_test(graph, node) ||
                  (node_compares(node) && (absorb_three_way(node) || narrow_comparison(graph, node)));
    }
    enum outcome outcome = node_has_value(node) ? fold_decide_node(graph, node) : OUTCOME_UNKNOWN;
    if (outcome != OUTCOME_UNKNOWN)
        return fold_outcome_value(graph, node, outcome);
    if (node_is(node, DO_SELECT)) {
        struct node *yes = node_input(node, 2), *no = node_input(node, 3);
        node->facts = facts_both(node->facts, facts_either(yes->facts, no->facts));
        return yes == no ? yes : node;
    }
    if (node_has_value(node))
        node->facts = facts_range(0, 1);
    if (node_is(node, DO_COMPARE) && node->operation.type == MT_I32 && node->operation.condition == COND_NE) {
        struct node *a = node_input(node, 0);
        if (is_zero(node_input(node, 1)) && !node_is_reference(a) && a->facts.min >= 0 && a->facts.max <= 1)
            return a;
    }
    return node;
}

/* Loads and stores. */

static struct facts facts_of_load(const struct node *load)
{
    if (node_loads_header(load))
        return facts_range(node_input(load, 0)->facts.min, node_input(load, 0)->facts.max);
    if (node_has(load, IS_LENGTH))
        return facts_range(0, INT32_MAX);
    switch (load->operation.type) {
    case MT_U8: return facts_range(0, UINT8_MAX);
    case MT_U16: return facts_range(0, UINT16_MAX);
    case MT_S8:
    case MT_S8_TO_I64: return facts_range(INT8_MIN, INT8_MAX);
    case MT_S16:
    case MT_S16_TO_I64: return facts_range(INT16_MIN, INT16_MAX);
    case MT_S32_TO_I64: return facts_range(INT32_MIN, INT32_MAX);
    case MT_I32: return load->operation.result == WASM_I64 ? facts_range(0, UINT32_MAX) : load->facts;
    default: return load->facts;
    }
}

static void fold_index(struct node *access)
{
    struct operation *operation = &access->operation;
    uint32_t at = node_has(access, HAS_BASE);
    if (!node_has(access, HAS_INDEX) || !node_is(node_input(access, at), IR_CONSTANT))
        return;
    uint64_t index = node_bits(node_input(access, at));
    if (index > GIB || (index << operation->shift) + (uint64_t)operation->offset > GIB)
        return;
    operation->offset += (int32_t)(index << operation->shift);
    operation->shift = 0;
    operation->flags &= ~HAS_INDEX;
    for (access->inputs.count--; at < access->inputs.count; at++)
        access->inputs.items[at] = access->inputs.items[at + 1];
}

static struct node *fold_access(struct graph *graph, struct node *access)
{
    fold_index(access);
    struct node *base = node_has(access, HAS_BASE) ? node_input(access, 0) : NULL;
    if (base && node_has(access, IN_OBJECT) && !(base->facts.kinds & MAY_BE_NULL)) {
        access->operation.flags &= ~MAY_TRAP;
        access->operation.trap = 0;
    }
    if (!node_is(access, DO_LOAD))
        return access;
    access->facts = facts_both(access->facts, facts_of_load(access));
    struct node *value = base ? field_initial_value(graph, access, base) : NULL;
    return !value ? access : node_is(base, IR_CONSTANT) ? value : field_as_loaded(graph, access, value);
}

/* Calls. */

static void fold_callee(const struct graph *graph, struct node *call)
{
    const struct node *callee = node_last_input(call);
    gc_ref ref = {(uint32_t)node_bits(callee)};
    if (!node_is(callee, IR_CONSTANT) || !ref_is_static(ref) || object_shape(ref)->kind != SHAPE_FUNCTION)
        return;
    const struct function *function = object_at(ref, 0);
    if (function->module != graph->module ||
        !module_shape_has_type(graph->module, object_shape(ref), call->operation.signature))
        return;
    call->operation.code = IR_CALL;
    call->operation.callee = function->index;
    call->inputs.count--;
}

/* An array that is filled with zeros is a plain new one. */
static void fold_builtin(struct graph *graph, struct node *node)
{
    enum builtin builtin = node->operation.builtin;
    if (builtin != BUILTIN_ARRAY_NEW_FILLED && builtin != BUILTIN_ARRAY_NEW_FILLED_REF)
        return;
    if (!is_zero(node_input(node, 2)) || !is_zero(node_last_input(node)))
        return;
    const struct shape *shape = low_pointer((uint32_t)node_bits(node_input(node, 0)));
    node->operation =
        (struct operation){.code = DO_NEW_ARRAY, .shift = shape->element_shift, .result = node->operation.result};
    node->operation.shape = low_address(shape);
    node_set_inputs(graph, node, &node->inputs.items[1], 1);
}

static struct node *fold_by_code(struct graph *graph, struct node *node)
{
    switch (node->operation.code) {
    case DO_MACHINE: return fold_machine(graph, node);
    case DO_LOAD:
    case DO_STORE: return fold_access(graph, node);
    case DO_NEW_STRUCT:
    case DO_NEW_ARRAY: node->facts = facts_of_shape(node->operation.shape); return node;
    case DO_BULK:
    case DO_BUILTIN: fold_builtin(graph, node); return node;
    case IR_CALL_REFERENCE: fold_callee(graph, node); return node;
    default: return node_compares(node) || node_tests_type(node) ? fold_condition(graph, node) : node;
    }
}

struct node *fold_node(struct graph *graph, struct node *node)
{
    EACH_INPUT(i, node)
        node->inputs.items[i] = fold_narrowest(graph, node_input(node, i));
    struct node *value = fold_by_code(graph, node);
    return value == node && node_has(node, MAY_TRAP) ? node : fold_narrowest(graph, value);
}
