/* Making, answering and freeing jobs. */
#include "worker/job.h"

#include "config/quantity.h"
#include "proto/message.h"
#include "runtime/fiber.h"
#include "worker/state.h"

#include <stdlib.h>

/* About what protobuf-c allocates for one item of a repeated field. */
enum { DECODED_ITEM_SIZE = 96 };

void job_gate_init(struct gate *gate)
{
    list_init(&gate->waiting);
    gate->holder = NULL;
    gate->is_barred = false;
}

static uint64_t sequence_at(const struct link *link, size_t link_offset)
{
    return ((const struct job *)((const char *)link - link_offset))->sequence;
}

/* Most jobs belong at one end. */
void job_insert_by_age(struct link *list, struct job *job, size_t link_offset)
{
    struct link *next = list;
    if (!list_is_empty(list) && job->sequence < sequence_at(list->next, link_offset))
        next = list->next;
    while (next->previous != list && job->sequence < sequence_at(next->previous, link_offset))
        next = next->previous;
    list_append(next, (struct link *)((char *)job + link_offset));
}

static size_t decoded_size(const ProtobufCMessage *message, size_t encoded_size)
{
    size_t items = message->n_unknown_fields;
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (unsigned i = 0; i < type->n_fields; i++)
        if (type->fields[i].label == PROTOBUF_C_LABEL_REPEATED)
            items += *(const size_t *)((const char *)message + type->fields[i].quantifier_offset);
    return encoded_size + items * DECODED_ITEM_SIZE;
}

static bool decode_request(struct job *job, struct bytes body, struct fault *fault)
{
    if (job->type->request) {
        job->request = message_decode(job->type->request, body, fault);
        if (!job->request)
            return false;
    }
    size_t charge = job->type->size + (job->request ? decoded_size(job->request, body.size) : 0);
    if (!budget_charge(&job->worker->messages, charge))
        return worker_messages_full(fault);
    job->charge = charge;
    return true;
}

struct job *job_new(struct worker *worker, const struct job_type *type, struct worker_header header, struct bytes body,
                    struct fault *fault)
{
    struct job *job = calloc(1, type->size);
    if (!job) {
        fault_out_of_memory(fault);
        return NULL;
    }
    job->type = type;
    job->worker = worker;
    job->header = header;
    list_init(&job->in_queue);
    job->woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (decode_request(job, body, fault))
        return job;
    job_free(job);
    return NULL;
}

void job_free(struct job *job)
{
    if (job->fiber)
        vm_return_thread(job->fiber);
    if (job->type->release)
        job->type->release(job);
    if (job->request)
        message_free(job->request);
    buffer_free(&job->answer);
    budget_release(&job->worker->messages, job->charge);
    free(job);
}

bool job_respond(struct job *job, const ProtobufCMessage *response, struct fault *fault)
{
    channel_encode(&job->answer, response);
    if (!job->answer.failed && job->answer.size <= WORKER_REPLY_LIMIT)
        return true;
    bool is_too_large = !job->answer.failed;
    buffer_free(&job->answer);
    return is_too_large ? fault_set(fault, FAULT_LIMIT, "the reply is larger than %zu MiB", WORKER_REPLY_LIMIT / MIB)
                        : fault_out_of_memory(fault);
}

static struct bytes message_of(const struct fault *fault)
{
    return (struct bytes){(const uint8_t *)fault->message, strlen(fault->message) + 1};
}

static struct worker_header encode_refusal(uint64_t request, const struct fault *fault, struct bytes details,
                                           struct buffer *body)
{
    buffer_append(body, fault->message, message_of(fault).size);
    buffer_append(body, details.data, details.size);
    return (struct worker_header){.type = WORKER_FAILED, .request = request, .subject = fault->kind};
}

