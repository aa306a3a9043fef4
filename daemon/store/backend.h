/* What SQLite and PostgreSQL each provide under database.h, which has the contracts. For daemon/store/ only. */
#pragma once

#include "daemon/store/cell.h"

struct database;

struct database_backend {
    void (*close)(struct database *database);
    /* After a failure of these two, the caller rolls back. */
    bool (*script)(struct database *database, const char *script, struct fault *fault);
    bool (*query)(struct database *database, const char *statement, const struct cell *cells, database_visitor *visit,
                  void *context, struct fault *fault);
    bool (*is_in_transaction)(const struct database *database);

    int (*column_count)(const struct database_row *row);
    int64_t (*number)(const struct database_row *row, int column);
    const char *(*text)(const struct database_row *row, int column);
    struct bytes (*bytes)(const struct database_row *row, int column);
};

enum { MOST_STATEMENTS = 256 };

/* A back end's connection begins with this. */
struct database {
    const struct database_backend *backend;
};

struct database_row {
    const struct database_backend *backend;
    void *handle;
};
