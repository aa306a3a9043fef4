/* Running operations at compile time. Values are zero-extended bits. Each of these gives false if the operation would
 * trap, or is one that is left to run time. */
#pragma once

#include "runtime/jit/lower/operation.h"
#include "runtime/jit/optimizer/ir/facts.h"

bool evaluate_machine(enum machine_op op, uint64_t a, uint64_t b, uint64_t *result);
bool evaluate_comparison(const struct operation *comparison, uint64_t a, uint64_t b, bool *holds);
/* Only static space can be read, and it never changes. */
bool evaluate_load(const struct operation *load, uint64_t base, uint64_t index, uint64_t result[2]);
/* Arithmetic or a load, with a result of at most 64 bits. */
bool evaluate_operation(const struct operation *operation, uint64_t a, uint64_t b, uint64_t *result);
