/* Random modules that are valid, end soon, and do the same on every correct engine. Each imports `tenure.gc` and
 * exports
 *
 *     run(i32) -> i64      which may trap or throw
 *     state() -> i64       a hash of its globals, memories, tables and the objects they lead to
 *
 * Some also import `harness.settle`, which may wait for the compilers.
 */
#pragma once

#include "base/buffer.h"

/* Appends the module's text. */
void generate_module(uint64_t seed, struct buffer *text);
