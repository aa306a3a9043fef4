/* Values in and out of calls, and what a failed call says. */
#include "base/utf8.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void every_kind_of_value_passes_both_ways(void **state)
{
    (void)state;
    struct guest *guest =
        guest_start("gc.stress=true gc.verify=true",
                    "(import \"tenure\" \"gc\" (func $gc)) (type $bytes (array (mut i8)))"
                    "(func (export \"echo\") (param i32 i64 f32 f64 v128 (ref $bytes) externref anyref)"
                    "  (result i32 i64 f32 f64 v128 anyref externref anyref) (call $gc)"
                    "  (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get "
                    "6) (local.get 7))");
    struct value values[8] = {
        value_i32(-7),
        {.kind = VALUE_I64, .i64 = INT64_MIN},
        {.kind = VALUE_F32, .f32 = 1.5F},
        {.kind = VALUE_F64, .f64 = -2.25},
        {.kind = VALUE_V128, .v128 = {1, [15] = 16}},
        [7] = {.kind = VALUE_REF},
    };
    struct bytes sent = {(const uint8_t *)"a\0b", 3}, received;
    assert_true(vm_new_bytes(guest->thread, guest->module, 1, 5, sent, &values[5], &guest->fault));
    assert_true(vm_new_host_value(guest->thread, 99, &values[6], &guest->fault));
    assert_true(guest_try_call(guest, "echo", values, 8));
    guest_collect(guest);
    const struct value *results = guest->results;
    assert_int_equal(results[0].i32, -7);
    assert_true(results[1].i64 == INT64_MIN && results[2].f32 == 1.5F && results[3].f64 == -2.25);
    assert_memory_equal(results[4].v128, values[4].v128, 16);
    assert_true(value_bytes(results[5], &received) && bytes_equal(received, sent));
    assert_int_equal(value_host_number(results[6]), 99);
    assert_int_equal(value_reference_kind(results[7]), REFERENCE_NULL);
    guest_close(guest);
}

static void wrong_calls_are_explained(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", "(type $s (struct)) (func (export \"f\") (param i32 (ref $s)))");
    struct value null = {.kind = VALUE_REF}, bytes;
    assert_fault(guest, guest_try_call(guest, "g", NULL, 0), FAULT_NOT_FOUND, "no function \"g\"; it has \"f\"");
    assert_fault(guest, guest_try_call(guest, "f", &null, 1), FAULT_ARGUMENT,
                 "takes 2 arguments (i32, (ref 0)), but got 1");
    assert_fault(guest, guest_try_call(guest, "f", (struct value[]){null, null}, 2), FAULT_ARGUMENT,
                 "argument 1 must be i32, not null");
    assert_fault(guest, guest_try_call(guest, "f", (struct value[]){value_i32(0), null}, 2), FAULT_ARGUMENT,
                 "argument 2 must be (ref 0), not null");
    assert_fault(guest, vm_new_bytes(guest->thread, guest->module, 0, 1, bytes_of_string(""), &bytes, &guest->fault),
                 FAULT_ARGUMENT, "not bytes");
    guest_close(guest);
}

static void all_bad_imports_are_listed(void **state)
{
    (void)state;
    struct guest *guest = guest_open("");
    assert_fault(guest,
                 guest_try_load(guest, "(import \"env\" \"a\\n\" (func)) (import \"js_code\" \"b\" (global i32))"
                                       "(import \"tenure\" \"identity_hash\" (func (param i32) (result i32)))"),
                 FAULT_UNLINKABLE, "function \"env\" \"a\\n\"; unknown import: global \"js_code\" \"b\"");
    assert_fault(guest, false, FAULT_UNLINKABLE, "\"identity_hash\" is provided as a function (ref) -> (i32)");
    assert_fault(guest, false, FAULT_UNLINKABLE, "JavaScript");

    struct buffer text = {0};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "(import \"env\" \"\xe2\x82\xac%d\" (func))", i);
    assert_fault(guest, guest_try_load(guest, (const char *)text.data), FAULT_UNLINKABLE, " more");
    assert_true(utf8_is_valid(bytes_of_string(guest->fault.message)));
    buffer_free(&text);
    guest_close(guest);
}

