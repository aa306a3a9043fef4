/* UTF-8, escaping, and the messages of faults. */
#include "base/escape.h"
#include "base/fault.h"
#include "base/utf8.h"

#include <setjmp.h>

#include <cmocka.h>

static void every_character_is_read_whole_or_not_at_all(void **state)
{
    (void)state;
    size_t counts[UTF8_MAX_SIZE + 1] = {0};
    for (uint32_t number = 0; number <= 0x110000; number++) {
        uint8_t bytes[UTF8_MAX_SIZE];
        size_t size = utf8_encode(number, bytes);
        counts[size]++;
        assert_int_equal(utf8_character_size((struct bytes){bytes, size}), size);
        assert_true(size == 0 || utf8_character_size((struct bytes){bytes, size - 1}) == 0);
    }
    const size_t expected[] = {0x800 + 1, 0x80, 0x780, 0xf000, 0x100000};
    assert_memory_equal(counts, expected, sizeof expected);
}

static void overlong_forms_and_surrogates_are_not_utf8(void **state)
{
    (void)state;
    static const char *const invalid[] = {"\x80",         "\xc0\xaf",         "\xe0\x9f\xbf",     "\xed\xa0\x80",
                                          "\xe2\x28\xa1", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "a\xff"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(utf8_is_valid(bytes_of_string(invalid[i])));
    assert_true(utf8_is_valid(bytes_of_string("aé€😀")));
}

static void a_bad_byte_is_found_anywhere_in_ascii(void **state)
{
    (void)state;
    uint8_t text[40];
    for (size_t bad = 0; bad < sizeof text; bad++) {
        memset(text, 'a', sizeof text);
        text[bad] = 0x80;
        for (size_t size = 0; size <= sizeof text; size++)
            assert_int_equal(utf8_is_valid((struct bytes){text, size}), size <= bad);
    }
}

static void formatted_text_of_any_length_is_appended_whole(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        struct buffer out = {0};
        buffer_printf(&out, "%*d", width, 7);
        assert_int_equal(out.size, width);
        assert_string_equal((const char *)out.data + width - 1, "7");
        buffer_free(&out);
    }
}

static void escaping_leaves_only_what_a_terminal_prints(void **state)
{
    (void)state;
    static const uint8_t text[] = {'a', 0, 0x1b, '"', 0xc3, 0xa9, 0xc2, 0x9b, 0xe2, 0x80, 0xae, 0xff, '\n', 0xe2, 0x82};
    struct buffer out = {0};
    escape_text(&out, (struct bytes){text, sizeof text}, "\"");
    buffer_append_byte(&out, 0);
    assert_string_equal((const char *)out.data, "a\\x00\\x1b\\x22é\\xc2\\x9b\\xe2\\x80\\xae\\xff\\x0a\\xe2\\x82");
    buffer_free(&out);
}

static void a_long_message_is_cut_between_characters(void **state)
{
    (void)state;
    struct buffer name = {0};
    while (name.size < FAULT_MESSAGE_SIZE)
        buffer_printf(&name, "😀");
    struct fault fault;
    fault_set(&fault, FAULT_NOT_FOUND, "%s", name.data);
    for (int shift = 0; shift < UTF8_MAX_SIZE; shift++) {
        assert_in_range(strlen(fault.message), FAULT_MESSAGE_SIZE - 1 - UTF8_MAX_SIZE, FAULT_MESSAGE_SIZE - 1);
        assert_true(utf8_is_valid(bytes_of_string(fault.message)));
        fault_prefix(&fault, ">");
    }
    assert_int_equal(fault.kind, FAULT_NOT_FOUND);
    assert_memory_equal(fault.message, ">>>>😀", 8);
    buffer_free(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_read_whole_or_not_at_all),
        cmocka_unit_test(overlong_forms_and_surrogates_are_not_utf8),
        cmocka_unit_test(a_bad_byte_is_found_anywhere_in_ascii),
        cmocka_unit_test(formatted_text_of_any_length_is_appended_whole),
        cmocka_unit_test(escaping_leaves_only_what_a_terminal_prints),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
