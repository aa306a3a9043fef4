/* The card table: a byte for each 2^CARD_SHIFT bytes of addresses. Barriers dirty cards, and refinement cleans them. */
#pragma once

#include "runtime/heap/object.h"

enum card_value { CARD_CLEAN, CARD_DIRTY, CARD_YOUNG };

static inline uint8_t *card_at(uint32_t card)
{
    GC_ASSERT(card < HEAP_START - CARD_TABLE_START);
    return low_pointer(CARD_TABLE_START + card);
}
