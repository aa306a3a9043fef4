/* Writing a linear memory, as the runs of bytes in which it differs from what restoring would have by then. */
#include "runtime/exec/runtime.h"
#include "runtime/snapshot/writer.h"

enum {
    BLOCK = 4 * KIB,
    LONGEST_GAP = 8,            /* Fewer equal bytes than this cost less inside a run than between two. */
    LONGEST_WHILE_MANAGED = 64, /* Pages. For more, pauses are let go on. */
};

struct differ {
    struct writer *writer;
    uint32_t index;
    bool has_entry;
    uint64_t end; /* Of the last run. */
};

static void open_entry(struct differ *differ)
{
    if (differ->has_entry)
        return;
    struct writer *writer = differ->writer;
    put_named_entry(writer, ENTRY_MEMORY, WASM_KIND_MEMORY, differ->index);
    codec_put_varint(writer->entries, instance_memory(writer->instance, differ->index)->size >> MEMORY_PAGE_SHIFT);
    differ->has_entry = true;
}

static void put_run(struct differ *differ, uint64_t offset, const uint8_t *bytes, size_t size)
{
    struct buffer *out = differ->writer->entries;
    open_entry(differ);
    codec_put_varint(out, size);
    codec_put_varint(out, offset - differ->end);
    buffer_append(out, bytes, size);
    differ->end = offset + size;
}

static uint64_t difference_at(const uint8_t *now, const uint8_t *before, size_t at)
{
    uint64_t a, b;
    memcpy(&a, now + at, sizeof a);
    memcpy(&b, before + at, sizeof b);
    return a ^ b;
}

/* A run is made of words that differ, less the equal bytes at its two ends. */
static bool put_differences(void *context, size_t offset, const uint8_t *now, const uint8_t *before, size_t size)
{
    static_assert(LONGEST_GAP == sizeof(uint64_t), "an equal word ends a run");
    if (memcmp(now, before, size) == 0)
        return false;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t first = difference_at(now, before, at), last = first;
        if (!first)
            continue;
        size_t start = at + __builtin_ctzll(first) / 8;
        for (uint64_t next; at + sizeof next < size && (next = difference_at(now, before, at + sizeof next));) {
            last = next;
            at += sizeof next;
        }
        put_run(context, offset + start, now + start, at + sizeof last - __builtin_clzll(last) / 8 - start);
    }
    return true;
}

static void put_all_but_zeros(struct differ *differ, const struct memory *memory, uint64_t start)
{
    static const uint8_t zeros[BLOCK];
    for (uint64_t offset = start; offset < memory->size; offset += BLOCK)
        put_differences(differ, offset, memory->base + offset, zeros, BLOCK);
}

/* The twins stand in for a new instance's memory. */
static bool put_whole(struct differ *differ, const struct memory *memory, struct dirty_pages *pages)
{
    const struct module *module = differ->writer->module;
    if (!dirty_pages_reset(pages))
        return false;
    uint64_t data_end = module->instance_layout->data_positions
                            ? align_up(initial_data_place(module, differ->index, pages->twins), BLOCK)
                            : 0;
    if (data_end)
        put_named_entry(differ->writer, ENTRY_INITIAL_DATA, WASM_KIND_MEMORY, differ->index);
    open_entry(differ);
    for (uint64_t offset = 0; offset < data_end; offset += BLOCK)
        put_differences(differ, offset, memory->base + offset, pages->twins + offset, BLOCK);
    put_all_but_zeros(differ, memory, data_end);
    return dirty_pages_reset(pages);
}

static bool put_changes(struct differ *differ, const struct memory *memory, struct dirty_pages *pages)
{
    if (memory->size > pages->size)
        open_entry(differ);
    bool succeeded = dirty_pages_collect(pages, put_differences, differ);
    put_all_but_zeros(differ, memory, pages->size);
    return succeeded;
}

void save_memory(struct writer *writer, uint32_t index)
{
    const struct memory *memory = instance_memory(writer->instance, index);
    struct dirty_pages *pages = &writer->log->memories[index];
    struct differ differ = {writer, index};
    if (!memory_reserve_watch(writer->thread, writer->instance, index)) {
        writer->lacks_memory = true;
        return;
    }
    bool is_long = writer->is_image || memory->size > pages->size || pages->open_count > LONGEST_WHILE_MANAGED;
    if (is_long)
        vm_block(writer->thread);
    bool succeeded = (writer->is_image ? put_whole : put_changes)(&differ, memory, pages);
    writer->lacks_memory |= !succeeded || !dirty_pages_watch(pages);
    if (is_long)
        vm_unblock(writer->thread);
    if (differ.has_entry)
        codec_put_varint(writer->entries, 0);
}

bool memory_reserve_watch(struct thread *thread, struct instance *instance, uint32_t index)
{
    const struct memory *memory = instance_memory(instance, index);
    struct dirty_pages *pages = &instance_changes(instance)->memories[index];
    struct budget *account = &thread->vm->accounts[MEMORY_INSTANCES];
    pages->allowance = thread->vm->budget.limit / CHANGE_LOG_SHARE / instance->module->wasm->memory_count;
    if (dirty_pages_reserve(pages, account, memory->base, memory->size))
        return true;
    /* The lists take under a 512th of what they cover. */
    heap_demand_room(&thread->mutator, memory->size / 512);
    return dirty_pages_reserve(pages, account, memory->base, memory->size);
}
