#include "runtime/heap/address_space.h"

#include "runtime/heap/card_table.h"

#include <errno.h>
#include <sys/mman.h>

#define LOW_SIZE ((size_t)HEAP_END - STATIC_SPACE_START)
#define RESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* A heap that stays below this is never given huge pages, so a small tenant holds only what it touches. */
#define SMALL_HEAP_SIZE (2 * MIB)
/* The tables grow by this much of the heap at a time, which is a whole page of each on any system. */
#define TABLES_STEP (16 * MIB)

/* Each table has one byte for 2^shift bytes of addresses. */
enum { SLOTS_SCALE = SLOT_SHIFT + 3, MARKS_SCALE = GRANULE_SHIFT + 3, DESTINATIONS_SCALE = BLOCK_SHIFT - 2 };

#define TABLE_SIZE(scale) (4 * GIB >> (scale))
#define TABLES_SIZE (TABLE_SIZE(SLOTS_SCALE) + 2 * TABLE_SIZE(MARKS_SCALE) + TABLE_SIZE(DESTINATIONS_SCALE))

static bool reserve_low_addresses(void)
{
    void *start = low_pointer(STATIC_SPACE_START);
    void *mapped = mmap(start, LOW_SIZE, PROT_NONE, RESERVED | MAP_FIXED_NOREPLACE, -1, 0);
    if (mapped == MAP_FAILED)
        return false;
    if (mapped != start || !pages_open(ATTR_TABLE_START, LARGEST_PAGE_SIZE)) {
        munmap(mapped, LOW_SIZE);
        return false;
    }
    madvise(start, HEAP_START + SMALL_HEAP_SIZE - STATIC_SPACE_START, MADV_NOHUGEPAGE);
    madvise(low_pointer(HEAP_START + SMALL_HEAP_SIZE), HEAP_END - HEAP_START - SMALL_HEAP_SIZE, MADV_HUGEPAGE);
    return true;
}

bool address_space_open(struct side_tables *tables, struct fault *fault)
{
    char *memory = mmap(NULL, TABLES_SIZE, PROT_NONE, RESERVED, -1, 0);
    if (memory == MAP_FAILED)
        return fault_out_of_memory(fault);
    if (!reserve_low_addresses()) {
        fault_set(fault, FAULT_INTERNAL, "cannot reserve the low 4 GiB of addresses for the heap: %s", strerror(errno));
        munmap(memory, TABLES_SIZE);
        return false;
    }
    tables->slots = (uint64_t *)memory;
    tables->marks = (uint64_t *)(memory + TABLE_SIZE(SLOTS_SCALE));
    tables->overflow = (uint64_t *)((char *)tables->marks + TABLE_SIZE(MARKS_SCALE));
    tables->destinations = (uint32_t *)((char *)tables->overflow + TABLE_SIZE(MARKS_SCALE));
    tables->end = HEAP_START;
    return true;
}

void address_space_close(struct side_tables *tables)
{
    munmap(low_pointer(STATIC_SPACE_START), LOW_SIZE);
    munmap(tables->slots, TABLES_SIZE);
}

static bool table_open(void *table, unsigned scale, uint32_t from, uint32_t to)
{
    return mprotect((char *)table + (from >> scale), (to - from) >> scale, PROT_READ | PROT_WRITE) == 0;
}

static void table_discard(void *table, unsigned scale, uint32_t address, size_t size)
{
    /* Where pages are larger than a region's part of the table, they are shared and have to stay. */
    uintptr_t start = align_up((uintptr_t)table + (address >> scale), LARGEST_PAGE_SIZE);
    uintptr_t end = ((uintptr_t)table + ((address + size) >> scale)) & ~(uintptr_t)(LARGEST_PAGE_SIZE - 1);
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

bool side_tables_extend(struct side_tables *tables, uint32_t end)
{
    if (end <= tables->end)
        return true;
    end = align_up(end, TABLES_STEP);
    if (!table_open(low_pointer(CARD_TABLE_START), CARD_SHIFT, tables->end, end) ||
        !table_open(tables->slots, SLOTS_SCALE, tables->end, end) ||
        !table_open(tables->marks, MARKS_SCALE, tables->end, end) ||
        !table_open(tables->overflow, MARKS_SCALE, tables->end, end) ||
        !table_open(tables->destinations, DESTINATIONS_SCALE, tables->end, end))
        return false;
    tables->end = end;
    return true;
}

void side_tables_discard(const struct side_tables *tables, uint32_t address, size_t size)
{
    table_discard(low_pointer(CARD_TABLE_START), CARD_SHIFT, address, size);
    table_discard(tables->slots, SLOTS_SCALE, address, size);
    table_discard(tables->marks, MARKS_SCALE, address, size);
}

void side_tables_discard_overflow(const struct side_tables *tables)
{
    madvise(tables->overflow, TABLE_SIZE(MARKS_SCALE), MADV_DONTNEED);
}

void side_tables_discard_destinations(const struct side_tables *tables)
{
    madvise(tables->destinations, TABLE_SIZE(DESTINATIONS_SCALE), MADV_DONTNEED);
}

bool pages_open(uint32_t address, size_t size)
{
    return mprotect(low_pointer(address), size, PROT_READ | PROT_WRITE) == 0;
}

void pages_populate(uint32_t address, size_t size)
{
    madvise(low_pointer(address), size, MADV_POPULATE_WRITE);
}

void pages_discard(uint32_t address, size_t size)
{
    madvise(low_pointer(address), size, MADV_DONTNEED);
}

void pages_close(uint32_t address, size_t size)
{
    pages_discard(address, size);
    mprotect(low_pointer(address), size, PROT_NONE);
}
