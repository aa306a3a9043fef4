/* Inspection of stacks, the heap and the configuration. Machine code is in listing.c. */
#include "runtime/inspect.h"

#include "runtime/exec/frame.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/heap/inspect.h"
#include "runtime/jit/vm_config.h"
#include "runtime/wasm/names.h"

const struct wasm_module *function_wasm(const struct function *function)
{
    return function->module->wasm;
}

uint32_t function_index(const struct function *function)
{
    return function->index;
}

struct function_list {
    const struct function **functions;
    uint32_t count, capacity;
};

static void add_function(void *context, const struct function *function, uint32_t offset)
{
    (void)offset;
    struct function_list *list = context;
    if (list->count < list->capacity)
        list->functions[list->count++] = function;
}

uint32_t vm_stack_functions(const struct thread *thread, const struct function **functions, uint32_t capacity)
{
    struct function_list list = {functions, 0, capacity};
    for (struct frame frame = frame_first(thread); frame.kind != FRAME_END && list.count < capacity; frame_next(&frame))
        frame_trace(&frame, add_function, &list);
    return list.count;
}

static void report_region(void *context, const struct region_summary *summary)
{
    const struct heap_observer *observer = context;
    struct inspected_region region = {
        .index = (summary->address - HEAP_START) >> REGION_SHIFT,
        .space = summary->space,
        .used_bytes = summary->used_bytes,
        .live_bytes = summary->live_bytes,
        .is_pinned = summary->pinned,
    };
    if (!summary->is_free)
        observer->region(observer->context, &region);
}

static void report_object(void *context, gc_ref ref, uint32_t size, gc_ref holder)
{
    const struct heap_observer *observer = context;
    const struct shape *shape = object_shape(ref);
    struct inspected_object object = {ref_bits(ref), ref_bits(holder), low_address(shape), size, shape->has_references};
    observer->object(observer->context, &object);
}

bool vm_inspect_heap(struct thread *thread, const struct heap_observer *observer)
{
    return heap_inspect(&thread->mutator, &(struct heap_inspector){(void *)observer, report_region, report_object});
}

char *vm_name_shape(struct arena *arena, uint32_t address)
{
    static char *const kinds[] = {
        [SHAPE_STRUCT] = "struct",         [SHAPE_ARRAY] = "(table)",         [SHAPE_FUNCTION] = "(function)",
        [SHAPE_EXCEPTION] = "(exception)", [SHAPE_WEAK] = "(weak reference)", [SHAPE_HOST] = "(host value)",
    };
    const struct shape *shape = low_pointer(address);
    const struct module *module = shape->owner;
    if (!module || (shape->kind != SHAPE_STRUCT && shape->kind != SHAPE_ARRAY))
        return kinds[shape->kind];
    struct bytes name = module->wasm->types[shape->type_index].name;
    if (name.size)
        return names_copy(arena, name);
    return arena_format(arena, "%s[%u]", shape->kind == SHAPE_ARRAY ? "array" : "struct", shape->type_index);
}

size_t vm_region_size(void)
{
    return (size_t)1 << REGION_SHIFT;
}

const char *vm_target_name(void)
{
    return TARGET_NAME;
}

const char *const *vm_target_features(void)
{
    return target_feature_names();
}

struct config_walk {
    config_visitor *visit;
    void *context;
};

static void report_entry(void *context, const struct vm_config_entry *entry)
{
    static const enum config_section sections[] = {
        [VM_CONFIG_FLAG] = SECTION_FLAGS,
        [VM_CONFIG_OFFSET] = SECTION_OFFSETS,
        [VM_CONFIG_CONSTANT] = SECTION_CONSTANTS,
        [VM_CONFIG_STUB] = SECTION_STUBS,
    };
    const struct config_walk *walk = context;
    walk->visit(walk->context, sections[entry->kind], entry->name, entry->value);
}

void vm_list_config(const struct vm *vm, config_visitor *visit, void *context)
{
    vm_config_list(vm->jit, report_entry, &(struct config_walk){visit, context});
}
