/* Writing and reading a compact binary form: varints (unsigned LEB128) and runs of bytes. */
#pragma once

#include "base/buffer.h"

void codec_put_varint(struct buffer *out, uint64_t number);
/* Its length as a varint, and then the bytes. */
void codec_put_bytes(struct buffer *out, struct bytes bytes);

/* Reads input that may be hostile. A read that cannot succeed sets `failed`, and it and all later ones give zero or
 * nothing, so one check at the end is enough. */
struct cursor {
    struct bytes rest;
    bool failed;
};

void cursor_fail(struct cursor *cursor);
uint64_t cursor_varint(struct cursor *cursor);
/* Fails unless the varint is at most `most`. */
uint64_t cursor_at_most(struct cursor *cursor, uint64_t most);
struct bytes cursor_take(struct cursor *cursor, uint64_t size);
/* What codec_put_bytes wrote. */
struct bytes cursor_bytes(struct cursor *cursor);
