#include "worker/cgi.h"

#include "config/host.h"
#include "config/http_status.h"
#include "config/version.h"

#include <inttypes.h>

/* ---- Variables */

struct variables {
    struct buffer *out;
    uint32_t count;
};

static void append_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

/* `key` ends in '='. */
static void add(struct variables *variables, const char *key, const char *value)
{
    append_text(variables->out, key);
    buffer_append(variables->out, value, strlen(value) + 1);
    variables->count++;
}

static void add_number(struct variables *variables, const char *key, uint64_t value)
{
    buffer_printf(variables->out, "%s%" PRIu64, key, value);
    add(variables, "", "");
}

/* An encoded slash stays so, or it could make segments that the router never saw. */
static void add_path(struct variables *variables, const char *key, struct bytes path)
{
    append_text(variables->out, key);
    while (path.size) {
        const uint8_t *start = path.data;
        int byte = http_take_decoded(&path);
        if (byte <= 0 || byte == '/')
            buffer_append(variables->out, start, (size_t)(path.data - start));
        else
            buffer_append_byte(variables->out, (uint8_t)byte);
    }
    add(variables, "", "");
}

static void add_target(struct variables *variables, const char *target, const char *prefix)
{
    size_t path_size = strcspn(target, "?"), prefix_size = MIN(strlen(prefix), path_size);
    add(variables, "REQUEST_URI=", target);
    add_path(variables, "SCRIPT_NAME=", bytes_of_string(prefix));
    add_path(variables, "PATH_INFO=", (struct bytes){(const uint8_t *)target + prefix_size, path_size - prefix_size});
    add(variables, "QUERY_STRING=", target[path_size] ? target + path_size + 1 : "");
}

static void add_server(struct variables *variables, const struct http_head *head)
{
    struct host host;
    bool is_https = strcmp(head->scheme, "https") == 0;
    add(variables, "REQUEST_SCHEME=", head->scheme);
    if (is_https)
        add(variables, "HTTPS=", "on");
    add(variables, "HTTP_HOST=", head->authority);
    if (!host_parse(bytes_of_string(head->authority), &host))
        return;
    bool is_v6 = strchr(host.name, ':') != NULL;
    buffer_printf(variables->out, "SERVER_NAME=%s%s", is_v6 ? "[" : "", host.name);
    add(variables, "", is_v6 ? "]" : "");
    add_number(variables, "SERVER_PORT=", host_port(&host, is_https));
}

/* `proxy` would become HTTP_PROXY, which libraries obey. With other characters than these, two names could become one
 * variable, and one of them pass for a field that a proxy has vouched for. */
static bool becomes_variable(struct http_field field)
{
    const char *name = (const char *)field.name.data;
    return !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")] && !http_field_is(field, "proxy") &&
           !http_field_is(field, "content-length");
}

/* With the values of the fields of that name in `later`. */
static void add_field(struct variables *variables, struct http_field field, struct bytes later)
{
    struct buffer *out = variables->out;
    append_text(out, http_field_is(field, "content-type") ? "" : "HTTP_");
    for (size_t i = 0; i < field.name.size; i++) {
        uint8_t byte = field.name.data[i];
        buffer_append_byte(out, byte == '-' ? '_' : byte >= 'a' ? byte - 'a' + 'A' : byte);
    }
    buffer_append_byte(out, '=');
    buffer_append(out, field.value.data, field.value.size);
    for (struct http_field other; http_fields_next(&later, &other);) {
        if (!bytes_equal(other.name, field.name))
            continue;
        append_text(out, http_field_is(field, "cookie") ? "; " : ", ");
        buffer_append(out, other.value.data, other.value.size);
    }
    add(variables, "", "");
}

uint32_t cgi_append_variables(struct buffer *out, const struct http_context *context, const struct http_head *head,
                              uint64_t content_length)
{
    struct variables variables = {out, 0};
    add(&variables, "GATEWAY_INTERFACE=", "CGI/1.1");
    add(&variables, "SERVER_SOFTWARE=", "tenure/" TENURE_VERSION);
    add(&variables, "SERVER_PROTOCOL=", context->protocol);
    add(&variables, "REMOTE_ADDR=", context->client);
    add(&variables, "REMOTE_HOST=", context->client);
    add(&variables, "REQUEST_METHOD=", head->method);
    add_target(&variables, head->target, context->prefix);
    add_server(&variables, head);
    if (content_length || head->content_length == 0)
        add_number(&variables, "CONTENT_LENGTH=", content_length);
    struct bytes rest = head->fields;
    for (struct http_field field; http_fields_next(&rest, &field);) {
        bool is_first = http_fields_find(head->fields, (const char *)field.name.data) == (const char *)field.value.data;
        if (is_first && becomes_variable(field))
            add_field(&variables, field, rest);
    }
    return variables.count;
}

