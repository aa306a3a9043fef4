/* A guest whose instance is durable, with its state in a buffer. Each function fails the test if it fails, unless it
 * returns a bool. */
#pragma once

#include "runtime/snapshot.h"
#include "tests/support/guest.h"

/* Loads the module as a durable one, and instantiates it. */
void guest_make_durable(struct guest *guest, struct bytes source);
/* Brings `state` up to date. */
enum saved_record guest_save(struct guest *guest, struct buffer *state);
/* Releases the guest's instance, if it has one, and puts the restored one in its place. */
bool guest_try_restore(struct guest *guest, struct bytes state);
void guest_restore(struct guest *guest, struct bytes state);

/* A file's bytes, for buffer_free. Tests run in the root of the project. */
struct buffer read_test_file(const char *path);

/* A test whose state is a text. */
#define TEST_WITH(function, text)                      \
    {                                                  \
#function " " text, function, NULL, NULL, text \
    }

/* A string that may hold NULs. */
#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})
