#include "tests/fuzz/engine.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "runtime/exec/runtime.h"
#include "runtime/heap/collector.h"
#include "runtime/wasi/wasi.h"
#include "runtime/world/world.h"
#include "tests/component/values.h"

#include <pthread.h>
#include <sanitizer/lsan_interface.h>

#define WATCHDOG_PERIOD (5 * NS_PER_MS)
enum { MOST_CORE_VALUES = 16, LARGEST_NUMBER = 7, LONGEST_LIST = 2 };

static struct vm *vm;
static pthread_mutex_t watchdog_lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *watched;
static bool is_overdue;

static void *run_watchdog(void *unused)
{
    for (;;) {
        clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, 0, &(struct timespec){.tv_nsec = WATCHDOG_PERIOD}, NULL);
        pthread_mutex_lock(&watchdog_lock);
        if (watched && is_overdue)
            vm_interrupt(watched, FAULT_DEADLINE);
        is_overdue = true;
        pthread_mutex_unlock(&watchdog_lock);
    }
    return unused;
}

void engine_watch(struct thread *thread)
{
    pthread_mutex_lock(&watchdog_lock);
    watched = thread;
    is_overdue = false;
    pthread_mutex_unlock(&watchdog_lock);
}

void engine_unwatch(void)
{
    engine_watch(NULL);
}

struct vm *engine_open(const char *const *assignments, size_t count)
{
    struct fault fault;
    struct settings settings = settings_default();
    for (size_t i = 0; i < count; i++)
        require(settings_assign(&settings, assignments[i], &fault), &fault);
    vm = vm_open(&settings, NULL, NULL, &fault);
    require(vm, &fault);
    /* It is mapped, so LeakSanitizer would not look in it. */
    __lsan_register_root_region(vm->heap, sizeof *vm->heap);
    pthread_t watchdog;
    int error = pthread_create(&watchdog, NULL, run_watchdog, NULL);
    assert(!error);
    return vm;
}

struct thread *engine_begin(void)
{
    struct fault fault;
    struct thread *thread = vm_begin(vm, NULL, &fault);
    require(thread, &fault);
    return thread;
}

/* ---- Calls */

static uint32_t draw(uint64_t *random, uint32_t limit)
{
    *random = hash_combine(*random, 1);
    return (uint32_t)(*random % limit);
}

static struct component_value small_value(struct arena *arena, const struct component_type *type, uint64_t *random);

static const struct component_value *small_members(struct arena *arena, const struct component_type *type,
                                                   uint64_t *random)
{
    struct component_value *items = ARENA_ARRAY(arena, struct component_value, type->count);
    for (uint32_t i = 0; i < type->count; i++)
        items[i] = small_value(arena, type->members[i].type, random);
    return items;
}

static struct component_value small_list(struct arena *arena, const struct component_type *element, uint32_t count,
                                         uint64_t *random)
{
    struct component_value *items = ARENA_ARRAY(arena, struct component_value, count);
    for (uint32_t i = 0; i < count; i++)
        items[i] = small_value(arena, element, random);
    return (struct component_value){.items = items, .count = count};
}

/* The items of a list of numbers pass for packed ones, since any bits do. */
static struct component_value small_value(struct arena *arena, const struct component_type *type, uint64_t *random)
{
    static const char *const strings[] = {"", "a", "/data/diary.txt", "caf\u00e9", "\u20ac\U0001f600"};
    if (!type)
        return NO_VALUE;
    if (type_has_cases(type)) {
        uint32_t tag = draw(random, type->count);
        return (struct component_value){.items = small_list(arena, type->members[tag].type, 1, random).items,
                                        .tag = tag};
    }
    switch (type->kind) {
    case TYPE_BOOL:
    case TYPE_FLAGS: return value_of_number(draw(random, 2));
    case TYPE_STRING: return value_of_bytes(bytes_of_string(strings[draw(random, COUNT_OF(strings))]));
    case TYPE_RECORD:
    case TYPE_TUPLE: return (struct component_value){.items = small_members(arena, type, random)};
    case TYPE_LIST:
    case TYPE_MAP:
        return small_list(arena, type->element, draw(random, arena->size < MIB ? LONGEST_LIST + 1 : 1), random);
    default: return value_of_number(draw(random, LARGEST_NUMBER + 1));
    }
}

