/* A worker's life, from its socket and shared memory to the cause of its end. */
#include "daemon/supervisor/process.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/log.h"
#include "daemon/tenant/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* A first death delays nothing. Each further one doubles the delay, until a worker has lived for a while. */
#define FIRST_BACK_OFF (250 * NS_PER_MS)
#define HEALTHY_LIFE (10 * NS_PER_SECOND)
enum { MAX_DOUBLINGS = 5 };

/* ---- Counters */

static void add_counters(struct counters *sum, const struct counters *addend)
{
    counter *to = (counter *)sum;
    const counter *from = (const counter *)addend;
    for (size_t i = 0; i < sizeof *sum / sizeof *to; i++)
        counter_set(&to[i], counter_read(&to[i]) + counter_read(&from[i]));
}

void process_read_counters(const struct tenant *tenant, struct counters *counters)
{
    memcpy(counters, &tenant->totals, sizeof *counters);
    if (tenant->worker)
        add_counters(counters, &tenant->worker->shared->counters);
    counter_add(&counters->queue_depth[QUEUE_CALL], tenant->waiting_count);
    counter_set(&counters->buffered_bytes, tenant->traffic.used + tenant->data_traffic.used);
    counter_set(&counters->instances, process_count_instances(tenant));
    counter_set(&counters->stored_instances, tenant->usage.instances);
    counter_set(&counters->state_bytes, tenant->usage.instance_bytes);
    counter_set(&counters->bucket_bytes, tenant->usage.bucket_bytes);
}

uint64_t process_count_instances(const struct tenant *tenant)
{
    return tenant->usage.instances + (tenant->worker ? tenant->worker->shared->instances : 0);
}

/* ---- Ending */

static void free_worker(struct process *worker)
{
    child_close_files(&worker->child);
    if (worker->shared)
        munmap(worker->shared, sizeof *worker->shared);
    buffer_free(&worker->transport.out);
    buffer_free(&worker->partial);
    slots_free(&worker->slots);
    free(worker);
}

static void back_off(struct process *worker)
{
    struct tenant *tenant = worker->tenant;
    int64_t now = clock_now();
    if (now - worker->started_at > HEALTHY_LIFE)
        tenant->recent_deaths = 0;
    if (tenant->recent_deaths)
        tenant->restart_at = now + (FIRST_BACK_OFF << MIN(tenant->recent_deaths - 1, MAX_DOUBLINGS));
    tenant->recent_deaths++;
    counter_add(&tenant->totals.worker_restarts, 1);
}

static void leave_tenant(struct process *worker)
{
    struct tenant *tenant = worker->tenant;
    if (tenant->worker != worker)
        return;
    tenant->worker = NULL;
    list_remove(&worker->throttled);
    add_counters(&tenant->totals, &worker->shared->counters);
    counters_clear_gauges(&tenant->totals);
    if (!worker->was_stopped)
        back_off(worker);
    spawner_order(&worker->pool->spawner, &worker->child, ORDER_KILL);
}

static void record_death(struct process *worker)
{
    struct tenant *tenant = worker->tenant;
    char text[CAUSE_SIZE + 16];
    snprintf(text, sizeof text, "the worker %s", worker->cause);
    TEXT_COPY(tenant->last_death, worker->cause);
    tenant_log(tenant, "worker", "", 0, bytes_of_string(text));
    log_line("worker", "tenant %s, process %d: %s", tenant->name, worker->child.pid, text);
}

static void free_if_gone(struct process *worker)
{
    if (!worker->is_closed || !worker->has_exited)
        return;
    struct tenant *tenant = worker->tenant;
    list_remove(&worker->link);
    worker->pool->count--;
    if (!worker->was_stopped)
        record_death(worker);
    outbox_clear(&worker->outbox);
    stream_set_close(&worker->streams.set, FAULT_UNAVAILABLE);
    worker->pool->hooks->gone(worker);
    free_worker(worker);
    tenant_release(tenant);
}

static void on_closed(struct transport *transport)
{
    struct process *worker = CONTAINER_OF(transport, struct process, transport);
    worker->is_closed = true;
    leave_tenant(worker);
    free_if_gone(worker);
}

