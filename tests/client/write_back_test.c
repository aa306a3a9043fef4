/* Change sets that no honest worker sends, and changes on the host between the check and the writing. */
#include "client/vmctl/files/rescue.h"
#include "client/vmctl/files/write_back.h"
#include "proto/file_archive.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

/* The tests run in a directory that holds `given`, `fixed` and `outside` with a `file` in each. */
static char home[32];
static struct folder_image image;
static struct buffer archive;
static struct fault fault;

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_text(const char *path, const char *expected)
{
    char text[64] = "";
    int fd = open(path, O_RDONLY);
    assert_true(read(fd, text, sizeof text - 1) >= 0);
    close(fd);
    assert_string_equal(text, expected);
}

static int set_up(void **state)
{
    (void)state;
    snprintf(home, sizeof home, "/tmp/tenure-XXXXXX");
    assert_non_null(mkdtemp(home));
    assert_int_equal(chdir(home), 0);
    assert_int_equal(mkdir("given", 0700) | mkdir("given/sub", 0700) | mkdir("fixed", 0700) | mkdir("outside", 0700),
                     0);
    write_text("given/file", "old");
    write_text("fixed/file", "old");
    write_text("outside/file", "old");
    assert_int_equal(symlink("../outside", "given/out") | symlink("../outside/file", "given/alias"), 0);
    assert_true(folder_image_add(&image, "given", "/given", false, &fault));
    assert_true(folder_image_add(&image, "fixed", "/fixed", true, &fault));
    return 0;
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    assert_text("outside/file", "old");
    assert_text("fixed/file", "old");
    assert_int_equal(access("outside/new", F_OK), -1);
    folder_image_close(&image);
    buffer_free(&archive);
    return nftw(home, remove_path, 16, FTW_DEPTH | FTW_PHYS);
}

static void begin(const char *mount)
{
    archive.size = 0;
    file_archive_append(&archive, &(struct file_entry){FILE_MOUNT, bytes_of_string(mount)});
}

static void add(enum file_kind kind, const char *path, const char *data)
{
    file_archive_append(&archive, &(struct file_entry){kind, bytes_of_string(path), bytes_of_string(data)});
}

static struct change_set changes(void)
{
    return (struct change_set){&image, buffer_bytes(&archive)};
}

static void assert_refused(bool succeeded, const char *part)
{
    assert_false(succeeded);
    if (!strstr(fault.message, part))
        fail_msg("\"%s\" lacks \"%s\"", fault.message, part);
}

static bool write_back(void)
{
    return write_back_check(changes(), &fault) ? write_back_apply(changes(), &fault) : false;
}

static void only_writable_folders_and_plain_paths_are_taken(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"/fixed", "file", "not allowed"},
        {"/other", "file", "not allowed"},
        {"/given", "../outside/file", "holds \".\" or \"..\""},
        {"/given", "/file", "slash"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(cases[i][0]);
        add(FILE_REGULAR, cases[i][1], "new");
        assert_refused(write_back(), cases[i][2]);
    }
}

static void nothing_goes_through_a_link(void **state)
{
    (void)state;
    static const enum file_kind kinds[] = {FILE_REGULAR, FILE_DIRECTORY, FILE_REMOVED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        begin("/given");
        add(kinds[i], kinds[i] == FILE_REMOVED ? "out/file" : "out/new", "");
        assert_refused(write_back(), "Not a directory");
    }
    begin("/given");
    add(FILE_REGULAR, "alias", "new");
    add(FILE_REMOVED, "out", "");
    assert_true(write_back());
    assert_text("given/alias", "new");
}

static void no_link_to_the_outside_is_left(void **state)
{
    (void)state;
    static const char *const targets[] = {"/", "..", "sub/../..", "out/file", "later/alias"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        begin("/given");
        add(FILE_SYMLINK, "bait", targets[i]);
        if (i == COUNT_OF(targets) - 1)
            add(FILE_SYMLINK, "later", ".");
        assert_refused(write_back(), "leads outside");
        assert_int_equal(faccessat(AT_FDCWD, "given/bait", F_OK, AT_SYMLINK_NOFOLLOW), -1);
    }
}

static void a_change_on_the_host_after_the_check_is_kept(void **state)
{
    (void)state;
    begin("/given");
    add(FILE_REGULAR, "file", "guest's");
    assert_true(write_back_check(changes(), &fault));
    write_text("given/file", "host's");
    assert_refused(write_back_apply(changes(), &fault), "has changed on the host");
    begin("/given");
    add(FILE_REMOVED, "file", "");
    assert_refused(write_back_apply(changes(), &fault), "has changed on the host");
    assert_text("given/file", "host's");
}

static void a_directory_that_has_become_a_link_is_a_conflict(void **state)
{
    (void)state;
    begin("/given");
    add(FILE_REGULAR, "sub/new", "new");
    assert_int_equal(rmdir("given/sub"), 0);
    assert_int_equal(symlink("../outside", "given/sub"), 0);
    assert_refused(write_back_check(changes(), &fault), "has changed on the host");
    assert_refused(write_back_apply(changes(), &fault), "Not a directory");
}

static void a_rescue_makes_no_link_to_the_outside(void **state)
{
    (void)state;
    begin("/given");
    add(FILE_SYMLINK, "way", "../../outside");
    add(FILE_REGULAR, "way/new", "new");
    add(FILE_REMOVED, "two\nlines", "");
    struct buffer paths = {0};
    assert_true(rescue_changes(changes(), home, &paths, &fault));
    assert_int_equal(chdir((const char *)paths.data), 0);
    assert_text("files/way/new", "new");
    assert_text("removed", "two\\nlines\n");
    assert_int_equal(chdir(home), 0);
    buffer_free(&paths);
}

static void a_file_that_changes_before_it_is_read_is_not_sent(void **state)
{
    (void)state;
    write_text("given/file", "longer");
    assert_refused(folder_image_read(&image, &archive, SIZE_MAX, &fault), "given/file: it is being changed");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(only_writable_folders_and_plain_paths_are_taken),
        TEST(nothing_goes_through_a_link),
        TEST(no_link_to_the_outside_is_left),
        TEST(a_change_on_the_host_after_the_check_is_kept),
        TEST(a_directory_that_has_become_a_link_is_a_conflict),
        TEST(a_rescue_makes_no_link_to_the_outside),
        TEST(a_file_that_changes_before_it_is_read_is_not_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
