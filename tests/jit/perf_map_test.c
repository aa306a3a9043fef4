#include "runtime/exec/module.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_has_line(FILE *map, const char *expected)
{
    char line[512] = "";
    rewind(map);
    while (fgets(line, sizeof line, map) && !strstr(line, expected))
        continue;
    assert_non_null(strstr(line, expected));
}

static void test_code_is_listed_by_a_name_that_stays_on_its_line(void **state)
{
    (void)state;
    if (getenv("QEMU_LD_PREFIX"))
        skip(); /* qemu-user cannot make a second view of anonymous memory. */
    FILE *map = tmpfile();
    jit_set_perf_map(fileno(map));
    struct guest *guest = guest_start("jit.perf_map=true", "(module (func $\"two\\nlines\" (export \"f\") (result i32)"
                                                           " (call 1)) (func (result i32) (i32.const 7)))");
    assert_int_equal(guest_call(guest, "f", 0), 7);
    const struct code *code = function_code(&guest->module->functions[0]);
    char expected[100];
    snprintf(expected, sizeof expected, "%" PRIxPTR " %x two?lines [baseline]\n", (uintptr_t)code->start, code->size);
    assert_has_line(map, expected);
    assert_has_line(map, " function 1 [baseline]\n");
    assert_has_line(map, " [barrier_store]\n");
    guest_close(guest);
    jit_set_perf_map(-1);
    fclose(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_code_is_listed_by_a_name_that_stays_on_its_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
