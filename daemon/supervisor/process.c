/* A worker's life, from its socket and shared memory to the cause of its end. */
#include "daemon/supervisor/process.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/log.h"
#include "daemon/daemon.h"
#include "daemon/supervisor/request.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A first death delays nothing. Each further one doubles the delay, until a worker has lived for a while. */
#define FIRST_BACK_OFF (250 * NS_PER_MS)
#define HEALTHY_LIFE (10 * NS_PER_SECOND)
enum { MOST_DOUBLINGS = 5 };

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
}

/* ---- Ending */

static void close_far_ends(struct process *worker)
{
    if (worker->far_socket >= 0)
        close(worker->far_socket);
    if (worker->shared_file >= 0)
        close(worker->shared_file);
    worker->far_socket = worker->shared_file = -1;
}

static void free_worker(struct process *worker)
{
    close_far_ends(worker);
    if (worker->shared)
        munmap(worker->shared, sizeof *worker->shared);
    buffer_free(&worker->wire.out);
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
        tenant->restart_at = now + (FIRST_BACK_OFF << MIN(tenant->recent_deaths - 1, MOST_DOUBLINGS));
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
    supervisor_order(worker->supervisor, worker, ORDER_KILL);
}

static void record_death(struct process *worker)
{
    struct tenant *tenant = worker->tenant;
    char text[CAUSE_SIZE + 16];
    snprintf(text, sizeof text, "the worker %s", worker->cause);
    TEXT_COPY(tenant->last_death, worker->cause);
    tenant_log(tenant, "worker", "", bytes_of_string(text));
    log_line("worker", "tenant %s, process %d: %s", tenant->name, worker->pid, text);
}

void process_bury_if_gone(struct process *worker)
{
    if (!worker->is_closed || !worker->has_ended)
        return;
    struct tenant *tenant = worker->tenant;
    list_remove(&worker->link);
    worker->supervisor->worker_count--;
    if (!worker->was_stopped)
        record_death(worker);
    outbox_clear(&worker->outbox);
    requests_fail_with_worker(worker);
    free_worker(worker);
    tenant_release(tenant);
}

static void on_closed(struct wire *wire)
{
    struct process *worker = CONTAINER_OF(wire, struct process, wire);
    worker->is_closed = true;
    leave_tenant(worker);
    process_bury_if_gone(worker);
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
    wire_close(&worker->wire);
}

void process_stop(struct process *worker, const char *cause)
{
    if (worker->tenant->worker != worker)
        return;
    worker->was_stopped = true;
    process_kill(worker, "%s", cause);
}

/* The socket stays open until its end has been read, since replies may be waiting in it. */
void process_mark_ended(struct process *worker, const char *cause)
{
    set_cause(worker, cause);
    worker->has_ended = true;
    worker->orders = 0;
    list_remove(&worker->owed);
    close_far_ends(worker);
    leave_tenant(worker);
}

static void on_lost(struct process *worker, const char *cause)
{
    process_mark_ended(worker, cause);
    process_bury_if_gone(worker);
}

static void fail_to_fork(struct process *worker, int error)
{
    char cause[CAUSE_SIZE];
    snprintf(cause, sizeof cause, "could not be started: %s", strerror(error));
    on_lost(worker, cause);
}

