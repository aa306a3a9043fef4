#include "client/vmctl/files/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHANGED "has changed on the host meanwhile"
#define LEADS_OUTSIDE "would be a link that leads outside its folder"

static bool refuse(const struct folder *folder, struct bytes path, const char *reason, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "%s/%.*s %s", folder->host_path, FILE_PATH_ARGUMENTS(path), reason);
}

static bool fail_to_write(const struct folder *folder, struct bytes path, struct fault *fault)
{
    return fault_set(fault, FAULT_UNAVAILABLE, "cannot write %s/%.*s: %s", folder->host_path, FILE_PATH_ARGUMENTS(path),
                     strerror(errno));
}

/* Opens the place, and returns whether anything is there. */
static bool look_up(struct place *place, const struct folder *folder, struct bytes path, struct stat *now)
{
    return place_open(place, folder->fd, path) ? place_stat(place, now) : false;
}

/* Whether what the host has at a place is what the guest saw there. */
static bool is_as_listed(const struct folder *folder, const struct place *place, const struct stat *now)
{
    const struct folder_item *item = folder_find(folder, place->path);
    return item && folder_item_is_in_archive(item) && folder_item_is_unchanged(item, now);
}

/* Visits all that was listed below a path, each directory after what it holds, and then the path itself. */
static bool each_in_tree(const struct folder *folder, struct bytes path,
                         bool (*visit)(const struct folder *, struct bytes, struct fault *), struct fault *fault)
{
    char bound[FILE_PATH_LONGEST + 2];
    snprintf(bound, sizeof bound, "%.*s/", (int)path.size, (const char *)path.data);
    uint32_t first = folder_search(folder, bound);
    bound[path.size]++;
    for (uint32_t i = folder_search(folder, bound); i-- > first;)
        if (!visit(folder, bytes_of_string(folder->items.items[i].path), fault))
            return false;
    return visit(folder, path, fault);
}

/* Checking. */

/* What the host has added to a directory shows in the directory's own times. */
static bool check_removal(const struct folder *folder, struct bytes path, struct fault *fault)
{
    struct place place;
    struct stat now;
    bool is_present = look_up(&place, folder, path, &now);
    place_close(&place);
    if (!is_present || is_as_listed(folder, &place, &now))
        return true;
    bool was_hidden = !S_ISREG(now.st_mode) && !S_ISDIR(now.st_mode) && !S_ISLNK(now.st_mode);
    return refuse(folder, path, was_hidden ? "is a socket, pipe or device" : CHANGED, fault);
}

/* For a path whose directory cannot be reached. That is no conflict if the guest has made the directory. */
static bool was_in_listed_directory(const struct folder *folder, struct place *place)
{
    char *slash = strrchr(place->path, '/');
    if (!slash)
        return true;
    *slash = '\0';
    const struct folder_item *parent = folder_find(folder, place->path);
    *slash = '/';
    return parent && S_ISDIR(parent->mode);
}

static bool can_be_written(const struct folder *folder, const struct file_entry *change, struct place *place)
{
    struct stat now;
    if (!place_open(place, folder->fd, change->path))
        return !was_in_listed_directory(folder, place);
    if (!place_stat(place, &now))
        return !folder_find(folder, place->path);
    return (change->kind == FILE_DIRECTORY && S_ISDIR(now.st_mode)) || is_as_listed(folder, place, &now);
}

static bool check_change(const struct folder *folder, const struct file_entry *change, void *context,
                         struct fault *fault)
{
    (void)context;
    if (change->kind == FILE_TOUCHED)
        return true;
    if (change->kind == FILE_REMOVED)
        return each_in_tree(folder, change->path, check_removal, fault);
    if (change_is_link_to_outside(change))
        return refuse(folder, change->path, LEADS_OUTSIDE, fault);
    struct place place;
    bool is_free = can_be_written(folder, change, &place);
    place_close(&place);
    return is_free || refuse(folder, change->path, CHANGED, fault);
}

bool write_back_check(struct change_set changes, struct fault *fault)
{
    return changes_each(changes, check_change, NULL, fault);
}

