/* Regions are taken from the low end, spare ones first, which keeps the heap dense and eden warm in the cache. */
#include "runtime/heap/region.h"

#include "runtime/heap/bitmap.h"
#include "runtime/heap/card_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool regions_open(struct regions *regions, struct budget *budget, struct counters *counters, struct fault *fault)
{
    if (!address_space_open(&regions->tables, fault))
        return false;
    pthread_mutex_init(&regions->lock, NULL);
    regions->budget = budget;
    regions->counters = counters;
    regions->end = FIRST_REGION;
    return true;
}

void regions_close(struct regions *regions)
{
    EACH_REGION(region, regions)
        word_list_free(&region->remembered, regions->budget);
    budget_release(regions->budget, regions->charged);
    address_space_close(&regions->tables);
    pthread_mutex_destroy(&regions->lock);
}

/* Memory. */

static size_t charge_for(uint32_t capacity)
{
    return (uint64_t)capacity * REGION_CHARGE / REGION_SIZE;
}

static void publish_charge(struct regions *regions)
{
    counter_set(&regions->counters->heap_committed_bytes, (uint64_t)regions->charged * REGION_SIZE / REGION_CHARGE);
}

static void set_spare(struct regions *regions, const struct region *region, bool is_spare)
{
    if (is_spare) {
        bitmap_set(regions->spare, region_index(regions, region));
        regions->counts[REGION_FREE]++;
    } else {
        bitmap_clear(regions->spare, region_index(regions, region));
        regions->counts[REGION_FREE]--;
    }
}

static void shrink(struct regions *regions, struct region *region, uint32_t capacity)
{
    size_t refund = charge_for(region->capacity) - charge_for(capacity);
    pages_close(region_bottom(regions, region) + capacity, REGION_SIZE - capacity);
    budget_release(regions->budget, refund);
    regions->charged -= refund;
    region->capacity = capacity;
    publish_charge(regions);
}

/* Gives back a free region, and the side tables of the whole gap that it joins. */
static void decommit(struct regions *regions, struct region *region)
{
    enum { NEIGHBOURS = LARGEST_PAGE_SIZE / (REGION_SIZE >> CARD_SHIFT) };
    shrink(regions, region, 0);
    struct region *first = region, *end = region + 1;
    while (first > MAX(region - NEIGHBOURS, &regions->all[FIRST_REGION]) && first[-1].capacity == 0)
        first--;
    while (end < region + NEIGHBOURS && end->capacity == 0)
        end++;
    side_tables_discard(&regions->tables, region_bottom(regions, first), (size_t)(end - first) * REGION_SIZE);
}

/* Puts memory behind those of `count` free regions that have none. */
static bool commit(struct regions *regions, struct region *first, uint32_t count)
{
    size_t charge = 0;
    for (uint32_t i = 0; i < count; i++)
        charge += first[i].capacity ? 0 : REGION_CHARGE;
    if (charge == 0)
        return true;
    if (!budget_charge(regions->budget, charge))
        return false;
    /* The system gives a huge page only where all of it is writable. */
    uint32_t bottom = region_bottom(regions, first), end = align_up(bottom + count * REGION_SIZE, HUGE_PAGE_SIZE);
    if (!side_tables_extend(&regions->tables, end) || !pages_open(bottom, end - bottom)) {
        budget_release(regions->budget, charge);
        return false;
    }
    regions->charged += charge;
    regions->end = MAX(regions->end, region_index(regions, first) + count);
    publish_charge(regions);
    return true;
}

static bool release_spare(struct regions *regions, uint32_t kept, uint32_t most)
{
    uint32_t released = 0;
    for (uint32_t index = regions->end; regions->counts[REGION_FREE] > kept && released < most;) {
        if (!bitmap_test(regions->spare, --index))
            continue;
        set_spare(regions, &regions->all[index], false);
        decommit(regions, &regions->all[index]);
        released++;
    }
    return released > 0;
}

bool regions_release_spare(struct regions *regions, uint32_t kept, uint32_t most)
{
    pthread_mutex_lock(&regions->lock);
    bool released = release_spare(regions, kept, most);
    pthread_mutex_unlock(&regions->lock);
    return released;
}

void region_trim(struct regions *regions, struct region *region)
{
    uint32_t capacity = align_up(MAX(region_used(regions, region), 1), getpagesize());
    pthread_mutex_lock(&regions->lock);
    if (capacity < region->capacity)
        shrink(regions, region, capacity);
    pthread_mutex_unlock(&regions->lock);
}

/* Claiming. */

