/* What the fuzzers of binary and text modules share. */
#pragma once

#include "tests/fuzz/fuzzer.h"

/* Loads a module under a budget. If it is valid, reads all of its code again as the compilers would, and
 * loads it again with its summary. */
void check_module(struct bytes source);
