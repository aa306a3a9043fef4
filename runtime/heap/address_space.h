/* The mappings behind the heap: the low 4 GiB, and the side tables, which are indexed by address. Nothing is writable
 * before it is needed, because RLIMIT_DATA counts what is writable and not what is touched. */
#pragma once

#include "arch/target.h"
#include "base/fault.h"
#include "runtime/heap/object.h"

#ifdef __SANITIZE_ADDRESS__
#define HEAP_END ((uint32_t)(2 * GIB - 128 * MIB)) /* The sanitizer's shadow starts just under 2 GiB. */
#else
#define HEAP_END ((uint32_t)(4 * GIB - 256 * MIB))
#endif

#define REGION_SIZE ((uint32_t)1 << REGION_SHIFT)
#define HUGE_PAGE_SIZE ((uint32_t)(2 * MIB))

enum {
    CARD_SIZE = 1 << CARD_SHIFT,
    SLOT_SHIFT = 2,    /* The slot map has a bit for each 4 bytes. */
    GRANULE_SHIFT = 3, /* The mark map has one for each 8. */
    BLOCK_SHIFT = 9,   /* What one word of the mark map covers. */
    BLOCK_SIZE = 1 << BLOCK_SHIFT,
};

static_assert(CARD_SIZE == 64 << SLOT_SHIFT, "a card's slots are one word of the slot map");
static_assert(CARD_TABLE_START + (4 * GIB >> CARD_SHIFT) == HEAP_START, "the card table covers every address");

/* The card table, slot map and mark map of one region. */
#define REGION_TABLES_SIZE \
    ((REGION_SIZE >> CARD_SHIFT) + (REGION_SIZE >> SLOT_SHIFT) / 8 + (REGION_SIZE >> GRANULE_SHIFT) / 8)

struct side_tables {
    /* Which words of old and humongous objects are references. Every such word holds a valid one, even in a dead
     * object, so cards are scanned without knowing where objects start. It is zero for all other regions. */
    uint64_t *slots;
    /* Every granule of each marked object, but only the first of a humongous one. Zero when not in use. */
    uint64_t *marks;
    /* The first granule of each object that is marked, but is neither scanned nor on the marker's stack. */
    uint64_t *overflow;
    /* Where each block goes in a full compaction. */
    uint32_t *destinations;
    uint32_t end; /* The tables are writable for addresses below this. */
};

MUST_CHECK bool address_space_open(struct side_tables *tables, struct fault *fault);
void address_space_close(struct side_tables *tables);

MUST_CHECK bool side_tables_extend(struct side_tables *tables, uint32_t end);
/* Gives back the pages for a range of regions whose slots and marks are zero. */
void side_tables_discard(const struct side_tables *tables, uint32_t address, size_t size);
/* These two leave the whole table zero. */
void side_tables_discard_overflow(const struct side_tables *tables);
void side_tables_discard_destinations(const struct side_tables *tables);

MUST_CHECK bool pages_open(uint32_t address, size_t size);
/* A hint, which is safe whatever else happens to the pages meanwhile. */
void pages_populate(uint32_t address, size_t size);
/* They read as zero afterwards. */
void pages_discard(uint32_t address, size_t size);
/* Discards them, and takes access away. */
void pages_close(uint32_t address, size_t size);