/* ---- Output */

static bool take_status(struct http_field field, void *context)
{
    struct cgi_output *output = context;
    if (!http_field_is(field, "status"))
        return false;
    int64_t status =
        http_parse_length((struct bytes){field.value.data, strcspn((const char *)field.value.data, " \t")});
    if (output->status || status < STATUS_OK || status > 999)
        output->problem = "it needs at most one Status, from 200 to 999";
    output->status = (unsigned)status;
    return true;
}

static const char *end_head(struct cgi_output *output)
{
    struct buffer *fields = &output->fields;
    if (!fields->size)
        return "it is empty";
    http_fields_drop(fields, take_status, output);
    if (output->problem)
        return output->problem;
    if (!http_fields_drop_hop_by_hop(fields))
        return "its Connection names too many fields";
    if (!output->status)
        output->status = http_fields_find(buffer_bytes(fields), "location") ? STATUS_FOUND : STATUS_OK;
    struct http_head head = {.status = output->status, .fields = buffer_bytes(fields)};
    output->has_sent_head = true;
    return output->exchange->hooks->send_head(output->exchange, &head) ? "it cannot be sent" : NULL;
}

static const char *end_line(struct cgi_output *output)
{
    struct bytes line = {output->line.data, output->line.size - 1};
    line.size -= line.size && line.data[line.size - 1] == '\r';
    output->line.size = 0;
    if (!line.size)
        return end_head(output);
    return http_fields_add_line(&output->fields, line) ? NULL : "a line is not of the form \"Name: value\"";
}

/* Takes up to the end of one line. */
static size_t write_head(struct cgi_output *output, struct bytes bytes)
{
    const uint8_t *newline = memchr(bytes.data, '\n', bytes.size);
    size_t size = newline ? (size_t)(newline - bytes.data) + 1 : bytes.size;
    output->head_size += size;
    if (output->head_size > CGI_HEAD_LIMIT) {
        output->problem = "it is larger than 32 KiB";
        return 0;
    }
    buffer_append(&output->line, bytes.data, size);
    if (output->line.failed || output->fields.failed)
        output->problem = "there is no memory for it";
    else if (newline)
        output->problem = end_line(output);
    return size;
}

static size_t write_output(struct wasi_stream *stream, struct bytes bytes)
{
    struct cgi_output *output = CONTAINER_OF(stream, struct cgi_output, stream);
    struct wasi_stream *body = &output->exchange->output;
    size_t done = 0;
    while (done < bytes.size && !output->has_sent_head && !output->problem)
        done += write_head(output, (struct bytes){bytes.data + done, bytes.size - done});
    if (done == bytes.size || output->problem)
        return done;
    return done + body->hooks->write(body, (struct bytes){bytes.data + done, bytes.size - done});
}

static struct wasi_stream_status check_output(struct wasi_stream *stream)
{
    struct cgi_output *output = CONTAINER_OF(stream, struct cgi_output, stream);
    struct wasi_stream *body = &output->exchange->output;
    if (output->problem)
        return (struct wasi_stream_status){0, WASI_STREAM_BROKEN};
    return output->has_sent_head ? body->hooks->check(body)
                                 : (struct wasi_stream_status){CGI_HEAD_LIMIT, WASI_STREAM_OPEN};
}

void cgi_output_open(struct cgi_output *output, struct wasi_http_exchange *exchange, struct budget *budget)
{
    static const struct wasi_stream_hooks hooks = {.check = check_output, .write = write_output};
    *output = (struct cgi_output){{&hooks}, exchange, .line.budget = budget, .fields.budget = budget};
}

bool cgi_output_check(const struct cgi_output *output, struct fault *fault)
{
    if (!output->problem)
        return true;
    return fault_set(fault, FAULT_MALFORMED, "the command's output does not begin with a CGI header: %s",
                     output->problem);
}

bool cgi_output_finish(struct cgi_output *output, struct fault *fault)
{
    if (!output->problem && !output->has_sent_head)
        output->problem = output->head_size ? "no empty line ends it" : "there was no output";
    if (!cgi_output_check(output, fault))
        return false;
    output->exchange->hooks->finish(output->exchange, (struct bytes){0});
    return true;
}

void cgi_output_close(struct cgi_output *output)
{
    buffer_free(&output->line);
    buffer_free(&output->fields);
}
