/* A depth-first walk that needs no stack: each directory holds its cursor, and knows its parent. In a directory that is
 * where the image has it, only the overlay's entries can differ. In any other, everything is new. */
#include "runtime/wasi/fs/changes.h"

struct walk {
    struct filesystem *fs;
    struct fs_change_visitor *visitor;
    struct fault *fault;
    const struct fs_node *unannounced_mount;
    struct fs_node *directory;
    size_t new_depth; /* How many of the directories that lead here are new. */
    size_t path_size; /* Of the directory, with a final slash unless it is the mount. */
    uint8_t path[FILE_PATH_LONGEST + 1];
};

static bool announce_mount(struct walk *walk)
{
    const struct fs_node *mount = walk->unannounced_mount;
    if (!mount)
        return true;
    walk->unannounced_mount = NULL;
    return walk->visitor->visit(walk->visitor, &(struct file_entry){FILE_MOUNT, mount->base->name}, NULL, walk->fault);
}

/* Puts the name after the directory's path. */
static bool extend_path(struct walk *walk, struct bytes name)
{
    if (walk->path_size + name.size > FILE_PATH_LONGEST)
        return fault_set(walk->fault, FAULT_LIMIT, "the guest has made a file whose path is longer than %d bytes",
                         FILE_PATH_LONGEST);
    memcpy(walk->path + walk->path_size, name.data, name.size);
    return true;
}

/* `node` is NULL for FILE_REMOVED. */
static bool report(struct walk *walk, enum file_kind kind, size_t path_size, const struct fs_node *node)
{
    const struct fs_contents *contents = kind == FILE_REGULAR || kind == FILE_SYMLINK ? &node->contents : NULL;
    struct file_entry entry = {
        .kind = kind,
        .path = {walk->path, path_size},
        .data.size = contents ? contents->size : 0,
        .modified = node ? node->modified : 0,
        .mode = node && node->base ? node->base->mode : 0,
    };
    if (!announce_mount(walk))
        return false;
    return walk->visitor->visit(walk->visitor, &entry, contents, walk->fault);
}

static void descend(struct walk *walk, struct fs_node *directory, size_t path_size, bool is_new)
{
    walk->path[path_size] = '/';
    walk->path_size = path_size + 1;
    walk->directory = directory;
    walk->new_depth += is_new;
    directory->directory.walk_cursor = 0;
}

/* A directory's time comes after its contents, since applying those changes it. */
static bool ascend(struct walk *walk)
{
    const struct fs_node *directory = walk->directory;
    walk->directory = directory->directory.parent;
    if (!walk->directory)
        return true;
    size_t path_size = walk->path_size - 1;
    const uint8_t *slash = memrchr(walk->path, '/', path_size);
    walk->path_size = slash ? (size_t)(slash + 1 - walk->path) : 0;
    walk->new_depth -= walk->new_depth != 0;
    return !directory->was_touched || report(walk, FILE_TOUCHED, path_size, directory);
}

static bool visit_new(struct walk *walk, struct fs_node *node, size_t path_size)
{
    if (!report(walk, node->kind, path_size, node))
        return false;
    if (node->kind == FILE_DIRECTORY)
        descend(walk, node, path_size, true);
    return true;
}

static bool visit_in_place(struct walk *walk, struct fs_node *node, size_t path_size)
{
    if (node->kind == FILE_DIRECTORY)
        descend(walk, node, path_size, false);
    else if (node->was_written || node->was_touched)
        return report(walk, node->was_written ? node->kind : FILE_TOUCHED, path_size, node);
    return true;
}

static bool visit_entry(struct walk *walk, const struct fs_entry *entry)
{
    if (!extend_path(walk, fs_entry_name(entry)))
        return false;
    size_t path_size = walk->path_size + entry->name_size;
    const struct image_node *original = entry->original;
    struct fs_node *node = entry->node;
    if (original && node && node->base == original)
        return visit_in_place(walk, node, path_size);
    bool is_in_the_way = original && (!node || node->kind == FILE_DIRECTORY || original->kind == FILE_DIRECTORY);
    if (is_in_the_way && !report(walk, FILE_REMOVED, path_size, NULL))
        return false;
    return !node || visit_new(walk, node, path_size);
}

static bool step_in_place(struct walk *walk)
{
    struct fs_directory *directory = &walk->directory->directory;
    if (directory->walk_cursor == directory->slot_count)
        return ascend(walk);
    const struct fs_entry *entry = directory->slots[directory->walk_cursor++].entry;
    return !entry || visit_entry(walk, entry);
}

static bool step_in_new(struct walk *walk)
{
    struct fs_listing listing;
    struct fs_node *node;
    if (!fs_list(walk->fs, walk->directory, &walk->directory->directory.walk_cursor, &listing))
        return ascend(walk);
    if (!extend_path(walk, listing.name))
        return false;
    if (fs_lookup(walk->fs, walk->directory, listing.name, &node) != FS_OK)
        return fault_out_of_memory(walk->fault);
    return visit_new(walk, node, walk->path_size + listing.name.size);
}

bool fs_list_changes(struct filesystem *fs, struct fs_node *mount, struct fs_change_visitor *visitor,
                     struct fault *fault)
{
    struct walk walk = {.fs = fs, .visitor = visitor, .fault = fault, .unannounced_mount = mount, .directory = mount};
    mount->directory.walk_cursor = 0;
    while (walk.directory) {
        if (!(walk.new_depth ? step_in_new : step_in_place)(&walk))
            return false;
    }
    return true;
}
