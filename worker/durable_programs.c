#include "worker/durable_programs.h"

#include "base/text.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>

static bool has_label(const struct program *program, const struct module_label *label)
{
    return strcmp(program->label.digest, label->digest) == 0 && strcmp(program->label.name, label->name) == 0;
}

/* Forgets on its way those that have been evicted, or could not be loaded. Nobody else has a reference to them. */
static struct program **find(struct worker *worker, const struct module_label *label)
{
    struct program **entry = &worker->durable_programs;
    for (struct program *program; (program = *entry);) {
        if (!program->loading.holder && !program->module) {
            *entry = program->next;
            program_release(program);
        } else if (has_label(program, label)) {
            break;
        } else {
            entry = &program->next;
        }
    }
    return entry;
}

struct program *durable_programs_remove(struct worker *worker, const struct module_label *label)
{
    struct program **entry = find(worker, label), *program = *entry;
    if (!program || program->loading.holder)
        return NULL;
    *entry = program->next;
    list_remove(&program->in_loaded);
    return program;
}

static bool read_version(struct job *job, struct module_label *label, struct store_answer *answer, struct fault *fault)
{
    State__ReadModule head = STATE__READ_MODULE__INIT;
    head.name = label->name;
    head.digest = label->digest;
    return store_ask(job, STORE_REQUEST(READ_MODULE, read_module, &head), answer, fault);
}

static bool load(struct job *job, struct program *program, struct store_answer *version, struct fault *fault)
{
    if (!version->head && !read_version(job, &program->label, version, fault))
        return false;
    size_t files_size = MIN(version->head->files_size, version->data.size),
           source_size = version->data.size - files_size;
    struct program_source source = {{version->data.data, source_size},
                                    .first_files = {version->data.data + source_size, files_size},
                                    .files_size = files_size};
    return program_load(job, program, source, fault) ||
           fault_prefix(fault, "cannot load the module \"%s\": ", program->label.name);
}

/* With the lock, which it gives up meanwhile. Other jobs that want the version wait at its gate. */
static struct program *add(struct job *job, struct module_label label, struct store_answer *version,
                           struct fault *fault)
{
    struct worker *worker = job->worker;
    struct program *program = program_new(0);
    if (!program) {
        fault_out_of_memory(fault);
        return NULL;
    }
    program->label = label;
    program->is_durable = true;
    program->loading.holder = job;
    program->next = worker->durable_programs;
    worker->durable_programs = program;
    worker_unlock(worker);
    bool is_loaded = load(job, program, version, fault);
    worker_lock(worker);
    program->loading.holder = NULL;
    scheduler_notify(&program->loading.waiting);
    return is_loaded ? program : NULL;
}

static struct program *require(struct job *job, struct module_label label, struct store_answer *version,
                               struct fault *fault)
{
    struct program *program;
    while ((program = *find(job->worker, &label)) && program->loading.holder)
        if (!scheduler_await(job, &program->loading.waiting, fault))
            return NULL;
    if (!program)
        program = add(job, label, version, fault);
    if (!program)
        return NULL;
    programs_mark_used(job->worker, program);
    return program_retain(program);
}

struct program *durable_programs_require(struct job *job, struct module_label label, struct fault *fault)
{
    struct store_answer version = {0};
    if (!label.digest[0]) {
        if (!read_version(job, &label, &version, fault))
            return NULL;
        TEXT_COPY(label.digest, version.head->digest);
    }
    worker_lock(job->worker);
    struct program *program = require(job, label, &version, fault);
    worker_unlock(job->worker);
    store_answer_free(&version);
    return program;
}

struct program *durable_programs_find_loaded(struct worker *worker, const struct module_label *label)
{
    struct program *program = *find(worker, label);
    return program && !program->loading.holder ? program_retain(program) : NULL;
}
