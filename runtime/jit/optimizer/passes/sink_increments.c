/* Moves the increment of a loop's induction variable down to its first use. Compilers often step first and then use the
 * old value, and then the two need a register each and a move on every turn. */
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

/* A step's note. */
struct step {
    struct block *latest;   /* The last block that dominates all of its uses so far. */
    struct node *first_use; /* In that block, or NULL. */
};

static bool is_step_of(const struct node *value, const struct node *phi)
{
    if (!node_is_machine(value, MOP_I32_ADD) && !node_is_machine(value, MOP_I64_ADD))
        return false;
    const struct block *home_of_amount = node_input(value, 1)->block;
    return node_input(value, 0) == phi && !(home_of_amount && loop_contains(phi->block->loop, home_of_amount));
}

static node_list find_steps(struct graph *graph)
{
    node_list steps = {0};
    VECTOR_EACH(loop, &graph->loops) {
        EACH_PHI(phi, (*loop)->header) {
            EACH_INPUT(i, phi) {
                struct node *input = node_input(phi, i);
                if (!is_step_of(input, phi) || NOTE_OF(graph, input))
                    continue;
                SET_NOTE(graph, input, ARENA_NEW(&graph->scratch, struct step));
                VECTOR_PUSH(&graph->scratch, &steps, input);
            }
        }
    }
    return steps;
}

/* Uses come in the order of their blocks, but for those of phis. */
static void note_use(struct graph *graph, struct step *step, struct block *block, struct node *user)
{
    struct block *latest = step->latest ? block_common_dominator(graph, step->latest, block) : block;
    if (latest != step->latest)
        step->first_use = NULL;
    if (latest == block && !step->first_use)
        step->first_use = user;
    step->latest = latest;
}

static void find_uses(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            EACH_INPUT(i, node) {
                struct step *step = NOTE_OF(graph, node_input(node, i));
                if (step && node_is(node, IR_PHI))
                    note_use(graph, step, block->predecessors.items[i], NULL);
                else if (step)
                    note_use(graph, step, block, node);
            }
        }
    }
}

static void delay(struct node *node)
{
    const struct step *step = node->note;
    struct node *anchor = step->first_use ? step->first_use : step->latest->last;
    bool is_tied_to_previous = node_has(anchor, INITIALIZES) || node_is(anchor, IR_CATCH);
    if (is_tied_to_previous || step->latest->loop != node->block->loop)
        return;
    node_remove(node);
    node_insert_before(anchor, node);
}

bool pass_sink_increments(struct graph *graph)
{
    node_list steps = find_steps(graph);
    if (steps.count)
        find_uses(graph);
    VECTOR_EACH(step, &steps)
        delay(*step);
    return steps.count;
}
