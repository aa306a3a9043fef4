/* The table of regions, and the memory behind them. Claiming and freeing are safe from any thread. */
#pragma once

#include "config/counters.h"
#include "runtime/heap/address_space.h"
#include "runtime/heap/card_table.h"
#include "runtime/heap/word_list.h"

#include <pthread.h>

enum {
    REGION_LIMIT = 1 << (32 - REGION_SHIFT), /* Tables by region cover every 32-bit value, so no lookup needs a test. */
    FIRST_REGION = HEAP_START >> REGION_SHIFT,
    END_REGION = HEAP_END >> REGION_SHIFT,
    POISON_BYTE = 0xda, /* Repeated, it is no i31 and no shape. */
};

/* What a region costs the budget. */
#define REGION_CHARGE ((size_t)REGION_SIZE + REGION_TABLES_SIZE)

enum region_kind {
    REGION_FREE,
    REGION_EDEN,      /* Objects and zeroes up to `top`. */
    REGION_SURVIVOR,  /* Objects up to `top`. */
    REGION_OLD,       /* Live objects among debris: only the side tables say what is where. */
    REGION_HUMONGOUS, /* One humongous object starts in it. Once they are packed, the tail of another may come first. */
    REGION_CONTINUED, /* Only the tail of a humongous object. */
    REGION_RESERVED,  /* For a humongous object that is being zeroed or moved. */
    REGION_KIND_COUNT,
};

struct region {
    uint8_t kind;      /* An enum region_kind. */
    uint8_t age;       /* The young pauses that its objects have survived. */
    bool is_dead;      /* Marking found none of the objects that start in it. */
    bool is_tail_dead; /* Nor the one that its tail belongs to. */
    bool is_reached;   /* Humongous: the pause in progress has met it in a root or a young object. */
    uint32_t top;
    uint32_t humongous;            /* The address of the humongous object that starts in it, or 0. */
    uint32_t tail_size;            /* Bytes at its bottom that belong to a humongous object from an earlier region. */
    uint32_t capacity;             /* Bytes that have memory behind them: 0, REGION_SIZE, or less once trimmed. */
    uint32_t marked_bytes;         /* By the marking in progress, or by an evacuation that leaves objects in place. */
    uint32_t dead_bytes;           /* By the last marking. */
    uint32_t top_at_rebuild_start; /* Slots below this have yet to be searched for references to candidates. */
    uint32_t unmapped_top;         /* Its top when it was promoted in place, until it has been mapped; or 0. */
    uint32_t popular_bytes;        /* Alive when it last proved too costly as a candidate, or 0. */
    uint32_t first_hash;           /* The list of its objects' identity hashes. */
    _Atomic uint32_t pins;
    struct word_list remembered; /* Slots in other old regions that may point here. Some are stale or repeated. */
};

struct regions {
    pthread_mutex_t lock;
    struct budget *budget;
    struct counters *counters;
    struct side_tables tables;
    bool poisons;
    _Atomic uint32_t end;                       /* No region from here on has ever been used. */
    _Atomic uint32_t counts[REGION_KIND_COUNT]; /* Of free regions, only the spare ones. */
    _Atomic size_t charged;
    uint64_t spare[REGION_LIMIT / 64]; /* Free, but with memory behind them. */
    struct region all[REGION_LIMIT];
};

#define EACH_REGION(each, regions)                                                                                   \
    for (struct region *each = &(regions)->all[FIRST_REGION], *each##_end = regions_end(regions); each < each##_end; \
         each++)

/* `regions` is zeroed. */
MUST_CHECK bool regions_open(struct regions *regions, struct budget *budget, struct counters *counters,
                             struct fault *fault);
void regions_close(struct regions *regions);

/* How many more regions can be had while leaving `reserve` bytes, in the budget or in spare regions. */
size_t regions_affordable(const struct regions *regions, size_t reserve);
/* An empty region with its cards set for its kind, or NULL if none is affordable. */
struct region *region_claim(struct regions *regions, enum region_kind kind, size_t reserve);
/* The same for one particular free region. */
void region_try_claim(struct regions *regions, struct region *region, enum region_kind kind, size_t reserve);
void region_make_old(struct regions *regions, struct region *region);
/* Its marks are zero. If it is humongous, this frees its object, and each region that holds nothing else. */
void region_free(struct regions *regions, struct region *region);

