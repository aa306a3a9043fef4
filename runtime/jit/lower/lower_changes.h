/* The change barrier, which only durable modules have (see change_log.h). Inline it tests one byte. It changes the
 * temporaries, holds no safepoint, and needs a frame. */
#pragma once

#include "runtime/jit/lower/lower.h"

bool lower_logs_change(const struct module *module, const struct operation *operation);
/* Goes before such a store, to `slot`. */
void lower_change_barrier(struct emitter *emitter, const struct operation *store, struct address slot);

/* Jumps if an element's chunk is watched. Its index is in REG_TMP1, and is at most the length of the array. */
void lower_branch_if_watched(struct masm *masm, reg array, unsigned element_shift, label target);
