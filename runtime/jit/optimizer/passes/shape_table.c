/* An interpreter for graphs, which runs a function on an object of which only the shape is known. */
#include "runtime/jit/optimizer/passes/shape_table.h"

#include "runtime/jit/optimizer/builder/build.h"
#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

#include <stdalign.h>

enum { MOST_STEPS = 2000, MOST_BODIES = 6, LARGEST_BODY = 600, MOST_SHAPES = 1 << 13, MOST_PHIS = 16 };

/* Stands for the object. It is in the heap, so nothing can be read from it. */
#define THE_OBJECT ((uint64_t)HEAP_START)

enum ending { GOES_ON, RETURNS, TRAPPED, UNKNOWABLE };

struct body {
    struct graph graph;
    uint64_t *values; /* By node id. */
    bool is_running;
};

struct interpreter {
    struct arena arena;
    const struct module *module;
    const _Atomic uint32_t *interrupt;
    int64_t work; /* Of building the bodies, and of all runs. */
    struct body bodies[MOST_BODIES];
    unsigned body_count;
    uint32_t shape;
    int steps_left;
    uint64_t result;
    enum trap trap;

    struct function *function;
    struct shape_table *table;
};

static struct body *body_of(struct interpreter *interpreter, uint32_t index)
{
    const struct wasm_function *source = &interpreter->module->wasm->functions[index];
    for (struct body *body = interpreter->bodies; body < interpreter->bodies + interpreter->body_count; body++) {
        if (body->graph.function->index == index)
            return body;
    }
    if (interpreter->body_count == MOST_BODIES || source->import != WASM_NO_INDEX ||
        source->end_offset - source->code_offset > LARGEST_BODY)
        return NULL;
    struct body *body = &interpreter->bodies[interpreter->body_count++];
    graph_open(&body->graph, &interpreter->arena, &interpreter->module->functions[index], interpreter->interrupt);
    int64_t allowance = body->graph.work_left;
    build_function(&body->graph, 0);
    flow_analyze(&body->graph);
    interpreter->work += allowance - body->graph.work_left;
    body->values = ARENA_ARRAY(&interpreter->arena, uint64_t, body->graph.node_count);
    return body;
}

static uint64_t value_in(const struct body *body, const struct node *node)
{
    return node_is(node, IR_CONSTANT) ? node_bits(node) : body->values[node->id];
}

static enum ending trap_with(struct interpreter *interpreter, enum trap trap)
{
    interpreter->trap = trap;
    return TRAPPED;
}

/* The object may be any object of its shape, so it can be told only from null. */
static bool test_holds(const struct interpreter *interpreter, const struct node *node, const uint64_t *inputs,
                       bool *holds)
{
    bool is_object = node_is_reference(node_input(node, 0)) && inputs[0] == THE_OBJECT;
    if (node_tests_type(node)) {
        struct facts facts = is_object ? facts_of_shape(interpreter->shape) : facts_of_constant(WASM_ANYREF, inputs[0]);
        enum outcome outcome = facts_decide_type(interpreter->module, facts, &node->operation);
        *holds = outcome == OUTCOME_TRUE;
        return outcome != OUTCOME_UNKNOWN;
    }
    if (node_is_reference(node_input(node, 0)) && inputs[0] && inputs[1] && (is_object || inputs[1] == THE_OBJECT))
        return false;
    return evaluate_comparison(&node->operation, inputs[0], inputs[1], holds);
}

static enum ending run(struct interpreter *interpreter, uint32_t function, const uint64_t *arguments);

/* The value of a terminator is the number of the successor that it goes to. */
static enum ending run_test(struct interpreter *interpreter, const struct node *node, const uint64_t *inputs,
                            uint64_t *value)
{
    bool holds = false;
    if (!test_holds(interpreter, node, inputs, &holds))
        return UNKNOWABLE;
    if (node_has(node, MAY_TRAP) && !holds)
        return trap_with(interpreter, node->operation.trap);
    *value = node_is(node, DO_SELECT) ? inputs[holds ? 2 : 3] : node_has_value(node) ? holds : !holds;
    return GOES_ON;
}

