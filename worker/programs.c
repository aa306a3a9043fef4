/* Loading modules, and keeping them for as long as anything uses them. */
#include "worker/programs.h"

#include "worker/requests.h"
#include "worker/state.h"

#include <stdlib.h>

#define INITIALIZER_NAME "_initialize"

struct load {
    struct job job;
    struct program *program;
    struct bytes source;
    void *source_memory;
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

struct program *programs_require(struct job *job, struct fault *fault)
{
    struct program *program = *find(job->worker, job->header.subject);
    if (!program) {
        fail_not_loaded(fault);
        return NULL;
    }
    job->prerequisite = &program->loading;
    return program_retain(program);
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

void programs_drop(struct worker *worker, uint64_t id)
{
    worker_lock(worker);
    struct program **entry = find(worker, id), *program = *entry;
    if (program)
        *entry = program->next;
    worker_unlock(worker);
    program_release(program);
}

/* A failure is kept for the requests that were sent before the daemon learned of it, until another load comes by. */
static void forget_failures(struct program **entry)
{
    for (struct program *program; (program = *entry);) {
        if (program->loading.holder || program->module) {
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

static bool parse_load(struct load *load, struct bytes body, struct fault *fault)
{
    struct worker *worker = load->job.worker;
    struct module_label *label = &load->program->label;
    load->source_memory = channel_keep(&worker->channel, &worker->messages, &body);
    if (!load->source_memory)
        return fault_set(fault, FAULT_OUT_OF_MEMORY, "a module of %zu bytes does not fit in `memory`", body.size);
    if (!take_string(&body, label->name, sizeof label->name) ||
        !take_string(&body, label->digest, sizeof label->digest))
        return fault_set(fault, FAULT_INTERNAL, "a module came without its name and digest");
    load->source = body;
    return true;
}

static bool admit_load(struct job *job, struct bytes body, struct fault *fault)
{
    struct load *load = (struct load *)job;
    struct program **bucket = &job->worker->programs[job->header.subject % PROGRAM_BUCKETS];
    forget_failures(bucket);
    if (*find(job->worker, job->header.subject))
        return fault_set(fault, FAULT_INTERNAL, "a module was sent to the worker twice");
    struct program *program = load->program = malloc(sizeof *program);
    if (!program)
        return fault_out_of_memory(fault);
    *program = (struct program){.id = job->header.subject, .references = 1, .next = *bucket};
    job_gate_init(&program->loading);
    if (!parse_load(load, body, fault))
        return false;
    *bucket = program_retain(program);
    job->turn = &program->loading;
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

static bool run_load(struct job *job, struct fault *fault)
{
    struct load *load = (struct load *)job;
    struct thread *thread = job_enter_vm(job, NULL, fault);
    if (!thread)
        return false;
    int64_t cpu_origin = clock_thread_cpu();
    struct module *module = vm_load(thread, load->source, LINKAGE_SEALED, fault);
    struct usage usage;
    job_leave_vm(job, &usage);
    int64_t cpu_ns = clock_thread_cpu() - cpu_origin - usage.collector_cpu_ns;
    counter_add(&job->worker->shared->counters.cpu_time[ACTIVITY_COMPILE], (uint64_t)MAX(cpu_ns, 0));
    if (module && find_initializer(load->program, module, fault))
        load->program->module = module;
    else if (module)
        module_release(module);
    return load->program->module;
}

static void settle_load(struct job *job, const struct fault *fault)
{
    struct program *program = ((struct load *)job)->program;
    if (fault->kind != FAULT_NONE && (program->failure = malloc(sizeof *fault)))
        *program->failure = *fault;
}

static void release_load(struct job *job)
{
    struct load *load = (struct load *)job;
    budget_free(load->source_memory);
    program_release(load->program);
}

const struct job_type load_job = {
    .size = sizeof(struct load),
    .admit = admit_load,
    .run = run_load,
    .settle = settle_load,
    .release = release_load,
};
