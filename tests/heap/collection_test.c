/* What each kind of collection keeps, moves and frees. */
#include "runtime/heap/inspect.h"
#include "tests/support/test_heap.h"

enum { NODES_PER_REGION = REGION_SIZE / sizeof(struct test_node) };

static struct test_heap *open_verified(void)
{
    return test_heap_open(256 * MIB, (struct heap_options){.verify = true});
}

static uint64_t bytes_in(const struct test_heap *test, enum space_kind space)
{
    return counter_read(&test->counters.heap_bytes[space]);
}

static void objects_age_and_then_become_old(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    grow_list(test, 0, 10);
    grow_list(test, 1, 1000);
    test->roots[1] = i31(HEAP_START / 2);
    assert_int_equal(kind_of(test, test->roots[0]), REGION_EDEN);
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(kind_of(test, test->roots[0]), REGION_SURVIVOR);
    assert_int_equal(test->last_pause.copied_bytes, 10 * sizeof(struct test_node));
    assert_int_equal(test->last_pause.promoted_bytes, 0);
    collect(test, COLLECTION_YOUNG);
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(kind_of(test, test->roots[0]), REGION_OLD);
    assert_int_equal(counter_read(&test->counters.promoted_bytes), 10 * sizeof(struct test_node));
    assert_int_equal(counter_read(&test->counters.allocated_bytes), 1010 * sizeof(struct test_node));
    assert_int_equal(ref_bits(test->roots[1]), ref_bits(i31(HEAP_START / 2)));
    assert_list(test, 0, 10);
    test_heap_close(test);
}

static void new_objects_are_zero_where_others_have_been(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    for (uint32_t length = 1; length < 8 * MIB; length += length / 3 + 1) {
        uint8_t *data = array_data(new_bytes(test, length));
        assert_true(is_all_zero(data, length));
        memset(data, 0xff, length);
        collect(test, COLLECTION_YOUNG);
    }
    test_heap_close(test);
}

static void data_that_all_lives_is_promoted_without_copying(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(256 * MIB, (struct heap_options){.pause_goal_ns = NS_PER_SECOND});
    for (unsigned pause = 0; pause < 32; pause++) {
        grow_list(test, 0, NODES_PER_REGION);
        heap_collect(&test->mutator, COLLECTION_YOUNG, CAUSE_ALLOCATION);
    }
    assert_list(test, 0, 32 * NODES_PER_REGION);
    assert_true(counter_read(&test->counters.copied_bytes) < counter_read(&test->counters.promoted_bytes) / 3);
    test_heap_close(test);
}

static void assert_evacuation_is_taken_back(struct test_heap *test)
{
    grow_list(test, 2, NODES_PER_REGION);
    gc_ref head = test->roots[2];
    barrier_store(&test->mutator, &node_of(test->roots[1])->links[0], head);
    test->heap->options.pause_goal_ns = 1;
    test->heap->policy = (struct policy){.copy_cost = 1, .eden_survival = 0.1, .untraced_pauses = UINT8_MAX};

    heap_collect(&test->mutator, COLLECTION_YOUNG, CAUSE_ALLOCATION);
    assert_in_range(test->last_pause.copied_bytes, 1, REGION_SIZE / 2);
    assert_int_equal(ref_bits(test->roots[2]), ref_bits(head));
    assert_int_equal(ref_bits(node_of(test->roots[1])->links[0]), ref_bits(head));
    assert_int_equal(kind_of(test, head), REGION_OLD);
    assert_int_equal(bytes_in(test, SPACE_SURVIVOR), 0);
    assert_list(test, 2, NODES_PER_REGION);
}

static void an_evacuation_that_finds_far_too_much_alive_is_taken_back(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    test->roots[1] = new_node(test, 0);
    tenure_all(test);
    heap_collect(&test->mutator, COLLECTION_YOUNG, CAUSE_ALLOCATION);
    assert_evacuation_is_taken_back(test);
    test_heap_close(test);
}

