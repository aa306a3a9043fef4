/* Streams modules and stdio to the daemon, and output back. */
#include "client/vmctl/guest.h"

#include "base/clock.h"
#include "client/vmctl/arguments.h"
#include "client/vmctl/folders.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/values.h"
#include "proto/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 * KIB };

#define PROGRESS_DELAY (500 * NS_PER_MS)
#define PROGRESS_PERIOD (100 * NS_PER_MS)

char *guest_name_of_file(struct cli *cli, const char *path)
{
    char *name = arena_format(&cli->arena, "%s", basename(path)), *ending = strrchr(name, '.');
    if (ending && (strcasecmp(ending, ".wasm") == 0 || strcasecmp(ending, ".wat") == 0))
        *ending = '\0';
    return name;
}

int guest_open_file(struct cli *cli, const char *path)
{
    int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
    return fd;
}

/* Where it reads a terminal from the background, a process that ignores SIGTTIN gets EIO. */
static bool is_in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return foreground >= 0 && foreground != getpgrp();
}

/* As read(), but 0 is always a true end. A terminal that has hung up is an error, though the kernel gives 0. */
static ssize_t read_input(int fd, uint8_t *to, size_t room)
{
    static bool has_read_stdin;
    ssize_t size = read(fd, to, room);
    if (size == 0)
        return !isatty(fd) && errno == EIO ? -1 : 0;
    if (fd != STDIN_FILENO || has_read_stdin)
        return size;
    if (size > 0) {
        /* An end would now cut the input short, so in the background we stop, as other programs do. */
        has_read_stdin = true;
        signal(SIGTTIN, SIG_DFL);
        return size;
    }
    int error = errno;
    if (error == EIO && is_in_background(fd))
        return 0;
    errno = error;
    return -1;
}

size_t guest_forward_piece(struct cli *cli, int fd, const char *path, ProtobufCMessage *request,
                           ProtobufCBinaryData *field)
{
    static uint8_t piece[PIECE_SIZE];
    ssize_t size = read_input(fd, piece, sizeof piece);
    if (size > 0) {
        *field = (ProtobufCBinaryData){size, piece};
        tenure_stream_send(cli->stream, request);
    } else if (size == 0) {
        tenure_stream_end_requests(cli->stream);
    } else if (errno != EINTR && errno != EAGAIN) {
        cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
    }
    return MAX(size, 0);
}

struct progress {
    int64_t due;
    uint64_t sent, total;
    bool is_shown;
};

static void progress_add(struct progress *progress, size_t size)
{
    progress->sent += size;
    if (clock_now() < progress->due || !isatty(STDERR_FILENO))
        return;
    progress->due = clock_now() + PROGRESS_PERIOD;
    progress->is_shown = true;
    fprintf(stderr, "\ruploading: %s%s%s\033[K", figure_size(progress->sent).text, progress->total ? " of " : "",
            progress->total ? figure_size(progress->total).text : "");
}

/* Waits until the next piece may be sent. False if there is none, or a reply comes first. */
static bool can_send_folders(struct cli *cli)
{
    if (!folder_image_has_more(&cli->folders))
        return false;
    return tenure_stream_wait(cli->stream, -1) == TENURE_READY_TO_SEND;
}

Tenure__V1__CompileResponse *guest_upload(struct cli *cli, int fd, const char *path, char *name, bool has_folders)
{
    Tenure__V1__CompileRequest first = TENURE__V1__COMPILE_REQUEST__INIT, piece = first;
    first.name = name;
    cli_open_stream(cli, "CompileStream");
    tenure_stream_send(cli->stream, &first.base);
    struct stat file;
    struct progress progress = {.due = clock_now() + PROGRESS_DELAY, .total = fstat(fd, &file) == 0 ? file.st_size : 0};
    progress.total += has_folders && progress.total ? cli->folders.size : 0;
    while (has_folders && can_send_folders(cli))
        progress_add(&progress, folders_send_piece(cli, &piece.base, &piece.files));
    while (tenure_stream_wait(cli->stream, fd) == TENURE_READY_TO_SEND)
        progress_add(&progress, guest_forward_piece(cli, fd, path, &piece.base, &piece.source));
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    cli->subject = path;
    if (!cli_receive(cli) || cli_receive(cli))
        cli_fail(cli, "CompileStream: expected exactly one reply");
    cli->subject = NULL;
    return cli->reply;
}

void guest_add_environment(struct cli *cli, ProtobufCMessage *request)
{
    VECTOR_EACH(pair, &cli->flags[FLAG_ENV]) {
        char *value, *key = arguments_split_pair(cli, *pair, &value);
        if (!*key)
            cli_fail_usage(cli, "--env: expected KEY=VALUE, not \"%s\"", *pair);
        if (!value && !(value = getenv(key)))
            cli_fail_usage(cli, "--env: %s has no value here, and is not in your environment", key);
        *(char **)message_map_add(&cli->arena, request, "env", key) = value;
    }
}

void guest_add_arguments(struct cli *cli, Tenure__V1__ExecuteRequest *request, char **words, size_t count)
{
    request->args = ARENA_ARRAY(&cli->arena, Tenure__V1__Value *, count);
    request->n_args = count;
    for (size_t i = 0; i < count; i++)
        request->args[i] = value_parse(cli, words[i]);
}

typedef VECTOR(uint8_t) byte_list;

struct output {
    byte_list out, err; /* Held back, under `-o json`. */
    bool is_inside_line;
    struct received_changes changes;
};

static void hold_back(struct cli *cli, byte_list *held, ProtobufCBinaryData more)
{
    if (!more.len)
        return;
    if (held->count + more.len > GIB)
        cli_fail(cli, "the output is larger than 1GiB, which is too much for -o json");
    VECTOR_RESERVE(&cli->arena, held, held->count + more.len);
    memcpy(held->items + held->count, more.data, more.len);
    held->count += more.len;
}

