/* The file system against Linux's own. Random operations go to both, which must agree on each outcome and on the tree
 * that results. The change set must then turn a fresh copy of the image into that tree too, and
 * so must saved state. */
#include "runtime/wasi/fs/changes.h"
#include "runtime/wasi/fs/path.h"
#include "runtime/wasi/fs/save.h"
#include "runtime/wasi/fs/saved_format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define TEXT(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define LARGEST_FILE (5 * FS_BLOCK_SIZE)

enum { ROUNDS = 200, STEPS = 150, PATH_SIZE = 256 };

static uint8_t noise[LARGEST_FILE];

static struct world {
    struct budget budget;
    struct image image;
    struct filesystem fs;
    struct fs_node *root;
    unsigned seed;
    int linux_root;
    struct buffer saved;
} world;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&world.seed) % limit;
}

static void open_world(struct file_entry *entries, size_t count)
{
    struct fault fault;
    world.budget = (struct budget){.limit = GIB};
    assert_true(image_build(&world.image, &world.budget, entries, count, &fault));
    fs_init(&world.fs, &world.budget);
    assert_int_equal(fs_mount(&world.fs, &world.image), FS_OK);
    world.root = world.fs.mounts[0];
}

static void close_world(void)
{
    buffer_free(&world.saved);
    fs_free(&world.fs);
    image_free(&world.image);
    assert_int_equal(world.budget.used, 0);
}

static struct fs_path at_root(const char *text)
{
    return (struct fs_path){world.root, bytes_of_string(text), true};
}

