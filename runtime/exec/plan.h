/* How to make an instance of a module: an image to copy, and what is left to compute after that. */
#pragma once

#include "base/vector.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/module.h"

/* Something of a given kind, named by the instance that defines it. */
struct external {
    struct instance *instance;
    uint32_t index;
};

/* Offsets are from the start of an instance. */
struct instance_plan {
    uint32_t size;
    struct instance *image;

    uint32_t roots_offset, root_count;           /* Element segments, then the globals that are references. */
    uint32_t dropped_offset;                     /* A bool for each data segment. */
    uint32_t externals_offsets[WASM_KIND_COUNT]; /* Linked: a struct external for each import of the kind. */

    VECTOR(uint32_t) computed_globals;
    /* If not NULL, where each active data segment goes. All fit, and the image has them dropped already. */
    uint64_t *data_positions;
    uint32_t max_operands; /* Of any constant expression. */
};
