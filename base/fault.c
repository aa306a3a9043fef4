#include "base/fault.h"

#include "base/utf8.h"

#include <stdio.h>

const char *fault_kind_name(enum fault_kind kind)
{
    static const char *const names[] = {
#define X(kind, name) name,
        FAULT_KINDS(X)
#undef X
    };
    return names[kind];
}

/* Half a character would make the message invalid as a protobuf or JSON string. */
static void drop_last_character(char *message)
{
    size_t size = FAULT_MESSAGE_SIZE - 2;
    while (size > FAULT_MESSAGE_SIZE - 1 - UTF8_MAX_SIZE && utf8_is_continuation((uint8_t)message[size]))
        size--;
    message[size] = '\0';
}

bool fault_set_list(struct fault *fault, enum fault_kind kind, const char *format, va_list arguments)
{
    fault->kind = kind;
    if (vsnprintf(fault->message, sizeof fault->message, format, arguments) >= FAULT_MESSAGE_SIZE)
        drop_last_character(fault->message);
    return false;
}

bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(fault, kind, format, arguments);
    va_end(arguments);
    return false;
}

bool fault_prefix(struct fault *fault, const char *format, ...)
{
    struct fault cause = *fault, prefix;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&prefix, cause.kind, format, arguments);
    va_end(arguments);
    return fault_set(fault, cause.kind, "%s%s", prefix.message, cause.message);
}

bool fault_out_of_memory(struct fault *fault)
{
    return fault_set(fault, FAULT_OUT_OF_MEMORY, "out of memory: the `memory` limit is reached");
}
