/* Constant folding, global value numbering and conditional elimination, in one walk down the dominator tree. It folds
 * each node by what is known on the way to it, shares equal values, and drops the checks and branches that are settled.
 * Taking edges away only adds to what a block dominates, so the tree stays sound while it is walked. */
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/optimizer/passes/path_facts.h"

enum { LONGEST_WINDOW = 8 };

struct simplifier {
    struct graph *graph;
    struct path_facts path;
    struct map values; /* The latest repeatable node with each hash. */
    bool changed;
};

/* A phi's note: what its inputs were known to be at the ends of their blocks. */
struct arrivals {
    struct facts facts;
    uint32_t count;
};

/* Sharing. */

static struct operation identity_of(const struct node *node)
{
    struct operation identity = node->operation;
    identity.flags &= HAS_BASE | HAS_INDEX | IN_OBJECT;
    identity.trap = 0;
    identity.result = node_is_reference(node) ? WASM_ANYREF : identity.result;
    return identity;
}

static bool computes_the_same(const struct node *a, const struct node *b)
{
    struct operation first = identity_of(a), second = identity_of(b);
    if (!operation_equal(&first, &second) || a->inputs.count != b->inputs.count)
        return false;
    EACH_INPUT(i, a) {
        if (node_input(a, i) != node_input(b, i))
            return false;
    }
    return true;
}

static struct node *earlier_twin(struct simplifier *simplifier, struct node *node)
{
    const struct operation *operation = &node->operation;
    uint64_t hash = hash_combine(operation->code | operation->condition << 8 | (uint64_t)operation->machine_op << 16,
                                 (uint64_t)(uint32_t)operation->offset << 32);
    EACH_INPUT(i, node)
        hash = hash_combine(hash, node_input(node, i)->id);
    void **place = map_place(&simplifier->graph->scratch, &simplifier->values, hash | 1);
    struct node *twin = *place;
    if (twin && twin->block && block_dominates(twin->block, node->block) && computes_the_same(twin, node))
        return twin;
    return *place = node;
}

/* Phis. */

/* A step that cannot wrap takes a loop's counter only one way from where it began. */
static struct facts facts_arriving(const struct node *phi, const struct node *input, const struct arrivals *so_far)
{
    struct facts facts = input->facts;
    if (!so_far || !node_is_machine(input, MOP_I32_ADD) || !node_has(input, NEVER_WRAPS) || node_input(input, 0) != phi)
        return facts;
    struct facts step = node_input(input, 1)->facts;
    if (step.min >= 0)
        facts.min = MAX(facts.min, so_far->facts.min);
    if (step.max <= 0)
        facts.max = MIN(facts.max, so_far->facts.max);
    return facts;
}

static void arrive_at_phis(struct graph *graph, const struct block *from)
{
    EACH_PHI(phi, block_successor(from, 0)) {
        struct node *input = phi_input_from(phi, from);
        struct arrivals *arrivals = NOTE_OF(graph, phi);
        if (node_is_reference(input))
            phi->inputs.items[from->jump_index] = input = fold_narrowest(graph, input);
        struct facts facts = facts_arriving(phi, input, arrivals);
        if (!arrivals) {
            arrivals = ARENA_NEW(&graph->scratch, struct arrivals);
            arrivals->facts = facts;
            SET_NOTE(graph, phi, arrivals);
        }
        arrivals->facts = input == phi ? arrivals->facts : facts_either(arrivals->facts, facts);
        arrivals->count++;
    }
}

static bool narrow_phis(const struct graph *graph, const struct block *block)
{
    bool narrowed = false;
    EACH_PHI(phi, block) {
        const struct arrivals *arrivals = NOTE_OF(graph, phi);
        struct facts before = phi->facts;
        if (arrivals && arrivals->count == phi->inputs.count)
            phi->facts = facts_both(before, arrivals->facts);
        narrowed |= !facts_equal(before, phi->facts);
    }
    return narrowed;
}

/* Phis that hand a value on from turn to turn, as a sliding window does, narrow each other one step at a time. */
static bool narrow_loop_phis(struct graph *graph, const struct block *header)
{
    bool narrowed = narrow_phis(graph, header), again = narrowed;
    for (unsigned round = 0; again && round < LONGEST_WINDOW; round++) {
        again = false;
        EACH_PHI(phi, header) {
            struct facts before = phi->facts, arriving = node_input(phi, 0)->facts;
            graph_spend(graph, phi->inputs.count);
            EACH_INPUT(i, phi)
                arriving = facts_either(arriving, node_input(phi, i)->facts);
            phi->facts = facts_both(before, arriving);
            again |= !facts_equal(before, phi->facts);
        }
    }
    return narrowed;
}

/* Nodes. */

