/* The client's side of TLS, from buffer to buffer. It never touches a socket. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "client/tenure/client.h"

/* The peer must show a certificate for `server_name`, which is a host name or an IP address. */
struct tls *tls_open(const struct tenure_options *options, const char *server_name, struct fault *fault);
void tls_close(struct tls *tls);

enum tls_progress { TLS_UNDER_WAY, TLS_READY, TLS_FAILED };

/* Each of these appends what must be sent to `wire`. `input` may lie in the spare room of `plain`. */
enum tls_progress tls_handshake(struct tls *tls, struct bytes input, struct buffer *wire, struct fault *fault);
void tls_encrypt(struct tls *tls, struct bytes plain, struct buffer *wire);
MUST_CHECK bool tls_decrypt(struct tls *tls, struct bytes input, struct buffer *plain, struct buffer *wire,
                            struct fault *fault);
