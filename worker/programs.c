/* Loading modules, and keeping them for as long as anything uses them. */
#include "worker/programs.h"

#include "runtime/component/component.h"
#include "runtime/in_place.h"
#include "runtime/snapshot.h"
#include "runtime/world/world.h"
#include "worker/durable_programs.h"
#include "worker/eviction.h"
#include "worker/files.h"
#include "worker/received_source.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>

#define INITIALIZER_NAME "_initialize"

/* Loaded modules may hold this fraction of `memory`, so that the heap is not squeezed. */
enum { SHARE_OF_MEMORY = 2 };

struct load {
    struct job job;
    struct program *program;
    struct received_source *source;
    struct buffer warm_up;
    struct pipe_set pipes;
    struct pipe files_pipe;
};

struct program *program_retain(struct program *program)
{
    program->references++;
    return program;
}

void program_release(struct program *program)
{
    if (!program || --program->references)
        return;
    if (program->module)
        module_release(program->module);
    folders_free(program->files);
    free(program->failure);
    free(program);
}

static struct program **find(struct worker *worker, uint64_t id)
{
    struct program **entry = &worker->programs[id % PROGRAM_BUCKETS];
    while (*entry && (*entry)->id != id)
        entry = &(*entry)->next;
    return entry;
}

static bool fail_not_loaded(struct fault *fault)
{
    return fault_set(fault, FAULT_UNAVAILABLE, "the module could not be loaded in the worker");
}

void programs_mark_used(struct worker *worker, struct program *program)
{
    list_remove(&program->in_loaded);
    list_append(&worker->loaded, &program->in_loaded);
}

static void ask_for_source(struct worker *worker, struct program *program)
{
    program->loading.is_barred = true;
    struct worker_header header = {.type = WORKER_NEED_MODULE, .subject = program->id};
    channel_send(&worker->channel, header, (struct bytes){0});
}

struct program *programs_require(struct job *job, struct fault *fault)
{
    struct program *program = *find(job->worker, job->header.subject);
    if (!program) {
        fail_not_loaded(fault);
        return NULL;
    }
    if (!list_is_empty(&program->in_loaded))
        programs_mark_used(job->worker, program);
    else if (program->is_evicted && !program->loading.is_barred)
        ask_for_source(job->worker, program);
    job->prerequisite = &program->loading;
    return program_retain(program);
}

bool programs_find_label(struct job *job, struct module_label *label, struct fault *fault)
{
    const struct program *program = *find(job->worker, job->header.subject);
    if (!program)
        return fail_not_loaded(fault);
    *label = program->label;
    return true;
}

bool program_check(const struct program *program, struct fault *fault)
{
    if (program->module)
        return true;
    if (!program->failure)
        return fail_not_loaded(fault);
    enum fault_kind kind = program->failure->kind == FAULT_CANCELLED ? FAULT_UNAVAILABLE : program->failure->kind;
    return fault_set(fault, kind, "cannot load the module \"%s\": %s", program->label.name, program->failure->message);
}

static void unlist(struct program **entry)
{
    struct program *program = *entry;
    *entry = program->next;
    list_remove(&program->in_loaded);
    if (program->is_evicted)
        scheduler_open_gate(&program->loading);
}

void programs_drop(struct worker *worker, uint64_t id)
{
    worker_lock(worker);
    struct program **entry = find(worker, id), *program = *entry;
    if (program)
        unlist(entry);
    struct program *durable = program ? durable_programs_remove(worker, &program->label) : NULL;
    worker_unlock(worker);
    program_release(program);
    program_release(durable);
}

void program_note_call(struct worker *worker, struct program *program)
{
    if (LIKELY(!program->owes_warm_up) || !program->module || !atomic_exchange(&program->owes_warm_up, false))
        return;
    struct buffer list = {0};
    module_list_compiled(program->module, WORKER_WARM_UP_LIMIT / sizeof(uint32_t), &list);
    channel_send(&worker->channel, (struct worker_header){.type = WORKER_WARM_UP, .subject = program->id},
                 buffer_bytes(&list));
    buffer_free(&list);
}

static size_t footprint(const struct module *module, const struct folders *files)
{
    return module_footprint(module) + folders_footprint(files);
}

/* Returns the module for the caller to release with its files, or NULL. */
static struct module *evict_one(struct worker *worker, bool only_cached, struct folders **files)
{
    LIST_EACH(program, &worker->loaded, struct program, in_loaded) {
        if (program->references > 1 || (only_cached && !program->is_cached))
            continue;
        struct module *module = program->module;
        *files = program->files;
        program->module = NULL;
        program->files = NULL;
        program->is_evicted = true;
        list_remove(&program->in_loaded);
        return module;
    }
    return NULL;
}

