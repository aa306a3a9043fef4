/* A profile's samples, in the formats of other tools. Both append to `out`, and are for use under arena_run. */
#pragma once

#include "client/tenure/client.h"
#include "runtime/base/arena.h"
#include "runtime/base/buffer.h"

/* A line for each stack: "outermost;...;innermost COUNT". */
void samples_fold(const Tenure__V1__ProfileResponse *profile, struct buffer *out);
/* pprof's message, gzipped. */
void samples_encode_pprof(struct arena *arena, const Tenure__V1__ProfileResponse *profile, struct buffer *out);
