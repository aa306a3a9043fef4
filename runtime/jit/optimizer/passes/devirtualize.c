/* Speculative devirtualisation. Turns a call through a reference into tests for the callees that the profile has seen,
 * each with a direct call that can be inlined. A wrong guess takes the original call.
 *
 * Where the callee is looked up through an object's shape, and only one shape leads to it, the test is of the header.
 * That skips the lookup, and tells the callee the object's exact type. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/optimizer/passes/shape_table.h"
#include "runtime/jit/profile.h"

enum { LONGEST_LOOKUP = 6, MOST_NODES_COPIED = 20, MOST_SHAPES = 1 << 15 };

#define LEAST_SHARE 0.08
#define MOST_CERTAINTY 0.9999

struct guess {
    uint32_t function; /* Its address. */
    double share;
    uint32_t shape, shape_count; /* One of those that lead to it. */
};

struct site {
    struct node *call;
    struct guess guesses[PROFILE_VALUES];
    unsigned count;
    struct node *lookup[LONGEST_LOOKUP]; /* From the callee back to the header, if it is such a lookup. */
    unsigned lookup_length;
    bool tests_header;
    struct block *copied;
};

static void trace_lookup(struct site *site)
{
    struct node *step = node_last_input(site->call);
    for (unsigned length = 0; length < LONGEST_LOOKUP && node_is_repeatable(step) && step->inputs.count;) {
        site->lookup[length++] = step;
        if (node_loads_header(step)) {
            site->lookup_length = length;
            return;
        }
        if (step->inputs.count > 2 || (step->inputs.count == 2 && !node_is(node_input(step, 1), IR_CONSTANT)))
            return;
        step = node_input(step, 0);
    }
}

/* 0 if the lookup would trap, or cannot be run at compile time. */
static uint32_t callee_for_shape(const struct site *site, uint32_t shape)
{
    uint64_t value = shape;
    for (unsigned i = site->lookup_length - 1; i-- > 0;) {
        const struct node *step = site->lookup[i];
        uint64_t constant = step->inputs.count == 2 ? node_bits(node_input(step, 1)) : 0;
        if (table_entry_traps(value) || !evaluate_operation(&step->operation, value, constant, &value))
            return 0;
    }
    return (uint32_t)value;
}

static bool each_guess_has_one_shape(struct graph *graph, struct site *site)
{
    if (!site->lookup_length)
        return false;
    struct facts shapes = site->lookup[site->lookup_length - 1]->facts;
    int64_t first = MAX(shapes.min, graph->module->first_shape);
    int64_t last = MIN(shapes.max, graph->module->first_shape + graph->module->struct_span - SHAPE_SIZE);
    if (last - first > MOST_SHAPES * SHAPE_SIZE)
        return false;
    for (int64_t shape = (int64_t)align_up((uint64_t)first, SHAPE_SIZE); shape <= last; shape += SHAPE_SIZE) {
        uint32_t callee = callee_for_shape(site, (uint32_t)shape);
        graph_spend(graph, 1);
        for (struct guess *guess = site->guesses; guess < site->guesses + site->count; guess++) {
            if (guess->function == callee) {
                guess->shape = (uint32_t)shape;
                guess->shape_count++;
            }
        }
    }
    for (unsigned i = 0; i < site->count; i++) {
        if (site->guesses[i].shape_count != 1)
            return false;
    }
    return true;
}

static void choose_guesses(const struct graph *graph, struct site *site)
{
    const struct node *call = site->call;
    struct value_profile profile =
        profile_values(function_profile(graph_function_at(graph, call->position)), call->position.offset);
    double total = profile.others;
    for (unsigned i = 0; i < PROFILE_VALUES; i++)
        total += profile.seen[i].count;
    for (unsigned i = 0; i < PROFILE_VALUES && profile.seen[i].value && total > 0; i++) {
        const struct function *callee = low_pointer(profile.seen[i].value);
        double share = profile.seen[i].count / total;
        if (share >= LEAST_SHARE && inline_is_worthwhile(graph, callee, share * block_importance(graph, call->block)))
            site->guesses[site->count++] = (struct guess){.function = profile.seen[i].value, .share = share};
    }
}

/* The earliest step of the lookup that only loads, checks and arithmetic part from the call. */
static struct node *start_of_lookup(const struct site *site)
{
    struct node *start = site->call, *node = start->previous;
    for (unsigned i = 0; i < MOST_NODES_COPIED && node && node != site->lookup[site->lookup_length - 1]; i++) {
        if (node->operation.code > DO_LOAD)
            break;
        for (unsigned step = 0; step < site->lookup_length; step++)
            start = node == site->lookup[step] ? node : start;
        node = node->previous;
    }
    return start;
}

/* Gives the call, and the part of the lookup that a test of the header makes needless, a block of their own. */
static void isolate(struct graph *graph, struct site *site)
{
    struct node *following = node_after_results(site->call);
    if (!node_is(following, IR_CATCH) && !node_is(following, IR_GONE))
        block_end_in_jump(graph, site->call->block, block_split_before(graph, following));
    struct block *before = site->call->block;
    site->copied = block_split_before(graph, site->tests_header ? start_of_lookup(site) : site->call);
    block_end_in_jump(graph, before, site->copied);
}

static void make_direct(struct graph *graph, struct block *copy, uint32_t function)
{
    EACH_NODE(node, copy) {
        if (node_is_call(node))
            node->inputs.items[node->inputs.count - 1] = graph_constant(graph, WASM_FUNCREF, function);
    }
}

static void add_guards(struct cloner *cloner, const struct site *site)
{
    struct graph *graph = cloner->ssa.graph;
    struct block *block = site->copied->predecessors.items[0];
    struct node *tested = site->tests_header ? site->lookup[site->lookup_length - 1] : node_last_input(site->call);
    double rest = 1;
    block_reopen(block);
    for (const struct guess *guess = site->guesses; guess < site->guesses + site->count; guess++) {
        struct node *inputs[] = {tested, graph_constant(graph, tested->operation.result,
                                                        site->tests_header ? guess->shape : guess->function)};
        struct operation branch = {.code = IR_BRANCH, .type = MT_I32, .condition = COND_EQ};
        double probability = MIN(guess->share / rest, MOST_CERTAINTY);
        block_append(block, node_new(graph, &branch, inputs, 2, site->call->position));
        struct block *right = block_branch_off(graph, block, probability);
        block = block_branch_off(graph, block, 1 - probability);
        block_end_in_jump(graph, right, site->copied);
        make_direct(graph, cloner_copy_block(cloner, site->copied, right, ALL_SUCCESSORS), guess->function);
        rest -= guess->share;
    }
    block_end_in_jump(graph, block, site->copied);
}

bool pass_devirtualize_calls(struct graph *graph)
{
    VECTOR(struct site) sites = {0};
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (!node_is(node, IR_CALL_REFERENCE) || node_has(node, IS_SETTLED))
                continue;
            struct site site = {.call = node};
            choose_guesses(graph, &site);
            if (!site.count)
                continue;
            node->operation.flags |= IS_SETTLED;
            trace_lookup(&site);
            site.tests_header = each_guess_has_one_shape(graph, &site);
            VECTOR_PUSH(&graph->scratch, &sites, site);
        }
    }
    /* Splitting moves nodes between blocks, so it is all done before any is copied. */
    VECTOR_EACH(site, &sites)
        isolate(graph, site);
    struct cloner cloner = cloner_open(graph);
    VECTOR_EACH(site, &sites)
        add_guards(&cloner, site);
    cloner_finish(&cloner);
    return sites.count;
}
