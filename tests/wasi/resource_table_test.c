/* The table of handles, against a plain array. */
#include "runtime/wasi/resource_table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { OBJECTS = 2000 };

static void count_drop(void *object)
{
    ++*(int *)object;
}

static const struct resource_type counted = {.drop = count_drop};

static void handles_are_reused_and_each_object_is_dropped_once(void **state)
{
    (void)state;
    static int drops[OBJECTS], *expected[OBJECTS];
    struct budget budget = {.limit = MIB};
    struct resource_table table;
    resource_table_open(&table, &budget);
    unsigned seed = 1;
    uint32_t open = 0, most_open = 0;
    for (int i = 0; i < OBJECTS; i++) {
        uint32_t handle = resource_table_add(&table, &counted, &drops[i]);
        open++;
        most_open = MAX(most_open, open);
        assert_true(handle < most_open && !expected[handle]);
        expected[handle] = &drops[i];

        handle = (uint32_t)rand_r(&seed) % (2 * most_open);
        const struct resource *resource = resource_table_get(&table, handle);
        assert_ptr_equal(resource ? resource->object : NULL, expected[handle]);
        assert_int_equal(resource_table_remove(&table, handle), expected[handle] != NULL);
        open -= expected[handle] != NULL;
        expected[handle] = NULL;
    }
    assert_true(budget.used > 0);
    resource_table_close(&table);
    assert_int_equal(budget.used, 0);
    for (int i = 0; i < OBJECTS; i++)
        assert_int_equal(drops[i], 1);
}

static void without_memory_the_object_is_dropped_and_the_table_stays(void **state)
{
    (void)state;
    int drops = 0;
    struct budget budget = {.limit = 0};
    struct resource_table table;
    resource_table_open(&table, &budget);
    for (uint32_t i = 0; i < INLINE_RESOURCES; i++)
        assert_int_equal(resource_table_add(&table, &counted, &drops), i);
    assert_int_equal(resource_table_add(&table, &counted, &drops), NO_HANDLE);
    assert_int_equal(drops, 1);
    assert_null(resource_table_get(&table, NO_HANDLE));
    resource_table_close(&table);
    assert_int_equal(drops, 1 + INLINE_RESOURCES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_are_reused_and_each_object_is_dropped_once),
        cmocka_unit_test(without_memory_the_object_is_dropped_and_the_table_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
