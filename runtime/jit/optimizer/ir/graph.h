/* The optimiser's form of a function: blocks of nodes in SSA form, in the order in which they run.
 *
 * - A block holds its phis, then ordinary nodes, then one terminator.
 * - Only a jump leads to a block that has several predecessors, so every edge has a place for code of its own.
 * - Constants belong to no block, and equal ones are the same node.
 * - A call is followed by its results and then, if it may throw to a handler here, by IR_CATCH.
 * - An allocation is followed by the stores that initialise it.
 * - Every cycle holds an IR_POLL, though not always in the header of its loop.
 * - A node does not know its users. To replace one, leave a forwarding address: node_input follows it. */
#pragma once

#include "runtime/jit/emitter.h"
#include "runtime/jit/lower/operation.h"
#include "runtime/jit/optimizer/ir/facts.h"
#include "runtime/jit/optimizer/ir/map.h"

enum { EFFECT_ENDS_BLOCK = 8 };

/* What nodes can be besides the shared operations. The comments give inputs, and then successors. */
#define IR_OPERATIONS(X)                                                                                       \
    X(CONSTANT, "constant", 0)                                                                                 \
    X(PARAMETER, "parameter", 0)                     /* arrives at `place` */                                  \
    X(PHI, "phi", 0)                                 /* one for each predecessor */                            \
    X(CALL, "call", EFFECT_CALL)                     /* arguments: calls the function `callee` */              \
    X(CALL_REFERENCE, "call_reference", EFFECT_CALL) /* arguments, funcref */                                  \
    X(RESULT, "result", 0)                           /* call: arrives at `place` */                            \
    X(CAUGHT, "caught", 0)                           /* the exception, first in a landing pad */               \
    X(HIDDEN, "hidden", 0)                           /* constant: see hide_constants.h */                      \
    X(POLL, "poll", EFFECT_SAFEPOINT)                                                                          \
    X(NEXT_OBJECT, "next_object", 0)                 /* object: lies `spare` bytes after it, in its room */    \
    X(SUM, "sum", EFFECT_PURE)                       /* [base], index: base + (index << `shift`) + `offset` */ \
    X(JUMP, "jump", EFFECT_ENDS_BLOCK)               /* ; target */                                            \
    X(BRANCH, "branch", EFFECT_ENDS_BLOCK)           /* as DO_COMPARE; true, false */                          \
    X(BRANCH_TYPE, "branch_type", EFFECT_ENDS_BLOCK) /* as DO_TEST_TYPE; true, false */                        \
    X(SWITCH, "switch", EFFECT_ENDS_BLOCK)           /* index; those that the block's `cases` name */          \
    X(CATCH, "catch", EFFECT_ENDS_BLOCK)             /* ; on return, landing pad */                            \
    X(RETURN, "return", EFFECT_ENDS_BLOCK)           /* results */                                             \
    X(THROW, "throw", EFFECT_ENDS_BLOCK)             /* exception: to a caller */                              \
    X(TRAP, "trap", EFFECT_ENDS_BLOCK)                                                                         \
    X(GONE, "gone", EFFECT_ENDS_BLOCK)               /* follows a tail call */                                 \
    X(TO_BASELINE, "to_baseline", EFFECT_ENDS_BLOCK) /* locals and operands: goes on at this loop there */

enum ir_code {
    IR_BEFORE_FIRST = SHARED_OPERATION_COUNT - 1,
#define X(code, name, effects) IR_##code,
    IR_OPERATIONS(X)
#undef X
        IR_CODE_COUNT
};

/* These go with enum operation_flags. Those of different kinds of node share bits. */
enum ir_flags {
    IS_TAIL_CALL = FIRST_TIER_FLAG << 0,
    IS_SETTLED = FIRST_TIER_FLAG << 1,    /* The call's targets have been guessed at already. */
    IS_UNPROFILED = FIRST_TIER_FLAG << 1, /* The branch has never run. */
    NEVER_WRAPS = FIRST_TIER_FLAG << 2,   /* The addition stays within the signed range. */
    NEVER_RETURNS = FIRST_TIER_FLAG << 2, /* The call stands for a path that fails: see builder/failures.c. */
};

typedef VECTOR(struct node *) node_list;
typedef VECTOR(struct block *) block_list;

struct node {
    struct operation operation;
    uint32_t id;
    node_list inputs; /* Read them with node_input. */
    struct node *next, *previous;
    struct node *replacement;
    struct block *block; /* NULL for a constant, and once it is removed. */
    struct facts facts;
    struct position position;
    bool takes_low_halves; /* From `select` on: an i64 may stand for an i32 input, and only its low half is read. */
    uint32_t note_epoch;
    void *note; /* See NOTE_OF. */
};

struct edge {
    struct block *to;
    double probability;
};

struct loop {
    struct block *header;
    struct loop *parent;
    block_list blocks; /* In order, those of inner loops included. */
    bool is_innermost;
};

