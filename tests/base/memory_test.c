/* Budgets, and the arenas, vectors and buffers that draw on them. */
#include "base/buffer.h"
#include "base/vector.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static void a_budget_gives_all_it_has_and_no_more(void **state)
{
    (void)state;
    struct budget budget = {.limit = 1000};
    assert_null(budget_alloc(&budget, 1001));
    assert_null(budget_alloc(&budget, SIZE_MAX));
    void *all = budget_alloc(&budget, 1000);
    assert_non_null(all);
    assert_false(budget_charge(&budget, 1));
    budget.limit = 10;
    assert_int_equal(budget_available(&budget), 0);
    budget_free(all);
    assert_int_equal(budget_available(&budget), 10);
}

static void resizing_charges_only_the_difference(void **state)
{
    (void)state;
    struct budget budget = {.limit = 1000};
    void *memory = budget_realloc(&budget, budget_alloc(&budget, 900), 1000);
    assert_non_null(memory);
    assert_null(budget_realloc(&budget, memory, 1001));
    assert_int_equal(budget.used, 1000);
    budget.limit = 10;
    memory = budget_realloc(&budget, memory, 100);
    assert_int_equal(budget.used, 100);
    budget_free(memory);
}

static void memory_moves_to_another_budget_whole(void **state)
{
    (void)state;
    struct budget from = {.limit = 1000}, to = {.limit = 500};
    void *memory = budget_alloc(&from, 600);
    assert_null(budget_realloc(&to, memory, 600));
    memory = budget_realloc(&to, memory, 500);
    assert_int_equal(from.used, 0);
    assert_int_equal(to.used, 500);
    budget_free(memory);
    assert_int_equal(to.used, 0);
}

static void a_buffer_can_fill_its_budget_and_then_fails_for_good(void **state)
{
    (void)state;
    enum { LIMIT = 100000 };
    struct budget budget = {.limit = LIMIT};
    struct buffer buffer = {.budget = &budget};
    for (unsigned i = 0; i < LIMIT; i++)
        buffer_append_byte(&buffer, (uint8_t)i);
    assert_false(buffer.failed);
    buffer_append_byte(&buffer, 0);
    assert_true(buffer.failed);
    buffer_drop_front(&buffer, 300);
    buffer_printf(&buffer, "ignored");
    assert_int_equal(buffer.size, LIMIT - 300);
    assert_int_equal(buffer.data[0], (uint8_t)300);
    buffer_free(&buffer);
    assert_int_equal(budget.used, 0);
}

static void arena_memory_is_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    struct budget budget = {.limit = GIB};
    struct arena arena = arena_open(&budget);
    struct bytes blocks[2000];
    unsigned seed = 1;
    size_t asked = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = (size_t)rand_r(&seed) % ((size_t)2 << rand_r(&seed) % 14);
        uint8_t *block = arena_alloc(&arena, size);
        assert_int_equal((uintptr_t)block % 8, 0);
        for (size_t at = 0; at < size; at++)
            block[at] += (uint8_t)i;
        blocks[i] = (struct bytes){block, size};
        asked += size;
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        for (size_t at = 0; at < blocks[i].size; at++)
            assert_int_equal(blocks[i].data[at], (uint8_t)i);
    assert_in_range(budget.used, asked, asked + asked / 4);
    arena_close(&arena);
    assert_int_equal(budget.used, 0);
}

static void what_is_allocated_apart_can_be_freed_early(void **state)
{
    (void)state;
    struct budget budget = {.limit = GIB};
    struct arena arena = arena_open(&budget), other = arena_open(&budget);
    const char *kept = arena_copy(&arena, "kept", sizeof "kept");
    size_t available = budget_available(&budget), size = arena.size;
    const void *early = arena_alloc_apart(&arena, 100);
    arena_free_apart(&other, early, 100);
    assert_true(budget_available(&budget) <= available - 100);
    arena_free_apart(&arena, early, 100);
    assert_int_equal(budget_available(&budget), available);
    assert_int_equal(arena.size, size);
    assert_string_equal(kept, "kept");
    arena_close(&arena);
}

static void push_for_ever(void *arena)
{
    VECTOR(uint32_t) numbers = {0};
    for (uint32_t i = 0;; i++) {
        VECTOR_PUSH(arena, &numbers, i);
        assert_int_equal(numbers.items[i / 2], i / 2);
    }
}

static void running_out_returns_from_the_run(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100 * KIB};
    struct arena arena = arena_open(&budget);
    struct fault fault;
    assert_false(arena_run(&arena, push_for_ever, &arena, &fault));
    assert_int_equal(fault.kind, FAULT_OUT_OF_MEMORY);
    assert_null(arena_alloc(&arena, MIB));
    assert_null(arena_alloc(&arena, SIZE_MAX));
    arena_close(&arena);
    assert_int_equal(budget.used, 0);
}

static void push_tightly_for_ever(void *arena)
{
    VECTOR(uint32_t) numbers = {0};
    for (uint32_t i = 0;; i++) {
        VECTOR_PUSH_TIGHTLY(arena, &numbers, i);
        assert_int_equal(numbers.items[i / 2], i / 2);
        assert_true(((struct arena *)arena)->budget->used < 2 * MIB + i * sizeof i * 9 / 8);
    }
}

static void a_tight_vector_takes_little_more_than_its_items(void **state)
{
    (void)state;
    struct budget budget = {.limit = 10 * MIB};
    struct arena arena = arena_open(&budget);
    struct fault fault;
    assert_false(arena_run(&arena, push_tightly_for_ever, &arena, &fault));
    assert_int_equal(fault.kind, FAULT_OUT_OF_MEMORY);
    assert_in_range(budget.used, 8 * MIB, 10 * MIB);
    arena_close(&arena);
    assert_int_equal(budget.used, 0);
}

static void fail_after_an_inner_failure(void *arena)
{
    struct fault inner;
    assert_false(arena_run(arena, push_for_ever, arena, &inner));
    struct arena beside = arena_open_beside(arena);
    arena_fail(&beside, FAULT_LIMIT, "after %s", fault_kind_name(inner.kind));
}

static void runs_nest(void **state)
{
    (void)state;
    struct budget budget = {.limit = 100 * KIB};
    struct arena arena = arena_open(&budget);
    struct fault fault;
    assert_false(arena_run(&arena, fail_after_an_inner_failure, &arena, &fault));
    assert_string_equal(fault.message, "after out_of_memory");
    arena_close(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_gives_all_it_has_and_no_more),
        cmocka_unit_test(resizing_charges_only_the_difference),
        cmocka_unit_test(memory_moves_to_another_budget_whole),
        cmocka_unit_test(a_buffer_can_fill_its_budget_and_then_fails_for_good),
        cmocka_unit_test(arena_memory_is_zeroed_aligned_and_apart),
        cmocka_unit_test(what_is_allocated_apart_can_be_freed_early),
        cmocka_unit_test(running_out_returns_from_the_run),
        cmocka_unit_test(a_tight_vector_takes_little_more_than_its_items),
        cmocka_unit_test(runs_nest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
