/* tenure-worker. It starts as the template, which forks workers on the daemon's orders, and waits for every one of
 * them. A worker that is to have an address layout of its own is this program again, with a second argument. */
#include "base/buffer.h"
#include "base/clock.h"
#include "config/version.h"
#include "proto/template.h"
#include "worker/sandbox.h"
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/oom.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };
/* Where an executed worker finds its files. They take the place of the template's own. */
enum { WORKER_SOCKET_FD = TEMPLATE_CONTROL_FD, WORKER_SHARED_FD };

/* 64 GiB of small pages, which is the room of eight linear memories. */
#define MOST_PAGES_SKIPPED (1U << 24)

/* A worker that has not been waited for, so its process id is still its own. */
struct child {
    uint64_t ticket;
    pid_t pid;
};

struct forker {
    pid_t pid;
    int exits;              /* A signalfd for SIGCHLD. */
    struct buffer children; /* Of struct child. */
};

static struct child *children_of(const struct forker *forker, size_t *count)
{
    *count = forker->children.size / sizeof(struct child);
    return (struct child *)forker->children.data;
}

/* By ticket or by process id, whichever `wanted` has. */
static struct child *find_child(const struct forker *forker, struct child wanted)
{
    size_t count;
    struct child *children = children_of(forker, &count);
    for (size_t i = 0; i < count; i++)
        if (wanted.pid ? children[i].pid == wanted.pid : children[i].ticket == wanted.ticket)
            return &children[i];
    return NULL;
}

static void forget_child(struct forker *forker, struct child *child)
{
    size_t count;
    const struct child *children = children_of(forker, &count);
    *child = children[count - 1];
    forker->children.size -= sizeof *child;
}

static void report(struct template_report content)
{
    send(TEMPLATE_CONTROL_FD, &content, sizeof content, MSG_NOSIGNAL);
}

/* When the host or the cgroup runs out of memory, the kernel should kill one tenant's worker and not the daemon. */
static void volunteer_for_oom_killer(void)
{
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return;
    dprintf(file, "%d", OOM_SCORE_ADJ_MAX);
    close(file);
}

static _Noreturn void become_worker(pid_t template, struct template_order_files files)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != template)
        _exit(EXIT_FAILURE);
    volunteer_for_oom_killer();
    worker_run(files.socket, files.shared);
}

/* The kernel puts each large mapping below the last, so this moves all that a worker has yet to map: its code, its
 * stacks, its linear memories and the collector's tables. */
static void skip_random_addresses(void)
{
    size_t size = (1 + (size_t)arc4random_uniform(MOST_PAGES_SKIPPED)) * (size_t)getpagesize();
    if (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        _exit(EXIT_FAILURE);
}

/* These three return the worker's process id, or -1 with errno set. */
static pid_t fork_worker(const struct forker *forker, struct template_order_files files)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    /* In place of the template's own. Left free, that number would go to a file that the sandbox would not let it map.
     */
    if (dup2(files.socket, WORKER_SOCKET_FD) < 0)
        _exit(EXIT_FAILURE);
    close(files.socket);
    files.socket = WORKER_SOCKET_FD;
    close(forker->exits);
    skip_random_addresses();
    become_worker(forker->pid, files);
}

/* /proc/self/exe is this version even when an upgrade has replaced the file. */
static pid_t execute_worker(const struct forker *forker, struct template_order_files files)
{
    char parent[sizeof "-2147483648"];
    snprintf(parent, sizeof parent, "%d", forker->pid);
    char *arguments[] = {WORKER_PROGRAM, TENURE_VERSION, parent, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, files.socket, WORKER_SOCKET_FD);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, files.shared, WORKER_SHARED_FD);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_SHARED_FD + 1);
    pid_t pid = -1;
    if (!error)
        error = posix_spawn(&pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? -1 : pid;
}

static pid_t start_worker(struct forker *forker, enum worker_layout layout, struct template_order_files files)
{
    forker->children.failed = false;
    if (files.shared < 0 || !buffer_reserve(&forker->children, sizeof(struct child))) {
        errno = files.shared < 0 ? EMFILE : ENOMEM;
        return -1;
    }
    return layout == LAYOUT_FRESH ? execute_worker(forker, files) : fork_worker(forker, files);
}

static void spawn(struct forker *forker, uint64_t ticket, enum worker_layout layout, struct template_order_files files)
{
    pid_t pid = start_worker(forker, layout, files);
    if (pid < 0) {
        report((struct template_report){.event = TEMPLATE_REFUSED, .status = errno, .ticket = ticket});
    } else {
        buffer_append(&forker->children, &(struct child){ticket, pid}, sizeof(struct child));
        report((struct template_report){.event = TEMPLATE_STARTED, .pid = pid, .ticket = ticket});
    }
    close(files.socket);
    close(files.shared);
}

