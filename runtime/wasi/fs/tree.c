#include "runtime/wasi/fs/tree.h"

#include "base/clock.h"

enum { FIRST_BUCKETS = 16, FIRST_SLOTS = 4 };

static uint64_t now(void)
{
    return (uint64_t)clock_read(CLOCK_REALTIME);
}

static void mark_dirty(const struct filesystem *fs, struct link *list, struct link *item)
{
    if (fs->tracks_changes && list_is_empty(item))
        list_append(list, item);
}

static void mark_changed(struct filesystem *fs, struct fs_node *node, uint64_t time)
{
    node->changed = time;
    mark_dirty(fs, &fs->dirty_nodes, &node->in_dirty);
}

/* ---- The hash table of entries */

static struct fs_entry **bucket_of(const struct filesystem *fs, const struct fs_node *directory, struct bytes name)
{
    uint64_t hash = hash_combine(fs->hash_seed, directory->inode);
    for (size_t i = 0; i < name.size; i++)
        hash = hash_combine(hash, name.data[i]);
    return &fs->buckets[hash & (fs->bucket_count - 1)];
}

static struct fs_entry *find_entry(const struct filesystem *fs, const struct fs_node *directory, struct bytes name)
{
    struct fs_entry *entry = directory->directory.slot_count ? *bucket_of(fs, directory, name) : NULL;
    while (entry && (entry->directory != directory || !bytes_equal(name, fs_entry_name(entry))))
        entry = entry->next;
    return entry;
}

static void hash_entry(struct filesystem *fs, struct fs_entry *entry)
{
    struct fs_entry **bucket = bucket_of(fs, entry->directory, fs_entry_name(entry));
    entry->next = *bucket;
    *bucket = entry;
}

static bool reserve_bucket(struct filesystem *fs)
{
    if (fs->entry_count < fs->bucket_count)
        return true;
    size_t old_count = fs->bucket_count, count = old_count ? 2 * old_count : FIRST_BUCKETS;
    struct fs_entry **old = fs->buckets, **buckets = fs_allocate(&fs->allocator, count * sizeof(struct fs_entry *));
    if (!buckets)
        return false;
    fs->buckets = buckets;
    fs->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct fs_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            hash_entry(fs, entry);
        }
    }
    budget_free(old);
    return true;
}

/* ---- Entries */

static bool reserve_slot(struct filesystem *fs, struct fs_directory *directory)
{
    if (directory->first_free || directory->slot_count < directory->slot_capacity)
        return true;
    uint32_t capacity = directory->slot_capacity ? 2 * directory->slot_capacity : FIRST_SLOTS;
    size_t slot_size = sizeof(struct fs_slot);
    if (capacity == 0)
        return false;
    struct fs_slot *slots =
        fs_enlarge(&fs->allocator, directory->slots, directory->slot_count * slot_size, capacity * slot_size);
    if (!slots)
        return false;
    directory->slots = slots;
    directory->slot_capacity = capacity;
    return true;
}

static uint32_t take_slot(struct fs_directory *directory)
{
    if (!directory->first_free)
        return directory->slot_count++;
    uint32_t slot = directory->first_free - 1;
    directory->first_free = directory->slots[slot].next_free;
    return slot;
}

/* With no node yet. NULL for lack of memory. */
static struct fs_entry *add_entry(struct filesystem *fs, struct fs_node *directory, struct bytes name)
{
    if (!reserve_bucket(fs) || !reserve_slot(fs, &directory->directory))
        return NULL;
    struct fs_entry *entry = fs_allocate(&fs->allocator, sizeof *entry + name.size);
    if (!entry)
        return NULL;
    list_init(&entry->in_dirty);
    entry->directory = directory;
    entry->slot = take_slot(&directory->directory);
    entry->name_size = (uint8_t)name.size;
    memcpy(entry->name, name.data, name.size);
    directory->directory.slots[entry->slot].entry = entry;
    hash_entry(fs, entry);
    fs->entry_count++;
    return entry;
}

