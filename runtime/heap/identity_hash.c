/* Each entry is on two lists: its bucket's, for lookup, and its region's, so that a pause visits only the entries of
 * the regions that it collects. */
#include "runtime/heap/identity_hash.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"

#include <sys/random.h>

enum {
    FIRST_CAPACITY = 64,
    MOST_FAILURES = 4, /* For one hash. Other threads may take the room that was made for it. */
};

struct identity {
    gc_ref object; /* Null in a free entry. */
    uint32_t hash;
    uint32_t next_in_bucket;
    uint32_t next_in_region; /* Or the next free entry. */
};

/* Positive, since some guests take the remainder of a hash as an index. */
static uint32_t scramble(uint64_t number)
{
    return MAX((uint32_t)hash_combine(hash_combine(0, number), 0) >> 1, 1);
}

/* Each call counts from a random number, so its hashes tell it nothing about other calls. */
static uint32_t next_hash(struct mutator *mutator)
{
    if (mutator->hash_seed == 0 && getrandom(&mutator->hash_seed, sizeof mutator->hash_seed, 0) < 0)
        mutator->hash_seed = clock_now();
    return scramble(mutator->hash_seed++);
}

static uint32_t *bucket_of(const struct identity_table *table, gc_ref object)
{
    return &table->buckets[hash_combine(0, ref_address(object)) & (table->capacity - 1)];
}

static uint32_t find(const struct identity_table *table, gc_ref object)
{
    uint32_t entry = table->capacity ? *bucket_of(table, object) : 0;
    while (entry && !ref_equal(table->entries[entry].object, object))
        entry = table->entries[entry].next_in_bucket;
    return entry;
}

static void add_to_bucket(struct identity_table *table, uint32_t entry)
{
    uint32_t *bucket = bucket_of(table, table->entries[entry].object);
    table->entries[entry].next_in_bucket = *bucket;
    *bucket = entry;
}

/* By number, since two entries may name one address while a compaction is half done. */
static void remove_from_bucket(struct identity_table *table, uint32_t entry)
{
    uint32_t *link = bucket_of(table, table->entries[entry].object);
    while (*link != entry)
        link = &table->entries[*link].next_in_bucket;
    *link = table->entries[entry].next_in_bucket;
}

static void add_to_region(struct heap *heap, uint32_t entry)
{
    struct identity *identity = &heap->identities.entries[entry];
    struct region *region = region_of(&heap->regions, ref_address(identity->object));
    identity->next_in_region = region->first_hash;
    region->first_hash = entry;
}

static void add_to_free_list(struct identity_table *table, uint32_t entry)
{
    table->entries[entry] = (struct identity){.next_in_region = table->first_free};
    table->first_free = entry;
}

static void add(struct heap *heap, gc_ref object, uint32_t hash)
{
    struct identity_table *table = &heap->identities;
    uint32_t entry = table->first_free;
    table->first_free = table->entries[entry].next_in_region;
    table->entries[entry] = (struct identity){.object = object, .hash = hash};
    table->count++;
    add_to_bucket(table, entry);
    add_to_region(heap, entry);
}

/* `capacity` is more than the count. */
static bool resize(struct heap *heap, uint32_t capacity)
{
    struct identity_table *table = &heap->identities, old = *table;
    uint32_t *buckets = budget_alloc(heap->budget, capacity * sizeof *buckets);
    struct identity *entries = buckets ? budget_alloc(heap->budget, capacity * sizeof *entries) : NULL;
    if (!entries) {
        budget_free(buckets);
        return false;
    }
    table->buckets = buckets;
    table->entries = entries;
    table->capacity = capacity;
    table->first_free = table->count = 0;
    for (uint32_t entry = capacity - 1; entry > 0; entry--)
        add_to_free_list(table, entry);
    for (uint32_t entry = 1; entry < old.capacity; entry++) {
        if (!ref_is_null(old.entries[entry].object))
            region_of(&heap->regions, ref_bits(old.entries[entry].object))->first_hash = 0;
    }
    for (uint32_t entry = 1; entry < old.capacity; entry++) {
        if (!ref_is_null(old.entries[entry].object))
            add(heap, old.entries[entry].object, old.entries[entry].hash);
    }
    identities_free(&old);
    return true;
}

static uint32_t next_capacity(const struct identity_table *table)
{
    return MAX(2 * table->capacity, FIRST_CAPACITY);
}

enum lookup { FOUND, PAUSE_DUE, NO_MEMORY };

/* A new entry gets `*hash`, unless that is 0. */
static enum lookup find_or_add(struct mutator *mutator, gc_ref object, uint32_t *hash)
{
    struct heap *heap = mutator->heap;
    struct identity_table *table = &heap->identities;
    uint32_t entry = find(table, object);
    if (entry) {
        *hash = table->entries[entry].hash;
        return FOUND;
    }
    bool is_young = region_is_young(region_of(&heap->regions, ref_address(object)));
    if (is_young && table->young_count >= policy_young_hash_limit(heap))
        return PAUSE_DUE;
    if (!table->first_free)
        resize(heap, next_capacity(table));
    if (!table->first_free)
        return NO_MEMORY;
    table->young_count += is_young;
    if (*hash == 0)
        *hash = next_hash(mutator);
    add(heap, object, *hash);
    return FOUND;
}

