/* libpq, without blocking inside it, so that a silent server can be given up on. Values travel in binary, and rows one
 * at a time. */
#include "daemon/store/postgres.h"

#include "base/library.h"
#include "base/memory.h"
#include "daemon/base/log.h"
#include "daemon/store/backend.h"
#include "daemon/store/dialect.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>
#include <stdio.h>

#define FUNCTIONS(X)        \
    X(PQclear)              \
    X(PQconnectdbParams)    \
    X(PQconsumeInput)       \
    X(PQerrorMessage)       \
    X(PQfinish)             \
    X(PQflush)              \
    X(PQftype)              \
    X(PQgetResult)          \
    X(PQgetlength)          \
    X(PQgetvalue)           \
    X(PQisBusy)             \
    X(PQnfields)            \
    X(PQresultErrorField)   \
    X(PQresultStatus)       \
    X(PQsendPrepare)        \
    X(PQsendQuery)          \
    X(PQsendQueryPrepared)  \
    X(PQsetNoticeProcessor) \
    X(PQsetSingleRowMode)   \
    X(PQsetnonblocking)     \
    X(PQsocket)             \
    X(PQstatus)             \
    X(PQtransactionStatus)
LIBRARY(pq, "libpq.so.5", FUNCTIONS);

enum { OID_BYTEA = 17, OID_INT8 = 20, OID_TEXT = 25, OID_NUMERIC = 1700 };
enum { MOST_CELLS = 32, PASSWORD_SIZE = 4096, FORMAT_BINARY = 1 };

/* The first timeout ends the transaction of a daemon that is frozen or cut off, and so frees its locks. The second ends
 * a wait before the daemon would give up on it. Each statement has an index to use, and its plan is kept while the
 * tables grow. */
static const char session_policy[] =
    "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';"
    "SET enable_seqscan = off; SET jit = off;"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

struct postgres {
    struct database base;
    char *url;
    char password_file[PATH_MAX];
    int patience_ms;

    PGconn *connection; /* NULL while there is none. */
    char logged[FAULT_MESSAGE_SIZE];
    bool has_worked, is_writing, has_timed_out, has_visited;
    size_t statement_count;
    const char *statements[MOST_STATEMENTS]; /* Each is prepared under its position. */
};

static const struct database_backend backend;

static struct postgres *postgres_of(const struct database *database)
{
    return CONTAINER_OF(database, struct postgres, base);
}

/* ---- Failures */

static bool fail(enum fault_kind kind, const char *reason, struct fault *fault)
{
    return fault_set(fault, kind, "the database in `store`: %.*s", (int)strcspn(reason, "\n"), reason);
}

static void disconnect(struct postgres *postgres)
{
    pq.PQfinish(postgres->connection);
    postgres->connection = NULL;
    postgres->statement_count = 0;
}

/* libpq's messages name the server and the user, which is not for tenants to hear. So once the daemon runs, each new
 * one goes to the log instead. */
static bool fail_connection(struct postgres *postgres, struct fault *fault)
{
    fail(FAULT_UNAVAILABLE, postgres->has_timed_out ? "it does not answer" : pq.PQerrorMessage(postgres->connection),
         fault);
    disconnect(postgres);
    if (!postgres->has_worked)
        return false;
    if (strcmp(postgres->logged, fault->message) != 0)
        log_line("error", "%s", fault->message);
    memcpy(postgres->logged, fault->message, sizeof postgres->logged);
    return fail(FAULT_UNAVAILABLE, "it cannot be reached", fault);
}

static enum fault_kind kind_of_state(const char *state)
{
    static const struct {
        const char *prefix;
        enum fault_kind kind;
    } classes[] = {
        {"08", FAULT_UNAVAILABLE}, /* The connection. */
        {"22", FAULT_ARGUMENT},    /* A value, such as text that is not UTF-8. */
        {"25", FAULT_UNAVAILABLE}, /* The server has become read-only, or has ended an idle transaction. */
        {"40", FAULT_UNAVAILABLE}, /* A deadlock. */
        {"53", FAULT_LIMIT},       /* Its disk or memory. */
        {"54", FAULT_LIMIT},       /* A size. */
        {"55", FAULT_UNAVAILABLE}, /* A lock. */
        {"57", FAULT_UNAVAILABLE}, /* A shutdown, or its operator. */
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strncmp(state, classes[i].prefix, 2) == 0)
            return classes[i].kind;
    return FAULT_INTERNAL;
}

