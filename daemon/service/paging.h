/* Pages of lists. */
#pragma once

#include "base/arena.h"

/* How many items a page may have. */
static inline size_t page_limit(uint32_t page_size)
{
    return page_size ? page_size : SIZE_MAX;
}

/* A page token is the key of the last item given, so a list that changes between pages repeats and skips nothing.
 * This is for keys that are names. */
MUST_CHECK bool page_token_check_name(const char *token, struct fault *fault);

/* A key in a list that is ordered by tenant and then by number. Ties are broken by `id`. */
struct page_key {
    const char *tenant;
    uint64_t number;
    const char *id;
};

int page_key_compare(const struct page_key *a, const struct page_key *b);
/* Both are for use under arena_run. An empty token gives a key before all others. */
char *page_key_format(struct arena *arena, const struct page_key *key);
struct page_key page_key_parse(struct arena *arena, const char *token);
