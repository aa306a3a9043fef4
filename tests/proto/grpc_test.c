/* gRPC's framing and the encodings of its headers. */
#include "base/clock.h"
#include "proto/grpc.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MESSAGE_COUNT = 50, LARGEST = 700 };

static void fill(uint8_t *data, size_t size, unsigned *seed)
{
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)rand_r(seed);
}

/* Feeds the stream in random pieces, and frames again what comes out. */
static void reframe(struct bytes stream, struct buffer *out, unsigned *seed)
{
    struct grpc_reader reader = {.limit = LARGEST};
    for (size_t at = 0, size; at < stream.size; at += size) {
        size = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 6 : 2 * LARGEST);
        struct bytes input = {stream.data + at, MIN(size, stream.size - at)}, message;
        struct fault fault;
        while (grpc_reader_next(&reader, &input, &message, &fault) == GRPC_READ_MESSAGE)
            grpc_frame_bytes(out, message);
    }
    assert_false(grpc_reader_is_inside_message(&reader));
    grpc_reader_free(&reader);
}

static void messages_survive_any_split(void **state)
{
    (void)state;
    for (unsigned round = 0, seed = 1; round < 100; round++) {
        struct buffer stream = {0}, copy = {0};
        for (int i = 0; i < MESSAGE_COUNT; i++) {
            uint8_t message[LARGEST];
            size_t size = i % 5 == 0 ? 0 : i % 5 == 1 ? LARGEST : rand_r(&seed) % LARGEST;
            fill(message, size, &seed);
            grpc_frame_bytes(&stream, (struct bytes){message, size});
        }
        reframe(buffer_bytes(&stream), &copy, &seed);
        assert_true(bytes_equal(buffer_bytes(&stream), buffer_bytes(&copy)));
        buffer_free(&stream);
        buffer_free(&copy);
    }
}

static void a_large_prefix_is_refused_before_its_message_arrives(void **state)
{
    (void)state;
    struct grpc_reader reader = {.limit = 255};
    struct bytes input = {(const uint8_t[]){0, 0, 0, 1, 0}, GRPC_PREFIX_SIZE}, message;
    struct fault fault;
    assert_int_equal(grpc_reader_next(&reader, &input, &message, &fault), GRPC_READ_FAILED);
    assert_int_equal(fault.kind, FAULT_LIMIT);
    grpc_reader_free(&reader);
}

static void timeouts_are_read_in_every_unit(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"7n", 7}, {"7u", 7000}, {"7m", 7 * NS_PER_MS}, {"7S", 7 * NS_PER_SECOND}, {"2M", 120 * NS_PER_SECOND}};
    static const char *const bad[] = {"", "S", "7", "7s", "-7S", "123456789S", "7 S"};
    int64_t ns;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(grpc_timeout_parse(bytes_of_string(good[i].text), &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(grpc_timeout_parse(bytes_of_string(bad[i]), &ns));
    assert_true(grpc_timeout_parse(bytes_of_string("99999999H"), &ns));
    assert_in_range(ns, NS_PER_SECOND * 86400 * 365 * 50, INT64_MAX / 2);
}

static void header_encodings_are_printable_and_reversible(void **state)
{
    (void)state;
    for (unsigned size = 0, seed = 2; size < LARGEST; size++) {
        uint8_t data[LARGEST];
        struct buffer percent = {0}, base64 = {0}, decoded = {0};
        fill(data, size, &seed);
        struct bytes original = {data, size};
        grpc_percent_encode(&percent, original);
        grpc_base64_encode(&base64, original);
        for (size_t i = 0; i < percent.size; i++)
            assert_in_range(percent.data[i], ' ', '~');
        grpc_percent_decode(&decoded, buffer_bytes(&percent));
        assert_true(bytes_equal(buffer_bytes(&decoded), original));
        decoded.size = 0;
        assert_true(grpc_base64_decode(&decoded, buffer_bytes(&base64)));
        assert_true(bytes_equal(buffer_bytes(&decoded), original));
        buffer_free(&percent);
        buffer_free(&base64);
        buffer_free(&decoded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_survive_any_split),
        cmocka_unit_test(a_large_prefix_is_refused_before_its_message_arrives),
        cmocka_unit_test(timeouts_are_read_in_every_unit),
        cmocka_unit_test(header_encodings_are_printable_and_reversible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
