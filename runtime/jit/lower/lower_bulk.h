/* Copies and fills. Most are short, so those take a way that stays out of C and keeps all registers. */
#pragma once

#include "runtime/jit/lower/lower.h"

bool lower_bulk_needs_register(const struct operation *bulk, unsigned input);
void lower_bulk(struct emitter *emitter, const struct operation *bulk, reg dst, const struct operand *inputs,
                unsigned count);

/* In lower.c: leaves a zeroed array from the allocation buffer in REG_TMP0. */
void lower_take_array(struct emitter *emitter, struct operand shape, struct operand length, unsigned shift,
                      label no_room);
