#include "daemon/http/transfer.h"

#include "config/http_status.h"
#include "daemon/io/tls.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Certificates are read from here one by one, as needed. Parsing the system's bundle would hold up the loop. */
#define AUTHORITIES_FOLDER "/etc/ssl/certs"

/* CURLE_TOO_LARGE, which older headers lack. */
enum { CURL_TOO_LARGE = 100 };

#define SET(transfer, option, value) (curl.curl_easy_setopt((transfer)->easy, CURLOPT_##option, value) == CURLE_OK)

/* ---- Timeouts */

static void on_timeout(struct watcher *timer, int fd, int events)
{
    (void)fd, (void)events;
    struct transfer *transfer = CONTAINER_OF(timer, struct transfer, timer);
    transfer->ended(transfer, HTTP_ERROR_CONNECTION_READ_TIMEOUT,
                    "the server was silent for longer than the guest allows");
}

static long milliseconds_of(int64_t nanoseconds)
{
    return nanoseconds > 0 ? (long)MIN((nanoseconds - 1) / NS_PER_MS + 1, INT32_MAX) : 0;
}

/* Time that is spent waiting for the guest to read is not the server's. */
static void restart_timer(struct transfer *transfer)
{
    int64_t timeout = transfer->has_sent_head ? transfer->timeouts.between_bytes : transfer->timeouts.first_byte;
    if (transfer->timer.timer)
        watcher_set_timer(&transfer->timer,
                          timeout > 0 && !(transfer->paused & CURLPAUSE_RECV) ? milliseconds_of(timeout) : -1);
}

/* ---- Connecting */

static curl_socket_t on_open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *name)
{
    (void)purpose;
    struct transfer *transfer = context;
    struct ip_address address;
    bool is_allowed = ip_of_socket_address(&name->addr, &address);
    if (is_allowed && transfer->is_allowed_address)
        is_allowed = memcmp(&address, &transfer->host.address, sizeof address) == 0;
    else if (is_allowed)
        is_allowed = ip_is_public(&address) || ip_is_in(&address, transfer->pool->allow_networks);
    curl_socket_t fd = is_allowed ? pool_open_socket(transfer->pool->set, name) : CURL_SOCKET_BAD;
    transfer->was_denied |= !is_allowed;
    transfer->lacked_socket |= is_allowed && fd == CURL_SOCKET_BAD && errno == EMFILE;
    transfer->has_dialled |= is_allowed;
    return fd;
}

static int refuse_to_resolve(void *resolver, void *reserved, void *context)
{
    (void)resolver, (void)reserved, (void)context;
    return 1;
}

static CURLcode on_tls_context(CURL *easy, void *context, void *unused)
{
    (void)easy, (void)unused;
    struct fault fault;
    return tls_bound_reads(context, &fault) ? CURLE_OK : CURLE_SSL_CONNECT_ERROR;
}

static int on_connected(void *transfer, char *server, char *local, int server_port, int local_port)
{
    (void)server, (void)local, (void)server_port, (void)local_port;
    restart_timer(transfer);
    return CURL_PREREQFUNC_OK;
}

/* ---- The request */

/* Takes the text out of `line`. */
static bool add_line(struct curl_slist **list, struct buffer *line)
{
    struct curl_slist *longer = line->failed ? NULL : curl.curl_slist_append(*list, (const char *)line->data);
    *list = longer ? longer : *list;
    buffer_free(line);
    return longer != NULL;
}

static size_t on_read(char *to, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct http_receiver *request = &transfer->relay->incoming;
    struct bytes body = http_receiver_body(request);
    size_t size = MIN(body.size, unit * count);
    if (!size && !request->is_whole) {
        transfer->paused |= CURLPAUSE_SEND;
        return CURL_READFUNC_PAUSE;
    }
    if (size) {
        memcpy(to, body.data, size);
        http_relay_take(transfer->relay, size);
    }
    restart_timer(transfer);
    return size;
}

static int on_trailers(struct curl_slist **list, void *context)
{
    struct bytes rest = buffer_bytes(&((struct transfer *)context)->relay->incoming.trailers);
    struct buffer line = {0};
    for (struct http_field field; http_fields_next(&rest, &field);) {
        buffer_printf(&line, "%s: %s", field.name.data, field.value.data);
        if (!add_line(list, &line))
            return CURL_TRAILERFUNC_ABORT;
    }
    return CURL_TRAILERFUNC_OK;
}