static void promotion_in_place_maps_after_the_pause_and_loses_no_reference(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    test->roots[1] = new_references(test, REGION_SIZE / sizeof(gc_ref));
    collect(test, COLLECTION_YOUNG);
    grow_list(test, 0, NODES_PER_REGION);
    struct test_node *head = node_of(test->roots[0]);
    head->links[1] = test->roots[1];
    test->roots[1] = NULL_REF;
    test->heap->policy.untraced_limit = UINT8_MAX;
    heap_collect(&test->mutator, COLLECTION_YOUNG, CAUSE_ALLOCATION);
    assert_int_equal(kind_of(test, test->roots[0]), REGION_OLD);
    assert_true(mapping_is_pending(test->heap, low_address(head)));

    barrier_store(&test->mutator, &head->links[2], new_node(test, 7));
    tenure_all(test);
    assert_int_equal(kind_of(test, head->links[1]), REGION_HUMONGOUS);
    assert_int_equal(node_of(head->links[2])->number, 7);
    test_heap_close(test);
}

static void marking_frees_dead_regions_without_moving_the_rest(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    grow_list(test, 0, 100);
    tenure_all(test);
    grow_list(test, 1, 4 * NODES_PER_REGION);
    tenure_all(test);
    gc_ref before = test->roots[0];
    test->roots[1] = NULL_REF;
    collect(test, COLLECTION_MARK);
    assert_true(bytes_in(test, SPACE_OLD) <= REGION_SIZE);
    assert_int_equal(ref_bits(test->roots[0]), ref_bits(before));
    assert_int_equal(collections(test, COLLECTION_MARK), 3);
    assert_list(test, 0, 100);
    test_heap_close(test);
}

/* Leaves one node in ten alive, all over old space. */
static void fragment(struct test_heap *test, uint32_t count)
{
    test->roots[0] = new_references(test, count);
    for (uint32_t i = 0; i < count; i++) {
        gc_ref node = new_node(test, i);
        barrier_store(&test->mutator, &elements_of(test->roots[0])[i], node);
    }
    tenure_all(test);
    for (uint32_t i = 0; i < count; i++) {
        if (i % 10)
            barrier_store(&test->mutator, &elements_of(test->roots[0])[i], NULL_REF);
    }
}

static void assert_defragments(enum collection_kind kind)
{
    enum { COUNT = 5 * NODES_PER_REGION };
    struct test_heap *test = open_verified();
    fragment(test, COUNT);
    collect(test, kind);
    assert_true(collections(test, kind) > 0);
    assert_int_equal(bytes_in(test, SPACE_OLD), (COUNT + 9) / 10 * sizeof(struct test_node));
    for (uint32_t i = 0; i < COUNT; i += 10)
        assert_int_equal(node_of(elements_of(test->roots[0])[i])->number, i);
    test_heap_close(test);
}

static void mixed_pauses_empty_sparse_regions(void **state)
{
    (void)state;
    assert_defragments(COLLECTION_MIXED);
}

static void an_evacuation_is_taken_back_while_candidates_wait_too(void **state)
{
    (void)state;
    struct test_heap *test =
        test_heap_open(256 * MIB, (struct heap_options){.verify = true, .pause_goal_ns = NS_PER_SECOND});
    test->roots[1] = new_node(test, 0);
    fragment(test, 5 * NODES_PER_REGION);
    assert_true(pause_young(test->heap, &test->mutator, CAUSE_REQUESTED, MARKING_THOROUGH));
    background_finish_cycle(&test->mutator);
    assert_int_equal(test->heap->cycle.phase, CYCLE_MIXING);
    assert_evacuation_is_taken_back(test);
    test_heap_close(test);
}

static void a_full_collection_leaves_no_gaps(void **state)
{
    (void)state;
    assert_defragments(COLLECTION_FULL);
}

static void an_array_is_humongous_from_half_a_region(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    uint32_t length = 512 * KIB - ARRAY_DATA_OFFSET;
    assert_int_equal(kind_of(test, new_bytes(test, length - OBJECT_ALIGNMENT)), REGION_EDEN);
    assert_int_equal(kind_of(test, new_bytes(test, length)), REGION_HUMONGOUS);
    test_heap_close(test);
}

