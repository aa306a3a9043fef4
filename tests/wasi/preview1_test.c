/* Preview 1's functions, called through a module that imports and exports all of them. */
#include "runtime/exec/instance.h"
#include "runtime/wasi/files.h"
#include "runtime/wasi/fs/save.h"
#include "runtime/wasi/preview1.h"
#include "runtime/wasi/preview1_abi.h"
#include "runtime/wasi/stream.h"
#include "tests/support/guest.h"

#include <stdlib.h>

enum { MEMORY_SIZE = 65536, VECTORS = 16, RESULT = 64, DATA = 128, SUBSCRIPTIONS = 1024, EVENTS = 2048 };

static struct world {
    struct wasi wasi;
    struct wasi_call call;
    struct wasi_stream streams[WASI_STANDARD_STREAMS];
    struct guest *guest;
    uint8_t *memory;
    struct buffer output;
    size_t room; /* For output. */
    struct bytes input;
    enum wasi_stream_state input_state;
    int64_t awaited; /* The deadline of the last wait. */
    unsigned waits;
    bool is_released;
} world;

static struct wasi_stream_status check_input(struct wasi_stream *stream)
{
    (void)stream;
    return (struct wasi_stream_status){world.input.size, world.input_state};
}

static size_t read_input(struct wasi_stream *stream, uint8_t *to, size_t size)
{
    (void)stream;
    size = MIN(size, world.input.size);
    memcpy(to, world.input.data, size);
    world.input = (struct bytes){world.input.data + size, world.input.size - size};
    return size;
}

static struct wasi_stream_status check_output(struct wasi_stream *stream)
{
    (void)stream;
    return (struct wasi_stream_status){world.room, WASI_STREAM_OPEN};
}

static size_t write_output(struct wasi_stream *stream, struct bytes bytes)
{
    size_t size = MIN(bytes.size, world.room);
    if (size && world.output.size < KIB)
        buffer_printf(&world.output, "%td:%.*s ", stream - world.streams, (int)size, (const char *)bytes.data);
    world.room -= size;
    return size;
}

/* A wait makes room for two bytes of output, or else ends stdin, or else is cut short. */
static bool wait_for_change(struct wasi_call *call, int64_t deadline)
{
    (void)call;
    world.awaited = deadline;
    world.waits++;
    if (world.room == 0)
        world.room = 2;
    else if (world.input_state == WASI_STREAM_OPEN)
        world.input_state = WASI_STREAM_ENDED;
    else
        return false;
    return true;
}

static int64_t cpu_time(struct wasi_call *call)
{
    (void)call;
    return 1234;
}

static void release(struct host_state *state)
{
    (void)state;
    resource_table_close(&world.wasi.resources);
    wasi_unmount(&world.wasi);
    world.is_released = true;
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
    static const struct wasi_call_hooks call_hooks = {wait_for_change, cpu_time};
    static const struct wasi_stream_hooks in = {.check = check_input, .read = read_input};
    static const struct wasi_stream_hooks out = {.check = check_output, .write = write_output};
    world = (struct world){
        .wasi = {.state = {.size = sizeof world.wasi, .release = release},
                 .arguments = {{(const uint8_t *)"one\0two", 8}, 2}},
        .call = {&call_hooks, {&world.streams[0], &world.streams[1], &world.streams[2]}},
        .streams = {{&in}, {&out}, {&out}},
        .guest = guest_open(""),
        .room = SIZE_MAX,
        .input = bytes_of_string(input),
    };
    wasi_open_resources(&world.wasi, NULL);

    struct buffer source = {0};
    for (size_t i = 0; i < preview1_library.count; i++)
        import_and_export(&source, &preview1_library.functions[i]);
    buffer_printf(&source, "(memory $unused 1) (memory (export \"memory\") 1)");
    struct guest *guest = world.guest;
    guest_load(guest, (const char *)source.data);
    buffer_free(&source);
    guest->thread->host_context = &world.call;
    guest->instance = vm_instantiate(guest->thread, guest->module, &world.wasi.state, &guest->fault);
    assert_non_null(guest->instance);
    world.memory = instance_memory(guest->instance, 1)->base;
}

static void finish(void)
{
    assert_false(world.is_released);
    guest_close(world.guest);
    assert_true(world.is_released);
    buffer_free(&world.output);
}

