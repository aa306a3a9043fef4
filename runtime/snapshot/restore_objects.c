/* Reading objects. A record's objects are all allocated first, so its references may point forwards. */
#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/runtime.h"
#include "runtime/heap/scan.h"
#include "runtime/snapshot/reader.h"

enum { ELEMENTS_PER_STEP = 16 * KIB };

static gc_ref *slot_of(const struct reader *reader, uint32_t id)
{
    return (gc_ref *)array_data(handle_get(reader->objects)) + id;
}

static gc_ref object_of(const struct reader *reader, uint32_t id)
{
    return *slot_of(reader, id);
}

static bool is_elements(const struct reader *reader, gc_ref ref)
{
    return ref_is_object(ref) && object_shape(ref) == reader->thread->vm->table_shape;
}

static uint32_t owner_code(enum object_kind kind, uint32_t owner)
{
    return owner << 1 | (kind == OBJECT_SEGMENT_ELEMENTS);
}

/* ---- References */

static bool find_name(struct reader *reader, unsigned space, uint64_t number, uint32_t *index)
{
    struct stable_name name = name_take(&reader->input, number);
    *index = stable_name_find(reader->module, space, name);
    return restore_check_input(reader) &&
           (*index != WASM_NO_INDEX || restore_fail(reader, "it names something that the module lacks"));
}

bool restore_name(struct reader *reader, unsigned space, uint32_t *index)
{
    return find_name(reader, space, cursor_varint(&reader->input), index);
}

/* A function that nothing refers to may never have been meant to be called indirectly. */
static bool read_function(struct reader *reader, uint64_t number, gc_ref *ref)
{
    uint32_t index;
    if (!find_name(reader, WASM_KIND_FUNCTION, number, &index))
        return false;
    *ref = module_function_reference(reader->module, index);
    return reader->module->wasm->functions[index].is_referenced ||
           restore_fail(reader, "it refers to function %u, which the module never does", index);
}

static bool read_constant(struct reader *reader, uint64_t number, gc_ref *ref)
{
    uint32_t index;
    if (!find_name(reader, NAMES_OF_CONSTANTS, number, &index))
        return false;
    *ref = reader->module->names->constants.items[index].object;
    return !ref_is_null(*ref) || restore_fail(reader, "it refers to a constant that instances do not share");
}

static bool read_any_reference(struct reader *reader, gc_ref *ref)
{
    uint64_t encoded = cursor_varint(&reader->input), number = encoded >> FORM_BITS;
    switch (encoded & ((1 << FORM_BITS) - 1)) {
    case FORM_FUNCTION: return read_function(reader, number, ref);
    case FORM_CONSTANT: return read_constant(reader, number, ref);
    case FORM_I31:
        *ref = ref_from_i31((uint32_t)number);
        return number <= INT32_MAX || restore_fail(reader, "an i31 is too large");
    default:
        *ref = number <= reader->object_count ? object_of(reader, number) : NULL_REF;
        if (number > reader->object_count)
            return restore_fail(reader, "it refers to an object that it has not declared");
        return restore_check_input(reader);
    }
}

static bool read_reference(struct reader *reader, wasm_type type, gc_ref *ref)
{
    gc_ref found;
    if (!read_any_reference(reader, &found))
        return false;
    if (is_elements(reader, found) || !module_ref_has_type(reader->module, found, type))
        return restore_fail(reader, "a reference is not of the type %s", wasm_type_name(type).text);
    *ref = found;
    return true;
}

bool restore_elements(struct reader *reader, enum object_kind kind, uint32_t owner, gc_ref *array)
{
    if (!read_any_reference(reader, array))
        return false;
    return ref_is_null(*array) || (is_elements(reader, *array) && stamp_id(*array) == owner_code(kind, owner)) ||
           restore_fail(reader, "a table or segment has elements that are not its own");
}

bool restore_value(struct reader *reader, wasm_type type, void *address)
{
    if (wasm_is_ref(type))
        return read_reference(reader, type, address);
    struct bytes bytes = cursor_take(&reader->input, storage_size(type));
    if (bytes.size)
        memcpy(address, bytes.data, bytes.size);
    return restore_check_input(reader);
}

static bool read_into_heap(struct reader *reader, wasm_type type, void *address)
{
    if (!wasm_is_ref(type))
        return restore_value(reader, type, address);
    gc_ref ref;
    if (!read_reference(reader, type, &ref))
        return false;
    barrier_store(&reader->thread->mutator, address, ref);
    return true;
}

/* ---- Declarations */

struct declaration {
    const struct shape *shape;
    uint32_t tag_id, owner_code;
};

static bool read_type(struct reader *reader, enum wasm_form form, struct declaration *declaration)
{
    uint32_t index;
    if (!restore_name(reader, NAMES_OF_TYPES, &index))
        return false;
    declaration->shape = low_pointer(reader->module->types[index].shape);
    return reader->module->wasm->types[index].form == form ||
           restore_fail(reader, "an object has the wrong kind of type");
}

