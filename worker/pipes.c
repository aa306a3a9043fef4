/* What lies behind a guest's stdin, stdout and stderr. */
#include "worker/pipes.h"

#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/scheduler.h"
#include "worker/state.h"

/* A stream saves small writes up to this size, or until the monitor's next tick. */
#define OUTPUT_PIECE (32 * KIB)
#define ERROR_TAIL_SIZE (4 * KIB)

static void send_output(struct stdio *stdio)
{
    struct job *job = stdio->job;
    struct buffer *out = &stdio->output[WASI_STDOUT], *errors = &stdio->output[WASI_STDERR];
    list_remove(&stdio->in_unsent);
    if (!stdio->is_stream || out->size + errors->size == 0)
        return;
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stdout = field_of_bytes(buffer_bytes(out));
    response.stderr = field_of_bytes(buffer_bytes(errors));
    struct buffer body = {0};
    channel_encode(&body, &response.base);
    if (body.failed) {
        scheduler_stop(job, STOP_MEMORY);
    } else if (!stdio->is_disconnected) {
        struct worker_header header = {.type = WORKER_OUTPUT, .request = job->header.request};
        channel_send(&job->worker->channel, header, buffer_bytes(&body));
        stdio->output_in_flight += body.size;
    }
    buffer_free(&body);
    out->size = errors->size = 0;
}

void stdio_send_waiting(struct worker *worker)
{
    LIST_EACH(stdio, &worker->unsent, struct stdio, in_unsent) {
        send_output(stdio);
    }
}

static bool store(struct stdio *stdio, int stream, struct bytes bytes)
{
    buffer_append(&stdio->output[stream], bytes.data, bytes.size);
    if (stdio->output[stream].failed)
        scheduler_stop(stdio->job, STOP_MEMORY);
    return !job_must_stop(stdio->job);
}

static bool write_to_reply(struct stdio *stdio, int stream, struct bytes bytes)
{
    if (stdio->output[WASI_STDOUT].size + stdio->output[WASI_STDERR].size + bytes.size <= stdio->job->max_output)
        return store(stdio, stream, bytes);
    scheduler_stop(stdio->job, STOP_OUTPUT);
    return false;
}

static bool window_is_open(const struct job *job)
{
    return job->stdio->output_in_flight < WORKER_STREAM_WINDOW || job->stdio->is_disconnected;
}

static void send_full_piece(struct stdio *stdio)
{
    struct worker *worker = stdio->job->worker;
    send_output(stdio);
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
}

static bool write_to_stream(struct stdio *stdio, int stream, struct bytes bytes)
{
    struct worker *worker = stdio->job->worker;
    struct buffer *output = &stdio->output[stream];
    /* One message says nothing about the order of its stdout and its stderr. */
    if (output->size == 0)
        send_output(stdio);
    for (size_t done = 0, size; done < bytes.size; done += size) {
        if (!scheduler_sleep(stdio->job, INT64_MAX, window_is_open))
            return false;
        size = MIN(bytes.size - done, OUTPUT_PIECE - output->size);
        if (!store(stdio, stream, (struct bytes){bytes.data + done, size}))
            return false;
        if (output->size == OUTPUT_PIECE)
            send_full_piece(stdio);
    }
    if (list_is_empty(&stdio->in_unsent))
        list_append(&worker->unsent, &stdio->in_unsent);
    alarm_tick(&worker->alarm);
    return true;
}

static struct bytes tail_of(struct bytes bytes)
{
    size_t excess = bytes.size - MIN(bytes.size, ERROR_TAIL_SIZE);
    return excess ? (struct bytes){bytes.data + excess, ERROR_TAIL_SIZE} : bytes;
}

static void remember_errors(struct buffer *tail, struct bytes bytes)
{
    if (tail->size > 2 * ERROR_TAIL_SIZE)
        buffer_drop_front(tail, tail->size - ERROR_TAIL_SIZE);
    buffer_append(tail, tail_of(bytes).data, tail_of(bytes).size);
}

static bool pipe_write(struct wasi *wasi, int stream, struct bytes bytes)
{
    struct stdio *stdio = stdio_of(wasi);
    if (stdio->is_instantiating)
        stream = WASI_STDERR;
    if (stdio->is_stream && stream == WASI_STDERR)
        remember_errors(&stdio->error_tail, bytes);
    worker_lock(stdio->job->worker);
    bool goes_on = stdio->is_stream ? write_to_stream(stdio, stream, bytes) : write_to_reply(stdio, stream, bytes);
    worker_unlock(stdio->job->worker);
    return goes_on;
}

static size_t input_available(const struct stdio *stdio)
{
    return stdio->input.size + stdio->more_input.size - stdio->more_input_read;
}

