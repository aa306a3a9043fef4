/* HTTP messages between the daemon and a worker: what a receiver lets through, and what it does not. */
#include "proto/http_stream.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define NOTHING ((struct bytes){0})

static struct buffer wire;
static struct http_receiver receiver;

static int reset(void **state)
{
    (void)state;
    buffer_free(&wire);
    http_receiver_free(&receiver);
    return 0;
}

static enum http_error receive(enum http_message_kind kind)
{
    http_receiver_free(&receiver);
    http_receiver_init(&receiver, kind, NULL);
    http_receiver_feed(&receiver, buffer_bytes(&wire));
    wire.size = 0;
    return receiver.error;
}

static void send_response(unsigned status, struct bytes fields, struct bytes body, struct bytes trailers)
{
    assert_true(http_head_append(&wire, &(struct http_head){.status = status, .fields = fields}));
    http_part_append(&wire, HTTP_PART_DATA, body);
    http_part_append(&wire, HTTP_PART_END, trailers);
}

static void a_message_arrives_whole_in_pieces_of_any_size(void **state)
{
    (void)state;
    struct http_head head = {"PUT", "https", "a.example:8443", "/x?y",
                             .fields = LITERAL("content-length\0"
                                               "5\0")};
    assert_true(http_head_append(&wire, &head));
    http_part_append(&wire, HTTP_PART_DATA, LITERAL("he"));
    http_part_append(&wire, HTTP_PART_DATA, LITERAL("llo"));
    http_part_append(&wire, HTTP_PART_END, LITERAL("sum\0ok\0"));
    for (size_t piece = 1; piece <= wire.size; piece++) {
        http_receiver_init(&receiver, HTTP_MESSAGE_REQUEST, NULL);
        size_t kept = 0;
        for (size_t at = 0; at < wire.size; at += piece) {
            assert_false(http_receiver_is_over(&receiver));
            kept += http_receiver_feed(&receiver, (struct bytes){wire.data + at, MIN(piece, wire.size - at)});
        }
        assert_true(receiver.is_whole);
        assert_int_equal(kept, 5);
        assert_int_equal(receiver.head.content_length, 5);
        assert_string_equal(receiver.head.target, "/x?y");
        assert_string_equal(http_fields_find(buffer_bytes(&receiver.trailers), "sum"), "ok");
        http_receiver_take(&receiver, 1);
        assert_true(bytes_equal(http_receiver_body(&receiver), LITERAL("ello")));
        http_receiver_free(&receiver);
    }
}

static void fields_that_could_split_or_frame_a_message_are_refused(void **state)
{
    (void)state;
    const struct bytes sections[] = {
        LITERAL("a\0x\r\nb: y\0"),
        LITERAL("a\0x\n\0"),
        LITERAL("a b\0x\0"),
        LITERAL("A\0x\0"),
        LITERAL("\0x\0"),
        LITERAL(":status\0x\0"),
        LITERAL("a\0 x\0"),
        LITERAL("a\0x"),
        LITERAL("transfer-encoding\0chunked\0"),
        LITERAL("connection\0close\0"),
        LITERAL("host\0other\0"),
        LITERAL("content-length\0+0\0"),
        LITERAL("content-length\0"
                "0\0content-length\0"
                "0\0"),
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        send_response(200, sections[i], NOTHING, NOTHING);
        assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_PROTOCOL);
        assert_false(receiver.has_head);
        send_response(200, NOTHING, NOTHING, sections[i]);
        assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_PROTOCOL);
    }
    send_response(101, NOTHING, NOTHING, NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_PROTOCOL);
}