static enum ending run_node(struct interpreter *interpreter, struct body *body, const struct node *node,
                            const uint64_t *arguments)
{
    uint64_t inputs[MOST_TABLE_PARAMETERS] = {0}, *value = &body->values[node->id];
    if (node->inputs.count > COUNT_OF(inputs) || node->operation.result == WASM_V128 || --interpreter->steps_left < 0)
        return UNKNOWABLE;
    EACH_INPUT(i, node)
        inputs[i] = value_in(body, node_input(node, i));
    if (node_compares(node) || node_tests_type(node))
        return run_test(interpreter, node, inputs, value);
    /* A shape that no object has may hold null where its type allows none. */
    if (node_has(node, IN_OBJECT) && !inputs[0])
        return trap_with(interpreter, node_has(node, MAY_TRAP) ? node->operation.trap : TRAP_NULL_ARRAY);
    enum ending ending;
    switch (node->operation.code) {
    case IR_PARAMETER: *value = arguments[node->operation.place]; return GOES_ON;
    case IR_RESULT: *value = interpreter->result; return node->operation.place ? UNKNOWABLE : GOES_ON;
    case IR_POLL:
    case IR_JUMP: return GOES_ON;
    case IR_SWITCH: *value = block_case(node->block, inputs[0]); return GOES_ON;
    case IR_TRAP: return trap_with(interpreter, node->operation.trap);
    case IR_RETURN: interpreter->result = inputs[0]; return node->inputs.count > 1 ? UNKNOWABLE : RETURNS;
    case IR_CALL:
        ending = run(interpreter, node->operation.callee, inputs);
        return ending == RETURNS && !node_has(node, IS_TAIL_CALL) ? GOES_ON : ending;
    default:
        if (node_loads_header(node) && inputs[0] == THE_OBJECT) {
            *value = interpreter->shape;
            return GOES_ON;
        }
        return evaluate_operation(&node->operation, inputs[0], inputs[1], value) ? GOES_ON : UNKNOWABLE;
    }
}

static bool run_phis(struct body *body, const struct block *from, const struct block *to)
{
    uint64_t values[MOST_PHIS];
    unsigned count = 0;
    EACH_PHI(phi, to) {
        if (count == MOST_PHIS)
            return false;
        values[count++] = value_in(body, phi_input_from(phi, from));
    }
    const struct node *phi = to->first;
    for (unsigned i = 0; i < count; i++, phi = phi->next)
        body->values[phi->id] = values[i];
    return true;
}

static enum ending run(struct interpreter *interpreter, uint32_t function, const uint64_t *arguments)
{
    struct body *body = body_of(interpreter, function);
    if (!body || body->is_running)
        return UNKNOWABLE;
    graph_spend(&body->graph, 1);
    body->is_running = true;
    enum ending ending = GOES_ON;
    for (const struct block *block = body->graph.entry; ending == GOES_ON;) {
        for (const struct node *node = block_body(block); node && ending == GOES_ON; node = node->next)
            ending = run_node(interpreter, body, node, arguments);
        if (ending != GOES_ON)
            break;
        const struct block *next = block_successor(block, (uint32_t)body->values[block->last->id]);
        ending = run_phis(body, block, next) ? GOES_ON : UNKNOWABLE;
        block = next;
    }
    body->is_running = false;
    return ending;
}

static enum ending run_on(struct interpreter *interpreter, uint64_t object)
{
    uint64_t arguments[MOST_TABLE_PARAMETERS];
    memcpy(arguments, interpreter->table->arguments, sizeof arguments);
    arguments[interpreter->table->object] = object;
    interpreter->steps_left = MOST_STEPS;
    enum ending ending = run(interpreter, interpreter->function->index, arguments);
    interpreter->work += MOST_STEPS - interpreter->steps_left;
    return ending;
}

