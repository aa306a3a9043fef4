/* A worker's start. */
#include "worker/worker.h"

#include "runtime/imports/plugin.h"
#include "runtime/inspect.h"
#include "worker/cpu_time.h"
#include "worker/eviction.h"
#include "worker/gc_events.h"
#include "worker/monitor.h"
#include "worker/profile.h"
#include "worker/runners.h"
#include "worker/sandbox.h"
#include "worker/scheduler.h"
#include "worker/setup.h"
#include "worker/state.h"
#include "worker/typed/json.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { RECLAIMED_SHARE = 8 };

static bool load_plugin(struct bytes name, struct fault *fault)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)name.size, (const char *)name.data);
    return plugin_load(path, fault);
}

/* Reads up to WORKER_START. */
static bool set_up(struct worker *worker, struct sandbox *sandbox, struct fault *fault)
{
    for (;;) {
        struct worker_header header;
        struct bytes body;
        while (!channel_next(&worker->channel, &header, &body))
            channel_receive(&worker->channel);
        if (header.type == WORKER_START)
            return true;
        if (header.type == WORKER_PLUGIN && !load_plugin(body, fault))
            return false;
        sandbox->may_map_code |= header.type == WORKER_PLUGIN;
        setup_apply(worker, header, body);
    }
}

/* It leaves with the next answer, or when the monitor next looks. */
static void send_warning(void *context, const char *text)
{
    struct worker *worker = context;
    channel_send(&worker->channel, (struct worker_header){.type = WORKER_LOG}, bytes_of_string(text));
}

static bool reclaim(void *context, struct thread *thread, size_t size)
{
    struct worker *worker = context;
    vm_block(thread);
    /* Each time costs a full collection, so it frees more than was asked for. */
    bool has_evicted = eviction_reclaim(worker, size + vm_budget(worker->vm)->limit / RECLAIMED_SHARE);
    vm_unblock(thread);
    return has_evicted;
}

/* The file must be opened now, so jit.perf_map takes effect when a worker starts. */
static bool open_perf_map(const struct settings *settings, struct fault *fault)
{
    if (!settings->jit_perf_map)
        return true;
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    if (file < 0)
        return fault_set(fault, FAULT_PRECONDITION, "jit.perf_map: cannot create %s: %s", path, strerror(errno));
    vm_set_perf_map(file);
    return true;
}

static bool open_vm(struct worker *worker, struct fault *fault)
{
    if (!open_perf_map(&worker->settings, fault))
        return false;
    struct vm_listener listener = {
        .context = worker,
        .paused = gc_events_send,
        .interrupted = scheduler_on_interrupt,
        .yield = scheduler_on_yield,
        .sleep = scheduler_on_sleep,
        .charging = scheduler_on_charge,
        .sampled = profile_take_sample,
        .warned = send_warning,
        .reclaim = reclaim,
    };
    worker->vm = vm_open(&worker->settings, &worker->shared->counters, &listener, fault);
    if (worker->vm)
        loan_open(&worker->loan, &worker->shared->loan, &worker->channel, vm_budget(worker->vm));
    return worker->vm;
}

static bool map_shared(struct worker *worker, int shared, struct fault *fault)
{
    worker->shared = mmap(NULL, sizeof *worker->shared, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    if (worker->shared == MAP_FAILED)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot map the worker's counters: %s", strerror(errno));
    close(shared);
    cpu_time_init(worker);
    return true;
}

static struct worker *worker_new(int socket)
{
    static struct worker worker = {.lock = PTHREAD_MUTEX_INITIALIZER, .instances.next_expiry = INT64_MAX};
    fcntl(socket, F_SETFL, 0);
    channel_open(&worker.channel, socket);
    list_init(&worker.unsent);
    list_init(&worker.loaded);
    list_init(&worker.instances.resident);
    store_link_init(&worker);
    scheduler_init(&worker);
    monitor_init(&worker);
    setup_apply(&worker, (struct worker_header){.type = WORKER_ENVIRONMENT}, (struct bytes){0});
    return &worker;
}

static bool start(struct worker *worker, int socket, int shared, struct fault *fault)
{
    if (!map_shared(worker, shared, fault))
        return false;
    struct sandbox sandbox = {.socket = socket};
    if (!set_up(worker, &sandbox, fault))
        return false;
    if (!sandbox_drop_capabilities())
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot drop the worker's capabilities: %s", strerror(errno));
    if (!open_vm(worker, fault))
        return false;
    typed_json_start();
    sandbox.memory = worker->settings.memory;
    return sandbox_close(&sandbox, fault);
}

void worker_run(int socket, int shared)
{
    prctl(PR_SET_NAME, "tenure-worker");
    struct worker *worker = worker_new(socket);
    struct fault fault;
    if (start(worker, socket, shared, &fault)) {
        worker_lock(worker);
        runners_serve(worker);
    }
    job_send_refusal(worker, 0, &fault, (struct bytes){0});
    channel_flush(&worker->channel);
    _exit(EXIT_FAILURE);
}
