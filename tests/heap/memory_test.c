/* The heap within its budget: filling it, running out of it, and giving it back. */
#include "tests/support/test_heap.h"

#include <pthread.h>

/* Replaces the arrays of a table in turn, so that the live data stays as it is while all of it turns over. */
static void assert_three_quarters_fit(uint32_t array_size)
{
    enum { MEMORY = 48 * MIB };
    struct test_heap *test = test_heap_open(MEMORY, (struct heap_options){0});
    uint32_t count = MEMORY / 4 * 3 / (array_size + sizeof(gc_ref));
    test->roots[0] = new_references(test, count);
    for (uint64_t turn = 0; turn < 3 * (uint64_t)count; turn++) {
        gc_ref array = new_bytes(test, array_size - ARRAY_DATA_OFFSET);
        barrier_store(&test->mutator, &elements_of(test->roots[0])[turn * 7919 % count], array);
    }
    test_heap_close(test);
}

static void live_data_may_be_three_quarters_of_memory_in_objects_of_any_size(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {48, 4000, 256 * KIB + 8, 350 * KIB, 512 * KIB + 8, MIB + 8};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_three_quarters_fit(sizes[i]);
}

/* Returns the bytes that it got. */
static size_t allocate_until_refused(struct test_heap *test, struct mutator *mutator, gc_ref *list)
{
    size_t bytes = 0;
    for (gc_ref node; !ref_is_null(node = heap_new_struct(mutator, test->node_shape)); *list = node) {
        node_of(node)->links[0] = *list;
        bytes += sizeof(struct test_node);
    }
    return bytes;
}

static void endless_allocation_is_refused_and_the_heap_goes_on(void **state)
{
    (void)state;
    for (size_t memory = 2 * MIB; memory <= 32 * MIB; memory *= 2) {
        struct test_heap *test = test_heap_open(memory, (struct heap_options){0});
        assert_in_range(allocate_until_refused(test, &test->mutator, &test->roots[0]), memory / 4 * 3 - MIB, memory);
        assert_in_range(collections(test, COLLECTION_FULL), 1, 10);
        test->roots[0] = NULL_REF;
        for (size_t i = 0; i < memory / 100; i++)
            test->roots[i % 8] = new_bytes(test, 400);
        test_heap_close(test);
    }
}

static void an_array_that_can_never_fit_is_refused_without_a_collection(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){0});
    assert_true(ref_is_null(heap_new_array(&test->mutator, test->bytes_shape, 64 * MIB)));
    test->budget.limit = 64 * GIB;
    assert_true(ref_is_null(heap_new_array(&test->mutator, test->references_shape, 1U << 30)));
    assert_true(ref_is_null(heap_new_array(&test->mutator, test->bytes_shape, 1U << 31)));
    assert_int_equal(test->last_pause.sequence, 0);
    test_heap_close(test);
}

enum { HEAP_CAPACITY_MIB = (HEAP_END - HEAP_START) / MIB };

/* Arrays of numbers that nobody writes to take no pages, so these two tests are cheap. */
static void the_heap_fills_its_addresses_but_for_the_reserve(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * GIB, (struct heap_options){0});
    uint32_t half = HEAP_CAPACITY_MIB / 2 * MIB - ARRAY_DATA_OFFSET, reserve = policy_reserve(test->heap);
    test->roots[0] = new_bytes(test, half);
    assert_true(ref_is_null(heap_new_array(&test->mutator, test->bytes_shape, half - reserve + MIB + 1)));
    test->roots[1] = new_bytes(test, half - reserve);
    test_heap_close(test);
}

static void small_objects_move_out_of_the_way_of_a_huge_array(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(64 * GIB, (struct heap_options){0});
    test->roots[0] = new_bytes(test, HEAP_CAPACITY_MIB / 2 * MIB);
    grow_list(test, 1, 100000);
    collect(test, COLLECTION_FULL);
    test->roots[0] = NULL_REF;
    collect(test, COLLECTION_YOUNG);
    heap_release_spare(test->heap);
    new_bytes(test, (HEAP_CAPACITY_MIB / 2 + 64) * MIB);
    assert_list(test, 1, 100000);
    test_heap_close(test);
}

/* A call on another thread. It takes its share, and then only waits to be told to stop. */
struct rival {
    struct test_heap *test;
    size_t kept_bytes, garbage_bytes, outside_bytes;
    struct mutator mutator;
    pthread_t thread;
    pthread_barrier_t is_fed;
    _Atomic bool may_end;
    bool was_stopped;
};