static void a_young_pause_frees_dead_humongous_objects(void **state)
{
    (void)state;
    enum { SIZE = 600000 };
    struct test_heap *test = open_verified();
    test->roots[0] = new_node(test, 0);
    tenure_all(test);
    test->roots[1] = new_node(test, 1);
    for (unsigned holder = 0; holder < 2; holder++) {
        gc_ref array = new_references(test, SIZE / sizeof(gc_ref));
        barrier_store(&test->mutator, &node_of(test->roots[holder])->links[0], array);
    }
    test->roots[2] = new_bytes(test, SIZE);
    new_bytes(test, 3 * MIB);
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(bytes_in(test, SPACE_HUMONGOUS), 3 * (SIZE + ARRAY_DATA_OFFSET));

    for (unsigned holder = 0; holder < 2; holder++)
        barrier_store(&test->mutator, &node_of(test->roots[holder])->links[0], NULL_REF);
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(bytes_in(test, SPACE_HUMONGOUS), SIZE + ARRAY_DATA_OFFSET);
    assert_int_equal(collections(test, COLLECTION_MARK), 1);
    test_heap_close(test);
}

static void a_pinned_object_stays_in_every_collection(void **state)
{
    (void)state;
    for (enum collection_kind kind = 0; kind < COLLECTION_KIND_COUNT; kind++) {
        struct test_heap *test = open_verified();
        new_bytes(test, 1000);
        grow_list(test, 0, 50);
        gc_ref pinned = test->roots[0];
        heap_pin(&test->mutator, pinned);
        collect(test, kind);
        collect(test, kind);
        assert_int_equal(ref_bits(test->roots[0]), ref_bits(pinned));
        heap_unpin(&test->mutator, pinned);
        collect(test, COLLECTION_FULL);
        assert_int_not_equal(ref_bits(test->roots[0]), ref_bits(pinned));
        assert_list(test, 0, 50);
        test_heap_close(test);
    }
}

static void an_evacuation_with_too_little_room_leaves_the_rest_in_place(void **state)
{
    (void)state;
    enum { COUNT = NODES_PER_REGION * 3 / 2 };
    for (size_t regions_left = 0; regions_left < 2; regions_left++) {
        struct test_heap *test = open_verified();
        grow_list(test, 0, COUNT);
        heap_release_spare(test->heap);
        test->budget.limit = test->budget.used + regions_left * REGION_CHARGE + 64 * KIB;
        collect(test, COLLECTION_YOUNG);
        assert_true(test->last_pause.evacuation_failed);
        assert_int_equal(counter_read(&test->counters.evacuation_failures), 1);
        assert_list(test, 0, COUNT);
        test->budget.limit = 256 * MIB;
        collect(test, COLLECTION_MIXED);
        assert_list(test, 0, COUNT);
        test_heap_close(test);
    }
}

static void weak_references_last_as_long_as_their_referents(void **state)
{
    (void)state;
    for (enum collection_kind kind = 0; kind < COLLECTION_KIND_COUNT; kind++) {
        struct test_heap *test = open_verified();
        struct mutator *mutator = &test->mutator;
        gc_weak_handle handles[2];
        for (unsigned i = 0; i < 2; i++) {
            test->roots[i] = new_node(test, i);
            test->roots[2 + i] = heap_new_weak(mutator, test->roots[i]);
            handles[i] = handle_new_weak(mutator, test->roots[i]);
        }
        test->roots[4] = heap_new_weak(mutator, i31(7));
        if (kind != COLLECTION_YOUNG)
            tenure_all(test);
        test->roots[1] = NULL_REF;
        collect(test, kind);
        for (unsigned i = 0; i < 2; i++) {
            assert_int_equal(ref_bits(heap_weak_get(mutator, test->roots[2 + i])), ref_bits(test->roots[i]));
            assert_int_equal(ref_bits(handle_get_weak(mutator, handles[i])), ref_bits(test->roots[i]));
        }
        assert_int_equal(ref_bits(heap_weak_get(mutator, test->roots[4])), ref_bits(i31(7)));
        test_heap_close(test);
    }
}

/* The even ones among the weak objects in root 0 lead to the nodes in root 1, and the odd ones to nothing. */
static void assert_only_even_referents(struct test_heap *test, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        gc_ref referent = heap_weak_get(&test->mutator, elements_of(test->roots[0])[i]);
        assert_int_equal(ref_bits(referent), ref_bits(elements_of(test->roots[1])[i]));
        assert_int_equal(ref_is_null(referent), i % 2);
    }
}

