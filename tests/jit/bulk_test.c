/* Copies and fills of every short length and overlap, and some long ones, against the same done by a plain loop. */
#include "base/buffer.h"
#include "tests/support/guest.h"

enum { LENGTH = 700 };

/* A kind of storage: how the module names it, and makes and reads a value of it. */
struct kind {
    const char *type, *value, *from_i32, *to_i32, *get;
    uint32_t mask;
};

static const struct kind kinds[] = {
    {"i8", "i32", "", "", "array.get_u", 0xff},
    {"i16", "i32", "", "", "array.get_u", 0xffff},
    {"f32", "f32", "f32.convert_i32_u", "i32.trunc_f32_u", "array.get", UINT32_MAX},
    {"i64", "i64", "i64.extend_i32_u i64.const 32 i64.shl", "i64.const 32 i64.shr_u i32.wrap_i64", "array.get",
     UINT32_MAX},
    {"(ref null $box)", "(ref null $box)", "struct.new $box", "struct.get $box 0", "array.get", UINT32_MAX},
};

static struct guest *start_arrays(const char *settings, const struct kind *kind)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "(module (type $box (struct (field i32))) (type $a (array (mut %s)))"
                  " (global $a (mut (ref null $a)) (ref.null $a))"
                  " (func $value (param i32) (result %s) local.get 0 %s)"
                  " (func (export \"get\") (param i32) (result i32) (%s $a (global.get $a) (local.get 0)) %s)"
                  " (func (export \"new\") (param i32 i32 i32)"
                  "  (global.set $a (array.new $a (call $value (local.get 1)) (local.get 2))))"
                  " (func (export \"fill\") (param i32 i32 i32)"
                  "  (array.fill $a (global.get $a) (local.get 0) (call $value (local.get 1)) (local.get 2)))"
                  " (func (export \"copy\") (param i32 i32 i32)"
                  "  (array.copy $a $a (global.get $a) (local.get 0) (global.get $a) (local.get 1) (local.get 2))))",
                  kind->type, kind->value, kind->from_i32, kind->get, kind->to_i32);
    struct guest *guest = guest_start(settings, (const char *)text.data);
    buffer_free(&text);
    return guest;
}

static bool call(struct guest *guest, const char *name, uint32_t a, uint32_t b, uint32_t count)
{
    struct value arguments[] = {value_i32((int32_t)a), value_i32((int32_t)b), value_i32((int32_t)count)};
    return guest_try_call(guest, name, arguments, COUNT_OF(arguments));
}

static void assert_contents(struct guest *guest, const uint32_t *model, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        assert_int_equal(guest_call(guest, "get", (int32_t)i), model[i]);
}

/* All short counts, then a few. Those include, for each size of element, the most that fit in 512 bytes and one more.
 */
static uint32_t next_count(uint32_t count)
{
    bool is_power_of_two = (count & (count - 1)) == 0;
    return count < 70 || is_power_of_two ? count + 1 : (uint32_t)align_up(count + 1, 64);
}

/* The storage starts as LENGTH zeros. */
static void compare_with_model(struct guest *guest, uint32_t mask, bool collects)
{
    uint32_t model[LENGTH] = {0};
    for (uint32_t count = 0; count < LENGTH - 40; count = next_count(count)) {
        for (uint32_t i = 0; i < count + 40; i++) {
            model[i] = (count * 997 + i) & mask;
            assert_true(call(guest, "fill", i, count * 997 + i, 1));
        }
        static const uint32_t distances[] = {1, 3, 17, 0};
        uint32_t near = count % 7, far = near + distances[count % COUNT_OF(distances)];
        assert_true(call(guest, "copy", near, far, count));
        memmove(&model[near], &model[far], count * sizeof *model);
        assert_contents(guest, model, count + 40);
        assert_true(call(guest, "copy", far + 1, near, count));
        memmove(&model[far + 1], &model[near], count * sizeof *model);
        assert_contents(guest, model, count + 40);
        assert_true(call(guest, "fill", far, 0x10203, count));
        for (uint32_t i = 0; i < count; i++)
            model[far + i] = 0x10203 & mask;
        if (collects)
            guest_collect(guest);
        assert_contents(guest, model, count + 40);
    }
}