size_t regions_affordable(const struct regions *regions, size_t reserve)
{
    size_t addressable = END_REGION - FIRST_REGION;
    for (unsigned kind = REGION_FREE + 1; kind < REGION_KIND_COUNT; kind++) {
        size_t count = regions->counts[kind];
        addressable -= MIN(count, addressable);
    }
    size_t most = addressable * REGION_CHARGE, spare = regions->counts[REGION_FREE] * REGION_CHARGE;
    size_t available = budget_available(regions->budget);
    size_t bytes = MIN(MIN(available, most) + spare, most);
    return (bytes - MIN(reserve, bytes)) / REGION_CHARGE;
}

static void set_kind(struct regions *regions, struct region *region, enum region_kind kind)
{
    if (region->kind != REGION_FREE)
        regions->counts[region->kind]--;
    if (kind != REGION_FREE)
        regions->counts[kind]++;
    region->kind = kind;
}

static void set_cards(struct regions *regions, const struct region *region, enum card_value value)
{
    memset(card_at(region_bottom(regions, region) >> CARD_SHIFT), value, REGION_SIZE >> CARD_SHIFT);
}

/* The region has been committed. Until it is first filled, `top` tells whether its memory is fresh. */
static void take(struct regions *regions, struct region *region, enum region_kind kind)
{
    GC_ASSERT(region->kind == REGION_FREE && region->pins == 0 && region->first_hash == 0);
    bool is_spare = region->capacity != 0;
    if (is_spare)
        set_spare(regions, region, false);
    region->capacity = REGION_SIZE;
    region->top = region_bottom(regions, region) + (kind == REGION_RESERVED && is_spare ? REGION_SIZE : 0);
    set_kind(regions, region, kind);
    set_cards(regions, region, region_is_young(region) ? CARD_YOUNG : CARD_CLEAN);
    *region_attr(regions, region) = region_is_young(region) ? ATTR_YOUNG : 0;
}

static struct region *find_free_run(struct regions *regions, uint32_t count)
{
    uint32_t length = 0;
    for (uint32_t index = FIRST_REGION; index < END_REGION; index++) {
        length = regions->all[index].kind == REGION_FREE ? length + 1 : 0;
        if (length == count)
            return &regions->all[index + 1 - count];
    }
    return NULL;
}

static bool take_if_affordable(struct regions *regions, struct region *region, enum region_kind kind, size_t reserve)
{
    if (regions_affordable(regions, reserve) == 0)
        return false;
    if (!commit(regions, region, 1))
        return false;
    take(regions, region, kind);
    return true;
}

struct region *region_claim(struct regions *regions, enum region_kind kind, size_t reserve)
{
    pthread_mutex_lock(&regions->lock);
    size_t spare = bitmap_next(regions->spare, FIRST_REGION, END_REGION);
    struct region *region = spare < END_REGION ? &regions->all[spare] : find_free_run(regions, 1);
    if (region)
        region = take_if_affordable(regions, region, kind, reserve) ? region : NULL;
    pthread_mutex_unlock(&regions->lock);
    return region;
}

void region_try_claim(struct regions *regions, struct region *region, enum region_kind kind, size_t reserve)
{
    pthread_mutex_lock(&regions->lock);
    take_if_affordable(regions, region, kind, reserve);
    pthread_mutex_unlock(&regions->lock);
}

bool regions_prepare_spare(struct regions *regions)
{
    pthread_mutex_lock(&regions->lock);
    struct region *region = &regions->all[FIRST_REGION];
    while (region->capacity)
        region++;
    bool is_committed = region_index(regions, region) < END_REGION ? commit(regions, region, 1) : false;
    if (is_committed) {
        region->capacity = REGION_SIZE;
        set_spare(regions, region, true);
    }
    pthread_mutex_unlock(&regions->lock);
    if (is_committed)
        pages_populate(region_bottom(regions, region), REGION_SIZE);
    return is_committed;
}

void region_make_old(struct regions *regions, struct region *region)
{
    pthread_mutex_lock(&regions->lock);
    set_kind(regions, region, REGION_OLD);
    pthread_mutex_unlock(&regions->lock);
    set_cards(regions, region, CARD_CLEAN);
    *region_attr(regions, region) = 0;
}

static uint32_t regions_for(uint32_t size)
{
    return align_up(size, REGION_SIZE) >> REGION_SHIFT;
}

struct region *regions_reserve(struct regions *regions, uint32_t size, size_t reserve)
{
    uint32_t count = regions_for(size);
    pthread_mutex_lock(&regions->lock);
    struct region *first = regions_affordable(regions, reserve) >= count ? find_free_run(regions, count) : NULL;
    /* Spare regions elsewhere may be holding the budget that this run needs. */
    if (first && !commit(regions, first, count)) {
        release_spare(regions, 0, UINT32_MAX);
        if (!commit(regions, first, count))
            first = NULL;
    }
    for (uint32_t i = 0; first && i < count; i++)
        take(regions, &first[i], REGION_RESERVED);
    pthread_mutex_unlock(&regions->lock);
    return first;
}

