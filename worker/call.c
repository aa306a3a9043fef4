/* Running guest code for a request: its world, its usage, and the details of its failure. */
#include "worker/call.h"

#include "base/text.h"
#include "proto/message.h"
#include "runtime/inspect.h"
#include "runtime/wasm/names.h"
#include "runtime/world/world.h"
#include "worker/cpu_time.h"
#include "worker/data.h"
#include "worker/state.h"

#include <stdio.h>

/* A shorter call has had the processor throughout, or nearly, and is spared the system call that would say so. */
#define BRIEF_CALL (50 * NS_PER_US)
/* The time of shorter calls reaches the counters with the next heartbeat. */
#define LONG_CALL NS_PER_MS

void call_open(struct call *call, struct bytes input)
{
    struct worker *worker = call->job.worker;
    stdio_open(&call->stdio, &call->job, input);
    call->stdio.wasi.data = &call_data_hooks;
    call->environment = environment_retain(worker->environment);
    call->arena = arena_open(&worker->messages);
}

void call_release(struct job *job)
{
    struct call *call = (struct call *)job;
    arena_close(&call->arena);
    stdio_close(&call->stdio);
    environment_release(call->environment);
    named_instance_release(call->named);
    program_release(call->program);
}

static Tenure__V1__Frame *describe_frame(struct arena *arena, struct backtrace_frame from)
{
    Tenure__V1__Frame *frame = ARENA_NEW(arena, Tenure__V1__Frame);
    if (!frame)
        return NULL;
    tenure__v1__frame__init(frame);
    frame->function = names_of_function(arena, function_wasm(from.function), function_index(from.function));
    frame->function_index = function_index(from.function);
    frame->offset = from.offset;
    return frame->function ? frame : NULL;
}

/* As much of the backtrace as there is memory for. */
static void take_details(struct call *call, const struct thread *thread, const struct fault *fault)
{
    Tenure__V1__Fault *details = &call->details;
    const struct backtrace *backtrace = vm_backtrace(thread);
    details->exit_code = fault->kind == FAULT_EXIT ? vm_exit_code(thread) : 0;
    details->backtrace = ARENA_ARRAY(&call->arena, Tenure__V1__Frame *, backtrace->count);
    while (details->backtrace && details->n_backtrace < backtrace->count) {
        Tenure__V1__Frame *frame = describe_frame(&call->arena, backtrace->frames[details->n_backtrace]);
        if (!frame)
            break;
        details->backtrace[details->n_backtrace++] = frame;
    }
}

static void answer_with_details(struct call *call, const struct fault *fault)
{
    call->details.kind = (char *)fault_kind_name(fault->kind);
    call->details.usage = &call->usage;
    call->details.stderr = field_of_bytes(stdio_error_tail(&call->stdio));
    buffer_free(&call->job.answer);
    channel_encode(&call->job.answer, &call->details.base);
}

static void report_cost(const struct call *call)
{
    if (!call->job.header.request)
        return;
    struct worker_call_cost *cost = &call->job.worker->shared->costs[worker_slot(call->job.header.request)];
    cost->cpu_ns = call->usage.cpu_ns;
    if (call->named)
        TEXT_COPY(cost->module, call->named->label.name);
}

static void leave_vm(struct call *call, int64_t began)
{
    struct usage usage;
    job_leave_vm(&call->job, &usage);
    int64_t elapsed = clock_now() - began;
    int64_t cpu_ns = elapsed < BRIEF_CALL ? elapsed : job_cpu_time(&call->job);
    call->usage.cpu_ns = (uint64_t)cpu_ns;
    call->usage.allocated_bytes = usage.allocated_bytes;
    call->usage.paused_ns = (uint64_t)usage.paused_ns;
    call->usage.wall_ns = (uint64_t)elapsed;
    call->usage.peak_memory_bytes = usage.peak_bytes + (call->named ? call->named->memory_bytes : 0);
    report_cost(call);
    if (cpu_ns > LONG_CALL) {
        worker_lock(call->job.worker);
        cpu_time_publish(call->job.worker);
        worker_unlock(call->job.worker);
    }
}

/* Brief calls in a row share one reading, so a long one among them may be charged up to BRIEF_CALL too much. */
static int64_t recent_thread_cpu(int64_t now)
{
    static _Thread_local int64_t reading, read_at;
    if (now - read_at >= BRIEF_CALL) {
        reading = clock_thread_cpu();
        read_at = now;
    }
    return reading;
}

