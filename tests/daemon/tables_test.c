/* The daemon's index, slots, outbox and hosts, each against a plain model. */
#include "base/index.h"
#include "daemon/supervisor/outbox.h"
#include "daemon/supervisor/slots.h"
#include "daemon/tenant/hosts.h"
#include "proto/worker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ITEMS = 200, STEPS = 20000 };

static void an_index_finds_what_it_holds_and_stays_in_order(void **state)
{
    (void)state;
    char names[ITEMS][12];
    bool is_held[ITEMS] = {0};
    struct index index = {0};
    struct fault fault;
    for (int i = 0; i < ITEMS; i++)
        snprintf(names[i], sizeof names[i], "%d", i);
    for (unsigned step = 0, seed = 1; step < STEPS; step++) {
        int i = rand_r(&seed) % ITEMS;
        void *expected = is_held[i] ? names[i] : NULL;
        assert_ptr_equal(index_find(&index, names[i]), expected);
        assert_true(index_reserve(&index, 1, &fault));
        is_held[i] = rand_r(&seed) % 2;
        assert_ptr_equal(is_held[i] ? index_insert(&index, names[i]) : index_remove(&index, names[i]), expected);
    }
    for (size_t i = 1; i < index.count; i++)
        assert_true(strcmp(index.items[i - 1], index.items[i]) < 0);
    index_free(&index);
}

static void slots_run_out_at_the_protocols_limit_and_are_reused(void **state)
{
    struct request *request = (struct request *)state;
    struct slots slots = {0};
    struct fault fault;
    uint32_t slot;
    for (size_t i = 0; i < WORKER_SLOTS; i++) {
        assert_true(slots_take(&slots, request, &slot, &fault));
        assert_int_equal(slot, i);
    }
    assert_false(slots_take(&slots, request, &slot, &fault));
    assert_int_equal(fault.kind, FAULT_LIMIT);
    slots_give_back(&slots, 7);
    assert_null(slots_find(&slots, 7));
    assert_null(slots_find(&slots, WORKER_SLOTS));
    assert_true(slots_take(&slots, request, &slot, &fault));
    assert_int_equal(slot, 7);
    assert_ptr_equal(slots_find(&slots, 7), request);
    slots_free(&slots);
}

static void an_outbox_keeps_messages_and_segments_in_order(void **state)
{
    (void)state;
    static uint8_t source[300 * KIB];
    struct transport transport = {.is_closing = true}; /* So that nothing is flushed. */
    struct outbox outbox;
    struct segment segments[ITEMS];
    struct buffer expected = {0};
    unsigned seed = 2;
    list_init(&transport.due);
    outbox_init(&outbox, &transport);
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (uint8_t)rand_r(&seed);
    for (int i = 0; i < ITEMS; i++) {
        struct bytes bytes = {source + i, i % 10 ? rand_r(&seed) % (sizeof source - ITEMS) : 0};
        buffer_append(&expected, bytes.data, bytes.size);
        if (rand_r(&seed) % 2)
            outbox_add_segment(&outbox, &segments[i], bytes, NULL);
        else
            buffer_append(outbox_tail(&outbox), bytes.data, bytes.size);
        outbox_refill(&outbox);
        size_t lent = 0;
        LIST_EACH(segment, &outbox.segments, struct segment, link)
            lent += segment->rest.size;
        assert_int_equal(outbox_backlog(&outbox), expected.size - lent);
    }
    while (!list_is_empty(&outbox.segments))
        outbox_refill(&outbox);
    assert_true(bytes_equal(buffer_bytes(&transport.out), buffer_bytes(&expected)));
    buffer_free(&transport.out);
    buffer_free(&expected);
}

static void a_table_of_hosts_follows_each_change(void **state)
{
    (void)state;
    enum { TENANTS = 8, HOSTS = 24 };
    static const char *const tenants[TENANTS] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    char settings[TENANTS][32] = {0}, setting[32], host[32];
    const char *owners[HOSTS] = {0};
    struct host_table table = {0};
    unsigned seed = 1;
    for (int step = 0; step < STEPS; step++) {
        int changed = rand_r(&seed) % TENANTS, first = rand_r(&seed) % HOSTS, second = rand_r(&seed) % HOSTS;
        const char *tenant = tenants[changed];
        snprintf(setting, sizeof setting, "h%d.test,h%d.test", first, second);
        bool is_free = (!owners[first] || owners[first] == tenant) && (!owners[second] || owners[second] == tenant);
        assert_int_equal(host_table_replace(&table, tenant, settings[changed], setting), is_free);
        if (!is_free)
            continue;
        memcpy(settings[changed], setting, sizeof setting);
        for (int i = 0; i < HOSTS; i++) {
            owners[i] = i == first || i == second ? tenant : owners[i] == tenant ? NULL : owners[i];
            snprintf(host, sizeof host, "h%d.test", i);
            const char *found = host_table_match(&table, host);
            assert_string_equal(found ? found : "", owners[i] ? owners[i] : "");
        }
    }
    host_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_finds_what_it_holds_and_stays_in_order),
        cmocka_unit_test(slots_run_out_at_the_protocols_limit_and_are_reused),
        cmocka_unit_test(a_table_of_hosts_follows_each_change),
        cmocka_unit_test(an_outbox_keeps_messages_and_segments_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
