/* Each NAME_fuzzer.c defines libFuzzer's entry point. Beside what the sanitizers find, it asserts what must hold of
 * any input. Fuzzers run in the root of the project. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* A fuzzer may define these. The first is called before any input. The second calls seed_add for each input that the
 * fuzzer should start from. */
void fuzzer_set_up(void);
void fuzzer_make_seeds(void);
void seed_add(struct bytes input);

/* The file's bytes, which are never freed. */
struct bytes read_whole_file(const char *path);
/* Aborts with the fault's message, unless it has succeeded. */
void require(bool succeeded, const struct fault *fault);

/* A refusal says what kind it is, and why. */
static inline void check_refusal(const struct fault *fault)
{
    assert(fault->kind != FAULT_NONE && fault->message[0]);
}

/* A string that may hold NULs. */
#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

/* For a function that takes the place of another, which build.mk has the linker wrap. */
#define WRAPS(function) __asm__("__wrap_" #function)
