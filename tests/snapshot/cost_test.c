/* The cost of saving follows the change. Each test runs on objects and on linear memory. */
#include "base/clock.h"
#include "tests/support/saving.h"

#include <stdio.h>

static int32_t call(struct guest *guest, const char *verb, const char *what, int32_t argument)
{
    char name[32];
    snprintf(name, sizeof name, "%s_%s", verb, what);
    return guest_call(guest, name, argument);
}

static struct guest *start(const char *settings, const char *what, int32_t bytes, struct buffer *state)
{
    struct guest *guest = guest_open(settings);
    struct buffer source = read_test_file("tests/snapshot/large.wat");
    guest_make_durable(guest, buffer_bytes(&source));
    buffer_free(&source);
    call(guest, "fill", what, bytes);
    guest_save(guest, state);
    return guest;
}

struct cost {
    int64_t cpu_ns;
    size_t bytes;
};

/* Of the best round, as the machine may be busy. */
static struct cost cost_of_a_change(const char *what, int32_t bytes)
{
    enum { ROUNDS = 20, CALLS = 40 };
    struct buffer state = {0};
    struct guest *guest = start("memory=512MiB", what, bytes, &state);
    struct cost best = {INT64_MAX};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t began = clock_thread_cpu();
        for (int i = 0; i < CALLS; i++) {
            state.size = 0;
            call(guest, "change", what, bytes / 100);
            assert_int_equal(guest_save(guest, &state), SAVED_CHANGES);
        }
        int64_t each = (clock_thread_cpu() - began) / CALLS;
        best = (struct cost){MIN(best.cpu_ns, each), state.size};
    }
    buffer_free(&state);
    guest_close(guest);
    return best;
}

static void one_change_costs_the_same_in_any_state(void **what)
{
    struct cost small = cost_of_a_change(*what, 100 * 1000), large = cost_of_a_change(*what, 100 * 1000 * 1000);
    print_message("%zu bytes and %d ns in 100 KB; %zu and %d in 100 MB\n", small.bytes, (int)small.cpu_ns, large.bytes,
                  (int)large.cpu_ns);
    assert_true(large.bytes < 64 && large.bytes <= 2 * small.bytes);
    assert_true(large.cpu_ns <= 2 * small.cpu_ns + NS_PER_US);
}

static void writing_what_is_there_saves_nothing(void **what)
{
    struct buffer state = {0};
    struct guest *guest = start("", *what, MIB, &state);
    call(guest, "read", *what, 1);
    assert_int_equal(guest_save(guest, &state), SAVED_NOTHING);
    call(guest, "touch", *what, 0);
    assert_int_equal(guest_save(guest, &state), SAVED_NOTHING);
    buffer_free(&state);
    guest_close(guest);
}

static void changes_are_folded_before_they_outweigh_the_image(void **what)
{
    struct buffer state = {0};
    struct guest *guest = start("", *what, 10 * KIB, &state);
    size_t image_size = state.size;
    unsigned images = 0;
    for (int i = 0; i < 5000; i++) {
        call(guest, "change", *what, i % 100);
        images += guest_save(guest, &state) == SAVED_IMAGE;
        assert_true(state.size < 2 * image_size + 8 * KIB);
    }
    assert_in_range(images, 10, 50);
    buffer_free(&state);
    guest_close(guest);
}

static void touch_all(const char *what, const char *settings, bool is_logged)
{
    enum { LAST = 128 * 1000 };
    struct buffer state = {0};
    struct guest *guest = start(settings, what, 8 * MIB, &state);
    int32_t before = call(guest, "read", what, LAST);
    call(guest, "touch", what, 1);
    assert_int_equal(guest_save(guest, &state), is_logged ? SAVED_CHANGES : SAVED_IMAGE);
    call(guest, "change", what, LAST);
    assert_int_equal(guest_save(guest, &state), SAVED_CHANGES);
    guest_restore(guest, buffer_bytes(&state));
    assert_int_equal(call(guest, "read", what, LAST), before + 2);
    for (int32_t n = 0; n < LAST; n += 128)
        assert_int_equal(call(guest, "read", what, n), before + 1);
    buffer_free(&state);
    guest_close(guest);
}

static void scattered_writes_are_saved_with_room_to_log_them_or_without(void **what)
{
    touch_all(*what, "memory=512MiB", true);
    touch_all(*what, "memory=64MiB", false);
}

static void the_copies_of_written_pages_are_charged(void **unused)
{
    (void)unused;
    struct buffer state = {0};
    struct guest *guest = guest_open("memory=256MiB");
    guest_make_durable(guest, LITERAL("(memory 200) (func (export \"fill\") (param i32) (result i32)"
                                      "  (memory.fill (i32.const 0) (i32.const 1) (local.get 0)) (i32.const 0))"));
    guest_call(guest, "fill", 0);
    guest_save(guest, &state);
    const struct budget *budget = vm_account(guest->vm, MEMORY_INSTANCES);
    size_t before = budget->used;
    guest_call(guest, "fill", 8 * MIB);
    assert_in_range(budget->used - before, 8 * MIB, 9 * MIB);
    for (int calls = 0; calls < 10; calls++)
        guest_save(guest, &state);
    assert_in_range(budget->used, before, before + 4 * KIB);
    buffer_free(&state);
    guest_close(guest);
}

#define TEST(function) TEST_WITH(function, "objects"), TEST_WITH(function, "memory")

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_copies_of_written_pages_are_charged),
        TEST(one_change_costs_the_same_in_any_state),
        TEST(writing_what_is_there_saves_nothing),
        TEST(changes_are_folded_before_they_outweigh_the_image),
        TEST(scattered_writes_are_saved_with_room_to_log_them_or_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
