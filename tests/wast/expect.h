/* Compares what came of a command with what its script expects. */
#pragma once

#include "tests/wast/script.h"

struct outcome {
    struct fault fault;
    struct value *results;
    uint32_t result_count;
};

/* If they differ, returns false and says how in `complaint`. */
bool expect_outcome(const struct command *command, const struct outcome *outcome, struct buffer *complaint);
