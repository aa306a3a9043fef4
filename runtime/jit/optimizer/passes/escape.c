/* Partial escape analysis and scalar replacement. An object is held as separate fields for as long as only its own
 * loads and stores use it, and is made just before anything else does, if that is rarer than making it at the start. If
 * nothing else ever does, it is not made at all. Where it is made just as often, waiting still turns its loads and
 * stores into initial values.
 *
 * An object has escaped in a block if it may have on any way there, so where such ways meet others that still need it,
 * it is made at the ends of those others. */
#include "runtime/jit/optimizer/ir/field.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/ir/ssa.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { MOST_FIELDS = 24, LONGEST_ARRAY = 16, MOST_FIELDS_CARRIED = 8 };

#define RARER_SHARE 0.75
#define EQUAL_SHARE 1.001

/* A phi uses a value at the end of the block that it comes from. */
struct use {
    struct node *user;
    uint32_t input;
    struct node *at;
};

struct candidate {
    struct node *object;
    VECTOR(struct use) uses; /* In order, so those of a block are together. */
    bool is_stale;           /* Another object's fields have held it, and it has new uses. */
};

struct field {
    const struct node *access; /* A store, if there is any. */
    const struct variable *variable;
    struct node *value; /* In the block at hand, or NULL if it is as at the start. */
};

/* A block's note, if it is the object's own or the object is live at its start. */
struct passage {
    struct block *block;
    bool escaped_at_start, escaped_at_end;
    struct node *made_before; /* Or NULL. */
    struct node *made;
    uint32_t first_use, use_count;
};

struct analysis {
    struct graph *graph;
    struct ssa ssa;
    struct candidate **candidates; /* By node id, up to `node_count`. */
    uint32_t node_count;

    struct candidate *candidate;
    struct field fields[MOST_FIELDS];
    unsigned field_count;
    VECTOR(struct passage *) passages;
    const struct variable *reference;
};

static bool is_small_allocation(const struct node *node)
{
    if (node_is(node, DO_NEW_ARRAY))
        return node_is(node_input(node, 0), IR_CONSTANT) && node_bits(node_input(node, 0)) <= LONGEST_ARRAY;
    return node_is(node, DO_NEW_STRUCT);
}

static struct candidate *candidate_for(const struct analysis *analysis, const struct node *node)
{
    return node->id < analysis->node_count ? analysis->candidates[node->id] : NULL;
}

static void add_use(struct analysis *analysis, struct node *user, uint32_t input, struct node *at)
{
    struct candidate *candidate = candidate_for(analysis, node_input(user, input));
    if (candidate)
        VECTOR_PUSH(&analysis->graph->scratch, &candidate->uses, {user, input, at});
}

static void find_candidates(struct analysis *analysis)
{
    struct graph *graph = analysis->graph;
    EACH_BLOCK(block, &graph->blocks) {
        for (struct node *node = block_body(block); node; node = node->next) {
            for (uint32_t i = node->inputs.count; i-- > 0;)
                add_use(analysis, node, i, node);
            if (is_small_allocation(node)) {
                analysis->candidates[node->id] = ARENA_NEW(&graph->scratch, struct candidate);
                analysis->candidates[node->id]->object = node;
            }
        }
        if (block_ends_in(block, IR_JUMP)) {
            EACH_PHI(phi, block_successor(block, 0))
                add_use(analysis, phi, block->jump_index, block->last);
        }
    }
}

/* Fields. */

static bool is_field_access(struct use use)
{
    const struct node *user = use.user;
    return (node_is(user, DO_LOAD) || node_is(user, DO_STORE)) && use.input == 0 && node_has(user, IN_OBJECT) &&
           !node_has(user, HAS_INDEX | IS_LENGTH) && !node_loads_header(user);
}

/* Until it escapes, an object is equal to no other value. */
static bool is_identity_test(struct use use)
{
    return node_compares(use.user) && use.input < 2 && node_input(use.user, 0) != node_input(use.user, 1) &&
           !(node_is(use.user, DO_SELECT) && node_is_reference(use.user));
}

static struct field *field_of(struct analysis *analysis, const struct node *access)
{
    for (struct field *field = analysis->fields; field < analysis->fields + analysis->field_count; field++) {
        if (field->access->operation.offset == access->operation.offset)
            return field;
    }
    if (analysis->field_count == MOST_FIELDS)
        return NULL;
    analysis->fields[analysis->field_count] = (struct field){.access = access};
    return &analysis->fields[analysis->field_count++];
}

static bool is_well_formed(const struct analysis *analysis, const struct node *access)
{
    for (unsigned i = 0; i < analysis->field_count; i++) {
        if (!field_accesses_agree(analysis->fields[i].access, access))
            return false;
    }
    return field_lies_within(access, analysis->candidate->object);
}

