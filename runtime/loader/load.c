/* Loading modules and freeing them. */
#include "runtime/loader/load.h"

#include "runtime/exec/runtime.h"
#include "runtime/exec/stable_names.h"
#include "runtime/imports/registry.h"
#include "runtime/jit/jit.h"
#include "runtime/loader/data_image.h"
#include "runtime/loader/loader.h"
#include "runtime/snapshot.h"

static void keep_site_offsets(struct loader *loader)
{
    uint32_t *offsets = ARENA_ARRAY(loader->arena, uint32_t, loader->wasm->allocation_count);
    for (uint32_t i = 0; i < loader->wasm->allocation_count; i++)
        offsets[i] = loader->wasm->allocations[i].offset;
    loader->module->site_offsets = offsets;
}

static void free_allocation_list(struct arena *arena, const struct wasm_module *wasm)
{
    if (wasm->allocation_count)
        arena_free_apart(arena, wasm->allocations, wasm->allocation_count * sizeof *wasm->allocations);
}

/* The compilers need only the offsets. */
static void free_allocation_lists(struct loader *loader)
{
    free_allocation_list(loader->arena, loader->wasm);
    for (uint32_t i = 0; i < loader->wasm->member_count; i++)
        free_allocation_list(loader->arena, loader->wasm->members[i].module);
}

static void run_steps(void *context)
{
    struct loader *loader = context;
    loader->scratch = arena_open_beside(loader->arena);
    loader->module->instance_layout = ARENA_NEW(loader->arena, struct instance_layout);
    loader->module->names = loader->module->is_durable ? ARENA_NEW(loader->arena, struct stable_names) : NULL;
    loader_check_imports(loader);
    keep_site_offsets(loader);
    loader_find_known_values(loader);
    loader_choose_folding(loader);
    loader_make_shapes(loader);
    loader_make_functions(loader);
    loader_lay_out_instance(loader);
    loader_share_constants(loader);
    loader_choose_data_image(loader);
    loader_fill_folded_values(loader);
    loader_make_stable_names(loader);
    free_allocation_lists(loader);
}

static bool run_loader(struct module *module, const struct wasm_watchdog *watchdog, struct fault *fault)
{
    struct loader loader = {.module = module, .wasm = module->wasm, .arena = &module->arena, .watchdog = watchdog};
    bool done = arena_run(&module->arena, run_steps, &loader, fault);
    arena_close(&loader.scratch);
    return done;
}

static bool keep_loading(void *context, struct fault *fault)
{
    return thread_check_interruption(context) || thread_take_fault(context, fault);
}

static void free_module(struct retirement *retirement)
{
    struct module *module = CONTAINER_OF(retirement, struct module, retirement);
    static_arena_close(&module->statics);
    arena_close(&module->arena);
    backing_release(module->backing);
    budget_release(&module->vm->accounts[MEMORY_MODULES], module->backed_size);
    budget_free(module);
}

static void enlist(struct module *module)
{
    struct vm *vm = module->vm;
    pthread_mutex_lock(&vm->lock);
    CHAIN_PUSH(&vm->modules, module);
    pthread_mutex_unlock(&vm->lock);
    counter_add(&vm->counters->modules, 1);
}

static bool keep_backing(struct module *module, const struct source_in_place *source, struct fault *fault)
{
    if (!budget_charge(&module->vm->accounts[MEMORY_MODULES], source->binary.size))
        return fault_out_of_memory(fault);
    module->backing = backing_retain(source->backing);
    module->backed_size = source->binary.size;
    return true;
}

