/* The script runner passes what is right, and fails everything else. */
#include "tests/wast/runner.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const char module[] = "(module (global (export \"g\") i32 (i32.const 5)) (tag $e)"
                             " (func (export \"f32\") (param f32) (result f32) (local.get 0))"
                             " (func (export \"v128\") (param v128) (result v128) (local.get 0))"
                             " (func (export \"extern\") (param externref) (result externref) (local.get 0))"
                             " (func (export \"i31\") (result anyref) (ref.i31 (i32.const 1)))"
                             " (func (export \"trap\") unreachable) (func (export \"throw\") (throw $e)) (func $deep "
                             "(export \"deep\") (call $deep)))";

/* Runs the command after the module above. The caller frees the report. */
static struct tally run(const char *command, char **report)
{
    struct settings settings = settings_default();
    struct tally tally = {0};
    char *script;
    size_t size;
    assert_true(asprintf(&script, "%s\n%s", module, command) > 0);
    FILE *stream = open_memstream(report, &size);
    runner_run_script("script", bytes_of_string(script), &settings, &tally, stream);
    fclose(stream);
    free(script);
    return tally;
}

static void passes_what_is_right(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "(assert_return (get \"g\") (i32.const 5))",
        "(assert_return (get \"g\") (either (i32.const 4) (i32.const 5)))",
        "(assert_return (invoke \"f32\" (f32.const -nan)) (f32.const nan:canonical))",
        "(assert_return (invoke \"f32\" (f32.const nan:0x400001)) (f32.const nan:arithmetic))",
        "(assert_return (invoke \"v128\" (v128.const f64x2 1 nan)) (v128.const f64x2 1 nan:canonical))",
        "(assert_return (invoke \"extern\" (ref.extern 3)) (ref.extern 3))",
        "(assert_return (invoke \"i31\") (ref.eq))",
        "(assert_trap (invoke \"trap\") \"unreachable\")",
        "(assert_trap (module (func $start unreachable) (start $start)) \"unreachable\")",
        "(assert_exception (invoke \"throw\"))",
        "(assert_exhaustion (invoke \"deep\") \"call stack exhausted\")",
        "(assert_malformed (module quote \"(func\") \"unexpected end\")",
        "(assert_invalid (module (func (result i32))) \"type mismatch\")",
        "(assert_unlinkable (module (import \"spectest\" \"nothing\" (func))) \"unknown import\")",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *report;
        struct tally tally = run(commands[i], &report);
        assert_string_equal(report, "");
        assert_true(tally.passed == 2 && tally.failed == 0);
        free(report);
    }
}

static void fails_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"(assert_return (get \"g\") (i32.const 4))", "script:2: expected (i32.const 4), got (i32.const 5)"},
        {"(assert_return (get \"g\") (i64.const 5))", "got (i32.const 5)"},
        {"(assert_return (get \"g\"))", "got (i32.const 5)"},
        {"(assert_return (get \"g\") (either (i32.const 4) (i32.const 6)))", "got (i32.const 5)"},
        {"(assert_return (invoke \"f32\" (f32.const -0)) (f32.const 0))", "0x80000000"},
        {"(assert_return (invoke \"f32\" (f32.const nan:0x400001)) (f32.const nan:canonical))", "0x7fc00001"},
        {"(assert_return (invoke \"f32\" (f32.const nan:0x1)) (f32.const nan:arithmetic))", "0x7f800001"},
        {"(assert_return (invoke \"v128\" (v128.const f64x2 1 2)) (v128.const f64x2 1 nan:canonical))", "0x40000000"},
        {"(assert_return (invoke \"extern\" (ref.extern 3)) (ref.extern 4))", "got (ref.host 3)"},
        {"(assert_return (invoke \"extern\" (ref.null extern)) (ref.extern))", "got (ref.null)"},
        {"(assert_return (invoke \"i31\") (ref.struct))", "got (ref.i31)"},
        {"(assert_trap (invoke \"trap\") \"cast failure\")", "got trap \"unreachable"},
        {"(assert_trap (invoke \"i31\") \"unreachable\")", "got (ref.i31)"},
        {"(assert_exception (invoke \"trap\"))", "expected exception"},
        {"(invoke \"trap\")", "got trap"},
        {"(invoke \"absent\")", "got not_found"},
        {"(assert_malformed (module quote \"(func (result i32))\") \"\")", "got invalid"},
        {"(assert_invalid (module (func (call 9))) \"type mismatch\")", "unknown function 9"},
        {"(assert_invalid (module) \"type mismatch\")", "got ok"},
        {"(assert_everything)", "script: unexpected token 'assert_everything', expected a command at line 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *report;
        assert_int_equal(run(cases[i][0], &report).failed, 1);
        if (!strstr(report, cases[i][1]))
            fail_msg("%s", report);
        free(report);
    }
}

static void does_not_fall_back_on_an_earlier_module(void **state)
{
    (void)state;
    char *report;
    assert_int_equal(run("(module (func drop))\n(assert_return (get \"g\") (i32.const 5))", &report).failed, 2);
    assert_non_null(strstr(report, "the module on line 2 has failed"));
    free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_what_is_right),
        cmocka_unit_test(fails_what_is_wrong),
        cmocka_unit_test(does_not_fall_back_on_an_earlier_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
