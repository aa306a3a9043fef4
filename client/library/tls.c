/* TLS through OpenSSL, over a pair of memory BIOs. */
#include "client/library/tls.h"

#include "base/library.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#define FUNCTIONS(X)                      \
    X(BIO_new)                            \
    X(BIO_read)                           \
    X(BIO_s_mem)                          \
    X(BIO_write)                          \
    X(ERR_clear_error)                    \
    X(ERR_get_error)                      \
    X(ERR_reason_error_string)            \
    X(SSL_CTX_ctrl)                       \
    X(SSL_CTX_free)                       \
    X(SSL_CTX_load_verify_file)           \
    X(SSL_CTX_new)                        \
    X(SSL_CTX_set_default_verify_paths)   \
    X(SSL_CTX_set_verify)                 \
    X(SSL_CTX_use_PrivateKey_file)        \
    X(SSL_CTX_use_certificate_chain_file) \
    X(SSL_connect)                        \
    X(SSL_ctrl)                           \
    X(SSL_free)                           \
    X(SSL_get0_param)                     \
    X(SSL_get_error)                      \
    X(SSL_get_verify_result)              \
    X(SSL_new)                            \
    X(SSL_read)                           \
    X(SSL_set1_host)                      \
    X(SSL_set_alpn_protos)                \
    X(SSL_set_bio)                        \
    X(SSL_write)                          \
    X(TLS_client_method)                  \
    X(X509_VERIFY_PARAM_set1_ip_asc)      \
    X(X509_verify_cert_error_string)
LIBRARY(ssl, "libssl.so.3", FUNCTIONS);

enum { RECORD_SIZE = 16 * KIB };

struct tls {
    SSL_CTX *context;
    SSL *session;
    BIO *incoming, *outgoing; /* The session's. */
};

static const char *last_error(void)
{
    unsigned long error = ssl.ERR_get_error();
    const char *reason = ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ssl.ERR_reason_error_string(error);
    ssl.ERR_clear_error();
    return reason ? reason : "the other end closed it";
}

static bool fail_on_file(const char *file, struct fault *fault)
{
    return fault_set(fault, FAULT_ARGUMENT, "cannot use %s: %s", file, last_error());
}

static bool open_context(struct tls *tls, const struct tenure_options *options, struct fault *fault)
{
    SSL_CTX *context = tls->context = ssl.SSL_CTX_new(ssl.TLS_client_method());
    if (!context)
        return fault_out_of_memory(fault);
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    ssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!options->ca_file)
        ssl.SSL_CTX_set_default_verify_paths(context);
    else if (!ssl.SSL_CTX_load_verify_file(context, options->ca_file))
        return fail_on_file(options->ca_file, fault);
    if (!options->cert_file)
        return true;
    if (!ssl.SSL_CTX_use_certificate_chain_file(context, options->cert_file))
        return fail_on_file(options->cert_file, fault);
    const char *key_file = options->key_file ? options->key_file : options->cert_file;
    return ssl.SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) || fail_on_file(key_file, fault);
}

/* An IP address is checked against the certificate too, but is not announced. */
static bool expect_name(SSL *session, const char *name)
{
    if (ssl.X509_VERIFY_PARAM_set1_ip_asc(ssl.SSL_get0_param(session), name))
        return true;
    if (!ssl.SSL_set1_host(session, name))
        return false;
    return ssl.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, (void *)name);
}

static bool open_session(struct tls *tls, const char *server_name, struct fault *fault)
{
    static const unsigned char http2[] = {2, 'h', '2'};
    if (!(tls->session = ssl.SSL_new(tls->context)))
        return fault_out_of_memory(fault);
    tls->incoming = ssl.BIO_new(ssl.BIO_s_mem());
    tls->outgoing = ssl.BIO_new(ssl.BIO_s_mem());
    ssl.SSL_set_bio(tls->session, tls->incoming, tls->outgoing);
    if (!tls->incoming || !tls->outgoing || ssl.SSL_set_alpn_protos(tls->session, http2, sizeof http2))
        return fault_out_of_memory(fault);
    return expect_name(tls->session, server_name) ||
           fault_set(fault, FAULT_ARGUMENT, "\"%s\" is not a server's name", server_name);
}

struct tls *tls_open(const struct tenure_options *options, const char *server_name, struct fault *fault)
{
    if (!ssl_load(fault))
        return NULL;
    struct tls *tls = calloc(1, sizeof *tls);
    bool ok = tls ? open_context(tls, options, fault) : fault_out_of_memory(fault);
    if (ok)
        ok = open_session(tls, server_name, fault);
    if (ok)
        return tls;
    tls_close(tls);
    return NULL;
}

void tls_close(struct tls *tls)
{
    if (!tls)
        return;
    ssl.SSL_free(tls->session);
    ssl.SSL_CTX_free(tls->context);
    free(tls);
}

static void take_in(struct tls *tls, struct bytes input)
{
    ssl.ERR_clear_error();
    ssl.BIO_write(tls->incoming, input.data, (int)input.size);
}

static void hand_out(struct tls *tls, struct buffer *wire)
{
    uint8_t piece[RECORD_SIZE];
    for (int size; (size = ssl.BIO_read(tls->outgoing, piece, sizeof piece)) > 0;)
        buffer_append(wire, piece, size);
}

/* After an operation that returned `result` and did not finish. */
static bool only_awaits_input(struct tls *tls, int result, struct fault *fault)
{
    if (ssl.SSL_get_error(tls->session, result) == SSL_ERROR_WANT_READ)
        return true;
    long verdict = ssl.SSL_get_verify_result(tls->session);
    return fault_set(fault, FAULT_UNAVAILABLE, "%s",
                     verdict == X509_V_OK ? last_error() : ssl.X509_verify_cert_error_string(verdict));
}

enum tls_progress tls_handshake(struct tls *tls, struct bytes input, struct buffer *wire, struct fault *fault)
{
    take_in(tls, input);
    int result = ssl.SSL_connect(tls->session);
    hand_out(tls, wire);
    return result == 1 ? TLS_READY : only_awaits_input(tls, result, fault) ? TLS_UNDER_WAY : TLS_FAILED;
}

void tls_encrypt(struct tls *tls, struct bytes plain, struct buffer *wire)
{
    if (ssl.SSL_write(tls->session, plain.data, (int)plain.size) <= 0)
        wire->failed = true;
    hand_out(tls, wire);
}

bool tls_decrypt(struct tls *tls, struct bytes input, struct buffer *plain, struct buffer *wire, struct fault *fault)
{
    take_in(tls, input);
    uint8_t piece[RECORD_SIZE];
    int size;
    while ((size = ssl.SSL_read(tls->session, piece, sizeof piece)) > 0)
        buffer_append(plain, piece, size);
    hand_out(tls, wire);
    return plain->failed ? fault_out_of_memory(fault) : only_awaits_input(tls, size, fault);
}
