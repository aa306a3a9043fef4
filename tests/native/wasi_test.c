/* WASI's functions, called through a module that imports and exports all of them. */
#include "runtime/exec/instance.h"
#include "runtime/imports/registry.h"
#include "runtime/native/wasi_abi.h"
#include "tests/support/guest.h"

#include <stdlib.h>

enum { MEMORY_SIZE = 65536, VECTORS = 16, RESULT = 64, DATA = 128, SUBSCRIPTIONS = 1024, EVENTS = 2048 };

static struct world {
    struct wasi wasi;
    struct guest *guest;
    uint8_t *memory;
    struct buffer output;
    struct bytes input;
    bool input_has_ended;
    int64_t awaited; /* The deadline of the last wait. */
} world;

static bool pipe_write(struct wasi *wasi, int stream, struct bytes bytes)
{
    (void)wasi;
    if (world.output.size < KIB)
        buffer_printf(&world.output, "%d:%.*s ", stream, (int)bytes.size, (const char *)bytes.data);
    return true;
}

static size_t pipe_read(struct wasi *wasi, uint8_t *to, size_t size)
{
    (void)wasi;
    size = MIN(size, world.input.size);
    memcpy(to, world.input.data, size);
    world.input = (struct bytes){world.input.data + size, world.input.size - size};
    return size;
}

static struct wasi_input pipe_peek(struct wasi *wasi)
{
    (void)wasi;
    return (struct wasi_input){world.input.size, world.input_has_ended};
}

/* A wait for input ends stdin, and any other is cut short. */
static bool pipe_wait(struct wasi *wasi, int64_t deadline, bool for_input)
{
    (void)wasi;
    world.awaited = deadline;
    world.input_has_ended |= for_input;
    return for_input;
}

static void import_and_export(struct buffer *imports, const struct host_function *function)
{
    buffer_printf(imports, "(func (export \"%s\") (import \"%s\" \"%s\") (param", function->name, function->module,
                  function->name);
    for (const char *letter = function->signature; *letter; letter++)
        buffer_printf(imports, "%s", *letter == ':' ? ") (result" : *letter == 'I' ? " i64" : " i32");
    buffer_printf(imports, "))\n");
}

static void start(const char *input)
{
    static const struct wasi_pipes pipes = {pipe_write, pipe_read, pipe_peek, pipe_wait};
    struct buffer source = {0};
    for (size_t i = 0; i < wasi_library.count; i++)
        import_and_export(&source, &wasi_library.functions[i]);
    buffer_printf(&source, "(memory 1)");
    world = (struct world){
        .wasi = {.pipes = &pipes, .arguments = {{(const uint8_t *)"one\0two", 8}, 2}},
        .guest = guest_start("", (const char *)source.data),
        .input = bytes_of_string(input),
    };
    buffer_free(&source);
    world.guest->thread->host_context = &world.wasi;
    world.memory = instance_memory(world.guest->instance, 0)->base;
}

static void finish(void)
{
    guest_close(world.guest);
    buffer_free(&world.output);
}

static int32_t call_with(const char *name, const uint64_t *numbers)
{
    const char *signature =
        registry_resolver.find(&registry_resolver, bytes_of_string("wasi_snapshot_preview1"), bytes_of_string(name))
            ->signature;
    struct value arguments[9];
    size_t count = strcspn(signature, ":");
    for (size_t i = 0; i < count; i++)
        arguments[i] = (struct value){.kind = signature[i] == 'I' ? VALUE_I64 : VALUE_I32, .i64 = (int64_t)numbers[i]};
    assert_true(guest_try_call(world.guest, name, arguments, count));
    return world.guest->results[0].i32;
}

#define WASI(name, ...) call_with(#name, (const uint64_t[9]){__VA_ARGS__})

static uint32_t *words(uint32_t address)
{
    return (uint32_t *)(world.memory + address);
}

static void set_vectors(struct wasi_iovec first, struct wasi_iovec second)
{
    memcpy(words(VECTORS), (struct wasi_iovec[]){first, second}, 2 * sizeof first);
}

