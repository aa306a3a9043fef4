/* A profile's samples, in the formats of other tools. Both append to `out`, and are for use under arena_run. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "client/tenure/client.h"

/* A line for each stack: "outermost;...;innermost COUNT". */
void samples_fold(const Tenure__V1__ProfileResponse *profile, struct buffer *out);
/* pprof's message, gzipped. */
void samples_encode_pprof(struct arena *arena, const Tenure__V1__ProfileResponse *profile, struct buffer *out);
