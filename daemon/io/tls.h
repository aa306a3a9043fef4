/* The server's side of TLS, for gRPC and for HTTP. */
#pragma once

#include "base/fault.h"

#include <sys/types.h>

struct tls_context;
struct tls_session;

/* Reads the files, so it belongs off the loop. With a `client_ca_file`, clients must show a certificate from it. */
struct tls_context *tls_context_load(const char *cert_file, const char *key_file, const char *client_ca_file,
                                     struct fault *fault);
/* Its sessions go on. Both of these take NULL. */
void tls_context_free(struct tls_context *context);
void tls_session_free(struct tls_session *session);

/* For a library's own SSL_CTX: makes each of its reads brief, as those of the contexts here are. */
MUST_CHECK bool tls_bound_reads(void *context, struct fault *fault);

/* For HTTP: the name that a client asks for chooses among these, and the first is the default. Zeroed, it has none. */
struct tls_certificates {
    struct tls_context **contexts;
    size_t count;
};

/* Reads the files. */
MUST_CHECK bool tls_certificates_add(struct tls_certificates *certificates, const char *cert_file, const char *key_file,
                                     struct fault *fault);
void tls_certificates_free(struct tls_certificates *certificates);

/* The handshake happens inside the first reads. NULL if memory is short. */
struct tls_session *tls_session_new(struct tls_context *context, int fd);
/* `certificates` has at least one, and is read again during the handshake. */
struct tls_session *tls_session_new_by_name(struct tls_certificates *certificates, int fd);

/* Like recv and send on a non-blocking socket. `size` for reading is at least a record's 16 KiB. */
ssize_t tls_read(struct tls_session *session, uint8_t *data, size_t size);
ssize_t tls_write(struct tls_session *session, const uint8_t *data, size_t size);
/* Returns false if it must be called again once the socket is writable. */
bool tls_send_close_notify(struct tls_session *session);
bool tls_wants_write(struct tls_session *session);
bool tls_is_established(struct tls_session *session);
/* Whether ALPN has chosen HTTP/2. */
bool tls_speaks_http2(struct tls_session *session);