static bool read_tag(struct reader *reader, struct declaration *declaration)
{
    uint32_t index;
    if (!restore_name(reader, WASM_KIND_TAG, &index))
        return false;
    declaration->shape = low_pointer(reader->module->tags[index].shape);
    declaration->tag_id = reader->module->tags[index].id;
    return true;
}

static bool read_owner(struct reader *reader, enum object_kind kind, struct declaration *declaration)
{
    uint32_t index;
    if (!restore_name(reader, kind == OBJECT_TABLE_ELEMENTS ? WASM_KIND_TABLE : NAMES_OF_ELEMENTS, &index))
        return false;
    declaration->shape = reader->thread->vm->table_shape;
    declaration->owner_code = owner_code(kind, index);
    return true;
}

static bool read_shape(struct reader *reader, unsigned kind, struct declaration *declaration)
{
    const struct vm *vm = reader->thread->vm;
    switch (kind) {
    case OBJECT_STRUCT: return read_type(reader, WASM_FORM_STRUCT, declaration);
    case OBJECT_ARRAY: return read_type(reader, WASM_FORM_ARRAY, declaration);
    case OBJECT_EXCEPTION: return read_tag(reader, declaration);
    case OBJECT_WEAK: declaration->shape = heap_weak_shape(vm->heap); return true;
    case OBJECT_HOST_NUMBER: declaration->shape = vm->host_shape; return true;
    case OBJECT_BYTES: declaration->shape = vm->bytes_shape; return true;
    case OBJECT_TABLE_ELEMENTS:
    case OBJECT_SEGMENT_ELEMENTS: return read_owner(reader, kind, declaration);
    default: restore_fail(reader, "an object is of the unknown kind %u", kind); return false;
    }
}

static bool read_hash(struct reader *reader, uint32_t id)
{
    uint32_t hash = cursor_at_most(&reader->input, INT32_MAX);
    if (hash == 0)
        return restore_fail(reader, "an identity hash is out of range");
    return heap_set_identity_hash(&reader->thread->mutator, object_of(reader, id), hash) ||
           fault_out_of_memory(reader->fault);
}

bool restore_declaration(struct reader *reader)
{
    struct thread *thread = reader->thread;
    struct declaration declaration = {0};
    unsigned head = cursor_at_most(&reader->input, UINT8_MAX);
    if (!read_shape(reader, head >> 1, &declaration))
        return false;
    const struct shape *shape = declaration.shape;
    uint32_t length = shape->kind == SHAPE_ARRAY ? cursor_at_most(&reader->input, INT32_MAX) : 0;
    if (!restore_check_input(reader))
        return false;
    /* Each element is at least a byte of the record's contents. */
    if (length > reader->unclaimed_size)
        return restore_fail(reader, "an array is longer than its record");
    reader->unclaimed_size -= length;
    gc_ref object = ref_from_bits(shape->kind == SHAPE_ARRAY ? builtin_array_new(thread, shape, length)
                                                             : builtin_struct_new(thread, shape));
    if (ref_is_null(object))
        return thread_take_fault(thread, reader->fault);
    if (shape->kind == SHAPE_EXCEPTION)
        *(uint32_t *)object_at(object, EXCEPTION_TAG_OFFSET) = declaration.tag_id;
    stamp_set_id(object, declaration.owner_code);
    reader->heap_size += object_size(object, shape);
    barrier_store(&thread->mutator, slot_of(reader, ++reader->object_count), object);
    return !(head & 1) || read_hash(reader, reader->object_count);
}

/* ---- Contents */

/* The record has the values of folded fields like any others, and they choose among the shapes of the type. */
static bool choose_shape(struct reader *reader, gc_ref object, const gc_ref folded[SHAPE_FOLDED_FIELDS])
{
    const struct type_layout *layout = &reader->module->types[object_shape(object)->type_index];
    for (uint32_t shape = layout->shape; shape < layout->shape + layout->exact_span; shape += SHAPE_SIZE) {
        if (memcmp(((const struct shape *)low_pointer(shape))->folded, folded, layout->folded_count * sizeof *folded) ==
            0) {
            atomic_store_explicit((_Atomic uint32_t *)object_header(object), shape, memory_order_relaxed);
            return true;
        }
    }
    return restore_fail(reader, "a struct has constant fields that the module never gives it");
}

static bool read_fields(struct reader *reader, gc_ref object)
{
    struct field_list list = field_list_of(reader->module, object_shape(object));
    gc_ref folded[SHAPE_FOLDED_FIELDS], *next_folded = folded;
    for (uint32_t i = 0; i < list.count; i++) {
        wasm_type type = field_list_type(list, i);
        if (!(list.places[i].folded ? read_reference(reader, type, next_folded++)
                                    : read_into_heap(reader, type, object_at(object, list.places[i].offset))))
            return false;
    }
    return next_folded == folded || choose_shape(reader, object, folded);
}

