/* Reads the counters that baseline code keeps. */
#include "runtime/jit/profile.h"

#include <stdlib.h>

static int compare_offset(const void *offset, const void *site)
{
    uint32_t first = *(const uint32_t *)offset, second = ((const struct profile_site *)site)->offset;
    return (first > second) - (first < second);
}

static const struct profile_site *find_site(const struct profile *profile, uint32_t offset)
{
    if (!profile || profile->site_count == 0)
        return NULL;
    return bsearch(&offset, profile->sites, profile->site_count, sizeof *profile->sites, compare_offset);
}

static uint32_t site_word(const struct profile_site *site, uint32_t index)
{
    const _Atomic uint32_t *words = low_pointer(site->counters);
    return atomic_load_explicit(&words[index], memory_order_relaxed);
}

uint32_t profile_entries(const struct profile *profile)
{
    return profile ? profile->entries : 0;
}

uint32_t profile_count(const struct profile *profile, uint32_t offset)
{
    const struct profile_site *site = find_site(profile, offset);
    if (!site)
        return 0;
    if (site->kind != PROFILE_VALUE)
        return site_word(site, 0);
    struct value_profile values = profile_values(profile, offset);
    uint32_t count = values.others;
    for (unsigned i = 0; i < PROFILE_VALUES; i++)
        count += values.seen[i].count;
    return count;
}

struct branch_profile profile_branch(const struct profile *profile, uint32_t offset)
{
    const struct profile_site *site = find_site(profile, offset);
    if (!site || (site->kind != PROFILE_BRANCH && site->kind != PROFILE_IF))
        return (struct branch_profile){0};
    uint32_t went_on = site_word(site, 1), reached = site_word(site, 0);
    uint32_t jumped = reached > went_on ? reached - went_on : 0;
    return site->kind == PROFILE_IF ? (struct branch_profile){went_on, jumped}
                                    : (struct branch_profile){jumped, went_on};
}

uint32_t profile_table_entry(const struct profile *profile, uint32_t offset, uint32_t entry)
{
    const struct profile_site *site = find_site(profile, offset);
    return site && site->kind == PROFILE_TABLE ? site_word(site, entry) : 0;
}

struct value_profile profile_values(const struct profile *profile, uint32_t offset)
{
    const struct profile_site *site = find_site(profile, offset);
    struct value_profile sorted = {0};
    if (!site || site->kind != PROFILE_VALUE)
        return sorted;
    sorted.others = site_word(site, 2 * PROFILE_VALUES);
    for (unsigned i = 0; i < PROFILE_VALUES; i++) {
        uint32_t value = site_word(site, 2 * i), count = site_word(site, 2 * i + 1);
        if (value == 0)
            break;
        unsigned place = i;
        for (; place > 0 && sorted.seen[place - 1].count < count; place--)
            sorted.seen[place] = sorted.seen[place - 1];
        sorted.seen[place].value = value;
        sorted.seen[place].count = count;
    }
    return sorted;
}

const void *profile_baseline_entry(const struct profile *profile, uint32_t offset)
{
    const struct profile_site *site = find_site(profile, offset);
    if (!site || site->kind != PROFILE_LOOP)
        return NULL;
    return ((const struct loop_profile *)low_pointer(site->counters))->baseline_entry;
}
