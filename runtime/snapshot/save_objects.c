/* Writing objects. One that has no id in the saved state gets the next when it is first referred to, and waits in the
 * log's `discovered` for its contents to be written. So the walk never enters what has been saved. */
#include "runtime/exec/runtime.h"
#include "runtime/heap/scan.h"
#include "runtime/snapshot/writer.h"

/* Of a long array, between two safepoints. */
enum { BYTES_PER_STEP = 64 * KIB };

/* ---- Declaring */

static uint32_t saved_id(const struct writer *writer, gc_ref object)
{
    return stamp_id(object) - writer->log->first_id + 1;
}

static void declare(struct writer *writer, gc_ref object, enum object_kind kind, const struct stable_name *name)
{
    struct change_log *log = writer->log;
    const struct shape *shape = object_shape(object);
    uint32_t hash = heap_find_identity_hash(&writer->thread->mutator, object);
    buffer_append_byte(&writer->declarations, kind << 1 | (hash != 0));
    if (name)
        name_put(&writer->declarations, *name, 0, 0);
    if (shape->kind == SHAPE_ARRAY)
        codec_put_varint(&writer->declarations, array_length(object));
    if (hash)
        codec_put_varint(&writer->declarations, hash);
    if (log->next_id == ID_LIMIT)
        writer->refusal = "it has too many objects";
    else
        stamp_set_id(object, log->next_id++);
    buffer_append(&log->discovered, &object, sizeof object);
    writer->object_count++;
    writer->heap_size += object_size(object, shape);
}

static void declare_named(struct writer *writer, gc_ref object, enum object_kind kind, unsigned space, uint32_t index)
{
    struct stable_name name = stable_name_of(writer->module, space, index);
    declare(writer, object, kind, &name);
}

static void declare_by_shape(struct writer *writer, gc_ref object)
{
    const struct shape *shape = object_shape(object);
    if (shape->kind == SHAPE_STRUCT)
        declare_named(writer, object, OBJECT_STRUCT, NAMES_OF_TYPES, shape->type_index);
    else if (shape->kind == SHAPE_EXCEPTION)
        declare_named(writer, object, OBJECT_EXCEPTION, WASM_KIND_TAG, tag_of_shape(writer->module, shape));
    else if (shape->kind == SHAPE_ARRAY && shape->owner)
        declare_named(writer, object, OBJECT_ARRAY, NAMES_OF_TYPES, shape->type_index);
    else if (shape->kind == SHAPE_ARRAY)
        declare(writer, object, OBJECT_BYTES, NULL);
    else
        declare(writer, object, shape->kind == SHAPE_WEAK ? OBJECT_WEAK : OBJECT_HOST_NUMBER, NULL);
}

/* ---- Values */

static void put_id(struct writer *writer, gc_ref object)
{
    codec_put_varint(writer->entries, (uint64_t)saved_id(writer, object) << FORM_BITS | FORM_OBJECT);
}

static void put_reference(struct writer *writer, gc_ref ref)
{
    if (!ref_is_object(ref)) {
        codec_put_varint(writer->entries,
                         ref_is_null(ref) ? 0 : (uint64_t)ref_i31_unsigned(ref) << FORM_BITS | FORM_I31);
        return;
    }
    const struct shape *shape = object_shape(ref);
    if (shape->owner && shape->owner != writer->module) {
        writer->refusal = "a plug-in has given it an object of another module";
    } else if (ref_is_static(ref)) {
        name_put(writer->entries, stable_name_of_static(writer->module, ref), FORM_BITS,
                 shape->kind == SHAPE_FUNCTION ? FORM_FUNCTION : FORM_CONSTANT);
    } else {
        if (!change_log_has_saved(writer->log, ref))
            declare_by_shape(writer, ref);
        put_id(writer, ref);
    }
}

void save_value(struct writer *writer, wasm_type type, const void *address)
{
    if (wasm_is_ref(type))
        put_reference(writer, *(const gc_ref *)address);
    else
        buffer_append(writer->entries, address, storage_size(type));
}

void save_elements(struct writer *writer, gc_ref array, enum object_kind kind, uint32_t owner)
{
    if (!change_log_has_saved(writer->log, array))
        declare_named(writer, array, kind, kind == OBJECT_TABLE_ELEMENTS ? WASM_KIND_TABLE : NAMES_OF_ELEMENTS, owner);
    put_id(writer, array);
}

/* `start` and `size` are in bytes. */
static void put_range(struct writer *writer, gc_ref array, uint32_t start, uint32_t size)
{
    const uint8_t *elements = (const uint8_t *)array_data(array) + start;
    if (!object_shape(array)->has_references) {
        buffer_append(writer->entries, elements, size);
        return;
    }
    for (uint32_t i = 0; i < size / sizeof(gc_ref); i++)
        put_reference(writer, ((const gc_ref *)elements)[i]);
}

/* ---- The contents of new objects */

static gc_ref first_discovered(const struct change_log *log)
{
    return *(const gc_ref *)(log->discovered.data + log->discovered_done);
}

static void put_discovered_array(struct writer *writer)
{
    uint32_t size = array_elements_size(first_discovered(writer->log));
    if (!object_shape(first_discovered(writer->log))->has_references)
        buffer_reserve(writer->entries, size);
    for (uint64_t done = 0; done < size; done += BYTES_PER_STEP) {
        writer_poll(writer);
        put_range(writer, first_discovered(writer->log), done, MIN(size - done, BYTES_PER_STEP));
    }
}

