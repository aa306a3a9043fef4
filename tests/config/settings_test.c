/* Settings, names and addresses, as they come from a command line or an RPC. */
#include "config/address.h"
#include "config/name.h"
#include "config/settings.h"

#include <setjmp.h>

#include <cmocka.h>

static void has_the_documented_defaults(void **state)
{
    (void)state;
    struct settings settings = settings_default();
    assert_int_equal(settings.memory, 256 * MIB);
    assert_int_equal(settings.timeout, 10 * NS_PER_SECOND);
    assert_int_equal(settings.cpu_millicores, 0);
    assert_int_equal(settings.gc_pause_goal, 5 * NS_PER_MS);
    assert_int_equal(settings.jit_tier, JIT_TIER_TIERED);
}

static void every_setting_reads_back_as_it_is_shown(void **state)
{
    (void)state;
    struct settings original = settings_default(), copy = {0};
    struct fault fault;
    assert_true(settings_assign(&original, "timeout=none", &fault));
    assert_true(settings_assign(&original, "cpu=1.25", &fault));
    assert_true(settings_assign(&original, "jit.tier=optimized", &fault));
    assert_false(settings_equal(&original, &copy));
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++)
        assert_true(settings_set(&copy, row->key, option_format(row, &original).text, &fault));
    assert_true(settings_equal(&original, &copy));
    assert_int_equal(copy.cpu_millicores, 1250);
}

static void a_bad_setting_is_explained_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"memroy=1GiB", "unknown setting \"memroy\"; the nearest is \"memory\""},
        {"memory=1023KiB", "memory: expected a size from 1MiB to 1TiB, not \"1023KiB\""},
        {"threads=4294967298", "threads: expected a whole number from 1 to 256, not \"4294967298\""},
        {"jit.tier=fast", "jit.tier: expected one of tiered, baseline, optimized, not \"fast\""},
        {"memory", "expected KEY=VALUE, not \"memory\""},
    };
    struct settings settings = settings_default(), defaults = settings;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fault fault;
        assert_false(settings_assign(&settings, cases[i][0], &fault));
        assert_string_equal(fault.message, cases[i][1]);
    }
    assert_true(settings_equal(&settings, &defaults));
}

static void names_are_safe_in_paths_and_labels(void **state)
{
    (void)state;
    static const char *const invalid[] = {"", ".", "..", "-a", "a/b", "a b", "a\"", "a\n", "\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(name_is_valid(invalid[i]));
    assert_true(name_is_valid("0a_B.c-"));
    char name[NAME_LONGEST + 2] = {0};
    assert_true(name_is_valid(memset(name, 'a', NAME_LONGEST)));
    assert_false(name_is_valid(memset(name, 'a', NAME_LONGEST + 1)));
}

static void addresses_are_read_and_shown(void **state)
{
    (void)state;
    static const struct {
        const char *text, *shown;
        bool is_loopback;
    } cases[] = {
        {"unix:///run/a.sock", "unix:/run/a.sock", true},
        {"127.0.0.2:7070", "127.0.0.2:7070", true},
        {"[::1]:1", "[::1]:1", true},
        {":7070", "0.0.0.0:7070", false},
        {"localhost.example:65535", "localhost.example:65535", false},
    };
    static const char *const invalid[] = {"", "unix:", "host", "host:", "host:65536", "::1:80", "http://host:80"};
    struct address address;
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(address_parse(cases[i].text, &address, &fault));
        assert_string_equal(address_format(&address).text, cases[i].shown);
        assert_int_equal(address_is_loopback(&address), cases[i].is_loopback);
    }
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(address_parse(invalid[i], &address, &fault));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_the_documented_defaults),
        cmocka_unit_test(every_setting_reads_back_as_it_is_shown),
        cmocka_unit_test(a_bad_setting_is_explained_and_changes_nothing),
        cmocka_unit_test(names_are_safe_in_paths_and_labels),
        cmocka_unit_test(addresses_are_read_and_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
