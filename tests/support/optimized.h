/* Runs the optimiser on one exported function, and checks that it still does what its baseline code does. */
#pragma once

#include "base/buffer.h"
#include "tests/support/guest.h"

/* The function takes one or two i32s and returns one. It keeps no state between calls. */
struct subject {
    const char *module; /* As text. */
    const char *export;
    const int32_t *profile; /* The argument of every profiled call, or NULL for varied ones between 20 and 62. */
};

struct optimized {
    struct buffer graph;        /* After all passes, as jit.dump prints it. */
    struct buffer instructions; /* As machine_disassemble gives them. */
};

/* Leaves out the passes in `disabled`, a list as for jit.disable. Fails the test unless the code gives the results and
 * traps of baseline code, for a range of arguments. */
struct optimized optimize_and_compare(struct subject subject, const char *disabled);
void optimized_free(struct optimized optimized);
