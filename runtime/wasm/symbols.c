#include "runtime/wasm/symbols.h"

#include <sys/auxv.h>

static uint64_t mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t secret[2];

__attribute__((constructor)) static void read_secret(void)
{
    memcpy(secret, (const void *)getauxval(AT_RANDOM), sizeof secret);
}

/* Keyed by the process's random bytes, so that a module cannot choose names that collide. */
static uint32_t hash_of(struct bytes key)
{
    uint64_t hash = hash_combine(secret[0], key.size), word = 0;
    size_t at = 0;
    for (; at + sizeof word <= key.size; at += sizeof word) {
        memcpy(&word, key.data + at, sizeof word);
        hash = mix(hash ^ word, secret[1] | 1);
    }
    for (word = 0; at < key.size; at++)
        word = word << 8 | key.data[at];
    return (uint32_t)hash_combine(mix(hash ^ word, secret[1] | 1), 0);
}

struct symbol *symbols_find(const struct symbols *symbols, struct bytes key)
{
    if (symbols->count == 0)
        return NULL;
    uint32_t hash = hash_of(key);
    for (uint32_t at = hash;; at++) {
        struct symbol *slot = &symbols->slots[at & (symbols->capacity - 1)];
        if (!slot->data)
            return NULL;
        if (slot->hash == hash && bytes_equal(key, (struct bytes){slot->data, slot->size}))
            return slot;
    }
}

static struct symbol *place(struct symbols *symbols, struct symbol symbol)
{
    uint32_t mask = symbols->capacity - 1, at = symbol.hash & mask;
    while (symbols->slots[at].data)
        at = (at + 1) & mask;
    symbols->slots[at] = symbol;
    symbols->count++;
    return &symbols->slots[at];
}

static void grow(struct symbols *symbols, struct arena *arena)
{
    struct symbols larger = {.capacity = MAX(symbols->capacity * 2, 8)};
    larger.slots = ARENA_ARRAY(arena, struct symbol, larger.capacity);
    for (uint32_t i = 0; i < symbols->capacity; i++)
        if (symbols->slots[i].data)
            place(&larger, symbols->slots[i]);
    *symbols = larger;
}

struct symbol *symbols_add(struct symbols *symbols, struct arena *arena, struct bytes key, uint32_t value)
{
    if (symbols->count >= symbols->capacity / 4 * 3)
        grow(symbols, arena);
    const uint8_t *data = key.size ? key.data : (const uint8_t *)"";
    return place(symbols, (struct symbol){data, (uint32_t)key.size, hash_of(key), value});
}