/* Applying. It takes time, so each file is looked at again just before it goes. */

static bool remove_at(const struct folder *folder, struct bytes path, struct place *place, struct fault *fault)
{
    struct stat now;
    if (!look_up(place, folder, path, &now))
        return errno == ENOENT || fail_to_write(folder, path, fault);
    if (!S_ISDIR(now.st_mode) && !is_as_listed(folder, place, &now))
        return refuse(folder, path, CHANGED, fault);
    if (unlinkat(place->directory, place->name, S_ISDIR(now.st_mode) ? AT_REMOVEDIR : 0) != 0)
        return fail_to_write(folder, path, fault);
    return true;
}

static bool remove_one(const struct folder *folder, struct bytes path, struct fault *fault)
{
    struct place place;
    bool is_removed = remove_at(folder, path, &place, fault);
    place_close(&place);
    return is_removed;
}

static bool put(const struct folder *folder, const struct file_entry *change, struct place *place, struct fault *fault)
{
    if (!place_open(place, folder->fd, change->path))
        return fail_to_write(folder, change->path, fault);
    if (change->kind == FILE_DIRECTORY)
        return place_make_directory(place, change->mode) || fail_to_write(folder, change->path, fault);
    struct draft draft;
    if (!draft_write(&draft, place, change))
        return fail_to_write(folder, change->path, fault);
    struct stat now;
    if (place_stat(place, &now) && !is_as_listed(folder, place, &now)) {
        draft_discard(&draft, place);
        return refuse(folder, change->path, CHANGED, fault);
    }
    return draft_commit(&draft, place) || fail_to_write(folder, change->path, fault);
}

/* A time is not worth a failure, and is not set on a file that the host has rewritten. */
static void set_time(const struct folder *folder, const struct file_entry *change)
{
    struct place place;
    struct stat now;
    bool is_present = look_up(&place, folder, change->path, &now);
    if (is_present && (S_ISDIR(now.st_mode) || is_as_listed(folder, &place, &now)))
        place_set_modified(&place, change->modified);
    place_close(&place);
}

static bool apply_change(const struct folder *folder, const struct file_entry *change, void *context,
                         struct fault *fault)
{
    (void)context;
    if (change->kind == FILE_TOUCHED)
        return true;
    if (change->kind == FILE_REMOVED)
        return each_in_tree(folder, change->path, remove_one, fault);
    struct place place;
    bool is_put = put(folder, change, &place, fault);
    place_close(&place);
    return is_put;
}

/* A target that looks harmless may still pass through a link of the host's own that leads outside. */
static bool resolves_outside(const struct folder *folder, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH};
    int fd = (int)syscall(SYS_openat2, folder->fd, path, &how, sizeof how);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == EXDEV;
}

/* Goes on after a link that it has taken back, so that none stays. */
static bool withdraw_escaping_link(const struct folder *folder, const struct file_entry *change, void *context,
                                   struct fault *fault)
{
    bool *are_all_kept = context;
    if (change->kind != FILE_SYMLINK)
        return true;
    struct place place;
    struct stat now;
    bool is_link = look_up(&place, folder, change->path, &now) && S_ISLNK(now.st_mode);
    if (is_link && !is_as_listed(folder, &place, &now) && resolves_outside(folder, place.path)) {
        unlinkat(place.directory, place.name, 0);
        *are_all_kept = refuse(folder, change->path, LEADS_OUTSIDE, fault);
    }
    place_close(&place);
    return true;
}

/* Last, since writing into a directory changes its time. */
static bool apply_time(const struct folder *folder, const struct file_entry *change, void *context, struct fault *fault)
{
    (void)context, (void)fault;
    if (change->kind == FILE_TOUCHED || change->kind == FILE_DIRECTORY)
        set_time(folder, change);
    return true;
}

bool write_back_apply(struct change_set changes, struct fault *fault)
{
    bool is_applied = changes_each(changes, apply_change, NULL, fault);
    if (!changes_each(changes, withdraw_escaping_link, &is_applied, fault) || !is_applied)
        return false;
    return changes_each(changes, apply_time, NULL, fault);
}
