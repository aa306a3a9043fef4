/* Numbers with units: what people write, what is refused, and that writing and reading agree. */
#include "base/clock.h"
#include "config/quantity.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void reads_what_people_write(void **state)
{
    (void)state;
    static const struct {
        enum quantity_kind kind;
        const char *text;
        uint64_t value;
    } cases[] = {
        {QUANTITY_COUNT, "1_000", 1000},
        {QUANTITY_SIZE, "4096", 4096},
        {QUANTITY_SIZE, "512m", 512 * MIB},
        {QUANTITY_SIZE, " 1.5 GiB ", 1536 * MIB},
        {QUANTITY_SIZE, "99999999999999999999999TiB", UINT64_MAX},
        {QUANTITY_DURATION, "0", 0},
        {QUANTITY_DURATION, "1m30s", 90 * NS_PER_SECOND},
        {QUANTITY_DURATION, ".5ms", 500 * NS_PER_US},
        {QUANTITY_CORES, "0.5", 500},
        {QUANTITY_CORES, "250m", 250},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value = 1;
        assert_true(quantity_parse(cases[i].kind, cases[i].text, &value));
        assert_int_equal(value, cases[i].value);
    }
}

static void refuses_what_is_unclear(void **state)
{
    (void)state;
    static const char *const sizes[] = {"", "MiB", "-1", "1.5", "1MiB2", "1e6", "12 parsecs", "."};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_false(quantity_parse(QUANTITY_SIZE, sizes[i], &value));
    assert_false(quantity_parse(QUANTITY_DURATION, "10", &value));
    assert_false(quantity_parse(QUANTITY_CORES, "0.0001", &value));
}

static void reads_back_what_it_writes(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        enum quantity_kind kind = i % (QUANTITY_CORES + 1);
        uint64_t value = (uint64_t)(rand_r(&seed) % 100000) << rand_r(&seed) % 36, read = 0;
        assert_true(quantity_parse(kind, quantity_format(kind, value).text, &read));
        assert_int_equal(read, value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_people_write),
        cmocka_unit_test(refuses_what_is_unclear),
        cmocka_unit_test(reads_back_what_it_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