/* The error's detail is left out, since it can quote a row, and rows hold secrets. */
static bool fail_result(const PGresult *result, struct fault *fault)
{
    const char *state = pq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return state && message ? fail(kind_of_state(state), message, fault)
                            : fail(FAULT_UNAVAILABLE, "the connection was lost", fault);
}

/* ---- Exchanges */

static bool await_socket(struct postgres *postgres, short events)
{
    struct pollfd socket = {pq.PQsocket(postgres->connection), events};
    int count;
    do
        count = poll(&socket, 1, postgres->patience_ms);
    while (count < 0 && errno == EINTR);
    postgres->has_timed_out = count == 0;
    return count > 0 ? pq.PQconsumeInput(postgres->connection) : false;
}

static bool await_result(struct postgres *postgres)
{
    for (;;) {
        int unsent = pq.PQflush(postgres->connection);
        if (unsent < 0)
            return false;
        if (!unsent && !pq.PQisBusy(postgres->connection))
            return true;
        if (!await_socket(postgres, unsent ? POLLIN | POLLOUT : POLLIN))
            return false;
    }
}

static bool take_result(PGresult *result, database_visitor *visit, void *context, struct fault *fault)
{
    ExecStatusType status = pq.PQresultStatus(result);
    if (status == PGRES_SINGLE_TUPLE)
        return visit ? visit(&(struct database_row){&backend, result}, context, fault) : true;
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ? true : fail_result(result, fault);
}

/* Reads all the results of what was sent, also those after a failure. */
static bool receive(struct postgres *postgres, database_visitor *visit, void *context, struct fault *fault)
{
    for (bool ok = true;;) {
        if (!await_result(postgres))
            return fail_connection(postgres, fault);
        PGresult *result = pq.PQgetResult(postgres->connection);
        if (!result)
            return pq.PQstatus(postgres->connection) == CONNECTION_OK ? ok : fail_connection(postgres, fault);
        postgres->has_visited |= pq.PQresultStatus(result) == PGRES_SINGLE_TUPLE;
        if (ok)
            ok = take_result(result, visit, context, fault);
        pq.PQclear(result);
    }
}

static bool run_plain(struct postgres *postgres, const char *sql, struct fault *fault)
{
    if (!pq.PQsendQuery(postgres->connection, sql))
        return fail_connection(postgres, fault);
    return receive(postgres, NULL, NULL, fault);
}

/* ---- Connecting */

static bool read_password(const char *path, char password[PASSWORD_SIZE], struct fault *fault)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fault_set(fault, FAULT_UNAVAILABLE, "`store_password_file`: cannot open %s: %s", path, strerror(errno));
    if (!fgets(password, PASSWORD_SIZE, file))
        *password = 0;
    fclose(file);
    password[strcspn(password, "\r\n")] = 0;
    return true;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* The URL overrides what comes before it, and is overridden by what follows. */
static PGconn *dial(const char *url, const char *password)
{
    const char *const parameters[][2] = {
        {"sslmode", "verify-full"},
        {"connect_timeout", "2"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"tcp_user_timeout", "30000"},
        {"application_name", "tenured"},
        {"dbname", url},
        {"password", password},
        {"client_encoding", "UTF8"},
        {"target_session_attrs", "read-write"}, /* A standby would answer from stale state. */
    };
    const char *keys[COUNT_OF(parameters) + 1] = {0}, *values[COUNT_OF(parameters) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        keys[i] = parameters[i][0];
        values[i] = parameters[i][1];
    }
    return pq.PQconnectdbParams(keys, values, true);
}

static bool connect_if_needed(struct postgres *postgres, struct fault *fault)
{
    postgres->has_timed_out = false;
    if (postgres->connection)
        return true;
    char password[PASSWORD_SIZE] = "";
    if (*postgres->password_file && !read_password(postgres->password_file, password, fault))
        return false;
    postgres->connection = dial(postgres->url, password);
    explicit_bzero(password, sizeof password);
    if (pq.PQstatus(postgres->connection) != CONNECTION_OK || pq.PQsetnonblocking(postgres->connection, true) != 0)
        return fail_connection(postgres, fault);
    pq.PQsetNoticeProcessor(postgres->connection, ignore_notice, NULL);
    if (!run_plain(postgres, session_policy, fault)) {
        disconnect(postgres);
        return false;
    }
    postgres->has_worked = true;
    *postgres->logged = 0;
    return true;
}