static void an_uncaught_exception_shows_its_payload(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "",
        "(type $chars (array i16)) (type $bytes (array i8))"
        "(type $Error (struct (field $text (ref $chars)) (field $cause (mut anyref))))"
        "(tag $oops (param anyref i64)) (data $text \"o\\00k\\00\\3d\\d8\\00\\de\\1b\\00\\00\\d8\") (data $raw "
        "\"a\\ff\\22\")"
        "(func $error (result (ref $Error))"
        "  (struct.new $Error (array.new_data $chars $text (i32.const 0) (i32.const 6)) (ref.i31 (i32.const -3))))"
        "(func (export \"plain\") (throw $oops (call $error) (i64.const -1)))"
        "(func (export \"raw\") (throw $oops (array.new_data $bytes $raw (i32.const 0) (i32.const 3)) (i64.const 0)))"
        "(func (export \"huge\") (throw $oops (array.new $chars (i32.const 0x20ac) (i32.const 1000000)) (i64.const 0)))"
        "(func (export \"cycle\") (local $e (ref $Error))"
        "  (struct.set $Error $cause (local.tee $e (call $error)) (local.get $e)) (throw $oops (local.get $e) "
        "(i64.const 0)))");
    assert_fault(guest, guest_try_call(guest, "plain", NULL, 0), FAULT_EXCEPTION,
                 "oops(Error{text: \"ok\xf0\x9f\x98\x80\\u{1b}\\u{d800}\", cause: i31(-3)}, -1)");
    assert_fault(guest, guest_try_call(guest, "raw", NULL, 0), FAULT_EXCEPTION, "\"a\\ff\\\"\"");
    assert_fault(guest, guest_try_call(guest, "huge", NULL, 0), FAULT_EXCEPTION, "\xe2\x82\xac...\", 0)");
    assert_fault(guest, guest_try_call(guest, "cycle", NULL, 0), FAULT_EXCEPTION, "Error{...}");
    guest_close(guest);
}

static void *interrupt(void *thread)
{
    vm_interrupt(thread, FAULT_DEADLINE);
    vm_interrupt(thread, FAULT_CANCELLED);
    return NULL;
}

static void an_interruption_ends_one_call(void **state)
{
    (void)state;
    struct guest *guest =
        guest_start("", "(func (export \"spin\") (loop (br 0))) (func (export \"one\") (result i32) (i32.const 1))");
    pthread_t other;
    pthread_create(&other, NULL, interrupt, guest->thread);
    bool returned = guest_try_call(guest, "spin", NULL, 0);
    pthread_join(other, NULL);
    assert_fault(guest, returned, FAULT_DEADLINE, "deadline");
    assert_fault(guest, guest_try_call(guest, "one", NULL, 0), FAULT_DEADLINE, "deadline");
    vm_end(guest->thread, NULL);
    guest->thread = vm_begin(guest->vm, NULL, &guest->fault);
    assert_int_equal(guest_call(guest, "one", 0), 1);
    guest_close(guest);
}

/* A request can be taken before its sender has raised the limit. */
/* A pause that ends before the thread has polled leaves it so. Code that went on polling would never return. */
static void a_poll_lowers_a_limit_that_was_raised_for_nothing(void **state)
{
    (void)state;
    static const char *const tiers[] = {"jit.tier=baseline", "jit.tier=optimized"};
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        struct guest *guest = guest_start(tiers[i], "(func $depth (export \"depth\") (param i32) (result i32)"
                                                    "  (if (i32.eqz (local.get 0)) (then (return (i32.const 0))))"
                                                    "  (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1)))"
                                                    "    (i32.const 1)))");
        struct mutator *mutator = &guest->thread->mutator;
        assert_int_equal(guest_call(guest, "depth", 100), 100);
        mutator->poll_limit = UINTPTR_MAX;
        alarm(60);
        assert_int_equal(guest_call(guest, "depth", 100), 100);
        alarm(0);
        assert_int_equal(mutator->poll_limit, mutator->stack_limit);
        guest_close(guest);
    }
}

static void a_call_that_returns_leaves_no_backtrace(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", "(tag $oops) (func $throw (throw $oops))"
                                          "(func (export \"run\") (block (try_table (catch_all 0) (call $throw))))");
    guest_call(guest, "run", 0);
    assert_int_equal(vm_backtrace(guest->thread)->count, 0);
    guest_close(guest);
}

static void a_payload_shows_five_levels(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", "(type $s (struct (field (mut anyref)))) (tag $t (param anyref))"
                                          "(func (export \"nest\") (param i32) (local anyref)"
                                          "  (loop (local.set 1 (struct.new $s (local.get 1)))"
                                          "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"
                                          "  (throw $t (local.get 1)))");
    struct value four = value_i32(4), five = value_i32(5);
    assert_fault(guest, guest_try_call(guest, "nest", &four, 1), FAULT_EXCEPTION, "t(s{s{s{s{null}}}})");
    assert_fault(guest, guest_try_call(guest, "nest", &five, 1), FAULT_EXCEPTION, "t(s{s{s{s{s{...}}}}})");
    guest_close(guest);
}

