/* File archives, and the images that a worker builds from them. An entry must survive being encoded again. In an image,
 * each must be found as it was given. Then the entries are removed and renamed, and the change set must be readable. */
#include "base/vector.h"
#include "proto/file_archive.h"
#include "runtime/wasi/fs/changes.h"
#include "runtime/wasi/fs/path.h"
#include "tests/fuzz/fuzzer.h"

typedef VECTOR(struct file_entry) entry_list;

static bool read_entries(struct arena *arena, struct bytes archive, entry_list *entries, struct fault *fault)
{
    struct file_entry entry;
    for (struct file_archive_reader reader = {archive}; reader.rest.size;) {
        if (!file_archive_next(&reader, &entry, fault))
            return false;
        VECTOR_PUSH(arena, entries, entry);
    }
    return true;
}

static void check_encoding(struct arena *arena, entry_list entries)
{
    struct fault fault;
    struct buffer archive = {0};
    entry_list again = {0};
    uint64_t size = 0;
    VECTOR_EACH(entry, &entries) {
        file_archive_append(&archive, entry);
        size += file_archive_entry_size(entry);
    }
    require(read_entries(arena, buffer_bytes(&archive), &again, &fault), &fault);
    assert(size == archive.size && again.count == entries.count);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct file_entry *a = &entries.items[i], *b = &again.items[i];
        assert(a->kind == b->kind && bytes_equal(a->path, b->path) && bytes_equal(a->data, b->data));
        assert(a->modified == b->modified && a->mode == b->mode && a->is_read_only == b->is_read_only);
    }
    buffer_free(&archive);
}

static void check_found(struct filesystem *fs, struct fs_node *mount, const struct file_entry *entry)
{
    struct fs_node *node;
    enum fs_error error = fs_find(fs, (struct fs_path){mount, entry->path}, &node);
    assert(!error && node->kind == entry->kind && node->modified == entry->modified);
    assert(entry->kind == FILE_DIRECTORY || bytes_equal(node->contents.base, entry->data));
    fs_find(fs, (struct fs_path){mount, entry->path, .follows = true}, &node);
}

/* The entry's time says how. */
static void change(struct filesystem *fs, struct fs_node *mount, const struct file_entry *entry, struct bytes other)
{
    struct fs_path path = {mount, entry->path};
    struct fs_node *node;
    switch (entry->modified % 7) {
    case 1: fs_unlink(fs, path); break;
    case 2: fs_remove_directory(fs, path); break;
    case 3: fs_rename(fs, path, (struct fs_path){mount, other}); break;
    case 4: fs_link(fs, path, (struct fs_path){mount, other}); break;
    case 5: fs_make_symlink(fs, entry->path, (struct fs_path){mount, other}); break;
    case 6:
        if (!fs_open(fs, (struct fs_path){mount, other, true}, FS_CREATE | FS_FOR_WRITING, &node))
            fs_write(fs, node, entry->mode, entry->path, &(size_t){0});
        break;
    default: break;
    }
}

static bool check_change(struct fs_change_visitor *visitor, const struct file_entry *entry,
                         const struct fs_contents *contents, struct fault *fault)
{
    (void)visitor;
    struct buffer archive = {0};
    file_archive_append_head(&archive, entry);
    uint8_t *data = buffer_reserve(&archive, entry->data.size);
    archive.size += contents ? fs_contents_read(contents, 0, data, entry->data.size) : 0;
    struct file_archive_reader reader = {buffer_bytes(&archive), .mount_count = 1};
    require(file_archive_next(&reader, &(struct file_entry){0}, fault), fault);
    buffer_free(&archive);
    return true;
}

static void check_image(const struct image *image, entry_list entries, struct budget *budget)
{
    struct fault fault;
    struct filesystem fs;
    fs_init(&fs, budget);
    enum fs_error error = fs_mount(&fs, image);
    assert(!error);
    for (uint32_t i = 0, mounts = 0; i < entries.count; i++) {
        if (entries.items[i].kind == FILE_MOUNT)
            mounts++;
        else
            check_found(&fs, fs.mounts[mounts - 1], &entries.items[i]);
    }
    for (uint32_t i = 0, mounts = 0; i < entries.count; i++) {
        const struct file_entry *entry = &entries.items[i];
        if (entry->kind == FILE_MOUNT)
            mounts++;
        else
            change(&fs, fs.mounts[mounts - 1], entry, entry->data.size ? entry->data : entry[-1].path);
    }
    for (uint32_t i = 0; i < fs.mount_count; i++)
        if (!fs_list_changes(&fs, fs.mounts[i], &(struct fs_change_visitor){check_change}, &fault))
            check_refusal(&fault);
    fs_free(&fs);
}

static void check_archive(struct arena *arena, entry_list entries)
{
    struct fault fault;
    struct image image;
    struct budget budget = {.limit = 256 * MIB};
    check_encoding(arena, entries);
    struct file_entry *sorted = arena_copy(arena, entries.items, entries.count * sizeof *sorted);
    if (image_build(&image, &budget, sorted, entries.count, &fault)) {
        check_image(&image, entries, &budget);
        assert(!image_check_beside(&image, &image, &fault));
        image_free(&image);
    } else {
        check_refusal(&fault);
    }
    assert(budget.used == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fault fault;
    struct arena arena = arena_open(NULL);
    entry_list entries = {0};
    if (!read_entries(&arena, (struct bytes){data, size}, &entries, &fault))
        check_refusal(&fault);
    if (entries.count)
        check_archive(&arena, entries);
    arena_close(&arena);
    return 0;
}

void fuzzer_make_seeds(void)
{
    const struct file_entry entries[] = {
        {FILE_MOUNT, LITERAL("/data")},
        {FILE_REGULAR, LITERAL("a/b/c"), LITERAL("d"), 3, 0644},
        {FILE_DIRECTORY, LITERAL("a/e"), .modified = 2},
        {FILE_SYMLINK, LITERAL("a/link"), LITERAL("../a/b"), 6},
        {FILE_REGULAR, LITERAL("a.txt"), LITERAL("a/link/f"), 4},
        {FILE_DIRECTORY, LITERAL("a/b"), .modified = 3},
        {FILE_REGULAR, LITERAL("caf\u00e9"), LITERAL("g"), 5},
        {FILE_MOUNT, LITERAL("./other/"), .is_read_only = true},
        {FILE_REGULAR, LITERAL("a"), LITERAL("h"), 1},
        {FILE_REMOVED, LITERAL("b")},
        {FILE_TOUCHED, LITERAL("c"), .modified = 1},
    };
    struct buffer archive = {0};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        file_archive_append(&archive, &entries[i]);
        seed_add(buffer_bytes(&archive));
    }
    buffer_free(&archive);
}