static void assert_bounds(struct guest *guest, uint32_t length, const char *message)
{
    assert_true(call(guest, "copy", length, length, 0));
    assert_true(call(guest, "fill", length - 2, 1, 2));
    assert_fault(guest, call(guest, "copy", length - 1, 0, 2), FAULT_TRAP, message);
    assert_fault(guest, call(guest, "copy", 0, length - 1, 2), FAULT_TRAP, message);
    assert_fault(guest, call(guest, "copy", UINT32_MAX, 0, 2), FAULT_TRAP, message);
    assert_fault(guest, call(guest, "fill", length - 1, 2, 2), FAULT_TRAP, message);
    assert_fault(guest, call(guest, "fill", length + 1, 2, 0), FAULT_TRAP, message);
    assert_int_equal(guest_call(guest, "get", (int32_t)length - 1), 1);
}

static const char *const tiers[] = {"jit.tier=baseline gc.verify=true", "jit.tier=optimized gc.verify=true"};

static void test_arrays_young_and_old(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(tiers); i++) {
        const struct kind *kind = &kinds[i % COUNT_OF(kinds)];
        struct guest *guest = start_arrays(tiers[i / COUNT_OF(kinds)], kind);
        assert_fault(guest, call(guest, "copy", 0, 0, 0), FAULT_TRAP, "null array");
        for (int collects = false; collects <= true; collects++) {
            assert_true(call(guest, "new", 0, 0, LENGTH));
            compare_with_model(guest, kind->mask, collects);
        }
        assert_bounds(guest, LENGTH, "out of bounds array access");
        guest_close(guest);
    }
}

static void test_new_arrays_are_filled(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(tiers); i++) {
        const struct kind *kind = &kinds[i % COUNT_OF(kinds)];
        struct guest *guest = start_arrays(tiers[i / COUNT_OF(kinds)], kind);
        for (int32_t length = 0; length < LENGTH; length += length < 40 ? 1 : 47) {
            assert_true(call(guest, "new", 0, 0x10203, (uint32_t)length));
            for (int32_t at = 0; at < length; at++)
                assert_int_equal(guest_call(guest, "get", at), 0x10203 & kind->mask);
            assert_fault(guest, call(guest, "fill", 0, 0, (uint32_t)length + 1), FAULT_TRAP, "out of bounds");
        }
        guest_collect(guest);
        guest_close(guest);
    }
}

static void test_memory(void **state)
{
    (void)state;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_start(
            tiers[tier],
            "(module (memory 1) (func (export \"get\") (param i32) (result i32) (i32.load8_u (local.get 0)))"
            " (func (export \"fill\") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2)))"
            " (func (export \"copy\") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2))))");
        compare_with_model(guest, 0xff, false);
        assert_bounds(guest, 65536, "out of bounds memory access");
        guest_close(guest);
    }
}

static void test_counts_that_are_constants(void **state)
{
    (void)state;
    for (uint32_t count = 0; count <= 34; count++) {
        struct buffer text = {0};
        buffer_printf(
            &text,
            "(module (memory 1) (data (i32.const 0) \"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL\")"
            " (func (export \"get\") (param i32) (result i32) (i32.load8_u (local.get 0)))"
            " (func (export \"fill\") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (i32.const %u)))"
            " (func (export \"copy\") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (i32.const %u))))",
            count, count);
        struct guest *guest = guest_start(tiers[count % 2], (const char *)text.data);
        uint32_t model[48];
        for (uint32_t i = 0; i < COUNT_OF(model); i++)
            model[i] = (uint32_t)guest_call(guest, "get", (int32_t)i);
        assert_true(call(guest, "copy", 1, 4, 0) && call(guest, "copy", 9, 2, 0));
        memmove(&model[1], &model[4], count * sizeof *model);
        memmove(&model[9], &model[2], count * sizeof *model);
        assert_contents(guest, model, COUNT_OF(model));
        assert_true(call(guest, "fill", 3, '!', 0));
        for (uint32_t i = 0; i < count; i++)
            model[3 + i] = '!';
        assert_contents(guest, model, COUNT_OF(model));
        assert_fault(guest, call(guest, "copy", 0, 65537 - count, 0), FAULT_TRAP, "out of bounds");
        guest_close(guest);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arrays_young_and_old),
        cmocka_unit_test(test_new_arrays_are_filled),
        cmocka_unit_test(test_memory),
        cmocka_unit_test(test_counts_that_are_constants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
