/* Each entry is on two lists: its bucket's, for lookup, and its region's, so that a pause visits only the entries of
 * the regions that it collects. */
#include "runtime/heap/identity.h"

#include "runtime/heap/collector.h"

enum { FIRST_CAPACITY = 64 };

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

static uint32_t *bucket_of(const struct identity_table *table, gc_ref object)
{
    return &table->buckets[hash_combine(0, object.bits) & (table->capacity - 1)];
}

static uint32_t find(const struct identity_table *table, gc_ref object)
{
    uint32_t entry = table->capacity ? *bucket_of(table, object) : 0;
    while (entry && table->entries[entry].object.bits != object.bits)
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
    struct region *region = region_of(&heap->regions, identity->object.bits);
    identity->next_in_region = region->first_hash;
    region->first_hash = entry;
}

static void add_to_free_list(struct identity_table *table, uint32_t entry)
{
    table->entries[entry] = (struct identity){.next_in_region = table->first_free};
    table->first_free = entry;
}

/* Every entry is in use. */
static bool grow(struct identity_table *table, struct budget *budget)
{
    uint32_t old_capacity = table->capacity, capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
    uint32_t *buckets = budget_alloc(budget, capacity * sizeof *buckets);
    struct identity *entries = buckets ? budget_realloc(budget, table->entries, capacity * sizeof *entries) : NULL;
    if (!entries) {
        budget_free(buckets);
        return false;
    }
    budget_free(table->buckets);
    table->buckets = buckets;
    table->entries = entries;
    table->capacity = capacity;
    for (uint32_t entry = capacity - 1; entry > 0; entry--) {
        if (entry < old_capacity)
            add_to_bucket(table, entry);
        else
            add_to_free_list(table, entry);
    }
    return true;
}

static uint32_t find_or_add(struct heap *heap, gc_ref object)
{
    struct identity_table *table = &heap->identities;
    uint32_t entry = find(table, object);
    if (entry || (!table->first_free && !grow(table, heap->budget)))
        return entry;
    entry = table->first_free;
    table->first_free = table->entries[entry].next_in_region;
    table->entries[entry] = (struct identity){.object = object, .hash = scramble(HEAP_START + table->hashes_made++)};
    table->count++;
    add_to_bucket(table, entry);
    add_to_region(heap, entry);
    return entry;
}

bool heap_identity_hash(struct mutator *mutator, gc_ref ref, uint32_t *hash)
{
    struct heap *heap = mutator->heap;
    if (!ref_is_in_heap(ref)) {
        *hash = ref_is_object(ref) ? scramble(ref.bits) : ref.bits >> 1;
        return true;
    }
    heap_lock(heap);
    uint32_t entry = find_or_add(heap, ref);
    if (entry)
        *hash = heap->identities.entries[entry].hash;
    heap_unlock(heap);
    return entry != 0;
}

static void settle_entry(struct heap *heap, uint32_t entry, survivor_function *survivor)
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
    if (object.bits != identity->object.bits) {
        remove_from_bucket(table, entry);
        identity->object = object;
        add_to_bucket(table, entry);
    }
    add_to_region(heap, entry);
}

void identities_settle(struct heap *heap, struct region *region, survivor_function *survivor)
{
    heap_lock(heap);
    uint32_t entry = region->first_hash;
    region->first_hash = 0;
    while (entry) {
        uint32_t next = heap->identities.entries[entry].next_in_region;
        settle_entry(heap, entry, survivor);
        entry = next;
    }
    heap_unlock(heap);
}

void identities_trim(struct identity_table *table)
{
    if (table->count == 0)
        identities_free(table);
}

void identities_free(struct identity_table *table)
{
    budget_free(table->entries);
    budget_free(table->buckets);
    *table = (struct identity_table){.hashes_made = table->hashes_made};
}
