/* The content is read whole, so that it is of one moment however slow the client is. */
#include "daemon/service/download.h"

#include "daemon/base/traffic.h"

#define CHUNK_SIZE (256 * KIB)

/* `fault` is NULL after a success. */
static void end(struct download *download, const struct fault *fault)
{
    struct rpc *rpc = download->rpc;
    struct fault failure = fault ? *fault : (struct fault){FAULT_NONE};
    if (download->hooks->release)
        download->hooks->release(download);
    buffer_free(&download->content);
    budget_free(download); /* Before the RPC lets go of the tenant that it is charged to. */
    if (fault)
        rpc_fail(rpc, &failure);
    else
        rpc_finish(rpc);
}

static void send_chunk(struct rpc *rpc)
{
    struct download *download = rpc->state;
    size_t size = MIN(download->content.size - download->sent, CHUNK_SIZE);
    download->hooks->send(download, (struct bytes){download->content.data + download->sent, size});
    download->sent += size;
    if (download->sent == download->content.size || rpc->is_abandoned)
        end(download, NULL);
}

static void stop_sending(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    end(rpc->state, NULL);
}

static void start_sending(struct data_job *job)
{
    static const struct rpc_hooks hooks = {.drained = send_chunk, .abandoned = stop_sending};
    struct download *download = CONTAINER_OF(job, struct download, job);
    if (data_job_fault(job)) {
        end(download, data_job_fault(job));
        return;
    }
    download->rpc->hooks = &hooks;
    send_chunk(download->rpc);
}

static bool read_content(struct store_job *job, struct ledger *ledger)
{
    struct download *download = CONTAINER_OF(job, struct download, job.base);
    buffer_free(&download->content);
    download->content.budget = &download->job.tenant->data_traffic;
    if (!download->hooks->read(download, ledger, &job->fault))
        return false;
    return !download->content.failed || data_traffic_fail(&job->fault);
}

void *download_new(struct rpc *rpc, size_t size, const struct download_hooks *hooks)
{
    struct fault fault;
    struct download *download = NULL;
    if (data_require_store(&daemon_of(rpc)->data, tenant_of(rpc), &fault))
        download = data_job_new(tenant_of(rpc), size, &fault);
    if (!download) {
        rpc_fail(rpc, &fault);
        return NULL;
    }
    download->job.base.run = read_content;
    download->job.finish = start_sending;
    download->hooks = hooks;
    download->rpc = rpc;
    rpc->state = download;
    return download;
}

void download_start(struct download *download)
{
    data_submit(&daemon_of(download->rpc)->data, &download->job, STORE_QUEUE_READS);
}
