/* Failure as a value. A function that can fail takes a fault, fills it in and returns false or NULL. */
#pragma once

#include "base/common.h"

#include <stdarg.h>

/* The second column is the kind's name in metrics and messages. */
#define FAULT_KINDS(X)                  \
    X(NONE, "ok")                       \
    X(MALFORMED, "malformed")           \
    X(INVALID, "invalid")               \
    X(UNLINKABLE, "unlinkable")         \
    X(ARGUMENT, "argument")             \
    X(NOT_FOUND, "not_found")           \
    X(ALREADY_EXISTS, "already_exists") \
    X(TRAP, "trap")                     \
    X(STACK_OVERFLOW, "stack_overflow") \
    X(EXCEPTION, "exception")           \
    X(EXIT, "exit")                     \
    X(OUT_OF_MEMORY, "out_of_memory")   \
    X(LIMIT, "limit")                   \
    X(DEADLINE, "deadline")             \
    X(CANCELLED, "cancelled")           \
    X(PRECONDITION, "precondition")     \
    X(UNAVAILABLE, "unavailable")       \
    X(INTERNAL, "internal")

enum fault_kind {
#define X(kind, name) FAULT_##kind,
    FAULT_KINDS(X)
#undef X
};

enum { FAULT_KIND_COUNT = FAULT_INTERNAL + 1, FAULT_MESSAGE_SIZE = 2048 };

struct fault {
    enum fault_kind kind;
    char message[FAULT_MESSAGE_SIZE]; /* Names the cause and the place. A longer one is cut. */
};

const char *fault_kind_name(enum fault_kind kind);

/* These return false, so that a caller can `return fault_set(...)`. */
bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
bool fault_set_list(struct fault *fault, enum fault_kind kind, const char *format, va_list arguments) PRINTF_LIKE(3, 0);
bool fault_prefix(struct fault *fault, const char *format, ...) PRINTF_LIKE(2, 3);
bool fault_out_of_memory(struct fault *fault);
