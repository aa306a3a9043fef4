/* Several threads change one random graph of objects while the collector runs, and compare every reference that they
 * read with a model in ordinary memory. Set TENURE_SEED and TENURE_STEPS for other and longer runs. */
#include "tests/support/test_heap.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREAD_COUNT = 3, HELD_COUNT = 24, SHARED_LENGTH = 4096, LOCK_COUNT = 64, DEFAULT_STEPS = 40000 };

enum form { FORM_NODE, FORM_ARRAY, FORM_BYTES };

/* In the model, a reference is 0 for null, odd for an i31 (the same bits), or the number of an object shifted left by
 * 2. With bit 1 set as well, it is a weak reference to that object. */
enum { MODEL_WEAK = 2, MODEL_SHIFT = 2 };

struct model_object {
    enum form form;
    uint32_t length; /* Links, or bytes. */
    uint32_t hash;   /* 0 until it has been asked for. */
    uint32_t *links;
};

struct world {
    struct test_heap *test;
    struct model_object *objects;
    _Atomic uint32_t object_count;
    _Atomic unsigned mismatches;
    unsigned steps;
    /* No safepoint falls under these, so a managed thread may wait for them. */
    pthread_mutex_t locks[LOCK_COUNT];
};

struct actor {
    struct world *world;
    struct mutator mutator;
    pthread_t thread;
    uint64_t seed;
    gc_handle held[HELD_COUNT]; /* Never null. The first is the table that all threads share. */
};

static uint32_t below(struct actor *actor, uint32_t bound)
{
    actor->seed = actor->seed * 6364136223846793005U + 1442695040888963407U;
    return (actor->seed >> 33) % bound;
}

static void expect(struct world *world, bool is_as_modelled)
{
    if (!is_as_modelled)
        world->mismatches++;
}

/* Objects. Each holds its number in its first 4 bytes of data, as an i31. */

static gc_ref *number_slot(gc_ref object)
{
    return object_at(object, object_shape(object)->kind == SHAPE_ARRAY ? ARRAY_DATA_OFFSET : OBJECT_HEADER_SIZE);
}

static uint32_t number_of(gc_ref object)
{
    return ref_bits(*number_slot(object)) >> 1;
}

static gc_ref *links_of(gc_ref object)
{
    return number_slot(object) + 1;
}

static struct model_object *model_of(struct world *world, gc_ref object)
{
    return &world->objects[number_of(object)];
}

static pthread_mutex_t *lock_of(struct world *world, gc_ref object)
{
    return &world->locks[number_of(object) % LOCK_COUNT];
}

static void enter_in_model(struct world *world, gc_ref object, enum form form, uint32_t length)
{
    uint32_t number = ++world->object_count;
    *number_slot(object) = i31(number);
    world->objects[number] =
        (struct model_object){form, length, 0, form == FORM_BYTES ? NULL : calloc(length, sizeof(uint32_t))};
    if (form == FORM_BYTES)
        memset(links_of(object), (uint8_t)number, length);
}

static gc_ref new_object(struct actor *actor)
{
    const struct test_heap *test = actor->world->test;
    uint32_t dice = below(actor, 1000);
    enum form form = dice < 700 ? FORM_NODE : dice < 850 ? FORM_ARRAY : FORM_BYTES;
    uint32_t length = 1 + below(actor, below(actor, 50) ? 40 : 3000);
    if (below(actor, 1500) == 0)
        length += form == FORM_ARRAY ? HUMONGOUS_SIZE / sizeof(gc_ref) : HUMONGOUS_SIZE << below(actor, 3);
    gc_ref object;
    if (form == FORM_NODE) {
        length = dice < 20 ? WIDE_NODE_LINKS : NODE_LINKS;
        object = heap_new_struct(&actor->mutator, dice < 20 ? test->wide_node_shape : test->node_shape);
    } else if (form == FORM_ARRAY) {
        object = heap_new_array(&actor->mutator, test->references_shape, length + 1);
    } else {
        object = heap_new_array(&actor->mutator, test->bytes_shape, length + sizeof(gc_ref));
    }
    if (!ref_is_null(object))
        enter_in_model(actor->world, object, form, length);
    return object;
}

/* Returns the object that a link leads to, if any. */
static gc_ref check_link(struct actor *actor, gc_ref actual, uint32_t modelled)
{
    if (!ref_is_object(actual)) {
        expect(actor->world, ref_bits(actual) == modelled);
        return NULL_REF;
    }
    bool is_weak = object_shape(actual)->kind == SHAPE_WEAK;
    gc_ref target = is_weak ? heap_weak_get(&actor->mutator, actual) : actual;
    uint32_t number = ref_is_null(target) ? modelled >> MODEL_SHIFT : number_of(target);
    expect(actor->world, modelled == (number << MODEL_SHIFT | (is_weak ? MODEL_WEAK : 0)));
    return target;
}

/* Actions. */

static gc_ref any_held(struct actor *actor)
{
    return handle_get(actor->held[below(actor, 4) ? below(actor, HELD_COUNT) : 0]);
}

