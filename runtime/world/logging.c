/* wasi:logging. A message is a line on stderr, which reaches the tenant's log from every kind of call. */
#include "runtime/wasi/stream.h"
#include "runtime/world/face.h"
#include "runtime/world/interfaces.h"

/* The line is "LEVEL CONTEXT: MESSAGE", written at once so that it makes one entry. */
static struct component_value log_message(struct host_call *call, const struct component_value *arguments)
{
    struct bytes level = call->type->members[0].type->members[arguments[0].tag].name;
    struct bytes context = bytes_of_value(arguments[1]);
    const struct bytes parts[] = {level,
                                  bytes_of_string(context.size ? " " : ""),
                                  context,
                                  bytes_of_string(": "),
                                  bytes_of_value(arguments[2]),
                                  bytes_of_string("\n")};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += parts[i].size;
    uint8_t *line = host_alloc(call, size), *end = line;
    struct wasi_stream *errors = face_call(call)->standard_streams[WASI_STDERR];
    if (!line || !errors)
        return NO_VALUE;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        end = parts[i].size ? mempcpy(end, parts[i].data, parts[i].size) : end;
    face_block(call);
    bool is_written = wasi_stream_write_all(face_call(call), errors, (struct bytes){line, size}) == size;
    face_unblock(call);
    if (!is_written)
        thread_check_interruption(call->thread);
    return NO_VALUE;
}

const struct host_interface logging_draft =
    SMALL_INTERFACE("wasi:logging/logging@0.1.0-draft", "enum level { trace, debug, info, warn, error, critical }",
                    {"log", "func(level: level, context: string, message: string)", log_message});
