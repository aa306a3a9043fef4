/* The methods of wasi:filesystem that read and write files, and list directories. */
#include "runtime/world/filesystem.h"
#include "runtime/world/io.h"
#include "runtime/world/pump.h"

enum { ENTRIES_AT_ONCE = 256 };

/* Returns the case of `error-code`, or NULL. */
static const char *check_access(const struct wasi_file *file, enum file_access access, uint64_t offset)
{
    bool is_directory = file->node->kind == FILE_DIRECTORY;
    if (access == ACCESS_LIST)
        return is_directory ? NULL : "not-directory";
    if (is_directory)
        return "is-directory";
    if (file->denied & (access == ACCESS_READ ? DESCRIPTOR_READ : DESCRIPTOR_WRITE))
        return "bad-descriptor";
    return offset > INT64_MAX ? "invalid" : NULL;
}

/* Opens the file again, with a position of its own. `offset` is the argument that has it, if there is one. */
static struct pump_job reopen(struct host_call *call, const struct wasi_file *file,
                              const struct component_value *offset)
{
    enum file_access access = face_variant(call);
    uint64_t position = access == ACCESS_READ || access == ACCESS_WRITE ? offset->number : 0;
    struct pump_job job = {.refusal = check_access(file, access, position)};
    if (job.refusal)
        return job;
    job.handle = filesystem_open(call, file->node, ~file->denied);
    struct wasi_file *stream = wasi_file_get(face_wasi(call), job.handle);
    if (stream) {
        stream->position = position;
        stream->appends = access == ACCESS_APPEND;
    }
    return job;
}

static bool next_entry(struct host_call *call, struct wasi_file *directory, const struct component_type *type,
                       struct component_value *entry)
{
    struct fs_listing listing;
    if (directory->node->kind != FILE_DIRECTORY ||
        !fs_list(directory->fs, directory->node, &directory->position, &listing))
        return false;
    *entry =
        HOST_FIELDS(call, filesystem_kind_value(type->members[0].type, listing.kind), host_bytes(call, listing.name));
    return true;
}

/* ---- 0.2 */

struct component_value file_open_stream(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct pump_job opened = reopen(call, self, arguments);
    return opened.refusal ? face_error(call, opened.refusal) : face_ok(call, value_of_number(opened.handle));
}

struct component_value file_read_at(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *file = self;
    uint64_t offset = arguments[1].number, total = fs_node_size(file->node), left = total - MIN(total, offset);
    const char *refusal = check_access(file, ACCESS_READ, offset);
    if (refusal)
        return face_error(call, refusal);
    size_t size = MIN(MIN(arguments[0].number, LARGEST_READ), left);
    uint8_t *data = host_alloc(call, size);
    if (!data)
        return NO_VALUE;
    struct bytes bytes = {data, fs_contents_read(&file->node->contents, offset, data, size)};
    return face_ok(call, HOST_FIELDS(call, value_of_bytes(bytes), value_of_number(bytes.size == left)));
}

struct component_value file_write_at(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *file = self;
    const char *refusal = check_access(file, ACCESS_WRITE, arguments[1].number);
    if (refusal)
        return face_error(call, refusal);
    size_t written;
    face_block(call);
    enum fs_error error = fs_write(file->fs, file->node, arguments[1].number, bytes_of_value(arguments[0]), &written);
    face_unblock(call);
    return error && !written ? face_error(call, filesystem_error_name(error)) : face_ok(call, value_of_number(written));
}

struct component_value file_next_entry(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct component_type *type = payload_type(payload_type(call->type->element, TAG_OK), TAG_SOME);
    struct component_value entry;
    return face_ok(call, next_entry(call, self, type, &entry) ? face_some(call, entry) : VALUE_NONE);
}

/* ---- 0.3 */

static struct pump_status pump_entries(struct host_call *call, const struct pump_job *job, struct conduit *stream)
{
    struct wasi_file *directory = wasi_file_get(face_wasi(call), job->handle);
    if (!directory)
        return (struct pump_status){OPERATION_DONE, .is_broken = true};
    for (uint32_t demand; (demand = conduit_demand(stream)) && !conduit_is_abandoned(stream);) {
        struct host_call builder = conduit_builder(call, stream);
        uint32_t count = 0, most = MIN(demand, ENTRIES_AT_ONCE);
        struct component_value *entries = face_new_items(&builder, most);
        while (entries && count < most && next_entry(&builder, directory, job->item_type, &entries[count]))
            count++;
        if (count)
            conduit_send(call, stream, value_of_items(entries, count));
        if (count < most)
            return (struct pump_status){OPERATION_DONE};
    }
    return (struct pump_status){conduit_is_abandoned(stream) ? OPERATION_DONE : OPERATION_AWAITS_GUEST};
}

struct component_value file_start_pump(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum file_access access = face_variant(call);
    bool writes = access == ACCESS_WRITE || access == ACCESS_APPEND;
    struct pump_job job = reopen(call, self, arguments + writes);
    job.step = writes ? pump_write_resource : access == ACCESS_LIST ? pump_entries : pump_read_resource;
    return writes ? pump_start_sink(call, job, arguments[0]) : pump_start_source(call, job);
}
