/* Starts the private daemon, and sees to it that it is gone before we are. */
#include "client/vmctl/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DAEMON_NAME "tenured"

/* Global, for the signal handler. */
static volatile sig_atomic_t daemon_pid, daemon_socket;

/* The daemon takes the end of its connection as the order to stop. */
static void stop_daemon(void)
{
    if (!daemon_pid)
        return;
    shutdown(daemon_socket, SHUT_RDWR);
    while (waitpid(daemon_pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    daemon_pid = 0;
}

char *private_daemon_path(struct cli *cli)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return DAEMON_NAME;
    char *beside = arena_format(&cli->arena, "%.*s" DAEMON_NAME, (int)(basename(self) - self), self);
    return access(beside, X_OK) == 0 ? beside : DAEMON_NAME;
}

static char **command_line(struct cli *cli, int fd, const word_list *settings, char *http_url)
{
    word_list words = {0};
    VECTOR_PUSH(&cli->arena, &words, private_daemon_path(cli));
    VECTOR_PUSH(&cli->arena, &words, "--private");
    VECTOR_PUSH(&cli->arena, &words, arena_format(&cli->arena, "%d", fd));
    VECTOR_EACH(setting, settings) {
        VECTOR_PUSH(&cli->arena, &words, "--set");
        VECTOR_PUSH(&cli->arena, &words, *setting);
    }
    if (http_url) {
        VECTOR_PUSH(&cli->arena, &words, "--http");
        VECTOR_PUSH(&cli->arena, &words, http_url);
    }
    VECTOR_PUSH(&cli->arena, &words, NULL);
    return words.items;
}

void private_daemon_start(struct cli *cli, const word_list *settings, char *http_url)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) < 0)
        cli_fail(cli, "cannot make a socket: %s", strerror(errno));
    /* A copy of our own, since the client closes its socket when the connection fails. */
    daemon_socket = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    if (daemon_socket < 0)
        cli_fail(cli, "cannot make a socket: %s", strerror(errno));
    char **words = command_line(cli, ends[1], settings, http_url);
    /* Where SIGCHLD is ignored, children cannot be waited for one by one. */
    signal(SIGCHLD, SIG_DFL);
    cli_clean_up_even_on_signals(cli, stop_daemon);
    pid_t pid;
    int error = posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
    close(ends[1]);
    if (error)
        cli_fail(cli, "cannot start %s: %s; it belongs beside vmctl or on PATH", words[0], strerror(error));
    daemon_pid = pid;
    cli->client = tenure_adopt(ends[0], NULL, &cli->status);
    cli_check_status(cli);
}
