#include "worker/stdio.h"

#include "worker/http_outbound.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#define ERROR_TAIL_SIZE (4 * KIB)

static struct worker *worker_of(const struct stdio *stdio)
{
    return stdio->pipes.job->worker;
}

/* ---- Stdin */

static struct wasi_stream_status check_input(struct wasi_stream *stream)
{
    struct stdio *stdio = CONTAINER_OF(stream, struct stdio, input);
    if (!stdio->is_stream)
        return (struct wasi_stream_status){stdio->first_input.size, WASI_STREAM_ENDED};
    worker_lock(worker_of(stdio));
    struct wasi_stream_status status = pipe_input_status(&stdio->out.pipe);
    worker_unlock(worker_of(stdio));
    status.size += stdio->first_input.size;
    stdio->input_was_cut = status.size == 0 && status.state == WASI_STREAM_BROKEN;
    return status;
}

static size_t read_input(struct wasi_stream *stream, uint8_t *to, size_t room)
{
    struct stdio *stdio = CONTAINER_OF(stream, struct stdio, input);
    struct bytes *first = &stdio->first_input;
    size_t size = MIN(room, first->size);
    if (size) {
        memcpy(to, first->data, size);
        *first = (struct bytes){first->data + size, first->size - size};
    }
    if (stdio->is_stream) {
        worker_lock(worker_of(stdio));
        size += pipe_read(&stdio->out.pipe, to + size, room - size);
        worker_unlock(worker_of(stdio));
    }
    return size;
}

/* ---- Output that goes with the answer */

static struct stdio_output *output_of(struct wasi_stream *stream)
{
    return CONTAINER_OF(stream, struct stdio_output, wasi);
}

static size_t overflow(struct stdio *stdio, enum stop_reason reason)
{
    stdio->has_overflowed = true;
    worker_lock(worker_of(stdio));
    scheduler_stop(stdio->pipes.job, reason);
    worker_unlock(worker_of(stdio));
    return 0;
}

static struct wasi_stream_status check_buffer(struct wasi_stream *stream)
{
    const struct stdio *stdio = output_of(stream)->stdio;
    return stdio->has_overflowed ? (struct wasi_stream_status){0, WASI_STREAM_BROKEN}
                                 : (struct wasi_stream_status){STREAM_WINDOW, WASI_STREAM_OPEN};
}

static size_t write_buffer(struct wasi_stream *stream, struct bytes bytes)
{
    struct stdio_output *output = output_of(stream);
    struct stdio *stdio = output->stdio;
    if (stdio->out.kept.size + stdio->errors.kept.size + bytes.size > stdio->pipes.job->max_output)
        return overflow(stdio, STOP_OUTPUT);
    buffer_append(&output->kept, bytes.data, bytes.size);
    return output->kept.failed ? overflow(stdio, STOP_MEMORY) : bytes.size;
}

/* ---- Output that streams */

static struct bytes tail_of(struct bytes bytes)
{
    size_t excess = bytes.size - MIN(bytes.size, ERROR_TAIL_SIZE);
    return excess ? (struct bytes){bytes.data + excess, ERROR_TAIL_SIZE} : bytes;
}

static void keep_tail(struct buffer *kept, struct bytes bytes)
{
    if (kept->size > 2 * ERROR_TAIL_SIZE)
        buffer_drop_front(kept, kept->size - ERROR_TAIL_SIZE);
    buffer_append(kept, tail_of(bytes).data, tail_of(bytes).size);
}

/* A begun call of a named instance runs to its end when its client leaves, so its output must not fail. */
static bool is_discarding(const struct stdio_output *output)
{
    return output->pipe.stream.output == STREAM_CUT;
}

static struct wasi_stream_status check_pipe(struct wasi_stream *stream)
{
    const struct stdio_output *output = output_of(stream);
    struct wasi_stream_status status = {STREAM_WINDOW, WASI_STREAM_OPEN};
    worker_lock(worker_of(output->stdio));
    if (job_must_stop(output->stdio->pipes.job))
        status = (struct wasi_stream_status){0, WASI_STREAM_BROKEN};
    else if (!is_discarding(output))
        status = pipe_output_status(&output->pipe);
    worker_unlock(worker_of(output->stdio));
    return status;
}

