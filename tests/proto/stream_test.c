/* Both ends of the streams between the daemon and a worker, joined by queues that the tests empty as they please. */
#include "proto/stream.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

enum { REQUEST = 7, SERVED = 1, UNSERVED = 2 };

struct pipe_end {
    struct stream stream;
    size_t sent, received;
    unsigned changes;
};

static struct peer {
    struct stream_set set;
    struct buffer outbox;
    struct pipe_end ends[2 * STREAM_LIMIT + 1];
    size_t end_count;
    struct buffer last_head;
} peers[2];

#define DAEMON (&peers[STREAM_DAEMON])
#define WORKER (&peers[STREAM_WORKER])

/* What every stream carries. Its period is prime, so a byte that is lost or repeated shows. */
enum { PERIOD = 251 };
static uint8_t pattern[2 * STREAM_WINDOW + PERIOD];

static bool on_received(struct stream *stream, struct bytes bytes)
{
    struct pipe_end *end = CONTAINER_OF(stream, struct pipe_end, stream);
    assert_int_equal(memcmp(bytes.data, pattern + end->received % PERIOD, bytes.size), 0);
    assert_true(stream->held <= STREAM_WINDOW);
    end->received += bytes.size;
    return true;
}

static void on_changed(struct stream *stream)
{
    CONTAINER_OF(stream, struct pipe_end, stream)->changes++;
}

static const struct stream_hooks hooks = {on_received, on_changed};

static void on_send(struct stream_set *set, struct worker_header header, struct bytes body)
{
    assert_int_equal(header.request, REQUEST);
    worker_message_append(&CONTAINER_OF(set, struct peer, set)->outbox, header, body);
}

static enum fault_kind on_opened(struct stream_set *set, uint32_t number, uint64_t service, struct bytes head)
{
    struct peer *peer = CONTAINER_OF(set, struct peer, set);
    if (service != SERVED)
        return FAULT_ARGUMENT;
    peer->last_head.size = 0;
    buffer_append(&peer->last_head, head.data, head.size);
    stream_attach(&peer->ends[peer->end_count++].stream, &hooks, set, number);
    return FAULT_NONE;
}

static int reset_peers(void **state)
{
    (void)state;
    static const struct stream_set_hooks set_hooks = {on_send, on_opened};
    for (enum stream_side side = STREAM_DAEMON; side <= STREAM_WORKER; side++) {
        buffer_free(&peers[side].outbox);
        buffer_free(&peers[side].last_head);
        peers[side] = (struct peer){0};
        stream_set_init(&peers[side].set, &set_hooks, side, REQUEST);
    }
    return 0;
}

static struct peer *other(const struct peer *peer)
{
    return peer == DAEMON ? WORKER : DAEMON;
}

static bool deliver_one(struct peer *from)
{
    struct bytes rest = buffer_bytes(&from->outbox), body;
    struct worker_header header;
    if (!worker_message_take(&rest, &header, &body))
        return false;
    assert_true(stream_is_message(header.type));
    assert_true(stream_set_receive(&other(from)->set, &header, body));
    buffer_drop_front(&from->outbox, from->outbox.size - rest.size);
    return true;
}

static void deliver_all(void)
{
    while (deliver_one(DAEMON) || deliver_one(WORKER))
        continue;
}

static struct pipe_end *open_end(struct peer *peer, uint64_t service)
{
    struct pipe_end *end = &peer->ends[peer->end_count++];
    assert_true(stream_open(&end->stream, &hooks, &peer->set, service, bytes_of_string("head")));
    return end;
}

static size_t write_some(struct pipe_end *end, size_t size)
{
    size_t taken = stream_write(&end->stream, (struct bytes){pattern + end->sent % PERIOD, size});
    end->sent += taken;
    return taken;
}

