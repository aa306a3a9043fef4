/* Plays the daemon's part towards one real, sandboxed worker. Whatever goes wrong fails the test. */
#pragma once

#include "config/settings.h"
#include "daemon/supervisor/template.h"
#include "proto/stream.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "proto/worker_shared.h"

#include <setjmp.h>

#include <cmocka.h>

/* The id under which driver_start loads `guest_source`. */
enum { GUEST = 1 };
extern const char guest_source[];

/* All that the worker has said about one request. It lasts until the end of the test. */
struct outcome {
    uint64_t request;
    bool is_answered;
    enum fault_kind kind;
    char message[FAULT_MESSAGE_SIZE];
    struct buffer body;       /* The response, or the Fault. */
    struct buffer transcript; /* Of a stream: stdout as it is, and each piece of stderr in brackets. */
    struct stream_set streams;
    struct stream stdio, errors, files;
    size_t output_bytes;
    bool holds_output; /* Until release_output, no output is consumed. */
    void *decoded;
    struct outcome *next;
};

struct driver {
    struct template_process template;
    struct settings settings;
    struct worker_shared *shared;
    int socket;
    struct buffer input;
    struct stream_set streams; /* Of the worker as a whole. */
    struct outcome *outcomes;
    uint64_t last_request;
    unsigned gc_events, naps;
};

extern struct driver driver;

/* `settings` is a list such as "threads=1,timeout=50ms". */
void driver_spawn(const char *settings);
/* Spawns, starts and loads the guest. */
void driver_start(const char *settings);
void driver_configure(const char *settings);
int driver_teardown(void **state);

#define WORKER_TEST(test) cmocka_unit_test_teardown(test, driver_teardown)

void notify(enum worker_message_type type, const struct outcome *about, uint64_t subject, struct bytes body);
struct outcome *request(enum worker_message_type type, uint64_t module, const void *message);
struct outcome *load(uint64_t id, struct bytes source);
struct outcome *load_with_files(uint64_t id, struct bytes source, struct bytes files);

/* For a call that streams. Sending takes in messages for as long as it has to wait for credit. */
void send_stdin(struct outcome *call, struct bytes bytes);
void end_stdin(struct outcome *call);
/* What the daemon does to the streams of a call whose client has left. */
void cut_streams(struct outcome *call);
void release_output(struct outcome *call);

/* Takes in one more message. */
void receive(void);
struct outcome *await(struct outcome *outcome);
struct outcome *await_start(struct outcome *outcome);
/* A millisecond. A test that keeps napping fails. */
void nap(void);

/* These wait for the answer. */
void *expect_reply(struct outcome *outcome, const ProtobufCMessageDescriptor *type);
const Tenure__V1__ExecuteResponse *expect_response(struct outcome *outcome);
int32_t expect_i32(struct outcome *outcome);
const Tenure__V1__Fault *expect_failure(struct outcome *outcome, enum fault_kind kind, const char *part_of_message);

void assert_bytes(struct bytes actual, const char *expected);

/* A call of the guest. Without an instance, it gets a fresh one. */
struct call_options {
    const char *instance, *function;
    const char *arguments[6]; /* Literals. */
    const char *input;
    bool streams;
};

struct outcome *start_call(struct call_options options);
#define CALL(...) start_call((struct call_options){__VA_ARGS__})

struct outcome *create_instance(const char *name, uint64_t idle_timeout_ms);
struct outcome *delete_instance(const char *name);
const Tenure__V1__ListInstancesResponse *list_instances(void);
