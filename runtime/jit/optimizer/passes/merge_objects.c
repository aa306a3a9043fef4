/* Scalar replacement across phis. Where a phi merges new objects of one shape that nothing else has seen, their fields
 * are merged instead, and one object is made after the phi. Escape analysis can then do away with all of them: boxed
 * results of branches, say, or a vector that a loop adds to. */
#include "runtime/jit/optimizer/ir/field.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { MOST_FIELDS = 8 };

/* The note of a new object, or of a phi. */
struct usage_summary {
    const struct node *phi; /* The one that it goes to. */
    bool is_seen;           /* By anything but that phi and its own loads and stores. */
    bool is_used_elsewhere; /* In another block. */
    bool is_read;
    VECTOR(const struct node *) stores;
};

static struct usage_summary *summary_of(struct graph *graph, struct node *value)
{
    if (!NOTE_OF(graph, value))
        SET_NOTE(graph, value, ARENA_NEW(&graph->scratch, struct usage_summary));
    return value->note;
}

static void note_use(struct graph *graph, const struct node *user, uint32_t input)
{
    struct node *value = node_input(user, input);
    if (!node_is(value, DO_NEW_STRUCT) && !(node_is(value, IR_PHI) && node_is_reference(value)))
        return;
    struct usage_summary *summary = summary_of(graph, value);
    if (node_is(user, IR_PHI)) {
        summary->is_seen |= summary->phi && summary->phi != user;
        summary->phi = user;
    } else if (input == 0 && node_has(user, IN_OBJECT)) {
        summary->is_used_elsewhere |= user->block != value->block;
        summary->is_read |= node_is(user, DO_LOAD);
        if (node_is(user, DO_STORE))
            VECTOR_PUSH(&graph->scratch, &summary->stores, user);
    } else {
        summary->is_seen = true;
    }
}

/* The object must be dead once the phi has it, and must get there only once. */
static bool is_handed_over(struct graph *graph, const struct node *phi, uint32_t input)
{
    struct node *object = node_input(phi, input);
    if (!node_is(object, DO_NEW_STRUCT) || !NOTE_OF(graph, object) || summary_of(graph, object)->is_seen ||
        object->operation.shape != node_input(phi, 0)->operation.shape)
        return false;
    if (object->block == phi->block || !block_dominates(object->block, phi->block))
        return true;
    return !summary_of(graph, object)->is_used_elsewhere && !graph->has_tangles &&
           object->block->loop == phi->block->predecessors.items[input]->loop;
}

static bool add_field(const struct node *store, const struct node **fields, unsigned *count)
{
    for (unsigned i = 0; i < *count; i++) {
        if (!field_accesses_agree(fields[i], store))
            return false;
        if (fields[i]->operation.offset == store->operation.offset)
            return true;
    }
    if (*count == MOST_FIELDS || node_has(store, HAS_INDEX) || !field_lies_within(store, node_input(store, 0)))
        return false;
    fields[(*count)++] = store;
    return true;
}

/* Gives one store for each field that any of the objects sets, or false if there are too many or they disagree. */
static bool find_fields(struct graph *graph, const struct node *phi, const struct node **fields, unsigned *count)
{
    EACH_INPUT(i, phi) {
        const struct usage_summary *summary = summary_of(graph, node_input(phi, i));
        graph_spend(graph, summary->stores.count);
        VECTOR_EACH(store, &summary->stores) {
            if (!add_field(*store, fields, count))
                return false;
        }
    }
    return true;
}

static struct node *merge_field(struct graph *graph, const struct node *phi, const struct node *store)
{
    const struct node *stored = node_last_input(store);
    struct operation load = store->operation;
    load.code = DO_LOAD;
    load.flags = HAS_BASE | IN_OBJECT;
    load.trap = 0;
    load.result = node_is_reference(stored) ? WASM_ANYREF : stored->operation.result;
    struct node *field = node_new_phi(graph, phi->block, load.result);
    EACH_INPUT(i, phi) {
        struct node *object = node_input(phi, i), *jump = phi->block->predecessors.items[i]->last;
        VECTOR_PUSH(graph->arena, &field->inputs, node_new_before(graph, jump, &load, &object, 1));
    }
    return field;
}

static bool try_to_merge(struct graph *graph, struct node *phi)
{
    const struct node *fields[MOST_FIELDS];
    unsigned count = 0;
    if (!NOTE_OF(graph, phi) || !summary_of(graph, phi)->is_read)
        return false;
    EACH_INPUT(i, phi) {
        if (!is_handed_over(graph, phi, i))
            return false;
    }
    if (!find_fields(graph, phi, fields, &count))
        return false;
    struct node *anchor = block_find_body(graph, phi->block), *object = node_copy(graph, node_input(phi, 0));
    node_insert_before(anchor, object);
    for (unsigned i = 0; i < count; i++) {
        struct operation store = field_initializing_store(fields[i]);
        node_new_before(graph, anchor, &store, (struct node *[]){object, merge_field(graph, phi, fields[i])}, 2);
    }
    node_replace(phi, object);
    return true;
}

bool pass_merge_objects(struct graph *graph)
{
    bool changed = false;
    graph_spend(graph, graph->size);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            EACH_INPUT(i, node)
                note_use(graph, node, i);
        }
    }
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block)
            changed |= try_to_merge(graph, phi);
    }
    return changed;
}
