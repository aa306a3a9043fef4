/* Building the text of a fault from a guest's names and data. It allocates nothing, and whatever the guest gave, it
 * stays one line of valid UTF-8. A zeroed message is empty. */
#pragma once

#include "runtime/base/fault.h"

struct message {
    size_t size;
    char text[FAULT_MESSAGE_SIZE - 128]; /* The rest is for prefixes. */
};

/* True once there is room only to finish off. */
bool message_is_full(const struct message *message);
/* A piece that does not fit is left out whole. */
void message_add(struct message *message, const char *format, ...) PRINTF_LIKE(2, 3);
/* Long text is cut, and bytes that are not UTF-8 show as escapes. */
void message_add_text(struct message *message, struct bytes text);
void message_add_quoted(struct message *message, struct bytes text);
void message_add_utf16(struct message *message, const uint16_t *units, size_t count);