static void a_request_cannot_name_another_host_or_protocol(void **state)
{
    (void)state;
    const struct {
        struct http_head head;
        enum http_error error;
    } cases[] = {
        {{"GET /", "http", "a", "/"}, HTTP_ERROR_REQUEST_METHOD_INVALID},
        {{"GET", "file", "a", "/"}, HTTP_ERROR_PROTOCOL},
        {{"GET", "http", "a@b", "/"}, HTTP_ERROR_REQUEST_URI_INVALID},
        {{"GET", "http", "", "/"}, HTTP_ERROR_REQUEST_URI_INVALID},
        {{"GET", "http", "a", ".b/"}, HTTP_ERROR_REQUEST_URI_INVALID},
        {{"GET", "http", "a", "/ HTTP/1.0"}, HTTP_ERROR_REQUEST_URI_INVALID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(http_head_append(&wire, &cases[i].head));
        assert_int_equal(receive(HTTP_MESSAGE_REQUEST), cases[i].error);
    }
}

static void a_body_is_as_long_as_its_head_says(void **state)
{
    (void)state;
    struct bytes three = LITERAL("content-length\0"
                                 "3\0");
    send_response(200, three, LITERAL("ab"), NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_RESPONSE_BODY_SIZE);
    send_response(200, three, LITERAL("abcd"), NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_RESPONSE_BODY_SIZE);
    assert_int_equal(http_receiver_body(&receiver).size, 0);
    send_response(200, three, NOTHING, NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE_TO_HEAD), HTTP_ERROR_NONE);
    send_response(204, NOTHING, LITERAL("stray"), NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_NONE);
    assert_int_equal(http_receiver_body(&receiver).size, 0);
}

static void an_error_is_the_last_part(void **state)
{
    (void)state;
    http_error_append(&wire, HTTP_ERROR_REQUEST_DENIED);
    send_response(200, NOTHING, NOTHING, NOTHING);
    assert_string_equal(http_error_name(receive(HTTP_MESSAGE_RESPONSE)), "HTTP-request-denied");
    assert_false(receiver.has_head);
    http_error_append(&wire, HTTP_ERROR_INTERNAL + 1);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_PROTOCOL);
    http_part_append(&wire, HTTP_PART_END, NOTHING);
    assert_int_equal(receive(HTTP_MESSAGE_RESPONSE), HTTP_ERROR_PROTOCOL);
}

static void hop_by_hop_fields_are_dropped_with_those_that_they_name(void **state)
{
    (void)state;
    const char *const lines[] = {"X-A: 1", "Connection: close, X-a", "Keep-Alive: 5", "X-B:  2 ", "TE: trailers"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_true(http_fields_add_line(&wire, bytes_of_string(lines[i])));
    assert_false(http_fields_add_line(&wire, LITERAL("X-C : 3")));
    assert_true(http_fields_drop_hop_by_hop(&wire));
    assert_true(bytes_equal(buffer_bytes(&wire), LITERAL("x-b\0"
                                                         "2\0")));
}

static void whatever_survives_damage_is_safe_to_write(void **state)
{
    (void)state;
    unsigned seed = 16, survivors = 0;
    for (int round = 0; round < 20000; round++) {
        send_response(200,
                      LITERAL("content-length\0"
                              "4\0name\0some value\0"),
                      LITERAL("body"), NOTHING);
        wire.data[(size_t)rand_r(&seed) % wire.size] = (uint8_t)rand_r(&seed);
        if (receive(HTTP_MESSAGE_RESPONSE) || !receiver.is_whole)
            continue;
        survivors++;
        assert_null(memchr(receiver.head.fields.data, '\n', receiver.head.fields.size));
        assert_null(memchr(receiver.head.fields.data, '\r', receiver.head.fields.size));
        if (receiver.head.content_length != HTTP_NO_LENGTH && http_receiver_has_body(&receiver))
            assert_int_equal(http_receiver_body(&receiver).size, receiver.head.content_length);
    }
    assert_true(survivors > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_message_arrives_whole_in_pieces_of_any_size, reset),
        cmocka_unit_test_teardown(fields_that_could_split_or_frame_a_message_are_refused, reset),
        cmocka_unit_test_teardown(a_request_cannot_name_another_host_or_protocol, reset),
        cmocka_unit_test_teardown(a_body_is_as_long_as_its_head_says, reset),
        cmocka_unit_test_teardown(an_error_is_the_last_part, reset),
        cmocka_unit_test_teardown(hop_by_hop_fields_are_dropped_with_those_that_they_name, reset),
        cmocka_unit_test_teardown(whatever_survives_damage_is_safe_to_write, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
