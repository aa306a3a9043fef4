/* TLS through OpenSSL. A context is an SSL_CTX, and a session an SSL. */
#include "daemon/io/tls.h"

#include "base/library.h"
#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define FUNCTIONS(X)                          \
    X(ERR_clear_error)                        \
    X(ERR_get_error)                          \
    X(ERR_reason_error_string)                \
    X(SSL_CTX_callback_ctrl)                  \
    X(SSL_CTX_check_private_key)              \
    X(SSL_CTX_ctrl)                           \
    X(SSL_CTX_free)                           \
    X(SSL_CTX_get0_certificate)               \
    X(SSL_CTX_load_verify_file)               \
    X(SSL_CTX_new)                            \
    X(SSL_CTX_set_alpn_select_cb)             \
    X(SSL_CTX_set_cipher_list)                \
    X(SSL_CTX_set_default_passwd_cb_userdata) \
    X(SSL_CTX_set_num_tickets)                \
    X(SSL_CTX_set_options)                    \
    X(SSL_CTX_set_verify)                     \
    X(SSL_CTX_use_PrivateKey_file)            \
    X(SSL_CTX_use_certificate_chain_file)     \
    X(SSL_free)                               \
    X(SSL_get0_alpn_selected)                 \
    X(SSL_get_ex_data)                        \
    X(SSL_get_servername)                     \
    X(SSL_get_error)                          \
    X(SSL_is_init_finished)                   \
    X(SSL_new)                                \
    X(SSL_read)                               \
    X(SSL_select_next_proto)                  \
    X(SSL_set_SSL_CTX)                        \
    X(SSL_set_accept_state)                   \
    X(SSL_set_ex_data)                        \
    X(SSL_set_fd)                             \
    X(SSL_shutdown)                           \
    X(SSL_want)                               \
    X(SSL_write)                              \
    X(TLS_server_method)                      \
    X(X509_check_host)
LIBRARY(ssl, "libssl.so.3", FUNCTIONS);

/* OpenSSL keeps this index of a session's data for the application. */
enum { APP_DATA = 0 };

/* What differs between gRPC's listeners and HTTP's. */
struct purpose {
    const char *setting;
    const char *protocols; /* For ALPN, each after its length, and the best first. */
};

static const struct purpose for_grpc = {"tls", "\2h2"}, for_http = {"http_tls", "\2h2\10http/1.1\10http/1.0"};

static int choose_protocol(SSL *session, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *protocols)
{
    (void)session;
    int result = ssl.SSL_select_next_proto((unsigned char **)chosen, chosen_size, protocols, strlen(protocols), offered,
                                           offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int choose_certificate(SSL *session, int *alert, void *unused)
{
    (void)alert, (void)unused;
    const struct tls_certificates *certificates = ssl.SSL_get_ex_data(session, APP_DATA);
    const char *name = ssl.SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    for (size_t i = 0; name && i < certificates->count; i++) {
        SSL_CTX *context = (SSL_CTX *)certificates->contexts[i];
        if (ssl.X509_check_host(ssl.SSL_CTX_get0_certificate(context), name, 0, 0, NULL) == 1)
            return ssl.SSL_set_SSL_CTX(session, context) ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
    }
    return SSL_TLSEXT_ERR_NOACK;
}

/* By default one SSL_read goes on for as long as the peer keeps sending key updates or tickets. */
static void return_between_messages(SSL_CTX *context)
{
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_CLEAR_MODE, SSL_MODE_AUTO_RETRY, NULL);
}

bool tls_bound_reads(void *context, struct fault *fault)
{
    if (!ssl_load(fault))
        return false;
    return_between_messages(context);
    return true;
}

static void set_policy(SSL_CTX *context, const struct purpose *purpose)
{
    const long mode = SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS;
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, mode, NULL);
    return_between_messages(context);
    ssl.SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    ssl.SSL_CTX_set_alpn_select_cb(context, choose_protocol, (void *)purpose->protocols);
    /* No resuming: each connection's certificate is checked against the authorities in force. */
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    ssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    ssl.SSL_CTX_set_num_tickets(context, 0);
    /* An encrypted key is an error, and not a question on the terminal. */
    ssl.SSL_CTX_set_default_passwd_cb_userdata(context, "");
}

static bool fail(const char *setting, const char *file, struct fault *fault)
{
    unsigned long error = ssl.ERR_get_error();
    const char *reason = ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ssl.ERR_reason_error_string(error);
    return fault_set(fault, FAULT_ARGUMENT, "%s: cannot use %s: %s", setting, file, reason ? reason : "bad contents");
}

