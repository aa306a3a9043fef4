/* Redundant load elimination. Forwards what was stored or loaded to later loads of the same place.
 *
 * A load is tried if an access to its place, or the making of its object, dominates it. A search goes back from it
 * along every path, and succeeds if each leads to a value before anything that may write there.
 *
 * An element that a loop's counter picks may have been left by the turn before. So the search goes on past the loop's
 * header, with the index that each way in would give. That is predictive commoning. */
#include "runtime/jit/optimizer/ir/field.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/ir/ssa.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { LONGEST_SEARCH = 1000, MOST_TERMS = 3, MOST_WAYS_IN = 4 };

#define LEAST_LOOP_IMPORTANCE 0.2

struct access {
    struct node *node;
    struct access *hidden; /* An earlier one with the same hash. */
};

/* The value that the place holds at the end of a block. */
struct sighting {
    struct block *block;
    struct node *value;
};

struct forwarder {
    struct graph *graph;
    struct ssa ssa;
    struct map accesses;
    block_list pending;
    VECTOR(struct sighting) sightings;
    int steps_left;
    bool takes_any_load;
    const struct node *cover; /* The access that dominates the load at hand, or NULL. */
    struct node *carried;     /* If not NULL, the phi that stands for the value at the start of its block. */
};

/* An element's index, as a node plus a constant. The node is NULL if the index is known. */
struct subscript {
    const struct node *root;
    uint32_t addend;
};

static bool is_plain_access(const struct node *node)
{
    return (node_is(node, DO_LOAD) || node_is(node, DO_STORE)) && node->operation.alias != ALIAS_IMMUTABLE;
}

static const struct node *base_of(const struct node *access)
{
    return node_has(access, HAS_BASE) ? node_input(access, 0) : NULL;
}

static const struct node *index_of(const struct node *access)
{
    return node_has(access, HAS_INDEX) ? node_input(access, node_has(access, HAS_BASE)) : NULL;
}

static bool differ_only_in_offset(const struct node *a, const struct node *b)
{
    return base_of(a) == base_of(b) && index_of(a) == index_of(b) && a->operation.shift == b->operation.shift;
}

static struct subscript subscript_of(const struct node *element)
{
    const struct operation *access = &element->operation;
    uint32_t folded = (uint32_t)(access->offset - ARRAY_DATA_OFFSET) / machine_type_size(access->type);
    struct subscript subscript = {index_of(element), folded};
    for (unsigned i = 0; i < MOST_TERMS && subscript.root; i++) {
        const struct node *sum = subscript.root;
        if (node_is(sum, IR_CONSTANT))
            subscript = (struct subscript){NULL, subscript.addend + (uint32_t)node_bits(sum)};
        else if (node_is_machine(sum, MOP_I32_ADD) && node_is(node_input(sum, 1), IR_CONSTANT))
            subscript =
                (struct subscript){node_input(sum, 0), subscript.addend + (uint32_t)node_bits(node_input(sum, 1))};
    }
    return subscript;
}

static bool is_same_place(const struct node *a, const struct node *b)
{
    if (a->operation.alias != b->operation.alias ||
        machine_type_size(a->operation.type) != machine_type_size(b->operation.type))
        return false;
    if (!node_has(a, IS_ELEMENT) || !node_has(b, IS_ELEMENT))
        return a->operation.offset == b->operation.offset && differ_only_in_offset(a, b);
    struct subscript first = subscript_of(a), second = subscript_of(b);
    return base_of(a) == base_of(b) && first.root == second.root && first.addend == second.addend;
}

/* What the address is computed from. Before that, it means something else. */
static const struct node *root_of_index(const struct node *access)
{
    return node_has(access, IS_ELEMENT) ? subscript_of(access).root : index_of(access);
}

static bool may_overlap(const struct node *store, const struct node *load)
{
    const struct operation *written = &store->operation, *read = &load->operation;
    if (written->alias != read->alias)
        return false;
    if (node_has(store, IS_ELEMENT) && node_has(load, IS_ELEMENT)) {
        struct subscript first = subscript_of(store), second = subscript_of(load);
        if (first.root == second.root && first.addend != second.addend)
            return false;
    }
    bool same_origin = differ_only_in_offset(store, load);
    if (same_origin || (node_has(load, IN_OBJECT) && !index_of(store) && !index_of(load))) {
        int64_t gap = (int64_t)written->offset - read->offset;
        if (gap >= machine_type_size(read->type) || -gap >= machine_type_size(written->type))
            return false;
    }
    if (same_origin || !node_has(load, IN_OBJECT) || !node_has(store, IN_OBJECT) || base_of(store) == base_of(load))
        return true;
    return !node_has(store, INITIALIZES) && fold_may_be_same_object(base_of(store), base_of(load));
}

