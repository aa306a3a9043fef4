/* Opening and closing the VM, and what it does for its heap. */
#include "runtime/exec/code_space.h"
#include "runtime/exec/coroutine.h"
#include "runtime/exec/frame.h"
#include "runtime/exec/page_map.h"
#include "runtime/exec/runtime.h"
#include "runtime/heap/stamp.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/state.h"
#include "runtime/loader/constant.h"
#include "runtime/loader/data_image.h"

#include <stdlib.h>

static void visit_mutator(void *context, struct mutator *mutator, struct root_visitor *visitor)
{
    (void)context;
    struct thread *thread = CONTAINER_OF(mutator, struct thread, mutator);
    visitor->visit(visitor, &thread->exception, 1);
    visitor->visit(visitor, &thread->uncaught, 1);
    visitor->visit(visitor, thread->held, COUNT_OF(thread->held));
    if (thread->evaluator)
        constant_visit_roots(thread->evaluator, visitor);
    frames_visit_roots(thread, thread->last_frame, visitor);
    coroutines_visit_roots(thread, visitor);
}

static void stop_call(void *context, struct mutator *victim)
{
    const struct vm_listener *listener = &((struct vm *)context)->listener;
    struct thread *thread = CONTAINER_OF(victim, struct thread, mutator);
    vm_interrupt(thread, FAULT_OUT_OF_MEMORY);
    if (listener->interrupted)
        listener->interrupted(listener->context, thread);
}

static void paused(void *context, const struct pause_report *report)
{
    struct vm *vm = context;
    vm_publish_memory(vm);
    if (vm->listener.paused)
        vm->listener.paused(vm->listener.context, report);
}

static bool reclaim(void *context, struct mutator *mutator, size_t size)
{
    const struct vm_listener *listener = &((struct vm *)context)->listener;
    if (!listener->reclaim)
        return false;
    return listener->reclaim(listener->context, CONTAINER_OF(mutator, struct thread, mutator), size);
}

static struct heap_options heap_options_of(const struct settings *settings)
{
    return (struct heap_options){
        .pause_goal_ns = settings->gc_pause_goal,
        .count_barriers = settings->gc_count_barriers,
        .verify = settings->gc_verify,
        .stress = settings->gc_stress,
    };
}

static void drop_cached(struct budget *budget)
{
    reservation_pool_trim(&CONTAINER_OF(budget, struct vm, budget)->reservations);
}

static void set_limits(struct vm *vm, const struct settings *settings)
{
    vm->budget.limit = settings->memory;
    vm->stack_size = align_up(settings->stack, 16);
    vm->max_idle_threads = settings->threads;
    reservation_pool_configure(&vm->reservations, settings->memory);
}

/* They serve durable modules too, so their objects have stamps. */
static bool make_shapes(struct vm *vm)
{
    static const struct shape models[] = {
        {.kind = SHAPE_HOST, .size = HOST_NUMBER_OFFSET + sizeof(uint64_t), .stamp_offset = STRUCT_STAMP_OFFSET},
        {.kind = SHAPE_ARRAY,
         .size = ARRAY_DATA_OFFSET,
         .element_shift = 2,
         .has_references = true,
         .stamp_offset = ARRAY_DATA_OFFSET},
        {.kind = SHAPE_ARRAY, .size = ARRAY_DATA_OFFSET, .stamp_offset = ARRAY_DATA_OFFSET},
    };
    struct shape *shapes = static_alloc(&vm->statics, sizeof models, SHAPE_SIZE);
    if (!shapes)
        return false;
    memcpy(shapes, models, sizeof models);
    vm->host_shape = &shapes[0];
    vm->table_shape = &shapes[1];
    vm->bytes_shape = &shapes[2];
    return true;
}

