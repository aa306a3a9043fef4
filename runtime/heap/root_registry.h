/* All root sets, as the collector sees them.
 *
 * An idle set has no user, and points to nothing that is young or tracked as humongous. So a young pause needs only
 * the active sets, and a mixed pause those idle ones besides that may point into its collection set. Marking scans the
 * idle sets concurrently, and a set that becomes active before its turn is scanned first. */
#pragma once

#include "runtime/heap/region.h"
#include "runtime/heap/root_set.h"

/* A Bloom filter of regions. Seen as a square of 64 by 64, it has the rows and the columns in which any of them lie. */
struct region_filter {
    uint64_t rows, columns;
};

struct idle_root_set {
    struct root_set *set;
    struct region_filter targets;
};

/* Between pauses it is under the heap's lock. While marking runs, the idle sets are under the background lock too. */
struct root_registry {
    struct link active;
    struct idle_root_set *idle;
    uint32_t idle_count, idle_capacity;
    uint32_t unmarked_count; /* The idle sets that the marker has yet to scan are among this many first ones. */
};

/* root_set_add, for a caller that has the heap's lock and has waited for any pause to end. */
void root_registry_add(struct root_registry *registry, struct root_set *set, const struct root_set_kind *kind);

/* The rest are for a pause. */

void root_registry_visit_active(struct root_registry *registry, struct root_visitor *visitor);
void root_registry_visit_idle(struct root_registry *registry, struct root_visitor *visitor);

/* Before mature objects move, and not while marking runs. `regions` is a bitmap of REGION_LIMIT bits. */
void root_registry_activate_for(struct root_registry *registry, const uint64_t *regions);
void root_registry_activate_all(struct root_registry *registry);
/* After a collection: makes idle the sets that can be. */
void root_registry_find_idle(struct heap *heap);

/* Whether each idle set still is as described above, and within its filter. */
bool root_registry_is_sound(struct heap *heap);
