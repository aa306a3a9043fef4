/* Exported instances, and the saved states in them. A file's `module` names one of the guests below. What is accepted
 * must be sound: the guest runs on it, the collector verifies it, and it is saved and restored again.
 *
 * Most mutations change a record's entries or declarations, and then put its sizes and all checksums right. */
#include "proto/instance_file.h"
#include "runtime/snapshot/format.h"
#include "runtime/wasi/fs/image.h"
#include "runtime/world/world.h"
#include "tests/component/world.h"
#include "tests/fuzz/engine.h"
#include "tests/fuzz/script_components.h"
#include "worker/environment.h"

enum { CALLS_AFTER_RESTORING = 3, SEEDS_PER_GUEST = 12, CALLS_PER_SEED = 40, LARGEST_SEED = 12 * KIB };

static struct guest {
    const char *name, *path;
    const struct host_world *world; /* Of a component. */
    struct module *module;
} guests[] = {
    {"kinds", "tests/snapshot/kinds.wat"},
    {"graph", "tests/snapshot/graph.wat"},
    {"files", "tests/fuzz/files.wat"},
    {"keeper", "tests/component/converted/durable.wast", &test_world},
    {"v2", "tests/world/guests/v2.wasm", &tenure_world},
};

static struct vm *vm;
static struct image image;
static struct environment *environment;

static struct module *load(struct thread *thread, const struct guest *guest, struct arena *scratch, struct fault *fault)
{
    struct bytes source = read_whole_file(guest->path);
    if (!guest->world)
        return vm_load_durable(thread, source, fault);
    if (!component_is_binary(source))
        source = script_components(scratch, source).items[0];
    return component_load(thread, source, guest->world, COMPONENT_DURABLE | COMPONENT_ADMIT_GATED, fault);
}

void fuzzer_set_up(void)
{
    static const char *const settings[] = {"memory=64MiB", "jit.tier=baseline", "gc.verify=true"};
    struct file_entry files[] = {
        {FILE_MOUNT, LITERAL("/data")},
        {FILE_REGULAR, LITERAL("diary.txt"), LITERAL("preface\n")},
        {FILE_REGULAR, LITERAL("a"), LITERAL("first")},
        {FILE_REGULAR, LITERAL("b/a"), LITERAL("second")},
        {FILE_SYMLINK, LITERAL("c"), LITERAL("b")},
        {FILE_MOUNT, LITERAL("/fixed"), .is_read_only = true},
        {FILE_REGULAR, LITERAL("a"), LITERAL("third")},
    };
    struct fault fault;
    struct arena scratch = arena_open(NULL);
    vm = engine_open(settings, COUNT_OF(settings));
    environment = environment_new(LITERAL("GREETING=hello\0"));
    require(image_build(&image, NULL, files, COUNT_OF(files), &fault), &fault);
    struct thread *thread = engine_begin();
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        require(guests[i].module = load(thread, &guests[i], &scratch, &fault), &fault);
    vm_end(thread, NULL);
    arena_close(&scratch);
}

static struct host_state *host_state_for(const struct guest *guest, struct thread *thread)
{
    if (guest->world == &test_world)
        return test_host_new();
    struct fault fault;
    struct invocation invocation = {guest->name, .is_durable = true, .images = {&image}};
    struct wasi *wasi = host_state_new(environment, invocation, thread, vm_account(vm, MEMORY_INSTANCES), &fault);
    require(wasi, &fault);
    return &wasi->state;
}

/* Without a state, it is a new one. */
static struct instance *open_instance(const struct guest *guest, const struct bytes *state, struct fault *fault)
{
    struct thread *thread = engine_begin();
    struct host_state *host = host_state_for(guest, thread);
    struct instance *instance = state ? vm_restore(thread, guest->module, host, *state, fault)
                                      : vm_instantiate(thread, guest->module, host, fault);
    vm_end(thread, NULL);
    return instance;
}

static struct instance *reopen(const struct guest *guest, struct instance *instance, const struct buffer *state)
{
    struct fault fault;
    struct bytes saved = buffer_bytes(state);
    instance_release(NULL, instance);
    instance = open_instance(guest, &saved, &fault);
    require(instance || fault.kind == FAULT_OUT_OF_MEMORY, &fault);
    return instance;
}

/* As in a worker, a call that fails is rolled back. The instance is NULL if memory ran out. */
static struct instance *call_and_save(const struct guest *guest, struct instance *instance, uint64_t random,
                                      struct buffer *state)
{
    struct fault fault;
    if (engine_call(instance, (random >> 32) % engine_count_exports(guest->module), random, &fault) &&
        engine_save(instance, state, &fault))
        return instance;
    return reopen(guest, instance, state);
}