static bool find_fields(struct analysis *analysis)
{
    analysis->field_count = 0;
    VECTOR_EACH(use, &analysis->candidate->uses) {
        if (!is_field_access(*use))
            continue;
        struct field *field = field_of(analysis, use->user);
        if (!field || !is_well_formed(analysis, use->user))
            return false;
        if (node_is(use->user, DO_STORE))
            field->access = use->user;
    }
    return true;
}

/* Where the object is live, and where it has escaped. */

static struct passage *passage_through(struct analysis *analysis, struct block *block)
{
    struct graph *graph = analysis->graph;
    struct passage *passage = NOTE_OF(graph, block);
    if (!passage) {
        passage = ARENA_NEW(&graph->scratch, struct passage);
        passage->block = block;
        SET_NOTE(graph, block, passage);
        VECTOR_PUSH(&graph->scratch, &analysis->passages, passage);
        graph_spend(graph, 4);
    }
    return passage;
}

static void find_passages(struct analysis *analysis)
{
    const struct candidate *candidate = analysis->candidate;
    for (uint32_t i = 0; i < candidate->uses.count; i++) {
        struct use use = candidate->uses.items[i];
        struct passage *passage = passage_through(analysis, use.at->block);
        if (!passage->use_count++)
            passage->first_use = i;
        if (!passage->made_before && !is_field_access(use) && !is_identity_test(use))
            passage->made_before = use.at;
    }
    for (uint32_t i = 1; i < analysis->passages.count; i++) {
        EACH_BLOCK(predecessor, &analysis->passages.items[i]->block->predecessors)
            passage_through(analysis, predecessor);
    }
}

/* NULL if the object is not live there. In its own block it is made anew. */
static struct passage *passage_after(const struct analysis *analysis, struct edge edge)
{
    return edge.to == analysis->candidate->object->block ? NULL : NOTE_OF(analysis->graph, edge.to);
}

static void spread_escapes(struct analysis *analysis)
{
    VECTOR(struct passage *) pending = {0};
    VECTOR_EACH(passage, &analysis->passages) {
        if (((*passage)->escaped_at_end = (*passage)->made_before))
            VECTOR_PUSH(&analysis->graph->scratch, &pending, *passage);
    }
    while (pending.count) {
        const struct block *block = VECTOR_POP(&pending)->block;
        VECTOR_EACH(edge, &block->successors) {
            struct passage *next = passage_after(analysis, *edge);
            if (!next || next->escaped_at_start)
                continue;
            next->escaped_at_start = next->escaped_at_end = true;
            next->made_before = NULL;
            VECTOR_PUSH(&analysis->graph->scratch, &pending, next);
        }
    }
}

/* Returns how often the object would be made. */
static double place_allocations(struct analysis *analysis)
{
    double frequency = 0;
    VECTOR_EACH(each, &analysis->passages) {
        struct passage *passage = *each;
        struct block *block = passage->block;
        const struct passage *next =
            block_ends_in(block, IR_JUMP) ? passage_after(analysis, block->successors.items[0]) : NULL;
        if (!passage->escaped_at_end && next && next->escaped_at_start)
            passage->made_before = block->last;
        frequency += passage->made_before ? block->frequency : 0;
    }
    return frequency;
}

/* Rewriting. */

static const struct use *uses_in(const struct analysis *analysis, const struct passage *passage)
{
    const struct use *uses = analysis->candidate->uses.items;
    return uses ? uses + passage->first_use : NULL;
}

/* How many of the block's uses come before the object is made. */
static uint32_t virtual_use_count(const struct analysis *analysis, const struct passage *passage)
{
    uint32_t count = 0;
    while (!passage->escaped_at_start && count < passage->use_count &&
           uses_in(analysis, passage)[count].at != passage->made_before)
        count++;
    return count;
}

static void define_variables(struct analysis *analysis)
{
    struct ssa *ssa = &analysis->ssa;
    const struct node *object = analysis->candidate->object;
    analysis->reference = ssa_variable(ssa, object->operation.result);
    for (struct field *field = analysis->fields; field < analysis->fields + analysis->field_count; field++) {
        wasm_type type = field_value_of(field->access)->operation.result;
        field->variable = ssa_variable(ssa, wasm_is_ref(type) ? WASM_ANYREF : type);
        ssa_define(ssa, field->variable, object->block, graph_constant(analysis->graph, type, 0));
    }
    VECTOR_EACH(each, &analysis->passages) {
        struct passage *passage = *each;
        for (uint32_t i = 0, count = virtual_use_count(analysis, passage); i < count; i++) {
            const struct node *user = uses_in(analysis, passage)[i].user;
            if (node_is(user, DO_STORE))
                ssa_define(ssa, field_of(analysis, user)->variable, passage->block, node_last_input(user));
        }
        if (passage->made_before) {
            passage->made = node_copy(analysis->graph, object);
            ssa_define(ssa, analysis->reference, passage->block, passage->made);
        }
    }
}

