/* Writing a record, and choosing its kind. */
#include "runtime/exec/host_state.h"
#include "runtime/exec/runtime.h"
#include "runtime/snapshot.h"
#include "runtime/snapshot/writer.h"

enum {
    /* Changes are folded into an image once they outweigh it by this much, and by this fraction of the linear
     * memories, all of which an image has to look at. So folding adds a constant factor to the cost of a change. */
    FOLDING_SLACK = 4 * KIB,
    FOLDING_SHARE_OF_MEMORIES = 64,
    /* Restoring reads and allocates what is dead too. Above half of `memory`, that is held to this fraction of it. */
    DEAD_SHARE_OF_MEMORY = 16,
    /* A heap with any object in it needs some whole regions. A small `memory` sets aside only this fraction. */
    LEAST_HEAP = 2 * MIB,
    LEAST_HEAP_SHARE_OF_MEMORY = 4,
    KEPT_LOG_SIZE = 2 * KIB,
    WORN_ID = ID_LIMIT / 8,
};

static bool has_entries(const struct writer *writer)
{
    return writer->entries->size > writer->start + sizeof(struct record_header);
}

static bool put_host_state(struct writer *writer, enum entry_kind kind, struct host_state *state, struct fault *fault)
{
    if (!state)
        return true;
    if (!state->save)
        return fault_set(fault, FAULT_PRECONDITION, "the state that its host functions keep cannot be saved");
    struct buffer saved = {.budget = writer->entries->budget};
    enum save_extent changes = has_entries(writer) ? SAVE_CHANGES_AND_HINTS : SAVE_CHANGES;
    bool succeeded = state->save(state, &saved, writer->is_image ? SAVE_WHOLE : changes, fault);
    if (saved.size) {
        put_entry(writer, kind);
        codec_put_bytes(writer->entries, buffer_bytes(&saved));
    }
    writer->lacks_memory |= saved.failed;
    buffer_free(&saved);
    return succeeded;
}

static void empty_buffer(struct buffer *buffer)
{
    if (buffer->failed || buffer->capacity > KEPT_LOG_SIZE)
        buffer_free(buffer);
    buffer->size = 0;
}

static void empty_log(struct change_log *log)
{
    empty_buffer(&log->objects);
    empty_buffer(&log->details);
    log->is_incomplete = false;
}

static void put_guest_state(struct writer *writer)
{
    if (!writer->is_image)
        save_logged_changes(writer);
    empty_log(writer->log);
    save_variables(writer);
    save_contents(writer);
    for (uint32_t i = 0; i < writer->module->wasm->memory_count; i++)
        save_memory(writer, i);
}

static bool put_entries(struct writer *writer, struct fault *fault)
{
    struct instance *instance = writer->instance;
    put_guest_state(writer);
    if (!put_host_state(writer, ENTRY_HOST, instance->host, fault) ||
        !put_host_state(writer, ENTRY_COMPONENT, instance->component, fault))
        return false;
    if (writer->refusal)
        return fault_set(fault, FAULT_PRECONDITION, "%s", writer->refusal);
    return !(writer->lacks_memory || writer->declarations.failed || writer->entries->failed) ||
           fault_out_of_memory(fault);
}

static uint64_t size_of_memories(const struct writer *writer)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < writer->module->wasm->memory_count; i++)
        size += instance_memory(writer->instance, i)->size;
    return size;
}

static bool has_outgrown(uint64_t total, uint64_t image, uint64_t limit)
{
    return total > limit / 2 && total - image > limit / DEAD_SHARE_OF_MEMORY;
}

static uint64_t room_for_objects(const struct writer *writer)
{
    uint64_t limit = writer->thread->vm->budget.limit;
    return limit - MIN(limit, size_of_memories(writer) + MIN(LEAST_HEAP, limit / LEAST_HEAP_SHARE_OF_MEMORY));
}

/* Restoring keeps a table of all objects beside them. */
static uint64_t room_to_restore(const struct change_log *log, uint64_t in_heap)
{
    return in_heap + (uint64_t)(log->next_id - log->first_id) * sizeof(gc_ref);
}

/* The last reason is for a memory that has grown into the room which `check_restorable` found for the image. */
static bool is_folding_due(const struct writer *writer, uint64_t size)
{
    const struct change_log *log = writer->log;
    uint64_t room = room_for_objects(writer), limit = writer->thread->vm->budget.limit;
    uint64_t stored = log->total.stored + size, in_heap = log->total.in_heap + writer->heap_size;
    return stored > 2 * log->image.stored + FOLDING_SLACK + size_of_memories(writer) / FOLDING_SHARE_OF_MEMORIES ||
           has_outgrown(stored, log->image.stored, limit) || has_outgrown(in_heap, log->image.in_heap, room) ||
           room_to_restore(log, in_heap) > room / 8 * 7;
}

