/* A TLS peer cannot keep the daemon's one loop to itself. */
#include "daemon/io/tls.h"
#include "daemon/io/transport.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

enum { KEY_UPDATES = 50, MOST_STEPS = 4 * KEY_UPDATES };

struct pair {
    int client_fd, server_fd;
    SSL *client;
    struct tls_session *server;
};

static void write_key_and_certificate(FILE *file)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 0);
    assert_true(X509_set_pubkey(certificate, key));
    assert_true(X509_sign(certificate, key, EVP_sha256()));
    assert_true(PEM_write_X509(file, certificate));
    assert_true(PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static struct tls_session *open_server(int fd)
{
    char path[] = "/tmp/tenure-tls-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    write_key_and_certificate(file);
    fclose(file);
    struct fault fault;
    struct tls_context *context = tls_context_load(path, path, NULL, &fault);
    unlink(path);
    assert_non_null(context);
    struct tls_session *session = tls_session_new(context, fd);
    tls_context_free(context);
    return session;
}

static struct pair open_pair(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    struct pair pair = {ends[0], ends[1], SSL_new(context), open_server(ends[1])};
    SSL_CTX_free(context);
    SSL_set_fd(pair.client, pair.client_fd);
    SSL_set_connect_state(pair.client);
    return pair;
}

static void close_client(struct pair pair)
{
    SSL_free(pair.client);
    close(pair.client_fd);
}

static void a_read_returns_after_each_key_update(void **state)
{
    (void)state;
    static uint8_t data[16 * KIB];
    struct pair pair = open_pair();
    for (int step = 0; step < MOST_STEPS && !tls_is_established(pair.server); step++) {
        SSL_do_handshake(pair.client);
        tls_read(pair.server, data, sizeof data);
    }
    for (int i = 0; i < KEY_UPDATES; i++) {
        assert_int_equal(SSL_key_update(pair.client, SSL_KEY_UPDATE_NOT_REQUESTED), 1);
        assert_int_equal(SSL_do_handshake(pair.client), 1);
    }
    assert_int_equal(SSL_write(pair.client, "x", 1), 1);
    for (int i = 0; i < KEY_UPDATES; i++) {
        assert_int_equal(tls_read(pair.server, data, sizeof data), -1);
        assert_int_equal(errno, EAGAIN);
    }
    assert_int_equal(tls_read(pair.server, data, sizeof data), 1);
    tls_session_free(pair.server);
    close(pair.server_fd);
    close_client(pair);
}

static void ignore_closing(struct transport *transport)
{
    (void)transport;
}

/* A peer gets there at any time, by sending half of a handshake's message. The socket is writable throughout. */
static void output_that_waits_for_the_peer_lets_the_loop_sleep(void **state)
{
    (void)state;
    static const struct transport_hooks hooks = {.closed = ignore_closing};
    struct pair pair = open_pair();
    struct loop loop;
    struct transport transport;
    struct fault fault;
    assert_true(loop_open(&loop, &fault));
    assert_true(transport_open(&transport, &loop, pair.server_fd, pair.server, &hooks));
    buffer_append_byte(&transport.out, 'x');
    transport_flush_soon(&transport);
    uv_run(&loop.uv, UV_RUN_NOWAIT);
    assert_int_equal(transport.events, UV_READABLE);

    char received = 0;
    for (int step = 0; step < MOST_STEPS && SSL_read(pair.client, &received, 1) != 1; step++)
        uv_run(&loop.uv, UV_RUN_NOWAIT);
    assert_int_equal(received, 'x');
    transport_close(&transport);
    loop_close(&loop);
    close_client(pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_returns_after_each_key_update),
        cmocka_unit_test(output_that_waits_for_the_peer_lets_the_loop_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
