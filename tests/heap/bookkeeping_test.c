/* The collector's own lists and tables stay small, whatever shape the objects are in. */
#include "tests/support/test_heap.h"

enum { TEETH = 500, COMB_ARRAYS = 600, LONG_LENGTH = 3000 };

/* A list of arrays of nodes, linked by their last slots, so that a depth-first marker meets all nodes before it scans
 * any. Every hundredth array is long enough to be scanned in pieces, and each node alone holds one more. */
static void make_comb(struct test_heap *test)
{
    for (uint32_t i = 0; i < COMB_ARRAYS; i++) {
        gc_ref array = new_references(test, i % 100 ? TEETH + 1 : LONG_LENGTH);
        elements_of(array)[TEETH] = test->roots[0];
        test->roots[0] = array;
        for (uint32_t tooth = 0; tooth < TEETH; tooth++) {
            test->roots[1] = NULL_REF;
            grow_list(test, 1, 2);
            uint32_t index = tooth ? tooth : array_length(test->roots[0]) == LONG_LENGTH ? LONG_LENGTH - 1 : 0;
            barrier_store(&test->mutator, &elements_of(test->roots[0])[index], test->roots[1]);
        }
    }
}

static void marking_a_comb_overflows_and_misses_nothing(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){0});
    make_comb(test);
    collect(test, COLLECTION_FULL);
    size_t arrays = (COMB_ARRAYS - COMB_ARRAYS / 100) * array_size(test->references_shape, TEETH + 1) +
                    COMB_ARRAYS / 100 * array_size(test->references_shape, LONG_LENGTH);
    size_t live = arrays + sizeof(struct test_node) * 2 * TEETH * COMB_ARRAYS;
    assert_int_equal(test->heap->policy.live_bytes, live);

    pause_stop_world(test->heap, &test->mutator);
    struct marker *marker = &test->heap->marker;
    for (unsigned round = 0; round < 2; round++) {
        marker_start(test->heap);
        marker_scan_active_roots(test->heap);
        while (!marker->overflow.is_used)
            assert_true(marker_step(test->heap, 4 * KIB));
        /* The first round is given up half way, and must leave nothing behind for the second. */
        while (round == 1 && marker_step(test->heap, 4 * KIB))
            assert_in_range(marker->stack.capacity, 1, 128 * KIB);
        size_t marked = 0;
        EACH_REGION(region, &test->heap->regions)
            marked += region->marked_bytes;
        assert_int_equal(marked == live, round == 1);
        marker_reset(test->heap);
    }
    safepoint_end(test->heap);
    test_heap_close(test);
}

static void a_young_set_just_past_its_limit_gives_way_to_promotion(void **state)
{
    (void)state;
    for (uint32_t excess = 0; excess < 2; excess++) {
        struct heap_options options = {.pause_goal_ns = NS_PER_SECOND, .verify = true};
        struct test_heap *test = test_heap_open(8 * MIB, options);
        uint32_t length = policy_young_set_limit(test->heap) + excess;
        test->roots[0] = new_references(test, length);
        gc_ref node = new_node(test, 7);
        barrier_fill(&test->mutator, elements_of(test->roots[0]), node, length);
        collect(test, COLLECTION_YOUNG);
        gc_ref moved = elements_of(test->roots[0])[length - 1];
        assert_int_equal(ref_equal(moved, node), excess);
        assert_int_equal(ref_bits(elements_of(test->roots[0])[0]), ref_bits(moved));
        assert_int_equal(node_of(moved)->number, 7);
        assert_false(test->heap->remembered.young_has_overflowed);
        test_heap_close(test);
    }
}

/* The arrays become old in the pause that leaves the node a survivor, so it is the evacuation that fills the set. */
static void a_young_set_may_overflow_during_an_evacuation(void **state)
{
    (void)state;
    enum { LENGTH = 100000, ARRAYS = 2 };
    struct test_heap *test = test_heap_open(14 * MIB, (struct heap_options){.verify = true});
    test->heap->options.pause_goal_ns = NS_PER_SECOND;
    for (unsigned i = 0; i < ARRAYS; i++)
        test->roots[i] = new_references(test, LENGTH);
    assert_true(policy_young_set_limit(test->heap) < 2 * (size_t)ARRAYS * LENGTH);
    test->heap->policy.aged_survival = 0;
    collect(test, COLLECTION_YOUNG);
    collect(test, COLLECTION_YOUNG);
    gc_ref node = new_node(test, 7);
    for (unsigned i = 0; i < ARRAYS; i++)
        barrier_fill(&test->mutator, elements_of(test->roots[i]), node, LENGTH);
    test->heap->policy.aged_survival = 0;
    collect(test, COLLECTION_YOUNG);
    assert_true(test->heap->remembered.young_has_overflowed);

    collect(test, COLLECTION_YOUNG);
    node = elements_of(test->roots[ARRAYS - 1])[LENGTH - 1];
    assert_int_equal(kind_of(test, node), REGION_OLD);
    assert_int_equal(node_of(node)->number, 7);
    test_heap_close(test);
}

static void hashes_of_garbage_never_exhaust_memory(void **state)
{
    (void)state;
    static const int64_t goals[] = {NS_PER_MS, NS_PER_SECOND};
    for (size_t i = 0; i < COUNT_OF(goals); i++) {
        struct test_heap *test = test_heap_open(4 * MIB, (struct heap_options){.pause_goal_ns = goals[i]});
        test->roots[0] = new_bytes(test, 0);
        uint32_t hash = hash_of(test, test->roots[0]);
        for (unsigned count = 0; count < 300000; count++)
            hash_of(test, new_bytes(test, 0));
        assert_int_equal(hash_of(test, test->roots[0]), hash);
        assert_in_range(test->heap->identities.count, 1, 2 * policy_young_hash_limit(test->heap));
        test_heap_close(test);
    }
}

static void live_hashes_are_refused_at_the_limit_and_their_table_shrinks_again(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(8 * MIB, (struct heap_options){0});
    test->roots[0] = new_node(test, 0);
    uint32_t kept = hash_of(test, test->roots[0]), hash;
    do
        grow_list(test, 1, 1);
    while (heap_identity_hash(&test->mutator, test->roots[1], &hash));
    assert_in_range(test->heap->identities.count, 60000, 300000);
    assert_in_range(collections(test, COLLECTION_FULL), 1, 4);

    test->roots[1] = NULL_REF;
    assert_true(heap_make_room(&test->mutator, 8 * MIB - 128 * KIB));
    assert_int_equal(hash_of(test, test->roots[0]), kept);
    test_heap_close(test);
}

static void hashes_do_not_follow_from_how_many_came_before(void **state)
{
    (void)state;
    uint32_t hashes[3];
    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        struct test_heap *test = test_heap_open(4 * MIB, (struct heap_options){0});
        hashes[i] = hash_of(test, new_node(test, 0));
        test_heap_close(test);
    }
    assert_false(hashes[0] == hashes[1] && hashes[1] == hashes[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marking_a_comb_overflows_and_misses_nothing),
        cmocka_unit_test(a_young_set_just_past_its_limit_gives_way_to_promotion),
        cmocka_unit_test(a_young_set_may_overflow_during_an_evacuation),
        cmocka_unit_test(hashes_of_garbage_never_exhaust_memory),
        cmocka_unit_test(live_hashes_are_refused_at_the_limit_and_their_table_shrinks_again),
        cmocka_unit_test(hashes_do_not_follow_from_how_many_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