static void arguments_come_with_their_pointers(void **state)
{
    (void)state;
    start("");
    assert_int_equal(WASI(args_sizes_get, RESULT, RESULT + 4), WASI_SUCCESS);
    assert_memory_equal(words(RESULT), ((uint32_t[]){2, 8}), 8);
    assert_int_equal(WASI(args_get, RESULT, DATA), WASI_SUCCESS);
    assert_memory_equal(words(RESULT), ((uint32_t[]){DATA, DATA + 4}), 8);
    assert_memory_equal(words(DATA), "one\0two", 8);
    assert_int_equal(WASI(args_get, RESULT, MEMORY_SIZE - 7), WASI_EFAULT);
    assert_int_equal(WASI(environ_sizes_get, RESULT, RESULT + 4), WASI_SUCCESS);
    assert_memory_equal(words(RESULT), ((uint32_t[]){0, 0}), 8);
    finish();
}

static void reads_scatter_and_writes_gather(void **state)
{
    (void)state;
    start("abcde");
    set_vectors((struct wasi_iovec){DATA, 2}, (struct wasi_iovec){DATA + 10, 3});
    assert_int_equal(WASI(fd_read, 0, VECTORS, 2, RESULT), WASI_SUCCESS);
    assert_int_equal(*words(RESULT), 5);
    assert_int_equal(WASI(fd_write, 2, VECTORS, 2, RESULT), WASI_SUCCESS);
    assert_string_equal(world.output.data, "2:ab 2:cde ");
    assert_int_equal(WASI(fd_write, 0, VECTORS, 2, RESULT), WASI_EBADF);
    assert_int_equal(WASI(fd_read, 1, VECTORS, 2, RESULT), WASI_EBADF);
    assert_int_equal(WASI(fd_close, 2), WASI_SUCCESS);
    assert_int_equal(WASI(fd_write, 2, VECTORS, 2, RESULT), WASI_EBADF);
    finish();
}

static void a_bad_address_loses_no_data(void **state)
{
    (void)state;
    start("abc");
    set_vectors((struct wasi_iovec){DATA, 2}, (struct wasi_iovec){MEMORY_SIZE - 1, 2});
    assert_int_equal(WASI(fd_read, 0, VECTORS, 2, RESULT), WASI_EFAULT);
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, MEMORY_SIZE - 3), WASI_EFAULT);
    assert_int_equal(WASI(fd_write, 1, VECTORS, 2, RESULT), WASI_EFAULT);
    assert_int_equal(world.input.size, 3);
    assert_int_equal(world.output.size, 0);
    finish();
}

static void only_a_blocking_read_waits(void **state)
{
    (void)state;
    start("");
    set_vectors((struct wasi_iovec){DATA, 2}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_fdstat_set_flags, 0, WASI_FLAG_NONBLOCK), WASI_SUCCESS);
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_EAGAIN);
    assert_int_equal(WASI(fd_fdstat_set_flags, 0, 0), WASI_SUCCESS);
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_true(world.input_has_ended && *words(RESULT) == 0);
    finish();
}

