/* When the loop polls, and that it always stops. */
#include "daemon/io/busy_poll.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { WRITES = 2000 };

static uv_loop_t loop;
static struct busy_poll polling;

static int open_loop(void **state)
{
    (void)state;
    int error = uv_loop_init(&loop);
    busy_poll_init(&polling, &loop);
    return error;
}

static int close_loop(void **state)
{
    (void)state;
    uv_close((uv_handle_t *)&polling.idle, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    return uv_loop_close(&loop);
}

/* Writes to the peer, and returns whether the loop polled. Without an answer, it runs until the poll gives up. */
static bool exchange(struct poll_backoff *peer, unsigned answers)
{
    busy_poll_start(&polling, peer);
    bool polled = uv_loop_alive(&loop);
    if (!answers)
        uv_run(&loop, UV_RUN_DEFAULT);
    for (unsigned i = 0; i < answers; i++)
        busy_poll_note_input(&polling);
    assert_false(uv_loop_alive(&loop));
    return polled;
}

static unsigned count_polls(struct poll_backoff *peer, unsigned answers)
{
    unsigned polls = 0;
    for (unsigned i = 0; i < WRITES; i++)
        polls += exchange(peer, answers);
    return polls;
}

static void a_peer_is_polled_for_as_long_as_it_answers_at_once(void **state)
{
    (void)state;
    struct poll_backoff peer = {0};
    assert_in_range(count_polls(&peer, 1), WRITES - 20, WRITES);
    assert_in_range(count_polls(&peer, 0), 1, 20);
    assert_in_range(count_polls(&peer, 1), WRITES - 300, WRITES);
}

static void a_slow_peer_does_not_stop_the_polling_for_a_quick_one(void **state)
{
    (void)state;
    struct poll_backoff slow = {0}, quick = {0};
    count_polls(&slow, 0);
    for (unsigned i = 0; i < WRITES; i++) {
        assert_true(exchange(&quick, 1));
        exchange(&slow, 0);
    }
}

static void overlapping_calls_are_not_polled_for(void **state)
{
    (void)state;
    struct poll_backoff peer = {0};
    assert_int_equal(count_polls(&peer, 2), 0);
}

static void polling_ends_with_its_peer(void **state)
{
    (void)state;
    struct poll_backoff peer = {0}, other = {0};
    count_polls(&peer, 1);
    busy_poll_start(&polling, &peer);
    busy_poll_forget(&polling, &other);
    assert_true(uv_loop_alive(&loop));
    busy_poll_forget(&polling, &peer);
    assert_false(uv_loop_alive(&loop));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_loop, close_loop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_peer_is_polled_for_as_long_as_it_answers_at_once),
        TEST(a_slow_peer_does_not_stop_the_polling_for_a_quick_one),
        TEST(overlapping_calls_are_not_polled_for),
        TEST(polling_ends_with_its_peer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
