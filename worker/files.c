#include "worker/files.h"

#include "config/quantity.h"
#include "proto/file_archive.h"
#include "runtime/wasi/files.h"
#include "runtime/wasi/fs/changes.h"
#include "worker/state.h"

#include <inttypes.h>

/* About what indexing takes for each entry, at its peak. */
#define INDEX_COST (sizeof(struct file_entry) + 3 * sizeof(struct image_node))

static struct budget *account_of(const struct job *job)
{
    return vm_account(job->worker->vm, MEMORY_FILES);
}

static bool fail_cut_off(const struct job *job, struct fault *fault)
{
    enum fault_kind interruption = vm_interruption(job->thread);
    return fault_set(fault, interruption ? interruption : FAULT_CANCELLED, "the files were cut off");
}

/* ---- In */

static bool fail_for_memory(uint64_t size, struct fault *fault)
{
    return fault_set(fault, FAULT_OUT_OF_MEMORY, "files of %" PRIu64 " bytes do not fit in `memory`", size);
}

static bool fail_for_size(const char *comparison, uint64_t size, struct fault *fault)
{
    return fault_set(fault, FAULT_ARGUMENT, "the files are %s than their files_size of %" PRIu64, comparison, size);
}

static bool fill(struct folders *folders, struct job *job, struct bytes first, struct pipe *pipe, struct fault *fault)
{
    if (first.size)
        memcpy(folders->archive, first.data, first.size);
    size_t missing = folders->size - first.size;
    if (missing == 0)
        return true;
    worker_lock(job->worker);
    missing -= pipe_read_all(pipe, folders->archive + first.size, missing);
    struct wasi_stream_status rest = pipe_input_status(pipe);
    worker_unlock(job->worker);
    if (missing)
        return rest.state == WASI_STREAM_ENDED && !rest.size ? fail_for_size("shorter", folders->size, fault)
                                                             : fail_cut_off(job, fault);
    return rest.size == 0 || fail_for_size("longer", folders->size, fault);
}

/* Only checks and counts the entries if there is no list for them. */
static bool read_entries(const struct folders *folders, struct file_entry *list, size_t *count, struct fault *fault)
{
    struct file_archive_reader reader = {{folders->archive, folders->size}};
    struct file_entry ignored;
    for (*count = 0; reader.rest.size; ++*count) {
        if (!file_archive_next(&reader, list ? &list[*count] : &ignored, fault))
            return false;
    }
    return true;
}

static bool build_index(struct folders *folders, struct job *job, struct fault *fault)
{
    size_t count;
    if (!read_entries(folders, NULL, &count, fault))
        return false;
    vm_unblock(job->thread);
    vm_make_room(job->thread, MEMORY_FILES, count * INDEX_COST);
    vm_block(job->thread);
    struct file_entry *list = budget_alloc(account_of(job), count * sizeof *list);
    if (!list)
        return fail_for_memory(folders->size, fault);
    bool is_built = read_entries(folders, list, &count, fault);
    if (is_built)
        is_built = image_build(&folders->image, account_of(job), list, count, fault);
    budget_free(list);
    return is_built;
}

static struct folders *allocate(struct job *job, uint64_t size, struct fault *fault)
{
    struct folders *folders = NULL;
    if (size > FILE_SIZE_LIMIT) {
        fault_set(fault, FAULT_LIMIT, "the files are larger than 4GiB");
        return NULL;
    }
    if (vm_make_room(job->thread, MEMORY_FILES, sizeof *folders + size))
        folders = budget_alloc(account_of(job), sizeof *folders + size);
    if (folders)
        folders->size = size;
    else
        fail_for_memory(size, fault);
    return folders;
}

struct folders *folders_receive(struct job *job, struct bytes first, struct pipe *pipe, uint64_t size,
                                struct fault *fault)
{
    if (first.size > size || (first.size < size && !pipe)) {
        fail_for_size(first.size > size ? "longer" : "shorter", size, fault);
        return NULL;
    }
    struct folders *folders = allocate(job, size, fault);
    if (!folders)
        return NULL;
    vm_block(job->thread);
    bool is_ready = fill(folders, job, first, pipe, fault);
    if (is_ready)
        is_ready = build_index(folders, job, fault);
    vm_unblock(job->thread);
    if (is_ready)
        return folders;
    folders_free(folders);
    return NULL;
}