static void polling_waits_for_the_nearest_clock_or_for_input(void **state)
{
    (void)state;
    start("");
    struct wasi_subscription *subscriptions = (struct wasi_subscription *)words(SUBSCRIPTIONS);
    const struct wasi_event *events = (struct wasi_event *)words(EVENTS);
    int64_t in_an_hour = clock_now() + 3600 * NS_PER_SECOND;
    subscriptions[0] = (struct wasi_subscription){.userdata = 10, .subject = WASI_REALTIME, .timeout = UINT64_MAX};
    subscriptions[1] = (struct wasi_subscription){
        .userdata = 11, .subject = WASI_MONOTONIC, .timeout = (uint64_t)in_an_hour, .flags = WASI_CLOCK_ABSOLUTE};
    subscriptions[2] = (struct wasi_subscription){.userdata = 12, .type = WASI_EVENT_READ};
    assert_int_equal(WASI(poll_oneoff, SUBSCRIPTIONS, EVENTS, 3, RESULT), WASI_SUCCESS);
    assert_in_range(world.awaited, in_an_hour - 60 * NS_PER_SECOND, in_an_hour);
    assert_true(*words(RESULT) == 1 && events[0].userdata == 12 && events[0].flags == WASI_EVENT_HANGUP);

    subscriptions[1].timeout = 1;
    assert_int_equal(WASI(poll_oneoff, SUBSCRIPTIONS, EVENTS, 2, RESULT), WASI_SUCCESS);
    assert_true(*words(RESULT) == 1 && events[0].userdata == 11 && events[0].error == WASI_SUCCESS);
    assert_int_equal(WASI(poll_oneoff, SUBSCRIPTIONS, EVENTS, 0, RESULT), WASI_EINVAL);
    finish();
}

static void clocks_and_randomness_work(void **state)
{
    (void)state;
    start("");
    int64_t before = clock_now();
    assert_int_equal(WASI(clock_time_get, WASI_MONOTONIC, 0, RESULT), WASI_SUCCESS);
    assert_in_range(*(int64_t *)words(RESULT), before, clock_now());
    assert_int_equal(WASI(clock_time_get, WASI_CLOCK_COUNT, 0, RESULT), WASI_EINVAL);
    assert_int_equal(WASI(random_get, 0, MEMORY_SIZE), WASI_SUCCESS);
    assert_memory_not_equal(words(MEMORY_SIZE - 32), words(MEMORY_SIZE - 16), 16);
    assert_int_equal(WASI(random_get, 1, MEMORY_SIZE), WASI_EFAULT);
    finish();
}

static void there_are_no_files_or_sockets(void **state)
{
    (void)state;
    start("");
    assert_int_equal(WASI(fd_prestat_get, 3, RESULT), WASI_EBADF);
    assert_int_equal(WASI(path_open, 3), WASI_EBADF);
    assert_int_equal(WASI(path_open, 0), WASI_ENOTDIR);
    assert_int_equal(WASI(fd_seek, 1), WASI_ESPIPE);
    assert_int_equal(WASI(sock_send, 1), WASI_ENOTSOCK);
    assert_int_equal(WASI(proc_raise, 9), WASI_ENOSYS);
    finish();
}

/* An access past the memory's end would hit its guard pages, outside compiled code, and end the test. */
static void no_arguments_take_a_function_outside_memory(void **state)
{
    (void)state;
    static const uint64_t edges[] = {
        0, 1, 2, 3, 8, 4096, MEMORY_SIZE - 8, MEMORY_SIZE - 1, MEMORY_SIZE, 1 << 29, UINT32_MAX, UINT64_MAX};
    start("");
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        const char *name = wasi_library.functions[(size_t)rand_r(&seed) % wasi_library.count].name;
        uint64_t numbers[9];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            numbers[i] = edges[(size_t)rand_r(&seed) % COUNT_OF(edges)];
            words(0)[i] = (uint32_t)edges[(size_t)rand_r(&seed) % COUNT_OF(edges)];
        }
        memset(world.wasi.closed, 0, sizeof world.wasi.closed);
        world.input = bytes_of_string("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff");
        if (strcmp(name, "proc_exit") != 0)
            assert_in_range(call_with(name, numbers), WASI_SUCCESS, WASI_ESPIPE);
    }
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_come_with_their_pointers),
        cmocka_unit_test(reads_scatter_and_writes_gather),
        cmocka_unit_test(a_bad_address_loses_no_data),
        cmocka_unit_test(only_a_blocking_read_waits),
        cmocka_unit_test(polling_waits_for_the_nearest_clock_or_for_input),
        cmocka_unit_test(clocks_and_randomness_work),
        cmocka_unit_test(there_are_no_files_or_sockets),
        cmocka_unit_test(no_arguments_take_a_function_outside_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
