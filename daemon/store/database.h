/* A thin layer over SQLite: statements with their values, and errors as faults. Every function blocks. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

struct database;
struct database_row;

/* A value for a `?`. Text and bytes are not copied. */
struct cell {
    enum { CELL_END, CELL_NUMBER, CELL_TEXT, CELL_BYTES } kind;
    int64_t number;
    struct bytes bytes;
};

#define NUMBER(value) ((struct cell){CELL_NUMBER, .number = (value)})
#define TEXT(value) ((struct cell){CELL_TEXT, .bytes = bytes_of_string(value)})
#define BYTES(value) ((struct cell){CELL_BYTES, .bytes = (value)})
#define CELLS(...) ((const struct cell[]){__VA_ARGS__, {CELL_END}})

typedef bool database_visitor(const struct database_row *row, void *context, struct fault *fault);

/* The file must exist. Without a path, the database is a new one in memory. A connection is for one thread at a time.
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
/* Moves the write-ahead log into the database and empties its file, unless a reader needs it. */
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
