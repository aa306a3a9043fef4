/* The names that jit.disable takes. */
#include "config/settings.h"
#include "runtime/jit/optimizer/passes/passes.h"

#include <setjmp.h>

#include <cmocka.h>

static void they_are_those_of_the_optimisers_table(void **state)
{
    (void)state;
#define X(pass, function, name, moves_edges) name ","
    assert_string_equal(SETTINGS_PASSES ",", PASSES(X));
#undef X
}

static void another_is_refused_with_the_list(void **state)
{
    (void)state;
    struct settings settings = settings_default();
    struct fault fault;
    assert_true(settings_assign(&settings, "jit.disable=peel, escape", &fault));
    assert_false(settings_assign(&settings, "jit.disable=peel,inlining", &fault));
    assert_non_null(strstr(fault.message, ", inline, "));
    assert_non_null(strstr(fault.message, ", not \"inlining\""));
    assert_string_equal(settings.jit_disable, "peel, escape");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_those_of_the_optimisers_table),
        cmocka_unit_test(another_is_refused_with_the_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
