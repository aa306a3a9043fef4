/* Each NAME_fuzzer.c defines libFuzzer's entry point. Beside what the sanitizers find, it asserts what must hold of
 * any input. */
#pragma once

#include "base/fault.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A refusal says what kind it is, and why. */
static inline void check_refusal(const struct fault *fault)
{
    assert(fault->kind != FAULT_NONE && fault->message[0]);
}
