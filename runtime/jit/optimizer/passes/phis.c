/* Redundant phi elimination. Removes the phis that add nothing, which only looking at several together shows: cycles of
 * them that pass one value round, and twins in one block. Both searches start from the best case, and give up what does
 * not hold. */
#include "runtime/jit/optimizer/passes/passes.h"

enum { MOST_ROUNDS = 12 };

/* A phi's note is the value that it copies, itself if there is none, or NULL until any has reached it. */
static struct node *source_of(const struct graph *graph, struct node *value)
{
    return node_is(value, IR_PHI) ? NOTE_OF(graph, value) : value;
}

static bool update_source(struct graph *graph, struct node *phi)
{
    struct node *source = NULL, *before = NOTE_OF(graph, phi);
    graph_spend(graph, phi->inputs.count / 2);
    for (uint32_t i = 0; i < phi->inputs.count && source != phi; i++) {
        struct node *arriving = before == phi ? phi : source_of(graph, node_input(phi, i));
        if (arriving && node_input(phi, i) != phi)
            source = !source || source == arriving ? arriving : phi;
    }
    SET_NOTE(graph, phi, source);
    return source != before;
}

static bool find_sources(struct graph *graph)
{
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        EACH_BLOCK(block, &graph->blocks) {
            EACH_PHI(phi, block)
                changed |= update_source(graph, phi);
        }
    }
    return !changed;
}

static bool replace_by_notes(struct graph *graph)
{
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block) {
            changed |= NOTE_OF(graph, phi) != phi;
            if (NOTE_OF(graph, phi) != phi)
                node_replace(phi, NOTE_OF(graph, phi));
        }
    }
    return changed;
}

/* From here on a phi's note is the first phi of its class, or NULL while all those of its block are one class. */
static uint64_t class_of(const struct graph *graph, const struct node *value)
{
    if (!node_is(value, IR_PHI))
        return value->id;
    const struct node *first = NOTE_OF(graph, value);
    return first ? first->id : map_pair(value->block->id, 0);
}

static bool are_alike(const struct graph *graph, const struct node *a, const struct node *b)
{
    if (a->block != b->block || !node_is_like(a, b))
        return false;
    EACH_INPUT(i, a) {
        if (class_of(graph, node_input(a, i)) != class_of(graph, node_input(b, i)))
            return false;
    }
    return true;
}

static struct node *first_alike(struct graph *graph, struct map *firsts, struct node *phi)
{
    uint64_t hash = phi->block->id;
    graph_spend(graph, phi->inputs.count);
    EACH_INPUT(i, phi)
        hash = hash_combine(hash, class_of(graph, node_input(phi, i)));
    void **place = map_place(&graph->scratch, firsts, hash | 1);
    return *place && are_alike(graph, *place, phi) ? *place : (*place = phi);
}

/* Splits the classes of one block's phis by those of their inputs. */
static bool split_classes(struct graph *graph, struct map *firsts, const struct block *block, node_list *found)
{
    bool changed = false;
    found->count = 0;
    EACH_PHI(phi, block)
        VECTOR_PUSH(&graph->scratch, found, first_alike(graph, firsts, phi));
    struct node *phi = block->first;
    VECTOR_EACH(first, found) {
        changed |= NOTE_OF(graph, phi) != *first;
        SET_NOTE(graph, phi, *first);
        phi = phi->next;
    }
    return changed;
}

static bool find_twins(struct graph *graph)
{
    node_list found = {0};
    bool is_splitting = true;
    graph_forget_notes(graph);
    for (unsigned round = 0; is_splitting; round++) {
        struct map firsts = {0};
        if (round == MOST_ROUNDS)
            return false;
        is_splitting = false;
        EACH_BLOCK(block, &graph->blocks)
            is_splitting |= split_classes(graph, &firsts, block, &found);
    }
    return true;
}

bool pass_eliminate_phis(struct graph *graph)
{
    bool changed = find_sources(graph) && replace_by_notes(graph);
    return (find_twins(graph) && replace_by_notes(graph)) || changed;
}
