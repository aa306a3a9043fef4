#include "client/vmctl/folders.h"

#include "client/vmctl/files/rescue.h"
#include "client/vmctl/files/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 * KIB };

static bool cut_suffix(char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    if (size < suffix_size || strcmp(text + size - suffix_size, suffix) != 0)
        return false;
    text[size - suffix_size] = '\0';
    return true;
}

static void add_folder(struct cli *cli, const char *argument)
{
    char *host_path = arena_format(&cli->arena, "%s", argument), *guest_path = host_path;
    char *separator = strstr(host_path, "::");
    if (separator) {
        *separator = '\0';
        guest_path = separator + strlen("::");
    }
    bool is_read_only = cut_suffix(guest_path, ":ro");
    if (!*host_path || !*guest_path)
        cli_fail_usage(cli, "--dir: expected HOST[::GUEST][:ro], not \"%s\"", argument);
    VECTOR_EACH(other, &cli->folders.folders)
        if (strcmp(other->guest_path, guest_path) == 0)
            cli_fail_usage(cli, "--dir: two folders would be at \"%s\" in the guest", guest_path);
    struct fault fault;
    if (!folder_image_add(&cli->folders, host_path, guest_path, is_read_only, &fault))
        cli_fail(cli, "%s", fault.message);
}

void folders_list(struct cli *cli)
{
    VECTOR_EACH(argument, &cli->flags[FLAG_DIR])
        add_folder(cli, *argument);
}

size_t folders_send_piece(struct cli *cli, ProtobufCMessage *request, ProtobufCBinaryData *field)
{
    struct buffer *piece = cli_scratch(cli);
    struct fault fault;
    if (!folder_image_read(&cli->folders, piece, PIECE_SIZE, &fault))
        cli_fail(cli, "%s", fault.message);
    *field = (ProtobufCBinaryData){piece->size, piece->data};
    if (piece->size)
        tenure_stream_send(cli->stream, request);
    *field = (ProtobufCBinaryData){0};
    return piece->size;
}

static const char *temporary_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

static int open_temporary_file(struct cli *cli)
{
    char *path = arena_format(&cli->arena, "%s/vmctl-XXXXXX", temporary_directory());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        cli_fail(cli, "cannot keep the guest's changes in %s: %s", temporary_directory(), strerror(errno));
    unlink(path);
    return fd;
}

void folders_receive_changes(struct cli *cli, struct received_changes *changes, struct bytes piece)
{
    if (!piece.size)
        return;
    if (piece.size > FILE_SIZE_LIMIT - changes->size)
        cli_fail(cli, "the guest's changes are larger than 4GiB");
    if (!changes->size)
        changes->fd = open_temporary_file(cli);
    cli_write(cli, changes->fd, temporary_directory(), piece);
    changes->size += piece.size;
}

static const char *rescue(struct cli *cli, struct change_set changes, const char *cause, const char *applied)
{
    struct buffer *paths = cli_scratch(cli);
    struct fault fault;
    if (!rescue_changes(changes, temporary_directory(), paths, &fault))
        return arena_format(&cli->arena, "%s; %s of the guest's changes were applied, and they could not be saved: %s",
                            cause, applied, fault.message);
    return arena_format(&cli->arena, "%s; %s of the guest's changes were applied, and all are saved in %.*s", cause,
                        applied, (int)paths->size, (const char *)paths->data);
}

/* Stopping half way would leave the folders neither old nor new. Returns the mask from before. */
static sigset_t hold_off_signals(void)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &before);
    return before;
}

static const char *apply_or_rescue(struct cli *cli, struct change_set changes)
{
    struct fault fault;
    if (!write_back_check(changes, &fault))
        return rescue(cli, changes, fault.message, "none");
    if (!write_back_apply(changes, &fault))
        return rescue(cli, changes, fault.message, "not all");
    return NULL;
}

const char *folders_apply_changes(struct cli *cli, struct received_changes received)
{
    if (!received.size)
        return NULL;
    const void *archive = mmap(NULL, received.size, PROT_READ, MAP_PRIVATE, received.fd, 0);
    if (archive == MAP_FAILED)
        cli_fail(cli, "cannot read the guest's changes: %s", strerror(errno));
    sigset_t signals = hold_off_signals();
    const char *failure = apply_or_rescue(cli, (struct change_set){&cli->folders, {archive, received.size}});
    sigprocmask(SIG_SETMASK, &signals, NULL);
    return failure;
}