/* To libcurl, "Name:" takes away a field of its own, and "Name;" is a field with an empty value. */
static bool set_fields(struct transfer *transfer, struct bytes fields)
{
    static const char *const unwanted[] = {"Accept:", "Expect:"};
    struct buffer line = {0};
    for (struct http_field field; http_fields_next(&fields, &field);) {
        if (http_field_is(field, "content-length") || http_field_is(field, "expect"))
            continue;
        buffer_printf(&line, "%s%s%s", field.name.data, field.value.size ? ": " : ";", field.value.data);
        if (!add_line(&transfer->headers, &line))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(unwanted); i++) {
        buffer_printf(&line, "%s", unwanted[i]);
        if (!add_line(&transfer->headers, &line))
            return false;
    }
    return SET(transfer, HTTPHEADER, transfer->headers);
}

static bool is_any_of(const char *method, const char *methods)
{
    return option_list_contains(methods, method);
}

/* A guest may wait for the response to a GET before it finishes a body that it never meant to write. */
static bool set_body(struct transfer *transfer)
{
    const struct http_receiver *request = &transfer->relay->incoming;
    const char *method = request->head.method;
    int64_t length = request->head.content_length;
    if (request->is_whole)
        length = request->trailers.size ? HTTP_NO_LENGTH : (int64_t)request->body_size;
    bool is_empty = length == HTTP_NO_LENGTH ? !request->body_size && !request->is_whole : length == 0;
    transfer->has_body = !(is_empty && is_any_of(method, length ? "GET" : "GET,DELETE,OPTIONS,TRACE"));
    if (strcmp(method, "HEAD") == 0) {
        transfer->has_body = false;
        return SET(transfer, NOBODY, 1L);
    }
    return SET(transfer, CUSTOMREQUEST, method) && SET(transfer, UPLOAD, (long)transfer->has_body) &&
           SET(transfer, INFILESIZE_LARGE, (curl_off_t)length) && SET(transfer, READFUNCTION, on_read) &&
           SET(transfer, READDATA, transfer) && SET(transfer, TRAILERFUNCTION, on_trailers) &&
           SET(transfer, TRAILERDATA, transfer);
}

/* The URL is made of what has been checked, and the target never goes through libcurl's parser. */
static bool set_destination(struct transfer *transfer, const char *addresses)
{
    const struct http_head *head = &transfer->relay->incoming.head;
    const struct host *host = &transfer->host;
    unsigned port = host_port(host, strcmp(head->scheme, "https") == 0);
    struct buffer text = {0};
    buffer_printf(&text, strchr(host->name, ':') ? "%s://[%s]:%u/" : "%s://%s:%u/", head->scheme, host->name, port);
    bool ok = !text.failed && SET(transfer, URL, text.data) && SET(transfer, REQUEST_TARGET, head->target);
    buffer_free(&text);
    if (!ok || !addresses)
        return ok;
    buffer_printf(&text, "+%s:%u:%s", host->name, port, addresses);
    return add_line(&transfer->addresses, &text) && SET(transfer, RESOLVE, transfer->addresses) &&
           SET(transfer, RESOLVER_START_FUNCTION, refuse_to_resolve);
}

/* ---- The response */

static bool is_length(struct http_field field, void *unused)
{
    (void)unused;
    return http_field_is(field, "content-length");
}

static bool is_withheld_trailer(struct http_field field, void *unused)
{
    return http_is_connection_field(field.name) || is_length(field, unused);
}

static enum http_error send_head(struct transfer *transfer)
{
    struct buffer *fields = &transfer->fields;
    const char *coding = http_fields_find(buffer_bytes(fields), "transfer-encoding");
    if (coding && strcasecmp(coding, "chunked") != 0)
        return HTTP_ERROR_RESPONSE_TRANSFER_CODING;
    if (coding)
        http_fields_drop(fields, is_length, NULL);
    if (!http_fields_drop_hop_by_hop(fields))
        return HTTP_ERROR_PROTOCOL;
    if (!http_head_append(&transfer->relay->outgoing,
                          &(struct http_head){.status = transfer->status, .fields = buffer_bytes(fields)}))
        return HTTP_ERROR_RESPONSE_HEADER_SECTION_SIZE;
    transfer->has_sent_head = true;
    return HTTP_ERROR_NONE;
}

static enum http_error end_head(struct transfer *transfer)
{
    enum { SWITCHING_PROTOCOLS = 101 };
    long status = 0;
    curl.curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    transfer->status = (unsigned)status;
    enum http_error error = status == SWITCHING_PROTOCOLS ? HTTP_ERROR_UPGRADE_FAILED : HTTP_ERROR_NONE;
    if (status >= STATUS_OK)
        error = status <= 999 ? send_head(transfer) : HTTP_ERROR_PROTOCOL;
    buffer_free(&transfer->fields);
    return error;
}

