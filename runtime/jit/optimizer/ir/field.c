#include "runtime/jit/optimizer/ir/field.h"

#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/fold.h"

static int64_t end_of(const struct node *access)
{
    return (int64_t)access->operation.offset + machine_type_size(access->operation.type);
}

bool field_lies_within(const struct node *access, const struct node *allocation)
{
    if (node_is(allocation, DO_NEW_STRUCT))
        return end_of(access) <= allocation->operation.size;
    int64_t least_length = MAX(node_input(allocation, 0)->facts.min, 0);
    return access->operation.offset >= ARRAY_DATA_OFFSET &&
           end_of(access) <= ARRAY_DATA_OFFSET + (least_length << allocation->operation.shift);
}

bool field_accesses_agree(const struct node *a, const struct node *b)
{
    if (end_of(a) <= b->operation.offset || end_of(b) <= a->operation.offset)
        return true;
    return a->operation.offset == b->operation.offset && end_of(a) == end_of(b) &&
           a->operation.alias == b->operation.alias && node_is_like(field_value_of(a), field_value_of(b));
}

struct node *field_initial_value(struct graph *graph, const struct node *load, const struct node *object)
{
    uint64_t bits[2];
    if (node_has(load, HAS_INDEX))
        return NULL;
    if (node_is(object, IR_CONSTANT))
        return evaluate_load(&load->operation, node_bits(object), 0, bits)
                   ? graph_wide_constant(graph, load->operation.result, bits)
                   : NULL;
    if (!node_is_allocation(object) || load->operation.alias != ALIAS_IMMUTABLE || node_loads_header(load))
        return NULL;
    if (node_has(load, IS_LENGTH))
        return node_is(object, DO_NEW_ARRAY) ? node_input(object, 0) : NULL;
    for (const struct node *store = object->next; node_is(store, DO_STORE) && node_has(store, INITIALIZES);
         store = store->next) {
        graph_spend(graph, 1);
        if (store->operation.offset == load->operation.offset)
            return node_is_like(node_last_input(store), load) ? node_last_input(store) : NULL;
    }
    return graph_constant(graph, load->operation.result, 0);
}

struct operation field_initializing_store(const struct node *store)
{
    struct operation operation = store->operation;
    operation.flags = (operation.flags & ~(MAY_TRAP | NEVER_IN_HEAP)) | INITIALIZES | NEEDS_NO_BARRIER;
    return operation;
}

struct node *field_as_loaded(struct graph *graph, struct node *load, struct node *stored)
{
    struct operation cut = {.code = DO_MACHINE, .result = load->operation.result};
    bool is_wide = cut.result == WASM_I64;
    unsigned size = machine_type_size(load->operation.type);
    if (size >= machine_type_size(node_machine_type(load)))
        return stored;
    struct node *inputs[] = {stored, graph_constant(graph, cut.result, ((uint64_t)1 << 8 * size) - 1)};
    switch (load->operation.type) {
    case MT_S8: cut.machine_op = MOP_I32_EXTEND8_S; break;
    case MT_S16: cut.machine_op = MOP_I32_EXTEND16_S; break;
    case MT_S8_TO_I64: cut.machine_op = MOP_I64_EXTEND8_S; break;
    case MT_S16_TO_I64: cut.machine_op = MOP_I64_EXTEND16_S; break;
    case MT_S32_TO_I64: cut.machine_op = MOP_I64_EXTEND32_S; break;
    default: cut.machine_op = is_wide ? MOP_I64_AND : MOP_I32_AND; break;
    }
    return node_new_before(graph, load, &cut, inputs, machine_ops[cut.machine_op].input_count);
}
