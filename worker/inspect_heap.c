/* InspectHeap: regions, live objects by type, and the paths that keep a type alive.
 *
 * A path is the types of the objects that lead from a root to an object, by the way that a breadth-first walk finds
 * first. When a type comes up again the path goes back to where it first stood, so that a list or a tree is one step.
 */
#include "runtime/inspect.h"
#include "worker/inspection.h"
#include "worker/memory_use.h"
#include "worker/requests.h"
#include "worker/state.h"

#include <stdlib.h>

#define NO_PATH UINT32_MAX

enum { PATH_LIMIT = 1 << 16, DEPTH_LIMIT = 64, SHOWN_PATHS = 20 };

struct step {
    uint32_t from; /* A path, or NO_PATH for a root. */
    uint32_t type;
};

struct path {
    struct step last;
    uint32_t depth;
    bool is_cut; /* Its start is not known. */
    uint64_t objects;
};

/* An object that may yet turn out to hold others. */
struct holder {
    uint32_t object;
    uint32_t path;
};

struct census {
    struct inspection inspection;
    struct arena *arena;
    const char *wanted; /* The type whose paths are asked for, or empty. */
    bool has_failed;

    VECTOR(Tenure__V1__HeapRegion *) regions;
    VECTOR(Tenure__V1__HeapType *) types;
    struct symbols types_by_shape, types_by_name;
    VECTOR(struct path) paths;
    struct symbols paths_by_step;
    struct buffer holders; /* A queue of struct holder, in the order of the walk. */
    size_t holders_passed;

    /* What is to be added. */
    const struct inspected_region *region;
    uint32_t shape;
    struct step step;
};

/* The walk calls back during a pause, which running out of memory must not jump out of. */
static bool try_to(struct census *census, void (*add)(void *census))
{
    struct fault ignored;
    if (!census->has_failed)
        census->has_failed = !arena_run(census->arena, add, census, &ignored);
    return !census->has_failed;
}

static void add_region(void *context)
{
#define X(constant, label) label,
    static char *const spaces[] = {SPACE_KINDS(X)};
#undef X
    struct census *census = context;
    Tenure__V1__HeapRegion *entry = message_new(census->arena, &tenure__v1__heap_region__descriptor);
    entry->index = census->region->index;
    entry->space = spaces[census->region->space];
    entry->used_bytes = census->region->used_bytes;
    entry->live_bytes = census->region->live_bytes;
    entry->pinned = census->region->is_pinned;
    VECTOR_PUSH(census->arena, &census->regions, entry);
}

static void see_region(void *context, const struct inspected_region *region)
{
    struct census *census = context;
    census->region = region;
    try_to(census, add_region);
}

static struct bytes key_of(const void *value, size_t size)
{
    return (struct bytes){value, size};
}

static void remember(struct census *census, struct symbols *map, struct bytes key, uint32_t value)
{
    symbols_add(map, census->arena, key_of(arena_copy(census->arena, key.data, key.size), key.size), value);
}

/* Folded fields give one type several shapes. */
static void add_shape(void *context)
{
    struct census *census = context;
    char *name = vm_name_shape(census->arena, census->shape);
    const struct symbol *known = symbols_find(&census->types_by_name, bytes_of_string(name));
    uint32_t type = known ? known->value : census->types.count;
    if (!known) {
        VECTOR_PUSH(census->arena, &census->types, message_new(census->arena, &tenure__v1__heap_type__descriptor));
        census->types.items[type]->name = name;
        symbols_add(&census->types_by_name, census->arena, bytes_of_string(name), type);
    }
    remember(census, &census->types_by_shape, key_of(&census->shape, sizeof census->shape), type);
}

static uint32_t new_path(struct census *census, struct step step, bool is_cut)
{
    uint32_t depth = step.from == NO_PATH ? 1 : census->paths.items[step.from].depth + 1;
    VECTOR_PUSH(census->arena, &census->paths, {.last = step, .depth = depth, .is_cut = is_cut});
    return census->paths.count - 1;
}

/* Past the limits, all objects of a type share one path that has no start. */
static uint32_t cut_path(struct census *census, uint32_t type)
{
    struct bytes key = key_of(&type, sizeof type);
    if (!symbols_find(&census->paths_by_step, key))
        remember(census, &census->paths_by_step, key, new_path(census, (struct step){NO_PATH, type}, true));
    return symbols_find(&census->paths_by_step, key)->value;
}

static void add_step(void *context)
{
    struct census *census = context;
    struct step step = census->step;
    uint32_t path = step.from;
    while (path != NO_PATH && census->paths.items[path].last.type != step.type)
        path = census->paths.items[path].last.from;
    if (path == NO_PATH) {
        bool is_too_deep = step.from != NO_PATH && census->paths.items[step.from].depth == DEPTH_LIMIT;
        path = is_too_deep || census->paths.count >= PATH_LIMIT ? cut_path(census, step.type)
                                                                : new_path(census, step, false);
    }
    remember(census, &census->paths_by_step, key_of(&step, sizeof step), path);
}

/* The value for `key`, which `add` enters if it is new. */
static bool look_up(struct census *census, const struct symbols *map, struct bytes key, void (*add)(void *census),
                    uint32_t *value)
{
    const struct symbol *symbol = symbols_find(map, key);
    if (!symbol && try_to(census, add))
        symbol = symbols_find(map, key);
    *value = symbol ? symbol->value : 0;
    return symbol;
}