void fs_delete_entry(struct filesystem *fs, struct fs_entry *entry)
{
    struct fs_entry **place = bucket_of(fs, entry->directory, fs_entry_name(entry));
    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    fs->entry_count--;
    struct fs_directory *directory = &entry->directory->directory;
    directory->slots[entry->slot] = (struct fs_slot){.next_free = directory->first_free};
    directory->first_free = entry->slot + 1;
    list_remove(&entry->in_dirty);
    budget_free(entry);
}

/* A name that has been saved stays as a whiteout until its removal has been saved too. */
static void point_entry(struct filesystem *fs, struct fs_entry *entry, struct fs_node *node)
{
    entry->directory->directory.name_count += (node != NULL) - (entry->node != NULL);
    entry->node = node;
    if (node || entry->original || entry->is_saved)
        mark_dirty(fs, &fs->dirty_entries, &entry->in_dirty);
    else
        fs_delete_entry(fs, entry);
}

static struct fs_entry *require_entry(struct filesystem *fs, struct fs_node *directory, struct bytes name)
{
    struct fs_entry *entry = find_entry(fs, directory, name);
    return entry ? entry : add_entry(fs, directory, name);
}

bool fs_set_entry(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node *node)
{
    struct fs_entry *entry = require_entry(fs, directory, name);
    if (!entry)
        return false;
    point_entry(fs, entry, node);
    return true;
}

void fs_note_saved_slot(struct filesystem *fs, struct fs_node *directory, struct bytes name, uint32_t slot)
{
    find_entry(fs, directory, name)->saved_slot = slot + 1;
}

/* Those whose saved slot is taken, which only damage can cause, are left with those that have none. */
static void move_entries(struct fs_directory *from, struct fs_slot *to)
{
    for (uint32_t i = 0; i < from->slot_count; i++) {
        struct fs_entry *entry = from->slots[i].entry;
        if (entry && entry->saved_slot && !to[entry->saved_slot - 1].entry) {
            to[entry->saved_slot - 1].entry = entry;
            from->slots[i].entry = NULL;
        }
    }
    for (uint32_t i = 0, vacant = 0; i < from->slot_count; i++) {
        if (!from->slots[i].entry)
            continue;
        while (to[vacant].entry)
            vacant++;
        to[vacant].entry = from->slots[i].entry;
    }
}

bool fs_return_to_saved_slots(struct filesystem *fs, struct fs_directory *directory)
{
    uint32_t count = directory->slot_count;
    if (count == 0)
        return true;
    for (uint32_t i = 0; i < directory->slot_count; i++)
        count = MAX(count, directory->slots[i].entry ? directory->slots[i].entry->saved_slot : 0);
    struct fs_slot *slots = fs_allocate(&fs->allocator, count * sizeof *slots);
    if (!slots)
        return false;
    move_entries(directory, slots);
    budget_free(directory->slots);
    directory->slots = slots;
    directory->slot_count = directory->slot_capacity = count;
    directory->first_free = 0;
    for (uint32_t i = count; i-- > 0;) {
        if (slots[i].entry) {
            slots[i].entry->slot = i;
        } else {
            slots[i].next_free = directory->first_free;
            directory->first_free = i + 1;
        }
    }
    return true;
}

/* ---- Nodes */

/* Takes NULL. */
static struct fs_node *adopt_node(struct filesystem *fs, struct fs_node *node, enum file_kind kind)
{
    if (node) {
        node->kind = kind;
        list_init(&node->in_dirty);
        list_append(&fs->nodes, &node->link);
    }
    return node;
}

void fs_free_node(struct filesystem *fs, struct fs_node *node)
{
    if (node->kind == FILE_DIRECTORY) {
        for (uint32_t i = 0; i < node->directory.slot_count; i++) {
            if (node->directory.slots[i].entry)
                fs_delete_entry(fs, node->directory.slots[i].entry);
        }
        budget_free(node->directory.slots);
    } else {
        fs_contents_free(&node->contents);
    }
    list_remove(&node->link);
    list_remove(&node->in_dirty);
    budget_free(node);
}