/* ---- Statements */

struct parameters {
    int count;
    Oid types[MOST_CELLS];
    const char *values[MOST_CELLS];
    int sizes[MOST_CELLS], formats[MOST_CELLS];
    uint64_t numbers[MOST_CELLS];
};

static bool encode_cells(const struct cell *cells, struct parameters *out, struct fault *fault)
{
    static const Oid types[] = {[CELL_NUMBER] = OID_INT8, [CELL_TEXT] = OID_TEXT, [CELL_BYTES] = OID_BYTEA};
    for (int i = 0; cells && cells[i].kind != CELL_END; out->count = ++i) {
        assert(i < MOST_CELLS);
        out->numbers[i] = htobe64((uint64_t)cells[i].number);
        struct bytes value = cells[i].bytes;
        if (cells[i].kind == CELL_NUMBER)
            value = (struct bytes){(const uint8_t *)&out->numbers[i], sizeof *out->numbers};
        if (value.size > GIB / 2)
            return fail(FAULT_LIMIT, "a value is larger than 512MiB", fault);
        out->types[i] = types[cells[i].kind];
        out->values[i] = value.size ? (const char *)value.data : ""; /* A null pointer would be NULL. */
        out->sizes[i] = (int)value.size;
        out->formats[i] = FORMAT_BINARY;
    }
    return true;
}

struct statement_name {
    char text[24];
};

static bool prepare(struct postgres *postgres, const char *statement, const struct parameters *parameters,
                    struct statement_name *name, struct fault *fault)
{
    size_t position = 0;
    while (position < postgres->statement_count && postgres->statements[position] != statement)
        position++;
    snprintf(name->text, sizeof name->text, "s%zu", position);
    if (position < postgres->statement_count)
        return true;
    assert(position < MOST_STATEMENTS);
    struct buffer sql = {0};
    dialect_translate(statement, &sql);
    bool ok = sql.failed ? memory_fail(fault) : true;
    if (ok &&
        !pq.PQsendPrepare(postgres->connection, name->text, (char *)sql.data, parameters->count, parameters->types))
        ok = fail_connection(postgres, fault);
    buffer_free(&sql);
    if (!ok || !receive(postgres, NULL, NULL, fault))
        return false;
    postgres->statements[postgres->statement_count++] = statement;
    return true;
}

static bool execute(struct postgres *postgres, const char *statement, const struct cell *cells, database_visitor *visit,
                    void *context, struct fault *fault)
{
    struct parameters parameters = {0};
    struct statement_name name;
    if (!encode_cells(cells, &parameters, fault) || !connect_if_needed(postgres, fault))
        return false;
    if (!prepare(postgres, statement, &parameters, &name, fault))
        return false;
    if (!pq.PQsendQueryPrepared(postgres->connection, name.text, parameters.count, parameters.values, parameters.sizes,
                                parameters.formats, FORMAT_BINARY))
        return fail_connection(postgres, fault);
    pq.PQsetSingleRowMode(postgres->connection);
    return receive(postgres, visit, context, fault);
}

static bool is_in_transaction(const struct database *database)
{
    const PGconn *connection = postgres_of(database)->connection;
    return connection && pq.PQtransactionStatus(connection) != PQTRANS_IDLE;
}

/* The server would take a COMMIT outside a sound transaction, and do nothing. */
static bool commit(struct postgres *postgres, struct fault *fault)
{
    if (!postgres->connection || pq.PQtransactionStatus(postgres->connection) != PQTRANS_INTRANS)
        return fail(FAULT_UNAVAILABLE, "the transaction was lost", fault);
    if (run_plain(postgres, "COMMIT", fault))
        return true;
    if (postgres->connection || !postgres->is_writing)
        return false;
    fault->kind = FAULT_INTERNAL;
    return fault_prefix(fault, "the change may or may not have been stored: ");
}

