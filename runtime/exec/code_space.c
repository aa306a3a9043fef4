/* Arenas take chunks of whole units from the space, and place code in them by granules. A sparse table names the owner
 * of each granule, so that a return address leads to its code in one load. */
#include "runtime/exec/code_space.h"

#include "arch/masm.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SPACE_SIZE = 1 << 30, /* Every call within it is near. */
    GRANULE = 64,
    UNIT = MAX(16 * KIB, LARGEST_PAGE_SIZE),
    UNIT_COUNT = SPACE_SIZE / UNIT,
    LARGEST_SHARED_CHUNK = 256 * KIB,
};

#define OWNERS_SIZE (SPACE_SIZE / GRANULE * sizeof(struct code *))

static_assert(GRANULE % MASM_CODE_ALIGNMENT == 0, "code starts on a granule");

struct code_chunk {
    struct code_chunk *next;
    uint32_t offset, size;
};

static struct {
    uint8_t *executable;
    uint8_t *writable; /* Only for perf. Otherwise the code is written through `file`. */
    const struct code *_Atomic *owners;
    uint32_t first_free; /* No unit below this is free. */
    uint64_t used[UNIT_COUNT / 64];
} space;

static int file = -1;

/* Guards the units, and every arena. */
static pthread_mutex_t space_lock = PTHREAD_MUTEX_INITIALIZER;

static void *mapped(void *memory)
{
    return memory == MAP_FAILED ? NULL : memory;
}

/* RLIMIT_DATA does not count what is shared. */
static void *map_sparse(size_t size)
{
    return mapped(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

/* A private mapping shows what is written to its file, and no change of its protection can make it a way to write
 * there. */
static bool map_memfd(void)
{
    file = memfd_create("tenure-code", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, SPACE_SIZE) == 0)
        space.executable = mapped(mmap(NULL, SPACE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_NORESERVE, file, 0));
    return space.executable;
}

/* Remapping none of a shared mapping gives a second view of it. */
static bool map_anonymous(void)
{
    space.writable = map_sparse(SPACE_SIZE);
    space.executable = space.writable ? mapped(mremap(space.writable, 0, SPACE_SIZE, MREMAP_MAYMOVE)) : NULL;
    return space.executable && mprotect(space.executable, SPACE_SIZE, PROT_READ | PROT_EXEC) == 0;
}

bool code_space_open(bool for_perf, struct fault *fault)
{
    space.owners = map_sparse(OWNERS_SIZE);
    if (space.owners && (for_perf ? map_anonymous() : map_memfd()))
        return true;
    fault_set(fault, FAULT_INTERNAL, "cannot map memory for machine code: %s", strerror(errno));
    code_space_close();
    return false;
}

void code_space_close(void)
{
    if (space.owners)
        munmap((void *)space.owners, OWNERS_SIZE);
    if (space.writable)
        munmap(space.writable, SPACE_SIZE);
    if (space.executable)
        munmap(space.executable, SPACE_SIZE);
    if (file >= 0)
        close(file);
    space.owners = NULL;
    space.writable = space.executable = NULL;
    file = -1;
}

int code_space_descriptor(void)
{
    return file;
}

static bool store(uint32_t offset, const void *bytes, uint32_t size)
{
    if (!space.writable)
        return pwrite(file, bytes, size, offset) == (ssize_t)size;
    memcpy(space.writable + offset, bytes, size);
    return true;
}

static void erase(const struct code_chunk *chunk)
{
    if (space.writable)
        madvise(space.writable + chunk->offset, chunk->size, MADV_REMOVE);
    else
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, chunk->offset, chunk->size);
}

static bool unit_is_used(uint32_t unit)
{
    return space.used[unit / 64] >> (unit % 64) & 1;
}

static void flip_units(const struct code_chunk *chunk)
{
    uint32_t first = chunk->offset / UNIT;
    for (uint32_t unit = first; unit < first + chunk->size / UNIT; unit++)
        space.used[unit / 64] ^= (uint64_t)1 << (unit % 64);
    space.first_free = MIN(space.first_free, first);
    while (space.first_free < UNIT_COUNT && unit_is_used(space.first_free))
        space.first_free++;
}

static bool find_free_units(uint32_t size, uint32_t *offset)
{
    uint32_t run = 0;
    for (uint32_t unit = space.first_free; unit < UNIT_COUNT; unit++) {
        run = unit_is_used(unit) ? 0 : run + UNIT;
        if (run == size) {
            *offset = (unit + 1) * UNIT - size;
            return true;
        }
    }
    return false;
}

static bool add_chunk(struct code_arena *arena, uint32_t needed)
{
    uint32_t size = (uint32_t)align_up(MAX(needed, MIN(arena->size / 2, LARGEST_SHARED_CHUNK)), UNIT);
    struct code_chunk *chunk = budget_alloc(arena->budget, sizeof *chunk);
    if (!chunk || !find_free_units(size, &chunk->offset) || !budget_charge(arena->budget, size)) {
        budget_free(chunk);
        return false;
    }
    chunk->size = size;
    chunk->next = arena->chunks;
    flip_units(chunk);
    arena->chunks = chunk;
    arena->next = chunk->offset;
    arena->end = chunk->offset + size;
    arena->size += size;
    return true;
}

static void set_owner(uint32_t offset, uint32_t size, const struct code *code)
{
    for (uint32_t granule = offset / GRANULE; granule < (offset + size) / GRANULE; granule++)
        atomic_store_explicit(&space.owners[granule], code, memory_order_release);
}

/* One byte more, for the return address of a call that ends the code. */
static uint32_t room_for(const struct code *code)
{
    return (uint32_t)align_up(code->size + 1, GRANULE);
}

bool code_arena_place(struct code_arena *arena, struct code *code)
{
    uint32_t size = room_for(code);
    pthread_mutex_lock(&space_lock);
    bool has_room = size <= arena->end - arena->next || add_chunk(arena, size);
    if (has_room) {
        code->start = space.executable + arena->next;
        arena->next += size;
    }
    pthread_mutex_unlock(&space_lock);
    return has_room;
}

bool code_space_publish(const struct code *code, const void *bytes)
{
    uint32_t offset = (uint32_t)(code->start - space.executable);
    if (!store(offset, bytes, code->size))
        return false;
    set_owner(offset, room_for(code), code);
    target_publish_code(code->start, code->size);
    return true;
}

void code_arena_close(struct code_arena *arena)
{
    pthread_mutex_lock(&space_lock);
    for (struct code_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        set_owner(chunk->offset, chunk->size, NULL);
        erase(chunk);
        flip_units(chunk);
        budget_free(chunk);
    }
    pthread_mutex_unlock(&space_lock);
    budget_release(arena->budget, arena->size);
    *arena = (struct code_arena){.budget = arena->budget};
}

const struct code *code_space_find(uintptr_t pc)
{
    uintptr_t offset = pc - (uintptr_t)space.executable;
    if (!space.executable || offset >= SPACE_SIZE)
        return NULL;
    return atomic_load_explicit(&space.owners[offset / GRANULE], memory_order_acquire);
}
