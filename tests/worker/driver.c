#include "tests/worker/driver.h"

#include "proto/message.h"
#include "worker/channel.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Only there so that a test which would hang fails instead. */
enum { PATIENCE_MS = 60000 };

struct driver driver;

static void send_message(struct worker_header header, struct bytes body)
{
    struct buffer out = {0};
    worker_message_append(&out, header, body);
    assert_int_equal(send(driver.socket, out.data, out.size, MSG_NOSIGNAL), out.size);
    buffer_free(&out);
}

void notify(enum worker_message_type type, const struct outcome *about, uint64_t subject, struct bytes body)
{
    send_message((struct worker_header){.type = type, .request = about ? about->request : 0, .subject = subject}, body);
}

static void send_stream_message(struct stream_set *set, struct worker_header header, struct bytes body)
{
    (void)set;
    send_message(header, body);
}

static const struct stream_set_hooks set_hooks = {.send = send_stream_message};

static bool take_output(struct stream *stream, struct bytes bytes)
{
    struct outcome *outcome = CONTAINER_OF(stream->set, struct outcome, streams);
    if (stream == &outcome->errors)
        buffer_printf(&outcome->transcript, "[%.*s]", (int)bytes.size, (const char *)bytes.data);
    else
        buffer_append(&outcome->transcript, bytes.data, bytes.size);
    outcome->output_bytes += bytes.size;
    if (!outcome->holds_output)
        stream_consume(stream, bytes.size);
    return true;
}

static void open_streams(struct outcome *outcome, struct worker_header header)
{
    static const struct stream_hooks hooks = {.received = take_output};
    stream_set_init(&outcome->streams, &set_hooks, STREAM_DAEMON, outcome->request);
    if (header.files_size)
        stream_attach(&outcome->files, &hooks, &outcome->streams, STREAM_FILES);
    if (header.type == WORKER_EXECUTE_STREAM) {
        stream_attach(&outcome->stdio, &hooks, &outcome->streams, STREAM_STDIO);
        stream_attach(&outcome->errors, &hooks, &outcome->streams, STREAM_STDERR);
    }
}

static struct outcome *new_outcome(uint64_t request_id)
{
    struct outcome *outcome = calloc(1, sizeof *outcome);
    assert_non_null(outcome);
    outcome->request = request_id;
    outcome->next = driver.outcomes;
    return driver.outcomes = outcome;
}

static struct outcome *send_request(struct worker_header header, struct buffer *body)
{
    header.request = ++driver.last_request;
    struct outcome *outcome = new_outcome(header.request);
    open_streams(outcome, header);
    send_message(header, buffer_bytes(body));
    buffer_free(body);
    return outcome;
}

struct outcome *request(enum worker_message_type type, uint64_t module, const void *message)
{
    struct buffer body = {0};
    if (message)
        channel_encode(&body, message);
    return send_request((struct worker_header){.type = type, .subject = module}, &body);
}

static void write_all(struct stream *stream, struct bytes bytes)
{
    size_t sent = stream_write(stream, bytes);
    while (sent < bytes.size && !CONTAINER_OF(stream->set, struct outcome, streams)->is_answered) {
        receive();
        sent += stream_write(stream, (struct bytes){bytes.data + sent, bytes.size - sent});
    }
}

struct outcome *load_with_files(uint64_t id, struct bytes source, struct bytes files)
{
    static const char label[] = "guest\0digest";
    struct buffer body = {0};
    buffer_append(&body, label, sizeof label);
    buffer_append(&body, source.data, source.size);
    struct outcome *outcome =
        send_request((struct worker_header){.type = WORKER_LOAD, .subject = id, .files_size = files.size}, &body);
    write_all(&outcome->files, files);
    return outcome;
}

struct outcome *load(uint64_t id, struct bytes source)
{
    return load_with_files(id, source, (struct bytes){0});
}