/* ---- Linux's side */

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_tree(const char *path)
{
    assert_int_equal(nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
}

/* Within the folder "copy". */
static bool apply(struct fs_change_visitor *visitor, const struct file_entry *entry, const struct fs_contents *contents,
                  struct fault *fault)
{
    (void)visitor, (void)fault;
    static uint8_t data[LARGEST_FILE + 1];
    char path[FILE_PATH_LONGEST];
    snprintf(path, sizeof path, "copy/%.*s", (int)entry->path.size, (const char *)entry->path.data);
    data[contents ? fs_contents_read(contents, 0, data, LARGEST_FILE) : 0] = 0;
    if (entry->kind == FILE_REGULAR || entry->kind == FILE_SYMLINK)
        assert_true(unlink(path) == 0 || errno == ENOENT);
    if (entry->kind == FILE_REGULAR) {
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        assert_int_equal(write(file, data, entry->data.size), entry->data.size);
        close(file);
    } else if (entry->kind == FILE_SYMLINK) {
        assert_int_equal(symlink((const char *)data, path), 0);
    } else if (entry->kind == FILE_DIRECTORY) {
        assert_int_equal(mkdir(path, 0700), 0);
    } else if (entry->kind == FILE_REMOVED) {
        remove_tree(path);
    }
    return true;
}

static void unpack(const struct file_entry *entries, size_t count)
{
    assert_int_equal(mkdir("copy", 0700), 0);
    for (size_t i = 0; i < count; i++)
        apply(NULL, &entries[i], &(struct fs_contents){entries[i].data.size, entries[i].data}, NULL);
}

static void assert_same_contents(const struct fs_node *node, int directory, const char *name)
{
    static uint8_t ours[LARGEST_FILE], theirs[LARGEST_FILE];
    int file = openat(directory, name, O_RDONLY | O_NOFOLLOW);
    ssize_t size =
        file < 0 ? readlinkat(directory, name, (char *)theirs, sizeof theirs) : read(file, theirs, sizeof theirs);
    assert_int_equal(node->kind, file < 0 ? FILE_SYMLINK : FILE_REGULAR);
    assert_int_equal(fs_contents_read(&node->contents, 0, ours, sizeof ours), size);
    assert_memory_equal(ours, theirs, (size_t)size);
    if (file >= 0)
        close(file);
}

/* Closes `directory`. */
static void assert_same_tree(struct fs_node *node, int directory)
{
    DIR *stream = fdopendir(directory);
    assert_non_null(stream);
    size_t count = 0;
    struct fs_listing listing;
    for (uint64_t cursor = 0; fs_list(&world.fs, node, &cursor, &listing); count++) {
        char name[FILE_NAME_LONGEST + 1];
        struct fs_node *child;
        snprintf(name, sizeof name, "%.*s", (int)listing.name.size, (const char *)listing.name.data);
        assert_int_equal(fs_lookup(&world.fs, node, bytes_of_string(name), &child), FS_OK);
        assert_true(listing.inode == child->inode && listing.kind == child->kind);
        if (child->kind == FILE_DIRECTORY)
            assert_same_tree(child, openat(directory, name, O_DIRECTORY | O_NOFOLLOW));
        else
            assert_same_contents(child, directory, name);
    }
    assert_int_equal(node->directory.name_count, count);
    while (readdir(stream))
        count--;
    assert_int_equal(count + 2, 0);
    closedir(stream);
}

/* ---- Random operations */

static void random_path(char path[PATH_SIZE])
{
    static const char *const names[] = {"a", "b", "c", "d", "a", "b", "c", "d", "a", "b", "c", "d", ".", ".."};
    size_t size = 0;
    for (size_t count = 1 + below(2) + below(4) / 3; count; count--)
        size += (size_t)snprintf(path + size, PATH_SIZE - size, "%s/", names[below(COUNT_OF(names))]);
    path[size - (below(16) != 0)] = 0;
}

/* Linux would let a path leave the folder, and does not run out of memory when we do. */
static bool is_comparable(enum fs_error error)
{
    return error != FS_NOT_PERMITTED && error != FS_NO_SPACE;
}

static void change_contents(struct fs_node *node, int file)
{
    size_t offset = below(LARGEST_FILE) >> below(12), written;
    if (below(3) == 0) {
        assert_int_equal(fs_resize(&world.fs, node, offset), FS_OK);
        assert_int_equal(ftruncate(file, (off_t)offset), 0);
        return;
    }
    struct bytes bytes = {noise + below(offset + 1), below(LARGEST_FILE - offset) >> below(12)};
    enum fs_error error = fs_write(&world.fs, node, offset, bytes, &written);
    assert_int_equal(error, written == bytes.size ? FS_OK : FS_NO_SPACE);
    assert_int_equal(pwrite(file, bytes.data, written, (off_t)offset), written);
}

static void open_and_write(const char *text)
{
    struct fs_path path = {world.root, bytes_of_string(text), below(2)};
    unsigned flags = FS_FOR_WRITING | (unsigned)(below(2) * FS_CREATE | below(8) / 7 * FS_TRUNCATE);
    flags |= flags & FS_CREATE && below(4) == 0 ? FS_EXCLUSIVE : 0;
    struct fs_node *node;
    enum fs_error error = fs_open(&world.fs, path, flags, &node);
    if (!is_comparable(error))
        return;
    int linux_flags = O_WRONLY | (path.follows ? 0 : O_NOFOLLOW) | (flags & FS_CREATE ? O_CREAT : 0) |
                      (flags & FS_TRUNCATE ? O_TRUNC : 0) | (flags & FS_EXCLUSIVE ? O_EXCL : 0);
    int file = openat(world.linux_root, text, linux_flags, 0600);
    assert_int_equal(file >= 0, error == FS_OK);
    for (size_t count = below(4); file >= 0 && count; count--)
        change_contents(node, file);
    if (file >= 0)
        close(file);
}

#define COMPARE(ours, theirs)                                \
    do {                                                     \
        enum fs_error error = ours;                          \
        if (is_comparable(error))                            \
            assert_int_equal((theirs) == 0, error == FS_OK); \
    } while (0)

static void random_operation(void)
{
    char a[PATH_SIZE], b[PATH_SIZE];
    random_path(a);
    random_path(b);
    struct filesystem *fs = &world.fs;
    int root = world.linux_root;
    switch (below(9)) {
    case 0: COMPARE(fs_make_directory(fs, at_root(a)), mkdirat(root, a, 0700)); break;
    case 1: COMPARE(fs_make_symlink(fs, bytes_of_string(b), at_root(a)), symlinkat(b, root, a)); break;
    case 2: COMPARE(fs_link(fs, at_root(a), at_root(b)), linkat(root, a, root, b, AT_SYMLINK_FOLLOW)); break;
    case 3: COMPARE(fs_unlink(fs, at_root(a)), unlinkat(root, a, 0)); break;
    case 4: COMPARE(fs_remove_directory(fs, at_root(a)), unlinkat(root, a, AT_REMOVEDIR)); break;
    case 5:
    case 6: COMPARE(fs_rename(fs, at_root(a), at_root(b)), renameat(root, a, root, b)); break;
    default: open_and_write(a); break;
    }
}

/* ---- Saved state */

static void save(bool is_whole)
{
    if (is_whole)
        world.saved.size = 0;
    fs_save(&world.fs, is_whole, &world.saved);
}

static bool restore(struct bytes saved, uint64_t open_inode, struct fs_node **open_node)
{
    struct fault fault;
    world.budget.limit = GIB;
    fs_free(&world.fs);
    fs_init(&world.fs, &world.budget);
    assert_int_equal(fs_mount(&world.fs, &world.image), FS_OK);
    world.root = world.fs.mounts[0];
    if (!fs_restore(&world.fs, saved, &fault))
        return false;
    if (open_inode) {
        *open_node = fs_restore_find(&world.fs, open_inode, &fault);
        assert_non_null(*open_node);
        fs_node_retain(*open_node);
    }
    return fs_restore_finish(&world.fs, &fault);
}

/* Of all metadata below a node, with the place of each name in its listing. It fails if links or parents are wrong. */
static uint64_t fingerprint(struct fs_node *node)
{
    uint64_t fields[] = {node->inode, node->accessed, node->modified, node->changed, node->link_count}, hash = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash = hash_combine(hash, fields[i]);
    struct fs_listing listing;
    for (uint64_t cursor = 0; node->kind == FILE_DIRECTORY && fs_list(&world.fs, node, &cursor, &listing);) {
        struct fs_node *child;
        assert_int_equal(fs_lookup(&world.fs, node, listing.name, &child), FS_OK);
        assert_true(child->link_count && (child->kind != FILE_DIRECTORY || child->directory.parent == node));
        hash += hash_combine(fingerprint(child), cursor);
    }
    return hash;
}

static void restart(void)
{
    world.budget.limit = GIB;
    save(false);
    uint64_t before = fingerprint(world.root);
    assert_true(restore(buffer_bytes(&world.saved), 0, NULL));
    assert_int_equal(fingerprint(world.root), before);
}

static void restore_damaged(void)
{
    struct buffer *saved = &world.saved;
    for (int i = 0; i < 30 && saved->size; i++) {
        uint8_t *byte = &saved->data[saved->size - 1 - (below(saved->size) >> below(12))], kept = *byte;
        *byte = (uint8_t)below(12);
        if (restore(buffer_bytes(saved), 0, NULL))
            fingerprint(world.root);
        *byte = kept;
    }
}

/* ---- Rounds */

static void play_round(bool restarts)
{
    struct file_entry entries[] = {
        {FILE_MOUNT, TEXT("/")},
        {FILE_DIRECTORY, TEXT("a")},
        {FILE_REGULAR, TEXT("a/a"), {noise, 3 * FS_BLOCK_SIZE + 5}},
        {FILE_DIRECTORY, TEXT("a/b")},
        {FILE_REGULAR, TEXT("a/b/c"), {noise + 1, 100}},
        {FILE_SYMLINK, TEXT("a/c"), TEXT("../c")},
        {FILE_DIRECTORY, TEXT("b")},
        {FILE_REGULAR, TEXT("c"), {noise + 2, FS_BLOCK_SIZE}},
    };
    unpack(entries, COUNT_OF(entries));
    assert_int_equal(rename("copy", "linux"), 0);
    unpack(entries, COUNT_OF(entries));
    open_world(entries, COUNT_OF(entries));
    world.linux_root = open("linux", O_DIRECTORY);
    for (size_t steps = below(STEPS); steps; steps--) {
        world.budget.limit = below(6) ? GIB : world.budget.used + below(400);
        random_operation();
        if (below(8) == 0)
            save(below(8) == 0);
        if (restarts && below(16) == 0)
            restart();
    }
    world.budget.limit = GIB;
    struct fault fault;
    if (!restarts) {
        assert_true(fs_list_changes(&world.fs, world.root, &(struct fs_change_visitor){apply}, &fault));
        assert_same_tree(world.root, open("copy", O_DIRECTORY));
    }
    restart();
    assert_same_tree(world.root, world.linux_root);
    restore_damaged();
    close_world();
    remove_tree("linux");
    remove_tree("copy");
}

static void random_operations_agree_with_linux_their_change_set_and_saved_state(void **state)
{
    (void)state;
    char folder[] = "/tmp/tenure-files-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    world.seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)below(256);
    for (int round = 0; round < ROUNDS; round++)
        play_round(round % 2);
    remove_tree(folder);
}

/* ---- Examples */

static void no_path_or_link_leads_above_its_start(void **state)
{
    (void)state;
    struct file_entry entries[] = {
        {FILE_MOUNT, TEXT("/")},
        {FILE_REGULAR, TEXT("secret")},
        {FILE_SYMLINK, TEXT("in/up"), TEXT("..")},
        {FILE_SYMLINK, TEXT("in/root"), TEXT("/")},
        {FILE_SYMLINK, TEXT("in/here"), TEXT(".")},
        {FILE_SYMLINK, TEXT("in/loop"), TEXT("loop")},
    };
    open_world(entries, COUNT_OF(entries));
    struct fs_node *in, *node;
    assert_int_equal(fs_find(&world.fs, at_root("in/up/secret"), &node), FS_OK);
    assert_int_equal(fs_find(&world.fs, at_root("in/loop"), &node), FS_LOOP);
    assert_int_equal(fs_find(&world.fs, at_root("in"), &in), FS_OK);
    static const char *const paths[] = {"../secret", "/secret", "up/secret", "root/secret", "here/../secret", "up"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct fs_path path = {in, bytes_of_string(paths[i]), true};
        assert_int_equal(fs_open(&world.fs, path, FS_CREATE, &node), FS_NOT_PERMITTED);
    }
    close_world();
}

static void a_read_only_mount_refuses_every_change(void **state)
{
    (void)state;
    struct file_entry entries[] = {{FILE_MOUNT, TEXT("/out")},
                                   {FILE_MOUNT, TEXT("/in"), .is_read_only = true},
                                   {FILE_REGULAR, TEXT("a/file")},
                                   {FILE_DIRECTORY, TEXT("empty")}};
    open_world(entries, COUNT_OF(entries));
    struct filesystem *fs = &world.fs;
    struct fs_path out = at_root("new");
    struct fs_node *node;
    world.root = fs->mounts[1];
    assert_int_equal(fs_open(fs, at_root("a/file"), FS_FOR_WRITING, &node), FS_READ_ONLY);
    assert_int_equal(fs_open(fs, at_root("a/file"), FS_TRUNCATE, &node), FS_READ_ONLY);
    assert_int_equal(fs_open(fs, at_root("a/new"), FS_CREATE, &node), FS_READ_ONLY);
    assert_int_equal(fs_unlink(fs, at_root("a/file")), FS_READ_ONLY);
    assert_int_equal(fs_remove_directory(fs, at_root("empty")), FS_READ_ONLY);
    assert_int_equal(fs_rename(fs, at_root("a"), out), FS_READ_ONLY);
    assert_int_equal(fs_link(fs, at_root("a/file"), out), FS_READ_ONLY);
    assert_int_equal(fs_make_directory(fs, out), FS_OK);
    assert_int_equal(fs_rename(fs, out, at_root("new")), FS_READ_ONLY);
    assert_int_equal(fs_open(fs, at_root("a/file"), 0, &node), FS_OK);
    assert_int_equal(fs_set_times(fs, node, (struct fs_new_time){FS_TIME_NOW}, (struct fs_new_time){0}), FS_READ_ONLY);
    close_world();
}

static void memory_follows_what_is_written_and_comes_back_with_the_last_use(void **state)
{
    (void)state;
    static uint8_t large[64 * MIB];
    struct file_entry entries[] = {{FILE_MOUNT, TEXT("/")}, {FILE_REGULAR, TEXT("large"), {large, sizeof large}}};
    open_world(entries, COUNT_OF(entries));
    const struct budget *account = &world.fs.allocator.account;
    struct fs_node *node;
    size_t written;
    assert_int_equal(fs_open(&world.fs, at_root("large"), FS_FOR_WRITING, &node), FS_OK);
    fs_node_retain(node);
    assert_int_equal(fs_write(&world.fs, node, 32 * MIB, TEXT("x"), &written), FS_OK);
    assert_int_equal(fs_resize(&world.fs, node, FILE_SIZE_LIMIT), FS_OK);
    assert_int_equal(fs_unlink(&world.fs, at_root("large")), FS_OK);
    assert_in_range(account->used, FS_BLOCK_SIZE, 64 * KIB);

    assert_int_equal(fs_resize(&world.fs, node, FILE_SIZE_LIMIT + 1), FS_TOO_LARGE);
    assert_int_equal(fs_write(&world.fs, node, FILE_SIZE_LIMIT - 1, TEXT("yz"), &written), FS_TOO_LARGE);
    assert_int_equal(written, 1);
    assert_int_equal(fs_contents_at(&node->contents, 32 * MIB).data[0], 'x');
    fs_node_release(&world.fs, node);
    assert_in_range(account->used, 0, KIB);
    close_world();
}

static void a_listing_goes_on_while_its_names_are_removed(void **state)
{
    (void)state;
    struct file_entry entries[] = {{FILE_MOUNT, TEXT("/")}, {FILE_REGULAR, TEXT("a")}, {FILE_REGULAR, TEXT("b")}};
    open_world(entries, COUNT_OF(entries));
    char name[PATH_SIZE];
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "%d", i);
        assert_int_equal(fs_make_symlink(&world.fs, TEXT("a"), at_root(name)), FS_OK);
    }
    struct fs_listing listing;
    for (uint64_t cursor = 0; fs_list(&world.fs, world.root, &cursor, &listing);) {
        snprintf(name, sizeof name, "%.*s", (int)listing.name.size, (const char *)listing.name.data);
        assert_int_equal(fs_unlink(&world.fs, at_root(name)), FS_OK);
    }
    assert_int_equal(world.root->directory.name_count, 0);
    close_world();
}

