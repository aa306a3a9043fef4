/* Superblock formation, by tail duplication. Where a rare path joins a loop's hot one again, whatever it may have
 * changed is no longer known: a single call there keeps every load in the loop. So the hot blocks are copied, and the
 * rare paths lead from the copies into the originals, which go round to the front of the loop. What is left within the
 * loop is hot, and peeling can hoist out of it all that only the rare paths change. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/passes/passes.h"

#define RARE_SHARE 0.02 /* Of a loop's turns. */

/* The hot blocks of a loop, starting with its header. While they are being found, the note of each is the loop. */
static block_list find_hot_blocks(struct graph *graph, struct loop *loop)
{
    block_list hot = {0};
    EACH_BLOCK(block, &loop->blocks) {
        bool is_reached = block == loop->header;
        EACH_BLOCK(from, &block->predecessors)
            is_reached |= NOTE_OF(graph, from) == loop;
        if (is_reached && block->loop == loop && block->frequency >= RARE_SHARE * loop->header->frequency) {
            SET_NOTE(graph, block, loop);
            VECTOR_PUSH(&graph->scratch, &hot, block);
        }
    }
    return hot;
}

static bool gains_by_isolating(struct graph *graph, const struct loop *loop)
{
    uint32_t size = 0;
    bool reads_objects = false, has_rare_call = false;
    double leaving = 0;
    EACH_BLOCK(block, &loop->blocks) {
        bool is_hot = NOTE_OF(graph, block) == loop;
        EACH_NODE(node, block) {
            if (is_hot && node_is_call(node))
                return false;
            size += is_hot && !node_is(node, IR_JUMP);
            reads_objects |= is_hot && node_has(node, IN_OBJECT);
            has_rare_call |= node_is_call(node);
        }
        EACH_BLOCK(from, &block->predecessors)
            leaving += !is_hot && NOTE_OF(graph, from) == loop ? block->frequency : 0;
    }
    return reads_objects && has_rare_call && size <= LARGEST_PEELED_LOOP &&
           leaving <= 4 * RARE_SHARE * loop->header->frequency;
}

/* Leaves a header with only its phis and its poll, and returns the rest. */
static struct block *split_off_body(struct graph *graph, struct block *header)
{
    struct node *first = block_body(header);
    struct block *body = block_split_before(graph, node_is(first, IR_POLL) ? first->next : first);
    block_end_in_jump(graph, header, body);
    return body;
}

/* Every way into the header but the copied ones comes through a block in front of it. */
static void move_rare_ways_out(struct graph *graph, struct block *header, uint32_t first_copy)
{
    block_list ways = {0};
    EACH_BLOCK(from, &header->predecessors) {
        if (from->order < header->order || from->id < first_copy)
            VECTOR_PUSH(&graph->scratch, &ways, from);
    }
    if (ways.count < header->predecessors.count)
        block_gather_predecessors(graph, header, &ways);
}

bool pass_isolate_hot_paths(struct graph *graph)
{
    block_list region = {0}, headers = {0};
    VECTOR_EACH(loop, &graph->loops) {
        if (!loop_is_worth_peeling(graph, *loop))
            continue;
        graph_spend(graph, 4 * (*loop)->blocks.count);
        block_list hot = find_hot_blocks(graph, *loop);
        if (!gains_by_isolating(graph, *loop))
            continue;
        VECTOR_PUSH(&graph->scratch, &headers, (*loop)->header);
        EACH_BLOCK(block, &hot)
            VECTOR_PUSH(&graph->scratch, &region, block);
    }
    VECTOR_EACH(block, &region)
        *block = block_is_header(*block) ? split_off_body(graph, *block) : *block;

    uint32_t first_copy = graph->block_count;
    struct cloner cloner = cloner_open(graph);
    cloner_copy_region(&cloner, &region, headers.items, headers.count);
    cloner_finish(&cloner);
    EACH_BLOCK(header, &headers)
        move_rare_ways_out(graph, header, first_copy);
    return headers.count;
}
