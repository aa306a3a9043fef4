/* Rewrites the optimiser's output so that it changes only when the code does. */
#pragma once

#include "base/buffer.h"

/* Numbers values and blocks in the order they appear. Leaves out frequencies, and hides addresses, offsets in the
 * instance and indices of functions. */
void list_graph(struct buffer *listing, const char *dump);
/* One instruction a line, from what machine_disassemble gives. Ends at the first return, and hides addresses. */
void list_instructions(struct buffer *listing, const char *disassembly);
