/* An instance's file system: a writable overlay on images.
 *
 * The overlay starts with a node for each mount. A name in an image gets an entry and a node when it is first looked
 * up, and from then on the entry hides the image's. Removing it leaves a whiteout. So an instance pays only for the
 * files that it touches. */
#pragma once

#include "base/list.h"
#include "runtime/wasi/fs/contents.h"
#include "runtime/wasi/fs/image.h"

/* An inode of an image is its node's number, above which stands the place of the image's first mount. */
#define FS_NUMBER_MASK ((uint64_t)UINT32_MAX)
#define FS_FIRST_NEW_INODE ((uint64_t)2 * FILE_MOUNT_LIMIT << 32)

struct fs_entry {
    struct link in_dirty;
    struct fs_entry *next; /* In its bucket. */
    struct fs_node *directory;
    struct fs_node *node;              /* NULL in a whiteout. */
    const struct image_node *original; /* What the image has under this name, if anything. */
    uint32_t slot;
    uint32_t saved_slot; /* While it is being restored: the slot that it had, plus 1, or 0. */
    bool is_saved;
    uint8_t name_size;
    uint8_t name[];
};

/* An entry keeps its slot, so a listing can go on while others come and go, and after a restore. */
struct fs_slot {
    struct fs_entry *entry; /* NULL in a free one. */
    uint32_t next_free;     /* Its index plus 1, or 0. */
};

struct fs_directory {
    struct fs_node *parent; /* NULL in a mount, and in one that has been removed. */
    struct fs_slot *slots;
    uint32_t slot_count, slot_capacity, first_free;
    uint32_t name_count;
    uint64_t walk_cursor; /* For walks of the tree, which then need no stack. */
};

/* It lasts while it has a name or is open. */
struct fs_node {
    struct link link, in_dirty;
    const struct image_node *base; /* NULL in one that the guest has made. */
    uint64_t inode;
    uint64_t accessed, modified, changed; /* In nanoseconds since 1970. */
    uint32_t link_count, open_count;
    enum file_kind kind;
    bool is_read_only, is_saved;
    bool was_written, was_touched; /* Its contents have changed; its time of modification has been set. */
    union {
        struct fs_contents contents; /* Of a file. Of a link, `base` is its target. */
        struct fs_directory directory;
    };
};

/* It must not move. */
struct filesystem {
    struct fs_allocator allocator;
    struct link nodes;
    struct fs_entry **buckets; /* By directory and name. */
    size_t bucket_count, entry_count;
    uint64_t hash_seed, next_inode;

    /* For save.h. */
    bool tracks_changes; /* Since the first save. */
    struct link dirty_nodes, dirty_entries;
    struct fs_node *restored; /* While it is being restored: a directory of all nodes, by inode. None is freed. */

    uint32_t mount_count;
    struct fs_node *mounts[2 * FILE_MOUNT_LIMIT]; /* A module's, and a call's. */
};

void fs_init(struct filesystem *fs, struct budget *budget);
/* Frees all nodes, also those that are open. */
void fs_free(struct filesystem *fs);
/* Adds the image's folders to `mounts`. The image must outlive the file system. */
enum fs_error fs_mount(struct filesystem *fs, const struct image *image);

/* With no name yet, and open once. `target` is for a link. NULL for lack of memory. */
struct fs_node *fs_node_new(struct filesystem *fs, enum file_kind kind, struct bytes target);
void fs_node_retain(struct fs_node *node);
void fs_node_release(struct filesystem *fs, struct fs_node *node);
uint64_t fs_node_size(const struct fs_node *node);

/* For a regular file. These keep its times. */
enum fs_error fs_write(struct filesystem *fs, struct fs_node *file, uint64_t offset, struct bytes bytes,
                       size_t *written);
enum fs_error fs_resize(struct filesystem *fs, struct fs_node *file, uint64_t size);

enum fs_time_change { FS_TIME_KEEP, FS_TIME_NOW, FS_TIME_SET };

struct fs_new_time {
    enum fs_time_change change;
    uint64_t time;
};

enum fs_error fs_set_times(struct filesystem *fs, struct fs_node *node, struct fs_new_time accessed,
                           struct fs_new_time modified);

/* Single names within a directory. These check nothing: see path.h. */

/* Gives NULL if there is no such name. */
enum fs_error fs_lookup(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node **node);
/* For a name that has just been looked up. Binding replaces what the name stood for. */
enum fs_error fs_bind(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node *node);
void fs_unbind(struct filesystem *fs, struct fs_node *directory, struct bytes name);

/* For save.h. These leave links and times as they are. */

/* For a name that has just been looked up. `node` may be NULL. Returns false for lack of memory. */
bool fs_set_entry(struct filesystem *fs, struct fs_node *directory, struct bytes name, struct fs_node *node);
/* For a name that has been set. */
void fs_note_saved_slot(struct filesystem *fs, struct fs_node *directory, struct bytes name, uint32_t slot);
/* Once all names have been set. Returns false for lack of memory. */
bool fs_return_to_saved_slots(struct filesystem *fs, struct fs_directory *directory);
void fs_delete_entry(struct filesystem *fs, struct fs_entry *entry);
void fs_free_node(struct filesystem *fs, struct fs_node *node);

struct fs_listing {
    struct bytes name; /* Stale after the next change. */
    uint64_t inode;
    enum file_kind kind;
};

/* Gives the next name after `*cursor`, which starts at 0, or false at the end. There is no "." or "..". A name that is
 * there throughout comes exactly once, whatever else changes. */
bool fs_list(const struct filesystem *fs, const struct fs_node *directory, uint64_t *cursor,
             struct fs_listing *listing);

static inline struct bytes fs_entry_name(const struct fs_entry *entry)
{
    return (struct bytes){entry->name, entry->name_size};
}