static void acknowledge_input(struct stdio *stdio)
{
    struct job *job = stdio->job;
    struct worker_header header = {
        .type = WORKER_STDIN_TAKEN, .request = job->header.request, .subject = stdio->more_input_read};
    channel_send(&job->worker->channel, header, (struct bytes){0});
    alarm_tick(&job->worker->alarm);
    buffer_drop_front(&stdio->more_input, stdio->more_input_read);
    stdio->more_input_read = 0;
}

static size_t read_more_input(struct stdio *stdio, uint8_t *to, size_t room)
{
    size_t unread = stdio->more_input.size - stdio->more_input_read, size = MIN(room, unread);
    if (size == 0)
        return 0;
    memcpy(to, stdio->more_input.data + stdio->more_input_read, size);
    stdio->more_input_read += size;
    /* Dropping what was read moves the rest, so it waits until that is the smaller part. */
    if (stdio->more_input_read >= MAX(unread - size, WORKER_STREAM_WINDOW / 4))
        acknowledge_input(stdio);
    return size;
}

static size_t pipe_read(struct wasi *wasi, uint8_t *to, size_t room)
{
    struct stdio *stdio = stdio_of(wasi);
    worker_lock(stdio->job->worker);
    size_t size = MIN(room, stdio->input.size);
    if (size) {
        memcpy(to, stdio->input.data, size);
        stdio->input = (struct bytes){stdio->input.data + size, stdio->input.size - size};
    }
    size += read_more_input(stdio, to + size, room - size);
    worker_unlock(stdio->job->worker);
    return size;
}

static struct wasi_input pipe_peek(struct wasi *wasi)
{
    struct stdio *stdio = stdio_of(wasi);
    worker_lock(stdio->job->worker);
    struct wasi_input input = {input_available(stdio), stdio->input_has_ended, stdio->input_is_cut};
    worker_unlock(stdio->job->worker);
    return input;
}

static bool has_input(const struct job *job)
{
    return input_available(job->stdio) || job->stdio->input_has_ended;
}

static bool pipe_wait(struct wasi *wasi, int64_t deadline, bool for_input)
{
    struct stdio *stdio = stdio_of(wasi);
    worker_lock(stdio->job->worker);
    send_output(stdio);
    bool goes_on = scheduler_sleep(stdio->job, deadline, for_input ? has_input : NULL);
    worker_unlock(stdio->job->worker);
    return goes_on;
}

void stdio_open(struct stdio *stdio, struct job *job, struct bytes input)
{
    static const struct wasi_pipes pipes = {pipe_write, pipe_read, pipe_peek, pipe_wait};
    struct buffer empty = {.budget = &job->worker->messages};
    bool is_stream = job->header.type == WORKER_EXECUTE_STREAM;
    *stdio = (struct stdio){
        .wasi.pipes = &pipes,
        .job = job,
        .is_stream = is_stream,
        .input = input,
        .more_input = empty,
        .input_has_ended = !is_stream,
        .output = {empty, empty, empty},
    };
    list_init(&stdio->in_unsent);
    job->stdio = stdio;
}

void stdio_notify(struct stdio *stdio, struct worker_header header, struct bytes body)
{
    if (header.type == WORKER_OUTPUT_TAKEN)
        stdio->output_in_flight -= MIN(header.subject, stdio->output_in_flight);
    else if (header.type == WORKER_STDIN_END)
        stdio->input_has_ended = true;
    else if (header.type == WORKER_STDIN)
        buffer_append(&stdio->more_input, body.data, body.size);
    if (stdio->more_input.failed)
        scheduler_stop(stdio->job, STOP_MEMORY);
    scheduler_wake(stdio->job);
}

void stdio_disconnect(struct stdio *stdio)
{
    stdio->input_is_cut |= !stdio->input_has_ended;
    stdio->is_disconnected = stdio->input_has_ended = true;
    scheduler_wake(stdio->job);
}

void stdio_finish(struct stdio *stdio)
{
    if (!stdio->is_stream)
        return;
    worker_lock(stdio->job->worker);
    send_output(stdio);
    worker_unlock(stdio->job->worker);
}

struct bytes stdio_error_tail(const struct stdio *stdio)
{
    return tail_of(buffer_bytes(stdio->is_stream ? &stdio->error_tail : &stdio->output[WASI_STDERR]));
}

void stdio_close(struct stdio *stdio)
{
    buffer_free(&stdio->error_tail);
    buffer_free(&stdio->more_input);
    for (int stream = 0; stream < WASI_STREAM_COUNT; stream++)
        buffer_free(&stdio->output[stream]);
}