static bool open_parts(struct vm *vm, const struct settings *settings, struct fault *fault)
{
    struct heap_options options = heap_options_of(settings);
    struct heap_hooks hooks = {
        .context = vm,
        .visit_mutator = visit_mutator,
        .stop_call = stop_call,
        .paused = paused,
        .reclaim = reclaim,
    };
    vm->heap = heap_open(&options, &hooks, &vm->budget, vm->counters, fault);
    if (!vm->heap)
        return false;
    if (!make_shapes(vm) || !thread_pool_open(vm))
        return fault_out_of_memory(fault);
    if (!image_file_open(fault))
        return false;
    page_map_open();
    vm->jit = jit_open(settings, &vm->accounts[MEMORY_CODE], vm->counters, fault);
    return vm->jit;
}

struct vm *vm_open(const struct settings *settings, struct counters *counters, const struct vm_listener *listener,
                   struct fault *fault)
{
    struct vm *vm = calloc(1, sizeof *vm);
    if (!vm) {
        fault_out_of_memory(fault);
        return NULL;
    }
    vm->counters = counters ? counters : &vm->own_counters;
    vm->listener = listener ? *listener : (struct vm_listener){0};
    for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++)
        vm->accounts[use].parent = &vm->budget;
    vm->statics.budget = &vm->accounts[MEMORY_MODULES];
    pthread_mutex_init(&vm->lock, NULL);
    vm->budget.drop_cached = drop_cached;
    reservation_pool_open(&vm->reservations, &vm->budget);
    set_limits(vm, settings);
    if (open_parts(vm, settings, fault))
        return vm;
    vm_close(vm);
    return NULL;
}

static void release_statics(struct retirement *retirement)
{
    static_arena_close(&CONTAINER_OF(retirement, struct vm, retirement)->statics);
}

/* The collector's thread may be reading shapes until the heap closes, so all static memory is retired. */
static void close_heap(struct vm *vm)
{
    vm->retirement = (struct retirement){.arena = &vm->statics, .release = release_statics};
    heap_retire(vm->heap, &vm->retirement);
    heap_close(vm->heap);
}

void vm_close(struct vm *vm)
{
    if (vm->instances) {
        housekeeping_begin(vm);
        while (vm->instances)
            instance_destroy(vm->instances);
        housekeeping_end(vm);
    }
    while (vm->modules)
        module_destroy(vm->modules);
    thread_pool_close(vm);
    if (vm->jit)
        jit_close(vm->jit);
    if (vm->heap)
        close_heap(vm);
    reservation_pool_trim(&vm->reservations);
    if (vm->heap) { /* Without one, the files may be another VM's. */
        page_map_close();
        image_file_close();
    }
    vm_publish_memory(vm);
    free(vm);
}

void vm_configure(struct vm *vm, const struct settings *settings)
{
    struct heap_options options = heap_options_of(settings);
    set_limits(vm, settings);
    reservation_pool_trim(&vm->reservations);
    heap_configure(vm->heap, &options);
    jit_configure(vm->jit, settings);
}

struct vm_descriptors vm_descriptors(void)
{
    return (struct vm_descriptors){image_file_descriptor(), page_map_descriptor(), code_space_descriptor()};
}

static void drop_images(struct vm *vm)
{
    pthread_mutex_lock(&vm->lock);
    for (struct module *module = vm->modules; module; module = module->next)
        if (!module->instance_layout->data_image.is_adopted)
            data_image_drop(module);
    pthread_mutex_unlock(&vm->lock);
}

void vm_trim(struct vm *vm)
{
    drop_images(vm);
    thread_pool_trim(vm);
    reservation_pool_trim(&vm->reservations);
    heap_trim(&housekeeping_begin(vm)->mutator);
    housekeeping_end(vm);
    vm_publish_memory(vm);
}

void vm_discard_code(struct vm *vm)
{
    jit_discard_code(vm->jit);
}

void vm_collect(struct thread *thread, enum collection_kind kind)
{
    heap_collect(&thread->mutator, kind, CAUSE_REQUESTED);
}

size_t module_footprint(const struct module *module)
{
    const struct data_image *data = &module->instance_layout->data_image;
    return (data->image && !data->is_adopted ? data->size : 0) + module->backed_size + module->arena.size +
           module->statics.size + module->code->arena.size + module->code->profiles.size;
}
