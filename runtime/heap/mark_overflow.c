#include "runtime/heap/mark_overflow.h"

#include "runtime/heap/bitmap.h"

enum { REGION_GRANULES = REGION_SIZE >> GRANULE_SHIFT };

void mark_overflow_add(struct mark_overflow *overflow, const struct side_tables *tables, gc_ref object)
{
    bitmap_set(tables->overflow, ref_address(object) >> GRANULE_SHIFT);
    bitmap_set(overflow->regions, ref_address(object) >> REGION_SHIFT);
    overflow->is_used = true;
}

/* Says whether the region has none left. */
static bool take_from_region(uint64_t *overflow, size_t region, struct word_list *list, size_t count)
{
    size_t granule = region * REGION_GRANULES, end = granule + REGION_GRANULES;
    while ((granule = bitmap_next(overflow, granule, end)) < end && list->count < count) {
        bitmap_clear(overflow, granule);
        list->words[list->count++] = granule << GRANULE_SHIFT;
    }
    return granule == end;
}

void mark_overflow_take(struct mark_overflow *overflow, const struct side_tables *tables, struct word_list *list,
                        size_t count)
{
    size_t region = FIRST_REGION;
    while (list->count < count && (region = bitmap_next(overflow->regions, region, END_REGION)) < END_REGION) {
        if (take_from_region(tables->overflow, region, list, count))
            bitmap_clear(overflow->regions, region);
    }
}

void mark_overflow_reset(struct mark_overflow *overflow, const struct side_tables *tables)
{
    if (!overflow->is_used)
        return;
    side_tables_discard_overflow(tables);
    *overflow = (struct mark_overflow){0};
}
