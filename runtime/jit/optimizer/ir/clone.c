#include "runtime/jit/optimizer/ir/clone.h"

#include "runtime/jit/optimizer/ir/flow.h"

struct cloner cloner_open(struct graph *graph)
{
    graph_forget_notes(graph);
    return (struct cloner){.ssa = {.graph = graph}};
}

/* An original and its copies are the definitions of one variable, which is the note of each. */
static const struct variable *variable_of(struct cloner *cloner, struct node *node)
{
    struct variable *variable = NOTE_OF(cloner->ssa.graph, node);
    if (!variable) {
        variable = ssa_variable(&cloner->ssa, node->operation.result);
        variable->facts = node->facts;
        SET_NOTE(cloner->ssa.graph, node, variable);
        ssa_define(&cloner->ssa, variable, node->block, node);
    }
    return variable;
}

/* The copies of phis have no inputs yet. */
static struct block *copy_nodes(struct cloner *cloner, const struct block *block)
{
    struct graph *graph = cloner->ssa.graph;
    struct block *copy = block_new(graph);
    copy->cases = block->cases;
    copy->frequency = block->frequency;
    cloner->has_copied = true;
    EACH_NODE(node, block) {
        struct node bare = *node;
        bare.inputs.count = node_is(node, IR_PHI) ? 0 : node->inputs.count;
        struct node *twin = node_copy(graph, &bare);
        block_append(copy, twin);
        if (node_has_value(node) || node_is_call(node)) {
            const struct variable *variable = variable_of(cloner, node);
            SET_NOTE(graph, twin, (void *)variable);
            ssa_define(&cloner->ssa, variable, copy, twin);
        }
    }
    return copy;
}

/* Makes `from`, which ends in a jump that has no edge yet, a predecessor of `to`. The phis there take what those of
 * `model_to` take from `model_from`. */
static void link_like(struct graph *graph, struct block *from, struct block *to, const struct block *model_from,
                      const struct block *model_to)
{
    struct node *phi = to->first;
    EACH_PHI(model, model_to) {
        VECTOR_PUSH(graph->arena, &phi->inputs, phi_input_from(model, model_from));
        phi = phi->next;
    }
    block_link(graph, from, to, 1);
}

static void redirect(struct graph *graph, struct block *from, struct block *to, struct block *copy)
{
    struct node *phi = copy->first;
    EACH_PHI(model, to) {
        VECTOR_PUSH(graph->arena, &phi->inputs, phi_input_from(model, from));
        phi = phi->next;
    }
    block_reopen(from);
    block_end_in_jump(graph, from, copy);
}

/* A block on one of a branch's edges that does nothing but jump on, or catch and jump on. */
static struct block *bare_edge(struct cloner *cloner, struct block *block, uint32_t index)
{
    struct block *to = block_successor(block, index);
    if (node_is(to->first, IR_JUMP) || (node_is(to->first, IR_CAUGHT) && node_is(to->first->next, IR_JUMP)))
        return to;
    return block_split_edge(cloner->ssa.graph, block, index);
}

/* A copy of that block, which jumps where it does. */
static struct block *copy_edge(struct cloner *cloner, struct block *block, uint32_t index)
{
    struct block *edge = bare_edge(cloner, block, index), *copy = copy_nodes(cloner, edge);
    link_like(cloner->ssa.graph, copy, block_successor(edge, 0), edge, block_successor(edge, 0));
    return copy;
}

struct block *cloner_copy_block(struct cloner *cloner, struct block *block, struct block *from, int successor)
{
    struct graph *graph = cloner->ssa.graph;
    struct block *copy = copy_nodes(cloner, block);
    if (block_ends_in(block, IR_JUMP)) {
        link_like(graph, copy, block_successor(block, 0), block, block_successor(block, 0));
    } else if (successor != ALL_SUCCESSORS) {
        node_remove(copy->last);
        block_end_in_jump(graph, copy, copy_edge(cloner, block, (uint32_t)successor));
    } else {
        for (uint32_t i = 0; i < block->successors.count; i++)
            block_link(graph, copy, copy_edge(cloner, block, i), block->successors.items[i].probability);
    }
    redirect(graph, from, block, copy);
    return copy;
}

/* The note of a block that edges are to follow into the region is its copy. */
static void link_copy(struct cloner *cloner, struct block *block, struct block *copy)
{
    struct graph *graph = cloner->ssa.graph;
    for (uint32_t i = 0; i < block->successors.count; i++) {
        struct edge edge = block->successors.items[i];
        struct block *inside = NOTE_OF(graph, edge.to);
        if (block_ends_in(block, IR_JUMP))
            link_like(graph, copy, inside ? inside : edge.to, block, edge.to);
        else
            block_link(graph, copy, inside ? inside : copy_edge(cloner, block, i), edge.probability);
    }
}

void cloner_copy_region(struct cloner *cloner, const block_list *region, struct block *const *entrances,
                        uint32_t entrance_count)
{
    struct graph *graph = cloner->ssa.graph;
    struct block **copies = ARENA_ARRAY(&graph->scratch, struct block *, region->count);
    struct block **heads = ARENA_ARRAY(&graph->scratch, struct block *, entrance_count);
    for (uint32_t i = 0; i < region->count; i++)
        SET_NOTE(graph, region->items[i], copies[i] = copy_nodes(cloner, region->items[i]));
    for (uint32_t i = 0; i < entrance_count; i++) {
        heads[i] = NOTE_OF(graph, block_successor(entrances[i], 0));
        SET_NOTE(graph, block_successor(entrances[i], 0), NULL);
    }
    for (uint32_t i = 0; i < region->count; i++)
        link_copy(cloner, region->items[i], copies[i]);
    for (uint32_t i = 0; i < entrance_count; i++)
        redirect(graph, entrances[i], block_successor(entrances[i], 0), heads[i]);
    EACH_BLOCK(block, region)
        SET_NOTE(graph, block, NULL);
}

void cloner_copy_turn(struct cloner *cloner, const struct loop *loop, struct block *from, bool polls)
{
    cloner_copy_region(cloner, &loop->blocks, &from, 1);
    struct node *first = block_body(block_successor(from, 0));
    if (node_is(first, IR_POLL) && !polls)
        node_remove(first);
}

/* A use in a block that defines the variable comes after the definition, as it did in the original. */
static void repair_uses(struct cloner *cloner, struct node *node)
{
    EACH_INPUT(i, node) {
        const struct variable *variable = NOTE_OF(cloner->ssa.graph, node_input(node, i));
        struct block *at = node_is(node, IR_PHI) ? node->block->predecessors.items[i] : node->block;
        if (variable)
            node->inputs.items[i] = ssa_value_at_end(&cloner->ssa, variable, at);
    }
}

void cloner_finish(struct cloner *cloner)
{
    struct graph *graph = cloner->ssa.graph;
    if (!cloner->has_copied)
        return;
    /* Ordering takes an epoch for its notes on blocks, and leaves those on nodes alone. */
    uint32_t node_epoch = graph->epoch;
    flow_order(graph);
    uint32_t latest_epoch = graph->epoch;
    graph->epoch = node_epoch;
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block)
            repair_uses(cloner, node);
    }
    graph->epoch = latest_epoch;
    ssa_finish(&cloner->ssa);
}
