#include "proto/folder_image.h"

#include "base/clock.h"
#include "proto/file_archive.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t folder_search(const struct folder *folder, const char *path)
{
    uint32_t low = 0, high = folder->items.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(folder->items.items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct folder_item *folder_find(const struct folder *folder, const char *path)
{
    uint32_t index = folder_search(folder, path);
    bool is_found = index < folder->items.count && strcmp(folder->items.items[index].path, path) == 0;
    return is_found ? &folder->items.items[index] : NULL;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Replacing one name of a file changes the ctime that its other names show. */
bool folder_item_is_unchanged(const struct folder_item *item, const struct stat *now)
{
    return now->st_ino == item->inode && now->st_mode == item->mode && (uint64_t)now->st_size == item->size &&
           is_same_time(now->st_mtim, item->modified) &&
           (item->has_other_names || is_same_time(now->st_ctim, item->changed));
}

static struct file_entry entry_of_mount(const struct folder *folder)
{
    return (struct file_entry){FILE_MOUNT, bytes_of_string(folder->guest_path), .is_read_only = folder->is_read_only};
}

/* Of a file's data it has only the size. */
static struct file_entry entry_of_item(const struct folder_item *item)
{
    struct file_entry entry = {FILE_DIRECTORY, bytes_of_string(item->path), .mode = item->mode & 0777};
    if (item->modified.tv_sec >= 0)
        entry.modified = (uint64_t)item->modified.tv_sec * NS_PER_SECOND + item->modified.tv_nsec;
    if (S_ISLNK(item->mode)) {
        entry.kind = FILE_SYMLINK;
        entry.data = bytes_of_string(item->target);
    } else if (S_ISREG(item->mode)) {
        entry.kind = FILE_REGULAR;
        entry.data.size = item->size;
    }
    return entry;
}

/* Listing. */

struct listing {
    struct folder_image *image;
    const char *host_path, *guest_path;
    bool is_read_only;
    FTS *walk;
};

static _Noreturn void fail_to_list(struct folder_image *image, const char *path, int error)
{
    arena_fail(&image->arena, FAULT_ARGUMENT, "cannot read %s: %s", path, strerror(error));
}

static void count_entry(struct folder_image *image, const struct folder *folder, struct file_entry entry)
{
    struct fault fault;
    if (!file_entry_check(&entry, &fault))
        arena_fail(&image->arena, fault.kind, "%s: %s", folder->host_path, fault.message);
    image->size += file_archive_entry_size(&entry);
    if (image->size > FILE_SIZE_LIMIT)
        arena_fail(&image->arena, FAULT_LIMIT, "%s: the folders hold more than 4GiB", folder->host_path);
}

static const char *read_target(struct folder_image *image, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size < 0)
        fail_to_list(image, path, errno);
    return arena_format(&image->arena, "%.*s", (int)size, target);
}

static void add_item(struct folder_image *image, struct folder *folder, const FTSENT *found)
{
    if (++image->item_count > FILE_ENTRY_LIMIT)
        arena_fail(&image->arena, FAULT_LIMIT, "%s: the folders hold more than %d files", folder->host_path,
                   FILE_ENTRY_LIMIT);
    const struct stat *status = found->fts_statp;
    const char *path = found->fts_path + strlen(folder->host_path);
    struct folder_item item = {
        .path = arena_format(&image->arena, "%s", path + (*path == '/')),
        .target = S_ISLNK(status->st_mode) ? read_target(image, found->fts_path) : NULL,
        .modified = status->st_mtim,
        .changed = status->st_ctim,
        .inode = status->st_ino,
        .size = status->st_size,
        .mode = status->st_mode,
        .has_other_names = !S_ISDIR(status->st_mode) && status->st_nlink > 1,
    };
    if (folder_item_is_in_archive(&item))
        count_entry(image, folder, entry_of_item(&item));
    VECTOR_PUSH_TIGHTLY(&image->arena, &folder->items, item);
}

static struct folder *open_folder(const struct listing *listing)
{
    struct folder_image *image = listing->image;
    if (image->folders.count == FILE_MOUNT_LIMIT)
        arena_fail(&image->arena, FAULT_LIMIT, "there are more than %d folders", FILE_MOUNT_LIMIT);
    char resolved[PATH_MAX];
    if (!realpath(listing->host_path, resolved))
        fail_to_list(image, listing->host_path, errno);
    VECTOR_PUSH(&image->arena, &image->folders,
                (struct folder){arena_format(&image->arena, "%s", resolved),
                                arena_format(&image->arena, "%s", listing->guest_path), listing->is_read_only, -1});
    struct folder *folder = &VECTOR_LAST(&image->folders);
    folder->fd = open(resolved, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        fail_to_list(image, listing->host_path, errno);
    count_entry(image, folder, entry_of_mount(folder));
    return folder;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(((const struct folder_item *)a)->path, ((const struct folder_item *)b)->path);
}

static void list_folder(void *context)
{
    struct listing *listing = context;
    struct folder *folder = open_folder(listing);
    listing->walk = fts_open((char *[]){(char *)folder->host_path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *found; listing->walk && (found = fts_read(listing->walk));) {
        if (found->fts_info == FTS_DNR || found->fts_info == FTS_NS || found->fts_info == FTS_ERR)
            fail_to_list(listing->image, found->fts_path, found->fts_errno);
        if (found->fts_level > 0 && found->fts_info != FTS_DP)
            add_item(listing->image, folder, found);
    }
    if (errno)
        fail_to_list(listing->image, folder->host_path, errno);
    if (folder->items.count)
        qsort(folder->items.items, folder->items.count, sizeof *folder->items.items, compare_items);
}

bool folder_image_add(struct folder_image *image, const char *host_path, const char *guest_path, bool is_read_only,
                      struct fault *fault)
{
    struct listing listing = {image, host_path, guest_path, is_read_only};
    bool is_listed = arena_run(&image->arena, list_folder, &listing, fault);
    if (listing.walk)
        fts_close(listing.walk);
    return is_listed;
}

/* Reading. */

static bool fail_to_read(const struct folder_image *image, const struct folder_item *item, const char *reason,
                         struct fault *fault)
{
    return fault_set(fault, FAULT_ARGUMENT, "cannot read %s/%s: %s", image->folders.items[image->next_folder].host_path,
                     item->path, reason);
}

/* This also shows that no link has taken the place of a directory on the way to it. */
static bool check_open_item(const struct folder_image *image, struct fault *fault)
{
    struct stat now;
    if (fstat(image->open_fd, &now) == 0 && folder_item_is_unchanged(image->open_item, &now))
        return true;
    return fail_to_read(image, image->open_item, "it is being changed", fault);
}

static bool open_item(struct folder_image *image, const struct folder *folder, const struct folder_item *item,
                      struct fault *fault)
{
    image->open_fd = openat(folder->fd, item->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (image->open_fd < 0)
        return fail_to_read(image, item, strerror(errno), fault);
    image->open_item = item;
    image->unread = item->size;
    return check_open_item(image, fault);
}

static void close_item(struct folder_image *image)
{
    if (image->open_item)
        close(image->open_fd);
    image->open_item = NULL;
}

static bool read_contents(struct folder_image *image, struct buffer *to, size_t most, struct fault *fault)
{
    size_t wanted = MIN(most, image->unread);
    uint8_t *room = buffer_reserve(to, wanted);
    if (!room)
        return fault_out_of_memory(fault);
    ssize_t size = read(image->open_fd, room, wanted);
    if (size <= 0)
        return fail_to_read(image, image->open_item, size ? strerror(errno) : "it is shorter than its size", fault);
    to->size += size;
    image->unread -= size;
    if (image->unread)
        return true;
    bool is_whole = check_open_item(image, fault);
    close_item(image);
    return is_whole;
}

static bool read_entry(struct folder_image *image, struct buffer *to, struct fault *fault)
{
    const struct folder *folder = &image->folders.items[image->next_folder];
    const struct folder_item *item = image->next_entry ? &folder->items.items[image->next_entry - 1] : NULL;
    image->next_entry++;
    if (item && !folder_item_is_in_archive(item))
        return true;
    struct file_entry entry = item ? entry_of_item(item) : entry_of_mount(folder);
    file_archive_append_head(to, &entry);
    if (entry.kind == FILE_SYMLINK)
        buffer_append(to, entry.data.data, entry.data.size);
    return entry.kind != FILE_REGULAR || entry.data.size == 0 || open_item(image, folder, item, fault);
}

bool folder_image_read(struct folder_image *image, struct buffer *to, size_t enough, struct fault *fault)
{
    while (folder_image_has_more(image) && to->size < enough) {
        if (!(image->open_item ? read_contents(image, to, enough - to->size, fault) : read_entry(image, to, fault)))
            return false;
        if (to->failed)
            return fault_out_of_memory(fault);
        if (!image->open_item && image->next_entry > image->folders.items[image->next_folder].items.count) {
            image->next_folder++;
            image->next_entry = 0;
        }
    }
    return true;
}

void folder_image_close(struct folder_image *image)
{
    close_item(image);
    VECTOR_EACH(folder, &image->folders)
        if (folder->fd >= 0)
            close(folder->fd);
    arena_close(&image->arena);
    *image = (struct folder_image){0};
}