static bool call_component(struct thread *thread, struct instance *instance, const struct component_export *export,
                           uint64_t random, struct fault *fault)
{
    enum { MOST_PARTS = 1000 };
    if (export->type->traits & HAS_HANDLES || export->type->weight > MOST_PARTS)
        return true;
    struct arena arena = arena_open(NULL);
    struct buffer result = {&(struct budget){.limit = MIB}};
    struct printer printer = printer_of(export, &result);
    const struct component_value *arguments = small_members(&arena, export->type, &random);
    bool has_returned = component_call(thread, instance, export, arguments, &printer.caller, fault);
    assert(result.failed || utf8_is_valid(buffer_bytes(&result)));
    buffer_free(&result);
    arena_close(&arena);
    return has_returned;
}

static bool call_core(struct thread *thread, struct instance *instance, const struct wasm_export *export,
                      uint64_t random, struct fault *fault)
{
    struct exported_function function;
    struct value arguments[MOST_CORE_VALUES], results[MOST_CORE_VALUES];
    if (!module_find_function(instance_module(instance), export->name, &function, NULL))
        return true;
    assert(MAX(function.parameter_count, function.result_count) <= MOST_CORE_VALUES);
    for (uint32_t i = 0; i < function.parameter_count; i++)
        arguments[i] = (struct value){VALUE_I32, .i32 = (int32_t)draw(&random, LARGEST_NUMBER + 1)};
    return vm_call(thread, instance, function.index, arguments, function.parameter_count, results, fault);
}

uint32_t engine_count_exports(const struct module *module)
{
    uint32_t count = module_wasm(module)->export_count;
    if (module_component(module))
        component_exports(module_component(module), &count);
    return count;
}

static bool refuse_to_wait(struct wasi_call *call, int64_t deadline)
{
    (void)call, (void)deadline;
    vm_interrupt(watched, FAULT_DEADLINE);
    return false;
}

static int64_t no_time(struct wasi_call *call)
{
    (void)call;
    return 0;
}

bool engine_call(struct instance *instance, uint32_t export, uint64_t random, struct fault *fault)
{
    static const struct wasi_call_hooks hooks = {refuse_to_wait, no_time};
    const struct module *module = instance_module(instance);
    const struct component *component = module_component(module);
    struct wasi_call context = {.hooks = &hooks};
    struct thread *thread = vm_begin(vm, &context, fault);
    require(thread, fault);
    engine_watch(thread);
    bool has_returned = component ? call_component(thread, instance,
                                                   &component_exports(component, &(uint32_t){0})[export], random, fault)
                                  : call_core(thread, instance, &module_wasm(module)->exports[export], random, fault);
    engine_unwatch();
    world_end_call(&context);
    vm_end(thread, NULL);
    if (!has_returned)
        require(fault->kind != FAULT_NONE && fault->kind != FAULT_INTERNAL, fault);
    return has_returned;
}

bool engine_save(struct instance *instance, struct buffer *state, struct fault *fault)
{
    size_t before = state->size;
    enum saved_record saved;
    struct thread *thread = engine_begin();
    bool is_saved = instance_save(thread, instance, false, state, &saved, fault);
    vm_end(thread, NULL);
    if (!is_saved) {
        require(fault->kind == FAULT_PRECONDITION || fault->kind == FAULT_OUT_OF_MEMORY, fault);
        state->size = before;
    } else if (saved == SAVED_IMAGE) {
        buffer_drop_front(state, before);
    }
    return is_saved;
}
