/* Answers and commits, against a store that answers when and how each test says. */
#include "proto/frames.h"
#include "proto/message.h"
#include "proto/services.h"
#include "proto/state.pb-c.h"
#include "tests/worker/driver.h"

enum { MOST_COMMITS = 8 };

static struct store {
    struct frames frames;
    uint64_t commits[MOST_COMMITS]; /* The numbers of their requests. */
    size_t commit_count;
    State__HeldReply offer; /* The last one. */
    uint64_t answered_request;
} store;

static void answer(uint64_t number, enum fault_kind kind, struct buffer *data)
{
    State__Answer head = STATE__ANSWER__INIT;
    head.number = number;
    head.fault = kind;
    head.answered_request = store.answered_request;
    head.message = kind ? "the disk is full" : "";
    assert_true(frames_send(&store.frames, &head.base, data));
}

/* It has no instance and keeps no reply, but has the guest's source. */
static bool serve(struct frames *frames, struct bytes head, struct buffer *data)
{
    (void)frames, (void)data;
    struct fault fault;
    struct buffer source = {0};
    State__Request *asked = message_decode(&state__request__descriptor, head, &fault);
    if (asked->kind_case == STATE__REQUEST__KIND_READ_MODULE)
        buffer_append(&source, guest_source, strlen(guest_source));
    if (asked->kind_case == STATE__REQUEST__KIND_COMMIT)
        store.commits[store.commit_count++ % MOST_COMMITS] = asked->number;
    else if (asked->kind_case == STATE__REQUEST__KIND_HELD_REPLY)
        store.offer = *asked->held_reply;
    else
        answer(asked->number, FAULT_NONE, &source);
    message_free(asked);
    return true;
}

static void await_commits(size_t count)
{
    while (store.commit_count < count)
        receive();
}

/* With the instance `a`, whose making was commit 0. */
static void start(void)
{
    static const struct frames_hooks hooks = {serve};
    driver_start("threads=1");
    store = (struct store){0};
    assert_true(frames_open(&store.frames, &hooks, NULL, &driver.streams, SERVICE_STATE));
    struct outcome *creation = create_instance("a", 0);
    await_commits(1);
    answer(store.commits[0], FAULT_NONE, NULL);
    expect_reply(creation, &tenure__v1__create_instance_response__descriptor);
}

static struct outcome *next(void)
{
    return CALL(.instance = "a", .function = "next");
}

static struct outcome *look(void)
{
    return CALL(.instance = "a", .function = "add", .arguments = {"1", "2"});
}

static void an_answer_waits_for_what_its_call_wrote_or_read(void **state)
{
    (void)state;
    start();
    assert_int_equal(expect_i32(look()), 3);
    struct outcome *first = next(), *reader = look(), *second = next();
    await_commits(3);
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
    assert_false(first->is_answered || reader->is_answered || second->is_answered);
    answer(store.commits[1], FAULT_NONE, NULL);
    assert_int_equal(expect_i32(first), 1);
    assert_int_equal(expect_i32(reader), 3);
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
    assert_false(second->is_answered);
    answer(store.commits[2], FAULT_NONE, NULL);
    assert_int_equal(expect_i32(second), 2);
}

static void a_refusal_fails_the_calls_that_saw_it_and_no_earlier_one(void **state)
{
    (void)state;
    start();
    struct outcome *stored = next(), *refused = next(), *reader = look(), *later = next();
    await_commits(4);
    answer(store.commits[2], FAULT_LIMIT, NULL);
    answer(store.commits[1], FAULT_NONE, NULL);
    answer(store.commits[3], FAULT_UNAVAILABLE, NULL);
    assert_int_equal(expect_i32(stored), 1);
    expect_failure(refused, FAULT_LIMIT, "the disk is full");
    expect_failure(reader, FAULT_LIMIT, "the disk is full");
    expect_failure(later, FAULT_LIMIT, "the disk is full");
}

static void a_reply_that_the_daemon_has_passed_on_is_not_sent_again(void **state)
{
    (void)state;
    start();
    struct outcome *lone = next(), *reader = look();
    await_commits(2);
    while (store.offer.commit != store.commits[1])
        receive();
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
    store.answered_request = store.offer.request;
    answer(store.commits[1], FAULT_NONE, NULL);
    assert_int_equal(expect_i32(reader), 3);
    assert_false(lone->is_answered);
}

/* The daemon kills a worker that holds a request and has no heartbeat. */
static void a_slow_disk_does_not_stop_the_heartbeat(void **state)
{
    (void)state;
    start();
    struct outcome *call = next();
    await_commits(2);
    for (uint64_t until = driver.shared->heartbeat + 7; driver.shared->heartbeat < until;)
        nap();
    answer(store.commits[1], FAULT_NONE, NULL);
    assert_int_equal(expect_i32(call), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(an_answer_waits_for_what_its_call_wrote_or_read),
        WORKER_TEST(a_refusal_fails_the_calls_that_saw_it_and_no_earlier_one),
        WORKER_TEST(a_reply_that_the_daemon_has_passed_on_is_not_sent_again),
        WORKER_TEST(a_slow_disk_does_not_stop_the_heartbeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