static void take_output(struct cli *cli, struct output *output, const Tenure__V1__ExecuteResponse *reply)
{
    folders_receive_changes(cli, &output->changes, bytes_of_field(reply->file_changes));
    if (cli->wants_json) {
        hold_back(cli, &output->out, reply->stdout);
        hold_back(cli, &output->err, reply->stderr);
        return;
    }
    cli_write(cli, STDOUT_FILENO, "stdout", bytes_of_field(reply->stdout));
    cli_write(cli, STDERR_FILENO, "stderr", bytes_of_field(reply->stderr));
    if (reply->stdout.len)
        output->is_inside_line = reply->stdout.data[reply->stdout.len - 1] != '\n';
}

static void print_results(struct cli *cli, const struct output *output, const Tenure__V1__ExecuteResponse *reply)
{
    struct buffer *lines = cli_scratch(cli);
    if (reply->n_results && output->is_inside_line)
        buffer_append_byte(lines, '\n');
    for (size_t i = 0; i < reply->n_results; i++) {
        value_format(lines, reply->results[i]);
        buffer_append_byte(lines, '\n');
    }
    if (lines->failed)
        cli_fail(cli, "out of memory");
    cli_write(cli, STDOUT_FILENO, "stdout", buffer_bytes(lines));
}

/* A call that fails has its output printed too, ahead of the error. */
static void print_as_json(struct cli *cli, const struct output *output, const Tenure__V1__ExecuteResponse *last)
{
    Tenure__V1__ExecuteResponse whole = TENURE__V1__EXECUTE_RESPONSE__INIT;
    if (last)
        whole = *last;
    whole.stdout = (ProtobufCBinaryData){output->out.count, output->out.items};
    whole.stderr = (ProtobufCBinaryData){output->err.count, output->err.items};
    whole.file_changes = (ProtobufCBinaryData){0};
    json_print(cli, json_of_message(&whole.base));
}

static void print_usage(const Tenure__V1__Usage *usage, int64_t elapsed)
{
    fprintf(stderr, "call: %s, with %s in the guest, %s of CPU, %s allocated, %s paused and a peak of %s\n",
            figure_duration(elapsed).text, figure_duration(usage->wall_ns).text, figure_duration(usage->cpu_ns).text,
            figure_size(usage->allocated_bytes).text, figure_duration(usage->paused_ns).text,
            figure_size(usage->peak_memory_bytes).text);
}

static Tenure__V1__ExecuteResponse *next_reply(struct cli *cli)
{
    Tenure__V1__ExecuteRequest piece = TENURE__V1__EXECUTE_REQUEST__INIT;
    while (can_send_folders(cli))
        folders_send_piece(cli, &piece.base, &piece.files);
    if (folder_image_has_more(&cli->folders))
        return cli_try_receive(cli);
    if (cli_flag(cli, FLAG_NO_STDIN))
        tenure_stream_end_requests(cli->stream);
    while (tenure_stream_wait(cli->stream, STDIN_FILENO) == TENURE_READY_TO_SEND)
        guest_forward_piece(cli, STDIN_FILENO, "stdin", &piece.base, &piece.stdin);
    return cli_try_receive(cli);
}

static ProtobufCBinaryData read_all_stdin(struct cli *cli)
{
    byte_list input = {0};
    for (ssize_t size = 1; size != 0 && !cli_flag(cli, FLAG_NO_STDIN); input.count += MAX(size, 0)) {
        if (input.count > GIB)
            cli_fail(cli, "stdin is larger than 1GiB, which is too much for --idempotency-key");
        VECTOR_RESERVE(&cli->arena, &input, input.count + PIECE_SIZE);
        size = read_input(STDIN_FILENO, input.items + input.count, PIECE_SIZE);
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            cli_fail(cli, "cannot read stdin: %s", strerror(errno));
    }
    return (ProtobufCBinaryData){input.count, input.items};
}

/* A reply that is to be kept cannot stream. */
static void start_call(struct cli *cli, Tenure__V1__ExecuteRequest *request)
{
    bool streams = !*request->idempotency_key;
    if (!streams)
        request->stdin = read_all_stdin(cli);
    request->files_size = cli->folders.size;
    cli_open_stream(cli, streams ? "ExecuteStream" : "Execute");
    tenure_stream_send(cli->stream, &request->base);
    if (!streams)
        tenure_stream_end_requests(cli->stream);
    cli->has_shown_stderr = streams;
}

void guest_call(struct cli *cli, Tenure__V1__ExecuteRequest *request)
{
    int64_t start = clock_now();
    start_call(cli, request);

    struct output output = {0};
    Tenure__V1__ExecuteResponse *last = NULL;
    for (Tenure__V1__ExecuteResponse *reply; (reply = next_reply(cli)); last = reply)
        take_output(cli, &output, reply);
    bool are_changes_whole = !cli->status.code || cli_ended_by(cli, FAULT_EXIT);
    const char *conflict = are_changes_whole ? folders_apply_changes(cli, output.changes) : NULL;

    if (cli->wants_json && (last || !cli->status.code))
        print_as_json(cli, &output, last);
    else if (last && !cli->status.code)
        print_results(cli, &output, last);
    const Tenure__V1__Usage *usage = cli->status.fault ? cli->status.fault->usage : last ? last->usage : NULL;
    if (usage && cli_flag(cli, FLAG_STATS) && !cli->wants_json)
        print_usage(usage, clock_now() - start);
    if (conflict)
        cli_fail(cli, "%s", conflict);
}
