/* Keeping other people's bytes from being anything but text. */
#pragma once

#include "base/buffer.h"

/* Copies whole characters while they and a NUL fit. What is not UTF-8, and a NUL, becomes '?'. */
void text_copy(char *to, size_t room, struct bytes from);

#define TEXT_COPY(array, string) text_copy(array, sizeof(array), bytes_of_string(string))

/* Writes 2 * size digits and a NUL. */
void text_hex(char *to, const uint8_t *data, size_t size);
