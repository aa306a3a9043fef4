/* The source of an upload, kept in the messages that brought it until it can be joined off the loop. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "proto/tenure/v1/vm.pb-c.h"

struct pieces {
    struct buffer messages; /* Of pointers to CompileRequest. */
    struct buffer joined;
    size_t size, charged;
};

void pieces_init(struct pieces *pieces, struct budget *budget);
/* Takes over the message. */
MUST_CHECK bool pieces_add(struct pieces *pieces, Tenure__V1__CompileRequest *message, struct fault *fault);
MUST_CHECK bool pieces_join(struct pieces *pieces, struct fault *fault);
/* Once they are joined. */
struct bytes pieces_bytes(const struct pieces *pieces);
/* Moves the joined bytes to a buffer, and to its budget. */
MUST_CHECK bool pieces_hand_over(struct pieces *pieces, struct buffer *empty);
void pieces_free(struct pieces *pieces);