static void a_save_costs_what_has_changed_and_keeps_what_is_open(void **state)
{
    (void)state;
    struct file_entry entries[] = {{FILE_MOUNT, TEXT("/")}, {FILE_REGULAR, TEXT("a/log"), {noise, sizeof noise}}};
    open_world(entries, COUNT_OF(entries));
    struct fs_node *node;
    size_t written;
    assert_int_equal(fs_open(&world.fs, at_root("a/log"), FS_FOR_WRITING, &node), FS_OK);
    fs_node_retain(node);
    save(true);
    assert_int_equal(world.saved.size, 0);
    assert_int_equal(fs_write(&world.fs, node, 2 * FS_BLOCK_SIZE, TEXT("line"), &written), FS_OK);
    assert_int_equal(fs_unlink(&world.fs, at_root("a/log")), FS_OK);
    save(false);
    size_t size = world.saved.size;
    assert_in_range(size, 1, 256);

    assert_true(restore(buffer_bytes(&world.saved), node->inode, &node));
    assert_true(node->link_count == 0 && node->contents.size == sizeof noise);
    assert_memory_equal(fs_contents_at(&node->contents, 2 * FS_BLOCK_SIZE).data, "line", 4);
    save(false);
    assert_int_equal(world.saved.size, size);
    fs_node_release(&world.fs, node);
    assert_in_range(world.fs.allocator.account.used, 0, 2 * KIB);
    close_world();
}

