/* Profile. At each tick the running calls are asked for a sample, and each walks its own stack at its next safepoint:
 * the entry of a function, the turn of a loop, or the return from a host function. */
#include "worker/profile.h"

#include "runtime/inspect.h"
#include "runtime/wasm/names.h"
#include "worker/inspection.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

enum { DEFAULT_DURATION_MS = 5000, LONGEST_DURATION_MS = 600000, DEFAULT_HERTZ = 99, HIGHEST_HERTZ = 1000 };
/* The outer frames of a deeper stack are left out. */
enum { DEPTH_LIMIT = 128 };

struct sampled_stack {
    const struct function *functions[DEPTH_LIMIT];
    uint32_t depth;
};

/* Under the worker's lock, for as long as it is the worker's `profiling`. */
struct profiling {
    struct inspection inspection;
    int64_t period, duration;
    bool has_failed;
    VECTOR(char *) names;
    VECTOR(Tenure__V1__ProfileSample *) samples;
    struct symbols names_by_function, samples_by_stack;
    const struct sampled_stack *stack; /* That is being added. */
};

/* Goes by name, since a function's address may be used again once its module has gone. */
static uint32_t intern_function(struct profiling *profiling, const struct function *function)
{
    struct arena *arena = &profiling->inspection.arena;
    const struct wasm_module *wasm = function_wasm(function);
    uint32_t index = function_index(function);
    struct bytes key = wasm->functions[index].name;
    if (key.size == 0)
        key = (struct bytes){(const uint8_t *)&index, sizeof index};
    const struct symbol *known = symbols_find(&profiling->names_by_function, key);
    if (known)
        return known->value;
    VECTOR_PUSH(arena, &profiling->names, names_title_of_function(arena, wasm, index));
    key.data = arena_copy(arena, key.data, key.size);
    return symbols_add(&profiling->names_by_function, arena, key, profiling->names.count - 1)->value;
}

static void add_sample(void *context)
{
    struct profiling *profiling = context;
    struct arena *arena = &profiling->inspection.arena;
    uint32_t indices[DEPTH_LIMIT], depth = profiling->stack->depth;
    for (uint32_t i = 0; i < depth; i++)
        indices[i] = intern_function(profiling, profiling->stack->functions[i]);
    struct bytes key = {(const uint8_t *)indices, depth * sizeof *indices};
    const struct symbol *known = symbols_find(&profiling->samples_by_stack, key);
    if (!known) {
        Tenure__V1__ProfileSample *sample = message_new(arena, &tenure__v1__profile_sample__descriptor);
        sample->stack = arena_copy(arena, key.data, key.size);
        sample->n_stack = depth;
        VECTOR_PUSH(arena, &profiling->samples, sample);
        key.data = (const uint8_t *)sample->stack;
        known = symbols_add(&profiling->samples_by_stack, arena, key, profiling->samples.count - 1);
    }
    profiling->samples.items[known->value]->count++;
}

void profile_take_sample(void *context, const struct thread *thread)
{
    struct worker *worker = context;
    struct sampled_stack stack;
    stack.depth = vm_stack_functions(thread, stack.functions, DEPTH_LIMIT);
    worker_lock(worker);
    struct profiling *profiling = worker->profiling;
    if (profiling && stack.depth && !profiling->has_failed) {
        struct fault ignored;
        profiling->stack = &stack;
        profiling->has_failed = !arena_run(&profiling->inspection.arena, add_sample, profiling, &ignored);
        profiling->stack = NULL;
    }
    worker_unlock(worker);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    struct profiling *profiling = (struct profiling *)job;
    const Tenure__V1__ProfileRequest *request = job->request;
    if (request->duration_ms > LONGEST_DURATION_MS || request->hertz > HIGHEST_HERTZ)
        return fault_set(fault, FAULT_ARGUMENT, "a profile lasts at most %d ms and samples at most %d times a second",
                         LONGEST_DURATION_MS, HIGHEST_HERTZ);
    profiling->duration = (request->duration_ms ? request->duration_ms : DEFAULT_DURATION_MS) * NS_PER_MS;
    profiling->period = NS_PER_SECOND / (request->hertz ? request->hertz : DEFAULT_HERTZ);
    job->timeout = 0;
    return inspection_admit(job, body, fault);
}

/* With the worker's lock. */
static bool sample(struct profiling *profiling, struct fault *fault)
{
    struct job *job = &profiling->inspection.job;
    struct worker *worker = job->worker;
    if (worker->profiling)
        return fault_set(fault, FAULT_PRECONDITION, "the tenant is being profiled already");
    worker->profiling = profiling;
    int64_t tick = clock_now(), end = tick + profiling->duration;
    while (tick < end && !job->stop) {
        scheduler_request_samples(worker);
        do /* Ticks that were missed are not made up for. */
            tick += profiling->period;
        while (tick < clock_now());
        scheduler_sleep(job, MIN(tick, end), NULL);
    }
    worker->profiling = NULL;
    if (job->stop)
        return job_describe_stop(job, fault);
    return profiling->has_failed ? worker_messages_full(fault) : true;
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    const struct profiling *profiling = (struct profiling *)inspection;
    Tenure__V1__ProfileResponse *response = message_new(&inspection->arena, &tenure__v1__profile_response__descriptor);
    response->period_ns = (uint64_t)profiling->period;
    response->duration_ns = (uint64_t)profiling->duration;
    response->functions = profiling->names.items;
    response->n_functions = profiling->names.count;
    response->samples = profiling->samples.items;
    response->n_samples = profiling->samples.count;
    return &response->base;
}

static bool run(struct job *job, struct fault *fault)
{
    worker_lock(job->worker);
    bool has_sampled = sample((struct profiling *)job, fault);
    worker_unlock(job->worker);
    if (!has_sampled)
        return false;
    return inspection_respond(job, build, fault);
}

const struct job_type profile_job = {
    .request = &tenure__v1__profile_request__descriptor,
    .size = sizeof(struct profiling),
    .admit = admit,
    .run = run,
    .release = inspection_release,
};
