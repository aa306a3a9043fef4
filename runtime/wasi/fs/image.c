/* Sorted by path, the entries are a preorder walk of the tree. Nodes wait on a stack until their directory is complete,
 * and then move to an array of its own. */
#include "runtime/wasi/fs/image.h"

#include "base/vector.h"

#include <stdlib.h>

struct builder {
    struct image *image;
    struct arena scratch;
    struct file_entry *entries;
    size_t count;
    VECTOR(struct image_node) stack;
    VECTOR(uint32_t) open; /* The places on the stack of the directories that lead to the current entry. */
    uint32_t node_count;
};

/* A slash sorts first, so that a directory's contents follow it at once. */
static int compare_paths(struct bytes a, struct bytes b)
{
    for (size_t i = 0; i < MIN(a.size, b.size); i++) {
        if (a.data[i] != b.data[i])
            return (a.data[i] == '/' ? 0 : a.data[i]) - (b.data[i] == '/' ? 0 : b.data[i]);
    }
    return (a.size > b.size) - (a.size < b.size);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_paths(((const struct file_entry *)a)->path, ((const struct file_entry *)b)->path);
}

static int compare_with_node(const void *name, const void *node)
{
    return compare_paths(*(const struct bytes *)name, ((const struct image_node *)node)->name);
}

const struct image_node *image_find(const struct image_node *directory, struct bytes name)
{
    if (directory->child_count == 0)
        return NULL;
    return bsearch(&name, directory->children, directory->child_count, sizeof *directory, compare_with_node);
}

