/* The barriers in C: each is needed, and each counts exactly what it does. */
#include "tests/support/test_heap.h"

enum { LENGTH = 4 * CARD_SIZE / sizeof(gc_ref) };
enum { ROOT_NODE, ROOT_ARRAY, ROOT_WEAK, ROOT_HIDDEN };

/* An old node and an old array, each of which alone holds an old node, and a weak reference to a third. */
static struct test_heap *open_with_old_objects(void)
{
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true, .count_barriers = true});
    grow_list(test, ROOT_NODE, 2);
    test->roots[ROOT_ARRAY] = new_references(test, LENGTH);
    elements_of(test->roots[ROOT_ARRAY])[1] = new_node(test, 1);
    test->roots[ROOT_HIDDEN] = new_node(test, 1);
    test->roots[ROOT_WEAK] = heap_new_weak(&test->mutator, test->roots[ROOT_HIDDEN]);
    tenure_all(test);
    test->roots[ROOT_HIDDEN] = NULL_REF;
    return test;
}

/* Each of these does something that needs one barrier, with it or without, and then collects. */

static void hide_field(struct test_heap *test, bool with_barrier)
{
    start_marking(test);
    gc_ref *slot = &node_of(test->roots[ROOT_NODE])->links[0];
    test->roots[ROOT_HIDDEN] = *slot;
    if (with_barrier)
        barrier_pre(&test->mutator, slot);
    *slot = NULL_REF;
    background_finish_cycle(&test->mutator);
}

static void hide_element(struct test_heap *test, bool with_barrier)
{
    start_marking(test);
    gc_ref *slots = elements_of(test->roots[ROOT_ARRAY]);
    test->roots[ROOT_HIDDEN] = slots[1];
    if (with_barrier)
        barrier_array_pre(&test->mutator, slots, LENGTH);
    memset(slots, 0, LENGTH * sizeof *slots);
    background_finish_cycle(&test->mutator);
}

static void revive_referent(struct test_heap *test, bool with_barrier)
{
    start_marking(test);
    gc_ref weak = test->roots[ROOT_WEAK];
    test->roots[ROOT_HIDDEN] =
        with_barrier ? heap_weak_get(&test->mutator, weak) : ((struct weak_object *)object_at(weak, 0))->referent;
    background_finish_cycle(&test->mutator);
}

static void store_young_in_field(struct test_heap *test, bool with_barrier)
{
    gc_ref young = new_node(test, 1);
    gc_ref *slot = &node_of(test->roots[ROOT_NODE])->links[1];
    *slot = young;
    if (with_barrier)
        barrier_post(&test->mutator, slot);
    collect(test, COLLECTION_YOUNG);
}

static void store_young_in_element(struct test_heap *test, bool with_barrier)
{
    gc_ref young = new_node(test, 1);
    gc_ref *slots = elements_of(test->roots[ROOT_ARRAY]);
    slots[LENGTH - 1] = young;
    if (with_barrier)
        barrier_array_post(&test->mutator, slots, LENGTH);
    collect(test, COLLECTION_YOUNG);
}

static void leaving_out_any_one_barrier_corrupts_the_heap(void **state)
{
    (void)state;
    static const struct {
        void (*run)(struct test_heap *test, bool with_barrier);
        const char *complaint;
    } cases[COLLECTOR_BARRIER_COUNT] = {
        [BARRIER_PRE] = {hide_field, "marking missed"},
        [BARRIER_POST] = {store_young_in_field, "in no remembered set"},
        [BARRIER_ARRAY_PRE] = {hide_element, "marking missed"},
        [BARRIER_ARRAY_POST] = {store_young_in_element, "in no remembered set"},
        [BARRIER_WEAK_LOAD] = {revive_referent, "marking missed"},
    };
    for (unsigned kind = 0; kind < COLLECTOR_BARRIER_COUNT; kind++) {
        struct test_heap *test = open_with_old_objects();
        cases[kind].run(test, true);
        assert_true(counter_read(&test->counters.barrier_enqueued[kind]) > 0);
        test_heap_close(test);

        test = open_with_old_objects();
        test->expects_corruption = true;
        cases[kind].run(test, false);
        assert_non_null(strstr(test->corruption.message, cases[kind].complaint));
        test_heap_close(test);
    }
}

static void verification_finds_a_reference_that_no_root_reported(void **state)
{
    (void)state;
    struct test_heap *test = open_with_old_objects();
    gc_ref stale = new_node(test, 1);
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(*(uint8_t *)object_at(stale, 0), POISON_BYTE);
    test->roots[ROOT_HIDDEN] = stale;
    test->expects_corruption = true;
    collect(test, COLLECTION_YOUNG);
    assert_non_null(strstr(test->corruption.message, "a root holds"));
    test_heap_close(test);
}

static void assert_outcomes(struct test_heap *test, enum barrier_kind kind,
                            const uint64_t expected[BARRIER_OUTCOME_COUNT])
{
    mutator_publish_barrier_counts(&test->mutator);
    for (unsigned outcome = 0; outcome < BARRIER_OUTCOME_COUNT; outcome++)
        assert_int_equal(counter_read(&test->counters.barrier_executions[kind][outcome]), expected[outcome]);
}

#define OUTCOMES(...) ((const uint64_t[BARRIER_OUTCOME_COUNT]){__VA_ARGS__})

