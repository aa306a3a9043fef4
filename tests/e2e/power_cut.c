/* A SQLite VFS under which the end of a process is a power cut: whatever it has not synced is lost. For LD_PRELOAD.
 *
 * Beside each file lies FILE.synced, which gets the file's changes only when SQLite syncs them. The next process to
 * open the file starts from that copy. With POWER_CUT_IGNORES_SYNC set, nothing gets there, so that a test can see
 * itself fail. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 8, PIECE_SIZE = 4096 };

struct range {
    sqlite3_int64 start, end;
};

/* Shared by all connections that have the file open. */
struct tracked {
    char path[PATH_MAX];
    int synced;
    struct range *unsynced;
    size_t unsynced_count;
};

/* It follows the real VFS's own file. */
struct extension {
    const sqlite3_io_methods *real;
    sqlite3_io_methods methods;
    struct tracked *tracked;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tracked files[MOST_FILES];
static sqlite3_vfs *real_vfs, vfs;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static struct extension *extension_of(sqlite3_file *file)
{
    return (struct extension *)((char *)file + real_vfs->szOsFile);
}

static sqlite3_int64 size_of(sqlite3_file *file)
{
    sqlite3_int64 size;
    require(file->pMethods->xFileSize(file, &size) == SQLITE_OK);
    return size;
}

static void keep_range(sqlite3_file *file, struct range range)
{
    char piece[PIECE_SIZE];
    for (sqlite3_int64 at = range.start; at < range.end; at += PIECE_SIZE) {
        int size = range.end - at < PIECE_SIZE ? (int)(range.end - at) : PIECE_SIZE;
        file->pMethods->xRead(file, piece, size, at);
        require(pwrite(extension_of(file)->tracked->synced, piece, size, at) == size);
    }
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct tracked *tracked = extension_of(file)->tracked;
    pthread_mutex_lock(&lock);
    tracked->unsynced = reallocarray(tracked->unsynced, tracked->unsynced_count + 1, sizeof(struct range));
    require(tracked->unsynced);
    tracked->unsynced[tracked->unsynced_count++] = (struct range){offset, offset + size};
    int result = extension_of(file)->real->xWrite(file, data, size, offset);
    pthread_mutex_unlock(&lock);
    return result;
}

/* Newest first, so that a kill in the middle leaves later writes without earlier ones, as a disk may. */
static int sync_file(sqlite3_file *file, int flags)
{
    (void)flags;
    struct tracked *tracked = extension_of(file)->tracked;
    if (getenv("POWER_CUT_IGNORES_SYNC"))
        return SQLITE_OK;
    pthread_mutex_lock(&lock);
    while (tracked->unsynced_count)
        keep_range(file, tracked->unsynced[--tracked->unsynced_count]);
    require(ftruncate(tracked->synced, size_of(file)) == 0);
    pthread_mutex_unlock(&lock);
    return SQLITE_OK;
}

static void lose_unsynced(sqlite3_file *file, int synced)
{
    char piece[PIECE_SIZE];
    sqlite3_int64 at = 0;
    for (ssize_t size; (size = pread(synced, piece, sizeof piece, at)) > 0; at += size)
        require(file->pMethods->xWrite(file, piece, (int)size, at) == SQLITE_OK);
    require(file->pMethods->xTruncate(file, at) == SQLITE_OK);
}

/* An empty path finds a free entry. */
static struct tracked *find(const char *path)
{
    for (size_t i = 0; i < MOST_FILES; i++) {
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    }
    return NULL;
}

/* A file that has no copy yet counts as synced. */
static void begin_tracking(sqlite3_file *file, const char *path)
{
    char synced_path[PATH_MAX], partial_path[PATH_MAX];
    snprintf(synced_path, sizeof synced_path, "%s.synced", path);
    snprintf(partial_path, sizeof partial_path, "%s.partial", path);
    struct tracked *tracked = extension_of(file)->tracked = find("");
    require(tracked);
    snprintf(tracked->path, sizeof tracked->path, "%s", path);
    tracked->synced = open(synced_path, O_RDWR | O_CLOEXEC);
    if (tracked->synced >= 0) {
        lose_unsynced(file, tracked->synced);
        return;
    }
    tracked->synced = open(partial_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    keep_range(file, (struct range){0, size_of(file)});
    require(rename(partial_path, synced_path) == 0);
}

static int open_file(sqlite3_vfs *self, const char *path, sqlite3_file *file, int flags, int *out_flags)
{
    (void)self;
    int result = real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    if (result != SQLITE_OK || !path || !strstr(path, "/tenure.db"))
        return result;
    struct extension *extension = extension_of(file);
    pthread_mutex_lock(&lock);
    *extension = (struct extension){file->pMethods, *file->pMethods, find(path)};
    if (!extension->tracked)
        begin_tracking(file, path);
    pthread_mutex_unlock(&lock);
    extension->methods.xWrite = write_file;
    extension->methods.xSync = sync_file;
    file->pMethods = &extension->methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *self, const char *path, int syncs_folder)
{
    (void)self;
    char synced_path[PATH_MAX];
    snprintf(synced_path, sizeof synced_path, "%s.synced", path);
    unlink(synced_path);
    pthread_mutex_lock(&lock);
    struct tracked *tracked = find(path);
    if (tracked) {
        close(tracked->synced);
        free(tracked->unsynced);
        *tracked = (struct tracked){0};
    }
    pthread_mutex_unlock(&lock);
    return real_vfs->xDelete(real_vfs, path, syncs_folder);
}

__attribute__((constructor)) static void become_the_default(void)
{
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "power_cut";
    vfs.szOsFile += sizeof(struct extension);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    require(sqlite3_vfs_register(&vfs, true) == SQLITE_OK);
}
