/* For plug-ins: types, structs and arrays. */
#include "runtime/barrier/barrier.h"
#include "runtime/exec/builtins.h"
#include "runtime/exec/change_log.h"
#include "runtime/native/api.h"

static const struct module *caller_of(const struct thread *thread)
{
    return thread->instance->module;
}

static tenure_type referent_of(struct thread *thread, wasm_type type)
{
    if (wasm_is_ref(type) && wasm_heap_is_defined(wasm_heap_type(type)))
        return wasm_heap_type(type);
    api_fail(thread, "%s refers to no type of the module", wasm_type_name(type).text);
    return TENURE_NO_TYPE;
}

static const struct wasm_defined_type *find_type(struct thread *thread, tenure_type type)
{
    const struct wasm_module *wasm = caller_of(thread)->wasm;
    if (type < wasm->type_count)
        return &wasm->types[type];
    api_fail(thread, "the module has no type %u", type);
    return NULL;
}

static const struct wasm_defined_type *expect_form(struct thread *thread, tenure_type type, enum wasm_form form)
{
    const struct wasm_defined_type *found = find_type(thread, type);
    if (!found || found->form == form)
        return found;
    api_fail(thread, "type %u is no %s type", type, form == WASM_FORM_ARRAY ? "array" : "struct");
    return NULL;
}

static bool check_index(struct thread *thread, const char *what, uint32_t index, uint32_t count)
{
    return index < count || api_fail(thread, "there is no %s %u: there are %u", what, index, count);
}

tenure_type tenure_type_of(tenure_call *call, tenure_ref object)
{
    API_ENTER(thread, call);
    if (!thread)
        return TENURE_NO_TYPE;
    const struct shape *shape = ref_is_object(api_unwrap(object)) ? object_shape(api_unwrap(object)) : NULL;
    if (shape && shape->owner == caller_of(thread) && shape->kind != SHAPE_EXCEPTION)
        return shape->type_index;
    api_fail(thread, "the reference has none of the module's types");
    return TENURE_NO_TYPE;
}

tenure_type tenure_result_type(tenure_call *call, uint32_t index)
{
    API_ENTER(thread, call);
    if (!thread)
        return TENURE_NO_TYPE;
    const struct wasm_signature *signature =
        wasm_function_signature(caller_of(thread)->wasm, host_import(thread)->index);
    return check_index(thread, "result", index, signature->result_count)
               ? referent_of(thread, signature->results[index])
               : TENURE_NO_TYPE;
}

tenure_type tenure_field_type(tenure_call *call, tenure_type type, uint32_t field)
{
    API_ENTER(thread, call);
    const struct wasm_defined_type *found = thread ? find_type(thread, type) : NULL;
    return found && check_index(thread, "field", field, found->field_count)
               ? referent_of(thread, found->fields[field].type)
               : TENURE_NO_TYPE;
}

tenure_type tenure_type_named(tenure_call *call, const char *name)
{
    API_ENTER(thread, call);
    if (!thread)
        return TENURE_NO_TYPE;
    const struct wasm_module *wasm = caller_of(thread)->wasm;
    for (uint32_t i = 0; name[0] && i < wasm->type_count; i++)
        if (bytes_equal(wasm->types[i].name, bytes_of_string(name)))
            return i;
    api_fail(thread, "the module has no type named \"%s\"", name);
    return TENURE_NO_TYPE;
}

/* A field or an element, good until the next safepoint. */
struct place {
    const struct module *module;
    struct wasm_field field;
    gc_ref object;
    void *address;
};

static bool find_field(struct thread *thread, tenure_ref ref, uint32_t field, struct place *place)
{
    gc_ref object = api_expect(thread, ref, SHAPE_STRUCT);
    if (ref_is_null(object))
        return false;
    const struct module *module = object_shape(object)->owner;
    uint32_t type = object_shape(object)->type_index;
    if (!check_index(thread, "field", field, module->wasm->types[type].field_count))
        return false;
    *place = (struct place){module, module->wasm->types[type].fields[field], object,
                            field_at(object, module->types[type].fields[field])};
    return true;
}

