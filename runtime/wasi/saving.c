/* The saved form is a version, and then sections: each a kind, and bytes with their length. No number here may change
 * its meaning. */
#include "runtime/wasi/saving.h"

#include "base/clock.h"
#include "base/codec.h"
#include "runtime/vm.h"
#include "runtime/wasi/bucket.h"
#include "runtime/wasi/files.h"
#include "runtime/wasi/fs/save.h"
#include "runtime/wasi/poll.h"

enum { VERSION = 1 };

enum section {
    SECTION_ARGUMENTS = 1,   /* Strings, each with its NUL. */
    SECTION_ENVIRONMENT = 2, /* The same. */
    SECTION_HANDLES = 3,     /* For each handle its kind and, unless it is free, its flags and its object. */
    SECTION_FILES = 4,       /* See fs/save.h. */
    SECTION_CLOCKS = 5,      /* The guest's monotonic clock and the wall clock, read together. */
};

enum { HANDLE_FREE = 0, HANDLE_CLOSED = 1 };

/* Leaves a monotonic clock over a century to run. */
#define LATEST_READING (INT64_C(1) << 62)

struct wasi_saving {
    struct buffer arguments, environment; /* Once restored. */
    struct buffer handles;                /* As last saved or restored. */
    int64_t monotonic_offset;
    bool has_handles;
};

const struct resource_type wasi_closed_type = {0};

static struct wasi *wasi_with(struct host_state *state)
{
    return CONTAINER_OF(state, struct wasi, state);
}

static bool fail_damaged(struct fault *fault)
{
    return fault_set(fault, FAULT_MALFORMED, "its WASI state is damaged");
}

/* ---- Handles */

static void save_file(const void *object, struct buffer *out)
{
    wasi_file_save(object, out);
}

static void *restore_file(struct wasi *wasi, struct bytes *saved, struct fault *fault)
{
    return wasi_file_restore(wasi->files, saved, fault);
}

static void save_timer(const void *object, struct buffer *out)
{
    buffer_append(out, object, sizeof(uint64_t));
}

static void *restore_timer(struct wasi *wasi, struct bytes *saved, struct fault *fault)
{
    if (saved->size < sizeof(uint64_t)) {
        fail_damaged(fault);
        return NULL;
    }
    uint64_t *time = budget_alloc(wasi->resources.budget, sizeof *time);
    if (!time) {
        fault_out_of_memory(fault);
        return NULL;
    }
    memcpy(time, saved->data, sizeof *time);
    *saved = (struct bytes){saved->data + sizeof *time, saved->size - sizeof *time};
    return time;
}

static void save_bucket(const void *object, struct buffer *out)
{
    codec_put_bytes(out, wasi_bucket_name(object));
}

static void *restore_bucket(struct wasi *wasi, struct bytes *saved, struct fault *fault)
{
    struct cursor input = {*saved};
    struct bytes name = cursor_bytes(&input);
    if (input.failed) {
        fail_damaged(fault);
        return NULL;
    }
    *saved = input.rest;
    struct wasi_bucket *bucket = wasi_bucket_new(wasi->resources.budget, name);
    if (!bucket)
        fault_out_of_memory(fault);
    return bucket;
}

/* By their numbers. The functions are NULL for a type that has no object. */
static const struct handle_kind {
    const struct resource_type *type;
    void (*save)(const void *object, struct buffer *out);
    void *(*restore)(struct wasi *wasi, struct bytes *saved, struct fault *fault);
} handle_kinds[] = {
    [HANDLE_CLOSED] = {&wasi_closed_type},
    [2] = {&wasi_standard_types[WASI_STDIN]},
    [3] = {&wasi_standard_types[WASI_STDOUT]},
    [4] = {&wasi_standard_types[WASI_STDERR]},
    [5] = {&wasi_file_type, save_file, restore_file},
    [6] = {&wasi_input_pollable_type},
    [7] = {&wasi_output_pollable_type},
    [8] = {&wasi_timer_type, save_timer, restore_timer},
    [9] = {&wasi_bucket_type, save_bucket, restore_bucket},
};