static void name_stack_setting(struct fault *fault)
{
    struct fault cause = *fault;
    if (cause.kind == FAULT_STACK_OVERFLOW)
        fault_set(fault, cause.kind, "%s: the calls go deeper than the `stack` limit allows", cause.message);
}

bool call_run(struct call *call, bool (*work)(struct call *call, struct thread *thread, struct fault *fault),
              struct fault *fault)
{
    tenure__v1__usage__init(&call->usage);
    tenure__v1__fault__init(&call->details);
    int64_t began = clock_now();
    call->job.cpu_origin = recent_thread_cpu(began);
    struct thread *thread = job_enter_vm(&call->job, &call->stdio.wasi, fault);
    if (!thread)
        return false;
    bool succeeded = work(call, thread, fault);
    world_end_call(&call->stdio.wasi);
    if (!succeeded) {
        name_stack_setting(fault);
        take_details(call, thread, fault);
    }
    if (call->named)
        named_instance_measure(call->named);
    leave_vm(call, began);
    stdio_finish(&call->stdio);
    if (!succeeded)
        answer_with_details(call, fault);
    else if (call->program)
        program_note_call(call->job.worker, call->program);
    return succeeded;
}

/* Runtimes such as Go's answer a refused memory.grow with a trap or an exit, which says nothing of the cause. */
static void blame_memory(const struct thread *thread, struct fault *fault)
{
    bool has_died = fault->kind == FAULT_TRAP || (fault->kind == FAULT_EXIT && vm_exit_code(thread) != 0);
    if (!has_died || !vm_refused_growth(thread))
        return;
    fault->kind = FAULT_OUT_OF_MEMORY;
    fault_prefix(fault, "out of memory: the `memory` limit refused a memory.grow, and the guest then failed: ");
}

bool call_check_outcome(const struct thread *thread, bool succeeded, struct fault *fault)
{
    if (!succeeded)
        blame_memory(thread, fault);
    enum fault_kind interruption = vm_interruption(thread);
    if (!succeeded || interruption == FAULT_NONE)
        return succeeded;
    return interruption == FAULT_OUT_OF_MEMORY ? fault_out_of_memory(fault)
                                               : fault_set(fault, interruption, "the call was stopped");
}

struct wasi *call_new_host_state(struct call *call, struct thread *thread, struct invocation invocation,
                                 struct fault *fault)
{
    const struct program *program = call->program;
    invocation.images[0] = program->files ? &program->files->image : NULL;
    invocation.is_durable = program->is_durable;
    return host_state_new(call->environment, invocation, thread, vm_budget(call->job.worker->vm), fault);
}

struct instance *call_instantiate(struct call *call, struct thread *thread, struct invocation invocation,
                                  bool initializes, struct fault *fault)
{
    const struct program *program = call->program;
    struct wasi *wasi = call_new_host_state(call, thread, invocation, fault);
    if (!wasi)
        return NULL;
    if (invocation.images[1]) {
        host_state_retain(wasi);
        call->kept_state = wasi;
    }
    stdio_divert(&call->stdio, true);
    struct instance *instance = vm_instantiate(thread, program->module, &wasi->state, fault);
    bool succeeded = instance;
    if (instance && initializes && program->has_initializer)
        succeeded = vm_call(thread, instance, program->initializer, NULL, 0, NULL, fault);
    stdio_divert(&call->stdio, false);
    if (call_check_outcome(thread, succeeded, fault))
        return instance;
    if (instance)
        instance_release(thread, instance);
    fault_prefix(fault, "while instantiating: ");
    return NULL;
}

void call_describe_stop(const struct call *call, const char *function, const struct fault *failure,
                        char reason[2 * STOP_TEXT_SIZE])
{
    const struct job *job = &call->job;
    if (!failure) {
        snprintf(reason, 2 * STOP_TEXT_SIZE, "exit in %.100s: exited with code 0", function);
        return;
    }
    struct fault explained = *failure;
    worker_lock(job->worker);
    job_explain(job, &explained);
    worker_unlock(job->worker);
    snprintf(reason, 2 * STOP_TEXT_SIZE, "%s in %.100s: %.*s", fault_kind_name(explained.kind), function,
             STOP_TEXT_SIZE, explained.message);
}
