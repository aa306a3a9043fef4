/* Making instances and freeing them. The steps leave a fault pending when they fail. */
#include "runtime/loader/instantiate.h"

#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/change_log.h"
#include "runtime/exec/host_state.h"
#include "runtime/exec/runtime.h"
#include "runtime/exec/storage.h"
#include "runtime/loader/constant.h"
#include "runtime/loader/data_image.h"

#include <stdlib.h>

static bool lies_before_memory(const struct module *module)
{
    return module->wasm->memory_count > 0;
}

static struct instance *allocate_before_memory(struct thread *thread, struct module *module)
{
    const struct instance_layout *layout = module->instance_layout;
    struct memory memory;
    struct memory_image *image = data_image_take(thread, module);
    bool opened =
        memory_open(thread, &memory, &module->wasm->memories[0], align_up(layout->size, RESERVATION_UNIT), image);
    if (image)
        memory_image_release(image);
    if (!opened)
        return NULL;
    struct instance *instance = memcpy(memory.base - layout->size, layout->image, layout->size);
    *instance_memory(instance, 0) = memory;
    return instance;
}

static struct instance *allocate_alone(struct thread *thread, struct module *module)
{
    struct instance *instance = malloc(module->instance_layout->size);
    if (instance)
        return memcpy(instance, module->instance_layout->image, module->instance_layout->size);
    thread_out_of_memory(thread);
    return NULL;
}

static size_t charge_for(const struct module *module, const struct host_state *host)
{
    return module->instance_layout->size + (host ? host->size : 0);
}

/* A copy of the module's image, which the collector knows of. */
static struct instance *create(struct thread *thread, struct module *module, struct host_state *host)
{
    struct vm *vm = thread->vm;
    if (!vm_charge_to(thread, MEMORY_INSTANCES, charge_for(module, host))) {
        thread_out_of_memory(thread);
        return NULL;
    }
    struct instance *instance = (lies_before_memory(module) ? allocate_before_memory : allocate_alone)(thread, module);
    if (!instance) {
        vm_release(vm, MEMORY_INSTANCES, charge_for(module, host));
        return NULL;
    }
    instance->host = host;
    instance->matured_before = heap_matured_bytes(vm->heap);
    module_retain(module);
    root_set_add(vm->heap, &instance->roots, &instance_roots);
    pthread_mutex_lock(&vm->lock);
    CHAIN_PUSH(&vm->instances, instance);
    pthread_mutex_unlock(&vm->lock);
    return instance;
}

static bool open_memories(struct thread *thread, struct instance *instance)
{
    const struct wasm_module *wasm = instance->module->wasm;
    for (uint32_t i = 1; i < wasm->memory_count; i++)
        if (!memory_open(thread, instance_memory(instance, i), &wasm->memories[i], 0, NULL))
            return false;
    return true;
}

static bool compute_globals(struct evaluator *evaluator)
{
    VECTOR_EACH(index, &evaluator->module->instance_layout->computed_globals) {
        const struct wasm_global *global = &evaluator->module->wasm->globals[*index];
        const struct constant *value = constant_evaluate(evaluator, global->initializer);
        if (!value)
            return false;
        memcpy(instance_global(evaluator->instance, *index), value->bits, storage_size(global->type));
    }
    return true;
}

static bool open_table(struct evaluator *evaluator, uint32_t index)
{
    struct thread *thread = evaluator->thread;
    uint32_t initializer = evaluator->module->wasm->tables[index].initializer;
    const struct constant *initial = initializer ? constant_evaluate(evaluator, initializer) : &(struct constant){0};
    if (!initial)
        return false;
    thread->held[0] = initial->ref;
    bool opened =
        table_open(thread, instance_table(evaluator->instance, index), evaluator->module, index, thread->held);
    thread_drop_held(thread);
    return opened;
}

static bool compute_elements(struct evaluator *evaluator, uint32_t index)
{
    struct thread *thread = evaluator->thread;
    const struct wasm_element_segment *segment = &evaluator->module->wasm->elements[index];
    gc_ref *root = instance_element_segment(evaluator->instance, index);
    if (segment->mode == WASM_SEGMENT_DECLARED || segment->count == element_segment_length(*root))
        return true;
    *root = ref_from_bits(builtin_array_new(thread, thread->vm->table_shape, segment->count));
    if (ref_is_null(*root))
        return false;
    for (uint32_t i = 0; i < segment->count; i++) {
        const struct constant *value = constant_evaluate_element(evaluator, segment, i);
        if (!value)
            return false;
        barrier_store(&thread->mutator, (gc_ref *)array_data(*root) + i, value->ref);
    }
    return true;
}