static void exercise(const struct guest *guest, struct instance *instance, struct bytes saved)
{
    struct buffer state = {0};
    buffer_append(&state, saved.data, saved.size);
    uint64_t random = saved.data[saved.size - 1];
    for (unsigned i = 0; i < CALLS_AFTER_RESTORING && instance; i++)
        instance = call_and_save(guest, instance, random = hash_combine(random, i + 1), &state);
    if (instance && random % 8 == 0) {
        struct thread *thread = engine_begin();
        vm_collect(thread, COLLECTION_FULL);
        vm_end(thread, NULL);
    }
    if (instance)
        instance = reopen(guest, instance, &state);
    if (instance)
        instance_release(NULL, instance);
    buffer_free(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fault fault;
    struct instance_file file;
    if (!instance_file_parse((struct bytes){data, size}, &file, &fault)) {
        check_refusal(&fault);
        return 0;
    }
    for (const struct guest *guest = guests; guest < guests + COUNT_OF(guests); guest++) {
        if (!bytes_equal(file.module, bytes_of_string(guest->name)))
            continue;
        struct instance *instance = open_instance(guest, &file.state, &fault);
        if (instance)
            exercise(guest, instance, file.state);
        else
            require(fault.kind == FAULT_MALFORMED || fault.kind == FAULT_OUT_OF_MEMORY ||
                        strstr(fault.message, "later release"),
                    &fault);
    }
    return 0;
}

/* ---- Seeds */

static void append_file(struct buffer *out, struct instance_file file, const struct buffer *state)
{
    file.state = buffer_bytes(state);
    instance_file_append_head(out, &file);
    buffer_append(out, state->data, state->size);
}

static void add_seed(const struct guest *guest, const struct buffer *state)
{
    struct buffer file = {0};
    append_file(&file, (struct instance_file){bytes_of_string(guest->name), LITERAL("digest")}, state);
    if (file.size <= LARGEST_SEED)
        seed_add(buffer_bytes(&file));
    buffer_free(&file);
}

static void add_seeds_of_one_life(const struct guest *guest, uint64_t random)
{
    struct fault fault;
    struct buffer state = {0};
    struct instance *instance = open_instance(guest, NULL, &fault);
    require(instance && engine_save(instance, &state, &fault), &fault);
    for (unsigned calls = 1; calls <= CALLS_PER_SEED && instance; calls++) {
        instance = call_and_save(guest, instance, random = hash_combine(random, calls), &state);
        if (calls % 8 == 0)
            add_seed(guest, &state);
    }
    if (instance)
        instance_release(NULL, instance);
    buffer_free(&state);
}

void fuzzer_make_seeds(void)
{
    for (size_t i = 0; i < COUNT_OF(guests) * SEEDS_PER_GUEST; i++)
        add_seeds_of_one_life(&guests[i % COUNT_OF(guests)], i);
    struct bytes first_release = read_whole_file("tests/snapshot/kinds-1.state");
    add_seed(&guests[0], &(struct buffer){.data = (uint8_t *)first_release.data, .size = first_release.size});
}

/* ---- Mutations */

static struct bytes mutate_part(struct bytes part, struct buffer *storage)
{
    enum { GROWTH = 64 };
    uint8_t *copy = buffer_reserve(storage, part.size + GROWTH);
    if (part.size)
        memcpy(copy, part.data, part.size);
    return (struct bytes){copy, LLVMFuzzerMutate(copy, part.size, part.size + GROWTH)};
}

static void mutate_record(struct record *record, uint64_t random, struct buffer *storage)
{
    if (random % 4)
        record->entries = mutate_part(record->entries, storage);
    else
        record->declarations = mutate_part(record->declarations, storage);
    if (random % 16 == 0)
        record->header.object_count += random & 16 ? 1 : -1U;
}

static void append_record(struct buffer *state, const struct record *record, uint32_t *checksum)
{
    size_t start = state->size;
    buffer_append(state, &record->header, sizeof record->header);
    buffer_append(state, record->entries.data, record->entries.size);
    record_finish(state, start, record->header.kind, record->header.object_count, record->declarations, checksum);
}

/* One record is changed, or now and then repeated or left out. False if there is none. */
static bool mutate_state(struct bytes state, uint64_t random, struct buffer *out)
{
    struct record record;
    struct fault fault;
    uint32_t count = 0, checksum = 0;
    for (struct bytes rest = state; record_take(&rest, &record, &fault);)
        count++;
    uint32_t chosen = count ? (random >> 32) % count : 0, lot = random % 61;
    for (uint32_t i = 0; record_take(&state, &record, &fault); i++) {
        struct buffer storage = {0};
        unsigned copies = i != chosen ? 1 : lot == 0 ? 0 : lot == 1 ? 2 : 1;
        if (i == chosen && copies == 1)
            mutate_record(&record, random, &storage);
        while (copies--)
            append_record(out, &record, &checksum);
        buffer_free(&storage);
    }
    return count;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    struct fault fault;
    struct instance_file file;
    struct buffer state = {0}, mutant = {0};
    if (seed % 16 && instance_file_parse((struct bytes){data, size}, &file, &fault) &&
        mutate_state(file.state, hash_combine(seed, 1), &state))
        append_file(&mutant, file, &state);
    if (mutant.size && mutant.size <= capacity)
        memcpy(data, mutant.data, size = mutant.size);
    else
        size = LLVMFuzzerMutate(data, size, capacity);
    buffer_free(&state);
    buffer_free(&mutant);
    return size;
}
