/* Records are applied with no regard for the shape of the tree, which need not be sound between two of them. Finishing
 * marks what can be reached, which counts the links and shows that the directories form a tree, and sweeps the rest. */
#include "runtime/wasi/fs/save.h"
#include "runtime/wasi/fs/saved_format.h"

static bool fail_damaged(struct fault *fault)
{
    return fault_set(fault, FAULT_MALFORMED, "the saved files are damaged, or belong to other folders");
}

/* ---- Nodes by inode */

static struct bytes key_of(const uint64_t *inode)
{
    return (struct bytes){(const uint8_t *)inode, sizeof *inode};
}

static struct fs_node *find_known(struct filesystem *fs, uint64_t inode)
{
    struct fs_node *node;
    fs_lookup(fs, fs->restored, key_of(&inode), &node);
    return node;
}

static bool make_known(struct filesystem *fs, struct fs_node *node, struct fault *fault)
{
    return fs_set_entry(fs, fs->restored, key_of(&node->inode), node) || fault_out_of_memory(fault);
}

static bool begin(struct filesystem *fs, struct fault *fault)
{
    if (fs->restored)
        return true;
    fs->restored = fs_node_new(fs, FILE_DIRECTORY, (struct bytes){0});
    if (!fs->restored)
        return fault_out_of_memory(fault);
    fs->restored->inode = 0;
    fs->next_inode = FS_FIRST_NEW_INODE;
    for (uint32_t i = 0; i < fs->mount_count; i++) {
        if (!make_known(fs, fs->mounts[i], fault))
            return false;
    }
    return true;
}

/* No name of an image changes before this has made its node known, so that node is found wherever it has gone. */
static bool look_up(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node **node,
                    struct fault *fault)
{
    if (fs_lookup(fs, directory, name, node) != FS_OK)
        return fault_out_of_memory(fault);
    return !*node || make_known(fs, *node, fault);
}

static struct fs_node *mount_that_holds(const struct filesystem *fs, uint64_t inode)
{
    uint32_t count = fs->mount_count;
    while (count && fs->mounts[count - 1]->inode > inode)
        count--;
    struct fs_node *mount = count ? fs->mounts[count - 1] : NULL;
    return mount && (mount->inode ^ inode) <= FS_NUMBER_MASK ? mount : NULL;
}

struct fs_node *fs_restore_find(struct filesystem *fs, uint64_t inode, struct fault *fault)
{
    if (!begin(fs, fault))
        return NULL;
    struct fs_node *node = find_known(fs, inode);
    if (!node)
        node = mount_that_holds(fs, inode);
    while (node && node->inode != inode) {
        struct fs_node *directory = node;
        const struct image_node *child =
            image_find_number(directory->base->children, directory->base->child_count, (uint32_t)inode);
        node = child ? find_known(fs, (inode & ~FS_NUMBER_MASK) | child->number) : NULL;
        if (child && !node && !look_up(fs, directory, child->name, &node, fault))
            return NULL;
    }
    if (!node)
        fail_damaged(fault);
    return node;
}

static struct fs_node *find_writable(struct filesystem *fs, uint64_t inode, uint64_t kind, struct fault *fault)
{
    struct fs_node *node = fs_restore_find(fs, inode, fault);
    if (!node || (node->kind == kind && !node->is_read_only))
        return node;
    fail_damaged(fault);
    return NULL;
}

/* ---- Records */

static bool restore_start(struct filesystem *fs, struct saved_record record, struct fault *fault)
{
    if (record.value != SAVED_FILES_VERSION)
        return fault_set(fault, FAULT_PRECONDITION, "the files were saved by a later release");
    if (record.inode < fs->next_inode || record.inode > INT64_MAX)
        return fail_damaged(fault);
    fs->next_inode = record.inode;
    return true;
}

static bool create_node(struct filesystem *fs, struct saved_record record, struct bytes target, struct fault *fault)
{
    if (record.inode >= fs->next_inode || record.value > FILE_SYMLINK)
        return fail_damaged(fault);
    struct file_entry entry = {(enum file_kind)record.value, bytes_of_string("link"), target};
    if (entry.kind == FILE_SYMLINK ? !file_entry_check(&entry, fault) : target.size != 0)
        return fail_damaged(fault);
    struct fs_node *node = fs_node_new(fs, entry.kind, target);
    if (!node)
        return fault_out_of_memory(fault);
    fs->next_inode--;
    node->inode = record.inode;
    fs_node_release(fs, node);
    return make_known(fs, node, fault);
}

static bool restore_node(struct filesystem *fs, struct saved_record record, struct bytes bytes, struct fault *fault)
{
    struct saved_node saved;
    if (bytes.size < sizeof saved)
        return fail_damaged(fault);
    memcpy(&saved, bytes.data, sizeof saved);
    struct bytes target = {bytes.data + sizeof saved, bytes.size - sizeof saved};
    bool is_new = record.inode >= FS_FIRST_NEW_INODE && !find_known(fs, record.inode);
    if (is_new && !create_node(fs, record, target, fault))
        return false;
    struct fs_node *node = find_writable(fs, record.inode, record.value, fault);
    if (!node)
        return false;
    node->accessed = saved.accessed;
    node->modified = saved.modified;
    node->changed = saved.changed;
    node->is_saved = true;
    if (node->kind != FILE_REGULAR)
        return true;
    enum fs_error error = fs_contents_resize(&node->contents, saved.kept_size);
    if (!error)
        error = fs_contents_resize(&node->contents, saved.size);
    return !error || fail_damaged(fault);
}

