/* An exported instance: a head, and then its state as the store has it. docs/saved-state.md specifies both. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

struct instance_file {
    struct bytes module, digest, stopped;
    uint64_t idle_timeout_ms;
    struct bytes state;
};

/* All that comes before the bytes of the state. */
void instance_file_append_head(struct buffer *out, const struct instance_file *file);
/* The result points into `bytes`, which may be hostile. */
MUST_CHECK bool instance_file_parse(struct bytes bytes, struct instance_file *file, struct fault *fault);
