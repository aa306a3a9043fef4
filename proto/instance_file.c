#include "proto/instance_file.h"

#include "base/codec.h"

#define MAGIC "Tenure instance\n"

enum { VERSION = 1 };

void instance_file_append_head(struct buffer *out, const struct instance_file *file)
{
    buffer_append(out, MAGIC, strlen(MAGIC));
    codec_put_varint(out, VERSION);
    codec_put_bytes(out, file->module);
    codec_put_bytes(out, file->digest);
    codec_put_bytes(out, file->stopped);
    codec_put_varint(out, file->idle_timeout_ms);
    codec_put_varint(out, file->state.size);
}

bool instance_file_parse(struct bytes bytes, struct instance_file *file, struct fault *fault)
{
    struct cursor input = {bytes};
    if (!bytes_equal(cursor_take(&input, strlen(MAGIC)), bytes_of_string(MAGIC)))
        return fault_set(fault, FAULT_ARGUMENT, "the file is not an exported instance");
    if (cursor_varint(&input) > VERSION)
        return fault_set(fault, FAULT_ARGUMENT, "the file was exported by a later release of Tenure");
    file->module = cursor_bytes(&input);
    file->digest = cursor_bytes(&input);
    file->stopped = cursor_bytes(&input);
    file->idle_timeout_ms = cursor_at_most(&input, INT64_MAX);
    file->state = cursor_bytes(&input);
    if (input.failed || input.rest.size || file->digest.size == 0)
        return fault_set(fault, FAULT_ARGUMENT, "the file is cut short or damaged");
    return true;
}