const struct image_node *image_find_number(const struct image_node *nodes, uint32_t count, uint32_t number)
{
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (nodes[middle].number <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &nodes[low - 1] : NULL;
}

/* ---- Mounts */

/* A guest's libc sees no difference between "/data", "data" and "./data/". */
static struct bytes next_mount_name(struct bytes *path)
{
    struct bytes name = file_path_next(path);
    while (file_name_is_dot(name))
        name = file_path_next(path);
    return name;
}

/* Whether `path` is at or below `prefix`. If so, it is left with the rest. */
static bool strip_prefix(struct bytes *path, struct bytes prefix)
{
    for (struct bytes name; (name = next_mount_name(&prefix)).size;) {
        if (!bytes_equal(name, next_mount_name(path)))
            return false;
    }
    return true;
}

/* A libc takes the mount with the longest path that matches. An empty directory within `lower` is no loss. */
static bool covers(const struct image_node *upper, const struct image_node *lower)
{
    struct bytes rest = upper->name;
    if (!strip_prefix(&rest, lower->name))
        return false;
    const struct image_node *node = lower;
    for (struct bytes name; node && (name = next_mount_name(&rest)).size;)
        node = image_find(node, name);
    return node && (node == lower || node->kind != FILE_DIRECTORY || node->child_count);
}

bool image_check_beside(const struct image *upper, const struct image *lower, struct fault *fault)
{
    for (uint32_t i = 0; i < upper->mount_count; i++) {
        const struct image_node *mount = &upper->mounts[i];
        for (uint32_t j = 0; j < lower->mount_count; j++) {
            if (covers(mount, &lower->mounts[j]))
                return fault_set(fault, FAULT_ARGUMENT,
                                 "the folder \"%.*s\" would cover the module's files in \"%.*s\"",
                                 FILE_PATH_ARGUMENTS(mount->name), FILE_PATH_ARGUMENTS(lower->mounts[j].name));
        }
    }
    return true;
}

static void check_mounts_differ(struct builder *builder)
{
    const struct image *image = builder->image;
    for (uint32_t i = 0; i < image->mount_count; i++) {
        for (uint32_t j = 0; j < i; j++) {
            struct bytes rest = image->mounts[i].name;
            if (strip_prefix(&rest, image->mounts[j].name) && next_mount_name(&rest).size == 0)
                arena_fail(&builder->scratch, FAULT_ARGUMENT, "two folders are given for \"%.*s\"",
                           FILE_PATH_ARGUMENTS(image->mounts[i].name));
        }
    }
}

/* ---- Building */

static const struct image_node *pop_from(struct builder *builder, uint32_t first)
{
    size_t size = (builder->stack.count - first) * sizeof(struct image_node);
    builder->stack.count = first;
    return size ? arena_copy(&builder->image->arena, builder->stack.items + first, size) : NULL;
}

static void close_directories(struct builder *builder, uint32_t depth)
{
    while (builder->open.count > depth) {
        uint32_t place = VECTOR_POP(&builder->open);
        builder->stack.items[place].child_count = builder->stack.count - place - 1;
        builder->stack.items[place].children = pop_from(builder, place + 1);
    }
}

/* The node stays open whatever its kind, so that a later entry which clashes with it finds it. */
static void open_node(struct builder *builder, struct bytes name, const struct file_entry *entry)
{
    struct image_node node = {
        .name = name,
        .data = entry->data,
        .modified = entry->modified,
        .number = ++builder->node_count,
        .mode = (uint16_t)entry->mode,
        .kind = entry->kind == FILE_MOUNT ? FILE_DIRECTORY : entry->kind,
        .is_read_only = entry->is_read_only,
    };
    if (node.number - builder->image->mount_count > FILE_ENTRY_LIMIT)
        arena_fail(&builder->scratch, FAULT_LIMIT, "there are more than %d files", FILE_ENTRY_LIMIT);
    VECTOR_PUSH(&builder->scratch, &builder->open, builder->stack.count);
    VECTOR_PUSH_TIGHTLY(&builder->scratch, &builder->stack, node);
}

static _Noreturn void refuse(struct builder *builder, const struct file_entry *entry, const char *defect)
{
    arena_fail(&builder->scratch, FAULT_ARGUMENT, "the file \"%.*s\" %s", FILE_PATH_ARGUMENTS(entry->path), defect);
}

static void add_entry(struct builder *builder, const struct file_entry *entry)
{
    if (entry->kind > FILE_SYMLINK)
        refuse(builder, entry, "is of a kind that only changes have");
    struct bytes rest = entry->path, name = file_path_next(&rest);
    uint32_t depth = 1;
    for (; depth < builder->open.count; depth++, name = file_path_next(&rest)) {
        const struct image_node *node = &builder->stack.items[builder->open.items[depth]];
        if (!bytes_equal(name, node->name))
            break;
        if (rest.size == 0)
            refuse(builder, entry, "is given twice");
        if (node->kind != FILE_DIRECTORY)
            refuse(builder, entry, "is within something that is no directory");
    }
    close_directories(builder, depth);
    for (; rest.size; name = file_path_next(&rest))
        open_node(builder, name, &(struct file_entry){FILE_DIRECTORY, .modified = entry->modified});
    open_node(builder, name, entry);
}

/* Returns how many entries it has taken. */
static size_t add_mount(struct builder *builder, struct file_entry *entries, size_t available)
{
    size_t count = 1;
    while (count < available && entries[count].kind != FILE_MOUNT)
        count++;
    qsort(entries + 1, count - 1, sizeof *entries, compare_entries);
    builder->image->mount_count++;
    open_node(builder, entries[0].path, &entries[0]);
    for (size_t i = 1; i < count; i++)
        add_entry(builder, &entries[i]);
    close_directories(builder, 0);
    return count;
}

static void build(void *context)
{
    struct builder *builder = context;
    builder->scratch = arena_open_beside(&builder->image->arena);
    for (size_t done = 0; done < builder->count;)
        done += add_mount(builder, builder->entries + done, builder->count - done);
    builder->image->mounts = pop_from(builder, 0);
    check_mounts_differ(builder);
}

bool image_build(struct image *image, struct budget *budget, struct file_entry *entries, size_t count,
                 struct fault *fault)
{
    *image = (struct image){.arena = arena_open(budget)};
    struct builder builder = {.image = image, .entries = entries, .count = count};
    bool is_built = arena_run(&image->arena, build, &builder, fault);
    arena_close(&builder.scratch);
    if (!is_built)
        image_free(image);
    return is_built;
}

void image_free(struct image *image)
{
    arena_close(&image->arena);
    *image = (struct image){0};
}
