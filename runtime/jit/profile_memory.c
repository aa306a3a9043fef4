#include "runtime/jit/profile_memory.h"

#include "runtime/jit/state.h"

enum { SMALLEST_BLOCK = 128, LARGEST_SHARED_BLOCK = 2 * KIB };

struct profile_block {
    struct profile_block *next;
    size_t size;
    uint8_t bytes[];
};

static struct profile_block *take_abandoned(struct module_code *owner, size_t size)
{
    pthread_mutex_lock(&owner->jit->lock);
    struct profile_block **link = &owner->abandoned_blocks;
    while (*link && (*link)->size < size)
        link = &(*link)->next;
    struct profile_block *block = *link;
    if (block)
        *link = block->next;
    pthread_mutex_unlock(&owner->jit->lock);
    if (block)
        memset(block->bytes, 0, block->size);
    return block;
}

static bool add_block(struct profile_memory *memory, size_t needed)
{
    size_t size = MAX(needed, memory->blocks ? MIN(2 * memory->blocks->size, LARGEST_SHARED_BLOCK) : SMALLEST_BLOCK);
    struct profile_block *block = take_abandoned(memory->module->code, size);
    if (!block) {
        block = static_alloc(&memory->module->code->profiles, sizeof *block + size, _Alignof(struct profile_block));
        if (!block)
            return false;
        block->size = size;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    memory->next = block->bytes;
    memory->end = block->bytes + block->size;
    return true;
}

void *profile_memory_alloc(struct profile_memory *memory, size_t size)
{
    size = align_up(size, sizeof(void *));
    if (size > (size_t)(memory->end - memory->next) && !add_block(memory, size))
        return NULL;
    memory->next += size;
    return memory->next - size;
}

/* This reverses the list, so that another try finds the blocks in the order in which it asks for them. */
void profile_memory_abandon(struct profile_memory *memory)
{
    struct module_code *owner = memory->module->code;
    pthread_mutex_lock(&owner->jit->lock);
    for (struct profile_block *block = memory->blocks, *next; block; block = next) {
        next = block->next;
        block->next = owner->abandoned_blocks;
        owner->abandoned_blocks = block;
    }
    pthread_mutex_unlock(&owner->jit->lock);
    *memory = (struct profile_memory){.module = memory->module};
}
