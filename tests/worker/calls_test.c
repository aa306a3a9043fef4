/* Calls of fresh instances: values, output, failures, modules and start-up. */
#include "proto/message.h"
#include "tests/worker/driver.h"

#include <math.h>

#define VECTOR_TEXT "000102030405060708090a0b0c0d0e0f"

static void each_call_gets_a_fresh_instance(void **state)
{
    (void)state;
    driver_start("");
    for (int i = 0; i < 3; i++)
        assert_int_equal(expect_i32(CALL(.function = "next")), 1);
}

static void what_instantiating_prints_goes_to_stderr(void **state)
{
    (void)state;
    driver_start("");
    const Tenure__V1__ExecuteResponse *response = expect_response(CALL(.function = ""));
    assert_bytes(bytes_of_field(response->stdout), "outout");
    assert_bytes(bytes_of_field(response->stderr), "initerr");
    assert_string_equal(response->digest, "digest");
    assert_true(response->usage->cpu_ns > 0);

    response = expect_response(CALL(.function = "_initialize"));
    assert_bytes(bytes_of_field(response->stdout), "init");
    assert_bytes(bytes_of_field(response->stderr), "");
}

static void literals_take_the_types_of_their_parameters(void **state)
{
    (void)state;
    driver_start("");
    Tenure__V1__Value **results =
        expect_response(CALL(.function = "mirror",
                             .arguments = {"4294967295", "-0x8000000000000000", "1.5", "-inf", VECTOR_TEXT, "text"}))
            ->results;
    assert_int_equal(results[0]->i32, -1);
    assert_int_equal(results[1]->i64, INT64_MIN);
    assert_true(results[2]->f32 == 1.5F && results[3]->f64 == -INFINITY);
    assert_memory_equal(results[4]->v128.data, "\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17", 16);
    assert_bytes(bytes_of_field(results[5]->data), "text");

    results =
        expect_response(CALL(.function = "mirror", .arguments = {"010", "0", "0", "0", VECTOR_TEXT, "null"}))->results;
    assert_int_equal(results[0]->i32, 10);
    assert_int_equal(results[5]->kind_case, TENURE__V1__VALUE__KIND_NULL);
}

static struct outcome *mirror(Tenure__V1__Value *const *arguments, size_t count)
{
    Tenure__V1__ExecuteRequest message = TENURE__V1__EXECUTE_REQUEST__INIT;
    message.module = "guest";
    message.function = "mirror";
    message.args = (Tenure__V1__Value **)arguments;
    message.n_args = count;
    return request(WORKER_EXECUTE, GUEST, &message);
}

static void every_kind_of_value_comes_back_as_it_went(void **state)
{
    (void)state;
    driver_start("");
    Tenure__V1__Value *values[6];
    struct arena arena = arena_open(NULL);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        tenure__v1__value__init(values[i] = ARENA_NEW(&arena, Tenure__V1__Value));
        values[i]->kind_case = TENURE__V1__VALUE__KIND_I32 + i;
    }
    values[0]->i32 = INT32_MIN;
    values[1]->i64 = INT64_MAX;
    values[2]->f32 = -0.0F;
    values[3]->f64 = nan("7");
    values[4]->v128 = field_of_bytes(bytes_of_string("sixteen bytes..."));
    values[5]->data = (ProtobufCBinaryData){3, (uint8_t *)"\0\xff\0"};
    Tenure__V1__Value **results = expect_response(mirror(values, 6))->results;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        uint8_t sent[32] = {0}, received[32] = {0};
        tenure__v1__value__pack(values[i], sent);
        tenure__v1__value__pack(results[i], received);
        assert_memory_equal(sent, received, sizeof sent);
    }

    values[4]->v128.len = 15;
    expect_failure(mirror(values, 6), FAULT_ARGUMENT, "argument 5 of mirror must be v128, not a v128 of 15 bytes");
    values[0] = values[1];
    expect_failure(mirror(values, 6), FAULT_ARGUMENT, "argument 1 of mirror must be i32, not i64");
    arena_close(&arena);
}

