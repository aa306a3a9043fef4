/* Frames from a daemon's end to a worker's, with the stream's messages cut at random. */
#include "proto/frames.h"
#include "proto/message.h"
#include "proto/services.h"
#include "proto/state.pb-c.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST_FRAMES = 200 };

static struct end {
    struct stream_set set;
    struct frames frames;
    struct buffer outbox;
    struct budget budget;
    bool is_closed;
} sender, receiver;

static size_t sent_sizes[MOST_FRAMES], sent_count, received_count, refused_count;

static uint8_t byte_at(size_t frame, size_t position)
{
    return (uint8_t)((frame + position) % 251);
}

static bool on_frame(struct frames *frames, struct bytes head, struct buffer *data)
{
    (void)frames;
    struct fault fault;
    State__Answer *answer = message_decode(&state__answer__descriptor, head, &fault);
    assert_non_null(answer);
    assert_int_equal(answer->number, received_count);
    assert_int_equal(data->size, data->failed ? 0 : sent_sizes[received_count]);
    for (size_t i = 0; i < data->size; i++) {
        if (data->data[i] != byte_at(received_count, i))
            fail_msg("byte %zu of frame %zu is wrong", i, received_count);
    }
    refused_count += data->failed;
    received_count++;
    message_free(answer);
    return true;
}

static void on_closed(struct frames *frames)
{
    CONTAINER_OF(frames, struct end, frames)->is_closed = true;
}

static const struct frames_hooks hooks = {on_frame, on_closed};

static void on_send(struct stream_set *set, struct worker_header header, struct bytes body)
{
    struct buffer *outbox = &CONTAINER_OF(set, struct end, set)->outbox;
    size_t cut = header.type == WORKER_STREAM_DATA ? (size_t)random() % body.size : 0;
    if (cut) {
        worker_message_append(outbox, header, (struct bytes){body.data, cut});
        body = (struct bytes){body.data + cut, body.size - cut};
    }
    worker_message_append(outbox, header, body);
}

static enum fault_kind on_opened(struct stream_set *set, uint32_t number, uint64_t service, struct bytes head)
{
    (void)head;
    assert_int_equal(service, SERVICE_STATE);
    frames_attach(&receiver.frames, &hooks, &receiver.budget, set, number);
    return FAULT_NONE;
}

static bool carry(struct end *from, struct end *to)
{
    struct bytes input = buffer_bytes(&from->outbox), body;
    struct worker_header header;
    bool is_understood = true;
    while (is_understood && worker_message_take(&input, &header, &body))
        is_understood = stream_set_receive(&to->set, &header, body);
    from->outbox.size = 0;
    return is_understood;
}

static void carry_all(void)
{
    while (sender.outbox.size) {
        assert_true(carry(&sender, &receiver));
        assert_true(carry(&receiver, &sender));
    }
}

static bool send_frame(size_t size)
{
    State__Answer answer = STATE__ANSWER__INIT;
    struct buffer data = {.budget = &sender.budget};
    for (size_t i = 0; i < size; i++)
        buffer_append_byte(&data, byte_at(sent_count, i));
    answer.number = sent_count;
    sent_sizes[sent_count++] = size;
    return frames_send(&sender.frames, &answer.base, &data);
}

static int open_ends(void **state)
{
    static const struct stream_set_hooks set_hooks = {on_send, on_opened};
    (void)state;
    srandom(1);
    sent_count = received_count = refused_count = 0;
    sender = (struct end){.budget.limit = GIB};
    receiver = (struct end){.budget.limit = 4 * MIB};
    stream_set_init(&sender.set, &set_hooks, STREAM_DAEMON, 0);
    stream_set_init(&receiver.set, &set_hooks, STREAM_WORKER, 0);
    assert_true(frames_open(&sender.frames, &hooks, &sender.budget, &sender.set, SERVICE_STATE));
    carry_all();
    return 0;
}

static int close_ends(void **state)
{
    (void)state;
    frames_close(&sender.frames);
    frames_close(&receiver.frames);
    buffer_free(&sender.outbox);
    buffer_free(&receiver.outbox);
    return sender.budget.used || receiver.budget.used;
}

static void frames_of_any_size_arrive_whole_and_in_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < MOST_FRAMES; i++) {
        assert_true(send_frame((size_t)random() % ((size_t)1 << random() % 21)));
        if (random() % 4 == 0)
            carry_all();
    }
    carry_all();
    assert_int_equal(received_count, MOST_FRAMES);
    assert_int_equal(refused_count, 0);
}

static void data_without_room_is_skipped(void **state)
{
    (void)state;
    assert_true(send_frame(5 * MIB));
    assert_true(send_frame(10));
    carry_all();
    assert_int_equal(received_count, 2);
    assert_int_equal(refused_count, 1);
}

static void a_frame_that_is_cut_off_never_arrives(void **state)
{
    (void)state;
    assert_true(send_frame(MIB));
    frames_close(&sender.frames);
    carry_all();
    assert_true(receiver.is_closed);
    assert_int_equal(received_count, 0);
    assert_false(send_frame(1));
}

static void an_oversized_head_breaks_the_protocol(void **state)
{
    (void)state;
    struct frame_sizes sizes = {.head = FRAME_HEAD_LIMIT + 1};
    stream_write(&sender.frames.stream, (struct bytes){(const uint8_t *)&sizes, sizeof sizes});
    assert_false(carry(&sender, &receiver));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_ends, close_ends)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(frames_of_any_size_arrive_whole_and_in_order),
        TEST(data_without_room_is_skipped),
        TEST(a_frame_that_is_cut_off_never_arrives),
        TEST(an_oversized_head_breaks_the_protocol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
