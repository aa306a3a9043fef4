/* Encoding and reading lists of files, and the rules for their paths. */
#include "proto/file_archive.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEXT(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define MOUNT (&(struct file_entry){FILE_MOUNT, TEXT("/data")})

static bool read_all(struct bytes archive, struct fault *fault)
{
    struct file_archive_reader reader = {archive};
    for (struct file_entry entry; reader.rest.size;) {
        if (!file_archive_next(&reader, &entry, fault))
            return false;
    }
    return true;
}

static void assert_same(const struct file_entry *ours, const Tenure__V1__FileEntry *theirs)
{
    assert_int_equal(ours->kind, theirs->kind);
    assert_true(bytes_equal(ours->path, bytes_of_string(theirs->path)));
    assert_true(bytes_equal(ours->data, bytes_of_field(theirs->data)));
    assert_int_equal(ours->modified, theirs->modified_unix_ns);
    assert_int_equal(ours->mode, theirs->mode);
    assert_int_equal(ours->is_read_only, theirs->read_only);
}

static void archives_agree_with_the_protobuf_library_both_ways(void **state)
{
    (void)state;
    static uint8_t data[20000];
    struct file_entry entries[200] = {{FILE_MOUNT, TEXT("."), .is_read_only = true}};
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)rand_r(&seed);
    for (size_t i = 1; i < COUNT_OF(entries); i++) {
        size_t size = (size_t)rand_r(&seed) % sizeof data >> i % 16;
        entries[i] = (struct file_entry){FILE_REGULAR, TEXT("a/b"), {data, size}, UINT64_MAX >> i % 64, i % 2 * 0755};
    }
    struct buffer archive = {0};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        size_t before = archive.size;
        file_archive_append(&archive, &entries[i]);
        assert_int_equal(archive.size - before, file_archive_entry_size(&entries[i]));
    }

    Tenure__V1__FileArchive *message = tenure__v1__file_archive__unpack(NULL, archive.size, archive.data);
    assert_int_equal(message->n_entries, COUNT_OF(entries));
    struct file_archive_reader reader = {{archive.data, tenure__v1__file_archive__pack(message, archive.data)}};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        struct file_entry entry;
        struct fault fault;
        assert_true(file_archive_next(&reader, &entry, &fault));
        assert_same(&entries[i], message->entries[i]);
        assert_same(&entry, message->entries[i]);
    }
    assert_int_equal(reader.rest.size, 0);
    tenure__v1__file_archive__free_unpacked(message, NULL);
    buffer_free(&archive);
}

static void assert_refused(struct buffer *archive, const char *reason)
{
    struct fault fault;
    assert_false(read_all(buffer_bytes(archive), &fault));
    assert_non_null(strstr(fault.message, reason));
    buffer_free(archive);
}

static void bad_entries_are_refused_with_the_reason(void **state)
{
    (void)state;
    static uint8_t letters[FILE_PATH_LONGEST + 1];
    memset(letters, 'a', sizeof letters);
    const struct {
        struct file_entry entry;
        const char *reason;
    } cases[] = {
        {{.path = TEXT("")}, "is empty"},
        {{.path = TEXT("/a")}, "slash"},
        {{.path = TEXT("a/")}, "slash"},
        {{.path = TEXT("a//b")}, "slash"},
        {{.path = TEXT("a/../b")}, "\"..\""},
        {{.path = TEXT(".")}, "\".\""},
        {{.path = TEXT("a\0b")}, "NUL"},
        {{.path = TEXT("\xff")}, "UTF-8"},
        {{.path = {letters, FILE_NAME_LONGEST + 1}}, "255"},
        {{.path = {letters, sizeof letters}}, "4095"},
        {{FILE_KIND_COUNT, TEXT("a")}, "kind"},
        {{.path = TEXT("a"), .mode = 04755}, "mode"},
        {{FILE_SYMLINK, TEXT("a")}, "target"},
        {{FILE_DIRECTORY, TEXT("a"), TEXT("b")}, "data"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer archive = {0};
        file_archive_append(&archive, MOUNT);
        file_archive_append(&archive, &cases[i].entry);
        assert_refused(&archive, cases[i].reason);
    }
}

static void bad_lists_are_refused_with_the_reason(void **state)
{
    (void)state;
    struct buffer archive = {0};
    struct fault fault;
    file_archive_append(&archive, &(struct file_entry){.path = TEXT("a")});
    assert_refused(&archive, "before any MOUNT");

    file_archive_append(&archive, MOUNT);
    file_archive_append_head(&archive, &(struct file_entry){.path = TEXT("a"), .data = TEXT("b")});
    assert_refused(&archive, "not a valid");

    for (int i = 0; i < FILE_MOUNT_LIMIT; i++)
        file_archive_append(&archive, MOUNT);
    assert_true(read_all(buffer_bytes(&archive), &fault));
    file_archive_append(&archive, MOUNT);
    assert_refused(&archive, "more than 64 folders");

    file_archive_append(&archive, MOUNT);
    for (int i = 0; i < FILE_ENTRY_LIMIT; i++)
        file_archive_append(&archive, &(struct file_entry){.path = TEXT("a")});
    assert_true(read_all(buffer_bytes(&archive), &fault));
    file_archive_append(&archive, &(struct file_entry){.path = TEXT("a")});
    assert_refused(&archive, "more than 1000000 files");
}

static void a_link_stays_inside_only_if_nothing_can_lead_it_out(void **state)
{
    (void)state;
    assert_true(file_link_stays_inside(TEXT("link"), TEXT("a/./b")));
    assert_true(file_link_stays_inside(TEXT("a/b/link"), TEXT("./../../c")));
    assert_false(file_link_stays_inside(TEXT("a/b/link"), TEXT("../../../c")));
    assert_false(file_link_stays_inside(TEXT("link"), TEXT("..")));
    assert_false(file_link_stays_inside(TEXT("link"), TEXT("/etc")));
    assert_false(file_link_stays_inside(TEXT("a/link"), TEXT("up/..")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(archives_agree_with_the_protobuf_library_both_ways),
        cmocka_unit_test(bad_entries_are_refused_with_the_reason),
        cmocka_unit_test(bad_lists_are_refused_with_the_reason),
        cmocka_unit_test(a_link_stays_inside_only_if_nothing_can_lead_it_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
