/* The state of the builder, for the files in this folder. It runs through a body once, holding a node for each local
 * and operand, and skips code that folding shows to be dead. */
#pragma once

#include "runtime/jit/lower/translate.h"
#include "runtime/jit/nesting.h"
#include "runtime/jit/optimizer/ir/graph.h"
#include "runtime/jit/profile.h"

static const wasm_type exception_type = WASM_REF(WASM_HEAP_EXN, false);

/* A place that several paths lead to. It holds the locals, if it has any, and then some operands. */
struct merge {
    struct block *block; /* NULL until a path arrives. */
    struct node **values;
    uint32_t local_count, operand_count;
    const wasm_type *operand_types;
    bool is_loop; /* Its phis are made in advance. */
};

enum block_kind { FRAME_BODY, FRAME_BLOCK, FRAME_LOOP, FRAME_IF, FRAME_TRY_TABLE, FRAME_TRY, FRAME_CATCH, FRAME_CASE };

/* An open block of the source. */
struct open_block {
    enum block_kind kind;
    uint32_t offset;
    uint32_t base; /* The operands below its own. */
    struct wasm_signature signature;
    struct merge label;
    struct merge other;          /* The `else` arm, the next `catch` with the exception, or what follows a loop. */
    struct merge handler;        /* Where the body's exceptions go. */
    struct merge *outer_handler; /* Where those of the enclosing block go, or NULL. */
    struct wasm_list clauses;
    struct node *caught;
    struct dispatch *dispatch; /* Of a loop that stands for gotos, and of its cases. */
    bool is_partial;           /* A loop that was entered in the middle: its label leads to a whole copy of it. */
};

/* Where a local can be live: see local_scopes.c. */
struct local_scope {
    uint32_t first_set; /* The offset of a local.set that comes before every local.get on all paths, or 0. */
    uint32_t last_get;
};

/* What on-stack replacement does with the loops around its entry. */
enum outer_loops {
    OUTER_LOOPS_COPIED,  /* Each is built twice: the rest of its current turn, then the whole of it. */
    OUTER_LOOPS_ROTATED, /* Each is built once, and reached only from within. */
    OUTER_LOOPS_LEFT,    /* The large ones are handed back to baseline code. */
};

struct osr_nest {
    enum outer_loops treatment;
    VECTOR(uint32_t) offsets; /* Of those loops, outermost first. If they are left, only of the large ones. */
};

struct builder {
    struct sink sink;
    struct graph *graph;
    const struct wasm_module *wasm;
    const struct function *function;
    const struct profile *profile;
    struct wasm_reader reader;
    struct position position;

    struct block *block; /* NULL in dead code. */
    bool has_trapped;    /* The rest of this instruction is dead. */
    uint32_t local_count;
    wasm_type *local_types;
    struct node **locals;
    node_list stack;
    VECTOR(struct open_block) frames;
    node_list values; /* By value_id, for the instruction at hand. */

    /* For an inlined body, unless it returns as its caller would. */
    struct merge *on_return, *on_throw;
    node_list *calls;
    const struct node *repeatable_call; /* The one that is inlined, for as long as the body has changed nothing. */

    uint32_t entry_loop;        /* While it is not 0, the code at hand comes before the way in, and is not folded. */
    struct local_scope *scopes; /* If the function is entered at a loop. */
    struct osr_nest nest;
};

static inline struct arena *builder_arena(const struct builder *builder)
{
    return &builder->graph->scratch;
}

static inline struct open_block *frame_at(const struct builder *builder, uint32_t depth)
{
    return &builder->frames.items[builder->frames.count - 1 - depth];
}

static inline void builder_push(struct builder *builder, struct node *value)
{
    VECTOR_PUSH(builder_arena(builder), &builder->stack, value);
}

static inline struct node **top_operands(const struct builder *builder, uint32_t count)
{
    return builder->stack.items + builder->stack.count - count;
}

/* For a value that stands for a local. One that is not set yet holds null, whatever its declared type. */
static inline wasm_type builder_local_type(const struct builder *builder, uint32_t local)
{
    wasm_type type = builder->local_types[local];
    return wasm_is_ref(type) ? type | WASM_NULLABLE_BIT : type;
}

static inline wasm_type merge_type(const struct builder *builder, const struct merge *merge, uint32_t index)
{
    return index < merge->local_count ? builder_local_type(builder, index)
                                      : merge->operand_types[index - merge->local_count];
}

/* values.c */

