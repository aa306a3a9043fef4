#include "runtime/wasi/fs/save.h"

#include "runtime/wasi/fs/saved_format.h"

struct saver {
    struct filesystem *fs;
    struct buffer *out;
    bool is_whole, has_started;
    uint64_t inode; /* Of the file whose data is being saved. */
};

static void append_record(struct saver *saver, struct saved_record record, struct bytes bytes)
{
    if (!saver->has_started) {
        struct saved_record start = {SAVED_START, .inode = saver->fs->next_inode, .value = SAVED_FILES_VERSION};
        buffer_append(saver->out, &start, sizeof start);
        saver->has_started = true;
    }
    record.size += (uint32_t)bytes.size;
    buffer_append(saver->out, &record, sizeof record);
    buffer_append(saver->out, bytes.data, bytes.size);
}

static void save_data(void *context, uint64_t offset, struct bytes bytes)
{
    struct saver *saver = context;
    append_record(saver, (struct saved_record){SAVED_DATA, .inode = saver->inode, .value = offset}, bytes);
}

static void save_node(struct saver *saver, struct fs_node *node)
{
    struct saved_node saved = {node->accessed, node->modified, node->changed};
    if (node->kind == FILE_REGULAR) {
        saved.kept_size = saver->is_whole ? node->contents.base.size : node->contents.lowest_size;
        saved.size = node->contents.size;
    }
    struct bytes target = node->kind == FILE_SYMLINK && !node->base ? node->contents.base : (struct bytes){0};
    struct saved_record record = {SAVED_NODE, (uint32_t)target.size, node->inode, node->kind};
    append_record(saver, record, (struct bytes){(const uint8_t *)&saved, sizeof saved});
    buffer_append(saver->out, target.data, target.size);
    saver->inode = node->inode;
    if (node->kind == FILE_REGULAR)
        fs_contents_clean(&node->contents, !saver->is_whole, save_data, saver);
    node->is_saved = true;
}

static void save_entry(struct saver *saver, struct fs_entry *entry)
{
    uint64_t inode = entry->node ? entry->node->inode : 0;
    bool is_new = entry->node && !entry->original;
    uint32_t slot_size = is_new ? sizeof entry->slot : 0;
    struct saved_record record = {is_new ? SAVED_NEW_NAME : SAVED_NAME, slot_size, entry->directory->inode, inode};
    append_record(saver, record, fs_entry_name(entry));
    buffer_append(saver->out, &entry->slot, slot_size);
    entry->is_saved = true;
}

/* Every change to a node sets `changed`. */
static bool differs_from_image(const struct fs_node *node)
{
    return !node->base || node->is_saved || node->was_written || node->changed != node->base->modified;
}

static void save_directory(struct saver *saver, const struct fs_directory *directory)
{
    for (uint32_t i = 0; i < directory->slot_count; i++) {
        struct fs_entry *entry = directory->slots[i].entry;
        if (entry && !(entry->original && entry->node && entry->node->base == entry->original))
            save_entry(saver, entry);
    }
}

static void save_whole(struct saver *saver)
{
    LIST_EACH(node, &saver->fs->nodes, struct fs_node, link) {
        if (differs_from_image(node))
            save_node(saver, node);
    }
    LIST_EACH(node, &saver->fs->nodes, struct fs_node, link) {
        if (node->kind == FILE_DIRECTORY)
            save_directory(saver, &node->directory);
    }
}

/* Also frees what was kept only so that its removal could be saved. */
static void drain_dirty(struct saver *saver)
{
    struct filesystem *fs = saver->fs;
    LIST_EACH(node, &fs->dirty_nodes, struct fs_node, in_dirty) {
        list_remove(&node->in_dirty);
        if (!saver->is_whole)
            save_node(saver, node);
        if (node->link_count == 0 && node->open_count == 0)
            fs_free_node(fs, node);
    }
    LIST_EACH(entry, &fs->dirty_entries, struct fs_entry, in_dirty) {
        list_remove(&entry->in_dirty);
        if (!saver->is_whole)
            save_entry(saver, entry);
        if (!entry->node && !entry->original)
            fs_delete_entry(fs, entry);
    }
}

void fs_save(struct filesystem *fs, bool is_whole, struct buffer *out)
{
    struct saver saver = {fs, out, is_whole || !fs->tracks_changes};
    drain_dirty(&saver);
    if (saver.is_whole)
        save_whole(&saver);
    fs->tracks_changes = true;
}
