/* What vmctl prints: escaped text, figures, tables, values and JSON. */
#include "base/utf8.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/samples.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/values.h"
#include "proto/message.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

/* Frees the buffer. */
static void assert_holds(struct buffer *buffer, const char *expected)
{
    buffer_append_byte(buffer, '\0');
    assert_string_equal((const char *)buffer->data, expected);
    buffer_free(buffer);
}

static void escaping_keeps_letters_and_disarms_controls(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xe2\x82\xac", "caf\xc3\xa9 \xe2\x82\xac"},
        {"\033[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
        {"\xff\xc3", "\\xff\\xc3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        escape_text(&out, bytes_of_string(cases[i][0]), "");
        assert_holds(&out, cases[i][1]);
    }
}

static void escaped_text_is_always_printable_utf8(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint8_t text[16];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = rand_r(&seed);
        struct buffer out = {0};
        escape_text(&out, (struct bytes){text, sizeof text}, "");
        for (size_t at = 0, size; at < out.size; at += size) {
            size = utf8_character_size((struct bytes){out.data + at, out.size - at});
            assert_true(size > 0 && out.data[at] >= ' ');
        }
        buffer_free(&out);
    }
}

static void figures_have_three_digits(void **state)
{
    (void)state;
    assert_string_equal(figure_size(0).text, "0B");
    assert_string_equal(figure_size(1023).text, "1023B");
    assert_string_equal(figure_size(1.5 * MIB).text, "1.50MiB");
    assert_string_equal(figure_duration(12345678).text, "12.3ms");
    assert_string_equal(figure_duration(90e9).text, "1.50m");
    assert_string_equal(figure_rounded(9999).text, "10.0k");
    assert_string_equal(figure_percent(0.5).text, "50%");
}

static void tables_align_and_shed_columns(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct table table = TABLE_OPEN(&arena, "NAME", ">SIZE", "NOTE");
    TABLE_ROW(&table, "caf\xc3\xa9s", "7", "");
    TABLE_ROW(&table, "a", "123456", "x\ty");
    assert_string_equal(table_format_row(&table, 0, 3), "NAME     SIZE  NOTE");
    assert_string_equal(table_format_row(&table, 1, 3), "caf\xc3\xa9s       7  -");
    assert_string_equal(table_format_row(&table, 2, 3), "a      123456  x\\x09y");
    assert_int_equal(table_columns_within(&table, 12), 1);
    assert_int_equal(table_columns_within(&table, 13), 2);
    assert_int_equal(table_columns_within(&table, 80), 3);
    arena_close(&arena);
}

static struct buffer formatted(Tenure__V1__Value value)
{
    struct buffer out = {0};
    value_format(&out, &value);
    buffer_append_byte(&out, '\0');
    return out;
}

static void reals_are_as_short_as_they_can_be(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0.1, "0.1"}, {100, "100"}, {-0.0, "-0"}, {1e300, "1e+300"}, {-INFINITY, "-inf"}, {NAN, "nan"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out =
            formatted((Tenure__V1__Value){.kind_case = TENURE__V1__VALUE__KIND_F64, .f64 = cases[i].value});
        assert_holds(&out, cases[i].text);
    }
    struct buffer out = formatted((Tenure__V1__Value){.kind_case = TENURE__V1__VALUE__KIND_F32, .f32 = 0.1F});
    assert_holds(&out, "0.1");
}

static void reals_read_back_exactly(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        double value = ldexp((double)rand_r(&seed) / 7, rand_r(&seed) % 200 - 120);
        struct buffer wide = formatted((Tenure__V1__Value){.kind_case = TENURE__V1__VALUE__KIND_F64, .f64 = value});
        struct buffer narrow =
            formatted((Tenure__V1__Value){.kind_case = TENURE__V1__VALUE__KIND_F32, .f32 = (float)value});
        assert_true(strtod((const char *)wide.data, NULL) == value);
        assert_true(strtof((const char *)narrow.data, NULL) == (float)value);
        buffer_free(&wide);
        buffer_free(&narrow);
    }
}

static void assert_json(const ProtobufCMessage *message, const char *expected)
{
    json_t *value = json_of_message(message);
    char *text = json_dumps(value, JSON_COMPACT);
    assert_string_equal(text, expected);
    free(text);
    json_decref(value);
}

static void json_has_maps_oneofs_and_bytes(void **state)
{
    (void)state;
    struct arena arena = {0};
    Tenure__V1__CreateTenantRequest tenant = TENURE__V1__CREATE_TENANT_REQUEST__INIT;
    tenant.name = "a\xff";
    *(const char **)message_map_add(&arena, &tenant.base, "settings", "cpu") = "0.5";
    assert_json(&tenant.base, "{\"name\":\"a\\\\xff\",\"settings\":{\"cpu\":\"0.5\"}}");
    arena_close(&arena);

    Tenure__V1__Value value = TENURE__V1__VALUE__INIT, *values[] = {&value};
    value.kind_case = TENURE__V1__VALUE__KIND_F64;
    value.f64 = NAN;
    Tenure__V1__ExecuteResponse reply = TENURE__V1__EXECUTE_RESPONSE__INIT;
    reply.results = values;
    reply.n_results = 1;
    reply.stdout = (ProtobufCBinaryData){3, (uint8_t *)"a\0b"};
    reply.stderr = (ProtobufCBinaryData){1, (uint8_t *)"\xff"};
    assert_json(&reply.base, "{\"results\":[{\"f64\":\"NaN\"}],\"stdout\":\"a\\u0000b\",\"stderr_base64\":\"/"
                             "w==\",\"digest\":\"\",\"file_changes\":\"\",\"call_id\":0}");
}

static void folded_stacks_keep_their_shape_whatever_the_names(void **state)
{
    (void)state;
    Tenure__V1__ProfileSample sample = {.n_stack = 2, .stack = (uint32_t[]){1, 0}, .count = 7}, *samples[] = {&sample};
    Tenure__V1__ProfileResponse profile = {
        .n_functions = 2, .functions = (char *[]){"main", "a;b\n"}, .n_samples = 1, .samples = samples};
    struct buffer out = {0};
    samples_fold(&profile, &out);
    assert_holds(&out, "main;a\\x3bb\\x0a 7\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaping_keeps_letters_and_disarms_controls),
        cmocka_unit_test(escaped_text_is_always_printable_utf8),
        cmocka_unit_test(figures_have_three_digits),
        cmocka_unit_test(tables_align_and_shed_columns),
        cmocka_unit_test(reals_are_as_short_as_they_can_be),
        cmocka_unit_test(reals_read_back_exactly),
        cmocka_unit_test(json_has_maps_oneofs_and_bytes),
        cmocka_unit_test(folded_stacks_keep_their_shape_whatever_the_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
