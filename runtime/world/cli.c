/* wasi:cli. */
#include "runtime/world/cli.h"

#include "runtime/world/interfaces.h"
#include "runtime/world/pump.h"

/* Closures. */
static const uint32_t in = WASI_STDIN, out = WASI_STDOUT, errors = WASI_STDERR;

static uint32_t stream_of(const struct host_call *call)
{
    return *(const uint32_t *)call->closure;
}

static struct component_value list_strings(struct host_call *call, struct wasi_strings strings,
                                           struct component_value (*convert)(struct host_call *, struct bytes))
{
    struct component_value *items = face_new_items(call, strings.count);
    const char *next = (const char *)strings.text.data;
    for (uint32_t i = 0; items && i < strings.count; i++) {
        struct bytes text = bytes_of_string(next);
        items[i] = convert(call, text);
        next += text.size + 1;
    }
    return value_of_items(items, strings.count);
}

static struct component_value split_variable(struct host_call *call, struct bytes text)
{
    size_t name_size = strcspn((const char *)text.data, "="), skipped = MIN(name_size + 1, text.size);
    return HOST_FIELDS(call, face_text(call, (struct bytes){text.data, name_size}),
                       face_text(call, (struct bytes){text.data + skipped, text.size - skipped}));
}

struct component_value cli_variables_value(struct host_call *call, struct wasi_strings variables)
{
    return list_strings(call, variables, split_variable);
}

static struct component_value get_environment(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return cli_variables_value(call, face_wasi(call)->environment);
}

static struct component_value get_arguments(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return list_strings(call, face_wasi(call)->arguments, face_text);
}

static struct component_value get_directory(struct host_call *call, const struct component_value *arguments)
{
    (void)call, (void)arguments;
    return VALUE_NONE;
}

static struct component_value exit_with_result(struct host_call *call, const struct component_value *arguments)
{
    thread_exit(call->thread, arguments[0].tag == TAG_ERR);
    return NO_VALUE;
}

static struct component_value exit_with_code(struct host_call *call, const struct component_value *arguments)
{
    thread_exit(call->thread, (int32_t)arguments[0].number);
    return NO_VALUE;
}

static struct component_value get_stream(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return value_of_number(stream_of(call));
}

static struct component_value read_via_stream(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return pump_start_source(call, (struct pump_job){pump_read_resource, WASI_STDIN});
}

static struct component_value write_via_stream(struct host_call *call, const struct component_value *arguments)
{
    return pump_start_sink(call, (struct pump_job){pump_write_resource, stream_of(call)}, arguments[0]);
}

static struct component_value get_terminal(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    bool is_terminal = stream_of(call) == WASI_STDOUT && face_wasi(call)->stdout_is_terminal;
    return is_terminal ? face_some(call, STATELESS_RESOURCE) : VALUE_NONE;
}

/* ---- In both versions */

#define ENVIRONMENT(version, directory_function)                                                   \
    SMALL_INTERFACE("wasi:cli/environment" version, "",                                            \
                    {"get-environment", "func() -> list<tuple<string, string>>", get_environment}, \
                    {"get-arguments", "func() -> list<string>", get_arguments},                    \
                    {directory_function, "func() -> option<string>", get_directory})

const struct host_interface environment_v2 = ENVIRONMENT(V2, "initial-cwd");
const struct host_interface environment_v3 = ENVIRONMENT(V3, "get-initial-cwd");

static const struct interface_function exit_functions[] = {
    {"exit", "func(status: result)", exit_with_result},
    {"exit-with-code", "func(status-code: u8)", exit_with_code},
};

const struct host_interface exit_v2 = HOST_INTERFACE("wasi:cli/exit" V2, "", exit_functions);
const struct host_interface exit_v3 = HOST_INTERFACE("wasi:cli/exit" V3, "", exit_functions);

const struct host_interface terminal_input_v2 = {"wasi:cli/terminal-input" V2, "resource terminal-input;"};
const struct host_interface terminal_input_v3 = {"wasi:cli/terminal-input" V3, "resource terminal-input;"};
const struct host_interface terminal_output_v2 = {"wasi:cli/terminal-output" V2, "resource terminal-output;"};
const struct host_interface terminal_output_v3 = {"wasi:cli/terminal-output" V3, "resource terminal-output;"};

#define TERMINAL(name, version, resource, stream)                                                  \
    SMALL_INTERFACE("wasi:cli/" name version, "use wasi:cli/" resource version ".{" resource "};", \
                    {"get-" name, "func() -> option<" resource ">", get_terminal, &(stream)})

const struct host_interface terminal_stdin_v2 = TERMINAL("terminal-stdin", V2, "terminal-input", in);
const struct host_interface terminal_stdin_v3 = TERMINAL("terminal-stdin", V3, "terminal-input", in);
const struct host_interface terminal_stdout_v2 = TERMINAL("terminal-stdout", V2, "terminal-output", out);
const struct host_interface terminal_stdout_v3 = TERMINAL("terminal-stdout", V3, "terminal-output", out);
const struct host_interface terminal_stderr_v2 = TERMINAL("terminal-stderr", V2, "terminal-output", errors);
const struct host_interface terminal_stderr_v3 = TERMINAL("terminal-stderr", V3, "terminal-output", errors);

/* ---- The standard streams */

#define STANDARD_STREAM_V2(name, resource, stream)                                    \
    SMALL_INTERFACE("wasi:cli/" name V2, "use wasi:io/streams" V2 ".{" resource "};", \
                    {"get-" name, "func() -> " resource, get_stream, &(stream)})

const struct host_interface stdin_v2 = STANDARD_STREAM_V2("stdin", "input-stream", in);
const struct host_interface stdout_v2 = STANDARD_STREAM_V2("stdout", "output-stream", out);
const struct host_interface stderr_v2 = STANDARD_STREAM_V2("stderr", "output-stream", errors);

#define USE_ERROR_CODE "use wasi:cli/types" V3 ".{error-code};"
#define OUTCOME "future<result<_, error-code>>"
#define OUTPUT_V3(name, stream)                          \
    SMALL_INTERFACE("wasi:cli/" name V3, USE_ERROR_CODE, \
                    {"write-via-stream", "func(data: stream<u8>) -> " OUTCOME, write_via_stream, &(stream)})

const struct host_interface cli_types_v3 = {"wasi:cli/types" V3, "enum error-code { io, illegal-byte-sequence, pipe }"};
const struct host_interface stdin_v3 =
    SMALL_INTERFACE("wasi:cli/stdin" V3, USE_ERROR_CODE,
                    {"read-via-stream", "func() -> tuple<stream<u8>, " OUTCOME ">", read_via_stream});
const struct host_interface stdout_v3 = OUTPUT_V3("stdout", out);
const struct host_interface stderr_v3 = OUTPUT_V3("stderr", errors);
