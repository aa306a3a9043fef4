/* Other people's bytes, made safe for a terminal and for one line of a log. */
#pragma once

#include "base/buffer.h"

/* Appends `text`. Control characters, marks that reorder text, bytes that are not UTF-8, and the ASCII characters in
 * `reserved` become \xNN. */
void escape_text(struct buffer *out, struct bytes text, const char *reserved);
