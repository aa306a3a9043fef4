/* Moves a SQLite backup into a shared store. */
#pragma once

#include "daemon/store/store.h"

/* Copies all of the backup in one transaction, or nothing. The store must be empty. The file may be of any earlier
 * version, and is only read: a copy of it is brought up to date in the folder for temporary files. */
MUST_CHECK bool import_backup(struct store *store, const char *path, int64_t *tenant_count, struct fault *fault);