static uint32_t count_uncleared(const struct test_heap *test, uint32_t count)
{
    uint32_t uncleared = 0;
    for (uint32_t i = 0; i < count; i++)
        uncleared += !ref_is_null(weak_object_of(elements_of(test->roots[0])[i])->referent);
    return uncleared;
}

static void weak_references_are_cleared_outside_the_pause(void **state)
{
    (void)state;
    enum { COUNT = 1000 };
    for (enum collection_kind kind = 0; kind < COLLECTION_KIND_COUNT; kind++) {
        struct test_heap *test = open_verified();
        struct mutator *mutator = &test->mutator;
        test->roots[0] = new_references(test, COUNT);
        test->roots[1] = new_references(test, COUNT);
        for (uint32_t i = 0; i < COUNT; i++) {
            gc_ref node = new_node(test, i);
            barrier_store(mutator, &elements_of(test->roots[1])[i], node);
            gc_ref weak = heap_new_weak(mutator, node);
            barrier_store(mutator, &elements_of(test->roots[0])[i], weak);
        }
        tenure_all(test);
        for (uint32_t i = 1; i < COUNT; i += 2)
            barrier_store(mutator, &elements_of(test->roots[1])[i], NULL_REF);
        start_marking(test);
        assert_true(pause_remark(test->heap, mutator));
        while (cycle_is_marking(&test->heap->cycle))
            assert_true(pause_remark(test->heap, mutator));
        assert_int_equal(count_uncleared(test, COUNT), COUNT);
        assert_only_even_referents(test, COUNT);

        collect(test, kind);
        assert_only_even_referents(test, COUNT);
        background_finish_cycle(mutator);
        assert_int_equal(count_uncleared(test, COUNT), COUNT / 2);
        assert_only_even_referents(test, COUNT);
        test_heap_close(test);
    }
}

static void identity_hashes_follow_objects_and_die_with_them(void **state)
{
    (void)state;
    enum { COUNT = 3000 };
    struct test_heap *test = open_verified();
    test->roots[0] = new_references(test, COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        hash_of(test, new_node(test, 0));
        gc_ref node = new_node(test, 0);
        barrier_store(&test->mutator, &elements_of(test->roots[0])[i], node);
        uint32_t hash = hash_of(test, node);
        node_of(elements_of(test->roots[0])[i])->number = hash;
    }
    uint32_t alive = COUNT;
    for (enum collection_kind kind = 0; kind < COLLECTION_KIND_COUNT; kind++) {
        alive /= 2;
        barrier_fill(&test->mutator, elements_of(test->roots[0]), NULL_REF, COUNT - alive);
        collect(test, kind);
        for (uint32_t i = COUNT - alive; i < COUNT; i++)
            assert_int_equal(hash_of(test, elements_of(test->roots[0])[i]),
                             node_of(elements_of(test->roots[0])[i])->number);
        assert_int_equal(test->heap->identities.count, alive);
    }
    assert_int_equal(hash_of(test, NULL_REF), 0);
    assert_int_equal(hash_of(test, i31(77)), 77);
    test_heap_close(test);
}

static void handles_keep_and_follow_their_objects(void **state)
{
    (void)state;
    enum { COUNT = 5 * HANDLE_BLOCK_CAPACITY };
    struct test_heap *test = open_verified();
    struct handle_scope scope = handle_scope_open(&test->mutator);
    gc_handle locals[COUNT], globals[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        locals[i] = handle_new(&test->mutator, new_node(test, i));
        globals[i] = handle_new_global(&test->mutator, new_node(test, COUNT + i));
    }
    collect(test, COLLECTION_YOUNG);
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_int_equal(node_of(handle_get(locals[i]))->number, i);
        assert_int_equal(node_of(handle_get(globals[i]))->number, COUNT + i);
        if (i > 0)
            handle_free_global(&test->mutator, globals[i]);
    }
    handle_scope_close(&test->mutator, scope);
    collect(test, COLLECTION_FULL);
    assert_int_equal(bytes_in(test, SPACE_OLD), sizeof(struct test_node));
    test_heap_close(test);
}

