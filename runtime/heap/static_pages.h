/* Static space as the collector sees it: pages, which arenas take in runs. */
#pragma once

#include "runtime/heap/static_space.h"

enum { STATIC_PAGE_SHIFT = 12, STATIC_PAGE_LIMIT = CARD_TABLE_START >> STATIC_PAGE_SHIFT };

/* Forgets every arena, for when the low addresses are unmapped. */
void static_space_reset(void);

/* Whether any page of the arena is set in `pages`, a bitmap of STATIC_PAGE_LIMIT bits. */
bool static_arena_overlaps(const struct static_arena *arena, const uint64_t *pages);

/* Whether an arena has the page of this address. Other threads may be changing arenas. */
bool static_space_contains(uint32_t address);