static bool starts_with(const char *statement, const char *word)
{
    return strncmp(statement, word, strlen(word)) == 0;
}

static bool query(struct database *database, const char *statement, const struct cell *cells, database_visitor *visit,
                  void *context, struct fault *fault)
{
    struct postgres *postgres = postgres_of(database);
    if (strcmp(statement, "COMMIT") == 0)
        return commit(postgres, fault);
    bool begins = starts_with(statement, "BEGIN");
    if (begins)
        postgres->is_writing = strcmp(statement, "BEGIN") != 0;
    /* A connection that was lost while it lay idle shows only now, when trying again is harmless. */
    bool may_repeat =
        postgres->connection && !is_in_transaction(database) && (begins || starts_with(statement, "SELECT"));
    postgres->has_visited = false;
    if (execute(postgres, statement, cells, visit, context, fault))
        return true;
    if (!may_repeat || postgres->connection || postgres->has_timed_out || postgres->has_visited)
        return false;
    return execute(postgres, statement, cells, visit, context, fault);
}

static bool run_script(struct database *database, const char *script, struct fault *fault)
{
    struct postgres *postgres = postgres_of(database);
    struct buffer sql = {0};
    dialect_translate(script, &sql);
    bool ok = sql.failed ? memory_fail(fault) : connect_if_needed(postgres, fault);
    if (ok)
        ok = run_plain(postgres, (const char *)sql.data, fault);
    buffer_free(&sql);
    return ok;
}

/* ---- Rows */

static int column_count(const struct database_row *row)
{
    return pq.PQnfields(row->handle);
}

/* libpq ends every value with a NUL, and gives NULL as empty. */
static const char *column_text(const struct database_row *row, int column)
{
    return pq.PQgetvalue(row->handle, 0, column);
}

static struct bytes column_bytes(const struct database_row *row, int column)
{
    return (struct bytes){(const uint8_t *)column_text(row, column), pq.PQgetlength(row->handle, 0, column)};
}

/* Signed and big-endian, of any width. */
static int64_t decode_integer(const uint8_t *data, size_t size)
{
    uint64_t number = size && data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | data[i];
    return (int64_t)number;
}

/* A sum is of this type. Its fields have 16 bits: the count of digits, the power of the first, the sign, the scale, and
 * then the digits in base 10,000, without trailing zeros. */
static int64_t decode_numeric(const uint8_t *data)
{
    int64_t count = decode_integer(data, 2), power = decode_integer(data + 2, 2), number = 0;
    for (int64_t i = 0; i <= power; i++)
        number = number * 10000 + (i < count ? decode_integer(data + 8 + 2 * i, 2) : 0);
    return decode_integer(data + 4, 2) ? -number : number;
}

static int64_t column_number(const struct database_row *row, int column)
{
    struct bytes value = column_bytes(row, column);
    bool is_numeric = value.size && pq.PQftype(row->handle, column) == OID_NUMERIC;
    return is_numeric ? decode_numeric(value.data) : decode_integer(value.data, value.size);
}

/* ---- Opening and closing */

static void close_database(struct database *database)
{
    struct postgres *postgres = postgres_of(database);
    disconnect(postgres);
    free(postgres->url);
    free(postgres);
}

static const struct database_backend backend = {close_database, run_script,    query,       is_in_transaction,
                                                column_count,   column_number, column_text, column_bytes};

struct database *postgres_open(const char *url, const char *password_file, struct fault *fault)
{
    struct postgres *postgres = pq_load(fault) ? memory_new(sizeof *postgres, fault) : NULL;
    if (!postgres)
        return NULL;
    postgres->base.backend = &backend;
    postgres->patience_ms = POSTGRES_USUAL_MS;
    snprintf(postgres->password_file, sizeof postgres->password_file, "%s", password_file);
    postgres->url = strdup(url);
    if (postgres->url ? connect_if_needed(postgres, fault) : memory_fail(fault))
        return &postgres->base;
    close_database(&postgres->base);
    return NULL;
}

void postgres_set_patience(struct database *database, int milliseconds)
{
    postgres_of(database)->patience_ms = milliseconds;
}

bool postgres_is_connected(const struct database *database)
{
    return postgres_of(database)->connection != NULL;
}
