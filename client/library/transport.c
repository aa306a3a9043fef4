/* Moves bytes between a socket and buffers, through TLS where that is in use. */
#include "client/library/transport.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 64 * KIB, DEFAULT_CONNECT_TIMEOUT_MS = 10000 };

static bool should_retry(void)
{
    return errno == EAGAIN || errno == EINTR;
}

void transport_queue(struct transport *transport, struct bytes data)
{
    if (transport->tls)
        tls_encrypt(transport->tls, data, &transport->unsent);
    else
        buffer_append(&transport->unsent, data.data, data.size);
}

bool transport_flush(struct transport *transport, struct fault *fault)
{
    struct buffer *unsent = &transport->unsent;
    if (unsent->failed)
        return fault_set(fault, FAULT_UNAVAILABLE, "the client is out of memory");
    ssize_t sent = unsent->size ? send(transport->fd, unsent->data, unsent->size, MSG_NOSIGNAL | MSG_DONTWAIT) : 0;
    /* A peer that has stopped reading may have said why. Reading finds that, and then the end. */
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET))
        sent = (ssize_t)unsent->size;
    if (sent < 0)
        return should_retry() || fault_set(fault, FAULT_UNAVAILABLE, "%s", strerror(errno));
    buffer_drop_front(unsent, sent);
    return true;
}

bool transport_read(struct transport *transport, struct buffer *out, struct fault *fault)
{
    uint8_t *room = buffer_reserve(out, READ_SIZE);
    if (!room)
        return fault_set(fault, FAULT_UNAVAILABLE, "the client is out of memory");
    ssize_t size = recv(transport->fd, room, READ_SIZE, MSG_DONTWAIT);
    if (size < 0)
        return should_retry() || fault_set(fault, FAULT_UNAVAILABLE, "%s", strerror(errno));
    if (size == 0)
        return fault_set(fault, FAULT_UNAVAILABLE, "the other end closed it");
    if (transport->tls)
        return tls_decrypt(transport->tls, (struct bytes){room, size}, out, &transport->unsent, fault);
    out->size += size;
    return true;
}

struct pollfd transport_interest(const struct transport *transport)
{
    return (struct pollfd){.fd = transport->fd, .events = POLLIN | (transport->unsent.size ? POLLOUT : 0)};
}

static bool wants_tls(const struct address *address, const struct tenure_options *options)
{
    if (options->security != TENURE_SECURITY_AUTO)
        return options->security == TENURE_SECURITY_TLS;
    return !address->is_unix && (!address_is_loopback(address) || options->ca_file || options->cert_file);
}

/* What the daemon sends right after the handshake stays inside `tls` until the first read. */
static bool shake_hands(struct transport *transport, int64_t deadline, struct fault *fault)
{
    uint8_t piece[16 * KIB];
    for (struct bytes input = {0};;) {
        enum tls_progress progress = tls_handshake(transport->tls, input, &transport->unsent, fault);
        if (progress != TLS_UNDER_WAY)
            return progress == TLS_READY;
        struct pollfd interest = transport_interest(transport);
        if (!dial_poll(&interest, 1, deadline))
            return fault_set(fault, FAULT_UNAVAILABLE, "no answer");
        if (!transport_flush(transport, fault))
            return false;
        ssize_t size = recv(transport->fd, piece, sizeof piece, MSG_DONTWAIT);
        if (size == 0 || (size < 0 && !should_retry()))
            return fault_set(fault, FAULT_UNAVAILABLE, "the other end closed the connection; does it speak TLS?");
        input = (struct bytes){piece, MAX(size, 0)};
    }
}

bool transport_open(struct transport *transport, const struct address *address, const struct tenure_options *options,
                    struct fault *fault)
{
    int64_t timeout_ms = options->connect_timeout_ms ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    int64_t deadline = clock_now() + timeout_ms * NS_PER_MS;
    *transport = (struct transport){.fd = dial_open(address, deadline, fault)};
    if (transport->fd < 0 || !wants_tls(address, options))
        return transport->fd >= 0;
    const char *host = address->is_unix ? "localhost" : address->host;
    transport->tls = tls_open(options, options->server_name ? options->server_name : host, fault);
    bool is_secured = transport->tls ? shake_hands(transport, deadline, fault) : false;
    if (is_secured)
        return true;
    transport_close(transport);
    return fault_prefix(fault, "TLS with %s failed: ", address_format(address).text);
}

void transport_close(struct transport *transport)
{
    if (transport->fd >= 0)
        close(transport->fd);
    tls_close(transport->tls);
    buffer_free(&transport->unsent);
    *transport = (struct transport){.fd = -1};
}
