/* A store that many daemons share, in PostgreSQL: what it needs beyond store.h, since it has more than one writer. */
#pragma once

#include "daemon/store/store.h"

/* Brings the schema up to date. `password_file` may be empty. */
struct store *shared_open(const char *url, const char *password_file, struct fault *fault);

struct change_locks {
    const char *tenant; /* May be empty, or name none. */
    bool has_directory;
};

/* Begins a transaction, which the store's next write joins and ends. What is read meanwhile of the locked things stays
 * true until then, so a change can be checked against it. */
MUST_CHECK bool shared_begin_change(struct store *store, struct change_locks locks, struct fault *fault);
/* Lets that write take minutes. */
void shared_prolong_change(struct store *store);
/* Gives up the locks, if no write has. */
void shared_end_change(struct store *store);
