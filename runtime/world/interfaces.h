/* Every interface that is offered. Each is defined, with its signatures, in the file of its package. */
#pragma once

#include "runtime/component/host.h"

/* clang-format off */
#define WORLD_INTERFACES(X) \
    /* wasi:io */ \
    X(io_error_v2) X(io_poll_v2) X(io_streams_v2) \
    /* wasi:clocks */ \
    X(monotonic_clock_v2) X(wall_clock_v2) \
    X(clock_types_v3) X(monotonic_clock_v3) X(system_clock_v3) \
    /* wasi:random */ \
    X(random_v2) X(insecure_v2) X(insecure_seed_v2) \
    X(random_v3) X(insecure_v3) X(insecure_seed_v3) \
    /* wasi:cli */ \
    X(environment_v2) X(exit_v2) X(stdin_v2) X(stdout_v2) X(stderr_v2) \
    X(environment_v3) X(exit_v3) X(stdin_v3) X(stdout_v3) X(stderr_v3) X(cli_types_v3) \
    X(terminal_input_v2) X(terminal_output_v2) X(terminal_stdin_v2) X(terminal_stdout_v2) X(terminal_stderr_v2) \
    X(terminal_input_v3) X(terminal_output_v3) X(terminal_stdin_v3) X(terminal_stdout_v3) X(terminal_stderr_v3) \
    /* wasi:filesystem */ \
    X(filesystem_v2) X(preopens_v2) \
    X(filesystem_v3) X(preopens_v3) \
    /* wasi:sockets */ \
    X(network_v2) X(instance_network_v2) X(name_lookup_v2) X(tcp_v2) X(tcp_create_v2) X(udp_v2) X(udp_create_v2) \
    X(socket_types_v3) X(name_lookup_v3) \
    /* wasi:http */ \
    X(http_types_v2) X(http_outgoing_handler_v2) \
    X(http_types_v3) X(http_client_v3) \
    /* wasi:keyvalue */ \
    X(keyvalue_store_draft) X(keyvalue_atomics_draft) X(keyvalue_batch_draft) \
    X(keyvalue_store_draft2) X(keyvalue_atomics_draft2) X(keyvalue_batch_draft2) \
    /* wasi:config and wasi:logging */ \
    X(config_draft) X(config_dated_draft) X(config_candidate) X(logging_draft)
/* clang-format on */

#define X(name) extern const struct host_interface name;
WORLD_INTERFACES(X)
#undef X

/* A HOST_INTERFACE with its functions in place. */
#define SMALL_INTERFACE(name, types, ...) \
    HOST_INTERFACE(name, types, ((const struct interface_function[]){__VA_ARGS__}))
