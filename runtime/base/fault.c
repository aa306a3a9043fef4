#include "runtime/base/fault.h"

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

bool fault_set_list(struct fault *fault, enum fault_kind kind, const char *format, va_list arguments)
{
    fault->kind = kind;
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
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
    struct fault cause = *fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(fault, cause.kind, format, arguments);
    va_end(arguments);
    size_t used = strlen(fault->message);
    snprintf(fault->message + used, sizeof fault->message - used, "%s", cause.message);
    return false;
}

bool fault_out_of_memory(struct fault *fault)
{
    return fault_set(fault, FAULT_OUT_OF_MEMORY, "out of memory: the `memory` limit is reached");
}