static gc_ref any_holder(struct actor *actor)
{
    gc_ref object = any_held(actor);
    return model_of(actor->world, object)->form == FORM_BYTES ? handle_get(actor->held[0]) : object;
}

static void hold(struct actor *actor, gc_ref object)
{
    if (!ref_is_null(object))
        *actor->held[1 + below(actor, HELD_COUNT - 1)].slot = object;
}

/* What was there is often kept in hand, which is how a mutator hides an object from the marker. */
static void swap_link(struct actor *actor, gc_ref value, uint32_t modelled)
{
    gc_ref holder = any_holder(actor);
    struct model_object *model = model_of(actor->world, holder);
    uint32_t index = below(actor, model->length);
    pthread_mutex_lock(lock_of(actor->world, holder));
    gc_ref previous = check_link(actor, links_of(holder)[index], model->links[index]);
    barrier_store(&actor->mutator, &links_of(holder)[index], value);
    model->links[index] = modelled;
    pthread_mutex_unlock(lock_of(actor->world, holder));
    if (below(actor, 2))
        hold(actor, previous);
}

static void link_object(struct actor *actor, gc_ref object)
{
    expect(actor->world, !ref_is_null(object));
    if (!ref_is_null(object))
        swap_link(actor, object, number_of(object) << MODEL_SHIFT);
}

static void link_weakly(struct actor *actor)
{
    gc_ref referent = any_held(actor);
    uint32_t modelled = number_of(referent) << MODEL_SHIFT | MODEL_WEAK;
    swap_link(actor, heap_new_weak(&actor->mutator, referent), modelled);
}

static void follow_link(struct actor *actor)
{
    gc_ref holder = any_holder(actor);
    const struct model_object *model = model_of(actor->world, holder);
    uint32_t index = below(actor, model->length);
    pthread_mutex_lock(lock_of(actor->world, holder));
    hold(actor, check_link(actor, links_of(holder)[index], model->links[index]));
    pthread_mutex_unlock(lock_of(actor->world, holder));
}

static void copy_links(struct actor *actor)
{
    gc_ref to = any_holder(actor), from = any_holder(actor);
    struct model_object *to_model = model_of(actor->world, to), *from_model = model_of(actor->world, from);
    uint32_t count = below(actor, MIN(MIN(to_model->length, from_model->length), 100) + 1);
    uint32_t to_index = below(actor, to_model->length - count + 1),
             from_index = below(actor, from_model->length - count + 1);
    pthread_mutex_t *first = MIN(lock_of(actor->world, to), lock_of(actor->world, from));
    pthread_mutex_t *second = MAX(lock_of(actor->world, to), lock_of(actor->world, from));
    pthread_mutex_lock(first);
    if (second != first)
        pthread_mutex_lock(second);
    barrier_copy(&actor->mutator, links_of(to) + to_index, links_of(from) + from_index, count);
    memmove(to_model->links + to_index, from_model->links + from_index, count * sizeof(uint32_t));
    if (second != first)
        pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

static void check_hash(struct actor *actor)
{
    gc_ref object = any_held(actor);
    struct model_object *model = model_of(actor->world, object);
    pthread_mutex_t *lock = lock_of(actor->world, object);
    uint32_t hash = 0;
    expect(actor->world, heap_identity_hash(&actor->mutator, object, &hash));
    pthread_mutex_lock(lock);
    expect(actor->world, model->hash == 0 || model->hash == hash);
    model->hash = hash;
    pthread_mutex_unlock(lock);
}

static void allocate_while_pinned(struct actor *actor)
{
    struct handle_scope scope = handle_scope_open(&actor->mutator);
    gc_ref object = any_held(actor);
    gc_handle handle = handle_new(&actor->mutator, object);
    heap_pin(&actor->mutator, object);
    heap_new_array(&actor->mutator, actor->world->test->bytes_shape, 20000);
    expect(actor->world, ref_equal(handle_get(handle), object));
    heap_unpin(&actor->mutator, object);
    handle_scope_close(&actor->mutator, scope);
}

static void act(struct actor *actor)
{
    uint32_t dice = below(actor, 1000);
    if (dice < 250) {
        link_object(actor, new_object(actor));
    } else if (dice < 350) {
        hold(actor, new_object(actor));
    } else if (dice < 550) {
        link_object(actor, any_held(actor));
    } else if (dice < 620) {
        gc_ref value = below(actor, 2) ? i31(below(actor, INT32_MAX)) : NULL_REF;
        swap_link(actor, value, ref_bits(value));
    } else if (dice < 650) {
        link_weakly(actor);
    } else if (dice < 680) {
        copy_links(actor);
    } else if (dice < 720) {
        check_hash(actor);
    } else if (dice < 722) {
        allocate_while_pinned(actor);
    } else if (dice < 730) {
        mutator_enter_native(&actor->mutator);
        /* Long enough for others' pauses to make it dormant. */
        nanosleep(&(struct timespec){.tv_nsec = below(actor, 1000) * NS_PER_US}, NULL);
        mutator_leave_native(&actor->mutator);
    } else if (dice < 800) {
        heap_new_array(&actor->mutator, actor->world->test->bytes_shape, below(actor, 4000));
    } else {
        follow_link(actor);
    }
}

static void *run_actor(void *context)
{
    struct actor *actor = context;
    struct mutator *mutator = &actor->mutator;
    mutator_attach(mutator, actor->world->test->heap);
    mutator_begin_call(mutator);
    for (unsigned i = 0; i < HELD_COUNT; i++)
        actor->held[i] = handle_new(mutator, actor->world->test->roots[0]);
    for (unsigned step = 1; step <= actor->world->steps; step++) {
        act(actor);
        mutator_poll(mutator);
        if (step % 5000 == 0)
            heap_collect(mutator, step / 5000 % 2 ? COLLECTION_MIXED : below(actor, COLLECTION_KIND_COUNT),
                         CAUSE_REQUESTED);
    }
    mutator_end_call(mutator);
    mutator_detach(mutator);
    return NULL;
}

/* The whole graph. */

static void check_everything(struct world *world)
{
    struct actor checker = {.world = world, .mutator.heap = world->test->heap};
    bool *is_seen = calloc(world->object_count + 1, sizeof *is_seen);
    struct word_list pending = {0};
    for (word_list_push(&pending, NULL, ref_bits(world->test->roots[0])); pending.count > 0;) {
        gc_ref object = ref_from_bits(word_list_pop(&pending));
        if (ref_is_null(object) || is_seen[number_of(object)])
            continue;
        is_seen[number_of(object)] = true;
        const struct model_object *model = model_of(world, object);
        for (uint32_t i = 0; i < model->length; i++) {
            if (model->form == FORM_BYTES)
                expect(world, ((const uint8_t *)links_of(object))[i] == (uint8_t)number_of(object));
            else
                word_list_push(&pending, NULL, ref_bits(check_link(&checker, links_of(object)[i], model->links[i])));
        }
    }
    word_list_free(&pending, NULL);
    free(is_seen);
}

static unsigned from_environment(const char *name, unsigned fallback)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : fallback;
}