static unsigned kind_of(const struct resource *resource)
{
    if (resource->type && resource->is_transient)
        return HANDLE_FREE;
    for (unsigned kind = 0; kind < COUNT_OF(handle_kinds); kind++)
        if (handle_kinds[kind].type == resource->type)
            return kind;
    return HANDLE_CLOSED;
}

/* Free handles at the end are left out, so that opening and closing one is no change. */
static void encode_handles(const struct resource_table *table, struct buffer *out)
{
    uint32_t count = table->size;
    while (count && kind_of(&table->entries[count - 1]) == HANDLE_FREE)
        count--;
    for (const struct resource *resource = table->entries; resource < table->entries + count; resource++) {
        unsigned kind = kind_of(resource);
        codec_put_varint(out, kind);
        if (kind != HANDLE_FREE)
            codec_put_varint(out, resource->flags);
        if (handle_kinds[kind].save)
            handle_kinds[kind].save(resource->object, out);
    }
}

static const struct resource_type placeholder_type = {0};

static bool restore_handle(struct wasi *wasi, struct cursor *input, struct fault *fault)
{
    const struct handle_kind *kind = &handle_kinds[cursor_at_most(input, COUNT_OF(handle_kinds) - 1)];
    uint32_t flags = kind->type ? cursor_at_most(input, UINT32_MAX) : 0;
    if (input->failed)
        return fail_damaged(fault);
    void *object = kind->restore ? kind->restore(wasi, &input->rest, fault) : NULL;
    if (kind->restore && !object)
        return false;
    uint32_t handle = resource_table_add(&wasi->resources, kind->type ? kind->type : &placeholder_type, object);
    if (handle == NO_HANDLE)
        return fault_out_of_memory(fault);
    resource_table_get(&wasi->resources, handle)->flags = flags;
    return true;
}

static bool restore_handles(struct wasi *wasi, struct fault *fault)
{
    struct resource_table *table = &wasi->resources;
    resource_table_close(table);
    resource_table_open(table, table->budget);
    for (struct cursor input = {buffer_bytes(&wasi->saving->handles)}; input.rest.size;)
        if (!restore_handle(wasi, &input, fault))
            return false;
    for (uint32_t handle = table->size; handle-- > 0;)
        if (table->entries[handle].type == &placeholder_type)
            resource_table_remove(table, handle);
    return true;
}

/* ---- Saving */

static void put_section(struct buffer *out, enum section section, struct bytes bytes)
{
    if (out->size == 0)
        buffer_append_byte(out, VERSION);
    buffer_append_byte(out, section);
    codec_put_bytes(out, bytes);
}

/* Also frees the part. */
static void put_part(struct buffer *out, enum section section, struct buffer *part)
{
    if (part->size)
        put_section(out, section, buffer_bytes(part));
    out->failed |= part->failed;
    buffer_free(part);
}

static void save_handles(struct wasi *wasi, bool is_whole, struct buffer *out)
{
    struct buffer *last = &wasi->saving->handles, handles = {.budget = last->budget};
    encode_handles(&wasi->resources, &handles);
    if (is_whole || !bytes_equal(buffer_bytes(&handles), buffer_bytes(last)))
        put_section(out, SECTION_HANDLES, buffer_bytes(&handles));
    out->failed |= handles.failed;
    buffer_free(last);
    *last = handles;
}

/* A reading can be kept only by a call that changes something, so the clocks go with every change and make none. */
static bool save(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault)
{
    (void)fault;
    struct wasi *wasi = wasi_with(state);
    struct buffer part = {.budget = out->budget};
    if (extent == SAVE_WHOLE) {
        put_section(out, SECTION_ARGUMENTS, wasi->arguments.text);
        put_section(out, SECTION_ENVIRONMENT, wasi->environment.text);
    }
    if (wasi->files)
        fs_save(wasi->files, extent == SAVE_WHOLE, &part);
    put_part(out, SECTION_FILES, &part);
    save_handles(wasi, extent == SAVE_WHOLE, out);
    if (out->size || extent != SAVE_CHANGES) {
        int64_t reading = clock_now() + wasi->saving->monotonic_offset;
        codec_put_varint(&part, (uint64_t)MIN(reading, LATEST_READING));
        codec_put_varint(&part, (uint64_t)MAX(clock_read(CLOCK_REALTIME), 0));
        put_part(out, SECTION_CLOCKS, &part);
    }
    return true;
}