static bool find_element(struct thread *thread, tenure_ref ref, uint32_t index, struct place *place)
{
    gc_ref array = api_expect(thread, ref, SHAPE_ARRAY);
    if (ref_is_null(array) || !check_index(thread, "element", index, array_length(array)))
        return false;
    const struct shape *shape = object_shape(array);
    const struct module *module = shape->owner;
    /* An argument's bytes have no owner if the module has no type for them. */
    struct wasm_field element =
        module ? module->wasm->types[shape->type_index].fields[0] : (struct wasm_field){WASM_I8, true};
    *place =
        (struct place){module, element, array, (uint8_t *)array_data(array) + ((size_t)index << shape->element_shift)};
    return true;
}

static bool store(struct thread *thread, struct place place, tenure_value value)
{
    if (!place.field.is_mutable)
        return api_fail(thread, "the field or element is immutable");
    if (!api_check(thread, place.module, place.field.type, value))
        return false;
    change_barrier(thread, place.object, low_address(place.address) - ref_address(place.object), 1);
    if (wasm_is_ref(place.field.type))
        barrier_store(&thread->mutator, place.address, api_unwrap(value.ref));
    else
        api_initialize(place.field.type, place.address, value);
    return true;
}

static bool holds_folded(const struct type_layout *layout, uint32_t shape, const tenure_value *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct field_layout field = layout->fields[i];
        if (field.folded && *(const uint32_t *)low_pointer(shape + field.offset) != ref_bits(api_unwrap(fields[i].ref)))
            return false;
    }
    return true;
}

/* Fields that are folded into shapes can only have values that the module itself gives them. */
static const struct shape *choose_shape(struct thread *thread, tenure_type type, const tenure_value *fields,
                                        size_t count)
{
    const struct type_layout *layout = &caller_of(thread)->types[type];
    for (uint32_t shape = layout->shape; shape < layout->shape + layout->exact_span; shape += SHAPE_SIZE)
        if (holds_folded(layout, shape, fields, count))
            return low_pointer(shape);
    api_fail(thread,
             "the module always gives constants to some immutable fields of type %u, and these are none of them", type);
    return NULL;
}

static bool check_fields(struct thread *thread, const struct wasm_defined_type *type, const tenure_value *fields,
                         size_t count)
{
    if (count != type->field_count)
        return api_fail(thread, "the struct has %u fields, not %zu", type->field_count, count);
    for (size_t i = 0; i < count; i++)
        if (!api_check(thread, caller_of(thread), type->fields[i].type, fields[i]))
            return false;
    return true;
}

tenure_ref tenure_struct_new(tenure_call *call, tenure_type type, const tenure_value *fields, size_t count)
{
    API_ENTER(thread, call);
    const struct wasm_defined_type *found = thread ? expect_form(thread, type, WASM_FORM_STRUCT) : NULL;
    const struct shape *shape =
        found && check_fields(thread, found, fields, count) ? choose_shape(thread, type, fields, count) : NULL;
    if (!shape)
        return NULL;
    gc_ref object = heap_new_struct(&thread->mutator, shape);
    if (ref_is_null(object)) {
        thread_out_of_memory(thread);
        return NULL;
    }
    const struct field_layout *places = caller_of(thread)->types[type].fields;
    for (size_t i = 0; i < count; i++)
        if (!places[i].folded)
            api_initialize(found->fields[i].type, field_at(object, places[i]), fields[i]);
    return api_wrap(thread, object);
}

tenure_value tenure_struct_get(tenure_call *call, tenure_ref object, uint32_t field)
{
    API_ENTER(thread, call);
    struct place place;
    return thread && find_field(thread, object, field, &place) ? api_load(thread, place.field.type, place.address)
                                                               : (tenure_value){.v128 = {0}};
}

