/* Arenas take chunks of whole units from the space, and place code in them by granules. A table after the code, in the
 * same sparse file, names the owner of each granule, so that a return address leads to its code in one load. */
#include "runtime/exec/code_space.h"

#include "arch/masm.h"

#include <errno.h>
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

#define FILE_SIZE (SPACE_SIZE + SPACE_SIZE / GRANULE * sizeof(struct code *))

static_assert(GRANULE % MASM_CODE_ALIGNMENT == 0, "code starts on a granule");

struct code_chunk {
    struct code_chunk *next;
    uint32_t offset, size;
};

static struct {
    uint8_t *writable, *executable;
    const struct code *_Atomic *owners;
    uint32_t first_free; /* No unit below this is free. */
    uint64_t used[UNIT_COUNT / 64];
} space;

/* Guards the units, and every arena. */
static pthread_mutex_t space_lock = PTHREAD_MUTEX_INITIALIZER;

static uint8_t *mapped(void *memory)
{
    return memory == MAP_FAILED ? NULL : memory;
}

static bool map_memfd(void)
{
    int fd = memfd_create("tenure-code", MFD_CLOEXEC);
    if (fd < 0)
        return false;
    if (ftruncate(fd, FILE_SIZE) == 0) {
        space.writable = mapped(mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0));
        space.executable = mapped(mmap(NULL, SPACE_SIZE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_NORESERVE, fd, 0));
    }
    close(fd);
    return space.writable && space.executable;
}

/* Remapping none of a shared mapping gives a second view of it. */
static bool map_anonymous(void)
{
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
    space.writable = mapped(mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0));
    space.executable = space.writable ? mapped(mremap(space.writable, 0, SPACE_SIZE, MREMAP_MAYMOVE)) : NULL;
    return space.executable && mprotect(space.executable, SPACE_SIZE, PROT_READ | PROT_EXEC) == 0;
}

bool code_space_open(bool for_perf, struct fault *fault)
{
    if (!(for_perf ? map_anonymous() : map_memfd())) {
        fault_set(fault, FAULT_INTERNAL, "cannot map memory for machine code: %s", strerror(errno));
        code_space_close();
        return false;
    }
    space.owners = (const struct code *_Atomic *)(space.writable + SPACE_SIZE);
    return true;
}

void code_space_close(void)
{
    if (space.writable)
        munmap(space.writable, FILE_SIZE);
    if (space.executable)
        munmap(space.executable, SPACE_SIZE);
    space.writable = space.executable = NULL;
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

void *code_arena_place(struct code_arena *arena, struct code *code)
{
    /* One byte more, for the return address of a call that ends the code. */
    uint32_t size = (uint32_t)align_up(code->size + 1, GRANULE);
    void *writable = NULL;
    pthread_mutex_lock(&space_lock);
    if (size <= arena->end - arena->next || add_chunk(arena, size)) {
        writable = space.writable + arena->next;
        code->start = space.executable + arena->next;
        set_owner(arena->next, size, code);
        arena->next += size;
    }
    pthread_mutex_unlock(&space_lock);
    return writable;
}

void code_arena_close(struct code_arena *arena)
{
    pthread_mutex_lock(&space_lock);
    for (struct code_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        set_owner(chunk->offset, chunk->size, NULL);
        madvise(space.writable + chunk->offset, chunk->size, MADV_REMOVE);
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
