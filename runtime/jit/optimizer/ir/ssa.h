/* Variables that several blocks define, for passes that have to rebuild SSA form. Define first, then read, then call
 * ssa_finish. Reading makes the phis that it needs; flow_analyze drops those that turn out trivial. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

struct variable {
    uint32_t id;
    wasm_type type;
    struct facts facts; /* Hold for every definition. */
};

/* Zeroed, with `graph` set, it is ready. It lives in the graph's scratch arena. */
struct ssa {
    struct graph *graph;
    uint32_t variable_count;
    struct map at_end, at_start; /* By variable and block. */
    VECTOR(struct open_phi {
        struct node *phi;
        const struct variable *variable;
    })
    open_phis;
};

struct variable *ssa_variable(struct ssa *ssa, wasm_type type);
/* Gives the value that the variable has when `block` ends. */
void ssa_define(struct ssa *ssa, const struct variable *variable, const struct block *block, struct node *value);
/* What ssa_define was given for this block, or NULL. */
struct node *ssa_definition(const struct ssa *ssa, const struct variable *variable, const struct block *block);

struct node *ssa_value_at_start(struct ssa *ssa, const struct variable *variable, struct block *block);
struct node *ssa_value_at_end(struct ssa *ssa, const struct variable *variable, struct block *block);
/* Gives the new phis their inputs. */
void ssa_finish(struct ssa *ssa);
