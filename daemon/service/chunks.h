/* The source and files of an upload, kept in the messages that brought them until they can be joined off the loop. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "daemon/tenant/module.h"
#include "proto/tenure/v1/vm.pb-c.h"

struct chunks {
    struct buffer messages; /* Of pointers to CompileRequest. */
    struct buffer joined;
    size_t size, files_size; /* The first includes the second. */
    size_t charged;
};

void chunks_init(struct chunks *chunks, struct budget *budget);
/* Takes over the message. */
MUST_CHECK bool chunks_add(struct chunks *chunks, Tenure__V1__CompileRequest *message, struct fault *fault);
MUST_CHECK bool chunks_join(struct chunks *chunks, struct fault *fault);
/* Once they are joined: the source, and then the files. */
struct bytes chunks_bytes(const struct chunks *chunks);
/* Moves the joined bytes out, and out of the budget. NULL for lack of memory. */
struct module_bytes *chunks_take(struct chunks *chunks);
void chunks_free(struct chunks *chunks);
