/* The names that jit.disable takes. */
#include "config/settings.h"

#include <setjmp.h>

#include <cmocka.h>

static void an_unknown_name_is_refused_with_the_list(void **state)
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
        cmocka_unit_test(an_unknown_name_is_refused_with_the_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
