#include "runtime/jit/optimizer/ir/ssa.h"

struct variable *ssa_variable(struct ssa *ssa, wasm_type type)
{
    struct variable *variable = ARENA_NEW(&ssa->graph->scratch, struct variable);
    *variable = (struct variable){ssa->variable_count++, type, facts_of_type(ssa->graph->module, type)};
    return variable;
}

void ssa_define(struct ssa *ssa, const struct variable *variable, const struct block *block, struct node *value)
{
    *map_place(&ssa->graph->scratch, &ssa->at_end, map_pair(variable->id, block->id)) = value;
}

struct node *ssa_definition(const struct ssa *ssa, const struct variable *variable, const struct block *block)
{
    return map_get(&ssa->at_end, map_pair(variable->id, block->id));
}

static struct node *value_at_merge(struct ssa *ssa, const struct variable *variable, struct block *block)
{
    struct graph *graph = ssa->graph;
    /* Only dead code reads what nothing has defined. */
    if (!block->predecessors.count)
        return graph_constant(graph, variable->type, 0);
    void **known = map_place(&graph->scratch, &ssa->at_start, map_pair(variable->id, block->id));
    if (!*known) {
        struct node *phi = *known = node_new_phi(graph, block, variable->type);
        phi->facts = variable->facts;
        VECTOR_PUSH(&graph->scratch, &ssa->open_phis, (struct open_phi){phi, variable});
    }
    return *known;
}

struct node *ssa_value_at_start(struct ssa *ssa, const struct variable *variable, struct block *block)
{
    while (block->predecessors.count == 1) {
        graph_spend(ssa->graph, 1);
        block = block->predecessors.items[0];
        struct node *defined = ssa_definition(ssa, variable, block);
        if (defined)
            return node_current(defined);
    }
    return node_current(value_at_merge(ssa, variable, block));
}

struct node *ssa_value_at_end(struct ssa *ssa, const struct variable *variable, struct block *block)
{
    struct node *defined = ssa_definition(ssa, variable, block);
    return defined ? node_current(defined) : ssa_value_at_start(ssa, variable, block);
}

void ssa_finish(struct ssa *ssa)
{
    while (ssa->open_phis.count) {
        struct open_phi open = VECTOR_POP(&ssa->open_phis);
        EACH_BLOCK(predecessor, &open.phi->block->predecessors) {
            graph_spend(ssa->graph, 2);
            VECTOR_PUSH(ssa->graph->arena, &open.phi->inputs, ssa_value_at_end(ssa, open.variable, predecessor));
        }
    }
}
