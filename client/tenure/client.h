/* The C client of Tenure. Build with `pkg-config --cflags --libs tenure`.
 *
 * Methods are named as in vm.proto and admin.proto, such as "Execute", and take their protobuf-c messages. Every
 * function blocks unless it says otherwise. A client and its streams belong to one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tenure/v1/admin.pb-c.h>
#include <tenure/v1/vm.pb-c.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tenure_security {
    TENURE_SECURITY_AUTO, /* TLS beyond loopback, and over TCP whenever a certificate file is given. */
    TENURE_SECURITY_TLS,
    TENURE_SECURITY_PLAINTEXT,
};

/* Any field may be left zero. The client keeps its own copies of the strings. */
struct tenure_options {
    const char *address; /* unix:PATH or HOST:PORT. Default: this user's daemon, else the system's. */
    const char *tenant;
    const char *token;
    enum tenure_security security;
    const char *ca_file;              /* Default: the system's authorities. */
    const char *cert_file, *key_file; /* For a daemon that asks for a client certificate. */
    const char *server_name;          /* What the daemon's certificate must name. Default: the address's host. */
    uint32_t connect_timeout_ms;      /* Default: 10 seconds. */
};

/* How a call ended. Zero it before its first use, and clear it after its last. */
struct tenure_status {
    int code;                 /* A gRPC status code; 0 is success. */
    char message[4096];       /* May hold a guest's text: escape it before showing it. */
    Tenure__V1__Fault *fault; /* The kind, backtrace and exit code, or NULL. */
};

void tenure_status_clear(struct tenure_status *status);
/* Such as "NOT_FOUND". */
const char *tenure_status_name(const struct tenure_status *status);

/* Both give NULL on failure. A client that was given an address connects again when it finds its connection closed
 * before a call; it never repeats a call. */
struct tenure_client *tenure_connect(const struct tenure_options *options, struct tenure_status *status);
/* Takes over a connected socket, even on failure, and speaks plaintext on it. */
struct tenure_client *tenure_adopt(int fd, const struct tenure_options *options, struct tenure_status *status);
/* Close its streams first. Takes NULL. */
void tenure_disconnect(struct tenure_client *client);

/* Calls a method that has one reply. Returns it, for tenure_free, or NULL. A `timeout_ms` of 0 sets no deadline. */
void *tenure_call(struct tenure_client *client, const char *method, const ProtobufCMessage *request,
                  uint64_t timeout_ms, struct tenure_status *status);
/* Frees a reply. Takes NULL. */
void tenure_free(void *reply);

/* Starts a call of any method. Its deadline covers all that follows. Returns NULL on failure. */
struct tenure_stream *tenure_stream_open(struct tenure_client *client, const char *method, uint64_t timeout_ms,
                                         struct tenure_status *status);
/* Queues a request without blocking. Returns false once the call has ended; tenure_stream_close says why. */
bool tenure_stream_send(struct tenure_stream *stream, const ProtobufCMessage *request);
/* Says that no more requests follow, without blocking. */
void tenure_stream_end_requests(struct tenure_stream *stream);

enum tenure_readiness {
    TENURE_READY_TO_RECEIVE, /* tenure_stream_receive will not block. */
    TENURE_READY_TO_SEND,    /* All requests have left, and `input`, unless it is -1, can be read. */
};

/* Waits until either holds. Sending only when told to keeps memory bounded, and cannot deadlock against replies. */
enum tenure_readiness tenure_stream_wait(struct tenure_stream *stream, int input);
/* Returns the next reply, for tenure_free, or NULL once the call has ended. */
void *tenure_stream_receive(struct tenure_stream *stream);
/* Cancels the call unless it has ended, frees the stream, and returns whether the call succeeded. */
bool tenure_stream_close(struct tenure_stream *stream, struct tenure_status *status);

#ifdef __cplusplus
}
#endif
