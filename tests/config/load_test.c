/* The configuration file: what it yields, and that each mistake is reported with its line. */
#include "config/config.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static const char example[] = "listen: [\"unix:t.sock\", \"127.0.0.1:7070\"]\n"
                              "x-small: &small {memory: 32MiB, threads: 1}\n"
                              "tenants:\n"
                              "  acme:\n"
                              "    <<: *small\n"
                              "    memory: 1GiB\n"
                              "    gc: {pause_goal: 2ms}\n"
                              "    token_file: acme.token\n"
                              "    modules: {rules: /srv/rules.wasm}\n"
                              "  bare:\n"
                              "defaults: {timeout: 3s}\n";

static struct config *parse(const char *text, struct fault *fault)
{
    return config_parse(bytes_of_string(text), "/etc/t.yaml", fault);
}

static void tenants_lie_over_anchors_and_defaults(void **state)
{
    (void)state;
    struct fault fault;
    struct config *config = parse(example, &fault);
    assert_non_null(config);
    assert_string_equal(config->listen[0].path, "/etc/t.sock");
    assert_int_equal(config->listen[1].port, 7070);
    assert_int_equal(config->tenant_count, 2);
    const struct declared_tenant *acme = &config->tenants[0];
    assert_int_equal(acme->settings.memory, GIB);
    assert_int_equal(acme->settings.threads, 1);
    assert_int_equal(acme->settings.gc_pause_goal, 2 * NS_PER_MS);
    assert_int_equal(acme->settings.timeout, 3 * NS_PER_SECOND);
    assert_string_equal(acme->token_file, "/etc/acme.token");
    assert_string_equal(acme->modules[0].path, "/srv/rules.wasm");
    assert_true(settings_equal(&config->tenants[1].settings, &config->defaults));
    config_free(config);
}

static void takes_files_as_editors_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {"\xef\xbb\xbfmax_streams: 7\r\nstate_dir: s\r\n", "---\nmax_streams: 7\n---\n"};
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct config *config = parse(texts[i], &fault);
        assert_non_null(config);
        assert_int_equal(config->max_streams, 7);
        config_free(config);
    }
}

static void the_sample_file_loads(void **state)
{
    (void)state;
    struct fault fault;
    struct config *config = config_load("config/tenure.yaml", &fault);
    assert_non_null(config);
    assert_string_equal(config->listen[0].path, ADDRESS_SYSTEM_SOCKET);
    config_free(config);
}

static void mistakes_name_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tenants:\n  a:\n    memroy: 1GiB", ":3: unknown key \"memroy\"; the nearest is \"memory\""},
        {"memory: 1GiB", ":1: \"memory\" is a tenant's setting"},
        {"defaults:\n  timeout: 10", ":2: timeout: expected a duration"},
        {"tenants:\n  a:\n  a:", ":3: duplicate key \"a\"; it is also on line 2"},
        {"defaults:\n  gc.verify: true\n  gc: {verify: false}", ":3: duplicate key \"gc.verify\""},
        {"tenants: &t\n  a: *t", ":2: the alias *t has no finished anchor"},
        {"tenants:\n\ta:", ":2: found a tab"},
        {"defaults:\n  cpu:\xc2\xa0"
         "1\n  queue: 1",
         "line 2 holds a no-break space"},
        {"tenants: {../a: {}}", ":1: invalid tenant name"},
        {"listen: 0.0.0.0:7070", ":1: listen: 0.0.0.0:7070 is beyond loopback"},
        {"tls: {cert_file: a}", ":1: tls: both cert_file and key_file"},
        {"x-a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]", ":1: nested more than 32 deep"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fault fault;
        assert_null(parse(cases[i][0], &fault));
        if (!strstr(fault.message, cases[i][1]))
            fail_msg("expected \"%s\" in \"%s\"", cases[i][1], fault.message);
    }
}

static void a_damaged_file_loads_or_names_a_place(void **state)
{
    (void)state;
    static const char marks[] = "&*:{}[]<-\n \"#\xff";
    unsigned seed = 1;
    for (int i = 0; i < 3000; i++) {
        char text[sizeof example];
        memcpy(text, example, sizeof text);
        for (int damage = 0; damage <= i % 3; damage++)
            text[rand_r(&seed) % (sizeof text - 1)] = marks[rand_r(&seed) % sizeof marks];
        struct fault fault;
        struct config *config = parse(text, &fault);
        if (!config)
            assert_ptr_equal(strstr(fault.message, "/etc/t.yaml:"), fault.message);
        config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tenants_lie_over_anchors_and_defaults),
        cmocka_unit_test(takes_files_as_editors_save_them),
        cmocka_unit_test(the_sample_file_loads),
        cmocka_unit_test(mistakes_name_their_line),
        cmocka_unit_test(a_damaged_file_loads_or_names_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
