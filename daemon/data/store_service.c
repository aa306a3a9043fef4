/* Decodes a worker's requests and hands each to its kind's code. That for buckets is here. */
#include "daemon/data/store_service.h"

#include "daemon/base/traffic.h"
#include "daemon/data/bucket_job.h"
#include "daemon/data/state_service.h"
#include "proto/message.h"
#include "proto/services.h"

struct guest_job {
    struct bucket_job bucket;
    struct data_session *session;
    State__Request *request;
    size_t charge; /* For the request. */
};

static void free_job(struct guest_job *job)
{
    bucket_job_close(&job->bucket);
    budget_release(&job->bucket.job.tenant->data_traffic, job->charge);
    budget_free(job);
}

static void finish(struct data_job *finished)
{
    struct guest_job *job = CONTAINER_OF(finished, struct guest_job, bucket.job);
    State__Answer answer = STATE__ANSWER__INIT;
    answer.number = job->request->number;
    answer.bucket = &job->bucket.result;
    if (data_job_fault(finished))
        data_session_refuse(job->session, answer.number, data_job_fault(finished));
    else
        data_session_answer(job->session, &answer, NULL);
    data_session_release(job->session);
    message_free(job->request);
    free_job(job);
}

static bool submit_operation(struct data_session *session, State__Request *request, size_t size, struct fault *fault)
{
    struct tenant *tenant = session->worker->tenant;
    struct guest_job *job = data_job_new(tenant, sizeof *job, fault);
    if (!job)
        return false;
    bool ok = bucket_job_prepare(&job->bucket, session->data, request->bucket, fault);
    if (ok) {
        size_t charge = size + request->bucket->n_entries * sizeof(State__Entry);
        ok = budget_charge(&tenant->data_traffic, charge) || data_traffic_fail(fault);
        job->charge = ok ? charge : 0;
    }
    if (!ok) {
        free_job(job);
        return false;
    }
    job->session = session;
    job->request = request;
    job->bucket.job.finish = finish;
    data_session_submit(session, &job->bucket.job, bucket_job_queue(&job->bucket));
    return true;
}

static bool is_allowed(const struct data_session *session, const State__Request *request)
{
    if (request->kind_case == STATE__REQUEST__KIND_BUCKET)
        return true;
    return request->kind_case != STATE__REQUEST__KIND__NOT_SET && session->service == SERVICE_STATE;
}

static bool serve(struct data_session *session, struct bytes head, struct buffer *data)
{
    struct fault fault;
    State__Request *request = message_decode(&state__request__descriptor, head, &fault);
    if (!request || !is_allowed(session, request)) {
        message_free(request);
        return false;
    }
    if (request->kind_case == STATE__REQUEST__KIND_HELD_REPLY) {
        state_service_hold_reply(session, request->held_reply, data);
        message_free(request);
        return true;
    }
    bool is_submitted = request->kind_case == STATE__REQUEST__KIND_BUCKET
                            ? submit_operation(session, request, head.size, &fault)
                            : state_service_submit(session, request, head.size, data, &fault);
    if (!is_submitted) {
        data_session_refuse(session, request->number, &fault);
        message_free(request);
    }
    return true;
}

bool store_service_open(struct data *data, struct process *worker, bool keeps_instances)
{
    return data_session_open(data, worker, keeps_instances ? SERVICE_STATE : SERVICE_BUCKETS, serve);
}
