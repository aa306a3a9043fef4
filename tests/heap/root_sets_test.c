/* Idle root sets and dormant mutators: what pauses pass over, and that nothing they hold is lost. */
#include "tests/support/test_heap.h"

#include "runtime/heap/evacuate.h"

#include <stdlib.h>

enum { COUNT = 500, PAUSES_TO_SETTLE = OLDEST_SURVIVOR_AGE + 1 };

static void collect_young(struct test_heap *test, unsigned times)
{
    for (unsigned i = 0; i < times; i++)
        collect(test, COLLECTION_YOUNG);
}

/* Nothing here is a safepoint, so `value` stays good. */
static void set_global(struct test_heap *test, struct test_instance *instance, gc_ref value)
{
    root_set_enter(&test->mutator, &instance->set);
    instance->global = value;
    root_set_leave(&test->mutator, &instance->set);
}

/* Each holds a node with its number. Between the nodes lies what root 0 holds. */
static struct test_instance *add_idle_instances(struct test_heap *test)
{
    struct test_instance *instances = calloc(COUNT, sizeof *instances);
    assert_non_null(instances);
    for (uint32_t i = 0; i < COUNT; i++) {
        test_instance_add(test, &instances[i]);
        set_global(test, &instances[i], new_node(test, i));
        grow_list(test, 0, 300);
    }
    collect_young(test, PAUSES_TO_SETTLE);
    for (uint32_t i = 0; i < COUNT; i++)
        instances[i].visits = 0;
    return instances;
}

static unsigned count_visits(const struct test_instance *instances)
{
    unsigned visits = 0;
    for (uint32_t i = 0; i < COUNT; i++)
        visits += instances[i].visits;
    return visits;
}

static void check_and_close(struct test_heap *test, struct test_instance *instances)
{
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_int_equal(node_of(instances[i].global)->number, i);
        root_set_remove(test->heap, &instances[i].set);
    }
    free(instances);
    test_heap_close(test);
}

static void young_pauses_visit_only_the_sets_that_have_been_entered(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){0});
    struct test_instance *instances = add_idle_instances(test);
    collect_young(test, 3);
    assert_int_equal(count_visits(instances), 0);

    set_global(test, &instances[7], new_node(test, 7));
    gc_ref young = instances[7].global;
    collect_young(test, PAUSES_TO_SETTLE);
    assert_false(ref_equal(instances[7].global, young));
    unsigned visits = instances[7].visits;
    collect_young(test, 3);
    assert_int_equal(count_visits(instances), visits);
    check_and_close(test, instances);
}

static void idle_sets_follow_objects_that_mixed_and_full_pauses_move(void **state)
{
    (void)state;
    static const enum collection_kind kinds[] = {COLLECTION_MIXED, COLLECTION_FULL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
        struct test_instance *instances = add_idle_instances(test);
        gc_ref before = instances[COUNT - 1].global;
        test->roots[0] = NULL_REF;
        collect(test, kinds[i]);
        assert_false(ref_equal(instances[COUNT - 1].global, before));
        assert_int_equal(test->heap->root_sets.idle_count, COUNT);
        check_and_close(test, instances);
    }
}

/* The marker has not seen these sets yet when their objects pass to a root that it has. */
static void what_is_taken_from_an_idle_set_during_marking_stays_alive(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    struct test_instance changed, removed, untouched;
    struct test_instance *instances[] = {&changed, &removed, &untouched};
    for (uint32_t i = 0; i < COUNT_OF(instances); i++) {
        test_instance_add(test, instances[i]);
        set_global(test, instances[i], new_node(test, i));
    }
    collect_young(test, PAUSES_TO_SETTLE);
    start_marking(test);
    assert_int_equal(test->heap->root_sets.unmarked_count, 3);

    test->roots[0] = changed.global;
    set_global(test, &changed, NULL_REF);
    test->roots[1] = removed.global;
    root_set_remove(test->heap, &removed.set);
    background_finish_cycle(&test->mutator);
    assert_int_equal(region_live_bytes(&test->heap->regions, region_of(&test->heap->regions, ref_bits(test->roots[0]))),
                     3 * sizeof(struct test_node));
    root_set_remove(test->heap, &changed.set);
    root_set_remove(test->heap, &untouched.set);
    test_heap_close(test);
}

static void a_humongous_object_that_only_an_idle_set_holds_stays_alive(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    struct test_instance instance;
    test_instance_add(test, &instance);
    set_global(test, &instance, new_bytes(test, MIB));
    collect_young(test, 20);
    assert_int_equal(test->heap->root_sets.idle_count, 1);
    assert_int_equal(kind_of(test, instance.global), REGION_HUMONGOUS);
    root_set_remove(test->heap, &instance.set);
    test_heap_close(test);
}

