/* Reads arguments and writes results. */
#include "client/vmctl/values.h"

#include "config/file.h"
#include "proto/message.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DATA_PREFIX "data:"

static struct bytes contents_of(struct cli *cli, const char *path)
{
    struct fault fault;
    struct buffer *file = cli_scratch(cli);
    if (!file_read(path, GIB, file, &fault))
        cli_fail(cli, "%s", fault.message);
    return (struct bytes){arena_copy(&cli->arena, file->data, file->size), file->size};
}

Tenure__V1__Value *value_parse(struct cli *cli, char *word)
{
    Tenure__V1__Value *value = message_new(&cli->arena, &tenure__v1__value__descriptor);
    if (strcmp(word, "null") == 0) {
        value->kind_case = TENURE__V1__VALUE__KIND_NULL;
        value->null = true;
    } else if (word[0] == '@' || strncmp(word, DATA_PREFIX, strlen(DATA_PREFIX)) == 0) {
        value->kind_case = TENURE__V1__VALUE__KIND_DATA;
        value->data =
            field_of_bytes(word[0] == '@' ? contents_of(cli, word + 1) : bytes_of_string(word + strlen(DATA_PREFIX)));
    } else {
        value->kind_case = TENURE__V1__VALUE__KIND_TEXT;
        value->text = word;
    }
    return value;
}

/* With the fewest digits that give the value back, but all those of a whole number of ordinary size. */
static void format_real(struct buffer *out, double value, bool is_single)
{
    char text[32];
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (is_single ? strtof(text, NULL) == value : strtod(text, NULL) == value)
            break;
    }
    if (strchr(text, '+') && fabs(value) < 1e15)
        snprintf(text, sizeof text, "%.0f", value);
    buffer_printf(out, "%s", text);
}

/* In the order of memory, as the daemon reads it. */
static void format_vector(struct buffer *out, struct bytes lanes)
{
    for (size_t i = 0; i < lanes.size; i++)
        buffer_printf(out, "%02x", lanes.data[i]);
}

void value_format(struct buffer *out, const Tenure__V1__Value *value)
{
    switch (value->kind_case) {
    case TENURE__V1__VALUE__KIND_I32: buffer_printf(out, "%" PRId32, value->i32); break;
    case TENURE__V1__VALUE__KIND_I64: buffer_printf(out, "%" PRId64, value->i64); break;
    case TENURE__V1__VALUE__KIND_F32: format_real(out, value->f32, true); break;
    case TENURE__V1__VALUE__KIND_F64: format_real(out, value->f64, false); break;
    case TENURE__V1__VALUE__KIND_V128: format_vector(out, bytes_of_field(value->v128)); break;
    case TENURE__V1__VALUE__KIND_DATA: buffer_append(out, value->data.data, value->data.len); break;
    case TENURE__V1__VALUE__KIND_TEXT: buffer_printf(out, "%s", value->text); break;
    default: buffer_printf(out, "null"); break;
    }
}
