#include "runtime/heap/spill.h"

#include "runtime/heap/bitmap.h"

enum { REGION_GRANULES = REGION_SIZE >> GRANULE_SHIFT };

void spill_add(struct spill *spill, const struct side_tables *tables, gc_ref object)
{
    bitmap_set(tables->spilled, object.bits >> GRANULE_SHIFT);
    bitmap_set(spill->regions, object.bits >> REGION_SHIFT);
    spill->is_used = true;
}

/* Says whether the region has none left. */
static bool take_from_region(uint64_t *spilled, size_t region, struct word_list *list, size_t count)
{
    size_t granule = region * REGION_GRANULES, end = granule + REGION_GRANULES;
    while ((granule = bitmap_next(spilled, granule, end)) < end && list->count < count) {
        bitmap_clear(spilled, granule);
        list->words[list->count++] = granule << GRANULE_SHIFT;
    }
    return granule == end;
}

void spill_take(struct spill *spill, const struct side_tables *tables, struct word_list *list, size_t count)
{
    size_t region = FIRST_REGION;
    while (list->count < count && (region = bitmap_next(spill->regions, region, END_REGION)) < END_REGION) {
        if (take_from_region(tables->spilled, region, list, count))
            bitmap_clear(spill->regions, region);
    }
}

void spill_reset(struct spill *spill, const struct side_tables *tables)
{
    if (!spill->is_used)
        return;
    side_tables_discard_spilled(tables);
    *spill = (struct spill){0};
}