bool tenure_struct_set(tenure_call *call, tenure_ref object, uint32_t field, tenure_value value)
{
    API_ENTER(thread, call);
    struct place place;
    if (!thread || !find_field(thread, object, field, &place))
        return false;
    return store(thread, place, value);
}

static const struct shape *shape_of_type(const struct thread *thread, tenure_type type)
{
    return low_pointer(caller_of(thread)->types[type].shape);
}

tenure_ref tenure_array_new(tenure_call *call, tenure_type type, uint32_t length, tenure_value value)
{
    API_ENTER(thread, call);
    const struct wasm_defined_type *found = thread ? expect_form(thread, type, WASM_FORM_ARRAY) : NULL;
    if (!found || !api_check(thread, caller_of(thread), found->fields[0].type, value))
        return NULL;
    const struct shape *shape = shape_of_type(thread, type);
    uint64_t bits[2] = {0};
    api_initialize(found->fields[0].type, bits, value);
    uint64_t array = shape->has_references ? builtin_array_new_filled_ref(thread, shape, length, api_unwrap(value.ref))
                                           : builtin_array_new_filled(thread, shape, length, bits[0], bits[1]);
    return thread->pending ? NULL : api_wrap(thread, ref_from_bits((uint32_t)array));
}

tenure_ref tenure_array_from(tenure_call *call, tenure_type type, const void *data, size_t size)
{
    API_ENTER(thread, call);
    if (!thread || !expect_form(thread, type, WASM_FORM_ARRAY))
        return NULL;
    const struct shape *shape = shape_of_type(thread, type);
    uint32_t length = (uint32_t)(size >> shape->element_shift);
    if (shape->has_references || (size_t)length << shape->element_shift != size) {
        api_fail(thread, "%zu bytes make no array of type %u", size, type);
        return NULL;
    }
    gc_ref array = {(uint32_t)builtin_array_new(thread, shape, length)};
    if (!ref_is_null(array) && size)
        memcpy(array_data(array), data, size);
    return api_wrap(thread, array);
}

uint32_t tenure_array_length(tenure_call *call, tenure_ref array)
{
    API_ENTER(thread, call);
    return thread && !ref_is_null(api_expect(thread, array, SHAPE_ARRAY)) ? array_length(api_unwrap(array)) : 0;
}

tenure_value tenure_array_get(tenure_call *call, tenure_ref array, uint32_t index)
{
    API_ENTER(thread, call);
    struct place place;
    return thread && find_element(thread, array, index, &place) ? api_load(thread, place.field.type, place.address)
                                                                : (tenure_value){.v128 = {0}};
}

bool tenure_array_set(tenure_call *call, tenure_ref array, uint32_t index, tenure_value value)
{
    API_ENTER(thread, call);
    struct place place;
    if (!thread || !find_element(thread, array, index, &place))
        return false;
    return store(thread, place, value);
}

void *tenure_array_pin(tenure_call *call, tenure_ref array, size_t *size)
{
    API_ENTER(thread, call);
    *size = 0;
    gc_ref object = thread ? api_expect(thread, array, SHAPE_ARRAY) : NULL_REF;
    if (ref_is_null(object))
        return NULL;
    if (object_shape(object)->has_references) {
        api_fail(thread, "an array of references cannot be pinned");
        return NULL;
    }
    if (ref_is_in_heap(object)) {
        if (!change_log_lend(thread, array_data(object), false)) {
            thread_out_of_memory(thread);
            return NULL;
        }
        change_barrier(thread, object, ARRAY_DATA_OFFSET, array_elements_size(object));
        heap_pin(&thread->mutator, object);
    }
    *size = array_elements_size(object);
    return array_data(object);
}

void tenure_array_unpin(tenure_call *call, tenure_ref array)
{
    API_ENTER_ALWAYS(thread, call);
    if (!thread || !ref_is_in_heap(api_unwrap(array)))
        return;
    change_log_take_back(thread, object_at(api_unwrap(array), ARRAY_DATA_OFFSET));
    heap_unpin(&thread->mutator, api_unwrap(array));
}