void regions_zero_reserved(struct regions *regions, struct region *first, uint32_t size)
{
    uint32_t end = region_bottom(regions, first) + size;
    for (struct region *region = first; region < first + regions_for(size); region++) {
        uint32_t bottom = region_bottom(regions, region);
        memset(low_pointer(bottom), 0, MIN(region->top, end) - bottom);
    }
}

/* The first region may hold the tail of another object, and the last one the start of another. */
static void attach_humongous(struct regions *regions, uint32_t address, uint32_t size)
{
    struct region *first = region_of(regions, address);
    GC_ASSERT(!first->humongous && address >= region_bottom(regions, first) + first->tail_size);
    first->humongous = address;
    first->top = MIN(region_bottom(regions, first) + REGION_SIZE, address + size);
    set_kind(regions, first, REGION_HUMONGOUS);
    for (struct region *region = first + 1; region <= region_of(regions, address + size - 1); region++) {
        region->tail_size = MIN(address + size - region_bottom(regions, region), REGION_SIZE);
        if (region->humongous)
            break;
        region->top = region_bottom(regions, region) + region->tail_size;
        set_kind(regions, region, REGION_CONTINUED);
    }
}

void regions_make_humongous(struct regions *regions, struct region *first, uint32_t size)
{
    pthread_mutex_lock(&regions->lock);
    attach_humongous(regions, region_bottom(regions, first), size);
    *region_attr(regions, first) = ATTR_HUMONGOUS;
    pthread_mutex_unlock(&regions->lock);
}

bool regions_have_free_run(struct regions *regions, size_t size)
{
    return find_free_run(regions, regions_for(size)) != NULL;
}

/* Freeing. */

/* Each word of `table` covers 2^shift bytes. Words that are zero already are left untouched, and so perhaps unmapped.
 */
static void clear_table(uint64_t *table, unsigned shift, uint32_t bottom, uint32_t top)
{
    size_t end = align_up(top, 1U << shift) >> shift;
    size_t first = bitmap_next(table, (size_t)(bottom >> shift) * 64, end * 64) / 64;
    memset(&table[first], 0, (end - first) * sizeof *table);
}

static void clear_tail_slots(struct regions *regions, const struct region *region)
{
    uint32_t bottom = region_bottom(regions, region);
    clear_table(regions->tables.slots, CARD_SHIFT, bottom, bottom + region->tail_size);
}

static void clear_own_slots(struct regions *regions, const struct region *region)
{
    uint32_t start = region->humongous ? region->humongous : region_bottom(regions, region);
    clear_table(regions->tables.slots, CARD_SHIFT, start, region->top);
}

static void free_one(struct regions *regions, struct region *region)
{
    GC_ASSERT(region->kind != REGION_FREE && region->first_hash == 0);
    if (regions->poisons)
        memset(low_pointer(region_bottom(regions, region)), POISON_BYTE, region_used(regions, region));
    if (region->kind == REGION_OLD)
        region_clear_slots(regions, region);
    word_list_free(&region->remembered, regions->budget);
    *region_attr(regions, region) = 0;
    set_kind(regions, region, REGION_FREE);
    *region = (struct region){.capacity = region->capacity};
    if (region->capacity == REGION_SIZE)
        set_spare(regions, region, true);
    else
        decommit(regions, region);
}

/* Takes a humongous object out of its regions, and returns the end of them. Those left empty become reserved. */
static struct region *detach_humongous(struct regions *regions, struct region *first)
{
    clear_own_slots(regions, first);
    word_list_free(&first->remembered, regions->budget);
    *region_attr(regions, first) = 0;
    first->humongous = first->marked_bytes = first->popular_bytes = 0;
    first->is_dead = false;
    set_kind(regions, first, first->tail_size ? REGION_CONTINUED : REGION_RESERVED);
    if (first->tail_size)
        first->top = region_bottom(regions, first) + first->tail_size;

    struct region *region = first + 1;
    for (; region->tail_size; region++) {
        clear_tail_slots(regions, region);
        region->tail_size = 0;
        region->is_tail_dead = false;
        if (region->humongous)
            break;
        set_kind(regions, region, REGION_RESERVED);
    }
    return region;
}

static void free_humongous(struct regions *regions, struct region *first)
{
    for (struct region *region = first, *end = detach_humongous(regions, first); region < end; region++) {
        if (region->kind == REGION_RESERVED)
            free_one(regions, region);
    }
}

void region_free(struct regions *regions, struct region *region)
{
    GC_ASSERT(region_holds_objects(region));
    pthread_mutex_lock(&regions->lock);
    if (region->kind == REGION_HUMONGOUS)
        free_humongous(regions, region);
    else
        free_one(regions, region);
    pthread_mutex_unlock(&regions->lock);
}

