/* Loads modules without a VM. */
#pragma once

#include "base/buffer.h"
#include "runtime/wasm/module.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A string literal that may hold NULs. */
#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* Each module lasts until the next is loaded. */
const struct wasm_module *try_loading(struct bytes source, struct fault *fault);
/* Fails the test unless it is valid. */
const struct wasm_module *load_valid(struct bytes source);
const struct wasm_module *load_text(const char *text);

/* The fault's message must hold `part`. */
#define assert_refused(source, kind, part) check_refused(source, kind, part, __FILE__, __LINE__)
#define assert_text_refused(text, kind, part) assert_refused(bytes_of_string(text), kind, part)
void check_refused(struct bytes source, enum fault_kind kind, const char *part, const char *file, int line);