static enum http_error size_error(const struct transfer *transfer)
{
    return transfer->has_sent_head ? HTTP_ERROR_RESPONSE_TRAILER_SECTION_SIZE : HTTP_ERROR_RESPONSE_HEADER_SECTION_SIZE;
}

static enum http_error take_line(struct transfer *transfer, struct bytes line)
{
    struct buffer *fields = &transfer->fields;
    bool is_trailer = transfer->has_sent_head;
    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    if (!line.size)
        return is_trailer ? HTTP_ERROR_NONE : end_head(transfer);
    if (!fields->size && line.size > 5 && memcmp(line.data, "HTTP/", 5) == 0)
        return HTTP_ERROR_NONE;
    if (!http_fields_add_line(fields, line))
        return HTTP_ERROR_PROTOCOL;
    if (fields->size > (is_trailer ? HTTP_TRAILERS_LIMIT : HTTP_HEAD_LIMIT))
        return size_error(transfer);
    return fields->failed ? HTTP_ERROR_INTERNAL : HTTP_ERROR_NONE;
}

static size_t pass_on(struct transfer *transfer, size_t size)
{
    if (transfer->relay->outgoing.failed)
        transfer->error = HTTP_ERROR_INTERNAL;
    http_relay_flush(transfer->relay);
    restart_timer(transfer);
    return transfer->error ? 0 : size;
}

static size_t on_header(char *line, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    transfer->error = take_line(transfer, (struct bytes){(const uint8_t *)line, unit * count});
    return pass_on(transfer, unit * count);
}

static size_t on_write(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    if (http_relay_backlog(transfer->relay)) {
        transfer->paused |= CURLPAUSE_RECV;
        restart_timer(transfer);
        return CURL_WRITEFUNC_PAUSE;
    }
    http_part_append(&transfer->relay->outgoing, HTTP_PART_DATA, (struct bytes){(const uint8_t *)data, unit * count});
    return pass_on(transfer, unit * count);
}

/* ---- Ending */

static enum http_error connection_error(const struct transfer *transfer)
{
    long number = 0;
    curl.curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &number);
    if (transfer->lacked_socket)
        return HTTP_ERROR_CONNECTION_LIMIT_REACHED;
    if (!transfer->has_dialled && transfer->was_denied)
        return HTTP_ERROR_REQUEST_DENIED;
    if (number == ENETUNREACH || number == EHOSTUNREACH)
        return HTTP_ERROR_DESTINATION_IP_UNROUTABLE;
    return number == ETIMEDOUT ? HTTP_ERROR_CONNECTION_TIMEOUT : HTTP_ERROR_CONNECTION_REFUSED;
}

static enum http_error error_of(const struct transfer *transfer, CURLcode result)
{
    switch ((int)result) {
    case CURLE_OK: return transfer->has_sent_head ? HTTP_ERROR_NONE : HTTP_ERROR_RESPONSE_INCOMPLETE;
    case CURLE_COULDNT_RESOLVE_HOST: return HTTP_ERROR_DNS;
    case CURLE_COULDNT_CONNECT: return connection_error(transfer);
    case CURLE_OPERATION_TIMEDOUT: return HTTP_ERROR_CONNECTION_TIMEOUT;
    case CURLE_SSL_CONNECT_ERROR: return HTTP_ERROR_TLS_PROTOCOL;
    case CURLE_PEER_FAILED_VERIFICATION: return HTTP_ERROR_TLS_CERTIFICATE;
    case CURLE_SSL_CACERT_BADFILE: return HTTP_ERROR_CONFIGURATION;
    case CURLE_URL_MALFORMAT: return HTTP_ERROR_REQUEST_URI_INVALID;
    case CURLE_PARTIAL_FILE: return HTTP_ERROR_RESPONSE_INCOMPLETE;
    case CURLE_BAD_CONTENT_ENCODING: return HTTP_ERROR_RESPONSE_TRANSFER_CODING;
    /* What libcurl says of one line of over 100 KiB, before and since version 8.6. */
    case CURLE_OUT_OF_MEMORY:
    case CURL_TOO_LARGE: return size_error(transfer);
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR: return HTTP_ERROR_CONNECTION_TERMINATED;
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_UNSUPPORTED_PROTOCOL: return HTTP_ERROR_PROTOCOL;
    default: return HTTP_ERROR_INTERNAL;
    }
}