static void feed(struct rival *rival, struct test_instance *instance)
{
    enum { PIECE = 64 * KIB };
    struct mutator *mutator = &rival->mutator;
    instance->global = heap_new_array(mutator, rival->test->references_shape, rival->kept_bytes / PIECE);
    for (size_t i = 0; i < rival->kept_bytes / PIECE; i++) {
        gc_ref piece = heap_new_array(mutator, rival->test->bytes_shape, PIECE);
        barrier_store(mutator, &elements_of(instance->global)[i], piece);
    }
    for (size_t i = 0; i < rival->garbage_bytes / PIECE; i++)
        heap_new_array(mutator, rival->test->bytes_shape, PIECE);
    heap_release_spare(mutator->heap);
    budget_overdraw(&rival->test->budget, rival->outside_bytes);
    instance->outside_bytes = rival->outside_bytes;
}

static void *run_rival(void *context)
{
    struct rival *rival = context;
    struct mutator *mutator = &rival->mutator;
    struct test_instance instance;
    mutator_attach(mutator, rival->test->heap);
    mutator_begin_call(mutator);
    test_instance_add(rival->test, &instance);
    root_set_enter(mutator, &instance.set);
    feed(rival, &instance);
    mutator_enter_native(mutator);
    pthread_barrier_wait(&rival->is_fed);
    while (!rival->may_end && !(mutator->requests & REQUEST_OWNER))
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    mutator_leave_native(mutator);
    rival->was_stopped = mutator_poll(mutator) & REQUEST_OWNER;
    root_set_leave(mutator, &instance.set);
    root_set_remove(mutator->heap, &instance.set);
    budget_release(&rival->test->budget, rival->outside_bytes);
    mutator_end_call(mutator);
    mutator_detach(mutator);
    return NULL;
}

static void start_rival(struct test_heap *test, struct rival *rival)
{
    rival->test = test;
    pthread_barrier_init(&rival->is_fed, NULL, 2);
    mutator_enter_native(&test->mutator);
    assert_int_equal(pthread_create(&rival->thread, NULL, run_rival, rival), 0);
    pthread_barrier_wait(&rival->is_fed);
    mutator_leave_native(&test->mutator);
}

/* Says whether it was stopped. */
static bool end_rival(struct rival *rival)
{
    rival->may_end = true;
    mutator_enter_native(&rival->test->mutator);
    pthread_join(rival->thread, NULL);
    mutator_leave_native(&rival->test->mutator);
    pthread_barrier_destroy(&rival->is_fed);
    return rival->was_stopped;
}

static void the_call_that_holds_most_is_the_one_to_stop(void **state)
{
    (void)state;
    enum { COUNT = 12 * MIB / sizeof(struct test_node) };
    struct rival hoarders[] = {{.kept_bytes = 18 * MIB}, {.outside_bytes = 18 * MIB}};
    for (size_t i = 0; i < COUNT_OF(hoarders); i++) {
        struct test_heap *test = test_heap_open(32 * MIB, (struct heap_options){0});
        struct rival litterer = {.garbage_bytes = 100 * MIB};
        start_rival(test, &litterer);
        start_rival(test, &hoarders[i]);
        grow_list(test, 0, COUNT);
        assert_list(test, 0, COUNT);
        assert_true(end_rival(&hoarders[i]));
        assert_false(end_rival(&litterer));
        test_heap_close(test);
    }
}

static void a_call_that_holds_most_fails_alone(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(32 * MIB, (struct heap_options){0});
    struct rival litterer = {.kept_bytes = 2 * MIB, .garbage_bytes = 100 * MIB};
    start_rival(test, &litterer);
    allocate_until_refused(test, &test->mutator, handle_new(&test->mutator, NULL_REF).slot);
    assert_false(end_rival(&litterer));
    test_heap_close(test);
}

static void memory_outside_the_heap_is_won_from_the_call_that_holds_most(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(32 * MIB, (struct heap_options){0});
    struct rival litterer = {.garbage_bytes = 100 * MIB}, hoarder = {.outside_bytes = 20 * MIB};
    start_rival(test, &litterer);
    start_rival(test, &hoarder);
    assert_false(heap_demand_room(&test->mutator, 21 * MIB));
    assert_true(heap_demand_room(&test->mutator, 16 * MIB));
    assert_true(end_rival(&hoarder));
    assert_false(end_rival(&litterer));
    test_heap_close(test);
}