static void run_actors(struct world *world)
{
    static struct actor actors[THREAD_COUNT];
    mutator_enter_native(&world->test->mutator);
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        actors[i] = (struct actor){.world = world, .seed = hash_combine(from_environment("TENURE_SEED", 1), i << 16)};
        assert_int_equal(pthread_create(&actors[i].thread, NULL, run_actor, &actors[i]), 0);
    }
    for (unsigned i = 0; i < THREAD_COUNT; i++)
        pthread_join(actors[i].thread, NULL);
    mutator_leave_native(&world->test->mutator);
}

/* `ballast` is live data that the threads do not touch. With enough of it, the collector has a thread of its own. */
static void run_world(size_t memory, size_t ballast, struct heap_options options)
{
    struct world world = {.test = test_heap_open(memory, options),
                          .steps = from_environment("TENURE_STEPS", DEFAULT_STEPS)};
    world.objects = calloc((size_t)THREAD_COUNT * world.steps + 2, sizeof *world.objects);
    for (unsigned i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_init(&world.locks[i], NULL);
    world.test->roots[1] = new_bytes(world.test, ballast);
    world.test->roots[0] = new_references(world.test, SHARED_LENGTH + 1);
    enter_in_model(&world, world.test->roots[0], FORM_ARRAY, SHARED_LENGTH);

    run_actors(&world);
    check_everything(&world);
    assert_int_equal(world.mismatches, 0);
    assert_true(collections(world.test, COLLECTION_MARK) > 0 && collections(world.test, COLLECTION_MIXED) > 0);
    for (unsigned kind = 0; kind < COLLECTOR_BARRIER_COUNT && options.stress; kind++)
        assert_true(counter_read(&world.test->counters.barrier_enqueued[kind]) > 0);
    for (uint32_t number = 1; number <= world.object_count; number++)
        free(world.objects[number].links);
    free(world.objects);
    test_heap_close(world.test);
}

static void under_stress_with_mutators_marking(void **state)
{
    (void)state;
    run_world(GIB, 0, (struct heap_options){.verify = true, .stress = true});
}

static void under_stress_with_a_collector_thread(void **state)
{
    (void)state;
    run_world(GIB, 8 * MIB, (struct heap_options){.verify = true, .stress = true});
}

static void with_a_pause_goal_that_is_hard_to_meet(void **state)
{
    (void)state;
    run_world(GIB, 8 * MIB, (struct heap_options){.verify = true, .pause_goal_ns = 100 * NS_PER_US});
}

static void with_little_memory(void **state)
{
    (void)state;
    run_world(24 * MIB, 0, (struct heap_options){.verify = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_stress_with_mutators_marking),
        cmocka_unit_test(under_stress_with_a_collector_thread),
        cmocka_unit_test(with_a_pause_goal_that_is_hard_to_meet),
        cmocka_unit_test(with_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
