#include "runtime/world/world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void every_signature_parses(void **state)
{
    (void)state;
    struct fault fault;
    assert_true(tenure_world.interface_count > 0);
    if (!host_world_check(&tenure_world, &fault))
        fail_msg("%s", fault.message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_signature_parses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