static void flag_known_reference(struct node *node, struct node *value)
{
    unsigned kinds = value->facts.kinds;
    if (node_tests_type(node))
        node->operation.flags |= (kinds & MAY_BE_NULL ? 0 : NEVER_NULL) | (kinds & MAY_BE_I31 ? 0 : NEVER_I31);
    else if (!(kinds & MAY_BE_OBJECT))
        node->operation.flags |= NEVER_IN_HEAP;
}

static enum outcome outcome_of(const struct simplifier *simplifier, const struct node *node)
{
    if (!node_compares(node) && !node_tests_type(node))
        return OUTCOME_UNKNOWN;
    const struct node *second = node_compares(node) ? node_input(node, 1) : NULL;
    return path_facts_decide(&simplifier->path, node, node_input(node, 0), second);
}

static void settle(struct simplifier *simplifier, struct node *node, enum outcome outcome)
{
    if (node_has_value(node))
        node_replace(node, fold_outcome_value(simplifier->graph, node, outcome));
    else if (node == node->block->last)
        block_keep_successor(simplifier->graph, node->block, outcome == OUTCOME_TRUE ? 0 : 1);
    else if (outcome == OUTCOME_TRUE)
        node_remove(node);
    else
        block_end_in_trap(simplifier->graph, node, node->operation.trap);
    simplifier->changed = true;
}

static void simplify_switch(struct simplifier *simplifier, struct block *block)
{
    const struct node *index = node_input(block->last, 0);
    if (!node_is(index, IR_CONSTANT))
        return;
    block_keep_successor(simplifier->graph, block, block_case(block, node_bits(index)));
    simplifier->changed = true;
}

static void simplify_node(struct simplifier *simplifier, struct node *node)
{
    struct node *value = fold_node(simplifier->graph, node);
    enum outcome outcome = value == node ? outcome_of(simplifier, node) : OUTCOME_UNKNOWN;
    if (outcome != OUTCOME_UNKNOWN) {
        settle(simplifier, node, outcome);
        return;
    }
    if (value == node && node_is_repeatable(node))
        value = earlier_twin(simplifier, node);
    if (value != node) {
        path_facts_learn(&simplifier->path, value, node->facts);
        node_replace(node, value);
        return;
    }
    if (node_tests_type(node) || (node_is(node, DO_STORE) && node_has(node, STORES_REFERENCE)))
        flag_known_reference(node, node_last_input(node));
    path_facts_learn_from(&simplifier->path, node);
    if (node_is(node, IR_SWITCH))
        simplify_switch(simplifier, node->block);
}

/* Blocks. */

/* Dead blocks that came earlier have lost their edges. */
static bool is_reachable(const struct block *block)
{
    EACH_BLOCK(predecessor, &block->predecessors) {
        if (!block_dominates(block, predecessor))
            return true;
    }
    return !block->dominator;
}

/* If not, it is in a cycle with several entries, which may be dead as a whole. Only flow_analyze can tell. */
static bool is_entered_forwards(const struct block *block)
{
    EACH_BLOCK(predecessor, &block->predecessors) {
        if (predecessor->order < block->order)
            return true;
    }
    return !block->dominator;
}

static void simplify_block(struct simplifier *simplifier, struct block *block)
{
    path_facts_enter(&simplifier->path, block);
    narrow_phis(simplifier->graph, block);
    EACH_PHI(phi, block) {
        if (phi->inputs.count == 1) {
            path_facts_learn(&simplifier->path, node_input(phi, 0), phi->facts);
            node_replace(phi, node_input(phi, 0));
        }
    }
    EACH_NODE(node, block) {
        if (!node->block)
            break;
        if (!node_is(node, IR_PHI))
            simplify_node(simplifier, node);
    }
    if (block_ends_in(block, IR_JUMP))
        arrive_at_phis(simplifier->graph, block);
}

static void drop_dominated_blocks(const struct graph *graph, const struct block *root)
{
    for (uint32_t i = root->tree_start; i < root->tree_end; i++)
        block_reopen(graph->tree_order.items[i]);
}

/* A change, for this pass, is one that another walk could make more of. */
bool pass_simplify(struct graph *graph)
{
    struct simplifier simplifier = {.graph = graph, .path = {.graph = graph}};
    graph_spend(graph, 2 * graph->size);
    for (uint32_t i = 0; i < graph->tree_order.count;) {
        struct block *block = graph->tree_order.items[i];
        if (is_entered_forwards(block)) {
            simplify_block(&simplifier, block);
            i++;
            continue;
        }
        if (!is_reachable(block))
            drop_dominated_blocks(graph, block);
        i = block->tree_end;
    }
    path_facts_close(&simplifier.path);
    VECTOR_EACH(loop, &graph->loops)
        simplifier.changed |= narrow_loop_phis(graph, (*loop)->header);
    return simplifier.changed;
}