struct block {
    uint32_t id;
    struct node *first, *last;
    block_list predecessors;
    VECTOR(struct edge) successors;
    uint32_t jump_index;    /* If it ends in a jump: its place among the target's predecessors. */
    VECTOR(uint32_t) cases; /* If it ends in a switch: a successor's number for each index, then the default. */
    double frequency;       /* Runs for each entry to the function. */

    /* From flow_analyze. */
    uint32_t order;
    struct block *dominator;
    uint32_t tree_start, tree_end; /* The places in `tree_order` of the blocks that it dominates. */
    struct loop *loop;             /* The innermost. */

    uint32_t note_epoch;
    void *note;
};

struct graph {
    struct arena *arena;
    struct arena scratch; /* Emptied after each pass. */
    struct emitter *emitter;
    const struct module *module;
    struct function *function;
    struct block *entry;
    uint32_t node_count, block_count; /* Ever made, so more than any id. */
    struct map constants;
    uint32_t epoch;
    const _Atomic uint32_t *interrupt; /* See optimizer_compile. */
    int64_t work_left;
    int64_t table_work_left; /* Once it is gone, no more calls are looked up in shape tables. */
    size_t most_memory;

    /* From flow_analyze, and stale after any change to edges. */
    block_list blocks;           /* In reverse postorder. */
    block_list tree_order;       /* Each before those that it dominates, and after its forward predecessors. */
    VECTOR(struct loop *) loops; /* Outer ones first. */
    bool has_tangles;            /* Cycles with several entries. */
    double top_frequency;

    /* As of the last sweep for dead nodes. */
    uint32_t size; /* In nodes. */
    bool has_allocations;

    /* As of before inlining. */
    uint32_t own_size;
    double hot_frequency; /* What importance is measured against. */
};