static void set_cause(struct process *worker, const char *cause)
{
    if (!*worker->cause)
        TEXT_COPY(worker->cause, cause);
}

void process_kill(struct process *worker, const char *cause, ...)
{
    struct fault text;
    va_list arguments;
    va_start(arguments, cause);
    fault_set_list(&text, FAULT_INTERNAL, cause, arguments);
    va_end(arguments);
    set_cause(worker, text.message);
    leave_tenant(worker);
    transport_close(&worker->transport);
}

void process_stop(struct process *worker, const char *cause)
{
    if (!process_is_in_service(worker))
        return;
    worker->was_stopped = true;
    process_kill(worker, "%s", cause);
}

/* The socket stays open until its end has been read, since replies may be waiting in it. */
static void on_child_ended(struct child_process *child, const char *cause)
{
    struct process *worker = CONTAINER_OF(child, struct process, child);
    set_cause(worker, cause);
    worker->has_exited = true;
    leave_tenant(worker);
    free_if_gone(worker);
}

/* ---- Starting */

void process_send(struct process *worker, struct worker_header header, struct bytes body)
{
    if (!worker->transport.is_closing)
        worker_message_append(outbox_tail(&worker->outbox), header, body);
}

static void send_for_stream(struct stream_set *set, struct worker_header header, struct bytes body)
{
    process_send(CONTAINER_OF(set, struct process_streams, set)->worker, header, body);
}

static enum fault_kind on_stream_opened(struct stream_set *set, uint32_t number, uint64_t service, struct bytes head)
{
    struct process *worker = CONTAINER_OF(set, struct process_streams, set)->worker;
    stream_server *serve = worker->pool->serve_stream;
    return serve ? serve(worker, set, number, service, head) : FAULT_NOT_FOUND;
}

void process_streams_init(struct process_streams *streams, struct process *worker, uint64_t request)
{
    static const struct stream_set_hooks hooks = {send_for_stream, on_stream_opened};
    stream_set_init(&streams->set, &hooks, STREAM_DAEMON, request);
    streams->worker = worker;
}

static void on_received(struct transport *transport, struct bytes data)
{
    struct process *worker = CONTAINER_OF(transport, struct process, transport);
    worker->pool->hooks->received(worker, data);
}

static void on_drained(struct transport *transport)
{
    outbox_refill(&CONTAINER_OF(transport, struct process, transport)->outbox);
}

static void send_and_free(struct process *worker, enum worker_message_type type, struct buffer *body)
{
    process_send(worker, (struct worker_header){.type = type}, buffer_bytes(body));
    outbox_tail(&worker->outbox)->failed |= body->failed;
    buffer_free(body);
}

/* Of two entries with one name, the worker takes the later. */
static void send_environment(struct process *worker)
{
    const struct tenant *tenant = worker->tenant;
    struct buffer entries = {0};
    variables_append(&tenant->variables, &entries);
    buffer_append(&entries, tenant->environment.data, tenant->environment.size);
    send_and_free(worker, WORKER_ENVIRONMENT, &entries);
}

void process_set_variable(struct process *worker, const char *name, const char *value)
{
    struct buffer entry = {0};
    buffer_printf(&entry, "%s%s%s", name, value ? "=" : "", value ? value : "");
    buffer_append_byte(&entry, 0);
    send_and_free(worker, WORKER_VARIABLE, &entry);
}

static void send_settings(struct process *worker)
{
    const struct tenant *tenant = worker->tenant;
    process_send(worker, (struct worker_header){.type = WORKER_SETTINGS},
                 (struct bytes){(const uint8_t *)tenant_settings(tenant), sizeof(struct settings)});
    send_environment(worker);
}

static void send_opening(struct process *worker)
{
    send_settings(worker);
    struct bytes path;
    for (const char *list = worker->plugins; option_list_next(&list, &path);)
        process_send(worker, (struct worker_header){.type = WORKER_PLUGIN}, path);
    process_send(worker, (struct worker_header){.type = WORKER_START}, (struct bytes){0});
}