void builder_open(struct builder *builder, struct graph *graph, const struct function *function, uint32_t inlining);
/* Appends a node as it is. */
struct node *builder_append(struct builder *builder, const struct operation *operation, struct node *const *inputs,
                            uint32_t count);
/* Appends a terminator that has no successor. */
void builder_leave(struct builder *builder, enum ir_code code, struct node *const *inputs, uint32_t count);
void builder_trap(struct builder *builder, enum trap trap);
/* Appends a parameter or a result. */
struct node *builder_append_arrival(struct builder *builder, struct node *call, wasm_type type, uint32_t place, reg in);
/* Appends the parameters of the function, or the results of a call, and stores them in `values`. */
void builder_append_arrivals(struct builder *builder, struct node *call, const wasm_type *types, uint32_t count,
                             struct node **values);
value_id builder_value_of(struct builder *builder, struct node *node);
/* Names the top operands for a translation, and pops them. */
const value_id *builder_pop_values(struct builder *builder, uint32_t count);
struct node *builder_node_of(const struct builder *builder, value_id value);

/* merge.c */

struct merge merge_of(const struct builder *builder, const wasm_type *operand_types, uint32_t operand_count);
/* Ends the block with a jump that carries the locals and the top operands. */
void merge_jump(struct builder *builder, struct merge *merge);
/* Goes on from the merge, with its operands above the first `base`, and empties it. */
void merge_resume(struct builder *builder, struct merge *merge, uint32_t base);

/* The two ways on from a branch. Either is NULL if it cannot be taken. */
struct fork {
    struct block *yes, *no;
};

/* `test` is a DO_COMPARE or a DO_TEST_TYPE. A negative `probability` stands for an unknown one. */
struct fork builder_branch(struct builder *builder, struct operation test, struct node *const *inputs,
                           double probability);
struct fork builder_branch_if_nonzero(struct builder *builder, struct node *value, double probability);

/* control.c */

void build_body(struct builder *builder);
struct open_block *builder_open_frame(struct builder *builder, enum block_kind kind,
                                      const struct wasm_instruction *instruction);
/* Ends the innermost frame. */
void builder_close_frame(struct builder *builder);
void builder_jump_to_label(struct builder *builder, uint32_t depth);
void build_return(struct builder *builder);
void build_br_table(struct builder *builder, const struct wasm_instruction *instruction);

/* loops.c */

void build_loop(struct builder *builder, const struct wasm_instruction *instruction);
void builder_end_loop(struct builder *builder);
/* Which locals the loop that has just begun sets. */
const bool *builder_assigned_locals(struct builder *builder);
/* Goes on from a merge that later code may jump back to. The block at hand, if there is one, leads into it. */
void builder_open_cycle(struct builder *builder, struct merge *header, const bool *assigned, uint32_t base);
/* These are for the loop whose opcode is at hand. */
bool builder_can_hand_back(const struct builder *builder);
void builder_hand_back(struct builder *builder);

/* osr_nest.c */

struct osr_nest osr_nest_survey(struct builder *builder);
/* Whether the loop at hand is one of the nest's, and gets this treatment. */
bool osr_nest_treats(const struct builder *builder, enum outer_loops treatment);

/* dispatch.c */

/* NULL unless the loop that has just been read stands for gotos. */
struct dispatch *dispatch_find(struct builder *builder, const struct wasm_instruction *loop);
/* Builds the head of that loop, whose frame is open. */
void dispatch_open(struct builder *builder, struct dispatch *dispatch);
void dispatch_jump(struct builder *builder, struct dispatch *dispatch);
void dispatch_next_case(struct builder *builder);

/* local_scopes.c */

struct local_scope *builder_find_scopes(struct builder *builder);
bool builder_local_may_be_live(const struct builder *builder, uint32_t local);

/* build.c */

void build_call(struct builder *builder, const struct wasm_instruction *instruction);
/* Follows a call with the way to a handler. */
void builder_catch_after_call(struct builder *builder, struct merge *handler);

/* failures.c */

/* For the first arm of an `if`, which has never run. It may end the block, and the arm is then skipped. */
void builder_outline_failure(struct builder *builder);

/* exceptions.c */

/* Where an exception goes that is thrown in the frame at `depth`, or NULL if it leaves the function. */
struct merge *builder_handler_at(const struct builder *builder, uint32_t depth);
void build_exception_instruction(struct builder *builder, const struct wasm_instruction *instruction);
void builder_end_try(struct builder *builder);
