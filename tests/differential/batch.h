/* A batch is a stream of binary modules, each after its seed and its size as little-endian 32-bit numbers. */
#pragma once

#include <stdint.h>

struct batch_header {
    uint32_t seed, size;
};

/* How often each module's run() is called, with 0, 1 and so on. */
enum { RUNS = 8 };