static void wrong_arguments_are_named(void **state)
{
    (void)state;
    driver_start("");
    expect_failure(CALL(.function = "add", .arguments = {"1"}), FAULT_ARGUMENT,
                   "add takes 2 arguments, not 1: its type is (i32, i32) -> (i32)");
    static const char *const bad[] = {"", "x", "1.5", "4294967296", "-2147483649", " 1", "1 ", "--1", "0x", "null"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_failure(CALL(.function = "add", .arguments = {"1", bad[i]}), FAULT_ARGUMENT,
                       "argument 2 of add must be i32");
    expect_failure(CALL(.function = "mirror", .arguments = {"0", "0", "1e39", "0", VECTOR_TEXT, ""}), FAULT_ARGUMENT,
                   "argument 3 of mirror must be f32, not \"1e39\"");
    expect_failure(CALL(.function = "absent"), FAULT_NOT_FOUND, "absent");
    expect_failure(CALL(.function = "node"), FAULT_ARGUMENT, "result 1 is a reference that no Value can hold");
    expect_failure(request(WORKER_EXECUTE, GUEST, NULL), FAULT_ARGUMENT, "either a module or an instance");
}

static void a_request_adds_to_the_tenants_environment(void **state)
{
    (void)state;
    driver_start("");
    static const char environment[] = "A=1\0AB=2", expected[] = "guest\0one\0\0A=1\0AB=2\0ABC=x=y";
    notify(WORKER_ENVIRONMENT, NULL, 0, (struct bytes){(const uint8_t *)environment, sizeof environment});
    Tenure__V1__ExecuteRequest__EnvEntry entry = TENURE__V1__EXECUTE_REQUEST__ENV_ENTRY__INIT;
    entry.key = "ABC";
    entry.value = "x=y";
    Tenure__V1__ExecuteRequest message = TENURE__V1__EXECUTE_REQUEST__INIT;
    message.module = "guest";
    message.function = "strings";
    message.argv = (char *[]){"one", ""};
    message.n_argv = 2;
    message.env = (Tenure__V1__ExecuteRequest__EnvEntry *[]){&entry};
    message.n_env = 1;
    ProtobufCBinaryData seen = expect_response(request(WORKER_EXECUTE, GUEST, &message))->stdout;
    assert_int_equal(seen.len, sizeof expected);
    assert_memory_equal(seen.data, expected, sizeof expected);

    assert_memory_equal(expect_response(CALL(.function = "strings"))->stdout.data, "guest\0A=1\0AB=2", 15);
    entry.key = "AB";
    expect_failure(request(WORKER_EXECUTE, GUEST, &message), FAULT_ARGUMENT, "AB is a variable of the tenant");
    entry.key = "A=B";
    expect_failure(request(WORKER_EXECUTE, GUEST, &message), FAULT_ARGUMENT, "\"A=B\"");
}

static void a_failure_has_its_backtrace_and_stderr(void **state)
{
    (void)state;
    driver_start("");
    const Tenure__V1__Fault *details = expect_failure(CALL(.function = "trap"), FAULT_TRAP, "unreachable");
    assert_string_equal(details->kind, "trap");
    assert_int_equal(details->n_backtrace, 2);
    assert_string_equal(details->backtrace[0]->function, "crash");
    assert_string_equal(details->backtrace[1]->function, "trap");
    assert_bytes(bytes_of_field(details->stderr), "initerr");
}

static void only_an_exit_code_other_than_0_is_a_failure(void **state)
{
    (void)state;
    driver_start("");
    assert_int_equal(expect_response(CALL(.function = "exit", .arguments = {"0"}))->n_results, 0);
    assert_int_equal(expect_failure(CALL(.function = "exit", .arguments = {"3"}), FAULT_EXIT, "3")->exit_code, 3);
}

static void a_failure_has_the_stdout_that_no_stream_has_carried(void **state)
{
    (void)state;
    driver_start("");
    assert_bytes(bytes_of_field(expect_failure(CALL(.function = "trap"), FAULT_TRAP, "")->stdout), "outout");
    assert_int_equal(expect_failure(CALL(.function = "trap", .streams = true), FAULT_TRAP, "")->stdout.len, 0);
}

static void a_runaway_call_ends_alone(void **state)
{
    (void)state;
    driver_start("memory=24MiB");
    expect_failure(CALL(.function = "recurse"), FAULT_STACK_OVERFLOW, "call stack exhausted");
    expect_failure(CALL(.function = "hog"), FAULT_OUT_OF_MEMORY, "`memory`");
    assert_int_equal(expect_i32(CALL(.function = "add", .arguments = {"2", "3"})), 5);
    assert_true(driver.gc_events > 0);
}

static void calls_beside_one_that_exhausts_memory_go_on(void **state)
{
    (void)state;
    driver_start("memory=24MiB,timeout=none");
    await(create_instance("a", 0));
    for (int round = 0; round < 5; round++) {
        struct outcome *hog = CALL(.function = "hog");
        while (!hog->is_answered) {
            expect_response(CALL(.function = "keep", .arguments = {"20"}));
            expect_response(CALL(.instance = "a", .function = "zeros", .arguments = {"1000"}));
        }
        expect_failure(hog, FAULT_OUT_OF_MEMORY, "`memory`");
    }
}

static void output_may_reach_its_limit_but_not_pass_it(void **state)
{
    (void)state;
    driver_start("max_output=8196");
    assert_int_equal(expect_response(CALL(.function = "flood", .arguments = {"8"}))->stdout.len, 8192);
    expect_response(CALL(.function = "zeros", .arguments = {"8192"}));
    driver_configure("max_output=8195");
    expect_failure(CALL(.function = "flood", .arguments = {"8"}), FAULT_LIMIT, "`max_output` of 8195");
    expect_failure(CALL(.function = "flood", .arguments = {"0"}), FAULT_LIMIT, "`max_output`");
    expect_failure(CALL(.function = "zeros", .arguments = {"8192"}), FAULT_LIMIT, "`max_output`");
}

static void calls_wait_for_their_module_and_outlast_its_drop(void **state)
{
    (void)state;
    driver_spawn("");
    notify(WORKER_START, NULL, 0, (struct bytes){0});
    struct buffer source = {0};
    buffer_printf(&source, "%*s%s", 1 << 20, "", guest_source);
    load(GUEST, buffer_bytes(&source));
    buffer_free(&source);
    struct outcome *early = CALL(.function = "next");
    notify(WORKER_DROP, NULL, GUEST, (struct bytes){0});
    expect_failure(CALL(.function = "next"), FAULT_UNAVAILABLE, "could not be loaded");
    assert_int_equal(expect_i32(early), 1);
}

static void a_module_that_fails_to_load_fails_its_calls_and_can_be_sent_again(void **state)
{
    (void)state;
    driver_spawn("");
    notify(WORKER_START, NULL, 0, (struct bytes){0});
    struct outcome *loading = load(GUEST, bytes_of_string("(module (import \"host\" \"thing\" (func)))"));
    expect_failure(CALL(.function = "next"), FAULT_UNLINKABLE, "cannot load the module \"guest\"");
    expect_failure(loading, FAULT_UNLINKABLE, "thing");
    expect_failure(load(2, bytes_of_string("(func (export \"_initialize\") (param i32))")), FAULT_INVALID,
                   "_initialize must have no parameters");
    load(GUEST, bytes_of_string(guest_source));
    assert_int_equal(expect_i32(CALL(.function = "next")), 1);
}

static void a_missing_plugin_keeps_the_worker_from_starting(void **state)
{
    (void)state;
    driver_spawn("");
    notify(WORKER_PLUGIN, NULL, 0, bytes_of_string("/nonexistent/plugin.so"));
    expect_failure(driver.outcomes, FAULT_PRECONDITION, "cannot load the plug-in /nonexistent/plugin.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(each_call_gets_a_fresh_instance),
        WORKER_TEST(what_instantiating_prints_goes_to_stderr),
        WORKER_TEST(literals_take_the_types_of_their_parameters),
        WORKER_TEST(every_kind_of_value_comes_back_as_it_went),
        WORKER_TEST(wrong_arguments_are_named),
        WORKER_TEST(a_request_adds_to_the_tenants_environment),
        WORKER_TEST(a_failure_has_its_backtrace_and_stderr),
        WORKER_TEST(only_an_exit_code_other_than_0_is_a_failure),
        WORKER_TEST(a_failure_has_the_stdout_that_no_stream_has_carried),
        WORKER_TEST(a_runaway_call_ends_alone),
        WORKER_TEST(calls_beside_one_that_exhausts_memory_go_on),
        WORKER_TEST(output_may_reach_its_limit_but_not_pass_it),
        WORKER_TEST(calls_wait_for_their_module_and_outlast_its_drop),
        WORKER_TEST(a_module_that_fails_to_load_fails_its_calls_and_can_be_sent_again),
        WORKER_TEST(a_missing_plugin_keeps_the_worker_from_starting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