static bool builtin_may_write(enum builtin builtin, const struct node *load)
{
    uint32_t effects = builtins[builtin].effects;
    switch (load->operation.alias) {
    case ALIAS_MEMORY:
    case ALIAS_MEMORY_SIZE: return effects & BUILTIN_WRITES_MEMORY;
    case ALIAS_TABLE: return effects & BUILTIN_WRITES_TABLE;
    default: return node_has(load, IS_ELEMENT) && (effects & BUILTIN_WRITES_ARRAY);
    }
}

static bool may_write(const struct node *node, const struct node *load)
{
    if (node_is(node, DO_STORE) || node_is(node, DO_STORE_LANE))
        return may_overlap(node, load);
    return operation_is_builtin(&node->operation) ? builtin_may_write(node->operation.builtin, load)
                                                  : node_is_call(node);
}

/* The value that an access of the load's own place leaves there, if it is of a kind that the load could give. */
static struct node *value_left(struct node *access, const struct node *load)
{
    struct node *value = node_is(access, DO_STORE) ? node_last_input(access) : access;
    bool is_whole = access->operation.type <= MT_V128 && load->operation.type <= MT_V128;
    return node_is_like(value, load) && (is_whole || node_machine_type(load) != MT_V128) ? value : NULL;
}

/* Looks back from `node` to the start of its block. False if nothing there bears on the load. */
static bool look_back(struct forwarder *forwarder, struct node *node, const struct node *load, struct node **value)
{
    const struct node *base = base_of(load), *index = root_of_index(load);
    for (*value = NULL; node; node = node->previous) {
        if (--forwarder->steps_left < 0)
            return true;
        if (forwarder->carried && node_is(node, IR_PHI) && node->block == forwarder->carried->block) {
            *value = forwarder->carried;
            return true;
        }
        if (node == base && node_is_allocation(node) && !index_of(load)) {
            *value = graph_constant(forwarder->graph, load->operation.result, 0);
            return true;
        }
        bool counts = forwarder->takes_any_load || node == forwarder->cover || node_is(node, DO_STORE);
        if (counts && is_plain_access(node) && is_same_place(node, load) && (*value = value_left(node, load)))
            return true;
        if (node == base || node == index || (!node->block->dominator && !node->previous) || may_write(node, load))
            return true;
    }
    return false;
}

static void search_predecessors(struct forwarder *forwarder, const struct block *block)
{
    EACH_BLOCK(predecessor, &block->predecessors) {
        if (!NOTE_OF(forwarder->graph, predecessor))
            VECTOR_PUSH(&forwarder->graph->scratch, &forwarder->pending, predecessor);
        SET_NOTE(forwarder->graph, predecessor, predecessor);
    }
}

static bool search(struct forwarder *forwarder, const struct node *load)
{
    graph_forget_notes(forwarder->graph);
    forwarder->pending.count = forwarder->sightings.count = 0;
    search_predecessors(forwarder, load->block);
    while (forwarder->pending.count) {
        struct sighting sighting = {.block = VECTOR_POP(&forwarder->pending)};
        if (!look_back(forwarder, sighting.block->last, load, &sighting.value)) {
            search_predecessors(forwarder, sighting.block);
            continue;
        }
        if (!sighting.value)
            return false;
        VECTOR_PUSH(&forwarder->graph->scratch, &forwarder->sightings, sighting);
    }
    return true;
}

/* The phis may run though the load is dead, and a new object of another type holds null where it reads. */
static wasm_type merged_type(const struct forwarder *forwarder, const struct node *load)
{
    VECTOR_EACH(sighting, &forwarder->sightings) {
        if (sighting->value->facts.kinds & MAY_BE_NULL)
            return load->operation.result | WASM_NULLABLE_BIT;
    }
    return load->operation.result;
}

static struct node *merged_value(struct forwarder *forwarder, struct node *load)
{
    const struct variable *variable = ssa_variable(&forwarder->ssa, merged_type(forwarder, load));
    struct node *only = forwarder->sightings.items[0].value;
    VECTOR_EACH(sighting, &forwarder->sightings) {
        if (sighting->value != only && sighting->value != load)
            only = NULL;
    }
    if (only && only != load)
        return only;
    VECTOR_EACH(sighting, &forwarder->sightings)
        ssa_define(&forwarder->ssa, variable, sighting->block, sighting->value);
    struct node *value = ssa_value_at_start(&forwarder->ssa, variable, load->block);
    ssa_finish(&forwarder->ssa);
    return value;
}