static void verification_finds_a_write_to_a_set_that_was_not_entered(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    struct test_instance instance;
    test_instance_add(test, &instance);
    collect_young(test, 1);
    test->expects_corruption = true;
    instance.global = new_node(test, 1);
    collect_young(test, 1);
    assert_non_null(strstr(test->corruption.message, "while it was idle"));
    root_set_remove(test->heap, &instance.set);
    test_heap_close(test);
}

/* As the coroutines of one call do. */
static void entries_may_end_in_any_order(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    struct test_instance instances[2];
    static const struct {
        unsigned instance;
        bool enters;
    } steps[] = {{0, true}, {1, true}, {0, true}, {0, false}, {0, false}, {1, true}, {1, false}, {1, false}};
    int entries[2] = {0};
    test_instance_add(test, &instances[0]);
    test_instance_add(test, &instances[1]);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        (steps[i].enters ? root_set_enter : root_set_leave)(&test->mutator, &instances[steps[i].instance].set);
        entries[steps[i].instance] += steps[i].enters ? 1 : -1;
        collect_young(test, 1);
        for (unsigned each = 0; each < 2; each++)
            assert_int_equal(instances[each].set.idle_number == 0, entries[each] > 0);
    }
    root_set_remove(test->heap, &instances[0].set);
    root_set_remove(test->heap, &instances[1].set);
    test_heap_close(test);
}

struct suspended_call {
    struct mutator mutator;
    struct test_instance instance;
    gc_handle local;
};

static void suspend_call(struct test_heap *test, struct suspended_call *call, uint32_t number)
{
    mutator_attach(&call->mutator, test->heap);
    mutator_begin_call(&call->mutator);
    test_instance_add(test, &call->instance);
    root_set_enter(&call->mutator, &call->instance.set);
    gc_ref node = heap_new_struct(&call->mutator, test->node_shape);
    node_of(node)->number = number;
    call->local = handle_new(&call->mutator, node);
    mutator_enter_native(&call->mutator);
}

/* It writes to its instance with no new entry, as a guest that goes on does. */
static void finish_call(struct test_heap *test, struct suspended_call *call, uint32_t number)
{
    mutator_leave_native(&call->mutator);
    assert_int_equal(call->mutator.marking, cycle_is_marking(&test->heap->cycle));
    assert_true(call->mutator.paused_ns > 0);
    call->instance.global = heap_new_struct(&call->mutator, test->node_shape);
    node_of(call->instance.global)->number = number + 1;
    if (number % 100 == 0)
        heap_collect(&call->mutator, COLLECTION_YOUNG, CAUSE_REQUESTED);
    assert_int_equal(node_of(handle_get(call->local))->number, number);
    assert_int_equal(node_of(call->instance.global)->number, number + 1);
    root_set_leave(&call->mutator, &call->instance.set);
    root_set_remove(test->heap, &call->instance.set);
    mutator_end_call(&call->mutator);
    mutator_detach(&call->mutator);
}

static void pauses_pass_over_suspended_calls_until_they_go_on(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    struct suspended_call *calls = calloc(COUNT, sizeof *calls);
    assert_non_null(calls);
    mutator_enter_native(&test->mutator);
    for (uint32_t i = 0; i < COUNT; i++)
        suspend_call(test, &calls[i], i);
    mutator_leave_native(&test->mutator);
    collect_young(test, PAUSES_TO_SETTLE);
    assert_int_equal(test->heap->root_sets.idle_count, 2 * COUNT);
    assert_ptr_equal(test->heap->awake_mutators.next, test->heap->awake_mutators.previous);

    collect(test, COLLECTION_FULL);
    start_marking(test);
    mutator_enter_native(&test->mutator);
    for (uint32_t i = 0; i < COUNT; i++)
        finish_call(test, &calls[i], i);
    mutator_leave_native(&test->mutator);
    free(calls);
    test_heap_close(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(young_pauses_visit_only_the_sets_that_have_been_entered),
        cmocka_unit_test(idle_sets_follow_objects_that_mixed_and_full_pauses_move),
        cmocka_unit_test(what_is_taken_from_an_idle_set_during_marking_stays_alive),
        cmocka_unit_test(a_humongous_object_that_only_an_idle_set_holds_stays_alive),
        cmocka_unit_test(verification_finds_a_write_to_a_set_that_was_not_entered),
        cmocka_unit_test(entries_may_end_in_any_order),
        cmocka_unit_test(pauses_pass_over_suspended_calls_until_they_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
