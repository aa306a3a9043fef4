/* One run of vmctl: its flags' values, its calls, and the report of its failure. */
#include "client/vmctl/cli.h"

#include "base/clock.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/text.h"
#include "config/lines.h"
#include "proto/grpc.h"
#include "proto/message.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static _Noreturn void fail(struct cli *cli, int exit_code, const char *message)
{
    cli->exit_code = exit_code;
    arena_fail(&cli->arena, FAULT_ARGUMENT, "%s", message);
}

void cli_fail(struct cli *cli, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, FAULT_ARGUMENT, format, arguments);
    va_end(arguments);
    fail(cli, EXIT_CODE_FAILURE, fault.message);
}

void cli_fail_usage(struct cli *cli, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, FAULT_ARGUMENT, format, arguments);
    va_end(arguments);
    fail(cli, EXIT_CODE_USAGE, fault.message);
}

bool cli_ended_by(const struct cli *cli, enum fault_kind kind)
{
    return cli->status.fault && strcmp(cli->status.fault->kind, fault_kind_name(kind)) == 0;
}

static int exit_code_of(const struct cli *cli)
{
    const struct tenure_status *status = &cli->status;
    /* Only the low byte reaches a shell, and 256 must not look like success. */
    if (cli_ended_by(cli, FAULT_EXIT))
        return (uint8_t)status->fault->exit_code ? (uint8_t)status->fault->exit_code : EXIT_CODE_FAILURE;
    return status->code == GRPC_ABORTED             ? EXIT_CODE_TRAP
           : status->code == GRPC_DEADLINE_EXCEEDED ? EXIT_CODE_DEADLINE
                                                    : EXIT_CODE_FAILURE;
}

void cli_check_status(struct cli *cli)
{
    if (cli->status.code != GRPC_OK)
        fail(cli, exit_code_of(cli), "");
}

static bool is_same_frame(const Tenure__V1__Frame *a, const Tenure__V1__Frame *b)
{
    return a->function_index == b->function_index && a->offset == b->offset;
}

static void report_backtrace(const Tenure__V1__Fault *fault)
{
    for (size_t i = 0, count; i < fault->n_backtrace; i += count) {
        const Tenure__V1__Frame *frame = fault->backtrace[i];
        for (count = 1; i + count < fault->n_backtrace && is_same_frame(frame, fault->backtrace[i + count]);)
            count++;
        text_print(stderr, "    at %s%s(function %u, offset 0x%x)", frame->function, *frame->function ? " " : "",
                   frame->function_index, frame->offset);
        fprintf(stderr, count > 1 ? " %zu times\n" : "\n", count);
    }
}

void cli_report_status(const struct cli *cli)
{
    const struct tenure_status *status = &cli->status;
    fflush(stdout);
    if (cli->wants_json) {
        json_print_failure(status, "");
        return;
    }
    if (status->fault && !cli->has_shown_stderr)
        text_print_lines(stderr, "", bytes_of_field(status->fault->stderr));
    /* A program that exits has said what it had to say. */
    if (cli_ended_by(cli, FAULT_EXIT) && cli->has_shown_stderr)
        return;
    text_line(stderr, "vmctl: %s%s%s (%s)", cli->subject ? cli->subject : "", cli->subject ? ": " : "", status->message,
              tenure_status_name(status));
    if (status->fault)
        report_backtrace(status->fault);
}

static void report(struct cli *cli, const char *message)
{
    fflush(stdout);
    if (!cli->exit_code)
        cli->exit_code = EXIT_CODE_FAILURE;
    if (!*message && !cli->status.code)
        return;
    if (!*message)
        cli_report_status(cli);
    else if (cli->wants_json)
        json_print_failure(NULL, message);
    else
        text_line(stderr, "vmctl: %s", message);
    if (*message && cli->exit_code == EXIT_CODE_USAGE && !cli->wants_json)
        fprintf(stderr, "See `vmctl help%s%s`.\n", cli->command ? " " : "", cli->command ? cli->command->name : "");
}

int cli_run(struct cli *cli, void (*work)(void *cli))
{
    struct fault fault;
    bool has_succeeded = arena_run(&cli->arena, work, cli, &fault);
    if (cli->clean_up)
        cli->clean_up();
    if (!has_succeeded)
        report(cli, fault.message);
    if (cli->stream)
        tenure_stream_close(cli->stream, &cli->status);
    tenure_disconnect(cli->client);
    tenure_status_clear(&cli->status);
    tenure_free(cli->reply);
    buffer_free(&cli->scratch);
    folder_image_close(&cli->folders);
    arena_close(&cli->arena);
    return cli->exit_code;
}

static void (*volatile signal_clean_up)(void);

static void clean_up_and_die(int number)
{
    signal_clean_up();
    raise(number);
}

void cli_clean_up_even_on_signals(struct cli *cli, void (*clean_up)(void))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    signal_clean_up = cli->clean_up = clean_up;
    struct sigaction action = {.sa_handler = clean_up_and_die, .sa_flags = SA_RESETHAND}, inherited;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
}

char *cli_flag(const struct cli *cli, enum flag flag)
{
    if (cli->flags[flag].count)
        return VECTOR_LAST(&cli->flags[flag]);
    char *value = flag_rows[flag].variable ? getenv(flag_rows[flag].variable) : NULL;
    return value && *value ? value : NULL;
}

