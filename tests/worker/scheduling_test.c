/* Threads, the queue, deadlines, and streams with their windows. */
#include "base/clock.h"
#include "proto/message.h"
#include "tests/worker/driver.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static struct outcome *spin(void)
{
    return await_start(CALL(.function = "spin"));
}

static void cancel(struct outcome *call)
{
    notify(WORKER_CANCEL, call, 0, (struct bytes){0});
    expect_failure(call, FAULT_CANCELLED, "cancelled");
}

static bool is_answered_soon(struct outcome *call)
{
    while (!call->is_answered && poll(&(struct pollfd){.fd = driver.socket, .events = POLLIN}, 1, 200) == 1)
        receive();
    return call->is_answered;
}

/* Under an emulator a call may outlast its first slice by compiling, and then waits for the older ones. */
static void expect_a_short_call_to_pass(void)
{
    struct outcome *next = await_start(CALL(.function = "next"));
    for (int tries = 0; !is_answered_soon(next); tries++) {
        assert_in_range(tries, 0, 100);
        notify(WORKER_ABANDON, next, 0, (struct bytes){0});
        await(next);
        next = await_start(CALL(.function = "next"));
    }
    assert_int_equal(expect_i32(next), 1);
}

static void a_long_call_does_not_hold_up_a_short_one(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    struct outcome *spinning = CALL(.function = "spin");
    expect_a_short_call_to_pass();
    assert_false(spinning->is_answered);
    notify(WORKER_ABANDON, spinning, 0, (struct bytes){0});
    expect_failure(spinning, FAULT_CANCELLED, "the client has left");
}

static void naps(int count)
{
    while (count--)
        nap();
}

/* The daemon stops a worker in the same way to hold it to `cpu`. */
static void a_first_slice_does_not_run_out_while_the_worker_is_stopped(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    struct outcome *older = spin(), *younger = spin();
    assert_true(template_signal(&driver.template, 1, SIGSTOP));
    naps(30);
    assert_true(template_signal(&driver.template, 1, SIGCONT));
    expect_a_short_call_to_pass();
    notify(WORKER_CANCEL, younger, 0, (struct bytes){0});
    assert_true(expect_failure(younger, FAULT_CANCELLED, "cancelled")->usage->cpu_ns >= 9 * NS_PER_MS);
    cancel(older);
}

static void preempted_calls_count_towards_the_queue(void **state)
{
    (void)state;
    driver_start("threads=1,queue=2,timeout=none");
    struct outcome *calls[] = {spin(), spin(), spin()};
    expect_failure(CALL(.function = "next"), FAULT_LIMIT, "`queue` of 2");
    assert_int_equal(list_instances()->n_instances, 0);
    assert_int_equal(driver.shared->counters.calls_running, 3);
    cancel(calls[1]);
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
    cancel(calls[2]);
    cancel(calls[0]);
    assert_int_equal(driver.shared->counters.queue_depth[QUEUE_CALL], 0);
    assert_int_equal(driver.shared->counters.calls_running, 0);
}

static void without_a_queue_calls_in_sequence_are_never_refused(void **state)
{
    (void)state;
    driver_start("threads=1,queue=0");
    await(create_instance("a", 0));
    for (int i = 1; i <= 300; i++)
        assert_int_equal(expect_i32(CALL(.instance = "a", .function = "next")), i);
    await_start(CALL(.instance = "a", .function = "sleep", .arguments = {"60000"}));
    expect_failure(CALL(.instance = "a", .function = "next"), FAULT_LIMIT, "`queue` of 0");
}

static void raising_threads_resumes_a_preempted_call(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    spin();
    spin();
    while (driver.shared->counters.queue_depth[QUEUE_CALL] != 1)
        nap();
    driver_configure("threads=2");
    while (driver.shared->counters.queue_depth[QUEUE_CALL] != 0)
        nap();
    assert_int_equal(driver.shared->counters.calls_running, 2);
}

static void calls_that_sleep_or_wait_for_input_take_no_thread(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    struct outcome *sleepers[20];
    for (size_t i = 0; i < COUNT_OF(sleepers); i++)
        sleepers[i] =
            i % 2 ? CALL(.function = "sleep", .arguments = {"600000"}) : CALL(.function = "echo", .streams = true);
    expect_response(CALL(.function = "sleep", .arguments = {"1"}));
    spin();
    for (size_t i = 0; i < COUNT_OF(sleepers); i++)
        cancel(sleepers[i]);
}

static void a_call_that_wakes_preempts_a_long_one(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    struct outcome *reader = CALL(.function = "echo", .streams = true), *spinning = spin();
    end_stdin(reader);
    assert_int_equal(expect_i32(reader), 1);
    cancel(spinning);
}

static void the_timeout_reaches_loops_sleeps_and_blocked_streams(void **state)
{
    (void)state;
    driver_start("");
    driver_configure("timeout=30ms");
    struct outcome *calls[] = {
        CALL(.function = "spin"),
        CALL(.function = "sleep", .arguments = {"600000"}),
        CALL(.function = "echo", .streams = true),
        CALL(.function = "flood", .arguments = {"0"}, .streams = true),
    };
    calls[3]->holds_output = true;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        expect_failure(calls[i], FAULT_DEADLINE, "`timeout` of 30ms");
}

static void floods_that_are_read_at_once_still_meet_their_deadlines(void **state)
{
    (void)state;
    driver_start("threads=4");
    driver_configure("timeout=50ms");
    struct outcome *floods[4];
    for (size_t i = 0; i < COUNT_OF(floods); i++)
        floods[i] = CALL(.function = "flood", .arguments = {"0"}, .streams = true);
    for (size_t i = 0; i < COUNT_OF(floods); i++)
        expect_failure(floods[i], FAULT_DEADLINE, "`timeout`");
}

