#include "client/vmctl/output/memory_use.h"

#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/table.h"

#include <stdio.h>
#include <stdlib.h>

typedef Tenure__V1__MemoryUse__BytesEntry holder;

static int larger_first(const void *first, const void *second)
{
    const holder *a = *(holder *const *)first, *b = *(holder *const *)second;
    return a->value == b->value ? strcmp(a->key, b->key) : a->value > b->value ? -1 : 1;
}

static void add_row(struct table *table, const char *name, uint64_t bytes, uint64_t limit)
{
    TABLE_ROW(table, name, figure_size(bytes).text, figure_percent((double)bytes / (double)limit).text);
}

void memory_use_print(struct arena *arena, Tenure__V1__MemoryUse *use)
{
    if (!use || !use->limit_bytes)
        return;
    if (use->n_bytes)
        qsort(use->bytes, use->n_bytes, sizeof(holder *), larger_first);
    const char *share = arena_format(arena, ">OF %s", figure_size(use->limit_bytes).text);
    struct table table = TABLE_OPEN(arena, "MEMORY", ">BYTES", share);
    uint64_t total = 0;
    for (size_t i = 0; i < use->n_bytes && use->bytes[i]->value; i++) {
        add_row(&table, use->bytes[i]->key, use->bytes[i]->value, use->limit_bytes);
        total += use->bytes[i]->value;
    }
    add_row(&table, "total", total, use->limit_bytes);
    putchar('\n');
    table_print(&table);
}
