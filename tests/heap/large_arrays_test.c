/* Humongous arrays when the heap runs out of addresses. Those that nobody writes to take no pages, so this is cheap. */
#include "tests/support/test_heap.h"

#include <sys/prctl.h>

enum { HEAP_CAPACITY_MIB = (HEAP_END - HEAP_START) / MIB };

static void keep(struct test_heap *test, uint32_t index, gc_ref array)
{
    barrier_store(&test->mutator, &elements_of(test->roots[0])[index], array);
}

static void arrays_of_a_power_of_two_fill_the_heap(void **state)
{
    (void)state;
    enum { COUNT = HEAP_CAPACITY_MIB * 3 / 4 };
    struct test_heap *test = test_heap_open(4 * GIB, (struct heap_options){0});
    test->roots[0] = new_references(test, COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        keep(test, i, new_bytes(test, MIB));
    for (uint32_t i = 0; i < COUNT; i++)
        assert_int_equal(array_length(elements_of(test->roots[0])[i]), MIB);
    test_heap_close(test);
}

static void live_arrays_make_way_for_one_that_fits_in_no_gap(void **state)
{
    (void)state;
    enum { COUNT = 10, SIZE = HEAP_CAPACITY_MIB / (COUNT + 1) * MIB };
    struct test_heap *test = test_heap_open(4 * GIB, (struct heap_options){0});
    for (unsigned i = 0; i < COUNT; i++) {
        test->roots[i] = new_bytes(test, SIZE);
        ((uint8_t *)array_data(test->roots[i]))[SIZE - 1] = i;
    }
    for (unsigned i = 0; i < COUNT; i += 2)
        test->roots[i] = NULL_REF;
    test->roots[0] = new_bytes(test, 3U * SIZE);
    for (unsigned i = 1; i < COUNT; i += 2)
        assert_int_equal(((uint8_t *)array_data(test->roots[i]))[SIZE - 1], i);
    test_heap_close(test);
}

/* The rest is a seeded test against a model, in a small heap that is packed on request. */

enum { KEPT = 12, STEPS = 400 };

struct kept_array {
    uint32_t number, length, hash;
    gc_weak_handle weak;
    gc_ref pinned;
};

static void pack(struct test_heap *test)
{
    test->heap->options.stress = true;
    collect(test, COLLECTION_FULL);
    test->heap->options.stress = false;
}

/* An array of references ends in a node with its number, and one of bytes is full of that number. */
static void replace(struct test_heap *test, struct kept_array *kept, unsigned root, uint32_t number, uint64_t dice)
{
    static const uint32_t sizes[] = {512 * KIB, MIB - ARRAY_DATA_OFFSET, MIB, MIB, 1500 * KIB, 2 * MIB};
    uint32_t size = sizes[dice % COUNT_OF(sizes)];
    heap_unpin(&test->mutator, kept->pinned);
    handle_free_weak(&test->mutator, kept->weak);
    if (dice / 8 % 2) {
        test->roots[root] = new_references(test, size / sizeof(gc_ref));
        gc_ref node = new_node(test, number);
        barrier_store(&test->mutator, &elements_of(test->roots[root])[size / sizeof(gc_ref) - 1], node);
        barrier_store(&test->mutator, &elements_of(test->roots[root])[0], test->roots[root]);
    } else {
        test->roots[root] = new_bytes(test, size);
        assert_true(is_all_zero(array_data(test->roots[root]), size));
        memset(array_data(test->roots[root]), (uint8_t)number, size);
    }
    *kept = (struct kept_array){number, array_length(test->roots[root]), hash_of(test, test->roots[root])};
    kept->weak = handle_new_weak(&test->mutator, test->roots[root]);
    kept->pinned = dice / 16 % 8 == 0 ? test->roots[root] : NULL_REF;
    heap_pin(&test->mutator, kept->pinned);
}

static void check(struct test_heap *test, const struct kept_array *kept, unsigned root)
{
    assert_int_equal(hash_of(test, test->roots[root]), kept->hash);
    gc_ref array = test->roots[root];
    assert_int_equal(array_length(array), kept->length);
    assert_true(ref_equal(handle_get_weak(&test->mutator, kept->weak), array));
    assert_true(ref_is_null(kept->pinned) || ref_equal(kept->pinned, array));
    if (object_shape(array)->has_references) {
        assert_true(ref_equal(elements_of(array)[0], array));
        assert_int_equal(node_of(elements_of(array)[kept->length - 1])->number, kept->number);
    } else {
        const uint8_t *bytes = array_data(array);
        assert_int_equal(bytes[0], (uint8_t)kept->number);
        assert_true(memcmp(bytes, bytes + 1, kept->length - 1) == 0);
    }
}

static unsigned count_shared_regions(struct test_heap *test)
{
    unsigned count = 0;
    EACH_REGION(region, &test->heap->regions)
        count += region->humongous && region->tail_size;
    return count;
}

static void packed_arrays_keep_their_contents_and_die_one_by_one(void **state)
{
    (void)state;
    struct test_heap *test = test_heap_open(256 * MIB, (struct heap_options){.verify = true});
    struct kept_array kept[KEPT] = {0};
    unsigned shared = 0;
    for (uint32_t step = 0; step < STEPS; step++) {
        uint64_t dice = hash_combine(1, step);
        unsigned root = step < KEPT ? step : (dice >> 8) % KEPT;
        replace(test, &kept[root], root, step, dice);
        if (step % 10 == 9)
            pack(test);
        else if (step % 3 == 0)
            collect(test, (dice >> 16) % COLLECTION_KIND_COUNT);
        shared += count_shared_regions(test);
        for (unsigned i = 0; i < MIN(step + 1, KEPT); i++)
            check(test, &kept[i], i);
    }
    assert_true(shared > STEPS);

    for (unsigned i = 0; i < KEPT; i++) {
        heap_unpin(&test->mutator, kept[i].pinned);
        test->roots[i] = NULL_REF;
    }
    collect(test, COLLECTION_MARK);
    assert_int_equal(regions_mature_bytes(&test->heap->regions), 0);
    test_heap_close(test);
}

/* No barrier records this store, as the slot and the array share a region. */
static void an_array_that_only_its_neighbour_holds_stays_alive(void **state)
{
    (void)state;
    enum { LENGTH = MIB / sizeof(gc_ref) };
    struct test_heap *test = test_heap_open(64 * MIB, (struct heap_options){.verify = true});
    test->roots[0] = new_references(test, LENGTH);
    test->roots[1] = new_bytes(test, MIB);
    pack(test);
    collect(test, COLLECTION_FULL);
    gc_ref *last = &elements_of(test->roots[0])[LENGTH - 1];
    assert_true(same_region(low_address(last), ref_address(test->roots[1])));
    barrier_store(&test->mutator, last, test->roots[1]);
    test->roots[1] = NULL_REF;
    collect(test, COLLECTION_YOUNG);
    assert_int_equal(kind_of(test, *last), REGION_HUMONGOUS);
    test_heap_close(test);
}

int main(void)
{
    /* Each header would take a huge page. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_of_a_power_of_two_fill_the_heap),
        cmocka_unit_test(live_arrays_make_way_for_one_that_fits_in_no_gap),
        cmocka_unit_test(packed_arrays_keep_their_contents_and_die_one_by_one),
        cmocka_unit_test(an_array_that_only_its_neighbour_holds_stays_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
