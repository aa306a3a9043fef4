/* heap: a map of a tenant's regions, its live objects by type, and what retains them. */
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/memory_use.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"

#include <ctype.h>

enum { USUAL_TYPES = 20, USUAL_MAP_LINES = 16, MAP_MARGIN = 8, WIDEST_MAP = 128, NARROWEST_MAP = 8 };

typedef Tenure__V1__InspectHeapResponse heap_report;

/* The space's initial, in upper case if at least half of the region is live. */
static char mark_of(const heap_report *heap, const Tenure__V1__HeapRegion *region)
{
    if (region->pinned)
        return 'P';
    if (!islower((unsigned char)region->space[0]))
        return '?';
    return (uint64_t)region->live_bytes * 2 >= heap->region_bytes ? (char)toupper(region->space[0]) : region->space[0];
}

/* Where one cell stands for several regions, it shows the one with the most live bytes. */
static void print_map(struct cli *cli, const heap_report *heap)
{
    size_t first = SIZE_MAX, last = 0;
    for (size_t i = 0; i < heap->n_regions; i++) {
        first = MIN(first, heap->regions[i]->index);
        last = MAX(last, heap->regions[i]->index);
    }
    size_t width = MIN(MAX(text_width(), MAP_MARGIN + NARROWEST_MAP) - MAP_MARGIN, WIDEST_MAP) & ~(size_t)7;
    size_t per_cell = cli_flag(cli, FLAG_ALL) ? 1 : (last - first) / (width * USUAL_MAP_LINES) + 1;
    size_t count = (last - first) / per_cell + 1;
    const Tenure__V1__HeapRegion **cells = ARENA_ARRAY(&cli->arena, const Tenure__V1__HeapRegion *, count);
    for (size_t i = 0; i < heap->n_regions; i++) {
        const Tenure__V1__HeapRegion **cell = &cells[(heap->regions[i]->index - first) / per_cell];
        if (!*cell || heap->regions[i]->live_bytes > (*cell)->live_bytes)
            *cell = heap->regions[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (i % width == 0)
            printf("\n%*zu ", MAP_MARGIN - 2, first + i * per_cell);
        putchar(cells[i] ? mark_of(heap, cells[i]) : '.');
    }
    puts("\n");
    text_print_wrapped(arena_format(&cli->arena,
                                    "Each mark is %s: e eden, s survivor, o old, h humongous, P pinned, . free. "
                                    "Upper case was at least half live at the last marking.",
                                    figure_size(per_cell * heap->region_bytes).text),
                       0);
}

static void print_spaces(struct cli *cli, const heap_report *heap)
{
    static const char *const spaces[] = {"eden", "survivor", "old", "humongous"};
    struct table table = TABLE_OPEN(&cli->arena, "SPACE", ">REGIONS", ">USED", ">LIVE AT MOST");
    for (size_t space = 0; space < COUNT_OF(spaces); space++) {
        uint64_t regions = 0, used = 0, live = 0;
        for (size_t i = 0; i < heap->n_regions; i++) {
            if (strcmp(heap->regions[i]->space, spaces[space]) == 0) {
                regions++;
                used += heap->regions[i]->used_bytes;
                live += heap->regions[i]->live_bytes;
            }
        }
        TABLE_ROW(&table, spaces[space], figure_number(regions).text, figure_size(used).text, figure_size(live).text);
    }
    table_print(&table);
}

static void print_types(struct cli *cli, const heap_report *heap)
{
    uint64_t total = 0;
    for (size_t i = 0; i < heap->n_types; i++)
        total += heap->types[i]->bytes;
    if (!total)
        return;
    size_t shown = cli_flag(cli, FLAG_ALL) ? heap->n_types : MIN(heap->n_types, USUAL_TYPES);
    struct table table = TABLE_OPEN(&cli->arena, ">BYTES", ">SHARE", ">OBJECTS", "TYPE");
    for (size_t i = 0; i < shown; i++) {
        const Tenure__V1__HeapType *type = heap->types[i];
        TABLE_ROW(&table, figure_size(type->bytes).text, figure_percent((double)type->bytes / (double)total).text,
                  figure_number(type->objects).text, type->name);
    }
    putchar('\n');
    table_print_fitted(&table);
    if (shown < heap->n_types)
        printf("--all lists %zu more.\n", heap->n_types - shown);
}

static void print_retainers(const heap_report *heap, const char *type)
{
    if (!heap->n_retainers)
        text_line(stdout, "No live object is of type %s.", type);
    for (size_t i = 0; i < heap->n_retainers; i++) {
        const Tenure__V1__RetainerPath *path = heap->retainers[i];
        printf("%s%s kept alive by\n", i ? "\n" : "", figure_number(path->objects).text);
        for (size_t step = 0; step < path->n_steps; step++)
            text_line(stdout, "  %s%s", step ? "-> " : "", path->steps[step]);
    }
}

void command_heap(struct cli *cli)
{
    Tenure__V1__InspectHeapRequest request = TENURE__V1__INSPECT_HEAP_REQUEST__INIT;
    char *type = cli_flag(cli, FLAG_RETAINERS);
    if (type)
        request.retainers_of = type;
    heap_report *heap = cli_call(cli, "InspectHeap", &request.base);
    if (json_handles(cli, &heap->base))
        return;
    if (type) {
        print_retainers(heap, type);
        return;
    }
    if (heap->n_regions) {
        print_spaces(cli, heap);
        print_map(cli, heap);
        print_types(cli, heap);
    } else {
        puts("The heap is empty.");
    }
    memory_use_print(&cli->arena, heap->memory);
}