/* Holders come up in the order in which they were themselves seen. */
static uint32_t path_of_holder(struct census *census, uint32_t holder)
{
    struct buffer *queue = &census->holders;
    if (census->holders_passed > queue->size / 2) {
        buffer_drop_front(queue, census->holders_passed);
        census->holders_passed = 0;
    }
    for (; holder && census->holders_passed < queue->size; census->holders_passed += sizeof(struct holder)) {
        const struct holder *front = (const struct holder *)(queue->data + census->holders_passed);
        if (front->object == holder)
            return front->path;
    }
    return NO_PATH;
}

static void follow(struct census *census, const struct inspected_object *object, uint32_t type)
{
    uint32_t path;
    census->step = (struct step){path_of_holder(census, object->holder), type};
    if (!look_up(census, &census->paths_by_step, key_of(&census->step, sizeof census->step), add_step, &path))
        return;
    census->paths.items[path].objects++;
    if (object->has_references)
        buffer_append(&census->holders, &(struct holder){object->id, path}, sizeof(struct holder));
    census->has_failed |= census->holders.failed;
}

static void see_object(void *context, const struct inspected_object *object)
{
    struct census *census = context;
    uint32_t type;
    census->shape = object->shape;
    if (!look_up(census, &census->types_by_shape, key_of(&census->shape, sizeof census->shape), add_shape, &type))
        return;
    census->types.items[type]->objects++;
    census->types.items[type]->bytes += object->size;
    if (census->wanted[0])
        follow(census, object, type);
}

static Tenure__V1__RetainerPath *describe_path(struct census *census, const struct path *path)
{
    Tenure__V1__RetainerPath *entry = message_new(census->arena, &tenure__v1__retainer_path__descriptor);
    entry->objects = path->objects;
    entry->n_steps = path->depth + 1;
    entry->steps = ARENA_ARRAY(census->arena, char *, entry->n_steps);
    for (;; path = &census->paths.items[path->last.from]) {
        entry->steps[path->depth] = census->types.items[path->last.type]->name;
        if (path->last.from == NO_PATH)
            break;
    }
    entry->steps[0] = path->is_cut ? "..." : "(root)";
    return entry;
}

static int by_objects(const void *a, const void *b)
{
    uint64_t first = (*(const struct path *const *)a)->objects, second = (*(const struct path *const *)b)->objects;
    return (first < second) - (first > second);
}

static void list_retainers(struct census *census, Tenure__V1__InspectHeapResponse *response)
{
    const struct symbol *type = symbols_find(&census->types_by_name, bytes_of_string(census->wanted));
    if (!type)
        arena_fail(census->arena, FAULT_NOT_FOUND, "no live object has the type \"%.200s\"", census->wanted);
    const struct path **paths = ARENA_ARRAY(census->arena, const struct path *, census->paths.count);
    size_t count = 0;
    VECTOR_EACH(path, &census->paths) {
        if (path->last.type == type->value)
            paths[count++] = path;
    }
    qsort(paths, count, sizeof *paths, by_objects);
    response->n_retainers = MIN(count, (size_t)SHOWN_PATHS);
    response->retainers = ARENA_ARRAY(census->arena, Tenure__V1__RetainerPath *, response->n_retainers);
    for (size_t i = 0; i < response->n_retainers; i++)
        response->retainers[i] = describe_path(census, paths[i]);
}

static int by_bytes(const void *a, const void *b)
{
    const Tenure__V1__HeapType *first = *(Tenure__V1__HeapType *const *)a, *second = *(Tenure__V1__HeapType *const *)b;
    return first->bytes == second->bytes ? strcmp(first->name, second->name) : first->bytes < second->bytes ? 1 : -1;
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct census *census = (struct census *)inspection;
    Tenure__V1__InspectHeapResponse *response =
        message_new(census->arena, &tenure__v1__inspect_heap_response__descriptor);
    if (census->wanted[0])
        list_retainers(census, response);
    if (census->types.count)
        qsort(census->types.items, census->types.count, sizeof *census->types.items, by_bytes);
    response->region_bytes = vm_region_size();
    response->regions = census->regions.items;
    response->n_regions = census->regions.count;
    response->types = census->types.items;
    response->n_types = census->types.count;
    response->memory = memory_use_describe(census->arena, inspection->job.worker->vm);
    return &response->base;
}

static bool run(struct job *job, struct fault *fault)
{
    struct census *census = (struct census *)job;
    census->arena = &census->inspection.arena;
    census->wanted = ((const Tenure__V1__InspectHeapRequest *)job->request)->retainers_of;
    census->holders.budget = census->arena->budget;
    struct thread *thread = job_enter_vm(job, NULL, fault);
    if (!thread)
        return false;
    bool has_walked = vm_inspect_heap(thread, &(struct heap_observer){census, see_region, see_object});
    job_leave_vm(job, NULL);
    buffer_free(&census->holders);
    return has_walked && !census->has_failed ? inspection_respond(job, build, fault) : fault_out_of_memory(fault);
}

const struct job_type inspect_heap_job = INSPECTION_JOB(inspect_heap, struct census, run);
