/* CGI (RFC 3875): a request as a command's variables, and the command's output as a response. */
#pragma once

#include "base/fault.h"
#include "proto/http_stream.h"
#include "runtime/wasi/http.h"

#define CGI_HEAD_LIMIT (32 * KIB)

/* Appends KEY=VALUE entries, each ending in a NUL, and returns how many. `content_length` is that of the body. */
uint32_t cgi_append_variables(struct buffer *out, const struct http_context *context, const struct http_head *head,
                              uint64_t content_length);

/* A command's stdout. It collects the header, and passes the rest on as the body. */
struct cgi_output {
    struct wasi_stream stream;
    struct wasi_http_exchange *exchange;
    struct buffer line, fields;
    size_t head_size;
    unsigned status;
    bool has_sent_head;
    const char *problem; /* What is wrong with the header, or NULL. */
};

void cgi_output_open(struct cgi_output *output, struct wasi_http_exchange *exchange, struct budget *budget);
/* The command has ended well. */
MUST_CHECK bool cgi_output_finish(struct cgi_output *output, struct fault *fault);
/* Fails if the header was malformed, which is then why the command could not write. */
MUST_CHECK bool cgi_output_check(const struct cgi_output *output, struct fault *fault);
void cgi_output_close(struct cgi_output *output);
