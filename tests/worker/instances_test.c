/* The rules for named instances. */
#include "proto/message.h"
#include "tests/worker/driver.h"

static const Tenure__V1__CreateInstanceResponse *expect_created(const char *name)
{
    return expect_reply(create_instance(name, 0), &tenure__v1__create_instance_response__descriptor);
}

static struct outcome *next(const char *instance)
{
    return CALL(.instance = instance, .function = "next");
}

/* A call that holds its instance until its stdin ends. */
static struct outcome *block(const char *instance)
{
    return await_start(CALL(.instance = instance, .function = "echo", .streams = true));
}

static void calls_share_state_in_order_of_arrival(void **state)
{
    (void)state;
    driver_start("threads=4");
    create_instance("a", 0);
    create_instance("b", 0);
    struct outcome *calls[400];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        calls[i] = next(i % 2 ? "a" : "b");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_int_equal(expect_i32(calls[i]), i / 2 + 1);
    assert_int_equal(list_instances()->instances[0]->calls, 200);
    assert_int_equal(driver.shared->instances, 2);
}

static void an_exception_or_a_wrong_argument_leaves_the_instance_going(void **state)
{
    (void)state;
    driver_start("");
    assert_bytes(bytes_of_field(expect_created("a")->stderr), "init");
    expect_failure(CALL(.instance = "a", .function = "throw"), FAULT_EXCEPTION, "");
    expect_failure(CALL(.instance = "a", .function = "add", .arguments = {"x", "1"}), FAULT_ARGUMENT, "argument 1");
    assert_int_equal(expect_i32(next("a")), 2);
}

static void a_half_finished_call_stops_the_instance_and_says_why(void **state)
{
    (void)state;
    static const struct {
        const char *function, *argument, *settings, *reason;
    } cases[] = {
        {"trap", NULL, "", "trap in trap: unreachable"},
        {"recurse", NULL, "", "stack_overflow in recurse"},
        {"exit", "0", "", "exit in exit: exited with code 0"},
        {"exit", "7", "", "exited with code 7"},
        {"hog", NULL, "", "out_of_memory in hog"},
        {"flood", "0", "", "`max_output`"},
        {"spin", NULL, "timeout=20ms", "deadline in spin: it took longer than the `timeout` of 20ms"},
    };
    driver_start("memory=24MiB");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_created("a");
        driver_configure(cases[i].settings);
        CALL(.instance = "a", .function = cases[i].function, .arguments = {cases[i].argument});
        expect_failure(next("a"), FAULT_PRECONDITION, cases[i].reason);
        expect_failure(next("a"), FAULT_PRECONDITION, "the instance \"a\" was stopped");
        assert_non_null(strstr(list_instances()->instances[0]->stopped, cases[i].reason));
        assert_int_equal(await(delete_instance("a"))->kind, FAULT_NONE);
    }
}

static void when_a_client_leaves_only_its_waiting_calls_are_dropped(void **state)
{
    (void)state;
    driver_start("");
    expect_created("a");
    struct outcome *begun = block("a"), *waiting = next("a"), *last = next("a");
    notify(WORKER_ABANDON, waiting, 0, (struct bytes){0});
    expect_failure(waiting, FAULT_CANCELLED, "the client has left");
    assert_false(driver.shared->begun[worker_slot(waiting->request)]);
    notify(WORKER_ABANDON, begun, 0, (struct bytes){0});
    end_stdin(begun);
    assert_int_equal(expect_i32(begun), 1);
    assert_int_equal(expect_i32(last), 2);
}

static void an_operators_cancel_stops_the_instance(void **state)
{
    (void)state;
    driver_start("");
    expect_created("a");
    struct outcome *begun = block("a");
    notify(WORKER_CANCEL, begun, 0, (struct bytes){0});
    expect_failure(begun, FAULT_CANCELLED, "an operator cancelled");
    expect_failure(next("a"), FAULT_PRECONDITION, "cancelled in echo");
}

static void deleting_ends_running_and_waiting_calls_and_frees_the_name(void **state)
{
    (void)state;
    driver_start("");
    expect_created("a");
    struct outcome *running = await_start(CALL(.instance = "a", .function = "spin")), *waiting = next("a");
    struct outcome *deletion = delete_instance("a");
    expect_created("a");
    expect_failure(running, FAULT_NOT_FOUND, "the instance was deleted");
    expect_failure(waiting, FAULT_NOT_FOUND, "the instance was deleted");
    assert_int_equal(await(deletion)->kind, FAULT_NONE);
    assert_int_equal(expect_i32(next("a")), 1);
    expect_failure(delete_instance("b"), FAULT_NOT_FOUND, "no instance \"b\"");
}

