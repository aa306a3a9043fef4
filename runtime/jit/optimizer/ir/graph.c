#include "runtime/jit/optimizer/ir/graph.h"

/* These bound time, in steps of about a node's visit, and memory for functions of any shape. */
enum { BASIC_MEMORY = 24 << 20, MEMORY_PER_BYTE = 200 };
enum { BASIC_WORK = 6000000, WORK_PER_BYTE = 300, NODE_WORK = 8, BLOCK_WORK = 8, TABLE_WORK = 20000000 };

const uint8_t ir_effects[IR_CODE_COUNT] = {
#define X(code, name, effects) effects,
    OPERATIONS(X) IR_OPERATIONS(X)
#undef X
};

void graph_open(struct graph *graph, struct arena *arena, struct function *function, const _Atomic uint32_t *interrupt)
{
    const struct wasm_function *source = &function->module->wasm->functions[function->index];
    *graph = (struct graph){
        .arena = arena,
        .scratch = arena_open_beside(arena),
        .module = function->module,
        .function = function,
        .interrupt = interrupt,
        .table_work_left = TABLE_WORK,
        .epoch = 1,
        .has_allocations = true,
        .most_memory = BASIC_MEMORY + (size_t)MEMORY_PER_BYTE * (source->end_offset - source->code_offset),
        .work_left = BASIC_WORK + (int64_t)WORK_PER_BYTE * (source->end_offset - source->code_offset),
    };
    graph->emitter = emitter_new(arena, function, CODE_OPTIMIZED);
    graph->entry = block_new(graph);
    graph->entry->frequency = 1;
}

void graph_decline(struct graph *graph)
{
    if (*graph->interrupt)
        arena_fail(graph->arena, *graph->interrupt, "interrupted");
    arena_fail(graph->arena, FAULT_LIMIT, "function %u is too complex to optimise", graph->function->index);
}

/* Nodes. */

struct operand node_arrival(const struct node *node)
{
    const struct operation *operation = &node->operation;
    return operation->arrival_reg == NO_REG ? operand_mem(transfer_slot(operation->place))
                                            : operand_reg(operation->arrival_reg);
}

struct node *graph_wide_constant(struct graph *graph, wasm_type type, const uint64_t bits[2])
{
    struct operation operation = {.code = IR_CONSTANT, .result = wasm_is_ref(type) ? WASM_ANYREF : type};
    memcpy(operation.bytes, bits, type == WASM_V128 ? 16 : 8);
    uint64_t hash =
        hash_combine(hash_combine(hash_combine(1, operation.result), bits[0]), type == WASM_V128 ? bits[1] : 0);
    for (;; hash += 2) {
        void **place = map_place(graph->arena, &graph->constants, hash | 1);
        struct node *constant = *place;
        if (constant && operation_equal(&constant->operation, &operation))
            return constant;
        if (!constant) {
            *place = constant = node_new(graph, &operation, NULL, 0, (struct position){0});
            constant->facts = facts_of_constant(type, bits[0]);
            return constant;
        }
    }
}

struct node *graph_constant(struct graph *graph, wasm_type type, uint64_t bits)
{
    bool is_narrow = machine_type_size(wasm_machine_type(type)) == 4;
    return graph_wide_constant(graph, type, (uint64_t[]){is_narrow ? (uint32_t)bits : bits, 0});
}

void node_set_inputs(struct graph *graph, struct node *node, struct node *const *inputs, uint32_t count)
{
    if (count > node->inputs.capacity) {
        node->inputs.items = ARENA_ARRAY(graph->arena, struct node *, count);
        node->inputs.capacity = count;
    }
    for (uint32_t i = 0; i < count; i++)
        node->inputs.items[i] = inputs[i];
    node->inputs.count = count;
}

struct node *node_new(struct graph *graph, const struct operation *operation, struct node *const *inputs,
                      uint32_t count, struct position position)
{
    graph_spend(graph, NODE_WORK + count);
    struct node *node = ARENA_NEW(graph->arena, struct node);
    node->operation = *operation;
    node->id = graph->node_count++;
    node->position = position;
    node->facts = facts_of_type(graph->module, operation->result);
    node_set_inputs(graph, node, inputs, count);
    return node;
}

struct node *node_copy(struct graph *graph, const struct node *node)
{
    struct node *copy = node_new(graph, &node->operation, node->inputs.items, node->inputs.count, node->position);
    copy->facts = node->facts;
    return copy;
}

struct node *node_new_before(struct graph *graph, struct node *anchor, const struct operation *operation,
                             struct node *const *inputs, uint32_t count)
{
    struct node *node = node_new(graph, operation, inputs, count, anchor->position);
    node_insert_before(anchor, node);
    return node;
}

struct node *node_new_phi(struct graph *graph, struct block *block, wasm_type type)
{
    struct node *phi =
        node_new(graph, &(struct operation){.code = IR_PHI, .result = type}, NULL, 0, (struct position){0});
    if (block->first)
        node_insert_before(block->first, phi);
    else
        block_append(block, phi);
    return phi;
}

void node_insert_before(struct node *anchor, struct node *node)
{
    node->block = anchor->block;
    node->next = anchor;
    node->previous = anchor->previous;
    *(anchor->previous ? &anchor->previous->next : &anchor->block->first) = node;
    anchor->previous = node;
}

void node_remove(struct node *node)
{
    *(node->previous ? &node->previous->next : &node->block->first) = node->next;
    *(node->next ? &node->next->previous : &node->block->last) = node->previous;
    node->block = NULL;
}

