/* Removes the phis that add nothing, which only looking at several together shows: cycles of them that pass one value
 * round, and twins in one block. Every phi is first taken to be a copy, until two different values reach it. */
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

/* Each may also take itself where the other does. */
static bool are_twins(const struct node *a, const struct node *b)
{
    EACH_INPUT(i, a) {
        if (node_input(a, i) != node_input(b, i) && (node_input(a, i) != a || node_input(b, i) != b))
            return false;
    }
    return true;
}

static struct node *earlier_twin(struct graph *graph, struct map *phis, struct node *phi)
{
    uint64_t hash = phi->block->id;
    EACH_INPUT(i, phi)
        hash = hash_combine(hash, node_input(phi, i) == phi ? UINT32_MAX : node_input(phi, i)->id);
    void **place = map_place(&graph->scratch, phis, hash | 1);
    struct node *twin = *place;
    return twin && twin->block == phi->block && are_twins(twin, phi) ? twin : (*place = phi);
}

bool remove_needless_phis(struct graph *graph)
{
    struct map phis = {0};
    bool changed = false, has_sources = find_sources(graph);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block) {
            struct node *value =
                has_sources && NOTE_OF(graph, phi) != phi ? NOTE_OF(graph, phi) : earlier_twin(graph, &phis, phi);
            if (value != phi)
                node_replace(phi, value);
            changed |= value != phi;
        }
    }
    return changed;
}