/* A file that has been saved is saved once more as empty, so that restoring need not hold all that ever was. */
static void free_if_unused(struct filesystem *fs, struct fs_node *node)
{
    if (node->link_count || node->open_count || fs->restored)
        return;
    if (node->is_saved && node->kind == FILE_REGULAR) {
        fs_contents_free(&node->contents);
        mark_changed(fs, node, node->changed);
    } else {
        fs_free_node(fs, node);
    }
}

static uint64_t image_inode(uint64_t neighbour, const struct image_node *base)
{
    return (neighbour & ~FS_NUMBER_MASK) | base->number;
}

static struct fs_node *node_from_image(struct filesystem *fs, const struct image_node *base, uint64_t inode)
{
    struct fs_node *node = adopt_node(fs, fs_allocate(&fs->allocator, sizeof *node), base->kind);
    if (!node)
        return NULL;
    node->base = base;
    node->inode = inode;
    node->accessed = node->modified = node->changed = base->modified;
    node->link_count = 1;
    if (node->kind == FILE_DIRECTORY)
        node->directory.name_count = base->child_count;
    else
        node->contents =
            (struct fs_contents){.size = base->data.size, .base = base->data, .lowest_size = base->data.size};
    return node;
}

struct fs_node *fs_node_new(struct filesystem *fs, enum file_kind kind, struct bytes target)
{
    struct fs_node *node = adopt_node(fs, fs_allocate_if_spare(&fs->allocator, sizeof *node + target.size), kind);
    if (!node)
        return NULL;
    node->inode = fs->next_inode++;
    node->accessed = node->modified = now();
    mark_changed(fs, node, node->modified);
    node->open_count = 1;
    if (kind == FILE_SYMLINK)
        node->contents = (struct fs_contents){target.size, {memcpy(node + 1, target.data, target.size), target.size}};
    return node;
}

void fs_node_retain(struct fs_node *node)
{
    node->open_count++;
}

void fs_node_release(struct filesystem *fs, struct fs_node *node)
{
    node->open_count--;
    free_if_unused(fs, node);
}

uint64_t fs_node_size(const struct fs_node *node)
{
    return node->kind == FILE_DIRECTORY ? 0 : node->contents.size;
}

static void mark_written(struct filesystem *fs, struct fs_node *node)
{
    node->modified = now();
    mark_changed(fs, node, node->modified);
    node->was_written = true;
}

enum fs_error fs_write(struct filesystem *fs, struct fs_node *file, uint64_t offset, struct bytes bytes,
                       size_t *written)
{
    *written = 0;
    if (file->is_read_only)
        return FS_READ_ONLY;
    enum fs_error error = fs_contents_write(&file->contents, &fs->allocator, offset, bytes, written);
    if (*written)
        mark_written(fs, file);
    return error;
}

enum fs_error fs_resize(struct filesystem *fs, struct fs_node *file, uint64_t size)
{
    enum fs_error error = file->is_read_only ? FS_READ_ONLY : fs_contents_resize(&file->contents, size);
    if (!error)
        mark_written(fs, file);
    return error;
}

static void set_time(const struct fs_node *node, uint64_t *time, struct fs_new_time new_time)
{
    if (new_time.change != FS_TIME_KEEP)
        *time = new_time.change == FS_TIME_NOW ? node->changed : new_time.time;
}

enum fs_error fs_set_times(struct filesystem *fs, struct fs_node *node, struct fs_new_time accessed,
                           struct fs_new_time modified)
{
    if (node->is_read_only)
        return FS_READ_ONLY;
    mark_changed(fs, node, now());
    set_time(node, &node->accessed, accessed);
    set_time(node, &node->modified, modified);
    node->was_touched |= modified.change != FS_TIME_KEEP;
    return FS_OK;
}

/* ---- Directories */

static enum fs_error copy_up(struct filesystem *fs, struct fs_node *directory, const struct image_node *original,
                             struct fs_node **result)
{
    struct fs_node *node = node_from_image(fs, original, image_inode(directory->inode, original));
    if (!node)
        return FS_NO_SPACE;
    struct fs_entry *entry = add_entry(fs, directory, original->name);
    if (!entry) {
        fs_free_node(fs, node);
        return FS_NO_SPACE;
    }
    node->is_read_only = directory->is_read_only;
    if (node->kind == FILE_DIRECTORY)
        node->directory.parent = directory;
    entry->original = original;
    *result = entry->node = node;
    return FS_OK;
}

