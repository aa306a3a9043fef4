/* The files in `state_dir`. */
#include "daemon/store/state_dir.h"

#include "daemon/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Deleting writes some 2.5 MiB of free lists and pointer maps for each GiB, so the reserve grows with the database. */
#define MIN_RESERVE (8 * MIB)
#define RESERVE_STEP (256 * KIB)
enum { RESERVE_FRACTION = 256, MOST_FREE_PAGES = 4096 };

static bool fail_file(const char *action, const char *path, struct fault *fault)
{
    return fault_set(fault, errno == ENOSPC ? FAULT_LIMIT : FAULT_PRECONDITION, "`state_dir`: cannot %s %s: %s", action,
                     path, strerror(errno));
}

static bool lock_folder(struct state_dir *dir, const char *path, struct fault *fault)
{
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return fail_file("make", path, fault);
    dir->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir->folder < 0)
        return fail_file("open", path, fault);
    if (flock(dir->folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return fault_set(fault, FAULT_PRECONDITION, "`state_dir`: another tenured is using %s", path);
    return fail_file("lock", path, fault);
}

/* SQLite would make the file readable by all. */
static int open_private_file(const char *path, struct fault *fault)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        fail_file("open", path, fault);
    return file;
}

bool state_dir_open(struct state_dir *dir, const char *path, struct fault *fault)
{
    char reserve_path[PATH_MAX];
    dir->folder = dir->reserve = -1;
    snprintf(dir->database_path, sizeof dir->database_path, "%s/tenure.db", path);
    snprintf(dir->backup_path, sizeof dir->backup_path, "%s/backup.partial", path);
    snprintf(reserve_path, sizeof reserve_path, "%s/reserve", path);
    if (!lock_folder(dir, path, fault))
        return false;
    unlink(dir->backup_path);
    int file = open_private_file(dir->database_path, fault);
    if (file < 0)
        return false;
    fstat(file, &dir->database_file);
    close(file);
    dir->reserve = open_private_file(reserve_path, fault);
    return dir->reserve >= 0;
}

void state_dir_close(struct state_dir *dir)
{
    if (dir->reserve >= 0)
        close(dir->reserve);
    if (dir->folder >= 0)
        close(dir->folder);
}

bool state_dir_check_in_place(const struct state_dir *dir, struct fault *fault)
{
    struct stat now;
    if (stat(dir->database_path, &now) != 0)
        return fail_file("find", dir->database_path, fault);
    if (now.st_dev == dir->database_file.st_dev && now.st_ino == dir->database_file.st_ino)
        return true;
    return fault_set(fault, FAULT_PRECONDITION, "`state_dir`: %s was replaced while in use; restart the daemon",
                     dir->database_path);
}

int state_dir_copy_database(const struct state_dir *dir, struct fault *fault)
{
    if (!state_dir_check_in_place(dir, fault))
        return -1;
    int copy = open_private_file(dir->backup_path, fault);
    if (copy < 0)
        return -1;
    struct database *database = database_open(dir->database_path, fault);
    bool ok = false;
    if (database)
        ok = database_run(database, "VACUUM INTO ?", CELLS(TEXT(dir->backup_path)), fault);
    database_close(database);
    unlink(dir->backup_path);
    if (!ok)
        close(copy);
    return ok ? copy : -1;
}

/* ---- Space */

static uint64_t database_size(const struct state_dir *dir)
{
    struct stat file;
    return stat(dir->database_path, &file) == 0 ? file.st_size : 0;
}

/* Data is written twice: to the log, and from there to the database. */
static bool has_room_for(const struct state_dir *dir, uint64_t size)
{
    struct statvfs disk;
    bool is_known = fstatvfs(dir->folder, &disk) == 0 && disk.f_blocks;
    return !is_known || (uint64_t)disk.f_bavail * disk.f_frsize >= 2 * size;
}

void state_dir_spend_reserve(const struct state_dir *dir)
{
    if (ftruncate(dir->reserve, 0) != 0)
        log_line("error", "cannot empty the reserve in `state_dir`: %s", strerror(errno));
}

int state_dir_refill_reserve(const struct state_dir *dir)
{
    uint64_t wanted = MIN_RESERVE + database_size(dir) / RESERVE_FRACTION;
    off_t size = lseek(dir->reserve, 0, SEEK_END);
    int error = size < 0 ? errno : 0;
    for (; !error && size + RESERVE_STEP <= wanted; size += RESERVE_STEP)
        error = posix_fallocate(dir->reserve, size, RESERVE_STEP);
    return error;
}

bool state_dir_check_room(const struct state_dir *dir, size_t size, struct fault *fault)
{
    int error = state_dir_refill_reserve(dir);
    if (!error && has_room_for(dir, size))
        return true;
    return fault_set(fault, FAULT_LIMIT, "the database in `state_dir`: %s", strerror(error ? error : ENOSPC));
}

void state_dir_enable_shrinking(const struct state_dir *dir, struct database *database)
{
    struct fault fault;
    int64_t mode;
    if (!database_read_number(database, "PRAGMA auto_vacuum", &mode, &fault) || mode)
        return;
    bool ok = state_dir_check_room(dir, database_size(dir), &fault);
    if (ok)
        ok = database_script(database, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", &fault);
    database_checkpoint(database);
    if (!ok)
        log_line("error", "deleting frees no disk space until a start with room to rewrite %s", fault.message);
}

/* In steps of 2 MiB, since the pages that move pass through the log, which must fit in the reserve. */
static void vacuum_in_steps(struct database *database)
{
    struct fault fault;
    for (int64_t left, before = INT64_MAX;; before = left) {
        database_checkpoint(database);
        if (!database_read_number(database, "PRAGMA freelist_count", &left, &fault) || !left || left >= before)
            return;
        if (!database_script(database, "PRAGMA incremental_vacuum(512)", &fault))
            left = 0;
    }
}

void state_dir_shrink(const struct state_dir *dir, struct database *database)
{
    if (!has_room_for(dir, MIN_RESERVE))
        state_dir_spend_reserve(dir);
    vacuum_in_steps(database);
    state_dir_refill_reserve(dir);
}

bool state_dir_is_worth_shrinking(const struct state_dir *dir, struct database *database)
{
    struct fault fault;
    int64_t free_pages;
    if (!database_read_number(database, "PRAGMA freelist_count", &free_pages, &fault) || !free_pages)
        return false;
    return free_pages >= MOST_FREE_PAGES || !state_dir_check_room(dir, MIN_RESERVE, &fault);
}
