/* What the files that write a record share. Failure is sticky, and is looked at when the record is done. */
#pragma once

#include "runtime/snapshot/format.h"

struct writer {
    struct thread *thread;
    struct instance *instance;
    const struct module *module;
    struct change_log *log;
    bool is_image;

    struct buffer *entries;
    size_t start; /* Of the record in that. */
    struct buffer declarations;
    uint32_t object_count;
    uint64_t heap_size; /* Of the objects that it has declared. */
    const char *refusal;
    bool lacks_memory;
};

static inline void put_entry(struct writer *writer, enum entry_kind kind)
{
    buffer_append_byte(writer->entries, kind);
}

static inline void put_named_entry(struct writer *writer, enum entry_kind kind, unsigned space, uint32_t index)
{
    put_entry(writer, kind);
    name_put(writer->entries, stable_name_of(writer->module, space, index), 0, 0);
}

/* A safepoint. Saving goes on although the call has been told to stop, as its guest has finished. */
static inline void writer_poll(struct writer *writer)
{
    if (mutator_has_requests(&writer->thread->mutator)) {
        vm_block(writer->thread);
        vm_unblock(writer->thread);
    }
}

/* These declare the objects that they meet for the first time, and are no safepoints. */
void save_value(struct writer *writer, wasm_type type, const void *address);
/* A reference to the array behind a table or a segment. */
void save_elements(struct writer *writer, gc_ref array, enum object_kind kind, uint32_t owner);

/* These are safepoints. The last goes on until all that has been declared is written. */
void save_logged_changes(struct writer *writer);
void save_memory(struct writer *writer, uint32_t index);
void save_contents(struct writer *writer);

/* Globals, tables and segments: those that differ from the instance's saved copy, or all for an image. */
void save_variables(struct writer *writer);
/* Makes that copy, for an instance that has just been restored. */
void variables_mark_saved(struct instance *instance);
/* dirty_pages_reserve, which collects before it gives up. */
MUST_CHECK bool memory_reserve_watch(struct thread *thread, struct instance *instance, uint32_t index);
