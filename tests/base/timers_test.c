/* The pairing heap, against a plain array. */
#include "base/timers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { TIMERS = 200, STEPS = 20000 };

static void the_earliest_is_always_first(void **state)
{
    (void)state;
    static struct timer all[TIMERS];
    bool is_set[TIMERS] = {0};
    struct timers timers = {0};
    unsigned seed = 1;
    for (int step = 0; step < STEPS; step++) {
        ptrdiff_t i = timers.earliest && rand_r(&seed) % 5 == 0 ? timers.earliest - all : rand_r(&seed) % TIMERS;
        if (is_set[i])
            timers_remove(&timers, &all[i]);
        else
            timers_add(&timers, &all[i], rand_r(&seed) % 500);
        is_set[i] = !is_set[i];
        int64_t earliest = INT64_MAX;
        for (i = 0; i < TIMERS; i++)
            earliest = is_set[i] ? MIN(earliest, all[i].time) : earliest;
        assert_int_equal(timers_next_time(&timers), earliest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_earliest_is_always_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
