/* The files that come with a module. */
#include "proto/file_archive.h"
#include "proto/message.h"
#include "tests/worker/driver.h"

/* `grow` appends a byte to the file "a" of the first folder, and gives its size. */
static const char source[] =
    "(import \"wasi_snapshot_preview1\" \"path_open\""
    "  (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))"
    "(import \"wasi_snapshot_preview1\" \"fd_write\" (func $write (param i32 i32 i32 i32) (result i32)))"
    "(import \"wasi_snapshot_preview1\" \"fd_tell\" (func $tell (param i32 i32) (result i32)))"
    "(memory 1) (data (i32.const 4) \"\\01\\00\\00\\00a\")"
    "(func (export \"_initialize\") (if (call $open (i32.const 3) (i32.const 0) (i32.const 8) (i32.const 1)"
    "  (i32.const 0) (i64.const 64) (i64.const 0) (i32.const 1) (i32.const 12)) (then unreachable)))"
    "(func (export \"grow\") (result i32)"
    "  (if (call $write (i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 16)) (then unreachable))"
    "  (if (call $tell (i32.load (i32.const 12)) (i32.const 16)) (then unreachable))"
    "  (i32.load (i32.const 16)))";

static struct buffer archive_of(const char *path, size_t size)
{
    static uint8_t zeros[20 * MIB];
    struct buffer archive = {0};
    file_archive_append(&archive, &(struct file_entry){FILE_MOUNT, bytes_of_string("/lib")});
    file_archive_append(&archive, &(struct file_entry){FILE_REGULAR, bytes_of_string(path), {zeros, size}});
    return archive;
}

static struct outcome *load_file(uint64_t id, const char *path, size_t size)
{
    struct buffer archive = archive_of(path, size);
    struct outcome *outcome = load_with_files(id, bytes_of_string(source), buffer_bytes(&archive));
    buffer_free(&archive);
    return await(outcome);
}

static void start(const char *settings)
{
    driver_spawn(settings);
    notify(WORKER_START, NULL, 0, (struct bytes){0});
}

static uint64_t file_bytes(void)
{
    const Tenure__V1__MemoryUse *use = list_instances()->memory;
    size_t i = 0;
    while (strcmp(use->bytes[i]->key, "files") != 0)
        i++;
    return use->bytes[i]->value;
}

static void instances_share_the_image_and_keep_their_own_changes(void **state)
{
    (void)state;
    start("");
    assert_string_equal(load_file(GUEST, "a", 3 * MIB)->message, "");
    await(create_instance("one", 0));
    await(create_instance("two", 0));
    uint64_t before = list_instances()->instances[0]->memory_bytes;
    assert_int_equal(expect_i32(CALL(.instance = "one", .function = "grow")), 3 * MIB + 1);
    assert_int_equal(expect_i32(CALL(.instance = "one", .function = "grow")), 3 * MIB + 2);
    assert_int_equal(expect_i32(CALL(.instance = "two", .function = "grow")), 3 * MIB + 1);
    assert_int_equal(expect_i32(CALL(.function = "grow")), 3 * MIB + 1);
    assert_true(list_instances()->instances[0]->memory_bytes > before);
    assert_in_range(file_bytes(), 3 * MIB, 3 * MIB + 100 * KIB);

    notify(WORKER_DROP, NULL, GUEST, (struct bytes){0});
    await(delete_instance("two"));
    assert_int_equal(expect_i32(CALL(.instance = "one", .function = "grow")), 3 * MIB + 3);
    await(delete_instance("one"));
    while (file_bytes())
        nap();
}

static void bad_or_oversized_files_fail_the_load(void **state)
{
    (void)state;
    start("memory=16MiB");
    expect_failure(load_file(GUEST, "../a", 1), FAULT_ARGUMENT, "\"../a\"");
    expect_failure(load_file(GUEST + 1, "a", 20 * MIB), FAULT_OUT_OF_MEMORY, "do not fit in `memory`");
    assert_int_equal(file_bytes(), 0);
}

static void evicting_a_module_frees_its_files(void **state)
{
    (void)state;
    start("memory=32MiB");
    for (uint64_t id = 1; id < 4; id++)
        assert_string_equal(load_file(id, "a", 20 * MIB)->message, "");
    assert_in_range(file_bytes(), 20 * MIB, 21 * MIB);
}

static void a_calls_folder_may_not_cover_the_modules(void **state)
{
    (void)state;
    start("");
    load_file(GUEST, "a", 1);
    struct buffer archive = archive_of("b", 1);
    Tenure__V1__ExecuteRequest message = TENURE__V1__EXECUTE_REQUEST__INIT;
    message.module = "guest";
    message.function = "grow";
    message.files = field_of_bytes(buffer_bytes(&archive));
    expect_failure(request(WORKER_EXECUTE, GUEST, &message), FAULT_ARGUMENT, "would cover the module's files");
    buffer_free(&archive);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(instances_share_the_image_and_keep_their_own_changes),
        WORKER_TEST(bad_or_oversized_files_fail_the_load),
        WORKER_TEST(evicting_a_module_frees_its_files),
        WORKER_TEST(a_calls_folder_may_not_cover_the_modules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
