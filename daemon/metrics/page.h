/* The page at /metrics, in Prometheus's text format. It is a snapshot of the counters, turned into text a piece at a
 * time, so that a thousand tenants cost the loop no long turn. */
#pragma once

#include "base/common.h"

struct daemon;
struct page;

/* NULL if memory is short. */
struct page *page_open(const struct daemon *daemon);
/* Returns 0 at the end, and -1 if memory is short. */
ptrdiff_t page_read(struct page *page, char *to, size_t room);
/* Takes NULL. */
void page_close(struct page *page);