void node_replace(struct node *node, struct node *replacement)
{
    assert(node_current(replacement) != node);
    node_remove(node);
    node->replacement = replacement;
}

/* Blocks. */

struct block *block_new(struct graph *graph)
{
    graph_spend(graph, BLOCK_WORK);
    struct block *block = ARENA_NEW(graph->arena, struct block);
    block->id = graph->block_count++;
    return block;
}

void block_append(struct block *block, struct node *node)
{
    node->block = block;
    node->next = NULL;
    node->previous = block->last;
    *(block->last ? &block->last->next : &block->first) = node;
    block->last = node;
}

struct node *block_body(const struct block *block)
{
    struct node *node = block->first;
    while (node_is(node, IR_PHI))
        node = node->next;
    return node;
}

struct node *block_find_body(struct graph *graph, const struct block *block)
{
    struct node *node = block->first;
    for (; node_is(node, IR_PHI); node = node->next)
        graph_spend(graph, 1);
    return node;
}

struct node *block_poll(const struct block *block)
{
    struct node *node = block->first;
    while (node && !node_is(node, IR_POLL))
        node = node->next;
    return node;
}

void block_link(struct graph *graph, struct block *from, struct block *to, double probability)
{
    from->jump_index = to->predecessors.count;
    VECTOR_PUSH(graph->arena, &from->successors, (struct edge){to, probability});
    VECTOR_PUSH(graph->arena, &to->predecessors, from);
}

struct block *block_branch_off(struct graph *graph, struct block *from, double probability)
{
    struct block *block = block_new(graph);
    block->frequency = from->frequency * probability;
    block_link(graph, from, block, probability);
    return block;
}

void block_end_in_jump(struct graph *graph, struct block *from, struct block *to)
{
    block_append(from, node_new(graph, &(struct operation){.code = IR_JUMP}, NULL, 0, (struct position){0}));
    block_link(graph, from, to, 1);
}

static void remove_predecessor(struct block *block, uint32_t index)
{
    struct block *moved = VECTOR_POP(&block->predecessors);
    block->predecessors.items[index] = moved;
    moved->jump_index = index;
    EACH_PHI(phi, block) {
        struct node *input = VECTOR_POP(&phi->inputs);
        phi->inputs.items[index] = input;
    }
}

void block_reopen(struct block *block)
{
    uint32_t index = block_ends_in(block, IR_JUMP) ? block->jump_index : 0;
    VECTOR_EACH(edge, &block->successors)
        remove_predecessor(edge->to, index);
    block->successors.count = 0;
    node_remove(block->last);
}

void block_keep_successor(struct graph *graph, struct block *block, uint32_t index)
{
    struct block *kept = block_successor(block, index);
    block_reopen(block);
    block_end_in_jump(graph, block, kept);
}

void block_end_in_trap(struct graph *graph, struct node *node, enum trap trap)
{
    struct block *block = node->block;
    block_reopen(block);
    while (node->block)
        node_remove(block->last);
    block_append(block, node_new(graph, &(struct operation){.code = IR_TRAP, .trap = trap}, NULL, 0, node->position));
}

uint32_t block_move_tail(struct node *first, struct block *to)
{
    struct block *from = first->block;
    uint32_t index = block_ends_in(from, IR_JUMP) ? from->jump_index : 0;
    VECTOR_EACH(edge, &from->successors)
        edge->to->predecessors.items[index] = to;
    __typeof__(to->successors) none = to->successors;
    to->successors = from->successors;
    to->jump_index = from->jump_index;
    to->cases = from->cases;
    from->successors = none;

    from->last = first->previous;
    *(first->previous ? &first->previous->next : &from->first) = NULL;
    uint32_t count = 0;
    for (struct node *node = first, *next; node; node = next, count++) {
        next = node->next;
        block_append(to, node);
    }
    return count;
}

struct block *block_split_before(struct graph *graph, struct node *first)
{
    struct block *tail = block_new(graph);
    tail->frequency = first->block->frequency;
    graph_spend(graph, block_move_tail(first, tail));
    return tail;
}

struct block *block_split_edge(struct graph *graph, struct block *from, uint32_t index)
{
    struct block *to = block_successor(from, index), *between = block_new(graph);
    between->frequency = to->frequency;
    from->successors.items[index].to = between;
    VECTOR_PUSH(graph->arena, &between->predecessors, from);
    to->predecessors.count = 0;
    block_end_in_jump(graph, between, to);
    /* A landing pad stays the direct successor of its call. */
    if (node_is(to->first, IR_CAUGHT)) {
        struct node *caught = to->first;
        node_remove(caught);
        node_insert_before(between->last, caught);
    }
    return between;
}

struct block *block_gather_predecessors(struct graph *graph, struct block *block, const block_list *gathered)
{
    struct block *front = block_new(graph);
    block_end_in_jump(graph, front, block);
    EACH_PHI(phi, block) {
        struct node *part = node_new_before(graph, front->last, &phi->operation, NULL, 0);
        part->facts = phi->facts;
        EACH_BLOCK(from, gathered)
            VECTOR_PUSH(graph->arena, &part->inputs, phi_input_from(phi, from));
        VECTOR_PUSH(graph->arena, &phi->inputs, part);
        graph_spend(graph, gathered->count);
    }
    EACH_BLOCK(from, gathered) {
        block_reopen(from);
        block_end_in_jump(graph, from, front);
    }
    return front;
}