void job_take_answer(struct job *job, const struct fault *fault, struct worker_header *header, struct buffer *body)
{
    if (fault->kind != FAULT_NONE) {
        *header = encode_refusal(job->header.request, fault, buffer_bytes(&job->answer), body);
        return;
    }
    *header = (struct worker_header){.type = WORKER_REPLY, .request = job->header.request};
    *body = job->answer;
    job->answer = (struct buffer){0};
}

void job_send_refusal(struct worker *worker, uint64_t request, const struct fault *fault, struct bytes details)
{
    struct buffer body = {0};
    struct worker_header header = encode_refusal(request, fault, details, &body);
    channel_send(&worker->channel, header, body.failed ? message_of(fault) : buffer_bytes(&body));
    buffer_free(&body);
}

void job_send_answer(struct job *job, const struct fault *fault)
{
    struct worker_header reply = {.type = WORKER_REPLY, .request = job->header.request};
    if (!reply.request || job->is_answer_taken)
        return;
    if (fault->kind == FAULT_NONE)
        channel_send(&job->worker->channel, reply, buffer_bytes(&job->answer));
    else
        job_send_refusal(job->worker, reply.request, fault, buffer_bytes(&job->answer));
}

struct thread *job_enter_vm(struct job *job, void *host_context, struct fault *fault)
{
    struct thread *thread = job->fiber;
    if (thread)
        vm_enter(thread, host_context);
    else
        thread = vm_begin(job->worker->vm, host_context, fault);
    worker_lock(job->worker);
    job->thread = thread;
    if (thread && job->stop)
        vm_interrupt(thread, job_stop_fault_kind(job->stop));
    worker_unlock(job->worker);
    return thread;
}

void job_leave_vm(struct job *job, struct usage *usage)
{
    worker_lock(job->worker);
    struct thread *thread = job->thread;
    job->thread = NULL;
    worker_unlock(job->worker);
    if (job->fiber)
        vm_leave(thread, usage);
    else
        vm_end(thread, usage);
}

int64_t job_cpu_time(const struct job *job)
{
    return clock_thread_cpu() - job->cpu_origin;
}

bool job_must_stop(const struct job *job)
{
    return job->stop || (job->thread && vm_interruption(job->thread) != FAULT_NONE);
}

enum fault_kind job_stop_fault_kind(enum stop_reason reason)
{
    static const enum fault_kind kinds[] = {
        [STOP_TIMEOUT] = FAULT_DEADLINE,  [STOP_ABANDONED] = FAULT_CANCELLED, [STOP_CANCELLED] = FAULT_CANCELLED,
        [STOP_DELETED] = FAULT_NOT_FOUND, [STOP_OUTPUT] = FAULT_LIMIT,        [STOP_MEMORY] = FAULT_OUT_OF_MEMORY,
    };
    return kinds[reason];
}

bool job_describe_stop(const struct job *job, struct fault *fault)
{
    enum fault_kind kind = job_stop_fault_kind(job->stop);
    switch (job->stop) {
    case STOP_TIMEOUT:
        return fault_set(fault, kind, "it took longer than the `timeout` of %s",
                         quantity_format(QUANTITY_DURATION, (uint64_t)job->timeout).text);
    case STOP_OUTPUT:
        return fault_set(fault, kind, "the output is larger than the `max_output` of %s; a stream has no such limit",
                         quantity_format(QUANTITY_SIZE, job->max_output).text);
    case STOP_ABANDONED: return fault_set(fault, kind, "the client has left");
    case STOP_CANCELLED: return fault_set(fault, kind, "an operator cancelled the call");
    case STOP_DELETED: return fault_set(fault, kind, "the instance was deleted");
    default: return worker_messages_full(fault);
    }
}

void job_explain(const struct job *job, struct fault *fault)
{
    if (job->stop && fault->kind == job_stop_fault_kind(job->stop))
        job_describe_stop(job, fault);
    else if (fault->kind == FAULT_OUT_OF_MEMORY)
        loan_explain(&job->worker->loan, job->worker->settings.memory, fault);
}
