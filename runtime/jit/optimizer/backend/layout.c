/* The order of blocks in the code. Each is followed by its likeliest successor where it can be, rare ones go to the
 * end, and the rest keep their order. */
#include "runtime/jit/optimizer/backend/emit.h"
#include "runtime/jit/optimizer/ir/flow.h"

#define RARE_SHARE 0.05
/* A side that is moved out of the way costs two jumps, and one that stays costs the other side one. */
#define MOST_SHARE_LEFT_BEHIND 0.3

struct layout {
    struct generator *generator;
    block_list order;
    bool *is_placed; /* By order. */
    double *waiting; /* By order: how often a block is entered from earlier ones that have no place yet. */
};

/* Compared with the innermost loop around it, and that loop with the next. */
static bool is_rare(const struct block *block)
{
    for (const struct loop *loop = block->loop; loop; block = loop->header, loop = loop->parent) {
        if (block->frequency < RARE_SHARE * loop->header->frequency)
            return true;
    }
    return block->frequency < RARE_SHARE;
}

static bool is_unplaced(const struct layout *layout, const struct block *block)
{
    return !layout->is_placed[block->order] && NOTE_OF(layout->generator->graph, block) == block;
}

static void add_waiting(struct layout *layout, const struct block *block, double sign)
{
    for (uint32_t i = 0; i < block->successors.count; i++) {
        const struct block *to = destination(layout->generator, block, i);
        if (to->order > block->order)
            layout->waiting[to->order] += sign * block->frequency * block->successors.items[i].probability;
    }
}

/* The block that should come straight after this one, or NULL. */
static struct block *best_follower(const struct layout *layout, const struct block *block)
{
    struct block *best = NULL;
    double best_probability = 0;
    bool could_stay_in_loop = false;
    for (uint32_t i = 0; i < block->successors.count; i++) {
        struct block *to = destination(layout->generator, block, i);
        double probability = block->successors.items[i].probability;
        if (!is_unplaced(layout, to) || is_rare(to))
            continue;
        could_stay_in_loop |= block->loop && loop_contains(block->loop, to);
        if (probability > best_probability &&
            layout->waiting[to->order] <= MOST_SHARE_LEFT_BEHIND * block->frequency * probability) {
            best = to;
            best_probability = probability;
        }
    }
    return best && could_stay_in_loop && !loop_contains(block->loop, best) ? NULL : best;
}

static void place(struct layout *layout, struct block *block)
{
    layout->is_placed[block->order] = true;
    add_waiting(layout, block, -1);
    VECTOR_PUSH(&layout->generator->graph->scratch, &layout->order, block);
}

block_list generator_lay_out(struct generator *generator)
{
    struct graph *graph = generator->graph;
    struct layout layout = {
        .generator = generator,
        .is_placed = ARENA_ARRAY(&graph->scratch, bool, graph->blocks.count),
        .waiting = ARENA_ARRAY(&graph->scratch, double, graph->blocks.count),
    };
    EACH_BLOCK(block, &graph->blocks) {
        if (is_unplaced(&layout, block))
            add_waiting(&layout, block, 1);
    }
    EACH_BLOCK(first, &graph->blocks) {
        for (struct block *block = first; block && is_unplaced(&layout, block) && !is_rare(block);
             block = best_follower(&layout, block))
            place(&layout, block);
    }
    EACH_BLOCK(block, &graph->blocks) {
        if (is_unplaced(&layout, block))
            place(&layout, block);
    }
    return layout.order;
}
