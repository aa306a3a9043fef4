/* vmctl: the command line of Tenure. */
#include "client/vmctl/arguments.h"
#include "client/vmctl/completion.h"
#include "config/version.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct invocation {
    struct cli cli;
    char **words;
};

/* Or a socket could take the number of a closed stdin or stdout, and be read or written as one. */
static void fill_closed_stdio(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static void dispatch(struct cli *cli)
{
    if (cli_flag(cli, FLAG_VERSION)) {
        puts(cli->wants_json ? "{\"version\": \"" TENURE_VERSION "\"}" : "vmctl " TENURE_VERSION);
    } else if (cli_flag(cli, FLAG_HELP)) {
        command_help(cli);
    } else if (cli->operands.count == 0) {
        command_help(cli);
        cli->exit_code = EXIT_CODE_USAGE;
    } else {
        arguments_choose_command(cli);
        cli->command->run(cli);
    }
}

static void work(void *context)
{
    struct cli *cli = context;
    char **words = CONTAINER_OF(cli, struct invocation, cli)->words;
    if (*words && strcmp(*words, COMPLETION_REQUEST) == 0) {
        completion_offer(cli, words + 1);
    } else {
        arguments_read(cli, words);
        dispatch(cli);
    }
    cli_flush(cli);
}

int main(int argc, char **argv)
{
    fill_closed_stdio();
    signal(SIGPIPE, SIG_IGN);
    /* In the background, the guest then gets an empty stdin, where reading the terminal would have stopped us. */
    signal(SIGTTIN, SIG_IGN);
    struct invocation invocation = {.words = argv + (argc > 0)};
    return cli_run(&invocation.cli, work);
}
