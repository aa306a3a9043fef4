#include "client/vmctl/files/place.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

static void close_keeping_errno(int fd)
{
    int error = errno;
    close(fd);
    errno = error;
}

static bool walk(struct place *place, int folder, struct bytes path, bool makes_directories)
{
    snprintf(place->path, sizeof place->path, "%.*s", (int)path.size, (const char *)path.data);
    place->name = place->path;
    place->directory = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    for (char *slash; place->directory >= 0 && (slash = strchr(place->name, '/')); place->name = slash + 1) {
        int parent = place->directory;
        *slash = '\0';
        if (makes_directories)
            mkdirat(parent, place->name, 0777);
        place->directory = openat(parent, place->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        *slash = '/';
        close_keeping_errno(parent);
    }
    return place->directory >= 0;
}

bool place_open(struct place *place, int folder, struct bytes path)
{
    return walk(place, folder, path, false);
}

bool place_open_making_directories(struct place *place, int folder, struct bytes path)
{
    return walk(place, folder, path, true);
}

void place_close(struct place *place)
{
    if (place->directory >= 0)
        close_keeping_errno(place->directory);
    place->directory = -1;
}

bool place_stat(const struct place *place, struct stat *status)
{
    return fstatat(place->directory, place->name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool place_make_directory(const struct place *place, uint32_t mode)
{
    struct stat status;
    if (place_stat(place, &status) && S_ISDIR(status.st_mode))
        return true;
    return mkdirat(place->directory, place->name, mode ? mode | S_IRWXU : 0777) == 0;
}

static bool set_modified(int directory, const char *name, uint64_t modified)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {(time_t)(modified / NS_PER_SECOND), (long)(modified % NS_PER_SECOND)}};
    return utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

bool place_set_modified(const struct place *place, uint64_t modified)
{
    return set_modified(place->directory, place->name, modified);
}

static bool write_all(int fd, struct bytes data)
{
    for (size_t written = 0; written < data.size;) {
        ssize_t size = write(fd, data.data + written, data.size - written);
        if (size < 0)
            return false;
        written += size;
    }
    return true;
}

/* A file that was only rewritten keeps its owner, if we may give it away, and its mode, whatever the umask. */
static bool inherit_permissions(int fd, const struct place *place, uint32_t mode)
{
    struct stat old;
    if (!place_stat(place, &old) || !S_ISREG(old.st_mode) || (mode && mode != (old.st_mode & 0777)))
        return true;
    if (fchown(fd, old.st_uid, old.st_gid) != 0 && errno != EPERM && errno != EINVAL)
        return false;
    return fchmod(fd, old.st_mode & 0777) == 0;
}

static bool write_file(const char *name, const struct place *place, const struct file_entry *entry)
{
    int fd = openat(place->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode ? entry->mode : 0666);
    if (fd < 0)
        return false;
    if (!inherit_permissions(fd, place, entry->mode) || !write_all(fd, entry->data)) {
        close_keeping_errno(fd);
        return false;
    }
    return close(fd) == 0;
}

static bool write_link(const char *name, const struct place *place, const struct file_entry *entry)
{
    char target[FILE_PATH_LONGEST + 1];
    snprintf(target, sizeof target, "%.*s", (int)entry->data.size, (const char *)entry->data.data);
    return symlinkat(target, place->directory, name) == 0;
}

bool draft_write(struct draft *draft, const struct place *place, const struct file_entry *entry)
{
    unsigned long long random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return false;
    snprintf(draft->name, sizeof draft->name, ".vmctl-%016llx", random);
    bool is_written = (entry->kind == FILE_SYMLINK ? write_link : write_file)(draft->name, place, entry);
    if (is_written)
        is_written = set_modified(place->directory, draft->name, entry->modified);
    if (!is_written)
        draft_discard(draft, place);
    return is_written;
}

bool draft_commit(const struct draft *draft, const struct place *place)
{
    if (renameat(place->directory, draft->name, place->directory, place->name) == 0)
        return true;
    draft_discard(draft, place);
    return false;
}

void draft_discard(const struct draft *draft, const struct place *place)
{
    int error = errno;
    unlinkat(place->directory, draft->name, 0);
    errno = error;
}
