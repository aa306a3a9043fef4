/* Identity hashes, which have no room in the header. A zeroed table is empty. */
#pragma once

#include "runtime/heap/region.h"
#include "runtime/heap/weak.h"

struct identity_table {
    struct identity *entries; /* Entry 0 is not used, so that 0 can end a list. */
    uint32_t *buckets;
    uint32_t capacity; /* Of both; 0 or a power of two. */
    uint32_t first_free;
    uint32_t count;
    uint32_t young_count; /* Made for young objects since the last young pause. */
};

/* Lets the hashes of a region's objects follow them or die with them. Allocates nothing. */
void identities_update(struct heap *heap, struct region *region, survivor_function *survivor);
/* In a pause: shrinks a table that is mostly empty. */
void identities_trim(struct heap *heap);
void identities_free(struct identity_table *table);
