/* Machine code for operations, for both tiers and every target.
 *
 * An input is an allocatable register, a frame slot, or a zero-extended constant. `dst` is allocatable, or NO_REG if
 * there is no result, and may be the register of any input. The temporaries are changed, and nothing else is, unless
 * the operation has EFFECT_CALL. If it has that or EFFECT_SAFEPOINT, emitter->map must hold what is live after it,
 * without the result. */
#pragma once

#include "runtime/jit/emitter.h"
#include "runtime/jit/lower/operation.h"

/* Whether this input has to be in a register. `constant` points at its bits if they are known, and is NULL if not. */
bool lower_needs_register(const struct operation *operation, unsigned input, const uint64_t *constant);

/* The place that a load or store goes to. For elements of 16 bytes, its shift is too large for the macro assembler.
 * Every access takes its address from here, just before it is emitted, because this is where the index is checked. */
struct address lower_address(struct emitter *emitter, const struct operation *access, const struct operand *inputs);

/* Whether the code has to be in a frame. */
bool lower_needs_frame(const struct module *module, const struct operation *operation);

void lower_operation(struct emitter *emitter, const struct operation *operation, reg dst, const struct operand *inputs,
                     unsigned count);

/* Jumps if the outcome of a DO_COMPARE or DO_TEST_TYPE is `outcome`. */
void lower_branch(struct emitter *emitter, const struct operation *test, const struct operand *inputs, bool outcome,
                  label target);