size_t folders_footprint(const struct folders *folders)
{
    return folders ? folders->size + folders->image.arena.size : 0;
}

void folders_free(struct folders *folders)
{
    if (folders)
        image_free(&folders->image);
    budget_free(folders);
}

/* ---- Out */

struct change_writer {
    struct fs_change_visitor visitor;
    struct change_sink sink;
    uint64_t size, count;
    struct buffer head;
};

/* Holes and hard links can make a change set far larger than the memory that it came from. */
static bool measure_change(struct fs_change_visitor *visitor, const struct file_entry *entry,
                           const struct fs_contents *contents, struct fault *fault)
{
    (void)contents;
    struct change_writer *writer = CONTAINER_OF(visitor, struct change_writer, visitor);
    writer->size += file_archive_entry_size(entry);
    writer->count += entry->kind != FILE_MOUNT;
    if (!writer->sink.pipe && writer->size > writer->sink.buffer_limit)
        return fault_set(fault, FAULT_LIMIT,
                         "the changes to files are larger than the `max_output` of %s; a stream has no such limit",
                         quantity_format(QUANTITY_SIZE, writer->sink.job->max_output).text);
    if (writer->size > FILE_SIZE_LIMIT)
        return fault_set(fault, FAULT_LIMIT, "the changes to files are larger than 4GiB");
    return writer->count <= FILE_ENTRY_LIMIT ||
           fault_set(fault, FAULT_LIMIT, "more than %d files have changed", FILE_ENTRY_LIMIT);
}

static bool emit(struct change_sink sink, struct bytes bytes, struct fault *fault)
{
    if (!sink.pipe) {
        buffer_append(sink.buffer, bytes.data, bytes.size);
        return !sink.buffer->failed || worker_messages_full(fault);
    }
    worker_lock(sink.job->worker);
    bool is_written = pipe_write_all(sink.pipe, bytes);
    worker_unlock(sink.job->worker);
    return is_written || fail_cut_off(sink.job, fault);
}

static bool write_change(struct fs_change_visitor *visitor, const struct file_entry *entry,
                         const struct fs_contents *contents, struct fault *fault)
{
    struct change_writer *writer = CONTAINER_OF(visitor, struct change_writer, visitor);
    writer->head.size = 0;
    file_archive_append_head(&writer->head, entry);
    if (writer->head.failed)
        return fault_out_of_memory(fault);
    bool goes_on = emit(writer->sink, buffer_bytes(&writer->head), fault);
    for (uint64_t offset = 0; goes_on && offset < entry->data.size;) {
        struct bytes piece = fs_contents_at(contents, offset);
        goes_on = emit(writer->sink, piece, fault);
        offset += piece.size;
    }
    return goes_on;
}

static bool visit_mounts(struct filesystem *fs, uint32_t count, struct fs_change_visitor *visitor, struct fault *fault)
{
    for (uint32_t i = fs->mount_count - count; i < fs->mount_count; i++) {
        if (!fs_list_changes(fs, fs->mounts[i], visitor, fault))
            return false;
    }
    return true;
}

bool folders_write_changes(const struct wasi *wasi, uint32_t mount_count, struct change_sink sink, struct fault *fault)
{
    struct thread *thread = sink.job->thread;
    struct filesystem *fs = wasi_files(wasi, thread);
    struct change_writer writer = {.visitor = {measure_change}, .sink = sink};
    vm_block(thread);
    bool succeeded = visit_mounts(fs, mount_count, &writer.visitor, fault);
    writer.visitor.visit = write_change;
    if (succeeded && writer.size)
        succeeded = visit_mounts(fs, mount_count, &writer.visitor, fault);
    vm_unblock(thread);
    buffer_free(&writer.head);
    return succeeded;
}
