#include "runtime/jit/optimizer/ir/map.h"

static struct map_entry *find(const struct map *map, uint64_t key)
{
    uint32_t mask = map->capacity - 1;
    for (uint32_t i = (uint32_t)hash_combine(0, key) & mask;; i = (i + 1) & mask) {
        if (map->entries[i].key == key || !map->entries[i].key)
            return &map->entries[i];
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 64;
    map->entries = ARENA_ARRAY(arena, struct map_entry, map->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].key)
            *find(map, old.entries[i].key) = old.entries[i];
    }
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

void **map_place(struct arena *arena, struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    struct map_entry *entry = find(map, key);
    map->count += !entry->key;
    entry->key = key;
    return &entry->value;
}