static void stores_are_counted_by_outcome(void **state)
{
    (void)state;
    struct test_heap *test = open_with_old_objects();
    struct mutator *mutator = &test->mutator;
    gc_ref young = new_node(test, 1), old = test->roots[ROOT_NODE];
    gc_ref *slot = &node_of(old)->links[1];
    barrier_store(mutator, slot, NULL_REF);
    barrier_store(mutator, slot, i31(HEAP_START));
    barrier_store(mutator, slot, old);
    barrier_store(mutator, &node_of(young)->links[0], old);
    for (unsigned i = 0; i < 5; i++)
        barrier_store(mutator, slot, young);
    assert_outcomes(test, BARRIER_PRE, OUTCOMES([OUTCOME_INACTIVE] = 9));
    assert_outcomes(test, BARRIER_POST,
                    OUTCOMES([OUTCOME_NULL] = 2, [OUTCOME_SAME_REGION] = 1, [OUTCOME_YOUNG] = 1, [OUTCOME_DIRTY] = 4,
                             [OUTCOME_ENQUEUED] = 1));

    start_marking(test);
    assert_int_equal(counter_read(&test->counters.queue_processed[QUEUE_DIRTY_CARD]), 1);
    for (unsigned i = 0; i < 3; i++)
        barrier_store(mutator, slot, NULL_REF);
    assert_outcomes(test, BARRIER_PRE, OUTCOMES([OUTCOME_INACTIVE] = 9, [OUTCOME_NULL] = 2, [OUTCOME_ENQUEUED] = 1));
    background_finish_cycle(mutator);
    assert_int_equal(counter_read(&test->counters.queue_processed[QUEUE_SATB]), 1);
    assert_int_equal(counter_read(&test->counters.queue_depth[QUEUE_SATB]), 0);
    test_heap_close(test);
}

static void a_store_between_old_regions_dirties_no_card(void **state)
{
    (void)state;
    struct test_heap *test = open_with_old_objects();
    test->roots[ROOT_ARRAY] = new_references(test, REGION_SIZE / sizeof(gc_ref));
    barrier_store(&test->mutator, elements_of(test->roots[ROOT_ARRAY]), test->roots[ROOT_NODE]);
    assert_outcomes(test, BARRIER_POST, OUTCOMES([OUTCOME_OLD] = 1));
    assert_int_equal(test->mutator.dirty_cards.count, 0);
    test_heap_close(test);
}

static void a_range_counts_once_and_logs_each_card(void **state)
{
    (void)state;
    struct test_heap *test = open_with_old_objects();
    gc_ref young = new_references(test, LENGTH);
    gc_ref *slots = elements_of(test->roots[ROOT_ARRAY]);
    barrier_fill(&test->mutator, slots, NULL_REF, LENGTH);
    barrier_fill(&test->mutator, slots, young, LENGTH);
    barrier_copy(&test->mutator, slots, slots + 1, LENGTH - 1);
    barrier_copy(&test->mutator, elements_of(young), slots, LENGTH);
    assert_outcomes(test, BARRIER_ARRAY_PRE, OUTCOMES([OUTCOME_INACTIVE] = 4));
    assert_outcomes(test, BARRIER_ARRAY_POST,
                    OUTCOMES([OUTCOME_NULL] = 1, [OUTCOME_YOUNG] = 1, [OUTCOME_DIRTY] = 1, [OUTCOME_ENQUEUED] = 1));
    assert_int_equal(counter_read(&test->counters.barrier_enqueued[BARRIER_ARRAY_POST]),
                     low_address(slots) % CARD_SIZE ? 5 : 4);
    test_heap_close(test);
}

static void overlapping_copies_move_as_memmove_does(void **state)
{
    (void)state;
    enum { SPAN = 24 };
    struct test_heap *test = open_with_old_objects();
    gc_ref *slots = elements_of(test->roots[ROOT_ARRAY]), expected[SPAN];
    for (uint32_t variant = 0; variant < 8 * 8 * 16; variant++) {
        uint32_t to = variant % 8, from = variant / 8 % 8, count = variant / 64;
        for (uint32_t i = 0; i < SPAN; i++)
            slots[i] = expected[i] = i31(i);
        memmove(expected + to, expected + from, count * sizeof *expected);
        barrier_copy(&test->mutator, slots + to, slots + from, count);
        assert_memory_equal(slots, expected, sizeof expected);
    }
    test_heap_close(test);
}

static void cards_are_refined_between_pauses_when_there_are_many(void **state)
{
    (void)state;
    enum { COUNT = 4 << 20 };
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.pause_goal_ns = 100 * NS_PER_US});
    /* Asking the kernel later, with threads running, would hold up a pause. */
    assert_true(test->heap->remembered.can_synchronize);
    test->roots[0] = new_node(test, 1);
    test->roots[1] = new_references(test, COUNT);
    tenure_all(test);
    uint64_t pauses = test->last_pause.sequence;
    barrier_fill(&test->mutator, elements_of(test->roots[1]), test->roots[0], COUNT);
    assert_int_equal(test->last_pause.sequence, pauses);
    assert_true(counter_read(&test->counters.queue_depth[QUEUE_DIRTY_CARD]) < COUNT * sizeof(gc_ref) / CARD_SIZE / 2);
    test_heap_close(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaving_out_any_one_barrier_corrupts_the_heap),
        cmocka_unit_test(verification_finds_a_reference_that_no_root_reported),
        cmocka_unit_test(stores_are_counted_by_outcome),
        cmocka_unit_test(a_store_between_old_regions_dirties_no_card),
        cmocka_unit_test(a_range_counts_once_and_logs_each_card),
        cmocka_unit_test(overlapping_copies_move_as_memmove_does),
        cmocka_unit_test(cards_are_refined_between_pauses_when_there_are_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