static const char *signature_of(const char *name)
{
    const struct host_function *function = preview1_library.functions;
    while (strcmp(function->name, name) != 0)
        function++;
    return function->signature;
}

static int32_t call_with(const char *name, const uint64_t *numbers)
{
    const char *signature = signature_of(name);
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
    assert_string_equal((const char *)world.output.data, "2:ab 2:cde ");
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
    assert_true(world.input_state == WASI_STREAM_ENDED && *words(RESULT) == 0);
    finish();
}

static void input_that_is_cut_off_fails_after_its_last_byte(void **state)
{
    (void)state;
    start("abc");
    world.input_state = WASI_STREAM_BROKEN;
    set_vectors((struct wasi_iovec){DATA, 10}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_int_equal(*words(RESULT), 3);
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_EIO);
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_EIO);

    *(struct wasi_subscription *)words(SUBSCRIPTIONS) = (struct wasi_subscription){.type = WASI_EVENT_READ};
    const struct wasi_event *event = (struct wasi_event *)words(EVENTS);
    assert_int_equal(WASI(poll_oneoff, SUBSCRIPTIONS, EVENTS, 1, RESULT), WASI_SUCCESS);
    assert_true(event->error == WASI_EIO && event->flags == 0);
    finish();
}

static void writing_and_polling_wait_for_room(void **state)
{
    (void)state;
    start("");
    memcpy(words(DATA), "abcd", 5);
    world.room = 0;
    set_vectors((struct wasi_iovec){DATA, 4}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_write, 1, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_string_equal((const char *)world.output.data, "1:ab 1:cd ");
    assert_true(*words(RESULT) == 4 && world.waits == 2);

    *(struct wasi_subscription *)words(SUBSCRIPTIONS) =
        (struct wasi_subscription){.type = WASI_EVENT_WRITE, .subject = 1};
    assert_int_equal(WASI(poll_oneoff, SUBSCRIPTIONS, EVENTS, 1, RESULT), WASI_SUCCESS);
    assert_true(((struct wasi_event *)words(EVENTS))->size == 2 && world.waits == 3);
    finish();
}

static void only_stdout_can_pass_for_a_terminal(void **state)
{
    (void)state;
    start("");
    const struct wasi_fdstat *status = (struct wasi_fdstat *)words(DATA);
    for (uint32_t i = 0; i < 2 * WASI_STANDARD_STREAMS; i++) {
        world.wasi.stdout_is_terminal = i % 2;
        assert_int_equal(WASI(fd_fdstat_get, i / 2, DATA), WASI_SUCCESS);
        assert_int_equal(status->filetype, i % 2 && i / 2 == WASI_STDOUT ? WASI_CHARACTER_DEVICE : WASI_UNKNOWN_FILE);
    }
    finish();
}

static void descriptors_stay_with_the_instance_and_lead_to_the_running_call(void **state)
{
    (void)state;
    start("");
    memcpy(words(DATA), "ab", 3);
    set_vectors((struct wasi_iovec){DATA, 2}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_close, 0), WASI_SUCCESS);
    struct wasi_call next = {world.call.hooks, {&world.streams[0], &world.streams[2], NULL}};
    world.guest->thread->host_context = &next;
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_EBADF);
    assert_int_equal(WASI(fd_write, 1, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_write, 2, VECTORS, 1, RESULT), WASI_EBADF);
    assert_string_equal((const char *)world.output.data, "2:ab ");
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
    assert_int_equal(WASI(clock_time_get, WASI_THREAD_CPUTIME, 0, RESULT), WASI_SUCCESS);
    assert_int_equal(*(int64_t *)words(RESULT), 1234);
    assert_int_equal(WASI(clock_time_get, WASI_CLOCK_COUNT, 0, RESULT), WASI_EINVAL);
    assert_int_equal(WASI(random_get, 0, MEMORY_SIZE), WASI_SUCCESS);
    assert_memory_not_equal(words(MEMORY_SIZE - 32), words(MEMORY_SIZE - 16), 16);
    assert_int_equal(WASI(random_get, 1, MEMORY_SIZE), WASI_EFAULT);
    finish();
}

