/* The values that pass in and out of calls. */
#include "runtime/exec/value.h"

#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/runtime.h"

static const wasm_type number_types[] = {
    [VALUE_I32] = WASM_I32, [VALUE_I64] = WASM_I64,   [VALUE_F32] = WASM_F32,
    [VALUE_F64] = WASM_F64, [VALUE_V128] = WASM_V128,
};

static gc_ref ref_of(const struct value *value)
{
    return value->kind == VALUE_REF && value->ref.slot ? handle_get(value->ref) : NULL_REF;
}

enum value_kind value_kind_of(wasm_type type)
{
    enum value_kind kind = VALUE_I32;
    while (kind < VALUE_REF && number_types[kind] != type)
        kind++;
    return kind;
}

bool value_has_type(const struct module *module, const struct value *value, wasm_type type)
{
    if (value->kind == VALUE_REF)
        return wasm_is_ref(type) && module_ref_has_type(module, ref_of(value), type);
    return number_types[value->kind] == type;
}

const char *value_type_name(const struct value *value)
{
    static const char *const numbers[] = {
        [VALUE_I32] = "i32", [VALUE_I64] = "i64", [VALUE_F32] = "f32", [VALUE_F64] = "f64", [VALUE_V128] = "v128",
    };
    if (value->kind != VALUE_REF)
        return numbers[value->kind];
    return ref_is_null(ref_of(value)) ? "null" : "a reference of another type";
}

void value_store(const struct value *value, union slot *slot)
{
    *slot = (union slot){.v128 = {0}};
    if (value->kind == VALUE_REF)
        slot->ref = ref_of(value);
    else
        memcpy(slot, value->v128, storage_size(number_types[value->kind]));
}

static bool wrap(struct thread *thread, gc_ref ref, struct value *value, struct fault *fault)
{
    *value = (struct value){.kind = VALUE_REF, .ref = {NULL}};
    if (ref_is_null(ref))
        return true;
    value->ref = handle_new(&thread->mutator, ref);
    return value->ref.slot || fault_out_of_memory(fault);
}

bool value_load(struct thread *thread, wasm_type type, const void *address, struct value *value, struct fault *fault)
{
    if (wasm_is_ref(type)) {
        gc_ref ref;
        memcpy(&ref, address, sizeof ref);
        return wrap(thread, ref, value, fault);
    }
    *value = (struct value){.kind = value_kind_of(type), .v128 = {0}};
    memcpy(value->v128, address, storage_size(type));
    return true;
}

enum reference_kind value_reference_kind(struct value value)
{
    static const enum reference_kind kinds[] = {
        [SHAPE_STRUCT] = REFERENCE_STRUCT,       [SHAPE_ARRAY] = REFERENCE_ARRAY, [SHAPE_FUNCTION] = REFERENCE_FUNCTION,
        [SHAPE_EXCEPTION] = REFERENCE_EXCEPTION, [SHAPE_WEAK] = REFERENCE_WEAK,   [SHAPE_HOST] = REFERENCE_HOST,
    };
    gc_ref ref = ref_of(&value);
    if (!ref_is_object(ref))
        return ref_is_null(ref) ? REFERENCE_NULL : REFERENCE_I31;
    return kinds[object_shape(ref)->kind];
}

bool vm_new_host_value(struct thread *thread, uint64_t number, struct value *value, struct fault *fault)
{
    gc_ref object = heap_new_struct(&thread->mutator, thread->vm->host_shape);
    if (ref_is_null(object))
        return fault_out_of_memory(fault);
    *(uint64_t *)object_at(object, HOST_NUMBER_OFFSET) = number;
    return wrap(thread, object, value, fault);
}

uint64_t value_host_number(struct value value)
{
    return *(const uint64_t *)object_at(ref_of(&value), HOST_NUMBER_OFFSET);
}

/* A parameter of an abstract type gets the module's first type of byte array, so that the guest can cast it. */
static const struct shape *bytes_shape_for(const struct module *module, wasm_type type)
{
    const struct wasm_module *wasm = module->wasm;
    if (!wasm_is_ref(type))
        return NULL;
    uint32_t heap = wasm_heap_type(type);
    if (wasm_heap_is_defined(heap))
        return wasm_is_byte_array(&wasm->types[heap]) ? low_pointer(module->types[heap].shape) : NULL;
    return heap == WASM_HEAP_EXTERN || wasm_heap_is_subtype(wasm, WASM_HEAP_ARRAY, heap) ? module->bytes_shape : NULL;
}

bool vm_new_bytes(struct thread *thread, const struct module *module, uint32_t function, uint32_t parameter,
                  struct bytes data, struct value *value, struct fault *fault)
{
    const struct wasm_signature *signature = wasm_function_signature(module->wasm, function);
    if (parameter >= signature->parameter_count)
        return fault_set(fault, FAULT_ARGUMENT, "argument %u is one too many: the function takes %u", parameter + 1,
                         signature->parameter_count);
    const struct shape *shape = bytes_shape_for(module, signature->parameters[parameter]);
    if (!shape)
        return fault_set(fault, FAULT_ARGUMENT, "argument %u must be %s, not bytes", parameter + 1,
                         wasm_type_name(signature->parameters[parameter]).text);
    if (data.size > UINT32_MAX)
        return fault_out_of_memory(fault);
    thread->held[0] = ref_from_bits(builtin_array_new(thread, shape, data.size));
    bool filled = !ref_is_null(thread->held[0]) && bulk_copy(thread, location_in_array(thread->held, 0, BYTE_ELEMENTS),
                                                             location_at(data.data), data.size, BYTE_ELEMENTS);
    gc_ref array = thread_drop_held(thread);
    return filled ? wrap(thread, array, value, fault) : thread_take_fault(thread, fault);
}

bool value_bytes(struct value value, struct bytes *data)
{
    gc_ref array = ref_of(&value);
    if (value_reference_kind(value) != REFERENCE_ARRAY || object_shape(array)->element_shift != 0)
        return false;
    *data = (struct bytes){array_data(array), array_length(array)};
    return true;
}