#define EACH_BLOCK(each, list)                            \
    for (struct block **each##_at = (list)->items, *each; \
         each##_at && each##_at != (list)->items + (list)->count && (each = *each##_at); each##_at++)
/* The loop may remove the node that it is at, and does not visit nodes that it inserts beside it. */
#define EACH_NODE(each, in) \
    for (struct node *each = (in)->first, *each##_next; each && (each##_next = each->next, true); each = each##_next)
#define EACH_NODE_BACKWARDS(each, in) \
    for (struct node *each = (in)->last, *each##_next; each && (each##_next = each->previous, true); each = each##_next)
#define EACH_PHI(each, in)                              \
    for (struct node *each = (in)->first, *each##_next; \
         each && node_is(each, IR_PHI) && (each##_next = each->next, true); each = each##_next)
#define EACH_INPUT(i, of) for (uint32_t i = 0; i < (of)->inputs.count; i++)

/* The graph's scratch arena must be closed afterwards, also on failure. */
void graph_open(struct graph *graph, struct arena *arena, struct function *function, const _Atomic uint32_t *interrupt);
_Noreturn void graph_decline(struct graph *graph);

/* Declines the function once it has taken too much work or memory, or is interrupted. */
static inline void graph_spend(struct graph *graph, uint32_t work)
{
    if ((graph->work_left -= work) < 0 || graph->arena->size + graph->scratch.size > graph->most_memory ||
        atomic_load_explicit(graph->interrupt, memory_order_relaxed))
        graph_decline(graph);
}

/* The function whose code a position is in. */
static inline const struct function *graph_function_at(const struct graph *graph, struct position position)
{
    return graph->emitter->inlinings.items[position.inlining].function;
}

/* A pass can attach a note to each node and block. This drops them all. */
static inline void graph_forget_notes(struct graph *graph)
{
    graph->epoch++;
}

#define NOTE_OF(graph, item) ((item)->note_epoch == (graph)->epoch ? (item)->note : NULL)
#define SET_NOTE(graph, item, value) ((item)->note_epoch = (graph)->epoch, (item)->note = (value))

/* Nodes. */

extern const uint8_t ir_effects[IR_CODE_COUNT];

static inline bool node_is(const struct node *node, unsigned code)
{
    return node->operation.code == code;
}

static inline bool node_has(const struct node *node, unsigned flags)
{
    return node->operation.flags & flags;
}

static inline unsigned node_effects(const struct node *node)
{
    return ir_effects[node->operation.code];
}

static inline bool node_is_call(const struct node *node)
{
    return node_is(node, IR_CALL) || node_is(node, IR_CALL_REFERENCE);
}

static inline bool node_has_value(const struct node *node)
{
    return node->operation.result != WASM_BOTTOM;
}

static inline bool node_is_reference(const struct node *node)
{
    return wasm_is_ref(node->operation.result);
}

static inline enum machine_type node_machine_type(const struct node *node)
{
    return wasm_machine_type(node->operation.result);
}

/* Whether one could stand in a phi with the other. */
static inline bool node_is_like(const struct node *a, const struct node *b)
{
    return node_is_reference(a) == node_is_reference(b) && node_machine_type(a) == node_machine_type(b);
}

/* Whether equal inputs always give it the same value. */
static inline bool node_is_repeatable(const struct node *node)
{
    return (node_effects(node) & EFFECT_PURE) || (node_is(node, DO_LOAD) && node->operation.alias == ALIAS_IMMUTABLE);
}

static inline struct node *node_current(struct node *node)
{
    while (node->replacement)
        node = node->replacement;
    return node;
}

static inline struct node *node_input(const struct node *node, uint32_t index)
{
    struct node **input = &node->inputs.items[index];
    if (UNLIKELY((*input)->replacement))
        *input = node_current(*input);
    return *input;
}

static inline struct node *node_last_input(const struct node *node)
{
    return node_input(node, node->inputs.count - 1);
}

/* The low word of a constant, zero-extended. */
static inline uint64_t node_bits(const struct node *constant)
{
    uint64_t bits;
    memcpy(&bits, constant->operation.bytes, sizeof bits);
    return bits;
}

/* The first node after a call and its results. */
static inline struct node *node_after_results(const struct node *call)
{
    struct node *following = call->next;
    while (node_is(following, IR_RESULT))
        following = following->next;
    return following;
}

/* Whether it must stay straight after the node before it, or first in its block. */
static inline bool node_continues_previous(const struct node *node)
{
    return node_is(node, IR_PARAMETER) || node_is(node, IR_RESULT) || node_is(node, IR_CATCH) ||
           node_is(node, IR_CAUGHT) || node_is(node, IR_GONE) || node_has(node, INITIALIZES);
}

static inline const struct wasm_signature *call_signature(const struct graph *graph, const struct node *call)
{
    return &graph->module->wasm->types[call->operation.signature].signature;
}

/* Where a parameter or result arrives. */
struct operand node_arrival(const struct node *node);

struct node *graph_constant(struct graph *graph, wasm_type type, uint64_t bits);
struct node *graph_wide_constant(struct graph *graph, wasm_type type, const uint64_t bits[2]);

/* A node that is in no block yet. */
struct node *node_new(struct graph *graph, const struct operation *operation, struct node *const *inputs,
                      uint32_t count, struct position position);
struct node *node_copy(struct graph *graph, const struct node *node);
/* Makes a node and puts it before `anchor`, at the same source position. */
struct node *node_new_before(struct graph *graph, struct node *anchor, const struct operation *operation,
                             struct node *const *inputs, uint32_t count);
/* Makes a phi that has no inputs yet. */
struct node *node_new_phi(struct graph *graph, struct block *block, wasm_type type);
void node_set_inputs(struct graph *graph, struct node *node, struct node *const *inputs, uint32_t count);

void node_insert_before(struct node *anchor, struct node *node);
void node_remove(struct node *node);
/* Removes a node, and gives its users `replacement`. */
void node_replace(struct node *node, struct node *replacement);

/* Blocks. */

struct block *block_new(struct graph *graph);
void block_append(struct block *block, struct node *node);
/* The first node that is not a phi. */
struct node *block_body(const struct block *block);

/* The same, for a pass that may ask often about one block. It counts as work. */
struct node *block_find_body(struct graph *graph, const struct block *block);
/* NULL if it has none. */
struct node *block_poll(const struct block *block);

static inline struct block *block_successor(const struct block *block, uint32_t index)
{
    return block->successors.items[index].to;
}

static inline bool block_ends_in(const struct block *block, enum ir_code code)
{
    return node_is(block->last, code);
}

static inline bool block_is_merge(const struct block *block)
{
    return block->predecessors.count > 1;
}

/* The number of the successor that a switch goes to. */
static inline uint32_t block_case(const struct block *block, uint64_t index)
{
    return block->cases.items[MIN(index, block->cases.count - 1)];
}

/* What a phi takes from a block that jumps to it. */
static inline struct node *phi_input_from(const struct node *phi, const struct block *from)
{
    return node_input(phi, from->jump_index);
}

/* Adds an edge. The caller extends the target's phis. */
void block_link(struct graph *graph, struct block *from, struct block *to, double probability);
/* Adds an edge to a new block, and returns that. */
struct block *block_branch_off(struct graph *graph, struct block *from, double probability);
/* Ends a block with a jump. The caller extends the target's phis. */
void block_end_in_jump(struct graph *graph, struct block *from, struct block *to);
/* Takes away the terminator and all outgoing edges, with their phi inputs. */
void block_reopen(struct block *block);
/* Replaces the terminator with a jump to one of the block's successors. */
void block_keep_successor(struct graph *graph, struct block *block, uint32_t index);
/* Replaces `node` and all that follows it with a trap. */
void block_end_in_trap(struct graph *graph, struct node *node, enum trap trap);
/* Moves the nodes from `first` on and all outgoing edges to the end of `to`, which is open. Returns how many. */
uint32_t block_move_tail(struct node *first, struct block *to);
/* The same, to a new block. The old one is left open. */
struct block *block_split_before(struct graph *graph, struct node *first);
/* Puts an empty block on an edge from a block that does not end in a jump, and returns it. */
struct block *block_split_edge(struct graph *graph, struct block *from, uint32_t index);
/* Has some of the jumps to a block go through a new one in front of it, and returns that. */
struct block *block_gather_predecessors(struct graph *graph, struct block *block, const block_list *gathered);