/* An image is refused unless there will be room to restore it, with the changes that may follow it. */
static bool check_restorable(const struct writer *writer, struct fault *fault)
{
    const struct state_size *image = &writer->log->image;
    uint64_t limit = writer->thread->vm->budget.limit;
    if (room_to_restore(writer->log, image->in_heap) > room_for_objects(writer) / 4 * 3)
        return fault_set(fault, FAULT_OUT_OF_MEMORY, "out of memory: its objects take over 3/4 of the room for them");
    if (image->stored > limit / 8 * 7)
        return fault_set(fault, FAULT_OUT_OF_MEMORY, "out of memory: its state takes over 7/8 of `memory`");
    return true;
}

/* With a range of ids that is new, no object counts as saved. */
static void forget_saved_objects(struct change_log *log)
{
    log->first_id = log->next_id = MAX(log->next_id, 1);
}

/* Changes may turn out to be none, or to be better saved as an image. Then `out` stays as it was, and `kind` says so.
 */
static bool write_record(struct writer *writer, bool prefers_image, enum saved_record *kind, struct fault *fault)
{
    struct buffer *out = writer->entries;
    struct change_log *log = writer->log;
    size_t start = writer->start = out->size;
    if (writer->is_image)
        forget_saved_objects(log);
    log->discovered.budget = writer->declarations.budget = out->budget;
    buffer_append(out, &(struct record_header){{0}}, sizeof(struct record_header));
    if (!put_entries(writer, fault))
        return false;
    bool is_empty = !has_entries(writer);
    if (!writer->is_image &&
        (is_empty || prefers_image || is_folding_due(writer, out->size - start + writer->declarations.size))) {
        *kind = is_empty ? SAVED_NOTHING : SAVED_IMAGE;
        out->size = start;
        return true;
    }
    enum record_kind record = writer->is_image ? RECORD_IMAGE : RECORD_CHANGES;
    record_finish(out, start, record, writer->object_count, buffer_bytes(&writer->declarations), &log->checksum);
    record_count(log, record, out->size - start, writer->heap_size);
    if (out->failed)
        return fault_out_of_memory(fault);
    return !writer->is_image || check_restorable(writer, fault);
}

static bool write_as(struct writer writer, bool prefers_image, enum saved_record *kind, struct fault *fault)
{
    writer.is_image = *kind == SAVED_IMAGE;
    bool succeeded = write_record(&writer, prefers_image, kind, fault);
    buffer_free(&writer.declarations);
    return succeeded;
}

static bool knows_changes(const struct writer *writer)
{
    for (uint32_t i = 0; i < writer->module->wasm->memory_count; i++)
        if (writer->log->memories[i].is_incomplete)
            return false;
    return writer->log->first_id != 0 && !writer->log->is_incomplete;
}

static bool save(struct writer writer, bool prefers_image, enum saved_record *saved, struct fault *fault)
{
    if (writer.log->loans.size)
        return fault_set(fault, FAULT_PRECONDITION, "a plug-in still holds or pins one of its objects");
    *saved = knows_changes(&writer) ? SAVED_CHANGES : SAVED_IMAGE;
    if (*saved == SAVED_CHANGES && !write_as(writer, prefers_image, saved, fault))
        return false;
    return *saved != SAVED_IMAGE || write_as(writer, prefers_image, saved, fault);
}

bool instance_save(struct thread *thread, struct instance *instance, bool prefers_image, struct buffer *out,
                   enum saved_record *saved, struct fault *fault)
{
    assert(instance->module->is_durable);
    struct writer writer = {thread, instance, instance->module, instance_changes(instance), .entries = out};
    root_set_enter(&thread->mutator, &instance->roots);
    bool succeeded = save(writer, prefers_image, saved, fault);
    root_set_leave(&thread->mutator, &instance->roots);
    return succeeded || fault_prefix(fault, "cannot save the instance: ");
}

size_t instance_saved_heap_size(const struct instance *instance)
{
    return instance_changes(instance)->total.in_heap;
}

bool instance_needs_restoring(const struct instance *instance)
{
    return instance_changes(instance)->first_id > WORN_ID;
}
