/* Writes beside the target, and renames once the data is on disk. */
#include "client/vmctl/output/saving.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const char *path;
    char *partial; /* NULL when writing directly. */
    int fd;
} saving;

static void abandon(void)
{
    if (saving.partial)
        unlink(saving.partial);
}

static const char *target_name(void)
{
    return saving_is_stdout(saving.path) ? "stdout" : saving.path;
}

static void check(struct cli *cli, bool has_succeeded)
{
    if (!has_succeeded)
        cli_fail(cli, "cannot write to %s: %s", target_name(), strerror(errno));
}

/* A link stays a link: the file behind it is what gets replaced. */
static void open_partial(struct cli *cli, enum saving_mode mode)
{
    char resolved[PATH_MAX];
    if (realpath(saving.path, resolved))
        saving.path = arena_format(&cli->arena, "%s", resolved);
    char *partial = arena_format(&cli->arena, "%s.partial-%d", saving.path, getpid());
    saving.fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    saving.partial = saving.fd >= 0 ? partial : NULL;
    cli_clean_up_even_on_signals(cli, abandon);
}

void saving_begin(struct cli *cli, const char *path, enum saving_mode mode)
{
    struct stat file;
    saving.path = path;
    if (saving_is_stdout(path))
        saving.fd = dup(STDOUT_FILENO);
    else if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        saving.fd = open(path, O_WRONLY | O_CLOEXEC);
    else
        open_partial(cli, mode);
    check(cli, saving.fd >= 0);
}

void saving_write(struct cli *cli, struct bytes data)
{
    cli_write(cli, saving.fd, target_name(), data);
}

void saving_finish(struct cli *cli)
{
    if (saving.partial) {
        check(cli, fsync(saving.fd) == 0);
        check(cli, rename(saving.partial, saving.path) == 0);
    }
    saving.partial = NULL;
    check(cli, close(saving.fd) == 0);
}

void saving_report(struct cli *cli, const char *path, uint64_t size)
{
    if (saving_is_stdout(path))
        return;
    if (cli->wants_json)
        json_print(cli, json_pack("{s:o, s:I}", "file", json_of_text(path), "size_bytes", (json_int_t)size));
    else
        text_line(stdout, "saved %s: %s", path, figure_size(size).text);
}
