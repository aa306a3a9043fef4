#include "tests/support/test_heap.h"

#include <stdio.h>
#include <stdlib.h>

/* Each root comes up twice, as the heap has to allow. */
static void visit_roots(struct root_set *set, struct root_visitor *visitor)
{
    struct test_heap *test = CONTAINER_OF(set, struct test_heap, root_set);
    visitor->visit(visitor, test->roots, TEST_ROOT_COUNT);
    visitor->visit(visitor, test->roots, TEST_ROOT_COUNT);
}

static void stop_call(void *context, struct mutator *victim)
{
    (void)context;
    mutator_request(victim, REQUEST_OWNER);
}

static void note_pause(void *context, const struct pause_report *report)
{
    ((struct test_heap *)context)->last_pause = *report;
}

static void note_corruption(void *context, const char *message)
{
    struct test_heap *test = context;
    if (!test->expects_corruption) {
        fprintf(stderr, "the heap is corrupt: %s\n", message);
        abort();
    }
    if (test->corruption.kind == FAULT_NONE)
        fault_set(&test->corruption, FAULT_INTERNAL, "%s", message);
}

static const struct shape *add_shape(struct test_heap *test, struct shape shape)
{
    struct shape *copy = static_alloc(&test->statics, sizeof *copy, SHAPE_SIZE);
    assert_non_null(copy);
    *copy = shape;
    return copy;
}

static void add_shapes(struct test_heap *test)
{
    static const uint64_t wide_map[] = {UINT64_MAX << 2, (UINT64_C(1) << (WIDE_NODE_LINKS + 2 - 64)) - 1};
    test->node_shape = add_shape(test, (struct shape){.size = sizeof(struct test_node),
                                                      .has_references = true,
                                                      .reference_map = ((1 << NODE_LINKS) - 1) << 2});
    test->wide_node_shape =
        add_shape(test, (struct shape){.size = offsetof(struct test_node, links) + WIDE_NODE_LINKS * sizeof(gc_ref),
                                       .has_references = true,
                                       .long_reference_map = wide_map});
    test->bytes_shape = add_shape(test, (struct shape){.size = ARRAY_DATA_OFFSET, .kind = SHAPE_ARRAY});
    test->references_shape = add_shape(
        test,
        (struct shape){.size = ARRAY_DATA_OFFSET, .kind = SHAPE_ARRAY, .element_shift = 2, .has_references = true});
}

static void visit_instance(struct root_set *set, struct root_visitor *visitor)
{
    struct test_instance *instance = CONTAINER_OF(set, struct test_instance, set);
    instance->visits++;
    visitor->visit(visitor, &instance->global, 1);
}

static size_t instance_outside_bytes(struct root_set *set)
{
    return CONTAINER_OF(set, struct test_instance, set)->outside_bytes;
}

void test_instance_add(struct test_heap *test, struct test_instance *instance)
{
    static const struct root_set_kind kind = {visit_instance, instance_outside_bytes};
    *instance = (struct test_instance){0};
    root_set_add(test->heap, &instance->set, &kind);
}

struct test_heap *test_heap_open(size_t memory, struct heap_options options)
{
    struct test_heap *test = calloc(1, sizeof *test);
    assert_non_null(test);
    test->budget.limit = memory;
    test->statics.budget = &test->budget;
    if (options.pause_goal_ns == 0)
        options.pause_goal_ns = 5 * NS_PER_MS;
    struct heap_hooks hooks = {test, NULL, stop_call, note_pause, note_corruption};
    struct fault fault;
    test->heap = heap_open(&options, &hooks, &test->budget, &test->counters, &fault);
    if (!test->heap)
        fail_msg("%s", fault.message);
    add_shapes(test);
    mutator_attach(&test->mutator, test->heap);
    mutator_begin_call(&test->mutator);
    static const struct root_set_kind kind = {.visit = visit_roots};
    root_set_add(test->heap, &test->root_set, &kind);
    root_set_hold(test->heap, &test->root_set);
    return test;
}

void test_heap_close(struct test_heap *test)
{
    root_set_remove(test->heap, &test->root_set);
    mutator_end_call(&test->mutator);
    mutator_detach(&test->mutator);
    background_end_thread(test->heap);
    static_arena_close(&test->statics);
    heap_close(test->heap);
    assert_int_equal(test->budget.used, 0);
    free(test);
}

static gc_ref checked(gc_ref object)
{
    assert_false(ref_is_null(object));
    return object;
}

gc_ref new_node(struct test_heap *test, uint32_t number)
{
    gc_ref node = checked(heap_new_struct(&test->mutator, test->node_shape));
    node_of(node)->number = number;
    return node;
}

gc_ref new_bytes(struct test_heap *test, uint32_t length)
{
    return checked(heap_new_array(&test->mutator, test->bytes_shape, length));
}

gc_ref new_references(struct test_heap *test, uint32_t length)
{
    return checked(heap_new_array(&test->mutator, test->references_shape, length));
}

uint32_t hash_of(struct test_heap *test, gc_ref ref)
{
    uint32_t hash;
    assert_true(heap_identity_hash(&test->mutator, ref, &hash));
    return hash;
}

void grow_list(struct test_heap *test, unsigned root, uint32_t count)
{
    uint32_t length = ref_is_null(test->roots[root]) ? 0 : node_of(test->roots[root])->number;
    for (uint32_t i = 1; i <= count; i++) {
        gc_ref node = new_node(test, length + i);
        node_of(node)->links[0] = test->roots[root];
        test->roots[root] = node;
    }
}

void assert_list(const struct test_heap *test, unsigned root, uint32_t count)
{
    for (gc_ref node = test->roots[root]; !ref_is_null(node); node = node_of(node)->links[0])
        assert_int_equal(node_of(node)->number, count--);
    assert_int_equal(count, 0);
}

void collect(struct test_heap *test, enum collection_kind kind)
{
    heap_collect(&test->mutator, kind, CAUSE_REQUESTED);
}

void tenure_all(struct test_heap *test)
{
    collect(test, COLLECTION_MARK);
}

void start_marking(struct test_heap *test)
{
    assert_false(test->heap->background.has_thread);
    assert_true(pause_young(test->heap, &test->mutator, CAUSE_REQUESTED, MARKING_NOW));
    assert_true(test->mutator.marking);
}
