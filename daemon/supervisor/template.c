/* The daemon's end of the template: starts it, sends it orders and reads its reports. */
#include "daemon/supervisor/template.h"

#include "config/version.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The rest of the daemon's environment may hold secrets. */
static const char *const inherited_variables[] = {
    "LD_LIBRARY_PATH=", "ASAN_OPTIONS=",   "UBSAN_OPTIONS=",
    "TSAN_OPTIONS=",    "QEMU_LD_PREFIX=", (SANDBOX_OFF_VARIABLE "="),
};

static char *find_variable(const char *prefix)
{
    char **entry = environ;
    while (*entry && strncmp(*entry, prefix, strlen(prefix)) != 0)
        entry++;
    return *entry;
}

/* Returns an errno. */
static int execute(pid_t *pid, const char *program, const posix_spawn_file_actions_t *files)
{
    /* Binding all symbols before the fork spares every worker a private copy of the pages that hold them. Blocks in a
     * thread's cache keep their pages from an idle worker's trimming, so only the smallest are cached. */
    char *environment[COUNT_OF(inherited_variables) + 3] = {"LD_BIND_NOW=1",
                                                            "GLIBC_TUNABLES=glibc.malloc.tcache_max=104"};
    size_t count = 2;
    for (size_t i = 0; i < COUNT_OF(inherited_variables); i++)
        if ((environment[count] = find_variable(inherited_variables[i])))
            count++;
    char *arguments[] = {WORKER_PROGRAM, TENURE_VERSION, NULL};
    return posix_spawn(pid, program, files, NULL, arguments, environment);
}

/* Returns an errno. */
static int spawn_template(pid_t *pid, const char *program, int control)
{
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&files, control, TEMPLATE_CONTROL_FD);
    if (!error)
        error = execute(pid, program, &files);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

bool template_start_program(struct template_process *template, const char *program, struct fault *fault)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot make the worker template's socket: %s", strerror(errno));
    int error = fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? spawn_template(&template->pid, program, ends[1]) : errno;
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot start %s: %s", program, strerror(error));
    }
    template->control = ends[0];
    if (sandbox_is_switched_off())
        fputs("tenured: warning: " SANDBOX_OFF_VARIABLE " is set, so workers run WITHOUT a sandbox\n", stderr);
    return true;
}

bool template_start(struct template_process *template, struct fault *fault)
{
    char path[PATH_MAX + sizeof WORKER_PROGRAM] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot find " WORKER_PROGRAM ": /proc/self/exe: %s",
                         strerror(errno));
    memcpy(basename(path), WORKER_PROGRAM, sizeof WORKER_PROGRAM);
    return template_start_program(template, path, fault);
}

void template_stop(struct template_process *template)
{
    close(template->control);
    while (waitpid(template->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    *template = (struct template_process){.control = -1};
}

static bool send_order(const struct template_process *template, struct template_order order,
                       const struct template_order_files *files)
{
    struct iovec content = {&order, sizeof order};
    struct msghdr packet = {.msg_iov = &content, .msg_iovlen = 1};
    struct template_order_attachment attachment = {0};
    if (files) {
        packet.msg_control = &attachment;
        packet.msg_controllen = sizeof attachment;
        struct cmsghdr *rights = (struct cmsghdr *)&attachment;
        *rights =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof *files), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(attachment.bytes + CMSG_LEN(0), files, sizeof *files);
    }
    return sendmsg(template->control, &packet, MSG_NOSIGNAL) == sizeof order;
}

bool template_spawn(const struct template_process *template, uint64_t ticket, enum worker_layout layout, int socket,
                    int shared)
{
    return send_order(template, (struct template_order){TEMPLATE_SPAWN, ticket, layout},
                      &(struct template_order_files){socket, shared});
}

bool template_signal(const struct template_process *template, uint64_t ticket, int signal)
{
    return send_order(template, (struct template_order){TEMPLATE_SIGNAL, ticket, (uint64_t)signal}, NULL);
}

bool template_limit_memory(const struct template_process *template, uint64_t ticket, uint64_t memory)
{
    return send_order(template, (struct template_order){TEMPLATE_LIMIT, ticket, memory}, NULL);
}

struct template_report template_next_report(const struct template_process *template)
{
    struct template_report report;
    ssize_t size = recv(template->control, &report, sizeof report, 0);
    if (size == sizeof report)
        return report;
    bool alive = size < 0 && (errno == EAGAIN || errno == EINTR);
    return (struct template_report){.event = alive ? TEMPLATE_NOTHING : TEMPLATE_GONE};
}