enum fs_error fs_lookup(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node **node)
{
    const struct fs_entry *entry = find_entry(fs, directory, name);
    *node = entry ? entry->node : NULL;
    const struct image_node *original = !entry && directory->base ? image_find(directory->base, name) : NULL;
    return original ? copy_up(fs, directory, original, node) : FS_OK;
}

static void rebind(struct filesystem *fs, struct fs_entry *entry, struct fs_node *node)
{
    struct fs_node *directory = entry->directory, *old = entry->node;
    mark_written(fs, directory);
    point_entry(fs, entry, node);
    if (node) {
        node->link_count++;
        mark_changed(fs, node, directory->changed);
        if (node->kind == FILE_DIRECTORY)
            node->directory.parent = directory;
    }
    if (old) {
        old->link_count--;
        mark_changed(fs, old, directory->changed);
        if (old->kind == FILE_DIRECTORY && old->link_count == 0)
            old->directory.parent = NULL;
        free_if_unused(fs, old);
    }
}

enum fs_error fs_bind(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node *node)
{
    struct fs_entry *entry = require_entry(fs, directory, name);
    if (!entry)
        return FS_NO_SPACE;
    rebind(fs, entry, node);
    return FS_OK;
}

void fs_unbind(struct filesystem *fs, struct fs_node *directory, struct bytes name)
{
    rebind(fs, find_entry(fs, directory, name), NULL);
}

static bool describe_entry(const struct fs_entry *entry, struct fs_listing *listing)
{
    if (entry->node)
        *listing = (struct fs_listing){fs_entry_name(entry), entry->node->inode, entry->node->kind};
    return entry->node;
}

/* The image's names come first, and then those that it lacks. */
bool fs_list(const struct filesystem *fs, const struct fs_node *directory, uint64_t *cursor, struct fs_listing *listing)
{
    uint64_t image_count = directory->base ? directory->base->child_count : 0;
    while (*cursor < image_count) {
        const struct image_node *child = &directory->base->children[(*cursor)++];
        const struct fs_entry *entry = find_entry(fs, directory, child->name);
        *listing = (struct fs_listing){child->name, image_inode(directory->inode, child), child->kind};
        if (!entry || describe_entry(entry, listing))
            return true;
    }
    while (*cursor - image_count < directory->directory.slot_count) {
        const struct fs_entry *entry = directory->directory.slots[(*cursor)++ - image_count].entry;
        if (entry && !entry->original && describe_entry(entry, listing))
            return true;
    }
    return false;
}

/* ---- The whole */

void fs_init(struct filesystem *fs, struct budget *budget)
{
    /* A guest could only slow itself by names that collide, but even that should take more than knowing the hash. */
    *fs = (struct filesystem){
        .allocator.account.parent = budget, .hash_seed = (uint64_t)clock_now(), .next_inode = FS_FIRST_NEW_INODE};
    list_init(&fs->nodes);
    list_init(&fs->dirty_nodes);
    list_init(&fs->dirty_entries);
}

void fs_free(struct filesystem *fs)
{
    LIST_EACH(node, &fs->nodes, struct fs_node, link) {
        fs_free_node(fs, node);
    }
    budget_free(fs->buckets);
}

enum fs_error fs_mount(struct filesystem *fs, const struct image *image)
{
    assert(fs->mount_count + image->mount_count <= COUNT_OF(fs->mounts));
    uint64_t first_inode = (uint64_t)fs->mount_count << 32;
    for (uint32_t i = 0; i < image->mount_count; i++) {
        const struct image_node *mount = &image->mounts[i];
        struct fs_node *root = node_from_image(fs, mount, image_inode(first_inode, mount));
        if (!root)
            return FS_NO_SPACE;
        root->is_read_only = mount->is_read_only;
        fs->mounts[fs->mount_count++] = root;
    }
    return FS_OK;
}