static void saved_directories_that_form_no_tree_are_refused(void **state)
{
    (void)state;
    struct file_entry entries[] = {{FILE_MOUNT, TEXT("/")}, {FILE_DIRECTORY, TEXT("a/b")}};
    open_world(entries, COUNT_OF(entries));
    for (uint64_t inode = 1; inode <= 4; inode++) {
        world.saved.size = 0;
        buffer_append(&world.saved, &(struct saved_record){SAVED_NAME, 1, 3, inode}, sizeof(struct saved_record));
        buffer_append_byte(&world.saved, 'c');
        assert_false(restore(buffer_bytes(&world.saved), 0, NULL));
    }
    close_world();
}

static void images_that_contradict_themselves_are_refused(void **state)
{
    (void)state;
    struct {
        struct file_entry entries[4];
        const char *reason;
    } cases[] = {
        {{{FILE_MOUNT, TEXT("/")}, {.path = TEXT("a/b")}, {.path = TEXT("c")}, {.path = TEXT("a/b")}}, "given twice"},
        {{{FILE_MOUNT, TEXT("/")}, {.path = TEXT("a/b")}, {.path = TEXT("a.b")}, {.path = TEXT("a")}}, "no directory"},
        {{{FILE_MOUNT, TEXT("/")}, {.path = TEXT("a")}, {.path = TEXT("b")}, {FILE_REMOVED, TEXT("c")}}, "changes"},
        {{{FILE_MOUNT, TEXT("/a")}, {.path = TEXT("a")}, {FILE_MOUNT, TEXT("./a/")}, {.path = TEXT("b")}},
         "two folders"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fault fault;
        struct image image;
        assert_false(image_build(&image, NULL, cases[i].entries, COUNT_OF(cases[i].entries), &fault));
        assert_non_null(strstr(fault.message, cases[i].reason));
    }
}

static void a_mount_may_lie_beside_files_but_not_over_them(void **state)
{
    (void)state;
    struct file_entry entries[] = {
        {FILE_MOUNT, TEXT("/usr")}, {FILE_REGULAR, TEXT("lib/a")}, {FILE_DIRECTORY, TEXT("empty")}};
    open_world(entries, COUNT_OF(entries));
    static const char *const paths[] = {"/", "/usr2", "/usr/new", "/usr/empty", "usr/", "/usr/lib", "./usr/lib/a"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct fault fault;
        struct image upper;
        assert_true(image_build(&upper, NULL, &(struct file_entry){FILE_MOUNT, bytes_of_string(paths[i])}, 1, &fault));
        assert_int_equal(image_check_beside(&upper, &world.image, &fault), i < 4);
        image_free(&upper);
    }
    close_world();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operations_agree_with_linux_their_change_set_and_saved_state),
        cmocka_unit_test(no_path_or_link_leads_above_its_start),
        cmocka_unit_test(a_read_only_mount_refuses_every_change),
        cmocka_unit_test(memory_follows_what_is_written_and_comes_back_with_the_last_use),
        cmocka_unit_test(a_listing_goes_on_while_its_names_are_removed),
        cmocka_unit_test(a_save_costs_what_has_changed_and_keeps_what_is_open),
        cmocka_unit_test(saved_directories_that_form_no_tree_are_refused),
        cmocka_unit_test(images_that_contradict_themselves_are_refused),
        cmocka_unit_test(a_mount_may_lie_beside_files_but_not_over_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
