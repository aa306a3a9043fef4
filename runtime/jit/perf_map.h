/* Tells `perf` the names of compiled code, in the file that jit_set_perf_map has given. */
#pragma once

#include "runtime/exec/code.h"

void perf_map_add(const struct code *code);