static bool evict(struct worker *worker, size_t size, bool only_cached)
{
    size_t evicted = 0;
    while (evicted < size) {
        struct folders *files;
        worker_lock(worker);
        struct module *module = evict_one(worker, only_cached, &files);
        worker_unlock(worker);
        if (!module)
            break;
        evicted += footprint(module, files);
        module_release(module);
        folders_free(files);
    }
    return evicted > 0;
}

bool programs_evict(struct worker *worker, size_t size)
{
    return evict(worker, size, false);
}

void programs_evict_cached(struct worker *worker)
{
    evict(worker, SIZE_MAX, true);
}

static void keep_within_share(struct worker *worker, size_t incoming)
{
    size_t held = incoming;
    worker_lock(worker);
    size_t share = worker->settings.memory / SHARE_OF_MEMORY;
    LIST_EACH(program, &worker->loaded, struct program, in_loaded) {
        held += footprint(program->module, program->files);
    }
    worker_unlock(worker);
    if (held > share)
        programs_evict(worker, held - share);
}

/* A failure is kept for the requests that were sent before the daemon learned of it, until another load comes by. */
static void forget_failures(struct program **entry)
{
    for (struct program *program; (program = *entry);) {
        if (program->loading.holder || program->module || program->is_evicted) {
            entry = &program->next;
        } else {
            *entry = program->next;
            program_release(program);
        }
    }
}

static bool take_string(struct bytes *body, char *to, size_t room)
{
    const uint8_t *end = body->size ? memchr(body->data, 0, MIN(body->size, room)) : NULL;
    if (!end)
        return false;
    size_t size = (size_t)(end + 1 - body->data);
    memcpy(to, body->data, size);
    *body = (struct bytes){end + 1, body->size - size};
    return true;
}

static struct received_source *keep_source(struct job *job, struct bytes body, struct fault *fault)
{
    struct worker *worker = job->worker;
    size_t label_size = job->header.size - body.size;
    struct bytes whole = {body.data - label_size, job->header.size};
    /* It counts as a message only until the job ends. A module that keeps it is charged for it. */
    bool is_charged = budget_charge(&worker->messages, whole.size);
    job->charge += is_charged ? whole.size : 0;
    void *message = is_charged ? channel_keep(&worker->channel, NULL, &whole) : NULL;
    if (message)
        return received_source_in_message(message, (struct bytes){whole.data + label_size, body.size}, fault);
    fault_set(fault, FAULT_OUT_OF_MEMORY, "a module of %zu bytes does not fit in `memory`", whole.size);
    return NULL;
}

/* Takes the sizes off the front of the body. */
static struct received_source *map_source(struct worker *worker, struct bytes *body, struct fault *fault)
{
    struct module_file_sizes sizes;
    int descriptor = body->size >= sizeof sizes ? channel_take_descriptor(&worker->channel) : -1;
    if (descriptor < 0) {
        fault_set(fault, FAULT_UNAVAILABLE, "a cached module came without its file");
        return NULL;
    }
    memcpy(&sizes, body->data, sizeof sizes);
    *body = (struct bytes){body->data + sizeof sizes, body->size - sizeof sizes};
    return received_source_map(descriptor, sizes, fault);
}

void programs_note_cached(struct worker *worker, uint64_t id, struct bytes body)
{
    worker_lock(worker);
    struct program *program = *find(worker, id);
    program = program && !list_is_empty(&program->in_loaded) ? program_retain(program) : NULL;
    if (program)
        program->is_cached = true;
    worker_unlock(worker);
    struct fault ignored;
    struct received_source *file = program ? map_source(worker, &body, &ignored) : NULL;
    if (file) {
        received_source_lend_image(file, program->module, program->source);
        backing_release(&file->backing);
    }
    program_release(program);
}

static bool parse_load(struct load *load, struct bytes body, struct module_label *label, struct fault *fault)
{
    if (!take_string(&body, label->name, sizeof label->name) ||
        !take_string(&body, label->digest, sizeof label->digest))
        return fault_set(fault, FAULT_INTERNAL, "a module came without its name and digest");
    if (load->job.header.type == WORKER_LOAD_CACHED) {
        load->source = map_source(load->job.worker, &body, fault);
        buffer_append(&load->warm_up, body.data, body.size);
    } else {
        load->source = keep_source(&load->job, body, fault);
    }
    return load->source;
}

struct program *program_new(uint64_t id)
{
    struct program *program = malloc(sizeof *program);
    if (!program)
        return NULL;
    *program = (struct program){.id = id, .references = 1};
    job_gate_init(&program->loading);
    list_init(&program->in_loaded);
    return program;
}