static void there_are_no_sockets_or_threads_and_no_files_unless_given(void **state)
{
    (void)state;
    start("");
    assert_int_equal(WASI(fd_prestat_get, 3, RESULT), WASI_EBADF);
    assert_int_equal(WASI(path_open, 3), WASI_EBADF);
    assert_int_equal(WASI(path_open, 0), WASI_ENOTDIR);
    assert_int_equal(WASI(path_symlink, 9, 9, 1), WASI_ENOTDIR);
    assert_int_equal(WASI(fd_seek, 1), WASI_ESPIPE);
    assert_int_equal(WASI(sock_send, 1), WASI_ENOTSOCK);
    assert_int_equal(WASI(proc_raise, 9), WASI_ENOSYS);
    assert_true(call_with("thread-spawn", (const uint64_t[]){0}) < 0);
    finish();
}

/* Descriptor 3 is a folder, and 4 is the file "f" in it. */
static void give_files(void)
{
    static const struct image_node file = {{(const uint8_t *)"f", 1}, {(const uint8_t *)"text", 4}, .number = 2};
    static const struct image_node mount = {
        {(const uint8_t *)"/", 1}, .children = &file, .child_count = 1, .number = 1, .kind = FILE_DIRECTORY};
    assert_true(wasi_mount(&world.wasi, world.guest->thread, &(struct image){.mounts = &mount, .mount_count = 1}));
    world.memory[DATA] = 'f';
    assert_int_equal(WASI(path_open, 3, 0, DATA, 1, 0, WASI_RIGHT_READ | WASI_RIGHT_WRITE, 0, 0, RESULT), WASI_SUCCESS);
    assert_int_equal(*words(RESULT), 4);
}

static void a_file_has_a_position_that_positioned_access_leaves_alone(void **state)
{
    (void)state;
    start("");
    give_files();
    set_vectors((struct wasi_iovec){DATA, 1}, (struct wasi_iovec){DATA + 1, 9});
    assert_int_equal(WASI(fd_pwrite, 4, VECTORS, 1, 5, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_read, 4, VECTORS, 2, RESULT), WASI_SUCCESS);
    assert_int_equal(*words(RESULT), 6);
    assert_memory_equal(words(DATA), "text\0f", 6);
    assert_int_equal(WASI(fd_seek, 4, (uint64_t)-7, WASI_FROM_END, RESULT), WASI_EINVAL);
    assert_int_equal(WASI(fd_seek, 4, INT64_MAX, WASI_FROM_POSITION, RESULT), WASI_EINVAL);
    assert_int_equal(WASI(fd_seek, 4, FILE_SIZE_LIMIT - 2, WASI_FROM_START, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_write, 4, VECTORS, 2, RESULT), WASI_SUCCESS);
    assert_int_equal(*words(RESULT), 2);
    assert_int_equal(WASI(fd_write, 4, VECTORS, 2, RESULT), WASI_EFBIG);
    finish();
}