/* The first of enough reserved regions for `size` bytes, or NULL likewise. */
struct region *regions_reserve(struct regions *regions, uint32_t size, size_t reserve);
/* Needs no lock and no safepoint. */
void regions_zero_reserved(struct regions *regions, struct region *first, uint32_t size);
void regions_make_humongous(struct regions *regions, struct region *first, uint32_t size);

/* In a pause: whether there are adjacent free regions for `size` bytes, whatever the budget says. */
bool regions_have_free_run(struct regions *regions, size_t size);
/* In a pause. Moves the bytes of the humongous object of `region` down to `to`, in a region where
 * no other object starts. Its slots leave the slot map, and the region's list of hashes goes with it. */
void regions_move_humongous(struct regions *regions, struct region *region, uint32_t size, uint32_t to);

/* Adds a spare region whose pages are already there, so that neither a mutator nor a pause has to wait for them. */
bool regions_prepare_spare(struct regions *regions);

/* Gives back the memory above `top`. The region takes no more objects. */
void region_trim(struct regions *regions, struct region *region);
/* Gives back up to `most` spare regions beyond the first `kept`. Says whether there were any. */
bool regions_release_spare(struct regions *regions, uint32_t kept, uint32_t most);

/* Bytes in use in each space. */
void regions_measure(struct regions *regions, uint64_t bytes[SPACE_KIND_COUNT]);
enum space_kind region_space(const struct region *region);

void region_clear_slots(struct regions *regions, const struct region *region);
/* Takes out the slots of what marking has found dead as a whole: the objects that start in it, its tail, or both. */
void region_clear_dead_slots(struct regions *regions, const struct region *region);
void region_clear_marks(struct regions *regions, const struct region *region);
/* Takes the slots of unmarked objects below `end` out of the slot map. */
void region_scrub(struct regions *regions, const struct region *region, uint32_t end);

static inline struct region *regions_end(struct regions *regions)
{
    return &regions->all[atomic_load(&regions->end)];
}

static inline struct region *region_of(struct regions *regions, uint32_t address)
{
    return &regions->all[address >> REGION_SHIFT];
}

static inline uint32_t region_index(const struct regions *regions, const struct region *region)
{
    return (uint32_t)(region - regions->all);
}

static inline uint32_t region_bottom(const struct regions *regions, const struct region *region)
{
    return region_index(regions, region) << REGION_SHIFT;
}

static inline uint32_t region_used(const struct regions *regions, const struct region *region)
{
    return region->top - region_bottom(regions, region);
}

static inline gc_ref region_humongous_object(const struct region *region)
{
    GC_ASSERT(region->kind == REGION_HUMONGOUS);
    return ref_from_address(region->humongous);
}

/* Whether marking has found nothing alive in it. */
static inline bool region_is_all_dead(const struct region *region)
{
    return (region->is_dead || region->kind == REGION_CONTINUED) && (region->is_tail_dead || region->tail_size == 0);
}

static inline uint32_t region_live_bytes(const struct regions *regions, const struct region *region)
{
    return region_used(regions, region) - region->dead_bytes;
}

static inline uint8_t *region_attr(const struct regions *regions, const struct region *region)
{
    return attr_at(region_bottom(regions, region));
}

static inline bool region_is_young(const struct region *region)
{
    return region->kind == REGION_EDEN || region->kind == REGION_SURVIVOR;
}

static inline bool region_is_mature(const struct region *region)
{
    return region->kind == REGION_OLD || region->kind == REGION_HUMONGOUS || region->kind == REGION_CONTINUED;
}

/* Whether any object starts in it. */
static inline bool region_holds_objects(const struct region *region)
{
    return region_is_young(region) || region->kind == REGION_OLD || region->kind == REGION_HUMONGOUS;
}

static inline bool same_region(uint32_t first, uint32_t second)
{
    return (first ^ second) >> REGION_SHIFT == 0;
}

static inline size_t regions_bytes(const struct regions *regions, enum region_kind kind)
{
    return (size_t)regions->counts[kind] * REGION_SIZE;
}

/* All that only marking can reclaim for sure. */
static inline size_t regions_mature_bytes(const struct regions *regions)
{
    return regions_bytes(regions, REGION_OLD) + regions_bytes(regions, REGION_HUMONGOUS) +
           regions_bytes(regions, REGION_CONTINUED);
}
