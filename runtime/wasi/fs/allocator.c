#include "runtime/wasi/fs/allocator.h"

static bool make_room(struct fs_allocator *allocator, size_t size)
{
    return allocator->make_room && allocator->make_room(allocator->context, size);
}

void *fs_allocate(struct fs_allocator *allocator, size_t size)
{
    void *memory = budget_alloc(&allocator->account, size);
    if (!memory && make_room(allocator, size))
        memory = budget_alloc(&allocator->account, size);
    return memory;
}

void *fs_allocate_if_spare(struct fs_allocator *allocator, size_t size)
{
    size_t needed = size + allocator->headroom;
    if (budget_available(&allocator->account) < needed && !make_room(allocator, needed))
        return NULL;
    return fs_allocate(allocator, size);
}

void *fs_enlarge(struct fs_allocator *allocator, void *memory, size_t size, size_t new_size)
{
    void *larger = fs_allocate(allocator, new_size);
    if (larger && memory) {
        memcpy(larger, memory, size);
        budget_free(memory);
    }
    return larger;
}
