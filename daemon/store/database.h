/* A thin layer over SQLite and PostgreSQL: statements with their values, and errors as faults. Every function blocks.
 * SQL must be such as both take: see dialect.h. A visitor may not use its own connection. */
#pragma once

#include "base/buffer.h"
#include "daemon/store/cell.h"

struct database;

/* SQLite's. The file must exist. Without a path, the database is a new one in memory. A connection is for one thread at
 * a time.
 */
struct database *database_open(const char *path, struct fault *fault);
/* Takes NULL. */
void database_close(struct database *database);

/* Any number of statements, without values. If one fails, an open transaction is rolled back, here and below. */
MUST_CHECK bool database_script(struct database *database, const char *script, struct fault *fault);
/* One statement, which is prepared once and then known by its address, so it must be a constant. `cells` and `visit`
 * may be NULL. */
MUST_CHECK bool database_query(struct database *database, const char *statement, const struct cell *cells,
                               database_visitor *visit, void *context, struct fault *fault);

/* Gives a number for each column. Without a row, they stay as they were. */
MUST_CHECK bool database_read_numbers(struct database *database, const char *statement, const struct cell *cells,
                                      int64_t *numbers, struct fault *fault);
/* Appends the first column of each row. The caller checks whether the buffer had room. */
MUST_CHECK bool database_read_bytes(struct database *database, const char *statement, const struct cell *cells,
                                    struct buffer *buffer, struct fault *fault);

bool database_is_in_transaction(const struct database *database);
void database_roll_back(struct database *database);
/* For SQLite. Moves the write-ahead log into the database and empties its file, unless a reader needs it. */
void database_checkpoint(struct database *database);

/* What these return lasts until the visitor does. */
int64_t database_number(const struct database_row *row, int column);
const char *database_text(const struct database_row *row, int column);
struct bytes database_bytes(const struct database_row *row, int column);

MUST_CHECK static inline bool database_run(struct database *database, const char *statement, const struct cell *cells,
                                           struct fault *fault)
{
    return database_query(database, statement, cells, NULL, NULL, fault);
}

MUST_CHECK static inline bool database_read_number(struct database *database, const char *statement, int64_t *number,
                                                   struct fault *fault)
{
    *number = 0;
    return database_read_numbers(database, statement, NULL, number, fault);
}
