/* What a durable instance has changed since it was saved. The change barrier logs the first write to each watched
 * chunk (see stamp.h), before the write, with the contents that the chunk had. Nothing here is a safepoint, and all of
 * it is for managed threads that have entered the instance's roots. */
#pragma once

#include "base/buffer.h"
#include "runtime/exec/dirty_pages.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/thread.h"
#include "runtime/heap/stamp.h"

/* As a chunk: the object has been given an identity hash. */
#define CHANGED_HASH UINT32_MAX

/* The log, and the twins of the memories' pages, may each take this fraction of `memory`. */
enum { CHANGE_LOG_SHARE = 16 };

/* How much restoring has to read and to allocate. */
struct state_size {
    uint64_t stored, in_heap;
};

/* Part of the instance, and zero at first. */
struct change_log {
    struct buffer objects; /* A gc_ref for each entry. They are roots. */
    struct buffer details; /* For each entry its chunk, a uint32_t, and then what chunk_fingerprint gave for that. */
    bool is_incomplete;    /* There was no room for an entry, so only a whole image will do. */
    struct buffer loans;   /* Of struct loan. */

    /* The rest is for snapshot/. Objects with an id in [first_id, next_id) are in the saved state. */
    uint32_t first_id, next_id;
    uint32_t checksum; /* Of the last record. */
    struct state_size image, total;
    struct buffer discovered; /* Roots: objects that have been given an id, and whose contents are yet to be written. */
    size_t discovered_done;   /* Bytes of that which are roots no longer. */

    struct dirty_pages memories[];
};

static inline struct change_log *instance_changes(const struct instance *instance)
{
    return instance_at(instance, instance->module->instance_layout->changes_offset);
}

static inline bool change_log_has_saved(const struct change_log *log, gc_ref object)
{
    return stamp_id(object) - log->first_id < log->next_id - log->first_id;
}

/* The barrier, before a write to the chunk. Generated code calls this only if the chunk is watched, or to be counted.
 */
void change_log_note(struct thread *thread, gc_ref object, uint32_t chunk);

/* The barrier for any object, before `size` bytes from `offset` are written. */
static inline void change_barrier(struct thread *thread, gc_ref object, uint64_t offset, uint64_t size)
{
    const struct shape *shape = object_shape(object);
    if (LIKELY(!shape->stamp_offset) || size == 0)
        return;
    uint64_t start = shape->kind == SHAPE_ARRAY ? offset - ARRAY_DATA_OFFSET : 0;
    uint64_t last = shape->kind == SHAPE_ARRAY ? start + size - 1 : 0;
    for (uint64_t chunk = start >> CHUNK_SHIFT; chunk <= last >> CHUNK_SHIFT; chunk++)
        if (*watch_byte(object, chunk) & STAMP_WATCHED)
            change_log_note(thread, object, chunk);
}

/* May collect. As heap_identity_hash, but in a durable instance the hash outlasts the process. */
MUST_CHECK bool instance_identity_hash(struct thread *thread, gc_ref ref, uint32_t *hash);
/* As heap_weak_get. Once a guest has seen a weak reference cleared, that is saved. */
gc_ref instance_weak_get(struct thread *thread, gc_ref weak);

/* The part of an object that a chunk covers. */
struct chunk_range {
    uint32_t offset, size;
};

struct chunk_range chunk_range_of(gc_ref object, uint32_t chunk);
/* Stands for a reference wherever its object moves. Those of all unsaved objects are equal. */
uint32_t ref_fingerprint(gc_ref ref);
/* Copies the chunk, with a fingerprint for each reference. */
void chunk_fingerprint(gc_ref object, uint32_t chunk, uint8_t *to);

/* What a plug-in holds of a durable instance's objects: a global or weak handle's slot, or else a pinned array's
 * elements. No loan may outlast its call, as it could be neither saved nor watched. These do nothing for any other
 * instance. */
MUST_CHECK bool change_log_lend(struct thread *thread, void *what, bool is_slot);
void change_log_take_back(struct thread *thread, const void *what);

void change_log_visit_roots(struct change_log *log, struct root_visitor *visitor);
/* Empties the handles that are still lent. */
void change_log_end_loans(struct change_log *log);
/* From any thread, once the instance has left the collector's sight and before its memories go. */
void change_log_close(struct instance *instance);
size_t change_log_footprint(const struct instance *instance);