static struct node *find_value(struct forwarder *forwarder, struct node *load, bool takes_any_load)
{
    struct node *value;
    forwarder->steps_left = LONGEST_SEARCH;
    forwarder->takes_any_load = takes_any_load;
    if (!look_back(forwarder, load->previous, load, &value) && search(forwarder, load))
        value = merged_value(forwarder, load);
    graph_spend(forwarder->graph, (uint32_t)(LONGEST_SEARCH - MAX(forwarder->steps_left, 0)) / 4);
    return value;
}

/* Looking past the other loads on the way needs the fewest phis, so it is tried first. */
static bool try_to_forward(struct forwarder *forwarder, struct node *load)
{
    struct node *value = find_value(forwarder, load, false);
    value = value ? value : find_value(forwarder, load, true);
    if (value)
        node_replace(load, field_as_loaded(forwarder->graph, load, value));
    return value;
}

/* What the element holds as `from` jumps to the header whose phi is `variable`, or NULL. */
static struct node *value_on_way_in(struct forwarder *forwarder, const struct node *load, const struct node *variable,
                                    const struct block *from)
{
    struct graph *graph = forwarder->graph;
    struct operation add = {.code = DO_MACHINE, .machine_op = MOP_I32_ADD, .result = WASM_I32};
    struct node *terms[] = {phi_input_from(variable, from), graph_constant(graph, WASM_I32, subscript_of(load).addend)};
    struct node *probe = node_copy(graph, load);
    probe->inputs.items[1] = node_new(graph, &add, terms, 2, load->position);
    node_insert_before(from->last, probe);
    struct node *value = find_value(forwarder, probe, true);
    /* The search may have come round to the probe, and left it in a phi. */
    if (value)
        node_replace(probe, value);
    else
        node_remove(probe);
    return value;
}

/* The phi of the loop's header that an element of an array from outside the loop is picked by, or NULL. */
static const struct node *induction_variable_of(const struct graph *graph, const struct node *load)
{
    if (!node_has(load, IS_ELEMENT) || !index_of(load) || node_is_reference(load) ||
        block_importance(graph, load->block) < LEAST_LOOP_IMPORTANCE)
        return NULL;
    const struct node *variable = subscript_of(load).root;
    if (!variable || !node_is(variable, IR_PHI) || !block_is_header(variable->block) ||
        variable->block->predecessors.count > MOST_WAYS_IN)
        return NULL;
    const struct block *home = base_of(load)->block;
    return !home || !block_dominates(variable->block, home) ? variable : NULL;
}

static bool try_to_carry(struct forwarder *forwarder, struct node *load)
{
    struct graph *graph = forwarder->graph;
    const struct node *variable = induction_variable_of(graph, load);
    struct node *values[MOST_WAYS_IN];
    if (!variable)
        return false;
    const block_list *ways = &variable->block->predecessors;
    forwarder->cover = NULL;
    for (uint32_t i = 0; i < ways->count; i++) {
        if (!(values[i] = value_on_way_in(forwarder, load, variable, ways->items[i])))
            return false;
    }
    forwarder->carried = node_new_phi(graph, variable->block, load->operation.result);
    node_set_inputs(graph, forwarder->carried, values, ways->count);
    bool is_forwarded = try_to_forward(forwarder, load);
    forwarder->carried = NULL;
    return is_forwarded;
}

static bool visit_access(struct forwarder *forwarder, struct node *node)
{
    struct graph *graph = forwarder->graph;
    const struct node *base = base_of(node), *index = index_of(node);
    uint64_t hash =
        hash_combine(hash_combine((uint32_t)node->operation.offset, base ? base->id : 0), index ? index->id : 0);
    void **place = map_place(&graph->scratch, &forwarder->accesses, hash | 1);
    struct access *earlier = *place;
    while (earlier && !block_dominates(earlier->node->block, node->block))
        earlier = earlier->hidden;
    *place = earlier;
    bool is_covered = earlier && is_same_place(earlier->node, node);
    bool is_new = base && node_is_allocation(base) && !index;
    forwarder->cover = is_covered ? earlier->node : NULL;
    if (node_is(node, DO_LOAD) && (is_covered || is_new) && try_to_forward(forwarder, node))
        return true;
    if (node_is(node, DO_LOAD) && try_to_carry(forwarder, node))
        return true;
    struct access *access = *place = ARENA_NEW(&graph->scratch, struct access);
    *access = (struct access){node, earlier};
    return false;
}

bool pass_eliminate_loads(struct graph *graph)
{
    struct forwarder forwarder = {.graph = graph, .ssa = {.graph = graph}};
    bool changed = false;
    EACH_BLOCK(block, &graph->tree_order) {
        EACH_NODE(node, block) {
            if (is_plain_access(node))
                changed |= visit_access(&forwarder, node);
        }
    }
    return changed;
}