static void either_side_asks_and_is_answered(void **state)
{
    for (enum stream_side side = STREAM_DAEMON; side <= STREAM_WORKER; side++) {
        reset_peers(state);
        struct peer *server = other(&peers[side]);
        struct pipe_end *asker = open_end(&peers[side], SERVED), *answerer = &server->ends[0];
        write_some(asker, 10);
        stream_end(&asker->stream);
        deliver_all();
        assert_true(bytes_equal(buffer_bytes(&server->last_head), bytes_of_string("head")));
        assert_true(answerer->received == 10 && answerer->stream.input == STREAM_ENDED);

        write_some(answerer, 20);
        stream_end(&answerer->stream);
        stream_close(&answerer->stream, FAULT_CANCELLED);
        deliver_all();
        assert_true(asker->received == 20 && asker->stream.input == STREAM_ENDED);
        assert_int_equal(asker->stream.cause, FAULT_NONE);
    }
}

static void a_writer_stops_at_the_window_until_its_reader_consumes(void **state)
{
    (void)state;
    struct pipe_end *writer = open_end(WORKER, SERVED), *reader = &DAEMON->ends[0];
    struct pipe_end *bystander = open_end(WORKER, SERVED);
    assert_int_equal(write_some(writer, STREAM_WINDOW + 1), STREAM_WINDOW);
    deliver_all();
    assert_int_equal(write_some(writer, 1), 0);
    assert_int_equal(write_some(bystander, 1), 1);

    stream_consume(&reader->stream, 1);
    assert_int_equal(DAEMON->outbox.size, 0);
    stream_consume(&reader->stream, STREAM_WINDOW / 2 - 1);
    deliver_all();
    assert_int_equal(writer->changes, 1);
    assert_int_equal(write_some(writer, STREAM_WINDOW), STREAM_WINDOW / 2);
}

static void what_is_cut_off_has_not_ended(void **state)
{
    (void)state;
    struct pipe_end *closed = open_end(DAEMON, SERVED), *complete = open_end(DAEMON, SERVED);
    open_end(DAEMON, SERVED);
    write_some(closed, 5);
    stream_close(&closed->stream, FAULT_DEADLINE);
    stream_end(&closed->stream);
    stream_end(&complete->stream);
    deliver_all();
    const struct stream *seen = &WORKER->ends[0].stream;
    assert_true(seen->input == STREAM_CUT && seen->output == STREAM_CUT && seen->cause == FAULT_DEADLINE);

    stream_set_close(&WORKER->set, FAULT_UNAVAILABLE);
    assert_true(WORKER->ends[1].stream.input == STREAM_ENDED && WORKER->ends[1].stream.output == STREAM_CUT);
    assert_true(WORKER->ends[2].stream.input == STREAM_CUT && WORKER->ends[2].changes == 1);
    assert_int_equal(write_some(&WORKER->ends[2], 1), 0);
    assert_int_equal(WORKER->outbox.size, 0);
}

static void a_refusal_comes_back_as_a_reset(void **state)
{
    (void)state;
    struct pipe_end *refused = open_end(WORKER, UNSERVED);
    write_some(refused, 100);
    deliver_all();
    assert_true(refused->stream.input == STREAM_CUT && refused->stream.cause == FAULT_ARGUMENT);

    DAEMON->set.hooks = &(struct stream_set_hooks){.send = on_send};
    refused = open_end(WORKER, SERVED);
    deliver_all();
    assert_int_equal(refused->stream.cause, FAULT_NOT_FOUND);
}

static void each_side_may_open_only_so_many(void **state)
{
    (void)state;
    for (int i = 0; i < STREAM_LIMIT; i++) {
        open_end(WORKER, SERVED);
        open_end(DAEMON, SERVED);
    }
    deliver_all();
    struct stream extra;
    assert_false(stream_open(&extra, &hooks, &WORKER->set, SERVED, (struct bytes){0}));

    /* The daemon counts for itself, whatever the worker thinks. */
    WORKER->set.count[STREAM_WORKER] = 1;
    struct pipe_end *refused = open_end(WORKER, SERVED);
    deliver_all();
    assert_int_equal(refused->stream.cause, FAULT_LIMIT);
}

static bool daemon_accepts(enum worker_message_type type, uint64_t number, uint64_t subject, size_t size)
{
    struct worker_header header = {.type = type, .request = REQUEST, .subject = subject, .stream = number};
    struct bytes body = {pattern + DAEMON->ends[0].received % PERIOD, size};
    return stream_set_receive(&DAEMON->set, &header, body);
}

