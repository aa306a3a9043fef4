#include "runtime/exec/change_log.h"

#include "runtime/exec/runtime.h"
#include "runtime/exec/stable_names.h"
#include "runtime/heap/barrier_queues.h"
#include "runtime/heap/scan.h"

struct loan {
    void *what;
    bool is_slot;
};

/* ---- Fingerprints */

struct chunk_range chunk_range_of(gc_ref object, uint32_t chunk)
{
    const struct shape *shape = object_shape(object);
    if (chunk == CHANGED_HASH || shape->kind == SHAPE_WEAK)
        return (struct chunk_range){0};
    if (shape->kind != SHAPE_ARRAY)
        return (struct chunk_range){0, shape->size};
    uint32_t start = chunk << CHUNK_SHIFT;
    return (struct chunk_range){ARRAY_DATA_OFFSET + start, MIN(array_elements_size(object) - start, CHUNK_SIZE)};
}

/* Null and static references are multiples of 4, and an i31 is odd. */
uint32_t ref_fingerprint(gc_ref ref)
{
    if (!ref_is_in_heap(ref))
        return ref_bits(ref);
    return (object_shape(ref)->stamp_offset ? stamp_id(ref) << 2 : 0) | 2;
}

struct copy {
    uint32_t from;
    uint8_t *to;
};

static void fingerprint_slot(void *context, uint32_t slot)
{
    const struct copy *copy = context;
    uint32_t fingerprint = ref_fingerprint(*slot_at(slot));
    memcpy(copy->to + (slot - copy->from), &fingerprint, sizeof fingerprint);
}

void chunk_fingerprint(gc_ref object, uint32_t chunk, uint8_t *to)
{
    const struct shape *shape = object_shape(object);
    struct chunk_range range = chunk_range_of(object, chunk);
    struct copy copy = {ref_address(object) + range.offset, to};
    memcpy(to, low_pointer(copy.from), range.size);
    if (range.size == 0 || !shape->has_references)
        return;
    if (shape->kind == SHAPE_ARRAY)
        visit_slot_range(copy.from, range.size / sizeof(gc_ref), fingerprint_slot, &copy);
    else
        object_visit_slots(object, shape, fingerprint_slot, &copy);
}

/* ---- Logging */

static void append_entry(struct thread *thread, gc_ref object, uint32_t chunk)
{
    struct vm *vm = thread->vm;
    struct change_log *log = instance_changes(thread->instance);
    log->is_incomplete |= log->details.size > vm->budget.limit / CHANGE_LOG_SHARE;
    if (log->is_incomplete)
        return;
    log->objects.budget = log->details.budget = &vm->accounts[MEMORY_INSTANCES];
    size_t size = sizeof chunk + chunk_range_of(object, chunk).size;
    uint8_t *details = buffer_reserve(&log->details, size);
    buffer_append(&log->objects, &object, sizeof object);
    log->is_incomplete = !details || log->objects.failed;
    if (log->is_incomplete)
        return;
    memcpy(details, &chunk, sizeof chunk);
    chunk_fingerprint(object, chunk, details + sizeof chunk);
    log->details.size += size;
    thread->mutator.enqueued[BARRIER_CHANGE]++;
}

void change_log_note(struct thread *thread, gc_ref object, uint32_t chunk)
{
    uint8_t *watch = watch_byte(object, chunk);
    bool is_watched = *watch & STAMP_WATCHED;
    mutator_count_barrier(&thread->mutator, BARRIER_CHANGE, is_watched ? OUTCOME_ENQUEUED : OUTCOME_DIRTY);
    if (!is_watched)
        return;
    *watch &= ~STAMP_WATCHED;
    append_entry(thread, object, chunk);
}

/* Guests keep these, so the formula is part of the saved format. */
static uint32_t hash_of_static(const struct module *module, gc_ref object)
{
    struct stable_name name = stable_name_of_static(module, object);
    uint64_t number = (uint64_t)name.member << 33 | (uint64_t)name.index << 1;
    number |= object_shape(object)->kind == SHAPE_FUNCTION;
    return (uint32_t)((number + 1) * 0x9e3779b97f4a7c15U >> 34) + 1;
}

bool instance_identity_hash(struct thread *thread, gc_ref ref, uint32_t *hash)
{
    const struct module *module = thread->instance->module;
    if (!module->is_durable || !ref_is_object(ref))
        return heap_identity_hash(&thread->mutator, ref, hash);
    if (ref_is_static(ref) && object_shape(ref)->owner == module) {
        *hash = hash_of_static(module, ref);
        return true;
    }
    bool is_saved = object_shape(ref)->stamp_offset && change_log_has_saved(instance_changes(thread->instance), ref);
    if (is_saved && heap_find_identity_hash(&thread->mutator, ref) == 0)
        append_entry(thread, ref, CHANGED_HASH);
    return heap_identity_hash(&thread->mutator, ref, hash);
}

gc_ref instance_weak_get(struct thread *thread, gc_ref weak)
{
    gc_ref referent = heap_weak_get(&thread->mutator, weak);
    if (ref_is_null(referent))
        change_barrier(thread, weak, 0, 1);
    return referent;
}

/* ---- Loans to plug-ins */

static struct loan *loans_of(const struct change_log *log, size_t *count)
{
    *count = log->loans.size / sizeof(struct loan);
    return (struct loan *)log->loans.data;
}

bool change_log_lend(struct thread *thread, void *what, bool is_slot)
{
    if (!thread->instance->module->is_durable)
        return true;
    struct buffer *loans = &instance_changes(thread->instance)->loans;
    loans->budget = &thread->vm->accounts[MEMORY_INSTANCES];
    buffer_append(loans, &(struct loan){what, is_slot}, sizeof(struct loan));
    return !loans->failed;
}

void change_log_take_back(struct thread *thread, const void *what)
{
    if (!thread->instance->module->is_durable)
        return;
    struct change_log *log = instance_changes(thread->instance);
    size_t count;
    struct loan *loans = loans_of(log, &count);
    for (size_t i = count; i-- > 0;) {
        if (loans[i].what == what) {
            loans[i] = loans[count - 1];
            log->loans.size -= sizeof *loans;
            return;
        }
    }
}

void change_log_end_loans(struct change_log *log)
{
    size_t count;
    const struct loan *loans = loans_of(log, &count);
    for (size_t i = 0; i < count; i++)
        if (loans[i].is_slot)
            *(gc_ref *)loans[i].what = NULL_REF;
    buffer_free(&log->loans);
}

/* ---- For the instance */

void change_log_visit_roots(struct change_log *log, struct root_visitor *visitor)
{
    if (log->objects.size)
        visitor->visit(visitor, (gc_ref *)log->objects.data, log->objects.size / sizeof(gc_ref));
    if (log->discovered.size)
        visitor->visit(visitor, (gc_ref *)(log->discovered.data + log->discovered_done),
                       (log->discovered.size - log->discovered_done) / sizeof(gc_ref));
}

void change_log_close(struct instance *instance)
{
    struct change_log *log = instance_changes(instance);
    buffer_free(&log->objects);
    buffer_free(&log->details);
    for (uint32_t i = 0; i < instance->module->wasm->memory_count; i++)
        dirty_pages_close(&log->memories[i]);
}

size_t change_log_footprint(const struct instance *instance)
{
    const struct change_log *log = instance_changes(instance);
    size_t size = log->objects.capacity + log->details.capacity;
    for (uint32_t i = 0; i < instance->module->wasm->memory_count; i++)
        size += dirty_pages_footprint(&log->memories[i]);
    return size;
}
