/* PostgreSQL under database.h.
 *
 * A connection is made when it is needed, and made again after it has been lost. While the server is away, statements
 * fail with FAULT_UNAVAILABLE and their transaction has changed nothing. The exception is the COMMIT of a write whose
 * answer is lost: that may have happened, so it fails with FAULT_INTERNAL. */
#pragma once

#include "daemon/store/database.h"

/* `password_file` may be empty. It is read for each connection, so the password can be changed without a restart. */
struct database *postgres_open(const char *url, const char *password_file, struct fault *fault);
/* How long the server may be silent in the middle of a statement, before it counts as away. */
void postgres_set_patience(struct database *database, int milliseconds);
bool postgres_is_connected(const struct database *database);

enum { POSTGRES_BRIEF_MS = 2000, POSTGRES_USUAL_MS = 10000, POSTGRES_LENGTHY_MS = 600000 };