static void put_fields(struct writer *writer, gc_ref object)
{
    struct field_list list = field_list_of(writer->module, object_shape(object));
    for (uint32_t i = 0; i < list.count; i++)
        save_value(writer, field_list_type(list, i), field_at(object, list.places[i]));
}

/* Says whether the object can still change. A referent is saved as if it were held strongly. */
static bool put_discovered(struct writer *writer)
{
    gc_ref object = first_discovered(writer->log);
    switch (object_shape(object)->kind) {
    case SHAPE_ARRAY: put_discovered_array(writer); return true;
    case SHAPE_HOST: save_value(writer, WASM_I64, object_at(object, HOST_NUMBER_OFFSET)); return false;
    case SHAPE_WEAK: {
        gc_ref referent = heap_weak_get(&writer->thread->mutator, object);
        put_reference(writer, referent);
        return !ref_is_null(referent);
    }
    default: put_fields(writer, object); return true;
    }
}

static bool is_in_vain(const struct writer *writer)
{
    return writer->refusal || writer->entries->failed || writer->log->discovered.failed;
}

void save_contents(struct writer *writer)
{
    struct change_log *log = writer->log;
    if (writer->object_count)
        put_entry(writer, ENTRY_CONTENTS);
    while (log->discovered_done < log->discovered.size && !is_in_vain(writer)) {
        if (put_discovered(writer))
            object_watch_whole(first_discovered(log));
        log->discovered_done += sizeof(gc_ref);
        if (log->discovered_done >= BYTES_PER_STEP && log->discovered_done >= log->discovered.size / 2) {
            buffer_drop_front(&log->discovered, log->discovered_done);
            log->discovered_done = 0;
        }
        writer_poll(writer);
    }
    writer->lacks_memory |= log->discovered.failed;
    buffer_free(&log->discovered);
    log->discovered_done = 0;
}

/* ---- Changes to saved objects. Only what differs from the logged contents is written. */

static void put_change(struct writer *writer, enum entry_kind kind, gc_ref object)
{
    put_entry(writer, kind);
    codec_put_varint(writer->entries, saved_id(writer, object));
}

static bool differs(const void *now, const uint8_t *before, uint32_t size, bool is_reference)
{
    if (!is_reference)
        return memcmp(now, before, size) != 0;
    uint32_t fingerprint = ref_fingerprint(*(const gc_ref *)now);
    return memcmp(&fingerprint, before, sizeof fingerprint) != 0;
}

static void put_changed_fields(struct writer *writer, gc_ref object, const uint8_t *before)
{
    struct field_list list = field_list_of(writer->module, object_shape(object));
    for (uint32_t i = 0; i < list.count; i++) {
        wasm_type type = list.fields[i].type;
        const void *field = field_at(object, list.places[i]);
        if (!list.fields[i].is_mutable ||
            !differs(field, before + list.places[i].offset, storage_size(type), wasm_is_ref(type)))
            continue;
        put_change(writer, ENTRY_FIELD, object);
        codec_put_varint(writer->entries, i);
        save_value(writer, type, field);
    }
}

/* From the first element that differs to the last. */
static void put_changed_elements(struct writer *writer, gc_ref array, struct chunk_range chunk, const uint8_t *before)
{
    const struct shape *shape = object_shape(array);
    const uint8_t *now = object_at(array, chunk.offset);
    uint32_t step = 1U << shape->element_shift, start = 0, end = chunk.size;
    while (start < end && !differs(now + start, before + start, step, shape->has_references))
        start += step;
    while (start < end && !differs(now + end - step, before + end - step, step, shape->has_references))
        end -= step;
    if (start == end)
        return;
    uint32_t position = chunk.offset - ARRAY_DATA_OFFSET + start;
    put_change(writer, ENTRY_ELEMENTS, array);
    codec_put_varint(writer->entries, position >> shape->element_shift);
    codec_put_varint(writer->entries, (end - start) >> shape->element_shift);
    put_range(writer, array, position, end - start);
}

static void put_logged_change(struct writer *writer, gc_ref object, uint32_t chunk, const uint8_t *before)
{
    enum shape_kind kind = object_shape(object)->kind;
    if (chunk == CHANGED_HASH) {
        put_change(writer, ENTRY_HASH, object);
        codec_put_varint(writer->entries, heap_find_identity_hash(&writer->thread->mutator, object));
        return;
    }
    if (kind == SHAPE_WEAK) {
        put_change(writer, ENTRY_WEAK_CLEARED, object);
        return;
    }
    if (kind == SHAPE_ARRAY)
        put_changed_elements(writer, object, chunk_range_of(object, chunk), before);
    else
        put_changed_fields(writer, object, before);
    *watch_byte(object, chunk) |= STAMP_WATCHED;
}

void save_logged_changes(struct writer *writer)
{
    const struct change_log *log = writer->log;
    const uint8_t *details = log->details.data;
    for (size_t i = 0; i < log->objects.size / sizeof(gc_ref); i++) {
        writer_poll(writer);
        gc_ref object = ((const gc_ref *)log->objects.data)[i];
        uint32_t chunk;
        memcpy(&chunk, details, sizeof chunk);
        put_logged_change(writer, object, chunk, details + sizeof chunk);
        details += sizeof chunk + chunk_range_of(object, chunk).size;
    }
}