static bool fill_entry(struct interpreter *interpreter, uint32_t *entry)
{
    enum ending ending = run_on(interpreter, THE_OBJECT);
    *entry = ending == TRAPPED ? table_entry_for_trap(interpreter->trap) : (uint32_t)interpreter->result;
    if (ending == TRAPPED)
        interpreter->table->traps |= (uint32_t)1 << interpreter->trap;
    return ending == TRAPPED || (ending == RETURNS && !table_entry_traps(*entry) && *entry != THE_OBJECT);
}

static void fill_table(void *context)
{
    struct interpreter *interpreter = context;
    struct shape_table *table = interpreter->table;
    if (run_on(interpreter, 0) != TRAPPED)
        return;
    table->null_trap = interpreter->trap;
    for (uint32_t i = 0; i < table->shape_count; i++) {
        interpreter->shape = table->first_shape + i * SHAPE_SIZE;
        if (!fill_entry(interpreter, &table->entries[i]))
            return;
    }
    table->exists = true;
}

static const struct shape_table *make_table(struct graph *graph, struct function *function,
                                            const struct shape_table *wanted, struct facts shapes)
{
    uint32_t count = (uint32_t)(shapes.max - shapes.min) / SHAPE_SIZE + 1;
    size_t size = sizeof *wanted + count * sizeof *wanted->entries;
    struct interpreter *interpreter = ARENA_NEW(&graph->scratch, struct interpreter);
    *interpreter = (struct interpreter){.arena = arena_open(graph->arena->budget),
                                        .module = graph->module,
                                        .interrupt = graph->interrupt,
                                        .function = function};
    struct shape_table *draft = interpreter->table = arena_alloc(&graph->scratch, size);
    *draft = *wanted;
    draft->first_shape = (uint32_t)shapes.min;
    draft->shape_count = count;
    struct fault *ignored = ARENA_NEW(&graph->scratch, struct fault);
    bool finished = arena_run(&interpreter->arena, fill_table, interpreter, ignored);
    for (unsigned i = 0; i < interpreter->body_count; i++)
        arena_close(&interpreter->bodies[i].graph.scratch);
    arena_close(&interpreter->arena);
    graph->table_work_left -= interpreter->work;

    size = draft->exists ? size : sizeof *draft;
    struct shape_table *table =
        finished ? static_alloc(&function->module->statics, size, alignof(struct shape_table)) : NULL;
    if (!table)
        return NULL;
    memcpy(table, draft, size);
    table->next = function->shape_tables;
    while (!atomic_compare_exchange_weak(&function->shape_tables, &table->next, table))
        ;
    return table->exists ? table : NULL;
}

bool shape_table_is_ruled_out(const struct function *function)
{
    const struct shape_table *latest = function->shape_tables;
    return latest && !latest->exists && !latest->next;
}

const struct shape_table *shape_table_for(struct graph *graph, const struct node *call, uint32_t object)
{
    struct function *function = &graph->module->functions[call->operation.callee];
    struct shape_table wanted = {.object = object};
    EACH_INPUT(i, call)
        wanted.arguments[i] = i == object ? 0 : node_bits(node_input(call, i));
    for (const struct shape_table *table = function->shape_tables; table && graph->table_work_left > 0;
         table = table->next) {
        graph->table_work_left--;
        if (table->object == object && memcmp(table->arguments, wanted.arguments, sizeof wanted.arguments) == 0)
            return table->exists ? table : NULL;
    }
    wasm_type type = wasm_function_signature(graph->module->wasm, function->index)->parameters[object];
    struct facts shapes = facts_of_type(graph->module, type);
    if (graph->table_work_left <= 0 || (shapes.kinds & MAY_BE_I31) ||
        shapes.max - shapes.min > MOST_SHAPES * SHAPE_SIZE)
        return NULL;
    return make_table(graph, function, &wanted, shapes);
}
