/* Building the text of a fault from a guest's names and data. It allocates nothing, and whatever the guest gave, it
 * stays one line of valid UTF-8. A zeroed one is empty. */
#pragma once

#include "base/fault.h"

struct fault_text {
    size_t size;
    char text[FAULT_MESSAGE_SIZE - 128]; /* The rest is for prefixes. */
};

/* True once there is room only to finish off. */
bool fault_text_is_full(const struct fault_text *message);
/* A piece that does not fit is left out whole. */
void fault_text_add(struct fault_text *message, const char *format, ...) PRINTF_LIKE(2, 3);
/* Long text is cut, and bytes that are not UTF-8 show as escapes. */
void fault_text_add_text(struct fault_text *message, struct bytes text);
void fault_text_add_quoted(struct fault_text *message, struct bytes text);
/* In quotes too. */
void fault_text_add_utf16(struct fault_text *message, const uint16_t *units, size_t count);
/* The same for what is known to be a string, and so is cut only where the room ends. */
void fault_text_add_string(struct fault_text *message, const uint16_t *units, size_t count);