/* Moving humongous objects. */

/* A move cannot stop half way. It overdraws the budget by a region or two, as it frees the regions that it has read. */
static void open_for_move(struct regions *regions, struct region *region)
{
    if (region->capacity < REGION_SIZE) {
        if (!pages_open(region_bottom(regions, region), REGION_SIZE)) {
            fputs("tenure: the system refused memory to the collector\n", stderr);
            abort();
        }
        size_t charge = REGION_CHARGE - charge_for(region->capacity);
        budget_overdraw(regions->budget, charge);
        regions->charged += charge;
        publish_charge(regions);
    }
    if (region->kind == REGION_FREE)
        take(regions, region, REGION_RESERVED);
    region->capacity = REGION_SIZE;
}

static bool is_zero(const char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Into one region. What the guest has never written to goes on taking no pages. */
static void move_piece(struct regions *regions, uint32_t to, uint32_t from, uint32_t size)
{
    bool is_fresh = region_of(regions, to)->capacity == 0;
    open_for_move(regions, region_of(regions, to));
    if (!is_fresh || !is_zero(low_pointer(from), size))
        memmove(low_pointer(to), low_pointer(from), size);
}

static void give_back(struct regions *regions, struct region *region)
{
    free_one(regions, region);
    if (region->capacity) {
        set_spare(regions, region, false);
        decommit(regions, region);
    }
}

void regions_move_humongous(struct regions *regions, struct region *region, uint32_t size, uint32_t to)
{
    uint32_t from = region->humongous, first_hash = region->first_hash;
    GC_ASSERT(to < from && to % BLOCK_SIZE == 0 && region->pins == 0);
    region->first_hash = 0;
    pthread_mutex_lock(&regions->lock);
    struct region *end = detach_humongous(regions, region);
    for (uint32_t done = 0; done < size;) {
        struct region *target = region_of(regions, to + done);
        uint32_t piece = MIN(size - done, REGION_SIZE - (to + done) % REGION_SIZE);
        move_piece(regions, to + done, from + done, piece);
        done += piece;
        for (struct region *unread = done < size ? region_of(regions, from + done) : end; region < unread; region++) {
            if (region > target && region->kind == REGION_RESERVED)
                give_back(regions, region);
        }
    }
    attach_humongous(regions, to, size);
    region_of(regions, to)->first_hash = first_hash;
    pthread_mutex_unlock(&regions->lock);
    region_trim(regions, region_of(regions, to + size - 1));
}

/* Figures. */

enum space_kind region_space(const struct region *region)
{
    switch (region->kind) {
    case REGION_EDEN: return SPACE_EDEN;
    case REGION_SURVIVOR: return SPACE_SURVIVOR;
    case REGION_OLD: return SPACE_OLD;
    default: return SPACE_HUMONGOUS;
    }
}

void regions_measure(struct regions *regions, uint64_t bytes[SPACE_KIND_COUNT])
{
    memset(bytes, 0, SPACE_KIND_COUNT * sizeof *bytes);
    EACH_REGION(region, regions) {
        if (region_is_young(region) || region_is_mature(region))
            bytes[region_space(region)] += region_used(regions, region);
    }
}

/* Side tables. */

void region_clear_slots(struct regions *regions, const struct region *region)
{
    clear_table(regions->tables.slots, CARD_SHIFT, region_bottom(regions, region), region->top);
}

void region_clear_dead_slots(struct regions *regions, const struct region *region)
{
    if (region->is_tail_dead)
        clear_tail_slots(regions, region);
    if (region->is_dead)
        clear_own_slots(regions, region);
}

void region_clear_marks(struct regions *regions, const struct region *region)
{
    clear_table(regions->tables.marks, BLOCK_SHIFT, region_bottom(regions, region), region->top);
}

/* Turns 32 bits for granules into 64 for their slots. */
static uint64_t double_bits(uint64_t bits)
{
    bits = (bits | bits << 16) & 0x0000ffff0000ffffU;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ffU;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0fU;
    bits = (bits | bits << 2) & 0x3333333333333333U;
    bits = (bits | bits << 1) & 0x5555555555555555U;
    return bits * 3;
}

void region_scrub(struct regions *regions, const struct region *region, uint32_t end)
{
    const struct side_tables *tables = &regions->tables;
    for (uint32_t block = region_bottom(regions, region); block < end; block += BLOCK_SIZE) {
        uint64_t live = tables->marks[block >> BLOCK_SHIFT];
        if (end - block < BLOCK_SIZE)
            live |= UINT64_MAX << ((end - block) >> GRANULE_SHIFT);
        tables->slots[block >> CARD_SHIFT] &= double_bits(live & UINT32_MAX);
        tables->slots[(block >> CARD_SHIFT) + 1] &= double_bits(live >> 32);
    }
}