/* ---- Restoring */

static bool keep(struct buffer *storage, struct bytes bytes, struct fault *fault)
{
    storage->size = 0;
    buffer_append(storage, bytes.data, bytes.size);
    return !storage->failed || fault_out_of_memory(fault);
}

static bool restore_strings(struct wasi_strings *strings, struct buffer *storage, struct bytes text,
                            struct fault *fault)
{
    *strings = (struct wasi_strings){0};
    if (text.size > UINT32_MAX || (text.size && text.data[text.size - 1] != 0))
        return fail_damaged(fault);
    if (!keep(storage, text, fault))
        return false;
    strings->text = text.size ? buffer_bytes(storage) : bytes_of_string("");
    for (size_t i = 0; i < text.size; i++)
        strings->count += text.data[i] == 0;
    return true;
}

static bool restore_clocks(struct wasi_saving *saving, struct bytes bytes, struct fault *fault)
{
    struct cursor input = {bytes};
    int64_t monotonic = (int64_t)cursor_at_most(&input, LATEST_READING);
    int64_t passed = clock_read(CLOCK_REALTIME) - (int64_t)cursor_at_most(&input, INT64_MAX);
    saving->monotonic_offset = MIN(monotonic + MAX(passed, 0), LATEST_READING) - clock_now();
    return !input.failed || fail_damaged(fault);
}

static bool restore_section(struct wasi *wasi, struct cursor *input, struct fault *fault)
{
    struct wasi_saving *saving = wasi->saving;
    uint64_t section = cursor_varint(input);
    struct bytes bytes = cursor_bytes(input);
    switch (input->failed ? 0 : section) {
    case SECTION_ARGUMENTS: return restore_strings(&wasi->arguments, &saving->arguments, bytes, fault);
    case SECTION_ENVIRONMENT: return restore_strings(&wasi->environment, &saving->environment, bytes, fault);
    case SECTION_HANDLES: saving->has_handles = true; return keep(&saving->handles, bytes, fault);
    case SECTION_FILES: return wasi->files ? fs_restore(wasi->files, bytes, fault) : fail_damaged(fault);
    case SECTION_CLOCKS: return restore_clocks(saving, bytes, fault);
    default: return fail_damaged(fault);
    }
}

static bool restore(struct host_state *state, struct thread *thread, struct bytes saved, struct fault *fault)
{
    struct wasi *wasi = wasi_with(state);
    struct cursor input = {saved};
    if (cursor_varint(&input) != VERSION)
        return fault_set(fault, FAULT_MALFORMED, "its WASI state has a version that this release does not know");
    vm_block(thread);
    wasi_files(wasi, thread);
    bool succeeded = true;
    while (succeeded && input.rest.size)
        succeeded = restore_section(wasi, &input, fault);
    vm_unblock(thread);
    return succeeded;
}

static bool finish_restoring(struct host_state *state, struct thread *thread, struct fault *fault)
{
    struct wasi *wasi = wasi_with(state);
    if (!wasi->saving->has_handles)
        return fail_damaged(fault);
    vm_block(thread);
    struct filesystem *files = wasi_files(wasi, thread);
    bool succeeded = restore_handles(wasi, fault);
    if (succeeded && files)
        succeeded = fs_restore_finish(files, fault);
    vm_unblock(thread);
    return succeeded;
}

bool wasi_make_durable(struct wasi *wasi, struct budget *budget)
{
    wasi->saving = budget_alloc(budget, sizeof *wasi->saving);
    if (!wasi->saving)
        return false;
    wasi->saving->arguments.budget = wasi->saving->environment.budget = wasi->saving->handles.budget = budget;
    wasi->state.save = save;
    wasi->state.restore = restore;
    wasi->state.finish_restoring = finish_restoring;
    return true;
}

void wasi_free_saving(struct wasi *wasi)
{
    if (!wasi->saving)
        return;
    buffer_free(&wasi->saving->arguments);
    buffer_free(&wasi->saving->environment);
    buffer_free(&wasi->saving->handles);
    budget_free(wasi->saving);
}

int64_t wasi_monotonic_offset(const struct wasi *wasi)
{
    return wasi->saving ? wasi->saving->monotonic_offset : 0;
}