static void describe_status(int status, char cause[CAUSE_SIZE])
{
    if (!WIFSIGNALED(status))
        snprintf(cause, CAUSE_SIZE, "exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGSYS)
        snprintf(cause, CAUSE_SIZE, "was killed by SIGSYS: it made a system call that the sandbox forbids");
    else if (sigabbrev_np(WTERMSIG(status)))
        snprintf(cause, CAUSE_SIZE, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(cause, CAUSE_SIZE, "was killed by signal %d", WTERMSIG(status));
}

void process_on_report(struct process *worker, const struct template_report *report)
{
    char cause[CAUSE_SIZE];
    if (report->event == TEMPLATE_STARTED) {
        worker->pid = report->pid;
    } else if (report->event == TEMPLATE_REFUSED) {
        fail_to_fork(worker, report->status);
    } else {
        describe_status(report->status, cause);
        on_lost(worker, cause);
    }
}

void process_on_spawn_sent(struct process *worker, int error)
{
    close_far_ends(worker);
    if (error)
        fail_to_fork(worker, error);
}

/* ---- Starting */

void process_send(struct process *worker, struct worker_header header, struct bytes body)
{
    if (!worker->wire.is_closing)
        worker_message_append(outbox_tail(&worker->outbox), header, body);
}

static void on_drained(struct wire *wire)
{
    outbox_refill(&CONTAINER_OF(wire, struct process, wire)->outbox);
}

static void send_terms(struct process *worker)
{
    const struct tenant *tenant = worker->tenant;
    process_send(worker, (struct worker_header){.type = WORKER_SETTINGS},
                 (struct bytes){(const uint8_t *)tenant_settings(tenant), sizeof(struct settings)});
    process_send(worker, (struct worker_header){.type = WORKER_ENVIRONMENT}, buffer_bytes(&tenant->environment));
}

static void send_opening(struct process *worker)
{
    send_terms(worker);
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
    supervisor_order(worker->supervisor, worker, ORDER_LIMIT_MEMORY);
    send_terms(worker);
}

/* Sealed, or the worker could shrink the file and make the daemon fault. */
static bool share_memory(struct process *worker)
{
    int file = worker->shared_file = memfd_create("tenure-shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, sizeof *worker->shared) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *memory = mmap(NULL, sizeof *worker->shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    worker->shared = memory == MAP_FAILED ? NULL : memory;
    return worker->shared != NULL;
}

static bool connect_socket(struct process *worker, struct loop *loop)
{
    static const struct wire_hooks hooks = {process_on_received, on_drained, on_closed};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    worker->far_socket = ends[1];
    if (wire_open(&worker->wire, loop, ends[0], NULL, &hooks))
        return true;
    close(ends[0]);
    return false;
}

static struct process *start(struct tenant *tenant, struct fault *fault)
{
    struct supervisor *supervisor = &tenant->daemon->supervisor;
    struct process *worker = supervisor_prepare(supervisor, fault) ? memory_new(sizeof *worker, fault) : NULL;
    if (!worker)
        return NULL;
    worker->far_socket = worker->shared_file = -1;
    if (!share_memory(worker) || !connect_socket(worker, &tenant->daemon->loop)) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot start a worker: %s", strerror(errno));
        log_line("error", "tenant %s: %s", tenant->name, fault->message);
        free_worker(worker);
        return NULL;
    }
    worker->supervisor = supervisor;
    worker->tenant = tenant_retain(tenant);
    worker->ticket = ++supervisor->serial;
    worker->started_at = worker->last_used = worker->paced_at = clock_now();
    worker->is_capped = tenant_settings(tenant)->cpu_millicores != 0;
    TEXT_COPY(worker->plugins, tenant_settings(tenant)->plugins);
    outbox_init(&worker->outbox, &worker->wire);
    list_init(&worker->requests);
    list_init(&worker->owed);
    list_init(&worker->throttled);
    list_append(&supervisor->workers, &worker->link);
    supervisor->worker_count++;
    tenant->worker = worker;
    send_opening(worker);
    supervisor_order(supervisor, worker, ORDER_SPAWN);
    return worker;
}

struct process *process_of(struct tenant *tenant, struct fault *fault)
{
    struct process *worker = tenant->worker;
    /* Plug-ins are loaded before the sandbox closes, so other ones need another process. */
    if (worker && strcmp(worker->plugins, tenant_settings(tenant)->plugins) != 0 && process_is_idle(worker))
        process_stop(worker, "was replaced");
    return tenant->worker ? tenant->worker : start(tenant, fault);
}