static bool restore_data(struct filesystem *fs, struct saved_record record, struct bytes bytes, struct fault *fault)
{
    struct fs_node *node = find_writable(fs, record.inode, FILE_REGULAR, fault);
    if (!node)
        return false;
    size_t written;
    enum fs_error error = fs_contents_write(&node->contents, &fs->allocator, record.value, bytes, &written);
    node->is_saved = true;
    return !error || (error == FS_NO_SPACE ? fault_out_of_memory(fault) : fail_damaged(fault));
}

static bool restore_name(struct filesystem *fs, struct saved_record record, struct bytes name, struct fault *fault)
{
    if (!file_entry_check(&(struct file_entry){.path = name}, fault) || memchr(name.data, '/', name.size))
        return fail_damaged(fault);
    struct fs_node *directory = find_writable(fs, record.inode, FILE_DIRECTORY, fault), *node = NULL, *replaced;
    if (!directory || !look_up(fs, directory, name, &replaced, fault))
        return false;
    if (record.value && !(node = fs_restore_find(fs, record.value, fault)))
        return false;
    return fs_set_entry(fs, directory, name, node) || fault_out_of_memory(fault);
}

static bool restore_new_name(struct filesystem *fs, struct saved_record record, struct bytes bytes, struct fault *fault)
{
    uint32_t slot;
    if (bytes.size < sizeof slot || record.value == 0)
        return fail_damaged(fault);
    struct bytes name = {bytes.data, bytes.size - sizeof slot};
    memcpy(&slot, name.data + name.size, sizeof slot);
    if (!restore_name(fs, record, name, fault))
        return false;
    fs_note_saved_slot(fs, find_known(fs, record.inode), name, slot);
    return true;
}

static bool restore_record(struct filesystem *fs, struct saved_record record, struct bytes bytes, struct fault *fault)
{
    switch (record.type) {
    case SAVED_START: return restore_start(fs, record, fault);
    case SAVED_NODE: return restore_node(fs, record, bytes, fault);
    case SAVED_DATA: return restore_data(fs, record, bytes, fault);
    case SAVED_NAME: return restore_name(fs, record, bytes, fault);
    case SAVED_NEW_NAME: return restore_new_name(fs, record, bytes, fault);
    default: return fail_damaged(fault);
    }
}

bool fs_restore(struct filesystem *fs, struct bytes saved, struct fault *fault)
{
    if (!begin(fs, fault))
        return false;
    for (size_t offset = 0; offset < saved.size;) {
        struct saved_record record;
        if (saved.size - offset < sizeof record)
            return fail_damaged(fault);
        memcpy(&record, saved.data + offset, sizeof record);
        offset += sizeof record;
        if (record.size > saved.size - offset)
            return fail_damaged(fault);
        if (!restore_record(fs, record, (struct bytes){saved.data + offset, record.size}, fault))
            return false;
        offset += record.size;
    }
    return true;
}

/* ---- Finishing */

static void unmark(struct filesystem *fs)
{
    LIST_EACH(node, &fs->nodes, struct fs_node, link) {
        node->link_count = 0;
        if (node->kind == FILE_DIRECTORY) {
            node->directory.parent = NULL;
            node->directory.walk_cursor = 0;
        }
    }
    for (uint32_t i = 0; i < fs->mount_count; i++)
        fs->mounts[i]->link_count = 1;
}

/* False if a directory has a second name. */
static bool mark_from(struct fs_node *current)
{
    while (current) {
        struct fs_directory *directory = &current->directory;
        if (directory->walk_cursor == directory->slot_count) {
            current = directory->parent;
            continue;
        }
        struct fs_entry *entry = directory->slots[directory->walk_cursor++].entry;
        if (!entry || !entry->node)
            continue;
        entry->is_saved = true;
        entry->node->link_count++;
        if (entry->node->kind != FILE_DIRECTORY)
            continue;
        if (entry->node->link_count > 1)
            return false;
        entry->node->directory.parent = current;
        current = entry->node;
    }
    return true;
}

/* False if a directory is open that has been removed, and yet is not empty. */
static bool sweep(struct filesystem *fs)
{
    LIST_EACH(node, &fs->nodes, struct fs_node, link) {
        if (node->link_count == 0 && node->open_count == 0)
            fs_free_node(fs, node);
        else if (node->kind == FILE_REGULAR)
            fs_contents_clean(&node->contents, true, NULL, NULL);
        else if (node->kind == FILE_DIRECTORY && node->link_count == 0 && node->directory.name_count)
            return false;
    }
    return true;
}

bool fs_restore_finish(struct filesystem *fs, struct fault *fault)
{
    if (!begin(fs, fault))
        return false;
    unmark(fs);
    for (uint32_t i = 0; i < fs->mount_count; i++) {
        if (!mark_from(fs->mounts[i]))
            return fail_damaged(fault);
    }
    fs->restored->open_count = 0;
    if (!sweep(fs))
        return fail_damaged(fault);
    fs->restored = NULL;
    LIST_EACH(node, &fs->nodes, struct fs_node, link) {
        if (node->kind == FILE_DIRECTORY && !fs_return_to_saved_slots(fs, &node->directory))
            return fault_out_of_memory(fault);
    }
    fs->tracks_changes = true;
    return true;
}