/* The function has run once, so all that it needs is compiled. The interrupt comes without a request, so no poll
 * fires. */
static bool returns_though_interrupted(const char *settings, unsigned padding, const char *body)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "(type $bytes (array i8)) (type $f (func)) (tag $t) (memory 0) (global (mut anyref) (ref.null any))"
                  "(func (export \"f\") ");
    while (padding--)
        buffer_printf(&text, "nop ");
    buffer_printf(&text,
                  "%s) (func $idle (export \"idle\") (type $f)) (func $throw (throw $t))"
                  "(global $callee (mut (ref $f)) (ref.func $throw)) (func (global.set $callee (ref.func $idle)))",
                  body);
    struct guest *guest = guest_start(settings, (const char *)text.data);
    guest_call(guest, "f", 0);
    guest->thread->interrupt = FAULT_DEADLINE;
    bool returned = jit_call(guest->thread, guest->instance, module_function_reference(guest->module, 0));
    if (!returned)
        assert_fault(guest, thread_take_fault(guest->thread, &guest->fault), FAULT_DEADLINE, "deadline");
    guest_close(guest);
    buffer_free(&text);
    return returned;
}

static void code_that_passes_no_poll_is_stopped_too(void **state)
{
    (void)state;
    static const char *const tiers[] = {"jit.tier=baseline", "jit.tier=optimized jit.disable=inline"};
    for (const char *const *tier = tiers; tier < tiers + COUNT_OF(tiers); tier++) {
        char settings[80];
        snprintf(settings, sizeof settings, "%s stack=8MiB", *tier);
        assert_true(returns_though_interrupted(settings, 0, "(call $idle)"));
        snprintf(settings, sizeof settings, "%s stack=9MiB", *tier);
        assert_false(returns_though_interrupted(settings, 0, "(call $idle)"));
        assert_true(returns_though_interrupted(*tier, 2 * KIB - 3, "(call $idle)"));
        assert_false(returns_though_interrupted(*tier, 2 * KIB - 2, "(call $idle)"));
        assert_false(returns_though_interrupted(*tier, 2 * KIB, "(return_call $idle)"));
        assert_false(returns_though_interrupted(*tier, 2 * KIB, "(return_call_ref $f (ref.func $idle))"));
        assert_false(
            returns_though_interrupted(*tier, 0, "(global.set 0 (array.new_default $bytes (i32.const 1000000)))"));
        assert_false(returns_though_interrupted(*tier, 0, "(drop (memory.grow (i32.const 1)))"));
        assert_false(returns_though_interrupted(
            *tier, 0, "(block (try_table (catch_all 0) (call_ref $f (global.get $callee))))"));
    }
}

static void interrupt_in_pause(void *thread, const struct pause_report *report)
{
    (void)report;
    vm_interrupt(thread, FAULT_DEADLINE);
}

static void a_constant_expression_is_stopped_midway(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text, "(type $bytes (array i8)) (type $list (array anyref)) (global anyref");
    for (unsigned i = 0; i < 1000; i++)
        buffer_printf(&text, "(array.new $list (array.new_default $bytes (i32.const 100000)) (i32.const 0))");
    buffer_printf(&text, "(array.new_fixed $list 1000))");
    struct guest *guest = guest_open("memory=32MiB");
    guest_load(guest, (const char *)text.data);
    guest->vm->listener = (struct vm_listener){.context = guest->thread, .paused = interrupt_in_pause};
    assert_fault(guest, guest_try_instantiate(guest), FAULT_DEADLINE, "deadline");
    guest->vm->listener = (struct vm_listener){0};
    guest_close(guest);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_value_passes_both_ways),
        cmocka_unit_test(wrong_calls_are_explained),
        cmocka_unit_test(all_bad_imports_are_listed),
        cmocka_unit_test(an_uncaught_exception_shows_its_payload),
        cmocka_unit_test(an_interruption_ends_one_call),
        cmocka_unit_test(code_that_passes_no_poll_is_stopped_too),
        cmocka_unit_test(a_constant_expression_is_stopped_midway),
        cmocka_unit_test(a_poll_lowers_a_limit_that_was_raised_for_nothing),
        cmocka_unit_test(a_call_that_returns_leaves_no_backtrace),
        cmocka_unit_test(a_payload_shows_five_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