static void a_peer_that_breaks_the_rules_is_found_out(void **state)
{
    (void)state;
    assert_false(daemon_accepts(WORKER_STREAM_OPEN, 0, SERVED, 0));
    assert_false(daemon_accepts(WORKER_STREAM_OPEN, 3, SERVED, 0));
    assert_false(daemon_accepts(WORKER_STREAM_OPEN, 1 + (UINT64_C(1) << 32), SERVED, 0));
    assert_false(daemon_accepts(WORKER_STREAM_OPEN, 1, SERVED, STREAM_WINDOW + 1));
    assert_false(daemon_accepts(WORKER_STREAM_DATA, 1, 0, 1));
    assert_true(daemon_accepts(WORKER_STREAM_OPEN, 1, SERVED, 0));
    assert_false(daemon_accepts(WORKER_STREAM_OPEN, 1, SERVED, 0));
    assert_false(daemon_accepts(WORKER_STREAM_DATA, 1, 0, 0));
    assert_true(daemon_accepts(WORKER_STREAM_DATA, 1, 0, STREAM_WINDOW - 1));
    assert_false(daemon_accepts(WORKER_STREAM_DATA, 1, 0, 2));
    assert_false(daemon_accepts(WORKER_STREAM_CREDIT, 1, 1, 0));
    assert_false(daemon_accepts(WORKER_STREAM_RESET, 1, FAULT_NONE, 0));
    assert_false(daemon_accepts(WORKER_STREAM_RESET, 1, FAULT_KIND_COUNT, 0));
    assert_true(daemon_accepts(WORKER_STREAM_END, 1, 0, 0));
    assert_false(daemon_accepts(WORKER_STREAM_END, 1, 0, 0));
    assert_false(daemon_accepts(WORKER_STREAM_DATA, 1, 0, 1));
}

static void act_at_random(struct peer *peer, unsigned *seed)
{
    struct pipe_end *end = &peer->ends[0];
    size_t choice = (size_t)rand_r(seed) % 200, size = (size_t)rand_r(seed) % STREAM_WINDOW;
    if (choice == 0)
        stream_close(&end->stream, FAULT_CANCELLED);
    else if (choice < 5)
        stream_end(&end->stream);
    else if (choice < 60)
        write_some(end, size >> (choice % 4 * 4));
    else if (choice < 120)
        stream_consume(&end->stream, MIN(size, end->stream.held));
    else
        deliver_one(peer);
}

static void check_way(struct pipe_end *from, struct pipe_end *to)
{
    if (to->stream.input == STREAM_ENDED)
        assert_true(from->stream.output == STREAM_ENDED && to->received == from->sent);
    if (to->stream.input != STREAM_FLOWING)
        return;
    stream_consume(&to->stream, to->stream.held);
    deliver_all();
    assert_int_equal(write_some(from, 1), 1);
}

static void in_any_order_an_end_means_everything_and_nobody_is_left_stuck(void **state)
{
    for (unsigned round = 0; round < 500; round++) {
        unsigned seed = round;
        reset_peers(state);
        open_end(&peers[round % 2], SERVED);
        deliver_all();
        for (int step = 0; step < 150; step++)
            act_at_random(&peers[rand_r(&seed) % 2], &seed);
        deliver_all();
        check_way(&DAEMON->ends[0], &WORKER->ends[0]);
        check_way(&WORKER->ends[0], &DAEMON->ends[0]);
    }
}

#define STREAM_TEST(test) cmocka_unit_test_setup_teardown(test, reset_peers, reset_peers)

int main(void)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i % PERIOD);
    const struct CMUnitTest tests[] = {
        STREAM_TEST(either_side_asks_and_is_answered),
        STREAM_TEST(a_writer_stops_at_the_window_until_its_reader_consumes),
        STREAM_TEST(what_is_cut_off_has_not_ended),
        STREAM_TEST(a_refusal_comes_back_as_a_reset),
        STREAM_TEST(each_side_may_open_only_so_many),
        STREAM_TEST(a_peer_that_breaks_the_rules_is_found_out),
        STREAM_TEST(in_any_order_an_end_means_everything_and_nobody_is_left_stuck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