static bool apply_elements(struct evaluator *evaluator, uint32_t index)
{
    const struct wasm_element_segment *segment = &evaluator->module->wasm->elements[index];
    if (segment->mode != WASM_SEGMENT_ACTIVE)
        return true;
    if (ref_is_null(evaluator->module->tables[segment->table].constant)) {
        const struct constant *position = constant_evaluate(evaluator, segment->position);
        if (position)
            builtin_table_init(evaluator->thread, position->bits[0], 0, segment->count, segment->table, index);
    }
    if (evaluator->thread->pending != PENDING_NONE)
        return false;
    builtin_elem_drop(evaluator->thread, index);
    return true;
}

static bool apply_data(struct evaluator *evaluator, uint32_t index)
{
    const struct wasm_data_segment *segment = &evaluator->module->wasm->data[index];
    if (segment->mode != WASM_SEGMENT_ACTIVE)
        return true;
    const struct constant *position = constant_evaluate(evaluator, segment->position);
    if (position)
        builtin_memory_init(evaluator->thread, position->bits[0], 0, segment->bytes.size, segment->memory, index);
    if (evaluator->thread->pending != PENDING_NONE)
        return false;
    builtin_data_drop(evaluator->thread, index);
    return true;
}

static bool copy_placed_data(struct evaluator *evaluator, uint32_t index)
{
    const struct wasm_data_segment *segment = &evaluator->module->wasm->data[index];
    if (segment->mode != WASM_SEGMENT_ACTIVE || segment->bytes.size == 0)
        return true;
    uint8_t *to = instance_memory(evaluator->instance, segment->memory)->base +
                  evaluator->module->instance_layout->data_positions[index];
    return bulk_copy(evaluator->thread, location_at(to), location_at(segment->bytes.data), segment->bytes.size,
                     BYTE_ELEMENTS);
}

static bool for_each(struct evaluator *evaluator, bool (*step)(struct evaluator *, uint32_t), uint32_t first,
                     uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        if (!thread_poll_if_asked(evaluator->thread) || !step(evaluator, i))
            return false;
    return true;
}

static bool open_storage(struct evaluator *evaluator, const struct wasm_member *member)
{
    (void)member;
    const struct wasm_module *wasm = evaluator->module->wasm;
    if (!open_memories(evaluator->thread, evaluator->instance) || !compute_globals(evaluator))
        return false;
    if (!for_each(evaluator, open_table, 0, wasm->table_count))
        return false;
    return for_each(evaluator, compute_elements, 0, wasm->element_count);
}

static bool is_large_enough(const struct instance *instance, const struct wasm_member *member,
                            const struct wasm_import *import)
{
    uint32_t index = member->indices[import->kind][import->index];
    if (import->kind == WASM_KIND_TABLE)
        return instance_table(instance, index)->size >= member->module->tables[import->index].limits.minimum;
    if (import->kind == WASM_KIND_MEMORY)
        return instance_memory(instance, index)->size >> MEMORY_PAGE_SHIFT >=
               member->module->memories[import->index].limits.minimum;
    return true;
}

static bool check_growth(struct evaluator *evaluator, const struct wasm_member *member)
{
    for (uint32_t i = 0; i < member->module->import_count; i++) {
        const struct wasm_import *import = &member->module->imports[i];
        if (!is_large_enough(evaluator->instance, member, import))
            return thread_fail(evaluator->thread, FAULT_UNLINKABLE,
                               "incompatible import type: %s \"%s\" \"%s\" is too small", wasm_kind_name(import->kind),
                               wasm_printable(import->module).text, wasm_printable(import->name).text);
    }
    return true;
}

static bool apply_segments(struct evaluator *evaluator, const struct wasm_member *member)
{
    const struct wasm_module *own = member->module;
    if (member->needs_growth && !check_growth(evaluator, member))
        return false;
    if (!for_each(evaluator, apply_elements, member->first_element, member->first_element + own->element_count))
        return false;
    if (lies_before_memory(evaluator->module) && instance_memory(evaluator->instance, 0)->reservation->image)
        return true;
    return for_each(evaluator, evaluator->module->instance_layout->data_positions ? copy_placed_data : apply_data,
                    member->first_data, member->first_data + own->data_count);
}

