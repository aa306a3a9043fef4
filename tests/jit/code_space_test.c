#include "runtime/exec/code_space.h"

#include <setjmp.h>

#include <cmocka.h>

static int open_space(void **state)
{
    (void)state;
    struct fault fault;
    return !code_space_open(false, &fault);
}

static int close_space(void **state)
{
    (void)state;
    code_space_close();
    return 0;
}

static void test_every_address_leads_to_its_code(void **state)
{
    (void)state;
    struct code_arena arenas[2] = {0};
    static struct code codes[200];
    static uint8_t bytes[40000];
    for (uint32_t i = 0; i < COUNT_OF(codes); i++) {
        codes[i].size = 1 + i * i * 7 % sizeof bytes;
        memset(bytes, (int)i, codes[i].size);
        assert_true(code_arena_place(&arenas[i % 2], &codes[i]));
        assert_true(code_space_publish(&codes[i], bytes));
        assert_int_equal(codes[i].start[0], i);
    }
    code_arena_close(&arenas[1]);
    for (uint32_t i = 0; i < COUNT_OF(codes); i++) {
        const struct code *expected = i % 2 ? NULL : &codes[i];
        assert_ptr_equal(code_space_find((uintptr_t)codes[i].start), expected);
        assert_ptr_equal(code_space_find((uintptr_t)codes[i].start + codes[i].size), expected);
        assert_int_equal(codes[i].start[codes[i].size - 1], expected ? i : 0);
    }
    assert_null(code_space_find((uintptr_t)&arenas));
    assert_null(code_space_find(0));
    code_arena_close(&arenas[0]);
}

static void test_code_is_charged_and_its_room_is_used_again(void **state)
{
    (void)state;
    struct budget budget = {.limit = MIB};
    struct code_arena arena = {.budget = &budget};
    struct code first = {.size = 600 * KIB}, second = first;
    assert_true(code_arena_place(&arena, &first));
    assert_in_range(budget.used, 600 * KIB, 700 * KIB);
    assert_false(code_arena_place(&arena, &second));
    code_arena_close(&arena);
    assert_int_equal(budget.used, 0);
    assert_true(code_arena_place(&arena, &second));
    assert_ptr_equal(second.start, first.start);
    code_arena_close(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_address_leads_to_its_code),
        cmocka_unit_test(test_code_is_charged_and_its_room_is_used_again),
    };
    return cmocka_run_group_tests(tests, open_space, close_space);
}