bool process_is_idle(const struct process *worker)
{
    return list_is_empty(&worker->requests) && !worker->tenant->waiting_count && !worker->shared->instances;
}

void process_configure(struct process *worker)
{
    worker->child.memory_limit = tenant_settings(worker->tenant)->memory;
    spawner_order(&worker->pool->spawner, &worker->child, ORDER_LIMIT_MEMORY);
    send_settings(worker);
}

/* Sealed, or the worker could shrink the file and make the daemon fault. */
static bool share_memory(struct process *worker)
{
    int file = worker->child.shared_file = memfd_create("tenure-shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, sizeof *worker->shared) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *memory = mmap(NULL, sizeof *worker->shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    worker->shared = memory == MAP_FAILED ? NULL : memory;
    return worker->shared != NULL;
}

static bool connect_socket(struct process *worker, struct loop *loop)
{
    static const struct transport_hooks hooks = {on_received, on_drained, on_closed};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    worker->child.socket = ends[1];
    if (transport_open(&worker->transport, loop, ends[0], NULL, &hooks))
        return true;
    close(ends[0]);
    return false;
}

/* What another tenant has learnt of its own worker must not hold for one that strangers can reach. Nor may a guest find
 * addresses by guessing, at the price of a crash for each wrong guess. */
static enum worker_layout layout_for(const struct tenant *tenant)
{
    return *tenant_settings(tenant)->hosts || tenant->recent_deaths ? LAYOUT_FRESH : LAYOUT_FORKED;
}

bool process_is_outdated(const struct process *worker)
{
    bool needs_own_layout = worker->child.layout == LAYOUT_FORKED && layout_for(worker->tenant) == LAYOUT_FRESH;
    return needs_own_layout || strcmp(worker->plugins, tenant_settings(worker->tenant)->plugins) != 0;
}

struct process *process_start(struct process_pool *pool, struct tenant *tenant, struct fault *fault)
{
    if (!spawner_prepare(&pool->spawner, fault))
        return NULL;
    struct process *worker = memory_new(sizeof *worker, fault);
    if (!worker)
        return NULL;
    worker->child.socket = worker->child.shared_file = -1;
    if (!share_memory(worker) || !connect_socket(worker, pool->loop)) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot start a worker: %s", strerror(errno));
        log_line("error", "tenant %s: %s", tenant->name, fault->message);
        free_worker(worker);
        return NULL;
    }
    worker->pool = pool;
    worker->tenant = tenant_retain(tenant);
    worker->child.ticket = ++pool->last_ticket;
    worker->child.layout = layout_for(tenant);
    worker->started_at = worker->last_used = worker->paced_at = clock_now();
    worker->is_capped = tenant_settings(tenant)->cpu_millicores != 0;
    TEXT_COPY(worker->plugins, tenant_settings(tenant)->plugins);
    outbox_init(&worker->outbox, &worker->transport);
    process_streams_init(&worker->streams, worker, 0);
    list_init(&worker->requests);
    list_init(&worker->throttled);
    list_append(&pool->workers, &worker->link);
    pool->count++;
    tenant->worker = worker;
    worker->shared->loan.ceiling = tenant_settings(tenant)->memory;
    send_opening(worker);
    bool is_greeted = !pool->greet || tenant->is_scratch || pool->greet(worker);
    spawner_spawn(&pool->spawner, &worker->child);
    if (is_greeted)
        return worker;
    process_stop(worker, "was stopped: the daemon is out of memory");
    memory_fail(fault);
    return NULL;
}

/* ---- The pool */

void process_pool_init(struct process_pool *pool, struct loop *loop, const struct process_hooks *hooks)
{
    *pool = (struct process_pool){.loop = loop, .hooks = hooks};
    spawner_init(&pool->spawner, &loop->uv, on_child_ended);
    list_init(&pool->workers);
}

void process_pool_close(struct process_pool *pool)
{
    static const char cause[] = "was stopped with the daemon";
    LIST_EACH(worker, &pool->workers, struct process, link)
        process_stop(worker, cause);
    spawner_close(&pool->spawner, cause);
}