static bool load_files(SSL_CTX *context, const char *cert_file, const char *key_file, const char *client_ca_file,
                       struct fault *fault)
{
    ssl.ERR_clear_error();
    if (ssl.SSL_CTX_use_certificate_chain_file(context, cert_file) != 1)
        return fail("cert_file", cert_file, fault);
    if (ssl.SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        ssl.SSL_CTX_check_private_key(context) != 1)
        return fail("key_file", key_file, fault);
    if (!client_ca_file)
        return true;
    ssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (ssl.SSL_CTX_load_verify_file(context, client_ca_file) != 1)
        return fail("client_ca_file", client_ca_file, fault);
    return true;
}

static struct tls_context *load_context(const struct purpose *purpose, const char *cert_file, const char *key_file,
                                        const char *client_ca_file, struct fault *fault)
{
    if (!ssl_load(fault))
        return NULL;
    SSL_CTX *context = ssl.SSL_CTX_new(ssl.TLS_server_method());
    if (!context) {
        memory_fail(fault);
        return NULL;
    }
    set_policy(context, purpose);
    if (load_files(context, cert_file, key_file, client_ca_file, fault))
        return (struct tls_context *)context;
    fault_prefix(fault, "%s.", purpose->setting);
    ssl.SSL_CTX_free(context);
    return NULL;
}

struct tls_context *tls_context_load(const char *cert_file, const char *key_file, const char *client_ca_file,
                                     struct fault *fault)
{
    return load_context(&for_grpc, cert_file, key_file, client_ca_file, fault);
}

void tls_context_free(struct tls_context *context)
{
    if (context)
        ssl.SSL_CTX_free((SSL_CTX *)context);
}

bool tls_certificates_add(struct tls_certificates *certificates, const char *cert_file, const char *key_file,
                          struct fault *fault)
{
    struct tls_context **contexts = reallocarray(certificates->contexts, certificates->count + 1, sizeof(void *));
    if (!contexts)
        return memory_fail(fault);
    certificates->contexts = contexts;
    struct tls_context *context = load_context(&for_http, cert_file, key_file, NULL, fault);
    if (!context)
        return false;
    ssl.SSL_CTX_callback_ctrl((SSL_CTX *)context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB,
                              (void (*)(void))choose_certificate);
    contexts[certificates->count++] = context;
    return true;
}

void tls_certificates_free(struct tls_certificates *certificates)
{
    for (size_t i = 0; i < certificates->count; i++)
        tls_context_free(certificates->contexts[i]);
    free(certificates->contexts);
    *certificates = (struct tls_certificates){0};
}

struct tls_session *tls_session_new(struct tls_context *context, int fd)
{
    SSL *session = ssl.SSL_new((SSL_CTX *)context);
    if (!session || ssl.SSL_set_fd(session, fd) != 1) {
        ssl.SSL_free(session);
        return NULL;
    }
    ssl.SSL_set_accept_state(session);
    return (struct tls_session *)session;
}

struct tls_session *tls_session_new_by_name(struct tls_certificates *certificates, int fd)
{
    struct tls_session *session = tls_session_new(certificates->contexts[0], fd);
    if (!session || ssl.SSL_set_ex_data((SSL *)session, APP_DATA, certificates) == 1)
        return session;
    tls_session_free(session);
    return NULL;
}

void tls_session_free(struct tls_session *session)
{
    if (session)
        ssl.SSL_free((SSL *)session);
}

static ssize_t result_of(SSL *session, int count)
{
    if (count > 0)
        return count;
    int error = ssl.SSL_get_error(session, count);
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
    return -1;
}

/* Without read-ahead, OpenSSL holds no more than the record that it returns, so the socket's readiness is the truth. */
ssize_t tls_read(struct tls_session *session, uint8_t *data, size_t size)
{
    ssl.ERR_clear_error();
    return result_of((SSL *)session, ssl.SSL_read((SSL *)session, data, (int)MIN(size, INT_MAX)));
}

ssize_t tls_write(struct tls_session *session, const uint8_t *data, size_t size)
{
    ssl.ERR_clear_error();
    return result_of((SSL *)session, ssl.SSL_write((SSL *)session, data, (int)MIN(size, INT_MAX)));
}

bool tls_send_close_notify(struct tls_session *session)
{
    ssl.ERR_clear_error();
    return ssl.SSL_shutdown((SSL *)session) >= 0 || !tls_wants_write(session);
}

bool tls_wants_write(struct tls_session *session)
{
    return ssl.SSL_want((SSL *)session) == SSL_WRITING;
}

bool tls_is_established(struct tls_session *session)
{
    return ssl.SSL_is_init_finished((SSL *)session);
}

bool tls_speaks_http2(struct tls_session *session)
{
    const unsigned char *name;
    unsigned size;
    ssl.SSL_get0_alpn_selected((SSL *)session, &name, &size);
    return bytes_equal((struct bytes){name, size}, bytes_of_string("h2"));
}
