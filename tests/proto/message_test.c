/* The checks that protobuf-c leaves out. */
#include "base/buffer.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define ENCODED(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static enum fault_kind outcome_of(struct bytes encoded)
{
    struct fault fault;
    void *message = message_decode(&tenure__v1__execute_request__descriptor, encoded, &fault);
    message_free(message);
    return message ? FAULT_NONE : fault.kind;
}

static void strings_are_utf8_without_nuls(void **state)
{
    (void)state;
    assert_int_equal(outcome_of(ENCODED("\x0a\x02\xc3\xa9")), FAULT_NONE);
    assert_int_equal(outcome_of(ENCODED("\x0a\x02\xc0\x80")), FAULT_ARGUMENT);
    assert_int_equal(outcome_of(ENCODED("\x0a\x03x\0y")), FAULT_ARGUMENT);
    assert_int_equal(outcome_of(ENCODED("\x32\x03\x12\x01\xff")), FAULT_ARGUMENT); /* In a map's value. */
    assert_int_equal(outcome_of(ENCODED("\x3a\x02\xff\0")), FAULT_NONE);           /* Bytes may be anything. */
}

static void broken_encodings_are_refused(void **state)
{
    (void)state;
    assert_int_equal(outcome_of(ENCODED("\x0a\x05x")), FAULT_ARGUMENT);
    assert_int_equal(outcome_of(ENCODED("\x0b")), FAULT_ARGUMENT);
    assert_int_equal(outcome_of(ENCODED("\x80\0\x01")), FAULT_ARGUMENT); /* Field 0, with a padded key. */
}

static void the_number_of_fields_is_limited(void **state)
{
    (void)state;
    struct buffer encoded = {0};
    for (int i = 0; i < MESSAGE_MAX_FIELDS; i++)
        buffer_append(&encoded, "\x22", 2);
    assert_int_equal(outcome_of(buffer_bytes(&encoded)), FAULT_NONE);
    buffer_append(&encoded, "\x22", 2);
    assert_int_equal(outcome_of(buffer_bytes(&encoded)), FAULT_LIMIT);
    buffer_free(&encoded);
}

/* The parts share a block until it is full. */
static void messages_of_every_size_survive_decoding(void **state)
{
    (void)state;
    struct buffer encoded = {0};
    for (unsigned count = 1; count <= 100; count++) {
        buffer_append(&encoded, "\x32\x06\x0a\x01k\x12\x01", 7); /* An entry of `env`, up to its value. */
        buffer_append_byte(&encoded, count);
        struct fault fault;
        Tenure__V1__ExecuteRequest *request =
            message_decode(&tenure__v1__execute_request__descriptor, buffer_bytes(&encoded), &fault);
        assert_non_null(request);
        assert_int_equal(request->n_env, count);
        for (unsigned i = 0; i < count; i++)
            assert_int_equal(request->env[i]->value[0], i + 1);
        message_free(request);
    }
    buffer_free(&encoded);
}

static void a_field_can_be_found_without_decoding(void **state)
{
    (void)state;
    assert_true(bytes_equal(message_peek(ENCODED("\x08\x96\x01\x12\x01x\x1a\x02hi"), 3), bytes_of_string("hi")));
    assert_int_equal(message_peek(ENCODED("\x12\x01x"), 3).size, 0);
    assert_int_equal(message_peek(ENCODED("\x1a\x09hi"), 3).size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_utf8_without_nuls),
        cmocka_unit_test(broken_encodings_are_refused),
        cmocka_unit_test(the_number_of_fields_is_limited),
        cmocka_unit_test(messages_of_every_size_survive_decoding),
        cmocka_unit_test(a_field_can_be_found_without_decoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
