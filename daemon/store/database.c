/* What is the same for both back ends. */
#include "daemon/store/database.h"

#include "daemon/store/backend.h"

void database_close(struct database *database)
{
    if (database)
        database->backend->close(database);
}

bool database_is_in_transaction(const struct database *database)
{
    return database->backend->is_in_transaction(database);
}

void database_roll_back(struct database *database)
{
    struct fault ignored;
    if (database_is_in_transaction(database))
        database->backend->script(database, "ROLLBACK", &ignored);
}

bool database_script(struct database *database, const char *script, struct fault *fault)
{
    bool ok = database->backend->script(database, script, fault);
    if (!ok)
        database_roll_back(database);
    return ok;
}

bool database_query(struct database *database, const char *statement, const struct cell *cells, database_visitor *visit,
                    void *context, struct fault *fault)
{
    bool ok = database->backend->query(database, statement, cells, visit, context, fault);
    if (!ok)
        database_roll_back(database);
    return ok;
}

static bool take_numbers(const struct database_row *row, void *numbers, struct fault *fault)
{
    (void)fault;
    for (int i = 0; i < row->backend->column_count(row); i++)
        ((int64_t *)numbers)[i] = database_number(row, i);
    return true;
}

bool database_read_numbers(struct database *database, const char *statement, const struct cell *cells, int64_t *numbers,
                           struct fault *fault)
{
    return database_query(database, statement, cells, take_numbers, numbers, fault);
}

static bool take_bytes(const struct database_row *row, void *buffer, struct fault *fault)
{
    (void)fault;
    struct bytes bytes = database_bytes(row, 0);
    buffer_append(buffer, bytes.data, bytes.size);
    return true;
}

bool database_read_bytes(struct database *database, const char *statement, const struct cell *cells,
                         struct buffer *buffer, struct fault *fault)
{
    return database_query(database, statement, cells, take_bytes, buffer, fault);
}

int64_t database_number(const struct database_row *row, int column)
{
    return row->backend->number(row, column);
}

const char *database_text(const struct database_row *row, int column)
{
    return row->backend->text(row, column);
}

struct bytes database_bytes(const struct database_row *row, int column)
{
    return row->backend->bytes(row, column);
}