static struct module *load(struct thread *thread, const struct module_source *source, struct fault *fault)
{
    struct vm *vm = thread->vm;
    struct module *module = budget_alloc(&vm->accounts[MEMORY_MODULES], sizeof *module);
    if (!module) {
        fault_out_of_memory(fault);
        return NULL;
    }
    module->vm = vm;
    module->is_durable = source->is_durable;
    module->host_resolver = &registry_resolver;
    module->references = 1;
    module->arena = arena_open(&vm->accounts[MEMORY_MODULES]);
    module->statics.budget = &vm->accounts[MEMORY_MODULES];
    struct wasm_watchdog watchdog = {thread, keep_loading};
    if (!source->in_place || keep_backing(module, source->in_place, fault))
        module->wasm = source->decode(source, module, &watchdog, fault);
    bool loaded = module->wasm && run_loader(module, &watchdog, fault) && jit_add_module(vm->jit, module, fault);
    if (loaded)
        enlist(module);
    else
        free_module(&module->retirement);
    return loaded ? module : NULL;
}

static struct module *load_natively(struct thread *thread, const struct module_source *source, struct fault *fault)
{
    vm_block(thread);
    struct module *module = load(thread, source, fault);
    vm_unblock(thread);
    return module;
}

/* How much a module needs is not known beforehand, so this frees all that it can. Says whether that was anything. */
static bool reclaim_memory(struct thread *thread)
{
    struct vm *vm = thread->vm;
    size_t available = budget_available(&vm->budget);
    heap_collect(&thread->mutator, COLLECTION_FULL, CAUSE_MEMORY_LIMIT);
    heap_release_spare(vm->heap);
    return budget_available(&vm->budget) > available;
}

struct module *module_load(struct thread *thread, const struct module_source *source, struct fault *fault)
{
    struct module *module = load_natively(thread, source, fault);
    if (!module && fault->kind == FAULT_OUT_OF_MEMORY && reclaim_memory(thread))
        module = load_natively(thread, source, fault);
    vm_publish_memory(thread->vm);
    return module;
}

struct wasm_summary module_source_open_summary(const struct module_source *source)
{
    const struct source_in_place *in_place = source->in_place;
    if (in_place->new_summary)
        in_place->new_summary->size = 0;
    return (struct wasm_summary){in_place->summary, in_place->new_summary};
}

struct single_module {
    struct module_source source;
    struct bytes bytes;
};

static const struct wasm_module *decode_single(const struct module_source *source, struct module *module,
                                               const struct wasm_watchdog *watchdog, struct fault *fault)
{
    return wasm_load(&module->arena, CONTAINER_OF(source, struct single_module, source)->bytes, watchdog, fault);
}

struct module *vm_load(struct thread *thread, struct bytes source, struct fault *fault)
{
    struct single_module single = {{decode_single}, source};
    return module_load(thread, &single.source, fault);
}

struct module *vm_load_durable(struct thread *thread, struct bytes source, struct fault *fault)
{
    struct single_module single = {{decode_single, .is_durable = true}, source};
    return module_load(thread, &single.source, fault);
}

static const struct wasm_module *decode_in_place(const struct module_source *source, struct module *module,
                                                 const struct wasm_watchdog *watchdog, struct fault *fault)
{
    struct wasm_summary summary = module_source_open_summary(source);
    return wasm_load_in_place(&module->arena, source->in_place->binary, &summary, watchdog, fault);
}

struct module *vm_load_in_place(struct thread *thread, const struct source_in_place *source, struct fault *fault)
{
    return module_load(thread, &(struct module_source){decode_in_place, .in_place = source}, fault);
}

void module_retain(struct module *module)
{
    module->references++;
}

/* Its objects may outlive it, so all but its code waits for a collection. */
void module_destroy(struct module *module)
{
    struct vm *vm = module->vm;
    pthread_mutex_lock(&vm->lock);
    CHAIN_REMOVE(&vm->modules, module);
    bool had_image = module->instance_layout->data_image.image;
    data_image_drop(module);
    pthread_mutex_unlock(&vm->lock);
    if (had_image)
        reservation_pool_trim(&vm->reservations);
    counter_subtract(&vm->counters->modules, 1);
    jit_remove_module(module);
    module->retirement = (struct retirement){.arena = &module->statics, .release = free_module};
    heap_retire(vm->heap, &module->retirement);
}

void module_release(struct module *module)
{
    if (--module->references == 0)
        module_destroy(module);
}

const struct wasm_module *module_wasm(const struct module *module)
{
    return module->wasm;
}