static size_t write_pipe(struct wasi_stream *stream, struct bytes bytes)
{
    struct stdio_output *output = output_of(stream);
    worker_lock(worker_of(output->stdio));
    if (!is_discarding(output))
        bytes.size = pipe_write(&output->pipe, bytes);
    worker_unlock(worker_of(output->stdio));
    if (output == &output->stdio->errors)
        keep_tail(&output->kept, bytes);
    return bytes.size;
}

/* ---- The call */

static bool wait_for_change(struct wasi_call *wasi, int64_t deadline)
{
    struct stdio *stdio = stdio_of(wasi);
    worker_lock(worker_of(stdio));
    bool goes_on = pipe_set_wait(&stdio->pipes, deadline);
    worker_unlock(worker_of(stdio));
    return goes_on;
}

static int64_t cpu_time(struct wasi_call *wasi)
{
    return job_cpu_time(stdio_of(wasi)->pipes.job);
}

static void open_output(struct stdio *stdio, struct stdio_output *output, uint32_t stream_number)
{
    static const struct wasi_stream_hooks buffer_hooks = {.check = check_buffer, .write = write_buffer};
    static const struct wasi_stream_hooks pipe_hooks = {.check = check_pipe, .write = write_pipe};
    output->wasi.hooks = stdio->is_stream ? &pipe_hooks : &buffer_hooks;
    output->stdio = stdio;
    output->kept.budget = &worker_of(stdio)->messages;
    if (stdio->is_stream)
        pipe_attach(&output->pipe, &stdio->pipes, stream_number);
}

void stdio_open(struct stdio *stdio, struct job *job, struct bytes input)
{
    static const struct wasi_call_hooks call_hooks = {wait_for_change, cpu_time, http_outbound_open};
    static const struct wasi_stream_hooks input_hooks = {.check = check_input, .read = read_input};
    stdio->wasi = (struct wasi_call){&call_hooks, {[WASI_STDERR] = &stdio->errors.wasi}};
    bool is_http = job->header.type == WORKER_HTTP;
    stdio->is_stream = job->header.type == WORKER_EXECUTE_STREAM || is_http;
    stdio->input.hooks = &input_hooks;
    stdio->first_input = input;
    pipe_set_open(&stdio->pipes, job);
    if (is_http)
        stdio->out.pipe.stream.input = STREAM_ENDED;
    else
        open_output(stdio, &stdio->out, STREAM_STDIO);
    open_output(stdio, &stdio->errors, STREAM_STDERR);
    stdio_redirect(stdio, &stdio->input, is_http ? &stdio->errors.wasi : &stdio->out.wasi);
}

void stdio_redirect(struct stdio *stdio, struct wasi_stream *input, struct wasi_stream *output)
{
    stdio->wasi.standard_streams[WASI_STDIN] = input;
    stdio->wasi.standard_streams[WASI_STDOUT] = stdio->output = output;
}

void stdio_divert(struct stdio *stdio, bool is_diverted)
{
    stdio->wasi.standard_streams[WASI_STDOUT] = is_diverted ? &stdio->errors.wasi : stdio->output;
}

void stdio_finish(struct stdio *stdio)
{
    if (!stdio->is_stream)
        return;
    worker_lock(worker_of(stdio));
    pipe_set_flush(&stdio->pipes);
    worker_unlock(worker_of(stdio));
}

void stdio_close(struct stdio *stdio)
{
    buffer_free(&stdio->out.kept);
    buffer_free(&stdio->errors.kept);
    if (stdio->is_stream) {
        pipe_free(&stdio->out.pipe);
        pipe_free(&stdio->errors.pipe);
    }
}

struct bytes stdio_unsent_stdout(const struct stdio *stdio)
{
    return buffer_bytes(&stdio->out.kept);
}

struct buffer stdio_take_stdout(struct stdio *stdio)
{
    struct buffer taken = stdio->out.kept;
    stdio->out.kept = (struct buffer){.budget = taken.budget};
    return taken;
}

struct bytes stdio_unsent_stderr(const struct stdio *stdio)
{
    return stdio->is_stream ? (struct bytes){0} : buffer_bytes(&stdio->errors.kept);
}

size_t stdio_unsent_size(const struct stdio *stdio)
{
    return stdio_unsent_stdout(stdio).size + stdio_unsent_stderr(stdio).size;
}

struct bytes stdio_error_tail(const struct stdio *stdio)
{
    return tail_of(buffer_bytes(&stdio->errors.kept));
}