static bool receive_order(struct template_order *order, struct template_order_files *files)
{
    struct template_order_attachment attachment;
    struct iovec content = {order, sizeof *order};
    struct msghdr packet = {
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = &attachment, .msg_controllen = sizeof attachment};
    if (recvmsg(TEMPLATE_CONTROL_FD, &packet, 0) != sizeof *order)
        return false;
    *files = (struct template_order_files){-1, -1};
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
    if (rights)
        memcpy(files, CMSG_DATA(rights), MIN(sizeof *files, rights->cmsg_len - CMSG_LEN(0)));
    return true;
}

/* False once the daemon has gone. */
static bool serve_order(struct forker *forker)
{
    struct template_order order;
    struct template_order_files files;
    if (!receive_order(&order, &files))
        return false;
    const struct child *child = find_child(forker, (struct child){.ticket = order.ticket});
    if (order.kind == TEMPLATE_SPAWN)
        spawn(forker, order.ticket, order.value, files);
    else if (child && order.kind == TEMPLATE_SIGNAL)
        kill(child->pid, (int)order.value);
    else if (child && order.kind == TEMPLATE_LIMIT)
        sandbox_limit_memory(child->pid, order.value);
    return true;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static void reap(struct forker *forker, int options)
{
    struct rusage usage;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, options, &usage)) > 0;) {
        struct child *child = find_child(forker, (struct child){.pid = pid});
        if (!child)
            continue;
        int64_t cpu_ns = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
        report((struct template_report){TEMPLATE_ENDED, pid, status, child->ticket, cpu_ns});
        forget_child(forker, child);
    }
}

static void end_all(struct forker *forker)
{
    size_t count;
    const struct child *children = children_of(forker, &count);
    for (size_t i = 0; i < count; i++)
        kill(children[i].pid, SIGKILL);
    reap(forker, 0);
}

static bool has_socket(int descriptor, int wanted_type)
{
    int type = 0;
    socklen_t size = sizeof type;
    return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == wanted_type;
}

static void drop_inherited_files(void)
{
    closefrom(TEMPLATE_CONTROL_FD + 1);
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

/* A terminal or a service manager signals the whole group, but only the daemon decides when its workers end. */
static int watch_exits_only(void)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    sigprocmask(SIG_SETMASK, &exits, NULL);
    return signalfd(-1, &exits, SFD_NONBLOCK);
}

/* False once the daemon has gone. */
static bool serve_events(struct forker *forker)
{
    struct pollfd sources[] = {{.fd = TEMPLATE_CONTROL_FD, .events = POLLIN}, {.fd = forker->exits, .events = POLLIN}};
    if (poll(sources, COUNT_OF(sources), -1) < 0)
        return errno == EINTR;
    struct signalfd_siginfo details;
    if (sources[1].revents && read(forker->exits, &details, sizeof details) > 0)
        reap(forker, WNOHANG);
    return !sources[0].revents || serve_order(forker);
}

/* Workers use the C library's allocator, since jemalloc keeps about 340 KiB more in each. Their few threads share one
 * arena. Scratch space is reused while a worker is busy, and goes back to the system when it rests. */
static void tune_allocator(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 8 * MIB);
    mallopt(M_TRIM_THRESHOLD, 16 * MIB);
}

int main(int argc, char **argv)
{
    tune_allocator();
    if (argc == 3 && has_socket(WORKER_SOCKET_FD, SOCK_STREAM))
        become_worker((pid_t)strtol(argv[2], NULL, 10),
                      (struct template_order_files){WORKER_SOCKET_FD, WORKER_SHARED_FD});
    if (argc != 2 || !has_socket(TEMPLATE_CONTROL_FD, SOCK_SEQPACKET)) {
        fputs(WORKER_PROGRAM ": only tenured starts this program\n", stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], TENURE_VERSION) != 0) {
        fprintf(stderr, WORKER_PROGRAM ": this is version " TENURE_VERSION ", but tenured is %s: restart it\n",
                argv[1]);
        return EXIT_FAILURE;
    }
    prctl(PR_SET_NAME, "tenure-template");
    drop_inherited_files();
    struct forker forker = {.pid = getpid(), .exits = watch_exits_only()};
    while (forker.exits >= 0 && serve_events(&forker))
        continue;
    end_all(&forker);
    buffer_free(&forker.children);
    return forker.exits >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