void driver_configure(const char *settings)
{
    struct fault fault;
    for (struct bytes item; option_list_next(&settings, &item);) {
        char assignment[OPTION_TEXT_SIZE];
        snprintf(assignment, sizeof assignment, "%.*s", (int)item.size, (const char *)item.data);
        assert_true(settings_assign(&driver.settings, assignment, &fault));
    }
    notify(WORKER_SETTINGS, NULL, 0, (struct bytes){(const uint8_t *)&driver.settings, sizeof driver.settings});
}

void driver_spawn(const char *settings)
{
    struct fault fault;
    int ends[2], shared = memfd_create("shared", MFD_CLOEXEC);
    assert_true(template_start_program(&driver.template, WORKER_PATH, &fault));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    assert_int_equal(ftruncate(shared, sizeof *driver.shared), 0);
    driver.shared = mmap(NULL, sizeof *driver.shared, PROT_READ, MAP_SHARED, shared, 0);
    assert_true(template_spawn(&driver.template, 1, LAYOUT_FORKED, ends[1], shared));
    close(ends[1]);
    close(shared);
    driver.socket = ends[0];
    stream_set_init(&driver.streams, &set_hooks, STREAM_DAEMON, 0);
    driver.settings = settings_default();
    new_outcome(0);
    driver_configure(settings);
}

void driver_start(const char *settings)
{
    driver_spawn(settings);
    notify(WORKER_START, NULL, 0, (struct bytes){0});
    assert_string_equal(await(load(GUEST, bytes_of_string(guest_source)))->message, "");
}

int driver_teardown(void **state)
{
    (void)state;
    close(driver.socket);
    template_stop(&driver.template);
    munmap(driver.shared, sizeof *driver.shared);
    for (struct outcome *outcome; (outcome = driver.outcomes); free(outcome)) {
        driver.outcomes = outcome->next;
        buffer_free(&outcome->body);
        buffer_free(&outcome->transcript);
        if (outcome->decoded)
            message_free(outcome->decoded);
    }
    buffer_free(&driver.input);
    driver = (struct driver){0};
    return 0;
}

void send_stdin(struct outcome *call, struct bytes bytes)
{
    write_all(&call->stdio, bytes);
}

void end_stdin(struct outcome *call)
{
    if (call->stdio.set)
        stream_end(&call->stdio);
}

void cut_streams(struct outcome *call)
{
    stream_close(&call->stdio, FAULT_CANCELLED);
    stream_close(&call->errors, FAULT_CANCELLED);
}

void release_output(struct outcome *call)
{
    call->holds_output = false;
    stream_consume(&call->stdio, call->stdio.held);
    stream_consume(&call->errors, call->errors.held);
}

static void take_answer(struct outcome *outcome, struct worker_header header, struct bytes body)
{
    struct worker_failure failure = {FAULT_NONE, "", body};
    assert_true(header.type == WORKER_REPLY || worker_failure_parse(&header, body, &failure));
    outcome->is_answered = true;
    outcome->kind = failure.kind;
    snprintf(outcome->message, sizeof outcome->message, "%s", failure.message);
    buffer_append(&outcome->body, failure.details.data, failure.details.size);
}

static void take_message(struct worker_header header, struct bytes body)
{
    struct outcome *outcome = driver.outcomes;
    while (outcome->request != header.request)
        outcome = outcome->next;
    assert_false(outcome->is_answered);
    if (header.type == WORKER_GC_EVENT)
        driver.gc_events++;
    else if (stream_is_message(header.type))
        assert_true(stream_set_receive(header.request ? &outcome->streams : &driver.streams, &header, body));
    else
        take_answer(outcome, header, body);
}

void receive(void)
{
    struct worker_header header;
    struct bytes body, rest;
    while (rest = buffer_bytes(&driver.input), !worker_message_take(&rest, &header, &body)) {
        assert_int_equal(poll(&(struct pollfd){.fd = driver.socket, .events = POLLIN}, 1, PATIENCE_MS), 1);
        ssize_t size = read(driver.socket, buffer_reserve(&driver.input, 16 * KIB), 16 * KIB);
        assert_true(size > 0);
        driver.input.size += (size_t)size;
    }
    take_message(header, body);
    buffer_drop_front(&driver.input, driver.input.size - rest.size);
}

