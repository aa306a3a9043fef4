/* The rates that `vmctl top` derives from two readings. */
#include "base/clock.h"
#include "client/vmctl/activity.h"
#include "proto/message.h"

#include <setjmp.h>

#include <cmocka.h>

static struct arena arena;

static Tenure__V1__Tenant *tenant_with(char *name, uint64_t ok, uint64_t traps, uint64_t long_pauses)
{
    static uint64_t bounds[] = {NS_PER_MS, 10 * NS_PER_MS};
    Tenure__V1__GcStats *stats = ARENA_NEW(&arena, Tenure__V1__GcStats);
    tenure__v1__gc_stats__init(stats);
    *(uint64_t *)message_map_add(&arena, &stats->base, "calls", "ok") = ok;
    *(uint64_t *)message_map_add(&arena, &stats->base, "calls", "trap") = traps;
    const uint64_t counts[] = {ok, long_pauses, 0};
    Tenure__V1__Histogram pauses = {.sum_ns = ok * NS_PER_MS + long_pauses * 9 * NS_PER_MS,
                                    .n_bounds_ns = 2,
                                    .bounds_ns = bounds,
                                    .n_counts = 3,
                                    .counts = arena_copy(&arena, counts, sizeof counts)};
    stats->pauses = arena_copy(&arena, &pauses, sizeof pauses);
    return arena_copy(&arena, &(Tenure__V1__Tenant){.name = name, .stats = stats}, sizeof(Tenure__V1__Tenant));
}

static void rates_survive_tenants_that_come_go_and_start_again(void **state)
{
    (void)state;
    Tenure__V1__Tenant *before[] = {tenant_with("gone", 5, 0, 0), tenant_with("reborn", 900, 0, 0),
                                    tenant_with("steady", 100, 10, 4)};
    Tenure__V1__Tenant *after[] = {tenant_with("new", 20, 0, 1), tenant_with("reborn", 2, 0, 0),
                                   tenant_with("steady", 160, 30, 4)};
    struct reading earlier = {&(Tenure__V1__ListTenantsResponse){.n_tenants = 3, .tenants = before}, NS_PER_SECOND};
    struct reading later = {&(Tenure__V1__ListTenantsResponse){.n_tenants = 3, .tenants = after}, 3 * NS_PER_SECOND};
    const struct activity *rows = activity_between(&arena, &earlier, &later, COLUMN_CALLS);

    assert_string_equal(rows[0].tenant->name, "steady");
    assert_int_equal(rows[0].values[COLUMN_CALLS], 40);
    assert_int_equal(rows[0].values[COLUMN_FAILS], 10);
    assert_int_equal(rows[0].values[COLUMN_PAUSE], NS_PER_MS);
    assert_string_equal(rows[1].tenant->name, "new");
    assert_int_equal(rows[1].values[COLUMN_CALLS], 10);
    assert_int_equal(rows[1].values[COLUMN_PAUSE], 10 * NS_PER_MS);
    assert_int_equal(rows[2].values[COLUMN_CALLS], 1);
    arena_close(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rates_survive_tenants_that_come_go_and_start_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