static bool admit_load(struct job *job, struct bytes body, struct fault *fault)
{
    struct load *load = (struct load *)job;
    uint64_t id = job->header.subject;
    struct module_label label;
    forget_failures(&job->worker->programs[id % PROGRAM_BUCKETS]);
    struct program **entry = find(job->worker, id);
    if (*entry && !(*entry)->is_evicted)
        return fault_set(fault, FAULT_INTERNAL, "a module was sent to the worker twice");
    if (!parse_load(load, body, &label, fault))
        return false;
    if (!*entry)
        *entry = program_new(id);
    struct program *program = *entry;
    if (!program)
        return fault_out_of_memory(fault);
    program->label = label;
    program->is_evicted = false;
    program->is_cached = job->header.type == WORKER_LOAD_CACHED;
    program->owes_warm_up = job->header.type != WORKER_LOAD && load->warm_up.size == 0;
    load->program = program_retain(program);
    job->turn = &program->loading;
    if (job->header.files_size) {
        pipe_set_open(&load->pipes, job);
        pipe_attach(&load->files_pipe, &load->pipes, STREAM_FILES);
    }
    return true;
}

static bool find_initializer(struct program *program, const struct module *module, struct fault *fault)
{
    struct exported_function function = {0};
    program->has_initializer = module_find_function(module, bytes_of_string(INITIALIZER_NAME), &function, NULL);
    program->initializer = function.index;
    return !program->has_initializer || function.parameter_count + function.result_count == 0 ||
           fault_set(fault, FAULT_INVALID, "the export " INITIALIZER_NAME " must have no parameters and no results");
}

static struct module *load_source(struct thread *thread, struct program_source source, struct fault *fault)
{
    if (source.received)
        return received_source_load(thread, source.received, source.preparation, fault);
    if (component_is_binary(source.module))
        return component_load(thread, source.module, &tenure_world, COMPONENT_DURABLE, fault);
    return vm_load_durable(thread, source.module, fault);
}

static struct module *load_module(struct job *job, struct program_source source, struct fault *fault)
{
    struct thread *thread = job_enter_vm(job, NULL, fault);
    if (!thread)
        return NULL;
    int64_t cpu_origin = clock_thread_cpu();
    struct module *module = load_source(thread, source, fault);
    struct usage usage;
    job_leave_vm(job, &usage);
    int64_t cpu_ns = clock_thread_cpu() - cpu_origin - usage.collector_cpu_ns;
    counter_add(&job->worker->shared->counters.cpu_time[ACTIVITY_COMPILE], (uint64_t)MAX(cpu_ns, 0));
    job->worker->load_time_since_discard += (uint64_t)MAX(cpu_ns, 0);
    return module;
}

static bool load_files(struct job *job, struct program *program, struct program_source source, struct fault *fault)
{
    if (source.files_size == 0)
        return true;
    keep_within_share(job->worker, source.files_size);
    if (!job_enter_vm(job, NULL, fault))
        return false;
    program->files = folders_receive(job, source.first_files, source.files_pipe, source.files_size, fault);
    job_leave_vm(job, NULL);
    return program->files;
}

bool program_load(struct job *job, struct program *program, struct program_source source, struct fault *fault)
{
    struct module *module = load_module(job, source, fault);
    /* How much a module needs is not known beforehand. */
    for (size_t size = source.module.size + MIB; !module; size *= 2) {
        if (fault->kind != FAULT_OUT_OF_MEMORY || !eviction_reclaim(job->worker, size))
            return false;
        module = load_module(job, source, fault);
    }
    if (!find_initializer(program, module, fault) || !load_files(job, program, source, fault)) {
        module_release(module);
        return false;
    }
    program->module = module;
    program->source = source.module;
    keep_within_share(job->worker, footprint(module, program->files));
    return true;
}

static bool run_load(struct job *job, struct fault *fault)
{
    struct load *load = (struct load *)job;
    struct bytes mapped_files = received_source_files(load->source);
    struct program_source source = {
        .module = load->source->module,
        .received = load->source,
        .preparation = job->header.type == WORKER_PREPARE ? &job->answer : NULL,
        .first_files = mapped_files,
        .files_size = mapped_files.size + job->header.files_size,
        .files_pipe = job->header.files_size ? &load->files_pipe : NULL,
    };
    bool is_loaded = program_load(job, load->program, source, fault);
    if (is_loaded)
        module_warm_up(load->program->module, buffer_bytes(&load->warm_up));
    if (!is_loaded || job->answer.size > WORKER_REPLY_LIMIT)
        buffer_free(&job->answer);
    return is_loaded;
}

static void settle_load(struct job *job, const struct fault *fault)
{
    struct program *program = ((struct load *)job)->program;
    if (fault->kind == FAULT_NONE && *find(job->worker, program->id) == program)
        programs_mark_used(job->worker, program);
    if (fault->kind == FAULT_NONE)
        return;
    program->failure = malloc(sizeof *fault);
    if (program->failure)
        *program->failure = *fault;
}

static void release_load(struct job *job)
{
    struct load *load = (struct load *)job;
    if (load->source)
        backing_release(&load->source->backing);
    buffer_free(&load->warm_up);
    pipe_free(&load->files_pipe);
    program_release(load->program);
}

const struct job_type load_job = {
    .size = sizeof(struct load),
    .admit = admit_load,
    .run = run_load,
    .settle = settle_load,
    .release = release_load,
};
