/* Paths, hosts and addresses, as text alone. Nothing here opens a connection. */
#include "config/host.h"
#include "config/route.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static struct ip_address address_of(const char *text)
{
    struct ip_address address;
    assert_true(ip_parse(bytes_of_string(text), &address));
    return address;
}

static void only_addresses_of_the_internet_at_large_are_public(void **state)
{
    (void)state;
    static const char *const public[] = {
        "1.0.0.0",           "9.255.255.255", "11.0.0.0",        "100.63.255.255", "100.128.0.0",     "126.255.255.255",
        "128.0.0.0",         "168.63.129.17", "169.253.255.255", "169.255.0.0",    "172.15.255.255",  "172.32.0.0",
        "192.167.255.255",   "192.169.0.0",   "198.17.255.255",  "198.20.0.0",     "223.255.255.255", "::ffff:11.0.0.1",
        "64:ff9b::11.0.0.1", "2001:200::1",   "2a00::1"};
    static const char *const others[] = {"0.0.0.0",
                                         "0.255.0.1",
                                         "10.0.0.0",
                                         "10.255.255.255",
                                         "100.64.0.0",
                                         "100.127.255.255",
                                         "127.0.0.1",
                                         "127.255.255.255",
                                         "168.63.129.16",
                                         "169.254.0.0",
                                         "169.254.255.255",
                                         "172.16.0.0",
                                         "172.31.255.255",
                                         "192.0.0.8",
                                         "192.0.2.1",
                                         "192.88.99.1",
                                         "192.168.0.1",
                                         "198.18.0.0",
                                         "198.19.255.255",
                                         "198.51.100.1",
                                         "203.0.113.1",
                                         "224.0.0.1",
                                         "240.0.0.1",
                                         "255.255.255.255",
                                         "::",
                                         "::1",
                                         "::127.0.0.1",
                                         "::11.0.0.1",
                                         "::ffff:127.0.0.1",
                                         "::ffff:a00:1",
                                         "::ffff:0:a00:1",
                                         "64:ff9b::10.0.0.1",
                                         "64:ff9b:1::1",
                                         "100::1",
                                         "2001::1",
                                         "2001:1ff::1",
                                         "2001:db8::1",
                                         "2002:a00:1::1",
                                         "3fff::1",
                                         "fc00::1",
                                         "fd00::1",
                                         "fe80::1",
                                         "fec0::1",
                                         "ff02::1"};
    for (size_t i = 0; i < COUNT_OF(public) + COUNT_OF(others); i++) {
        bool is_public = i < COUNT_OF(public);
        const char *text = is_public ? public[i] : others[i - COUNT_OF(public)];
        struct ip_address address = address_of(text);
        if (ip_is_public(&address) != is_public)
            fail_msg("%s", text);
    }
}

static bool is_in(const char *text, const char *networks)
{
    struct ip_address address = address_of(text);
    return ip_is_in(&address, networks);
}

