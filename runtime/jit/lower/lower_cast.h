/* The lowering of type tests. */
#pragma once

#include "runtime/jit/lower/lower.h"

void lower_type_branch(struct emitter *emitter, const struct operation *test, struct operand reference, bool outcome,
                       label target);
void lower_type_test(struct emitter *emitter, const struct operation *test, reg dst, struct operand reference);
void lower_type_check(struct emitter *emitter, const struct operation *check, struct operand reference);
