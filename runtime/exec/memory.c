/* Linear memories, and the builtins that work on them. */
#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/runtime.h"
#include "runtime/exec/storage.h"

bool memory_open(struct thread *thread, struct memory *memory, const struct wasm_memory *type, size_t prefix,
                 struct memory_image *image)
{
    const struct wasm_limits *limits = &type->limits;
    uint64_t max_pages = MIN(limits->maximum, MEMORY_MAX_PAGES);
    if (limits->minimum > max_pages)
        return thread_fail(thread, FAULT_LIMIT, "a memory is larger than the limit of %d pages", MEMORY_MAX_PAGES);
    uint64_t size = limits->minimum << MEMORY_PAGE_SHIFT;
    if (!vm_charge_to(thread, MEMORY_LINEAR, size))
        return thread_out_of_memory(thread);
    size_t span = MAX(MEMORY32_RESERVATION, (max_pages + 1) << MEMORY_PAGE_SHIFT);
    struct reservation *reservation = reservation_take(&thread->vm->reservations, prefix, span, size, image);
    if (!reservation) {
        vm_release(thread->vm, MEMORY_LINEAR, size);
        return thread_fail(thread, FAULT_OUT_OF_MEMORY, "out of memory: the system refused to map a linear memory");
    }
    *memory = (struct memory){reservation_memory(reservation), size, max_pages, limits->is_64, reservation};
    return true;
}

void memory_close(struct vm *vm, struct memory memory)
{
    if (!memory.reservation)
        return;
    reservation_return(&vm->reservations, memory.reservation);
    vm_release(vm, MEMORY_LINEAR, memory.size);
}

static bool extend(struct thread *thread, struct memory *memory, uint64_t added)
{
    if (!vm_charge_if_spare(thread, MEMORY_LINEAR, added))
        return false;
    if (!reservation_grow(&thread->vm->reservations, memory->reservation, memory->size + added)) {
        vm_release(thread->vm, MEMORY_LINEAR, added);
        return false;
    }
    memory->size += added;
    vm_publish_memory(thread->vm);
    return true;
}

uint64_t builtin_memory_grow(struct thread *thread, uint64_t pages, uint32_t index)
{
    struct memory *memory = instance_memory(thread->instance, index);
    uint64_t old_pages = memory->size >> MEMORY_PAGE_SHIFT;
    if (pages <= memory->max_pages - old_pages) {
        if (extend(thread, memory, pages << MEMORY_PAGE_SHIFT))
            return old_pages;
        thread->refused_growth = true;
    }
    return memory->is_64 ? UINT64_MAX : UINT32_MAX;
}

/* NULL after a trap. */
static inline uint8_t *find_range(struct thread *thread, uint32_t index, uint64_t at, uint64_t count)
{
    const struct memory *memory = instance_memory(thread->instance, index);
    if (LIKELY(range_fits(at, count, memory->size)))
        return memory->base + at;
    thread_trap(thread, TRAP_MEMORY_BOUNDS);
    return NULL;
}

void builtin_memory_fill(struct thread *thread, uint64_t at, uint32_t value, uint64_t count, uint32_t index)
{
    uint8_t *to = find_range(thread, index, at, count);
    if (to && count <= BULK_PIECE)
        memset(to, (uint8_t)value, count);
    else if (to)
        bulk_fill(thread, location_at(to), &(uint8_t){value}, count, BYTE_ELEMENTS);
}

void builtin_memory_copy(struct thread *thread, uint64_t at, uint64_t from, uint64_t count, uint32_t index,
                         uint32_t source_index)
{
    uint8_t *to = find_range(thread, index, at, count);
    const uint8_t *source = find_range(thread, source_index, from, count);
    if (!to || !source)
        return;
    if (count <= BULK_PIECE)
        memmove(to, source, count);
    else
        bulk_copy(thread, location_at(to), location_at(source), count, BYTE_ELEMENTS);
}

void builtin_memory_init(struct thread *thread, uint64_t at, uint32_t from, uint32_t count, uint32_t index,
                         uint32_t segment)
{
    struct bytes data = instance_data_segment(thread->instance, segment);
    uint8_t *to = find_range(thread, index, at, count);
    if (!range_fits(from, count, data.size))
        thread_trap(thread, TRAP_MEMORY_BOUNDS);
    else if (to && count)
        bulk_copy(thread, location_at(to), location_at(data.data + from), count, BYTE_ELEMENTS);
}

void builtin_data_drop(struct thread *thread, uint32_t segment)
{
    instance_drop_data_segment(thread->instance, segment);
}

uint32_t vm_exported_memory(const struct thread *thread)
{
    return thread->instance->module->exported_memory;
}

uint8_t *vm_memory(const struct thread *thread, uint32_t index, uint64_t *size)
{
    const struct instance *instance = thread->instance;
    const struct memory *memory =
        index < instance->module->wasm->memory_count ? instance_memory(instance, index) : NULL;
    *size = memory ? memory->size : 0;
    return memory ? memory->base : NULL;
}
