/* Floats as text. */
#pragma once

#include "base/buffer.h"

/* With the fewest digits that give the value back, but all those of a whole number of ordinary size. */
void real_format(struct buffer *out, double value, bool is_single);