static void on_done(struct pool_transfer *in_pool, CURLcode result)
{
    struct transfer *transfer = CONTAINER_OF(in_pool, struct transfer, in_pool);
    enum http_error error = transfer->error ? transfer->error : error_of(transfer, result);
    const char *cause =
        transfer->error || !result ? "the response is malformed or too large" : curl.curl_easy_strerror(result);
    if (error == HTTP_ERROR_REQUEST_DENIED)
        cause = "its address is not public, and not in `allow_networks`";
    if (error == HTTP_ERROR_CONNECTION_LIMIT_REACHED)
        cause = "the daemon has no descriptors to spare";
    if (!error) {
        http_fields_drop(&transfer->fields, is_withheld_trailer, NULL);
        http_part_append(&transfer->relay->outgoing, HTTP_PART_END, buffer_bytes(&transfer->fields));
    }
    transfer->ended(transfer, error, cause);
}

void transfer_close(struct transfer *transfer)
{
    if (transfer->easy) {
        curl.curl_multi_remove_handle(transfer->pool->multi, transfer->easy);
        curl.curl_easy_cleanup(transfer->easy);
        curl.curl_slist_free_all(transfer->headers);
        curl.curl_slist_free_all(transfer->addresses);
    }
    transfer->easy = NULL;
    watcher_close(&transfer->timer);
    buffer_free(&transfer->fields);
}

/* ---- Starting */

/* libcurl follows no redirect and verifies certificates unless told otherwise. It would read proxies from the
 * environment, and speak many protocols. */
static bool set_policy(struct transfer *transfer)
{
    const char *ca_file = transfer->pool->set->config->outbound_ca_file;
    return SET(transfer, PROXY, "") && SET(transfer, PROTOCOLS_STR, "http,https") && SET(transfer, NOSIGNAL, 1L) &&
           SET(transfer, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(transfer, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) && SET(transfer, CAPATH, AUTHORITIES_FOLDER) &&
           SET(transfer, CAINFO, *ca_file ? ca_file : NULL) &&
           SET(transfer, CONNECTTIMEOUT_MS, milliseconds_of(transfer->timeouts.connect));
}

static bool set_callbacks(struct transfer *transfer)
{
    transfer->in_pool.done = on_done;
    return SET(transfer, PRIVATE, &transfer->in_pool) && SET(transfer, OPENSOCKETFUNCTION, on_open_socket) &&
           SET(transfer, OPENSOCKETDATA, transfer) && SET(transfer, CLOSESOCKETFUNCTION, pool_close_socket) &&
           SET(transfer, CLOSESOCKETDATA, transfer->pool->set) && SET(transfer, PREREQFUNCTION, on_connected) &&
           SET(transfer, PREREQDATA, transfer) && SET(transfer, HEADERFUNCTION, on_header) &&
           SET(transfer, HEADERDATA, transfer) && SET(transfer, WRITEFUNCTION, on_write) &&
           SET(transfer, WRITEDATA, transfer) && SET(transfer, SSL_CTX_FUNCTION, on_tls_context);
}

static bool prepare(struct transfer *transfer, const char *addresses)
{
    transfer->fields.budget = transfer->relay->outgoing.budget;
    bool needs_timer = transfer->timeouts.first_byte > 0 || transfer->timeouts.between_bytes > 0;
    if (needs_timer && !watcher_open(&transfer->timer, transfer->pool->set->loop, on_timeout))
        return false;
    transfer->easy = curl.curl_easy_init();
    if (!transfer->easy || !set_policy(transfer) || !set_callbacks(transfer) || !set_destination(transfer, addresses))
        return false;
    return set_fields(transfer, transfer->relay->incoming.head.fields) ? set_body(transfer) : false;
}

void transfer_start(struct transfer *transfer, const char *addresses)
{
    if (!prepare(transfer, addresses) || curl.curl_multi_add_handle(transfer->pool->multi, transfer->easy) != CURLM_OK)
        transfer->ended(transfer, HTTP_ERROR_INTERNAL, "libcurl could not be set up");
    else
        transfer_resume(transfer);
}

void transfer_resume(struct transfer *transfer)
{
    const struct http_receiver *request = &transfer->relay->incoming;
    if (!transfer->has_body && request->body_size) {
        transfer->ended(transfer, HTTP_ERROR_REQUEST_LENGTH_REQUIRED,
                        "a body of GET needs a content-length, and HEAD has none");
        return;
    }
    int paused = transfer->paused;
    if (http_receiver_body(request).size || request->is_whole)
        transfer->paused &= ~CURLPAUSE_SEND;
    if (!http_relay_backlog(transfer->relay))
        transfer->paused &= ~CURLPAUSE_RECV;
    CURLcode result = transfer->paused == paused ? CURLE_OK : curl.curl_easy_pause(transfer->easy, transfer->paused);
    if (result != CURLE_OK)
        on_done(&transfer->in_pool, result);
}
