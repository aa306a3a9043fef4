/* Reads arguments and writes results. */
#include "client/vmctl/values.h"

#include "base/real.h"
#include "config/file.h"
#include "proto/message.h"

#include <inttypes.h>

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
    if (word[0] == '@' || strncmp(word, DATA_PREFIX, strlen(DATA_PREFIX)) == 0) {
        value->kind_case = TENURE__V1__VALUE__KIND_DATA;
        value->data =
            field_of_bytes(word[0] == '@' ? contents_of(cli, word + 1) : bytes_of_string(word + strlen(DATA_PREFIX)));
    } else {
        value->kind_case = TENURE__V1__VALUE__KIND_TEXT;
        value->text = word;
    }
    return value;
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
    case TENURE__V1__VALUE__KIND_F32: real_format(out, value->f32, true); break;
    case TENURE__V1__VALUE__KIND_F64: real_format(out, value->f64, false); break;
    case TENURE__V1__VALUE__KIND_V128: format_vector(out, bytes_of_field(value->v128)); break;
    case TENURE__V1__VALUE__KIND_DATA: buffer_append(out, value->data.data, value->data.len); break;
    case TENURE__V1__VALUE__KIND_TEXT: buffer_printf(out, "%s", value->text); break;
    case TENURE__V1__VALUE__KIND_JSON: buffer_printf(out, "%s", value->json); break;
    default: buffer_printf(out, "null"); break;
    }
}