struct retiree {
    struct retirement retirement;
    struct static_arena arena;
    bool is_released;
};

static void release_retiree(struct retirement *retirement)
{
    struct retiree *retiree = CONTAINER_OF(retirement, struct retiree, retirement);
    static_arena_close(&retiree->arena);
    retiree->is_released = true;
}

static void a_retired_arena_waits_for_its_last_object(void **state)
{
    (void)state;
    for (enum collection_kind kind = COLLECTION_MIXED; kind < COLLECTION_KIND_COUNT; kind++) {
        struct test_heap *test = open_verified();
        struct retiree retiree = {{&retiree.arena, release_retiree, NULL}, {.budget = &test->budget}, false};
        struct shape *shape = static_alloc(&retiree.arena, sizeof *shape, SHAPE_SIZE);
        *shape = *test->node_shape;
        test->roots[0] = heap_new_struct(&test->mutator, shape);
        test->roots[1] = new_node(test, 0);
        node_of(test->roots[1])->links[0] = ref_from_bits(low_address(static_alloc(&retiree.arena, 8, 8)));
        heap_retire(test->heap, &retiree.retirement);
        for (unsigned root = 0; root < 3; root++) {
            collect(test, kind);
            collect(test, COLLECTION_YOUNG);
            assert_int_equal(retiree.is_released, root == 2);
            test->roots[root] = NULL_REF;
        }
        test_heap_close(test);
    }
}

struct head_count {
    size_t objects, bytes, held_by_roots, region_bytes;
};

static void count_region(void *context, const struct region_summary *region)
{
    ((struct head_count *)context)->region_bytes += region->used_bytes;
}

static void count_object(void *context, gc_ref object, uint32_t size, gc_ref holder)
{
    struct head_count *head_count = context;
    head_count->objects++;
    head_count->bytes += size;
    head_count->held_by_roots += ref_is_null(holder);
    assert_true(ref_is_null(holder) || ref_equal(node_of(holder)->links[0], object));
}

static void inspection_reports_what_is_reachable(void **state)
{
    (void)state;
    struct test_heap *test = open_verified();
    grow_list(test, 0, 100);
    test->roots[1] = new_bytes(test, 2 * MIB);
    new_bytes(test, 5000);
    struct head_count head_count = {0};
    assert_true(heap_inspect(&test->mutator, &(struct heap_inspector){&head_count, count_region, count_object}));
    assert_int_equal(head_count.objects, 101);
    assert_int_equal(head_count.held_by_roots, 2);
    assert_int_equal(head_count.bytes, 100 * sizeof(struct test_node) + 2 * MIB + ARRAY_DATA_OFFSET);
    assert_true(head_count.region_bytes >= head_count.bytes + 5000);
    test_heap_close(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_age_and_then_become_old),
        cmocka_unit_test(new_objects_are_zero_where_others_have_been),
        cmocka_unit_test(data_that_all_lives_is_promoted_without_copying),
        cmocka_unit_test(an_evacuation_that_finds_far_too_much_alive_is_taken_back),
        cmocka_unit_test(promotion_in_place_maps_after_the_pause_and_loses_no_reference),
        cmocka_unit_test(marking_frees_dead_regions_without_moving_the_rest),
        cmocka_unit_test(mixed_pauses_empty_sparse_regions),
        cmocka_unit_test(an_evacuation_is_taken_back_while_candidates_wait_too),
        cmocka_unit_test(a_full_collection_leaves_no_gaps),
        cmocka_unit_test(an_array_is_humongous_from_half_a_region),
        cmocka_unit_test(a_young_pause_frees_dead_humongous_objects),
        cmocka_unit_test(a_pinned_object_stays_in_every_collection),
        cmocka_unit_test(an_evacuation_with_too_little_room_leaves_the_rest_in_place),
        cmocka_unit_test(weak_references_last_as_long_as_their_referents),
        cmocka_unit_test(weak_references_are_cleared_outside_the_pause),
        cmocka_unit_test(identity_hashes_follow_objects_and_die_with_them),
        cmocka_unit_test(handles_keep_and_follow_their_objects),
        cmocka_unit_test(a_retired_arena_waits_for_its_last_object),
        cmocka_unit_test(inspection_reports_what_is_reachable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
