/* Which values are live at the start of each block, and how far off their next uses are. An unlikely edge counts as a
 * long way, so values that only rare code needs are the first to lose their registers. */
#include "runtime/jit/optimizer/backend/regalloc.h"
#include "runtime/jit/optimizer/ir/flow.h"

enum { EDGE_DISTANCE = 4, LONGEST_EDGE = 5000, FARTHEST = 1 << 30 };

struct live_set live_set_new(const struct regalloc *regalloc)
{
    struct graph *graph = regalloc->graph;
    struct live_set set = {.place_after = ARENA_ARRAY(graph->arena, uint32_t, graph->node_count)};
    VECTOR_RESERVE(graph->arena, &set.members, graph->node_count);
    return set;
}

void live_set_put(struct live_set *set, struct node *value, uint32_t distance)
{
    uint32_t *place_after = &set->place_after[value->id];
    if (distance != NOT_USED) {
        if (!*place_after)
            *place_after = ++set->members.count;
        set->members.items[*place_after - 1] = (struct live_value){value, distance};
    } else if (*place_after) {
        struct live_value moved = VECTOR_POP(&set->members);
        set->members.items[*place_after - 1] = moved;
        set->place_after[moved.value->id] = *place_after;
        *place_after = 0;
    }
}

void live_set_at_end(const struct regalloc *regalloc, struct live_set *set, const struct block *block)
{
    while (set->members.count)
        set->place_after[VECTOR_POP(&set->members).value->id] = 0;
    VECTOR_EACH(edge, &block->successors) {
        double detour = MIN(EDGE_DISTANCE * (1 / edge->probability - 1), LONGEST_EDGE);
        uint32_t start = regalloc_block(regalloc, block)->length + (uint32_t)detour;
        graph_spend(regalloc->graph, 1 + regalloc_block(regalloc, edge->to)->live.count / 4);
        VECTOR_EACH(live, &regalloc_block(regalloc, edge->to)->live) {
            struct node *value = is_phi_of(live->value, edge->to) ? phi_input_from(live->value, block) : live->value;
            uint32_t distance = MIN(start + live->distance, FARTHEST);
            if (is_variable(value) && distance < live_set_distance(set, value))
                live_set_put(set, value, distance);
        }
    }
}

void live_set_step_back(const struct regalloc *regalloc, struct live_set *set, struct node *node)
{
    live_set_put(set, node, NOT_USED);
    EACH_INPUT(i, node) {
        if (is_variable(node_input(node, i)))
            live_set_put(set, node_input(node, i), regalloc_node(regalloc, node)->distance);
    }
}

static void measure(struct regalloc *regalloc, const struct block *block)
{
    uint32_t distance = 0;
    for (const struct node *node = block_body(block); node; node = node->next) {
        regalloc_node(regalloc, node)->distance = distance;
        distance = MIN(distance + (node_effects(node) & EFFECT_CALL ? CALL_DISTANCE : 1), FARTHEST);
    }
    regalloc_block(regalloc, block)->length = distance;
}

static bool update(struct regalloc *regalloc, struct live_set *set, const struct block *block)
{
    struct regalloc_block *own = regalloc_block(regalloc, block);
    live_set_at_end(regalloc, set, block);
    for (struct node *node = block->last; node && !node_is(node, IR_PHI); node = node->previous)
        live_set_step_back(regalloc, set, node);
    bool grew = set->members.count > own->live.count;
    if (grew)
        own->live.items = ARENA_ARRAY(regalloc->graph->arena, struct live_value, set->members.count);
    own->live.count = set->members.count;
    for (uint32_t i = 0; i < own->live.count; i++)
        own->live.items[i] = set->members.items[i];
    return grew;
}

void regalloc_find_liveness(struct regalloc *regalloc)
{
    const block_list *blocks = &regalloc->graph->blocks;
    struct live_set set = live_set_new(regalloc);
    EACH_BLOCK(block, blocks)
        measure(regalloc, block);
    for (bool again = true; again;) {
        again = false;
        graph_spend(regalloc->graph, regalloc->graph->size);
        for (uint32_t i = blocks->count; i-- > 0;)
            again |= update(regalloc, &set, blocks->items[i]) && block_is_entered_backwards(blocks->items[i]);
    }
}
