/* Orders to the template, and its reports. */
#include "base/memory.h"
#include "daemon/base/log.h"
#include "daemon/daemon.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/watch.h"

#include <errno.h>
#include <signal.h>

struct template_link {
    uv_poll_t poll;
    struct template_process process;
    struct supervisor *supervisor;
};

static void on_ready(uv_poll_t *poll, int status, int events);

void supervisor_init(struct supervisor *supervisor, struct daemon *daemon)
{
    *supervisor = (struct supervisor){.daemon = daemon};
    list_init(&supervisor->workers);
    list_init(&supervisor->owed);
    watch_start(supervisor);
}

bool supervisor_prepare(struct supervisor *supervisor, struct fault *fault)
{
    if (supervisor->is_closed)
        return fault_set(fault, FAULT_UNAVAILABLE, "the daemon is stopping");
    if (supervisor->template)
        return true;
    struct template_link *template = memory_new(sizeof *template, fault);
    if (!template || !template_start(&template->process, fault)) {
        free(template);
        return false;
    }
    if (uv_poll_init(&supervisor->daemon->loop.uv, &template->poll, template->process.control) != 0) {
        template_stop(&template->process);
        free(template);
        return memory_fail(fault);
    }
    template->supervisor = supervisor;
    supervisor->template = template;
    uv_poll_start(&template->poll, UV_READABLE, on_ready);
    return true;
}

static bool send_order(const struct template_process *template, const struct process *worker, enum order order)
{
    switch (order) {
    case ORDER_SPAWN: return template_spawn(template, worker->ticket, worker->far_socket, worker->shared_file);
    case ORDER_LIMIT_MEMORY:
        return template_limit_memory(template, worker->ticket, tenant_settings(worker->tenant)->memory);
    case ORDER_PACE: return template_signal(template, worker->ticket, worker->is_paused ? SIGSTOP : SIGCONT);
    case ORDER_KILL: return template_signal(template, worker->ticket, SIGKILL);
    }
    UNREACHABLE();
}

/* Returns false if the template has no room for it. Otherwise the worker may be gone. */
static bool send_next_order(const struct template_process *template, struct process *worker)
{
    enum order order = worker->orders & -worker->orders;
    int error = send_order(template, worker, order) ? 0 : errno;
    if (error == EAGAIN)
        return false;
    worker->orders &= ~order;
    if (!worker->orders)
        list_remove(&worker->owed);
    if (order == ORDER_SPAWN)
        process_on_spawn_sent(worker, error);
    return true;
}

static void pay_owed(struct supervisor *supervisor)
{
    struct template_link *template = supervisor->template;
    for (struct process *worker; (worker = LIST_FRONT(&supervisor->owed, struct process, owed));)
        if (!send_next_order(&template->process, worker))
            break;
    uv_poll_start(&template->poll, UV_READABLE | (list_is_empty(&supervisor->owed) ? 0 : UV_WRITABLE), on_ready);
}

void supervisor_order(struct supervisor *supervisor, struct process *worker, enum order order)
{
    if (worker->has_ended)
        return;
    worker->orders |= order;
    bool is_first = list_is_empty(&supervisor->owed);
    if (list_is_empty(&worker->owed))
        list_append(&supervisor->owed, &worker->owed);
    if (is_first)
        pay_owed(supervisor);
}

static void free_template(uv_handle_t *poll)
{
    free(CONTAINER_OF(poll, struct template_link, poll));
}

static void end_template(struct supervisor *supervisor, const char *cause)
{
    struct template_link *template = supervisor->template;
    supervisor->template = NULL;
    uv_close((uv_handle_t *)&template->poll, free_template);
    template_stop(&template->process);
    /* All are marked first: burying one may start a new template and new workers, or give orders about the old. */
    LIST_EACH(worker, &supervisor->workers, struct process, link)
        process_mark_ended(worker, cause);
    LIST_EACH(worker, &supervisor->workers, struct process, link)
        process_bury_if_gone(worker);
}

static void deliver(struct supervisor *supervisor, const struct template_report *report)
{
    LIST_EACH(worker, &supervisor->workers, struct process, link) {
        if (worker->ticket == report->ticket) {
            process_on_report(worker, report);
            return;
        }
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct template_link *template = CONTAINER_OF(poll, struct template_link, poll);
    struct supervisor *supervisor = template->supervisor;
    struct template_report report;
    while ((report = template_next_report(&template->process)).event != TEMPLATE_NOTHING &&
           report.event != TEMPLATE_GONE)
        deliver(supervisor, &report);
    if (report.event == TEMPLATE_GONE || status < 0) {
        log_line("error", "the template process has died, and all workers with it");
        end_template(supervisor, "died with the template process");
    } else if (events & UV_WRITABLE) {
        pay_owed(supervisor);
    }
}

void supervisor_close(struct supervisor *supervisor)
{
    supervisor->is_closed = true;
    LIST_EACH(worker, &supervisor->workers, struct process, link)
        process_stop(worker, "was stopped with the daemon");
    if (supervisor->template)
        end_template(supervisor, "was stopped with the daemon");
}