/* Runs a step with an evaluator of constant expressions, whose operands are roots meanwhile. */
static bool run_step(struct thread *thread, struct instance *instance,
                     bool (*step)(struct evaluator *, const struct wasm_member *), const struct wasm_member *member)
{
    struct constant few[8];
    uint32_t most = instance->module->instance_layout->max_operands;
    struct evaluator evaluator = {
        .module = instance->module,
        .thread = thread,
        .instance = instance,
        .stack = most <= COUNT_OF(few) ? few : vm_alloc(thread, most * sizeof(struct constant)),
    };
    if (!evaluator.stack)
        return thread_out_of_memory(thread);
    struct instance *outer = thread->instance;
    thread->instance = instance;
    thread->evaluator = &evaluator;
    root_set_enter(&thread->mutator, &instance->roots);
    bool done = step(&evaluator, member);
    root_set_leave(&thread->mutator, &instance->roots);
    thread->evaluator = NULL;
    thread->instance = outer;
    if (evaluator.stack != few)
        budget_free(evaluator.stack);
    return done;
}

struct instance *instance_open(struct thread *thread, struct module *module, struct host_state *host,
                               struct fault *fault)
{
    thread_clear_backtrace(thread);
    struct instance *instance = create(thread, module, host);
    if (instance && run_step(thread, instance, open_storage, NULL))
        return instance;
    thread_take_fault(thread, fault);
    if (instance)
        instance_release(thread, instance);
    else if (host)
        host->release(host);
    return NULL;
}

bool instance_initialize_member(struct thread *thread, struct instance *instance, uint32_t index, struct fault *fault)
{
    const struct wasm_member *member = &instance->module->wasm->members[index];
    if (!run_step(thread, instance, apply_segments, member))
        return thread_take_fault(thread, fault);
    return member->start == WASM_NO_INDEX || vm_call(thread, instance, member->start, NULL, 0, NULL, fault);
}

struct instance *vm_instantiate(struct thread *thread, struct module *module, struct host_state *host,
                                struct fault *fault)
{
    struct instance *instance = instance_open(thread, module, host, fault);
    for (uint32_t i = 0; instance && i < module->wasm->member_count; i++) {
        if (!instance_initialize_member(thread, instance, i, fault)) {
            instance_release(thread, instance);
            return NULL;
        }
    }
    return instance;
}

static void delist(struct instance *instance)
{
    struct vm *vm = instance->module->vm;
    pthread_mutex_lock(&vm->lock);
    CHAIN_REMOVE(&vm->instances, instance);
    pthread_mutex_unlock(&vm->lock);
    root_set_remove(vm->heap, &instance->roots);
    if (instance->module->is_durable)
        change_log_end_loans(instance_changes(instance));
    heap_abandon(vm->heap, instance->matured_before);
}

/* Memory 0 goes last, as the instance may go with it. */
static void free_instance(struct instance *instance)
{
    struct module *module = instance->module;
    struct host_state *host = instance->host;
    if (instance->component)
        instance->component->release(instance->component);
    if (module->is_durable)
        change_log_close(instance);
    for (uint32_t i = module->wasm->memory_count; i-- > 0;)
        memory_close(module->vm, *instance_memory(instance, i));
    if (!lies_before_memory(module))
        free(instance);
    vm_release(module->vm, MEMORY_INSTANCES, charge_for(module, host));
    if (host)
        host->release(host);
    vm_publish_memory(module->vm);
    module_release(module);
}

void instance_destroy(struct instance *instance)
{
    delist(instance);
    free_instance(instance);
}

/* Unmapping and waiting for the optimiser can be slow, so only the list is changed in the managed state. */
void instance_release(struct thread *thread, struct instance *instance)
{
    if (thread) {
        size_t footprint = instance_footprint(instance);
        thread->released_footprint = MAX(thread->released_footprint, footprint);
        delist(instance);
        vm_block(thread);
        free_instance(instance);
        vm_unblock(thread);
    } else {
        struct vm *vm = instance->module->vm;
        housekeeping_begin(vm);
        delist(instance);
        housekeeping_end(vm);
        free_instance(instance);
    }
}
