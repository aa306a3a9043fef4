/* Orders to the template, and its reports. */
#include "daemon/supervisor/spawner.h"

#include "base/memory.h"
#include "daemon/base/log.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTION_SIZE = 128 };

struct template_link {
    uv_poll_t poll;
    struct template_process process;
    struct spawner *spawner;
};

static void on_ready(uv_poll_t *poll, int status, int events);

void spawner_init(struct spawner *spawner, uv_loop_t *loop, child_end_hook *ended)
{
    *spawner = (struct spawner){.loop = loop, .ended = ended};
    list_init(&spawner->children);
    list_init(&spawner->backlog);
}

bool spawner_prepare(struct spawner *spawner, struct fault *fault)
{
    if (spawner->is_closed)
        return fault_set(fault, FAULT_UNAVAILABLE, "the daemon is stopping");
    if (spawner->template)
        return true;
    struct template_link *template = memory_new(sizeof *template, fault);
    if (!template || !template_start(&template->process, fault)) {
        free(template);
        return false;
    }
    if (uv_poll_init(spawner->loop, &template->poll, template->process.control) != 0) {
        template_stop(&template->process);
        free(template);
        return memory_fail(fault);
    }
    template->spawner = spawner;
    spawner->template = template;
    uv_poll_start(&template->poll, UV_READABLE, on_ready);
    return true;
}

/* ---- The end of a child */

void child_close_files(struct child_process *child)
{
    if (child->socket >= 0)
        close(child->socket);
    if (child->shared_file >= 0)
        close(child->shared_file);
    child->socket = child->shared_file = -1;
}

static void mark_ended(struct child_process *child)
{
    child->has_ended = true;
    list_remove(&child->in_backlog);
    child_close_files(child);
}

static void end_child(struct spawner *spawner, struct child_process *child, const char *cause)
{
    mark_ended(child);
    list_remove(&child->link);
    spawner->ended(child, cause);
}

static void fail_to_fork(struct spawner *spawner, struct child_process *child, int error)
{
    char cause[DESCRIPTION_SIZE];
    snprintf(cause, sizeof cause, "could not be started: %s", strerror(error));
    end_child(spawner, child, cause);
}

static void describe_status(int status, char cause[DESCRIPTION_SIZE])
{
    if (!WIFSIGNALED(status))
        snprintf(cause, DESCRIPTION_SIZE, "exited with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGSYS)
        snprintf(cause, DESCRIPTION_SIZE, "was killed by SIGSYS: it made a system call that the sandbox forbids");
    else if (sigabbrev_np(WTERMSIG(status)))
        snprintf(cause, DESCRIPTION_SIZE, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(cause, DESCRIPTION_SIZE, "was killed by signal %d", WTERMSIG(status));
}

/* ---- Orders */

static bool send_order(const struct template_process *template, const struct child_process *child, enum order order)
{
    switch (order) {
    case ORDER_SPAWN: return template_spawn(template, child->ticket, child->layout, child->socket, child->shared_file);
    case ORDER_LIMIT_MEMORY: return template_limit_memory(template, child->ticket, child->memory_limit);
    case ORDER_PACE: return template_signal(template, child->ticket, child->is_paused ? SIGSTOP : SIGCONT);
    case ORDER_KILL: return template_signal(template, child->ticket, SIGKILL);
    }
    UNREACHABLE();
}

/* Returns false if the template has no room for it. Otherwise the child may be gone. */
static bool send_next_order(struct spawner *spawner, struct child_process *child)
{
    enum order order = child->orders & -child->orders;
    int error = send_order(&spawner->template->process, child, order) ? 0 : errno;
    if (error == EAGAIN)
        return false;
    child->orders &= ~order;
    if (!child->orders)
        list_remove(&child->in_backlog);
    if (order == ORDER_SPAWN && error)
        fail_to_fork(spawner, child, error);
    else if (order == ORDER_SPAWN)
        child_close_files(child);
    return true;
}

static void send_backlog(struct spawner *spawner)
{
    for (struct child_process *child; (child = LIST_FRONT(&spawner->backlog, struct child_process, in_backlog));) {
        if (!send_next_order(spawner, child))
            break;
    }
    int events = UV_READABLE | (list_is_empty(&spawner->backlog) ? 0 : UV_WRITABLE);
    uv_poll_start(&spawner->template->poll, events, on_ready);
}

void spawner_order(struct spawner *spawner, struct child_process *child, enum order order)
{
    if (child->has_ended)
        return;
    child->orders |= order;
    bool is_first = list_is_empty(&spawner->backlog);
    if (list_is_empty(&child->in_backlog))
        list_append(&spawner->backlog, &child->in_backlog);
    if (is_first)
        send_backlog(spawner);
}

void spawner_spawn(struct spawner *spawner, struct child_process *child)
{
    list_init(&child->in_backlog);
    list_append(&spawner->children, &child->link);
    spawner_order(spawner, child, ORDER_SPAWN);
}

/* ---- Reports */

static void free_template(uv_handle_t *poll)
{
    free(CONTAINER_OF(poll, struct template_link, poll));
}

static void end_template(struct spawner *spawner, const char *cause)
{
    struct template_link *template = spawner->template;
    spawner->template = NULL;
    uv_close((uv_handle_t *)&template->poll, free_template);
    template_stop(&template->process);
    /* All are marked first, since the hook may start a new template and new children, or give orders about the old. */
    struct link orphans;
    list_move(&orphans, &spawner->children);
    LIST_EACH(child, &orphans, struct child_process, link)
        mark_ended(child);
    LIST_EACH(child, &orphans, struct child_process, link)
        end_child(spawner, child, cause);
}

static struct child_process *find_child(const struct spawner *spawner, uint64_t ticket)
{
    LIST_EACH(child, &spawner->children, struct child_process, link) {
        if (child->ticket == ticket)
            return child;
    }
    return NULL;
}

static void take_report(struct spawner *spawner, const struct template_report *report)
{
    struct child_process *child = find_child(spawner, report->ticket);
    char cause[DESCRIPTION_SIZE];
    if (!child)
        return;
    if (report->event == TEMPLATE_STARTED) {
        child->pid = report->pid;
    } else if (report->event == TEMPLATE_REFUSED) {
        fail_to_fork(spawner, child, report->status);
    } else {
        describe_status(report->status, cause);
        end_child(spawner, child, cause);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct template_link *template = CONTAINER_OF(poll, struct template_link, poll);
    struct spawner *spawner = template->spawner;
    struct template_report report = template_next_report(&template->process);
    while (report.event != TEMPLATE_NOTHING && report.event != TEMPLATE_GONE) {
        take_report(spawner, &report);
        report = template_next_report(&template->process);
    }
    if (report.event == TEMPLATE_GONE || status < 0) {
        log_line("error", "the template process has died, and all workers with it");
        end_template(spawner, "died with the template process");
    } else if (events & UV_WRITABLE) {
        send_backlog(spawner);
    }
}

void spawner_close(struct spawner *spawner, const char *cause)
{
    spawner->is_closed = true;
    if (spawner->template)
        end_template(spawner, cause);
}