static void an_id_reaches_only_the_instance_that_it_was_made_for(void **state)
{
    (void)state;
    driver_start("");
    Tenure__V1__ExecuteRequest message = TENURE__V1__EXECUTE_REQUEST__INIT;
    message.instance = "a";
    message.function = "next";
    message.instance_id = expect_created("a")->instance_id;
    assert_int_equal(expect_i32(request(WORKER_EXECUTE, 0, &message)), 1);
    delete_instance("a");
    expect_created("a");
    expect_failure(request(WORKER_EXECUTE, 0, &message), FAULT_NOT_FOUND, "instance_id");
}

static void creation_is_refused_for_a_bad_name_a_taken_one_or_too_many(void **state)
{
    (void)state;
    driver_start("max_instances=2");
    expect_created("a");
    expect_failure(create_instance("a", 0), FAULT_ALREADY_EXISTS, "\"a\"");
    expect_failure(create_instance("a/b", 0), FAULT_ARGUMENT, "instance");
    expect_created("b");
    expect_failure(create_instance("c", 0), FAULT_LIMIT, "`max_instances` of 2");
}

static void a_failed_creation_leaves_nothing(void **state)
{
    (void)state;
    driver_start("");
    notify(WORKER_DROP, NULL, GUEST, (struct bytes){0});
    await(load(GUEST, bytes_of_string("(func $start (loop (br 0))) (start $start)")));
    driver_configure("timeout=20ms");
    struct outcome *creation = create_instance("a", 0);
    expect_failure(next("a"), FAULT_NOT_FOUND, "no instance \"a\"");
    expect_failure(creation, FAULT_DEADLINE, "`timeout`");
    assert_int_equal(list_instances()->n_instances, 0);
    assert_int_equal(driver.shared->instances, 0);
}

static void an_instance_keeps_the_code_of_a_dropped_module(void **state)
{
    (void)state;
    driver_start("");
    expect_created("a");
    notify(WORKER_DROP, NULL, GUEST, (struct bytes){0});
    await(request(WORKER_COLLECT, 0, NULL));
    assert_int_equal(expect_i32(next("a")), 1);
}

static void an_idle_instance_expires_but_a_busy_one_does_not(void **state)
{
    (void)state;
    driver_start("");
    create_instance("busy", 300);
    struct outcome *busy = block("busy");
    await(create_instance("idle", 301));
    while (driver.shared->instances > 1)
        nap();
    assert_string_equal(list_instances()->instances[0]->name, "busy");
    end_stdin(busy);
    assert_int_equal(expect_i32(busy), 1);
    while (driver.shared->instances > 0)
        nap();
    expect_failure(next("busy"), FAULT_NOT_FOUND, "no instance");
}

static void an_idle_instance_loses_its_code_but_not_its_state(void **state)
{
    (void)state;
    driver_start("jit.idle_discard=1ms");
    uint64_t stubs_only = driver.shared->counters.code_bytes;
    expect_created("a");
    assert_int_equal(expect_i32(next("a")), 1);
    while (driver.shared->counters.code_bytes > stubs_only)
        nap();
    assert_int_equal(expect_i32(next("a")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(calls_share_state_in_order_of_arrival),
        WORKER_TEST(an_exception_or_a_wrong_argument_leaves_the_instance_going),
        WORKER_TEST(a_half_finished_call_stops_the_instance_and_says_why),
        WORKER_TEST(when_a_client_leaves_only_its_waiting_calls_are_dropped),
        WORKER_TEST(an_operators_cancel_stops_the_instance),
        WORKER_TEST(deleting_ends_running_and_waiting_calls_and_frees_the_name),
        WORKER_TEST(an_id_reaches_only_the_instance_that_it_was_made_for),
        WORKER_TEST(creation_is_refused_for_a_bad_name_a_taken_one_or_too_many),
        WORKER_TEST(a_failed_creation_leaves_nothing),
        WORKER_TEST(an_instance_keeps_the_code_of_a_dropped_module),
        WORKER_TEST(an_idle_instance_expires_but_a_busy_one_does_not),
        WORKER_TEST(an_idle_instance_loses_its_code_but_not_its_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
