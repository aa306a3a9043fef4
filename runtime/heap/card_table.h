/* The two tables that barriers read. The card table has a byte for each 2^CARD_SHIFT bytes of addresses: barriers dirty
 * cards, and refinement cleans them. The attribute table has a byte for each region. */
#pragma once

#include "runtime/heap/object.h"

/* It takes the place of the cards of the card table itself, which nothing reads. */
#define ATTR_TABLE_START (CARD_TABLE_START + (CARD_TABLE_START >> CARD_SHIFT))

enum card_value { CARD_CLEAN, CARD_DIRTY, CARD_YOUNG };

/* Why the collector cares about a reference into a region. Most old regions have none of these. */
enum region_attr {
    ATTR_DESTINATION = 3, /* With ATTR_IN_CSET: where the evacuation sends its objects. */
    ATTR_IN_CSET = 4,     /* The pause in progress empties it. */
    ATTR_YOUNG = 8,       /* Outside a pause it comes alone, which barriers rely on. */
    ATTR_CANDIDATE = 16,  /* Waits for a mixed pause, and has a remembered set. */
    ATTR_HUMONGOUS = 32,  /* Has a remembered set, so a young pause can tell when it is dead. */
    MATURE_ATTRS = ATTR_CANDIDATE | ATTR_HUMONGOUS,
};

static inline uint8_t *card_at(uint32_t card)
{
    GC_ASSERT(card < HEAP_START - CARD_TABLE_START);
    return low_pointer(CARD_TABLE_START + card);
}

/* The enum region_attr of the region around any 32-bit value. It is 0 unless references into it must be remembered. */
static inline uint8_t *attr_at(uint32_t address)
{
    return (uint8_t *)low_pointer(ATTR_TABLE_START) + (address >> REGION_SHIFT);
}