static void a_poll_stays_due_after_a_pause_until_the_limit_is_restored(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(8 * MIB, (struct heap_options){0});
    mutator_set_stack_limit(&test->mutator, 4096);
    mutator_enter_native(&test->mutator);
    heap_configure(test->heap, &(struct heap_options){.pause_goal_ns = NS_PER_MS});
    mutator_leave_native(&test->mutator);
    assert_true(mutator_has_requests(&test->mutator));
    assert_int_equal(mutator_poll(&test->mutator), 0);
    assert_int_equal(test->mutator.poll_limit, 4096);
    assert_false(mutator_has_requests(&test->mutator));
    test_heap_close(test);
}

static void garbage_gives_way_to_other_users_of_the_budget(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(32 * MIB, (struct heap_options){0});
    grow_list(test, 0, 20 * MIB / sizeof(struct test_node));
    assert_false(heap_make_room(&test->mutator, 24 * MIB));
    test->roots[0] = NULL_REF;
    assert_true(heap_make_room(&test->mutator, 24 * MIB));
    assert_true(budget_available(&test->budget) >= 24 * MIB);
    test_heap_close(test);
}

static void an_idle_heap_keeps_only_what_is_alive_and_no_thread(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(256 * MIB, (struct heap_options){0});
    grow_list(test, 0, 100);
    grow_list(test, 1, 40 * MIB / sizeof(struct test_node));
    assert_true(test->heap->background.has_thread);
    heap_trim(&test->mutator);
    uint64_t pauses = test->last_pause.sequence;
    heap_trim(&test->mutator);
    assert_int_equal(test->last_pause.sequence, pauses);

    test->roots[1] = NULL_REF;
    heap_abandon(test->heap, 0);
    heap_trim(&test->mutator);
    assert_false(test->heap->background.has_thread);
    assert_in_range(test->budget.used, 1, 256 * KIB);
    assert_int_equal(collections(test, COLLECTION_FULL), 0);
    assert_list(test, 0, 100);
    test_heap_close(test);
}

static void static_memory_is_zero_aligned_and_reused(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(8 * MIB, (struct heap_options){0});
    struct static_arena arena = {.budget = &test->budget};
    void *first = NULL;
    for (unsigned round = 0; round < 3; round++) {
        void *start = static_alloc(&arena, 1, 1);
        first = round ? first : start;
        assert_ptr_equal(start, first);
        for (size_t size = 1, alignment = 1; size < MIB; size *= 3, alignment = MIN(2 * alignment, 4096)) {
            uint8_t *memory = static_alloc(&arena, size, alignment);
            assert_in_range((uintptr_t)memory, STATIC_SPACE_START, CARD_TABLE_START - size);
            assert_int_equal((uintptr_t)memory % alignment, 0);
            assert_true(is_all_zero(memory, size));
            memset(memory, 0xff, size);
        }
        assert_null(static_alloc(&arena, 8 * MIB, 8));
        assert_null(static_alloc(&arena, SIZE_MAX, 8));
        static_arena_close(&arena);
    }
    test_heap_close(test);
}

static void static_space_ends_at_the_card_table(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(GIB, (struct heap_options){0});
    struct static_arena arena = {.budget = &test->budget};
    assert_null(static_alloc(&arena, CARD_TABLE_START - STATIC_SPACE_START, 8));
    assert_non_null(static_alloc(&arena, CARD_TABLE_START - STATIC_SPACE_START - 64 * KIB, 8));
    static_arena_close(&arena);
    test_heap_close(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_data_may_be_three_quarters_of_memory_in_objects_of_any_size),
        cmocka_unit_test(endless_allocation_is_refused_and_the_heap_goes_on),
        cmocka_unit_test(an_array_that_can_never_fit_is_refused_without_a_collection),
        cmocka_unit_test(the_heap_fills_its_addresses_but_for_the_reserve),
        cmocka_unit_test(small_objects_move_out_of_the_way_of_a_huge_array),
        cmocka_unit_test(the_call_that_holds_most_is_the_one_to_stop),
        cmocka_unit_test(a_call_that_holds_most_fails_alone),
        cmocka_unit_test(memory_outside_the_heap_is_won_from_the_call_that_holds_most),
        cmocka_unit_test(a_poll_stays_due_after_a_pause_until_the_limit_is_restored),
        cmocka_unit_test(garbage_gives_way_to_other_users_of_the_budget),
        cmocka_unit_test(an_idle_heap_keeps_only_what_is_alive_and_no_thread),
        cmocka_unit_test(static_memory_is_zero_aligned_and_reused),
        cmocka_unit_test(static_space_ends_at_the_card_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
