/* Promotion into the gaps between old objects. */
#include "tests/support/test_heap.h"

enum { ROOT_TABLE, ROOT_LIST };
enum { NODE_COUNT = REGION_SIZE / sizeof(struct test_node), RUN_LENGTH = 20 };
enum { LIST_LENGTH = NODE_COUNT / 6, SHORT_LIST_LENGTH = 100 };

static gc_ref *table_of(struct test_heap *test)
{
    return elements_of(test->roots[ROOT_TABLE]);
}

static bool is_dropped(uint32_t index)
{
    return index / RUN_LENGTH % 5 == 0;
}

/* A fifth of old space is dead, in runs, which is too little for any region to be evacuated. */
static struct test_heap *open_with_holes(void)
{
    struct test_heap *test =
        test_heap_open(256 * MIB, (struct heap_options){.verify = true, .pause_goal_ns = NS_PER_SECOND});
    test->roots[ROOT_TABLE] = new_references(test, NODE_COUNT);
    for (uint32_t i = 0; i < NODE_COUNT; i++) {
        gc_ref node = new_node(test, i);
        barrier_store(&test->mutator, &table_of(test)[i], node);
    }
    collect(test, COLLECTION_FULL);
    for (uint32_t i = 0; i < NODE_COUNT; i++) {
        if (is_dropped(i))
            barrier_store(&test->mutator, &table_of(test)[i], NULL_REF);
    }
    collect(test, COLLECTION_MARK);
    return test;
}

static void check_and_close(struct test_heap *test, uint32_t list_length)
{
    collect(test, COLLECTION_MARK);
    assert_list(test, ROOT_LIST, list_length);
    for (uint32_t i = 0; i < NODE_COUNT; i++)
        assert_true(is_dropped(i) || node_of(table_of(test)[i])->number == i);
    test_heap_close(test);
}

static void promotion_fills_holes_before_old_space_grows(void **state)
{
    (void)state;
    struct test_heap *test = open_with_holes();
    uint64_t before = counter_read(&test->counters.heap_bytes[SPACE_OLD]);
    grow_list(test, ROOT_LIST, LIST_LENGTH);
    tenure_all(test);
    assert_int_equal(counter_read(&test->counters.heap_bytes[SPACE_OLD]), before);
    check_and_close(test, LIST_LENGTH);
}

static void what_fills_a_hole_during_marking_stays_alive(void **state)
{
    (void)state;
    struct test_heap *test = open_with_holes();
    start_marking(test);
    grow_list(test, ROOT_LIST, SHORT_LIST_LENGTH);
    while (kind_of(test, test->roots[ROOT_LIST]) != REGION_OLD)
        collect(test, COLLECTION_YOUNG);
    assert_true(cycle_is_marking(&test->heap->cycle));
    assert_int_equal(test->heap->holes.filled_bytes, SHORT_LIST_LENGTH * sizeof(struct test_node));
    check_and_close(test, SHORT_LIST_LENGTH);
}

static void copies_in_holes_are_taken_back(void **state)
{
    (void)state;
    struct test_heap *test = open_with_holes();
    grow_list(test, ROOT_LIST, LIST_LENGTH);
    gc_ref head = test->roots[ROOT_LIST];
    test->heap->options.pause_goal_ns = 1;
    test->heap->policy = (struct policy){.copy_cost = 1, .untraced_pauses = UINT8_MAX};
    size_t before = test->heap->holes.bytes;
    assert_true(pause_young(test->heap, &test->mutator, CAUSE_ALLOCATION, MARKING_NOW));
    assert_true(test->heap->holes.bytes < before);
    assert_int_equal(ref_bits(test->roots[ROOT_LIST]), ref_bits(head));
    check_and_close(test, LIST_LENGTH);
}

/* Until their region is scrubbed, the slots of the dead are verified too, and they point at other dead objects. */
static void listing_a_hole_leaves_its_dead_objects_as_they_are(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(256 * MIB, (struct heap_options){.verify = true});
    test->roots[ROOT_TABLE] = new_node(test, 0);
    test->roots[ROOT_LIST] = new_bytes(test, 4 * KIB);
    collect(test, COLLECTION_FULL);
    gc_ref dead = test->roots[ROOT_LIST];
    test->roots[ROOT_LIST] = NULL_REF;
    collect(test, COLLECTION_MARK);
    assert_true(test->heap->holes.bytes >= 4 * KIB);
    assert_ptr_equal(low_pointer(*object_header(dead)), test->bytes_shape);
    assert_int_equal(array_length(dead), 4 * KIB);
    test_heap_close(test);
}

/* Arrays of many sizes die at random, so that every region stays nearly full. */
static void a_heap_that_is_nearly_full_needs_no_full_collection_and_copies_little(void **state)
{
    (void)state;
    enum { MEMORY = 96 * MIB, MEAN_SIZE = 520, COUNT = MEMORY / 100 * 80 / MEAN_SIZE };
    struct test_heap *test = test_heap_open(MEMORY, (struct heap_options){.pause_goal_ns = NS_PER_SECOND});
    test->roots[ROOT_TABLE] = new_references(test, COUNT);
    for (uint32_t turn = 0; turn < 4 * COUNT; turn++) {
        uint64_t random = hash_combine(1, turn);
        uint32_t index = turn < COUNT ? turn : (random >> 32) % COUNT;
        gc_ref bytes = new_bytes(test, sizeof index + random % 1000);
        memcpy(array_data(bytes), &index, sizeof index);
        barrier_store(&test->mutator, &table_of(test)[index], bytes);
    }
    for (uint32_t i = 0; i < COUNT; i++)
        assert_memory_equal(array_data(table_of(test)[i]), &i, sizeof i);
    assert_int_equal(collections(test, COLLECTION_FULL), 0);
    assert_in_range(counter_read(&test->counters.copied_bytes), 1, 2 * counter_read(&test->counters.promoted_bytes));
    test_heap_close(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(promotion_fills_holes_before_old_space_grows),
        cmocka_unit_test(what_fills_a_hole_during_marking_stays_alive),
        cmocka_unit_test(copies_in_holes_are_taken_back),
        cmocka_unit_test(listing_a_hole_leaves_its_dead_objects_as_they_are),
        cmocka_unit_test(a_heap_that_is_nearly_full_needs_no_full_collection_and_copies_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