static void a_network_holds_addresses_of_its_own_family(void **state)
{
    (void)state;
    assert_true(is_in("10.1.127.3", "192.168.0.1, 10.1.0.0/17"));
    assert_false(is_in("10.1.128.0", "192.168.0.1, 10.1.0.0/17"));
    assert_true(is_in("::ffff:10.0.0.1", "10.0.0.1"));
    assert_true(is_in("fd00::1", "fc00::/7"));
    assert_false(is_in("10.0.0.1", "::/0"));
    assert_false(is_in("::1", "0.0.0.0/0"));
    assert_false(is_in("10.0.0.1", ""));
    static const char *const malformed[] = {"10.0.0.0/33", "10.0.0.0/", "10/8", "::/129", "10.0.0.0/-1", "a.test"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(ip_is_network(bytes_of_string(malformed[i])));
}

static void a_host_has_one_spelling(void **state)
{
    (void)state;
    static const char *const spellings[][2] = {{"Example.COM.:80", "example.com"},
                                               {"[0:0::1]:8080", "::1"},
                                               {"[::ffff:10.0.0.1]", "10.0.0.1"},
                                               {"10.0.0.1.", "10.0.0.1"},
                                               {"1.example", "1.example"}};
    static const char *const malformed[] = {
        "",       ".",     "a..b",       ".a",          "a:", "a:0",        "a:65536",     "a:1:2",
        "a@b",    "a/b",   "::1",        "[::1",        "[]", "[10.0.0.1]", "[fe80::1%1]", "2130706433",
        "0x7f.1", "127.1", "0177.0.0.1", "127.0.0.0x1", "*"};
    struct host host;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_true(host_parse(bytes_of_string(spellings[i][0]), &host));
        assert_string_equal(host.name, spellings[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        if (host_parse(bytes_of_string(malformed[i]), &host))
            fail_msg("%s", malformed[i]);
}

static void allow_outbound_matches_scheme_host_and_port(void **state)
{
    (void)state;
    static const struct {
        const char *list;
        bool is_https;
        const char *authority;
        enum outbound_match match;
    } cases[] = {
        {"", true, "a.test", OUTBOUND_DENIED},
        {"https://a.test", true, "A.test:443", OUTBOUND_BY_NAME},
        {"https://a.test", true, "a.test:8443", OUTBOUND_DENIED},
        {"https://a.test", false, "a.test:443", OUTBOUND_DENIED},
        {"https://a.test", true, "b.a.test", OUTBOUND_DENIED},
        {"https://a.test", true, "a.test.b.test", OUTBOUND_DENIED},
        {"https://*.a.test", true, "c.b.a.test", OUTBOUND_BY_NAME},
        {"https://*.a.test", true, "a.test", OUTBOUND_DENIED},
        {"https://*.a.test", true, "ba.test", OUTBOUND_DENIED},
        {"*", false, "a.test", OUTBOUND_BY_NAME},
        {"*", true, "a.test:22", OUTBOUND_DENIED},
        {"*", false, "127.0.0.1", OUTBOUND_BY_NAME},
        {"https://*:8443", true, "a.test:8443", OUTBOUND_BY_NAME},
        {"*, http://127.0.0.1", false, "[::ffff:127.0.0.1]", OUTBOUND_BY_ADDRESS},
        {"http://127.0.0.1:9000/", false, "127.0.0.1:9001", OUTBOUND_DENIED},
        {"http://localhost:9000", false, "localhost:9000", OUTBOUND_BY_NAME},
    };
    struct host host;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(host_parse(bytes_of_string(cases[i].authority), &host));
        if (host_match_outbound(cases[i].list, cases[i].is_https, &host) != cases[i].match)
            fail_msg("%s for %s", cases[i].list, cases[i].authority);
    }
    static const char *const malformed[] = {"a.test", "ftp://a.test", "https://a.test/v1", "https://a*.test", "**"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(host_is_outbound_entry(bytes_of_string(malformed[i])));
}

static bool normalize(struct buffer *out, const char *path)
{
    out->size = 0;
    bool is_valid = route_normalize_path(out, bytes_of_string(path));
    buffer_append_byte(out, 0);
    return is_valid;
}

static void paths_have_one_normal_form(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"/", "/"},
                                           {"//", "/"},
                                           {"/..", "/"},
                                           {"/a/..", "/"},
                                           {"/a/b/..", "/a/"},
                                           {"/a/.", "/a/"},
                                           {"/a//b/", "/a/b/"},
                                           {"/a/%2e%2E/b", "/b"},
                                           {"/.../..a", "/.../..a"},
                                           {"/%41%2f%3a:", "/A%2F%3A:"},
                                           {"/a\\{\xc3", "/a%5C%7B%C3"},
                                           {"/%252e", "/%252e"}};
    struct buffer once = {0}, twice = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(normalize(&once, cases[i][0]));
        assert_string_equal((const char *)once.data, cases[i][1]);
    }
    static const char *const pieces[] = {"/", "/", ".", "..", "%2e", "%2F", "a", "%", "%25", "2e", "\\"};
    unsigned seed = 16, valid = 0;
    for (int round = 0; round < 20000; round++) {
        char path[64] = "/", *end = path + 1;
        for (int count = rand_r(&seed) % 12; count; count--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        if (!normalize(&once, path))
            continue;
        valid++;
        const char *normal = (const char *)once.data;
        assert_true(normal[0] == '/' && !strstr(normal, "//") && !strstr(normal, "/./") && !strstr(normal, "/../"));
        assert_true(normalize(&twice, normal));
        assert_string_equal((const char *)twice.data, normal);
    }
    assert_true(valid > 5000);
    buffer_free(&once);
    buffer_free(&twice);
}

static void prefixes_are_normalised_like_paths(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"/", "/"},
                                           {"//", "/"},
                                           {"/a/", "/a"},
                                           {"/%61//b", "/a/b"},
                                           {"/{instance}", "/{instance}"},
                                           {"/a//{instance}/", "/a/{instance}"}};
    char prefix[ROUTE_PREFIX_SIZE];
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(route_parse_prefix(cases[i][0], prefix, &fault));
        assert_string_equal(prefix, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_addresses_of_the_internet_at_large_are_public),
        cmocka_unit_test(a_network_holds_addresses_of_its_own_family),
        cmocka_unit_test(a_host_has_one_spelling),
        cmocka_unit_test(allow_outbound_matches_scheme_host_and_port),
        cmocka_unit_test(paths_have_one_normal_form),
        cmocka_unit_test(prefixes_are_normalised_like_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