static enum lookup look_up(struct mutator *mutator, gc_ref object, uint32_t *hash)
{
    heap_lock(mutator->heap);
    enum lookup lookup = find_or_add(mutator, object, hash);
    heap_unlock(mutator->heap);
    return lookup;
}

/* A table that is all but full has to grow, or else every few hashes would cost a collection. */
static size_t bytes_wanted(struct heap *heap)
{
    const struct identity_table *table = &heap->identities;
    heap_lock(heap);
    bool has_room = table->count < table->capacity - table->capacity / 8;
    size_t bytes = has_room ? 0 : next_capacity(table) * (sizeof *table->entries + sizeof *table->buckets);
    heap_unlock(heap);
    return bytes;
}

/* Collecting frees the entries of dead objects, as well as memory. */
static bool make_room(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    heap_collect(mutator, COLLECTION_YOUNG, CAUSE_MEMORY_LIMIT);
    if (budget_available(heap->budget) < bytes_wanted(heap))
        heap_release_spare(heap);
    if (budget_available(heap->budget) < bytes_wanted(heap))
        heap_collect(mutator, COLLECTION_FULL, CAUSE_MEMORY_LIMIT);
    return heap_demand_room(mutator, bytes_wanted(heap));
}

static bool collect_until_found(struct mutator *mutator, gc_handle object, enum lookup lookup, uint32_t *hash)
{
    for (unsigned failures = 0; lookup != FOUND; lookup = look_up(mutator, handle_get(object), hash)) {
        if (lookup == PAUSE_DUE) {
            pause_young(mutator->heap, mutator, CAUSE_HASHES, MARKING_IF_DUE);
            continue;
        }
        failures++;
        if (failures > MOST_FAILURES)
            return false;
        if (!make_room(mutator))
            return false;
    }
    return true;
}

static bool find_or_assign(struct mutator *mutator, gc_ref ref, uint32_t *hash)
{
    enum lookup lookup = look_up(mutator, ref, hash);
    if (lookup == FOUND)
        return true;
    struct handle_scope scope = handle_scope_open(mutator);
    gc_handle object = handle_new(mutator, ref);
    bool is_found = object.slot ? collect_until_found(mutator, object, lookup, hash) : false;
    handle_scope_close(mutator, scope);
    return is_found;
}

bool heap_identity_hash(struct mutator *mutator, gc_ref ref, uint32_t *hash)
{
    if (!ref_is_in_heap(ref)) {
        *hash = ref_is_object(ref) ? scramble(ref_bits(ref)) : ref_bits(ref) >> 1;
        return true;
    }
    *hash = 0;
    return find_or_assign(mutator, ref, hash);
}

bool heap_set_identity_hash(struct mutator *mutator, gc_ref object, uint32_t hash)
{
    return find_or_assign(mutator, object, &hash);
}

uint32_t heap_find_identity_hash(struct mutator *mutator, gc_ref object)
{
    const struct identity_table *table = &mutator->heap->identities;
    heap_lock(mutator->heap);
    uint32_t entry = find(table, object), hash = entry ? table->entries[entry].hash : 0;
    heap_unlock(mutator->heap);
    return hash;
}

static void update_entry(struct heap *heap, uint32_t entry, survivor_function *survivor)
{
    struct identity_table *table = &heap->identities;
    struct identity *identity = &table->entries[entry];
    gc_ref object = survivor(heap, identity->object);
    if (ref_is_null(object)) {
        remove_from_bucket(table, entry);
        add_to_free_list(table, entry);
        table->count--;
        return;
    }
    if (!ref_equal(object, identity->object)) {
        remove_from_bucket(table, entry);
        identity->object = object;
        add_to_bucket(table, entry);
    }
    add_to_region(heap, entry);
}

void identities_update(struct heap *heap, struct region *region, survivor_function *survivor)
{
    heap_lock(heap);
    uint32_t entry = region->first_hash;
    region->first_hash = 0;
    while (entry) {
        uint32_t next = heap->identities.entries[entry].next_in_region;
        update_entry(heap, entry, survivor);
        entry = next;
    }
    heap_unlock(heap);
}

void identities_trim(struct heap *heap)
{
    struct identity_table *table = &heap->identities;
    uint32_t capacity = FIRST_CAPACITY;
    while (capacity < 2 * table->count)
        capacity *= 2;
    if (table->count == 0)
        identities_free(table);
    else if (capacity < table->capacity / 2)
        resize(heap, capacity);
}

void identities_free(struct identity_table *table)
{
    budget_free(table->entries);
    budget_free(table->buckets);
    *table = (struct identity_table){0};
}
