/* Streams that are cut off, and what a named instance keeps between calls. */
#include "proto/message.h"
#include "tests/worker/driver.h"

/* `drain` reads and prints until a read gives nothing, and keeps the error for `error`. `insist` traps on an error. */
static const char source[] =
    "(import \"wasi_snapshot_preview1\" \"fd_read\" (func $read (param i32 i32 i32 i32) (result i32)))"
    "(import \"wasi_snapshot_preview1\" \"fd_write\" (func $write (param i32 i32 i32 i32) (result i32)))"
    "(memory 1) (data (i32.const 0) \"\\40\\00\\00\\00\\10\\00\\00\\00\\40\")"
    "(global $error (mut i32) (i32.const -1))"
    "(func $drain (export \"drain\")"
    "  (loop $more"
    "    (global.set $error (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 12)))"
    "    (br_if 1 (global.get $error))"
    "    (if (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)) (then unreachable))"
    "    (br_if $more (i32.load (i32.const 12)))))"
    "(func (export \"insist\") (call $drain) (if (global.get $error) (then unreachable)))"
    "(func (export \"error\") (result i32) (global.get $error))";

enum { EIO_IN_WASI = 29 };

static struct outcome *start_reading(const char *function)
{
    driver_spawn("");
    notify(WORKER_START, NULL, 0, (struct bytes){0});
    load(GUEST, bytes_of_string(source));
    await(create_instance("a", 0));
    struct outcome *call = CALL(.instance = "a", .function = function, .input = "x", .streams = true);
    while (call->transcript.size == 0)
        receive();
    return call;
}

static void leave(struct outcome *call)
{
    cut_streams(call);
    notify(WORKER_ABANDON, call, 0, (struct bytes){0});
}

static void a_call_whose_stdin_was_cut_off_fails_and_its_instance_goes_on(void **state)
{
    (void)state;
    struct outcome *call = start_reading("drain");
    send_stdin(call, bytes_of_string("more"));
    leave(call);
    expect_failure(call, FAULT_CANCELLED, "stdin was cut off");
    assert_int_equal(expect_i32(CALL(.instance = "a", .function = "error")), EIO_IN_WASI);
}

static void a_guest_that_dies_of_it_counts_as_cancelled_too(void **state)
{
    (void)state;
    struct outcome *call = start_reading("insist");
    leave(call);
    expect_failure(call, FAULT_CANCELLED, "stdin was cut off, and then: unreachable");
    expect_failure(CALL(.instance = "a", .function = "error"), FAULT_PRECONDITION, "stdin was cut off");
}

static void stdin_that_had_ended_stays_whole_when_the_client_leaves(void **state)
{
    (void)state;
    struct outcome *call = start_reading("insist");
    static const uint8_t data[STREAM_WINDOW + KIB];
    call->holds_output = true;
    send_stdin(call, (struct bytes){data, sizeof data});
    end_stdin(call);
    leave(call);
    expect_response(call);
    assert_int_equal(expect_i32(CALL(.instance = "a", .function = "error")), 0);
}

static void a_stream_to_a_service_that_the_worker_lacks_is_refused(void **state)
{
    (void)state;
    struct outcome *call = start_reading("drain");
    struct stream extra;
    assert_true(stream_open(&extra, call->stdio.hooks, &call->streams, 1, bytes_of_string("head")));
    assert_int_equal(stream_write(&extra, bytes_of_string("body")), 4);
    while (extra.input == STREAM_FLOWING)
        receive();
    assert_true(extra.input == STREAM_CUT && extra.cause == FAULT_NOT_FOUND);
    end_stdin(call);
    expect_response(call);
}

static void stdin_beyond_the_tenants_memory_fails_its_call(void **state)
{
    (void)state;
    driver_start("memory=16MiB,threads=1,timeout=none");
    await(create_instance("a", 0));
    struct outcome *spinning = await_start(CALL(.instance = "a", .function = "spin")), *last = NULL;
    static const uint8_t data[STREAM_WINDOW];
    for (size_t sent = 0; sent <= 16 * MIB && !(last && last->is_answered); sent += sizeof data) {
        last = CALL(.instance = "a", .function = "echo", .streams = true);
        send_stdin(last, (struct bytes){data, sizeof data});
        end_stdin(last);
    }
    expect_failure(last, FAULT_OUT_OF_MEMORY, "waiting requests and output");
    notify(WORKER_CANCEL, spinning, 0, (struct bytes){0});
    await(spinning);
}

static void a_named_instance_keeps_the_arguments_and_environment_that_it_was_made_with(void **state)
{
    (void)state;
    driver_start("");
    static const char before[] = "A=1", after[] = "A=2", expected[] = "guest\0one\0A=1";
    notify(WORKER_ENVIRONMENT, NULL, 0, (struct bytes){(const uint8_t *)before, sizeof before});
    Tenure__V1__CreateInstanceRequest message = TENURE__V1__CREATE_INSTANCE_REQUEST__INIT;
    message.name = "a";
    message.argv = (char *[]){"one"};
    message.n_argv = 1;
    await(request(WORKER_CREATE_INSTANCE, GUEST, &message));
    notify(WORKER_ENVIRONMENT, NULL, 0, (struct bytes){(const uint8_t *)after, sizeof after});
    ProtobufCBinaryData seen = expect_response(CALL(.instance = "a", .function = "strings"))->stdout;
    assert_int_equal(seen.len, sizeof expected);
    assert_memory_equal(seen.data, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(a_call_whose_stdin_was_cut_off_fails_and_its_instance_goes_on),
        WORKER_TEST(a_guest_that_dies_of_it_counts_as_cancelled_too),
        WORKER_TEST(stdin_that_had_ended_stays_whole_when_the_client_leaves),
        WORKER_TEST(a_stream_to_a_service_that_the_worker_lacks_is_refused),
        WORKER_TEST(stdin_beyond_the_tenants_memory_fails_its_call),
        WORKER_TEST(a_named_instance_keeps_the_arguments_and_environment_that_it_was_made_with),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
