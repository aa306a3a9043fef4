/* Why guest code can trap. Where the specification's tests name a trap, the message is theirs. */
#pragma once

#include "base/fault.h"

/* Name, kind of fault, message. */
#define TRAPS(X)                                                                   \
    X(UNREACHABLE, TRAP, "unreachable")                                            \
    X(DIVIDE_BY_ZERO, TRAP, "integer divide by zero")                              \
    X(INTEGER_OVERFLOW, TRAP, "integer overflow")                                  \
    X(INVALID_CONVERSION, TRAP, "invalid conversion to integer")                   \
    X(MEMORY_BOUNDS, TRAP, "out of bounds memory access")                          \
    X(TABLE_BOUNDS, TRAP, "out of bounds table access")                            \
    X(ARRAY_BOUNDS, TRAP, "out of bounds array access")                            \
    X(UNDEFINED_ELEMENT, TRAP, "undefined element")                                \
    X(UNINITIALIZED_ELEMENT, TRAP, "uninitialized element")                        \
    X(INDIRECT_CALL_TYPE, TRAP, "indirect call type mismatch")                     \
    X(NULL_REFERENCE, TRAP, "null reference")                                      \
    X(NULL_FUNCTION, TRAP, "null function reference")                              \
    X(NULL_STRUCT, TRAP, "null structure reference")                               \
    X(NULL_ARRAY, TRAP, "null array reference")                                    \
    X(NULL_I31, TRAP, "null i31 reference")                                        \
    X(NULL_EXCEPTION, TRAP, "null exception reference")                            \
    X(CAST_FAILURE, TRAP, "cast failure")                                          \
    X(UNALIGNED_ATOMIC, TRAP, "unaligned atomic")                                  \
    X(UNSHARED_WAIT, TRAP, "expected shared memory")                               \
    X(ENDLESS_WAIT, TRAP, "deadlock: a wait that no other thread can end")         \
    X(HOST_RESULT, TRAP, "host function result has the wrong type")                \
    X(WRONG_VALUE, INTERNAL, "a value does not fit what the optimiser knew of it") \
    X(STACK_OVERFLOW, STACK_OVERFLOW, "call stack exhausted")

enum trap {
#define X(name, kind, message) TRAP_##name,
    TRAPS(X)
#undef X
        TRAP_COUNT
};

const char *trap_message(enum trap trap);
enum fault_kind trap_fault_kind(enum trap trap);