static struct node *current_value(struct analysis *analysis, const struct field *field, struct block *block)
{
    if (field->value)
        return node_current(field->value);
    if (block == analysis->candidate->object->block)
        return graph_constant(analysis->graph, field->variable->type, 0);
    return ssa_value_at_start(&analysis->ssa, field->variable, block);
}

static void rewrite_virtual_use(struct analysis *analysis, struct use use)
{
    struct graph *graph = analysis->graph;
    struct node *user = use.user;
    if (node_is(user, DO_LOAD)) {
        struct node *held = current_value(analysis, field_of(analysis, user), user->block);
        node_replace(user, field_as_loaded(graph, user, held));
    } else if (node_is(user, DO_STORE)) {
        struct candidate *held = candidate_for(analysis, node_last_input(user));
        if (held)
            held->is_stale = true;
        field_of(analysis, user)->value = node_last_input(user);
        node_remove(user);
    } else {
        struct candidate *other = candidate_for(analysis, node_input(user, 1 - use.input));
        if (other)
            other->is_stale = true;
        user->inputs.items[0] = graph_constant(graph, WASM_I32, 0);
        user->inputs.items[1] = graph_constant(graph, WASM_I32, 1);
    }
}

static void make_object(struct analysis *analysis, const struct passage *passage)
{
    /* Nothing may come between another object and the stores that initialise it. */
    struct node *anchor = passage->made_before;
    while (node_has(anchor, INITIALIZES))
        anchor = anchor->previous;
    node_insert_before(anchor, passage->made);
    for (const struct field *field = analysis->fields; field < analysis->fields + analysis->field_count; field++) {
        if (!node_is(field->access, DO_STORE))
            continue;
        struct operation store = field_initializing_store(field->access);
        struct node *inputs[] = {passage->made, current_value(analysis, field, passage->block)};
        node_new_before(analysis->graph, anchor, &store, inputs, 2);
    }
}

static void rewrite_passage(struct analysis *analysis, const struct passage *passage)
{
    const struct use *uses = uses_in(analysis, passage);
    uint32_t count = virtual_use_count(analysis, passage);
    for (unsigned i = 0; i < analysis->field_count; i++)
        analysis->fields[i].value = NULL;
    for (uint32_t i = 0; i < count; i++)
        rewrite_virtual_use(analysis, uses[i]);
    if (passage->made)
        make_object(analysis, passage);
    for (uint32_t i = count; i < passage->use_count; i++)
        uses[i].user->inputs.items[uses[i].input] =
            ssa_value_at_end(&analysis->ssa, analysis->reference, passage->block);
}

static bool is_worth_delaying(struct analysis *analysis)
{
    double share = place_allocations(analysis) / analysis->candidate->object->block->frequency;
    if (share <= RARER_SHARE || share > EQUAL_SHARE || analysis->field_count > MOST_FIELDS_CARRIED)
        return share <= RARER_SHARE;
    VECTOR_EACH(passage, &analysis->passages) {
        for (uint32_t i = 0, count = virtual_use_count(analysis, *passage); i < count; i++) {
            if (!node_has(uses_in(analysis, *passage)[i].user, INITIALIZES))
                return true;
        }
    }
    return false;
}

static bool try_to_delay(struct analysis *analysis, struct candidate *candidate)
{
    struct node *object = candidate->object;
    analysis->candidate = candidate;
    analysis->passages.count = 0;
    graph_forget_notes(analysis->graph);
    VECTOR_EACH(use, &candidate->uses) {
        if (!use->user->block)
            return false;
    }
    if (!find_fields(analysis))
        return false;
    passage_through(analysis, object->block);
    find_passages(analysis);
    spread_escapes(analysis);
    if (!is_worth_delaying(analysis))
        return false;
    define_variables(analysis);
    VECTOR_EACH(passage, &analysis->passages)
        rewrite_passage(analysis, *passage);
    ssa_finish(&analysis->ssa);
    node_remove(object);
    return true;
}

bool pass_scalar_replace(struct graph *graph)
{
    struct analysis analysis = {
        .graph = graph,
        .ssa = {.graph = graph},
        .candidates = ARENA_ARRAY(&graph->scratch, struct candidate *, graph->node_count),
        .node_count = graph->node_count,
    };
    bool changed = false;
    graph_spend(graph, graph->size);
    find_candidates(&analysis);
    for (uint32_t id = analysis.node_count; id-- > 0;) {
        if (analysis.candidates[id] && !analysis.candidates[id]->is_stale)
            changed |= try_to_delay(&analysis, analysis.candidates[id]);
    }
    return changed;
}
