/* Asks the kernel which pages this process has its own copy of, as opposed to none or a file's. */
#pragma once

#include "base/common.h"

/* It stays closed where there is no /proc. */
void page_map_open(void);
void page_map_close(void);
/* -1 if it is closed. */
int page_map_descriptor(void);

/* Sets a bit in the zeroed `bitmap` for each private page of the range that is in memory or in swap. */
MUST_CHECK bool page_map_find_private(const uint8_t *start, size_t page_count, uint64_t *bitmap);