/* A table's spare elements are null, whatever its type. restore.c looks at those in use. */
static wasm_type element_type_of(const struct reader *reader, gc_ref array)
{
    const struct wasm_module *wasm = reader->module->wasm;
    const struct shape *shape = object_shape(array);
    if (!is_elements(reader, array))
        return shape->owner ? wasm->types[shape->type_index].fields[0].type : WASM_I8;
    uint32_t code = stamp_id(array);
    return code & 1 ? wasm->elements[code >> 1].type : wasm->tables[code >> 1].type | WASM_NULLABLE_BIT;
}

static bool read_step(struct reader *reader, gc_ref array, uint32_t first, uint32_t count)
{
    struct elements elements = elements_of(object_shape(array));
    if (!elements.are_references) {
        struct bytes bytes = cursor_take(&reader->input, (uint64_t)count << elements.shift);
        if (bytes.size)
            memcpy(array_element(array, first, elements), bytes.data, bytes.size);
        return restore_check_input(reader);
    }
    wasm_type type = element_type_of(reader, array);
    for (uint32_t i = first; i < first + count; i++)
        if (!read_into_heap(reader, type, array_element(array, i, elements)))
            return false;
    return true;
}

static bool read_range(struct reader *reader, uint32_t id, uint32_t first, uint32_t count)
{
    for (uint32_t done = 0; done < count; done += ELEMENTS_PER_STEP)
        if (!restore_poll(reader) ||
            !read_step(reader, object_of(reader, id), first + done, MIN(count - done, ELEMENTS_PER_STEP)))
            return false;
    return true;
}

static bool read_object(struct reader *reader, uint32_t id)
{
    gc_ref object = object_of(reader, id);
    switch (object_shape(object)->kind) {
    case SHAPE_ARRAY: return read_range(reader, id, 0, array_length(object));
    case SHAPE_HOST: return restore_value(reader, WASM_I64, object_at(object, HOST_NUMBER_OFFSET));
    case SHAPE_WEAK: {
        gc_ref referent;
        if (!read_any_reference(reader, &referent))
            return false;
        if (is_elements(reader, referent))
            return restore_fail(reader, "a weak reference is to a table's elements");
        barrier_store(&reader->thread->mutator, &weak_object_of(object)->referent, referent);
        return true;
    }
    default: return read_fields(reader, object);
    }
}

bool restore_contents(struct reader *reader)
{
    while (reader->filled_count < reader->object_count)
        if (!restore_poll(reader) || !read_object(reader, ++reader->filled_count))
            return false;
    return true;
}

/* ---- Changes */

static bool read_changed_field(struct reader *reader, gc_ref object)
{
    struct field_list list = field_list_of(reader->module, object_shape(object));
    uint64_t index = cursor_varint(&reader->input);
    if (index >= list.count || !list.fields[index].is_mutable)
        return restore_fail(reader, "it changes a field that is missing or immutable");
    return read_into_heap(reader, list.fields[index].type, object_at(object, list.places[index].offset));
}

static bool read_changed_elements(struct reader *reader, uint32_t id)
{
    uint32_t length = array_length(object_of(reader, id));
    uint32_t first = cursor_at_most(&reader->input, length), count = cursor_at_most(&reader->input, length - first);
    return restore_check_input(reader) && read_range(reader, id, first, count);
}

bool restore_object_change(struct reader *reader, enum entry_kind kind)
{
    uint32_t id = cursor_at_most(&reader->input, reader->filled_count);
    if (id == 0)
        return restore_fail(reader, "it changes an object that it has not made");
    gc_ref object = object_of(reader, id);
    enum shape_kind shape = object_shape(object)->kind;
    if (kind == ENTRY_HASH)
        return read_hash(reader, id);
    if (kind == ENTRY_FIELD && shape == SHAPE_STRUCT)
        return read_changed_field(reader, object);
    if (kind == ENTRY_ELEMENTS && shape == SHAPE_ARRAY)
        return read_changed_elements(reader, id);
    if (kind != ENTRY_WEAK_CLEARED || shape != SHAPE_WEAK)
        return restore_fail(reader, "a change does not suit its object");
    barrier_store(&reader->thread->mutator, &weak_object_of(object)->referent, NULL_REF);
    return true;
}

bool restore_stamps(struct reader *reader)
{
    for (uint32_t id = 1; id <= reader->object_count; id++) {
        if (!restore_poll(reader))
            return false;
        gc_ref object = object_of(reader, id);
        stamp_set_id(object, id);
        if (object_shape(object)->kind != SHAPE_WEAK || !ref_is_null(weak_object_of(object)->referent))
            object_watch_whole(object);
    }
    return true;
}
