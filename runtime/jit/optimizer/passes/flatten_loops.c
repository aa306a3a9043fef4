/* Complete loop unrolling. A small loop that counts through a few known values is copied once for each. Its counter is
 * then a constant in every copy, and there is no way out to mispredict. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

/* In nodes, but for the first. */
enum { MOST_TURNS = 16, LARGEST_RESULT = 600, ROOM_IN_A_PASS = 2000 };

#define FEWEST_TURNS 1.9
#define LEAST_IMPORTANCE 0.2

/* Whether the value is `phi`, or that plus a constant. */
static bool read_addend(const struct node *value, const struct node *phi, uint32_t *addend)
{
    bool is_sum = node_is_machine(value, MOP_I32_ADD) && node_is(node_input(value, 1), IR_CONSTANT);
    *addend = is_sum ? (uint32_t)node_bits(node_input(value, 1)) : 0;
    return (is_sum ? node_input(value, 0) : value) == phi;
}

/* Whether every way round adds the same constant to the phi. */
static bool read_step(const struct node *phi, const struct block *entrance, uint32_t *step)
{
    const struct node *next = node_input(phi, entrance->jump_index == 0);
    EACH_INPUT(i, phi) {
        if (i != entrance->jump_index && node_input(phi, i) != next)
            return false;
    }
    return read_addend(next, phi, step);
}

/* The turn in which a block's branch is sure to leave the loop, or 0. */
static uint32_t last_turn_at(const struct loop *loop, const struct block *block)
{
    const struct node *test = block->last;
    if (!node_is(test, IR_BRANCH) || test->operation.type != MT_I32 || !node_is(node_input(test, 1), IR_CONSTANT))
        return 0;
    const struct node *tested = node_input(test, 0);
    const struct node *phi = node_is_machine(tested, MOP_I32_ADD) ? node_input(tested, 0) : tested;
    const struct block *entrance = loop_entrance(loop);
    uint32_t addend, step;
    if (!node_is(phi, IR_PHI) || phi->block != loop->header || !node_is(phi_input_from(phi, entrance), IR_CONSTANT) ||
        !read_addend(tested, phi, &addend) || !read_step(phi, entrance, &step) || !loop_always_runs(loop, block))
        return 0;
    uint32_t value = (uint32_t)node_bits(phi_input_from(phi, entrance)) + addend;
    for (uint32_t turn = 1; turn <= MOST_TURNS; turn++, value += step) {
        bool holds;
        if (!evaluate_comparison(&test->operation, value, node_bits(node_input(test, 1)), &holds))
            return 0;
        if (!loop_contains(loop, block_successor(block, !holds)))
            return turn;
    }
    return 0;
}

/* How many copies to make, or 0. They are taken from `room`. */
static uint32_t copies_for(struct graph *graph, const struct loop *loop, uint32_t *room)
{
    const struct block *header = loop->header, *entrance = loop_entrance(loop);
    uint32_t size = 0, turns = 0;
    if (!loop->is_innermost || !entrance || block_importance(graph, header) < LEAST_IMPORTANCE ||
        header->frequency < FEWEST_TURNS * entrance->frequency)
        return 0;
    EACH_BLOCK(block, &loop->blocks) {
        EACH_NODE(node, block) {
            if (!node_is(node, IR_JUMP) && ++size > LARGEST_RESULT)
                return 0;
        }
        graph_spend(graph, header->predecessors.count);
        turns = turns ? turns : last_turn_at(loop, block);
    }
    if (turns * size > MIN(LARGEST_RESULT, *room))
        return 0;
    *room -= turns * size;
    return turns;
}

/* The one block from which the latest copy of a turn goes on to the loop. */
static struct block *way_on(struct graph *graph, struct block *header, uint32_t first_copy)
{
    block_list latches = {0};
    EACH_BLOCK(from, &header->predecessors) {
        if (from->id >= first_copy)
            VECTOR_PUSH(&graph->scratch, &latches, from);
    }
    return block_gather_predecessors(graph, header, &latches);
}

/* What is left of the loop is never reached, as the next simplification finds. */
bool pass_flatten_loops(struct graph *graph)
{
    VECTOR(struct choice {
        struct loop *loop;
        uint32_t copies;
        struct block *entrance;
    })
    chosen = {0};
    uint32_t room = ROOM_IN_A_PASS;
    VECTOR_EACH(loop, &graph->loops) {
        uint32_t copies = copies_for(graph, *loop, &room);
        if (copies)
            VECTOR_PUSH(&graph->scratch, &chosen, {*loop, copies});
    }
    VECTOR_EACH(choice, &chosen)
        choice->entrance = loop_split_entrance(graph, choice->loop);
    struct cloner cloner = cloner_open(graph);
    VECTOR_EACH(choice, &chosen) {
        struct block *from = choice->entrance;
        for (uint32_t turn = 0; turn < choice->copies; turn++) {
            uint32_t first_copy = graph->block_count;
            cloner_copy_turn(&cloner, choice->loop, from, turn == 0 && loop_polls_for_others(graph, choice->loop));
            from = way_on(graph, choice->loop->header, first_copy);
        }
    }
    cloner_finish(&cloner);
    return chosen.count;
}