static void the_heart_beats_while_a_call_runs(void **state)
{
    (void)state;
    driver_start("threads=1,timeout=none");
    struct outcome *spinning = spin();
    for (uint64_t before = driver.shared->heartbeat; driver.shared->heartbeat == before;)
        nap();
    cancel(spinning);
}

static void a_stream_keeps_the_order_of_stdout_and_stderr(void **state)
{
    (void)state;
    driver_start("");
    struct outcome *call = CALL(.function = "trap", .streams = true);
    assert_bytes(bytes_of_field(expect_failure(call, FAULT_TRAP, "unreachable")->stderr), "initerr");
    assert_bytes(buffer_bytes(&call->transcript), "[init]out[err]out");
}

static void a_stream_answers_each_piece_of_input_before_the_next(void **state)
{
    (void)state;
    driver_start("");
    struct outcome *call = CALL(.function = "echo", .input = "a", .streams = true);
    for (size_t size = strlen("[init]a"); size < 10; size++) {
        while (call->transcript.size < size)
            receive();
        send_stdin(call, bytes_of_string("b"));
    }
    end_stdin(call);
    assert_int_equal(expect_response(call)->stdout.len, 0);
    assert_bytes(buffer_bytes(&call->transcript), "[init]abbb");
}

static void megabytes_pass_through_both_windows_unchanged(void **state)
{
    (void)state;
    driver_start("max_output=1KiB");
    static uint8_t data[3 * MIB];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)rand_r(&seed);
    struct outcome *call = CALL(.function = "echo", .streams = true);
    for (size_t sent = 0, size; sent < sizeof data; sent += size) {
        size = (size_t)rand_r(&seed) % 20000;
        size = MIN(size, sizeof data - sent);
        send_stdin(call, (struct bytes){data + sent, size});
    }
    end_stdin(call);
    expect_response(call);
    assert_int_equal(call->transcript.size, strlen("[init]") + sizeof data);
    assert_memory_equal(call->transcript.data + strlen("[init]"), data, sizeof data);
}

static void a_slow_reader_holds_back_its_own_guest_only(void **state)
{
    (void)state;
    driver_start("threads=1");
    struct outcome *flood = CALL(.function = "flood", .arguments = {"2048"}, .streams = true);
    flood->holds_output = true;
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
    assert_in_range(flood->output_bytes, 0, strlen("init") + STREAM_WINDOW);
    while (flood->stdio.held < STREAM_WINDOW)
        receive();
    release_output(flood);
    expect_response(flood);
    assert_int_equal(flood->transcript.size, strlen("[init]") + 2 * MIB);
}

static struct outcome *random_request(unsigned *seed)
{
    char name[] = {(char)('a' + rand_r(seed) % 3), 0};
    const char *instance = rand_r(seed) % 3 ? name : NULL;
    switch (rand_r(seed) % 10) {
    case 0: return delete_instance(name);
    case 1:
    case 2: return create_instance(name, (uint64_t)rand_r(seed) % 4);
    case 3: return CALL(.instance = instance, .function = "spin");
    case 4: return CALL(.instance = instance, .function = "sleep", .arguments = {"1"});
    case 5: return CALL(.instance = instance, .function = "echo", .streams = true);
    case 6: return CALL(.instance = instance, .function = "keep", .arguments = {"300"});
    default: return CALL(.instance = instance, .function = "next");
    }
}

/* The driver fails on any message about a request that has been answered. */
static void whatever_happens_each_request_gets_one_answer(void **state)
{
    (void)state;
    driver_start("threads=3,queue=8");
    driver_configure("timeout=5ms");
    struct outcome *requests[1000];
    unsigned seed = 7;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        static const enum worker_message_type notices[] = {WORKER_ABANDON, WORKER_CANCEL};
        requests[i] = random_request(&seed);
        size_t back = (size_t)rand_r(&seed) % 16;
        size_t choice = (size_t)rand_r(&seed) % 8;
        if (back <= i && choice < COUNT_OF(notices))
            notify(notices[choice], requests[i - back], 0, (struct bytes){0});
        else if (back <= i && choice < 4)
            (choice == 2 ? end_stdin : cut_streams)(requests[i - back]);
        if (i >= 16)
            assert_int_not_equal(await(requests[i - 16])->kind, FAULT_INTERNAL);
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        await(requests[i]);
    assert_int_equal(driver.shared->counters.calls_running, 0);
    assert_int_equal(driver.shared->counters.queue_depth[QUEUE_CALL], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(a_long_call_does_not_hold_up_a_short_one),
        WORKER_TEST(a_first_slice_does_not_run_out_while_the_worker_is_stopped),
        WORKER_TEST(preempted_calls_count_towards_the_queue),
        WORKER_TEST(without_a_queue_calls_in_sequence_are_never_refused),
        WORKER_TEST(raising_threads_resumes_a_preempted_call),
        WORKER_TEST(calls_that_sleep_or_wait_for_input_take_no_thread),
        WORKER_TEST(a_call_that_wakes_preempts_a_long_one),
        WORKER_TEST(the_timeout_reaches_loops_sleeps_and_blocked_streams),
        WORKER_TEST(floods_that_are_read_at_once_still_meet_their_deadlines),
        WORKER_TEST(the_heart_beats_while_a_call_runs),
        WORKER_TEST(a_stream_keeps_the_order_of_stdout_and_stderr),
        WORKER_TEST(a_stream_answers_each_piece_of_input_before_the_next),
        WORKER_TEST(megabytes_pass_through_both_windows_unchanged),
        WORKER_TEST(a_slow_reader_holds_back_its_own_guest_only),
        WORKER_TEST(whatever_happens_each_request_gets_one_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
