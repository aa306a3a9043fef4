/* Limits of control groups, in the hierarchies under cgroups/. */
#include "daemon/io/cgroup.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define V1 "tests/daemon/cgroups/v1"
#define V2 "tests/daemon/cgroups/v2"

static uint64_t limit_of(const char *membership, const char *mount)
{
    char path[32];
    int file = memfd_create("cgroup", 0);
    dprintf(file, "%s", membership);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    uint64_t limit = cgroup_memory_limit(path, mount);
    close(file);
    return limit;
}

static void the_lowest_limit_on_the_way_to_the_root_counts(void **state)
{
    (void)state;
    assert_int_equal(limit_of("0::/system.slice/tenure.service\n", V2), 3000);
    assert_int_equal(limit_of("0::/throttled\n", V2), 2000);
    assert_int_equal(limit_of("5:cpu:/\n4:hugetlb,memory:/docker/not-mounted\n0::/\n", V1), 1000);
}

static void there_may_be_none(void **state)
{
    (void)state;
    assert_int_equal(limit_of("0::/\n", V2), UINT64_MAX);
    assert_int_equal(limit_of("5:cpu:/throttled\nnonsense\n\n", V2), UINT64_MAX);
    assert_int_equal(cgroup_memory_limit(V2 "/missing", V2), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_limit_on_the_way_to_the_root_counts),
        cmocka_unit_test(there_may_be_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
