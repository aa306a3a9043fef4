/* Allocation folding. Objects that are made with no safepoint between them share one test of the allocation buffer.
 * Until the next safepoint they are all young, so stores into them need no barrier. */
#include "runtime/heap/stamp.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { LARGEST_GROUP = 512 };

/* Room is taken for a later object even on the ways that skip it. */
#define LEAST_SHARE 0.6

/* The note of a block, as of its end. */
struct group {
    struct node *leader; /* NULL after a safepoint. */
    uint32_t size;
};

static struct group group_at_start(const struct graph *graph, const struct block *block)
{
    struct group group = {0};
    EACH_BLOCK(predecessor, &block->predecessors) {
        const struct group *arriving = NOTE_OF(graph, predecessor);
        if (!arriving || !arriving->leader || (group.leader && group.leader != arriving->leader))
            return (struct group){0};
        group = (struct group){arriving->leader, MAX(group.size, arriving->size)};
    }
    return group;
}

static uint64_t largest_array_size(const struct node *array)
{
    struct facts length = node_input(array, 0)->facts;
    return array_size(low_pointer(array->operation.shape), length.min < 0 ? UINT32_MAX : (uint32_t)length.max);
}

/* A short array of known length is made as a struct is. */
static void give_fixed_size(struct graph *graph, struct node *array)
{
    struct node *inputs[] = {array, node_input(array, 0)};
    uint64_t size = largest_array_size(array);
    if (!node_is(inputs[1], IR_CONSTANT) || size > LARGEST_GROUP)
        return;
    array->operation.code = DO_NEW_STRUCT;
    array->operation.size = (uint32_t)size;
    array->inputs.count = 0;
    struct operation store = {.code = DO_STORE, .type = MT_I32, .flags = HAS_BASE | IN_OBJECT | INITIALIZES};
    store.offset = ARRAY_LENGTH_OFFSET;
    node_new_before(graph, array->next, &store, inputs, 2);
}

static bool can_join(struct group group, const struct node *object)
{
    return group.leader && node_is(group.leader, DO_NEW_STRUCT) &&
           group.size + object->operation.size <= LARGEST_GROUP &&
           object->block->frequency >= LEAST_SHARE * group.leader->block->frequency;
}

static struct group add_struct(struct graph *graph, struct group group, struct node *object)
{
    if (!can_join(group, object))
        return (struct group){object, object->operation.size};
    struct operation *leader = &group.leader->operation;
    object->operation.code = IR_NEXT_OBJECT;
    object->operation.spare = group.size;
    node_set_inputs(graph, object, &group.leader, 1);
    group.size += object->operation.size;
    leader->spare = MAX(leader->spare, group.size - leader->size);
    return group;
}

static struct group after_node(struct graph *graph, struct group group, struct node *node)
{
    if (node_is(node, DO_NEW_ARRAY))
        give_fixed_size(graph, node);
    if (node_is(node, DO_NEW_STRUCT))
        return add_struct(graph, group, node);
    if (node_is(node, DO_NEW_ARRAY) && largest_array_size(node) < HUMONGOUS_SIZE)
        return (struct group){node, 0};
    if (node_effects(node) & (EFFECT_SAFEPOINT | EFFECT_CALL))
        return (struct group){0};
    if (node_has(node, STORES_REFERENCE)) {
        const struct node *object = node_input(node, 0);
        if ((node_is(object, IR_NEXT_OBJECT) ? node_input(object, 0) : object) == group.leader)
            node->operation.flags |= NEEDS_NO_BARRIER;
    }
    return group;
}

bool pass_fold_allocations(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        struct group *group = ARENA_NEW(&graph->scratch, struct group);
        *group = group_at_start(graph, block);
        EACH_NODE(node, block)
            *group = after_node(graph, *group, node);
        SET_NOTE(graph, block, group);
    }
    return true;
}