static void a_saved_handle_comes_back_with_its_position_and_rights(void **state)
{
    (void)state;
    start("");
    give_files();
    assert_int_equal(WASI(fd_seek, 4, 3, WASI_FROM_START, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_fdstat_set_rights, 4, WASI_RIGHT_READ), WASI_SUCCESS);
    struct buffer saved = {0};
    wasi_file_save(wasi_file_get(&world.wasi, 4), &saved);
    assert_int_equal(WASI(fd_close, 4), WASI_SUCCESS);

    struct fault fault;
    struct bytes whole = buffer_bytes(&saved), cut = {whole.data, whole.size - 1};
    assert_null(wasi_file_restore(world.wasi.files, &cut, &fault));
    struct wasi_file *file = wasi_file_restore(world.wasi.files, &whole, &fault);
    assert_int_equal(resource_table_add(&world.wasi.resources, &wasi_file_type, file), 4);
    assert_true(fs_restore_finish(world.wasi.files, &fault));
    set_vectors((struct wasi_iovec){DATA, 9}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_read, 4, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_true(*words(RESULT) == 1 && world.memory[DATA] == 't');
    assert_int_equal(WASI(fd_write, 4, VECTORS, 1, RESULT), WASI_EBADF);
    buffer_free(&saved);
    finish();
}

static void the_right_to_seek_implies_the_right_to_tell(void **state)
{
    (void)state;
    start("");
    give_files();
    assert_int_equal(WASI(path_open, 3, 0, DATA, 1, 0, WASI_RIGHT_READ | WASI_RIGHT_SEEK, 0, 0, RESULT), WASI_SUCCESS);
    uint32_t fd = *words(RESULT);
    assert_int_equal(WASI(fd_seek, fd, 2, WASI_FROM_POSITION, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_tell, fd, VECTORS), WASI_SUCCESS);
    assert_int_equal(*words(VECTORS), 2);
    finish();
}

static void rights_can_be_dropped_but_not_regained(void **state)
{
    (void)state;
    start("");
    give_files();
    assert_int_equal(WASI(fd_fdstat_set_rights, 3, WASI_RIGHT_OPEN, WASI_RIGHT_READ), WASI_SUCCESS);
    assert_int_equal(WASI(fd_fdstat_set_rights, 3, WASI_RIGHT_OPEN, WASI_RIGHT_WRITE), WASI_ENOTCAPABLE);
    assert_int_equal(WASI(path_unlink_file, 3, DATA, 1), WASI_ENOTCAPABLE);
    assert_int_equal(WASI(path_open, 3, 0, DATA, 1, 0, WASI_RIGHT_WRITE, 0, 0, RESULT), WASI_ENOTCAPABLE);
    assert_int_equal(WASI(path_open, 3, 0, DATA, 1, 0, WASI_RIGHT_READ, 0, 0, RESULT), WASI_SUCCESS);
    assert_int_equal(WASI(fd_filestat_set_size, 5, 0), WASI_EBADF);
    assert_int_equal(WASI(fd_tell, 5, RESULT), WASI_ENOTCAPABLE);
    assert_int_equal(WASI(fd_renumber, 5, 0), WASI_SUCCESS);
    set_vectors((struct wasi_iovec){DATA, 9}, (struct wasi_iovec){0, 0});
    assert_int_equal(WASI(fd_read, 0, VECTORS, 1, RESULT), WASI_SUCCESS);
    assert_memory_equal(words(DATA), "text", 4);
    finish();
}

/* An access past the memory's end would hit its guard pages, outside compiled code, and end the test. */
static void no_arguments_take_a_function_outside_memory(void **state)
{
    (void)state;
    static const uint64_t edges[] = {
        0,           1,       1,          2,         3, 3, 4, 8, DATA, 4096, MEMORY_SIZE - 8, MEMORY_SIZE - 1,
        MEMORY_SIZE, 1 << 29, UINT32_MAX, UINT64_MAX};
    start("");
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        const char *name = preview1_library.functions[(size_t)rand_r(&seed) % preview1_library.count].name;
        uint64_t numbers[9];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            numbers[i] = edges[(size_t)rand_r(&seed) % COUNT_OF(edges)];
            words(0)[i] = (uint32_t)edges[(size_t)rand_r(&seed) % COUNT_OF(edges)];
        }
        resource_table_close(&world.wasi.resources);
        wasi_unmount(&world.wasi);
        wasi_open_resources(&world.wasi, NULL);
        give_files();
        world.input = bytes_of_string("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff");
        if (strcmp(name, "proc_exit") != 0 && strcmp(name, "thread-spawn") != 0)
            assert_in_range(call_with(name, numbers), WASI_SUCCESS, WASI_ENOTCAPABLE);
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
        cmocka_unit_test(input_that_is_cut_off_fails_after_its_last_byte),
        cmocka_unit_test(writing_and_polling_wait_for_room),
        cmocka_unit_test(only_stdout_can_pass_for_a_terminal),
        cmocka_unit_test(descriptors_stay_with_the_instance_and_lead_to_the_running_call),
        cmocka_unit_test(polling_waits_for_the_nearest_clock_or_for_input),
        cmocka_unit_test(clocks_and_randomness_work),
        cmocka_unit_test(there_are_no_sockets_or_threads_and_no_files_unless_given),
        cmocka_unit_test(a_file_has_a_position_that_positioned_access_leaves_alone),
        cmocka_unit_test(a_saved_handle_comes_back_with_its_position_and_rights),
        cmocka_unit_test(the_right_to_seek_implies_the_right_to_tell),
        cmocka_unit_test(rights_can_be_dropped_but_not_regained),
        cmocka_unit_test(no_arguments_take_a_function_outside_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
