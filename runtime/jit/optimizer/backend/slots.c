/* Gives frame slots to the values that are spilled. A phi shares its slot with its inputs where their lives do not
 * overlap, which saves copying on jumps, and a slot is used again once its values are past. */
#include "runtime/jit/optimizer/backend/regalloc.h"

#include <stdlib.h>

enum { SIZE_CLASSES = 3, MOST_RANGES = 4000 };

/* [start, end), in the order of blocks and nodes. */
struct range {
    uint32_t start, end;
};

typedef VECTOR(struct range) range_list;

/* Values that share a slot. It is the note of each. */
struct tenancy {
    struct tenancy *merged_into;
    range_list ranges; /* Latest first. */
    uint32_t size, slot;
};

typedef VECTOR(struct tenancy *) tenancy_list;

static struct tenancy *tenancy_of(const struct graph *graph, const struct node *value)
{
    struct tenancy *tenancy = NOTE_OF(graph, value);
    while (tenancy && tenancy->merged_into)
        tenancy = tenancy->merged_into;
    return tenancy;
}

static tenancy_list open_tenancies(struct regalloc *regalloc)
{
    struct graph *graph = regalloc->graph;
    tenancy_list tenancies = {0};
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            struct regalloc_node *value = regalloc_node(regalloc, node);
            if (!value->has_slot)
                continue;
            value->is_spilled_early = value->spill_frequency >= block->frequency * 0.99;
            struct tenancy *tenancy = ARENA_NEW(&graph->scratch, struct tenancy);
            tenancy->size = machine_type_size(node_machine_type(node));
            SET_NOTE(graph, node, tenancy);
            VECTOR_PUSH(&graph->scratch, &tenancies, tenancy);
        }
    }
    return tenancies;
}

/* Ranges come latest first. One that is new begins with its block, until the definition cuts it short. */
static void cover(struct graph *graph, const struct node *value, struct range range)
{
    struct tenancy *tenancy = NOTE_OF(graph, value);
    if (!tenancy)
        return;
    if (tenancy->ranges.count && VECTOR_LAST(&tenancy->ranges).start <= range.end)
        VECTOR_LAST(&tenancy->ranges).start = range.start;
    else
        VECTOR_PUSH(&graph->scratch, &tenancy->ranges, range);
}

static void find_ranges(struct regalloc *regalloc)
{
    struct graph *graph = regalloc->graph;
    struct live_set live = live_set_new(regalloc);
    uint32_t end = UINT32_MAX;
    for (uint32_t order = graph->blocks.count; order-- > 0;) {
        const struct block *block = graph->blocks.items[order];
        uint32_t start = end - 1;
        EACH_NODE(node, block)
            start--;
        live_set_at_end(regalloc, &live, block);
        VECTOR_EACH(member, &live.members)
            cover(graph, member->value, (struct range){start, end});
        for (const struct node *node = block->last; node && !node_is(node, IR_PHI); node = node->previous) {
            struct tenancy *defined = NOTE_OF(graph, node);
            end--;
            if (defined)
                VECTOR_LAST(&defined->ranges).start = end;
            EACH_INPUT(i, node)
                cover(graph, node_input(node, i), (struct range){start, end});
        }
        end = start;
    }
}

static void try_to_share(struct graph *graph, struct tenancy *a, struct tenancy *b)
{
    if (!a || !b || a == b || a->ranges.count + b->ranges.count > MOST_RANGES)
        return;
    const struct range *x = a->ranges.items, *x_end = x + a->ranges.count, *y = b->ranges.items,
                       *y_end = y + b->ranges.count;
    range_list both = {0};
    graph_spend(graph, (a->ranges.count + b->ranges.count) / 8);
    while (x < x_end || y < y_end) {
        struct range next = y == y_end || (x < x_end && x->end > y->end) ? *x++ : *y++;
        if (both.count && next.end > VECTOR_LAST(&both).start)
            return;
        if (both.count && next.end == VECTOR_LAST(&both).start)
            VECTOR_LAST(&both).start = next.start;
        else
            VECTOR_PUSH(&graph->scratch, &both, next);
    }
    a->ranges = both;
    b->merged_into = a;
}

static void share_along_phis(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block) {
            for (uint32_t i = phi->inputs.count; i-- > 0;)
                try_to_share(graph, tenancy_of(graph, node_input(phi, i)), tenancy_of(graph, phi));
        }
    }
}

static int by_start(const void *a, const void *b)
{
    uint32_t first = VECTOR_LAST(&(*(struct tenancy *const *)a)->ranges).start;
    uint32_t second = VECTOR_LAST(&(*(struct tenancy *const *)b)->ranges).start;
    return (first > second) - (first < second);
}

/* `holders` has the latest tenancy of each slot of this size. */
static void find_slot(struct regalloc *regalloc, struct tenancy *tenancy, tenancy_list *holders)
{
    graph_spend(regalloc->graph, holders->count / 8);
    VECTOR_EACH(holder, holders) {
        if ((*holder)->ranges.items[0].end <= VECTOR_LAST(&tenancy->ranges).start) {
            tenancy->slot = (*holder)->slot;
            *holder = tenancy;
            return;
        }
    }
    tenancy->slot = (uint32_t)align_up(regalloc->slots_size, tenancy->size);
    regalloc->slots_size = tenancy->slot + tenancy->size;
    VECTOR_PUSH(&regalloc->graph->scratch, holders, tenancy);
}

void regalloc_assign_slots(struct regalloc *regalloc)
{
    struct graph *graph = regalloc->graph;
    tenancy_list tenancies = open_tenancies(regalloc), holders[SIZE_CLASSES] = {0};
    regalloc->slots_size = 0;
    if (!tenancies.count)
        return;
    find_ranges(regalloc);
    share_along_phis(graph);
    qsort(tenancies.items, tenancies.count, sizeof *tenancies.items, by_start);
    VECTOR_EACH(tenancy, &tenancies) {
        if (!(*tenancy)->merged_into)
            find_slot(regalloc, *tenancy, &holders[(*tenancy)->size / 8]);
    }
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (NOTE_OF(graph, node))
                regalloc_node(regalloc, node)->slot = tenancy_of(graph, node)->slot;
        }
    }
}