uint64_t cli_quantity(struct cli *cli, enum flag flag, enum quantity_kind kind, uint64_t fallback)
{
    const char *text = cli_flag(cli, flag);
    uint64_t value = fallback;
    if (text && (!quantity_parse(kind, text, &value) || value == 0 || value > INT64_MAX))
        cli_fail_usage(cli, "--%s: expected %s, not \"%s\"", flag_rows[flag].name,
                       kind == QUANTITY_DURATION ? "a duration such as 500ms or 2m" : "a number above 0", text);
    return value;
}

uint64_t cli_milliseconds(struct cli *cli, enum flag flag, uint64_t fallback)
{
    return (cli_quantity(cli, flag, QUANTITY_DURATION, fallback * NS_PER_MS) + NS_PER_MS - 1) / NS_PER_MS;
}

char *cli_operand(const struct cli *cli, uint32_t index)
{
    return index < cli->operands.count ? cli->operands.items[index] : "";
}

static bool keep_first_word(char *line, void *context, struct fault *fault)
{
    struct buffer *word = context;
    if (!word->size)
        buffer_append(word, line, strcspn(line, " \t"));
    return !word->failed || fault_out_of_memory(fault);
}

/* A file that the daemon reads may list several. */
static const char *token_in_file(struct cli *cli, const char *path)
{
    struct fault fault;
    struct buffer *token = cli_scratch(cli);
    if (!lines_read(path, keep_first_word, token, &fault))
        cli_fail(cli, "%s", fault.message);
    if (!token->size)
        cli_fail(cli, "%s holds no token", path);
    return arena_format(&cli->arena, "%.*s", (int)token->size, (const char *)token->data);
}

bool cli_try_connect(struct cli *cli)
{
    if (cli->client)
        return true;
    const char *token_file = cli_flag(cli, FLAG_TOKEN_FILE);
    struct tenure_options options = {
        .address = cli_flag(cli, FLAG_ADDR),
        .tenant = cli_flag(cli, FLAG_TENANT),
        .token = token_file ? token_in_file(cli, token_file) : getenv("TENURE_TOKEN"),
        .security = cli_flag(cli, FLAG_TLS)         ? TENURE_SECURITY_TLS
                    : cli_flag(cli, FLAG_PLAINTEXT) ? TENURE_SECURITY_PLAINTEXT
                                                    : TENURE_SECURITY_AUTO,
        .ca_file = cli_flag(cli, FLAG_CA_FILE),
        .cert_file = cli_flag(cli, FLAG_CERT_FILE),
        .key_file = cli_flag(cli, FLAG_KEY_FILE),
        .server_name = cli_flag(cli, FLAG_SERVER_NAME),
        .connect_timeout_ms = (uint32_t)MIN(cli->timeout_ms, UINT32_MAX),
    };
    cli->client = tenure_connect(&options, &cli->status);
    return cli->client;
}

static void *keep_reply(struct cli *cli, void *reply)
{
    tenure_free(cli->reply);
    return cli->reply = reply;
}

void *cli_try_call(struct cli *cli, const char *method, const ProtobufCMessage *request)
{
    if (!cli_try_connect(cli))
        return NULL;
    return keep_reply(cli, tenure_call(cli->client, method, request, cli->timeout_ms, &cli->status));
}

void *cli_call(struct cli *cli, const char *method, const ProtobufCMessage *request)
{
    void *reply = cli_try_call(cli, method, request);
    cli_check_status(cli);
    return reply;
}

void cli_open_stream(struct cli *cli, const char *method)
{
    if (cli_try_connect(cli))
        cli->stream = tenure_stream_open(cli->client, method, cli->timeout_ms, &cli->status);
    cli_check_status(cli);
}

void cli_subscribe(struct cli *cli, const char *method, const ProtobufCMessage *request)
{
    cli_open_stream(cli, method);
    tenure_stream_send(cli->stream, request);
    tenure_stream_end_requests(cli->stream);
}

void *cli_try_receive(struct cli *cli)
{
    void *reply = tenure_stream_receive(cli->stream);
    if (reply)
        return keep_reply(cli, reply);
    tenure_stream_close(cli->stream, &cli->status);
    cli->stream = NULL;
    return NULL;
}

void *cli_receive(struct cli *cli)
{
    void *reply = cli_try_receive(cli);
    cli_check_status(cli);
    return reply;
}

struct buffer *cli_scratch(struct cli *cli)
{
    cli->scratch.size = 0;
    return &cli->scratch;
}

static _Noreturn void fail_to_write(struct cli *cli, const char *name)
{
    if (errno == EPIPE)
        fail(cli, EXIT_CODE_BROKEN_PIPE, "");
    cli_fail(cli, "cannot write to %s: %s", name, strerror(errno));
}

/* Another process that shares a pipe may have made it non-blocking. */
void cli_write(struct cli *cli, int fd, const char *name, struct bytes data)
{
    for (size_t written = 0; written < data.size;) {
        ssize_t size = write(fd, data.data + written, data.size - written);
        if (size >= 0)
            written += size;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            fail_to_write(cli, name);
    }
}

void cli_flush(struct cli *cli)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail_to_write(cli, "stdout");
}
