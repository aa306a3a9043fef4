#include "runtime/wasi/resource_table.h"

/* As in the canonical ABI. */
#define MOST_HANDLES (UINT32_C(1) << 28)

void resource_table_open(struct resource_table *table, struct budget *budget)
{
    table->budget = budget;
    table->entries = table->inline_entries;
    table->size = 0;
    table->capacity = INLINE_RESOURCES;
    table->first_free = NO_HANDLE;
}

static void free_entries(struct resource_table *table)
{
    if (table->entries != table->inline_entries)
        budget_free(table->entries);
}

void resource_table_close(struct resource_table *table)
{
    for (uint32_t handle = 0; handle < table->size; handle++)
        resource_table_remove(table, handle);
    free_entries(table);
}

static bool grow(struct resource_table *table)
{
    if (table->capacity == MOST_HANDLES)
        return false;
    struct resource *entries = budget_alloc(table->budget, sizeof *entries * 2 * table->capacity);
    if (!entries)
        return false;
    memcpy(entries, table->entries, table->size * sizeof *entries);
    free_entries(table);
    table->entries = entries;
    table->capacity *= 2;
    return true;
}

static uint32_t take_entry(struct resource_table *table)
{
    uint32_t handle = table->first_free;
    if (handle != NO_HANDLE) {
        table->first_free = table->entries[handle].next_free;
        return handle;
    }
    if (table->size == table->capacity && !grow(table))
        return NO_HANDLE;
    return table->size++;
}

uint32_t resource_table_add(struct resource_table *table, const struct resource_type *type, void *object)
{
    uint32_t handle = take_entry(table);
    if (handle != NO_HANDLE)
        table->entries[handle] = (struct resource){.type = type, .object = object};
    else if (type->drop)
        type->drop(object);
    return handle;
}

bool resource_table_remove(struct resource_table *table, uint32_t handle)
{
    struct resource *entry = resource_table_get(table, handle);
    if (!entry)
        return false;
    struct resource removed = *entry;
    *entry = (struct resource){.next_free = table->first_free};
    table->first_free = handle;
    if (removed.type->drop)
        removed.type->drop(removed.object);
    return true;
}

bool resource_table_move(struct resource_table *table, uint32_t from, uint32_t to)
{
    struct resource *source = resource_table_get(table, from), *destination = resource_table_get(table, to);
    if (!source || !destination)
        return false;
    struct resource replaced = *destination;
    *destination = *source;
    *source = replaced;
    return from == to || resource_table_remove(table, from);
}