struct outcome *await(struct outcome *outcome)
{
    while (!outcome->is_answered)
        receive();
    return outcome;
}

void nap(void)
{
    assert_true(++driver.naps < PATIENCE_MS);
    usleep(1000);
}

struct outcome *await_start(struct outcome *outcome)
{
    while (!driver.shared->begun[worker_slot(outcome->request)])
        nap();
    return outcome;
}

static void *decode(struct outcome *outcome, const ProtobufCMessageDescriptor *type)
{
    struct fault fault;
    if (!outcome->decoded)
        outcome->decoded = message_decode(type, buffer_bytes(&outcome->body), &fault);
    assert_non_null(outcome->decoded);
    return outcome->decoded;
}

void *expect_reply(struct outcome *outcome, const ProtobufCMessageDescriptor *type)
{
    assert_string_equal(await(outcome)->message, "");
    return decode(outcome, type);
}

const Tenure__V1__ExecuteResponse *expect_response(struct outcome *outcome)
{
    return expect_reply(outcome, &tenure__v1__execute_response__descriptor);
}

int32_t expect_i32(struct outcome *outcome)
{
    const Tenure__V1__ExecuteResponse *response = expect_response(outcome);
    assert_int_equal(response->n_results, 1);
    assert_int_equal(response->results[0]->kind_case, TENURE__V1__VALUE__KIND_I32);
    return response->results[0]->i32;
}

const Tenure__V1__Fault *expect_failure(struct outcome *outcome, enum fault_kind kind, const char *part_of_message)
{
    if (!strstr(await(outcome)->message, part_of_message))
        fail_msg("\"%s\" lacks \"%s\"", outcome->message, part_of_message);
    assert_string_equal(fault_kind_name(outcome->kind), fault_kind_name(kind));
    return decode(outcome, &tenure__v1__fault__descriptor);
}

void assert_bytes(struct bytes actual, const char *expected)
{
    if (!bytes_equal(actual, bytes_of_string(expected)))
        fail_msg("\"%.*s\" is not \"%s\"", (int)actual.size, (const char *)actual.data, expected);
}

struct outcome *start_call(struct call_options options)
{
    Tenure__V1__Value values[COUNT_OF(options.arguments)], *list[COUNT_OF(options.arguments)];
    Tenure__V1__ExecuteRequest message = TENURE__V1__EXECUTE_REQUEST__INIT;
    message.module = options.instance ? "" : "guest";
    message.instance = options.instance ? (char *)options.instance : "";
    message.function = (char *)options.function;
    message.stdin = field_of_bytes(bytes_of_string(options.input ? options.input : ""));
    message.args = list;
    for (size_t i = 0; i < COUNT_OF(values) && options.arguments[i]; i++) {
        tenure__v1__value__init(&values[i]);
        values[i].kind_case = TENURE__V1__VALUE__KIND_TEXT;
        values[i].text = (char *)options.arguments[i];
        list[message.n_args++] = &values[i];
    }
    return request(options.streams ? WORKER_EXECUTE_STREAM : WORKER_EXECUTE, options.instance ? 0 : GUEST, &message);
}

struct outcome *create_instance(const char *name, uint64_t idle_timeout_ms)
{
    Tenure__V1__CreateInstanceRequest message = TENURE__V1__CREATE_INSTANCE_REQUEST__INIT;
    message.name = (char *)name;
    message.module = "guest";
    message.idle_timeout_ms = idle_timeout_ms;
    return request(WORKER_CREATE_INSTANCE, GUEST, &message);
}

struct outcome *delete_instance(const char *name)
{
    Tenure__V1__DeleteInstanceRequest message = TENURE__V1__DELETE_INSTANCE_REQUEST__INIT;
    message.name = (char *)name;
    return request(WORKER_DELETE_INSTANCE, 0, &message);
}

const Tenure__V1__ListInstancesResponse *list_instances(void)
{
    return expect_reply(request(WORKER_LIST_INSTANCES, 0, NULL), &tenure__v1__list_instances_response__descriptor);
}
