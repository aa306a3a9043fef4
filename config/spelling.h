/* Finds the known word nearest to a misspelt one. */
#pragma once

#include "base/common.h"

/* Set `word`, offer each known word, then read `nearest`. */
struct spelling {
    const char *word;
    const char *nearest;
    size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *candidate);

/* Whether `nearest` is near enough to have been meant. */
bool spelling_is_close(const struct spelling *spelling);
