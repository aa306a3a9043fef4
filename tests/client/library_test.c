/* The C client library, against a real daemon. */
#include "client/tenure/client.h"
#include "proto/grpc.h"
#include "proto/message.h"

#include <libgen.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static const char guest[] = "(module (type $bytes (array (mut i8)))"
                            "  (func (export \"same\") (param (ref $bytes)) (result (ref $bytes)) (local.get 0))"
                            "  (func (export \"spin\") (loop (br 0)))"
                            "  (func (export \"trap\") (unreachable)))";

static char program[PATH_MAX], folder[] = "/tmp/tenure-XXXXXX", config[64], address[64];
static pid_t daemon_pid;
static struct tenure_client *client;
static struct tenure_status status;

/* Returns once it has the guest. */
static void start_daemon(void)
{
    assert_int_equal(
        posix_spawn(&daemon_pid, program, NULL, NULL, (char *[]){program, "--config", config, NULL}, environ), 0);
    struct tenure_client *loader;
    while (!(loader = tenure_connect(&(struct tenure_options){.address = address}, &status))) {
        assert_int_equal(waitpid(daemon_pid, NULL, WNOHANG), 0);
        usleep(5000);
    }
    Tenure__V1__CompileRequest request = TENURE__V1__COMPILE_REQUEST__INIT;
    request.name = "guest";
    request.source = field_of_bytes(bytes_of_string(guest));
    tenure_free(tenure_call(loader, "Compile", &request.base, 0, &status));
    assert_string_equal(status.message, "");
    tenure_disconnect(loader);
}

static void stop_daemon(int how)
{
    kill(daemon_pid, how);
    waitpid(daemon_pid, NULL, 0);
}

static int set_up(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    snprintf(config, sizeof config, "%s/tenure.yaml", folder);
    snprintf(address, sizeof address, "unix:%s/socket", folder);
    FILE *file = fopen(config, "w");
    fprintf(file, "listen: %s\ndrain_timeout: 0\ndefaults: {timeout: 2m, max_output: 16MiB}\n", address);
    fclose(file);
    start_daemon();
    client = tenure_connect(&(struct tenure_options){.address = address}, &status);
    return client ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    tenure_disconnect(client);
    tenure_status_clear(&status);
    stop_daemon(SIGTERM);
    return unlink(config) || rmdir(folder);
}

static struct tenure_stream *start_call(char *function, Tenure__V1__Value *argument, uint64_t timeout_ms)
{
    Tenure__V1__ExecuteRequest request = TENURE__V1__EXECUTE_REQUEST__INIT;
    request.module = "guest";
    request.function = function;
    request.args = &argument;
    request.n_args = argument != NULL;
    struct tenure_stream *stream = tenure_stream_open(client, "Execute", timeout_ms, &status);
    assert_non_null(stream);
    assert_true(tenure_stream_send(stream, &request.base));
    tenure_stream_end_requests(stream);
    return stream;
}

static void assert_ends_with(struct tenure_stream *stream, enum grpc_status code)
{
    assert_null(tenure_stream_receive(stream));
    assert_int_equal(tenure_stream_close(stream, &status), code == GRPC_OK);
    assert_string_equal(tenure_status_name(&status), grpc_status_name(code));
}

/* Sizes lie on both sides of a frame and of a stream's window. */
static void calls_in_flight_together_are_read_in_any_order(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 16 * KIB, 5 * MIB, 64 * KIB + 1, 5 * MIB};
    static uint8_t data[5 * MIB + COUNT_OF(sizes)];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = rand_r(&seed);
    struct tenure_stream *streams[COUNT_OF(sizes)];
    Tenure__V1__Value argument = TENURE__V1__VALUE__INIT;
    argument.kind_case = TENURE__V1__VALUE__KIND_DATA;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        argument.data = (ProtobufCBinaryData){sizes[i], data + i};
        streams[i] = start_call("same", &argument, 0);
    }
    for (size_t i = COUNT_OF(sizes); i-- > 0;) {
        Tenure__V1__ExecuteResponse *reply = tenure_stream_receive(streams[i]);
        assert_non_null(reply);
        assert_true(bytes_equal(bytes_of_field(reply->results[0]->data), (struct bytes){data + i, sizes[i]}));
        tenure_free(reply);
        assert_ends_with(streams[i], GRPC_OK);
    }
}

static void a_failure_carries_its_fault(void **state)
{
    (void)state;
    assert_ends_with(start_call("trap", NULL, 0), GRPC_ABORTED);
    assert_string_equal(status.fault->kind, "trap");
    assert_string_equal(status.fault->backtrace[0]->function, "trap");
}

static void a_deadline_or_a_cancel_leaves_the_connection_usable(void **state)
{
    assert_ends_with(start_call("spin", NULL, 20), GRPC_DEADLINE_EXCEEDED);
    assert_false(tenure_stream_close(start_call("spin", NULL, 0), &status));
    assert_int_equal(status.code, GRPC_CANCELLED);
    a_failure_carries_its_fault(state);
}

static void mistakes_of_the_caller_are_refused(void **state)
{
    (void)state;
    Tenure__V1__ReloadRequest request = TENURE__V1__RELOAD_REQUEST__INIT;
    assert_null(tenure_call(client, "Absent", &request.base, 0, &status));
    assert_int_equal(status.code, GRPC_UNIMPLEMENTED);
    assert_null(tenure_call(client, "Execute", &request.base, 0, &status));
    assert_int_equal(status.code, GRPC_INVALID_ARGUMENT);
    assert_null(tenure_connect(&(struct tenure_options){.address = address, .tenant = "a\r\nb: c"}, &status));
    assert_int_equal(status.code, GRPC_INVALID_ARGUMENT);
}

static void it_connects_again_but_repeats_no_call(void **state)
{
    stop_daemon(SIGTERM);
    start_daemon();
    a_failure_carries_its_fault(state);

    struct tenure_stream *running = start_call("spin", NULL, 0);
    a_failure_carries_its_fault(state);
    stop_daemon(SIGKILL);
    start_daemon();
    assert_ends_with(running, GRPC_UNAVAILABLE);
    a_failure_carries_its_fault(state);
}

static void it_connects_again_before_its_first_call(void **state)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        tenure_disconnect(client);
        client = tenure_connect(&(struct tenure_options){.address = address}, &status);
        assert_non_null(client);
        stop_daemon(signals[i]);
        start_daemon();
        a_failure_carries_its_fault(state);
    }
}

static void a_peer_that_is_not_http2_is_told_apart(void **state)
{
    (void)state;
    static const char answer[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(write(ends[1], answer, sizeof answer), sizeof answer);
    struct tenure_client *misled = tenure_adopt(ends[0], NULL, &status);
    Tenure__V1__ReloadRequest request = TENURE__V1__RELOAD_REQUEST__INIT;
    assert_null(tenure_call(misled, "Reload", &request.base, 30000, &status));
    assert_string_equal(status.message, "lost the connection to the daemon: the answer is not HTTP/2");
    tenure_disconnect(misled);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    (void)argc;
    snprintf(program, sizeof program, "%s/../../bin/tenured", dirname(argv[0]));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_in_flight_together_are_read_in_any_order),
        cmocka_unit_test(a_failure_carries_its_fault),
        cmocka_unit_test(a_deadline_or_a_cancel_leaves_the_connection_usable),
        cmocka_unit_test(mistakes_of_the_caller_are_refused),
        cmocka_unit_test(it_connects_again_but_repeats_no_call),
        cmocka_unit_test(it_connects_again_before_its_first_call),
        cmocka_unit_test(a_peer_that_is_not_http2_is_told_apart),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
