/* One run of vmctl: its command line, its connection, and how it fails.
 *
 * A command runs under arena_run. Whatever fails jumps straight back to cli_run, which reports it and releases all
 * that is held here, so commands read as the steps of their success. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "client/tenure/client.h"
#include "client/vmctl/flags.h"
#include "config/quantity.h"
#include "proto/folder_image.h"

enum exit_code {
    EXIT_CODE_FAILURE = 1,
    EXIT_CODE_USAGE = 2,
    EXIT_CODE_DEADLINE = 124,
    EXIT_CODE_TRAP = 134,
    EXIT_CODE_BROKEN_PIPE = 141,
};

typedef VECTOR(char *) word_list;

struct cli {
    struct arena arena;
    const struct command *command; /* NULL until it is known. */
    word_list flags[FLAG_COUNT];   /* Each time that a flag was given, its value. */
    word_list operands;            /* Those after the command's name. */
    word_list trailing;            /* What follows "--", for the commands that pass it to a guest. */
    bool wants_json;
    uint64_t timeout_ms;
    struct folder_image folders; /* Those of --dir. */

    struct tenure_client *client;
    struct tenure_stream *stream;
    void *reply;
    struct tenure_status status;
    struct buffer scratch; /* For any one step's use. */
    const char *subject;   /* The file or instance that a failure is about, or NULL. */
    bool has_shown_stderr; /* The guest's stderr has been passed through, so a fault's copy adds nothing. */
    void (*clean_up)(void);
    int exit_code;
};

/* Runs `work`, reports its failure if any, and returns the exit code. `cli` starts zeroed. */
int cli_run(struct cli *cli, void (*work)(void *cli));

/* Sets cli->clean_up, which must be safe in a signal handler, and runs it too before a signal ends us. */
void cli_clean_up_even_on_signals(struct cli *cli, void (*clean_up)(void));

_Noreturn void cli_fail(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void cli_fail_usage(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether the last call failed with this kind of fault. */
bool cli_ended_by(const struct cli *cli, enum fault_kind kind);
/* Fails if cli->status says so. */
void cli_check_status(struct cli *cli);
/* Shows the failure in cli->status, for a command that goes on after it. */
void cli_report_status(const struct cli *cli);

/* The flag's last value, else its environment variable's, else NULL. A flag that takes no value gives "". */
char *cli_flag(const struct cli *cli, enum flag flag);
uint64_t cli_quantity(struct cli *cli, enum flag flag, enum quantity_kind kind, uint64_t fallback);
/* A duration, rounded up. */
uint64_t cli_milliseconds(struct cli *cli, enum flag flag, uint64_t fallback);
/* An operand that was left out gives "". */
char *cli_operand(const struct cli *cli, uint32_t index);

/* These connect on first use. A reply lasts until the next one. */
bool cli_try_connect(struct cli *cli);
void *cli_call(struct cli *cli, const char *method, const ProtobufCMessage *request);
/* Gives NULL on failure, and leaves it in cli->status. */
void *cli_try_call(struct cli *cli, const char *method, const ProtobufCMessage *request);
void cli_open_stream(struct cli *cli, const char *method);
/* Starts a call that has one request and many replies. */
void cli_subscribe(struct cli *cli, const char *method, const ProtobufCMessage *request);
/* Gives NULL once the call has ended well. */
void *cli_receive(struct cli *cli);
/* Gives NULL once the call has ended, and leaves how in cli->status. */
void *cli_try_receive(struct cli *cli);

/* Empties cli->scratch and returns it. */
struct buffer *cli_scratch(struct cli *cli);
/* Writes all of `data`, past any buffer of stdio. `name` is for the message if that fails. */
void cli_write(struct cli *cli, int fd, const char *name, struct bytes data);
/* Fails if stdout has. */
void cli_flush(struct cli *cli);
