/* The folder `state_dir`: its lock, the database's file, and the disk space that both take.
 *
 * Even a deletion must first be written to SQLite's log. So the folder holds a reserve, a file that only takes up
 * room. Writes that add data need it whole, and those that must not fail may spend it. */
#pragma once

#include "daemon/store/database.h"

#include <limits.h>
#include <sys/stat.h>

struct state_dir {
    int folder, reserve;
    char database_path[PATH_MAX], backup_path[PATH_MAX];
    struct stat database_file; /* As it was opened. */
};

/* Makes the folder and an empty database if need be. Close it even after a failure. */
MUST_CHECK bool state_dir_open(struct state_dir *dir, const char *path, struct fault *fault);
void state_dir_close(struct state_dir *dir);
/* SQLite would go on writing to a file that has been deleted or replaced, and the next start would not find it. */
MUST_CHECK bool state_dir_check_in_place(const struct state_dir *dir, struct fault *fault);
/* Returns a consistent copy of the database as an open file without a name, or -1. */
int state_dir_copy_database(const struct state_dir *dir, struct fault *fault);

/* Fails unless the reserve is whole and `size` bytes can be stored beside it. */
MUST_CHECK bool state_dir_check_room(const struct state_dir *dir, size_t size, struct fault *fault);
void state_dir_spend_reserve(const struct state_dir *dir);
/* As far as there is room. Returns 0 if the reserve is whole, or an errno. */
int state_dir_refill_reserve(const struct state_dir *dir);

/* Rewrites a database that cannot give pages back as one that can, if there is room for that. */
void state_dir_enable_shrinking(const struct state_dir *dir, struct database *database);
/* Gives the database's free pages back to the file system. */
void state_dir_shrink(const struct state_dir *dir, struct database *database);
/* Shrinking waits for the disk several times, so it is too slow to follow every small deletion. */
bool state_dir_is_worth_shrinking(const struct state_dir *dir, struct database *database);
