#include "worker/pipe.h"

#include "worker/scheduler.h"
#include "worker/state.h"

/* This much output is sent at once, without waiting for the monitor. */
#define FULL_PIECE (32 * KIB)

static void send_message(struct stream_set *streams, struct worker_header header, struct bytes body)
{
    struct worker *worker = CONTAINER_OF(streams, struct pipe_set, streams)->job->worker;
    channel_send(&worker->channel, header, body);
    alarm_tick(&worker->alarm); /* The monitor writes to the socket, if nobody does sooner. */
}

void pipe_set_open(struct pipe_set *set, struct job *job)
{
    static const struct stream_set_hooks hooks = {.send = send_message};
    *set = (struct pipe_set){.job = job, .unsent.budget = &job->worker->messages};
    stream_set_init(&set->streams, &hooks, STREAM_WORKER, job->header.request);
    list_init(&set->in_unsent);
    job->pipes = set;
}

/* The stream has credit for all of it, unless it has been cut off meanwhile. */
static void send_unsent(struct pipe_set *set)
{
    if (set->unsent.size)
        stream_write(&set->writer->stream, buffer_bytes(&set->unsent));
    set->unsent.size = 0;
    list_remove(&set->in_unsent);
}

void pipe_set_flush(struct pipe_set *set)
{
    send_unsent(set);
    buffer_free(&set->unsent);
}

void pipes_flush_all(struct worker *worker)
{
    LIST_EACH(set, &worker->unsent, struct pipe_set, in_unsent) {
        send_unsent(set);
    }
}

static bool has_changed(const struct job *job)
{
    return job->pipes->has_changed;
}

bool pipe_set_wait(struct pipe_set *set, int64_t deadline)
{
    pipe_set_flush(set);
    LIST_EACH(pipe, &set->streams.streams, struct pipe, stream.link) {
        if (pipe->stream.held == 0)
            buffer_free(&pipe->received);
    }
    bool goes_on = scheduler_sleep(set->job, deadline, has_changed);
    set->has_changed = false;
    return goes_on;
}

static void on_changed(struct stream *stream)
{
    struct pipe_set *set = CONTAINER_OF(stream, struct pipe, stream)->set;
    set->has_changed = true;
    scheduler_wake(set->job);
}

/* Bytes have been lost, so the stream must not go on to a clean end. */
static void fail_for_memory(struct pipe *pipe)
{
    stream_close(&pipe->stream, FAULT_OUT_OF_MEMORY);
    scheduler_stop(pipe->set->job, STOP_MEMORY);
}

static bool on_received(struct stream *stream, struct bytes bytes)
{
    struct pipe *pipe = CONTAINER_OF(stream, struct pipe, stream);
    if (pipe->receive)
        pipe->receive(pipe, bytes);
    else
        buffer_append(&pipe->received, bytes.data, bytes.size);
    if (pipe->received.failed) {
        fail_for_memory(pipe);
        stream_consume(stream, stream->held);
    }
    on_changed(stream);
    return true;
}

static const struct stream_hooks pipe_hooks = {on_received, on_changed};

void pipe_attach(struct pipe *pipe, struct pipe_set *set, uint32_t number)
{
    *pipe = (struct pipe){.set = set, .received.budget = set->unsent.budget};
    stream_attach(&pipe->stream, &pipe_hooks, &set->streams, number);
}

bool pipe_open(struct pipe *pipe, struct pipe_set *set, uint64_t service, struct bytes head)
{
    *pipe = (struct pipe){.set = set, .received.budget = set->unsent.budget};
    return stream_open(&pipe->stream, &pipe_hooks, &set->streams, service, head);
}

void pipe_close(struct pipe *pipe)
{
    if (pipe->set->writer == pipe) {
        pipe_set_flush(pipe->set);
        pipe->set->writer = NULL;
    }
    stream_close(&pipe->stream, FAULT_CANCELLED);
    pipe_free(pipe);
}

void pipe_free(struct pipe *pipe)
{
    buffer_free(&pipe->received);
}

static struct wasi_stream_status status_of(size_t size, enum stream_state state)
{
    static const enum wasi_stream_state states[] = {
        [STREAM_FLOWING] = WASI_STREAM_OPEN, [STREAM_ENDED] = WASI_STREAM_ENDED, [STREAM_CUT] = WASI_STREAM_BROKEN};
    return (struct wasi_stream_status){size, states[state]};
}

struct wasi_stream_status pipe_input_status(const struct pipe *pipe)
{
    return status_of(pipe->stream.held, pipe->stream.input);
}

struct wasi_stream_status pipe_output_status(const struct pipe *pipe)
{
    size_t credit = pipe->stream.credit, unsent = pipe->set->writer == pipe ? pipe->set->unsent.size : 0;
    return status_of(credit - MIN(credit, unsent), pipe->stream.output);
}

size_t pipe_read(struct pipe *pipe, uint8_t *to, size_t size)
{
    struct buffer *received = &pipe->received;
    size = MIN(size, pipe->stream.held);
    if (size == 0)
        return 0;
    memcpy(to, received->data + received->size - pipe->stream.held, size);
    stream_consume(&pipe->stream, size);
    /* Dropping what was read moves the rest, so it waits until that is the smaller part. */
    size_t read = received->size - pipe->stream.held;
    if (read >= pipe->stream.held)
        buffer_drop_front(received, read);
    return size;
}

static void flush_channel(struct worker *worker)
{
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
}

size_t pipe_write(struct pipe *pipe, struct bytes bytes)
{
    struct pipe_set *set = pipe->set;
    if (set->writer != pipe)
        send_unsent(set); /* So that the daemon sees all writes in their order. */
    set->writer = pipe;
    size_t size = MIN(MIN(bytes.size, pipe_output_status(pipe).size), FULL_PIECE - set->unsent.size);
    buffer_append(&set->unsent, bytes.data, size);
    if (set->unsent.failed) {
        fail_for_memory(pipe);
        return 0;
    }
    if (set->unsent.size == FULL_PIECE) {
        send_unsent(set);
        flush_channel(set->job->worker);
    } else if (list_is_empty(&set->in_unsent)) {
        list_append(&set->job->worker->unsent, &set->in_unsent);
        alarm_tick(&set->job->worker->alarm);
    }
    return size;
}

size_t pipe_read_all(struct pipe *pipe, uint8_t *to, size_t size)
{
    size_t done = pipe_read(pipe, to, size);
    while (done < size && pipe->stream.input == STREAM_FLOWING) {
        flush_channel(pipe->set->job->worker); /* The sender waits for credit. */
        if (!pipe_set_wait(pipe->set, INT64_MAX))
            break;
        done += pipe_read(pipe, to + done, size - done);
    }
    return done;
}

bool pipe_write_all(struct pipe *pipe, struct bytes bytes)
{
    while (bytes.size) {
        if (pipe->stream.output != STREAM_FLOWING || job_must_stop(pipe->set->job))
            return false;
        size_t size = pipe_write(pipe, bytes);
        bytes = (struct bytes){bytes.data + size, bytes.size - size};
        if (size == 0)
            pipe_set_wait(pipe->set, INT64_MAX);
    }
    return true;
}

struct buffer pipe_take_unsent(struct pipe *pipe)
{
    struct pipe_set *set = pipe->set;
    struct buffer unsent = {.budget = set->unsent.budget};
    if (set->writer == pipe) {
        unsent = set->unsent;
        set->unsent = (struct buffer){.budget = unsent.budget};
    }
    return unsent;
}
