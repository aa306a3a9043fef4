/* The folder, the schema and the statements of the store. */
#include "daemon/store/store.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/daemon.h"
#include "daemon/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SCHEMA_VERSION = 1 };

/* A module's source is its last column, so that reading the others leaves its pages alone. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE tenants (name TEXT PRIMARY KEY, origin INTEGER NOT NULL CHECK (origin BETWEEN 0 AND 2),"
    "  suspended INTEGER NOT NULL DEFAULT 0, settings TEXT NOT NULL DEFAULT '');"
    "CREATE TABLE tokens (hash TEXT PRIMARY KEY, tenant TEXT REFERENCES tenants ON DELETE CASCADE,"
    "  role INTEGER NOT NULL CHECK (role BETWEEN 0 AND 2), note TEXT NOT NULL, created_unix_ms INTEGER NOT NULL);"
    "CREATE TABLE modules (tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL,"
    "  digest TEXT NOT NULL, created_unix_ms INTEGER NOT NULL, source BLOB NOT NULL, PRIMARY KEY (tenant, name));"
    "PRAGMA user_version = 1;"
    "COMMIT";

static const char writing_policy[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                                     "PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = FAST;"
                                     "PRAGMA cache_size = -512";

enum { PATH_SIZE = OPTION_TEXT_SIZE + 32 };

struct store {
    int folder; /* Holds the lock. */
    char path[PATH_SIZE], backup_path[PATH_SIZE];
    struct stat file; /* The database, as it was opened. */
    struct database *writer, *reader;
};

/* ---- Opening */

static bool fail_file(const char *action, const char *path, struct fault *fault)
{
    return fault_set(fault, errno == ENOSPC ? FAULT_LIMIT : FAULT_PRECONDITION, "`state_dir`: cannot %s %s: %s", action,
                     path, strerror(errno));
}

static bool lock_folder(struct store *store, const char *folder, struct fault *fault)
{
    if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
        return fail_file("make", folder, fault);
    store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0)
        return fail_file("open", folder, fault);
    if (flock(store->folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? fault_set(fault, FAULT_PRECONDITION, "`state_dir`: another tenured is using %s", folder)
               : fail_file("lock", folder, fault);
}

/* SQLite would make the file readable by all. */
static int open_private_file(const char *path, struct fault *fault)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        fail_file("open", path, fault);
    return file;
}

static bool read_version(const struct database_row *row, void *version, struct fault *fault)
{
    (void)fault;
    *(int64_t *)version = database_number(row, 0);
    return true;
}

static bool open_writer(struct store *store, struct fault *fault)
{
    int file = open_private_file(store->path, fault);
    if (file < 0)
        return false;
    fstat(file, &store->file);
    close(file);
    int64_t version = 0;
    store->writer = database_open(store->path, fault);
    if (!store->writer || !database_query(store->writer, "PRAGMA user_version", NULL, read_version, &version, fault))
        return false;
    if (version > SCHEMA_VERSION)
        return fault_set(fault, FAULT_PRECONDITION,
                         "%s has schema version %lld, from a newer tenured; this one knows version %d", store->path,
                         (long long)version, SCHEMA_VERSION);
    return database_script(store->writer, writing_policy, fault) &&
           (version == SCHEMA_VERSION || database_script(store->writer, schema, fault));
}

static bool open_reader(struct store *store, struct fault *fault)
{
    store->reader = database_open(store->path, fault);
    return store->reader && database_script(store->reader, "PRAGMA query_only = ON; PRAGMA cache_size = -256", fault);
}

struct store *store_open(const char *folder, struct fault *fault)
{
    struct store *store = memory_new(sizeof *store, fault);
    if (!store)
        return NULL;
    store->folder = -1;
    snprintf(store->path, sizeof store->path, "%s/tenure.db", folder);
    snprintf(store->backup_path, sizeof store->backup_path, "%s/backup.partial", folder);
    if (!lock_folder(store, folder, fault) || !open_writer(store, fault) || !open_reader(store, fault)) {
        store_close(store);
        return NULL;
    }
    unlink(store->backup_path);
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_close(store->reader);
    database_close(store->writer);
    if (store->folder >= 0)
        close(store->folder);
    free(store);
}

/* ---- Restoring */

static bool restore_tenant(const struct database_row *row, void *context, struct fault *fault)
{
    struct daemon *daemon = context;
    const char *name = database_text(row, 0);
    struct terms terms = {.origin = database_number(row, 1), .is_suspended = database_number(row, 2)};
    if (!name_check("tenant", name, fault) || !terms_parse(&terms, database_text(row, 3), fault))
        return fault_prefix(fault, "stored tenant \"%.80s\": ", name);
    struct tenant *tenant = index_reserve(&daemon->tenants, 1, fault) ? tenant_new(daemon, name, fault) : NULL;
    if (!tenant)
        return false;
    tenant_set_terms(tenant, &terms);
    index_insert(&daemon->tenants, tenant);
    return true;
}

static bool restore_token(const struct database_row *row, void *context, struct fault *fault)
{
    struct index *tokens = context;
    if (!index_reserve(tokens, 1, fault))
        return false;
    struct token *token = token_new(database_text(row, 0), database_number(row, 1), database_text(row, 2), fault);
    if (!token)
        return false;
    TEXT_COPY(token->note, database_text(row, 3));
    token->created_unix_ms = database_number(row, 4);
    index_insert(tokens, token);
    return true;
}

static bool restore_module(const struct database_row *row, void *tenants, struct fault *fault)
{
    struct tenant *tenant = index_find(tenants, database_text(row, 0));
    if (!tenant)
        return tenant_fail_missing(database_text(row, 0), fault);
    struct index *modules = &tenant->stored_modules;
    struct module_entry *module =
        index_reserve(modules, 1, fault) ? module_entry_new(database_text(row, 1), fault) : NULL;
    if (!module)
        return false;
    TEXT_COPY(module->digest, database_text(row, 2));
    module->created_unix_ms = database_number(row, 3);
    module->size = database_number(row, 4);
    index_insert(modules, module);
    return true;
}

bool store_restore(struct store *store, struct daemon *daemon, struct fault *fault)
{
    static const char tenants[] = "SELECT name, origin, suspended, settings FROM tenants ORDER BY 1";
    static const char tokens[] = "SELECT hash, role, tenant, note, created_unix_ms FROM tokens ORDER BY 1";
    static const char modules[] =
        "SELECT tenant, name, digest, created_unix_ms, length(source) FROM modules ORDER BY 1, 2";
    return database_query(store->reader, tenants, NULL, restore_tenant, daemon, fault) &&
           database_query(store->reader, tokens, NULL, restore_token, &daemon->stored_tokens, fault) &&
           database_query(store->reader, modules, NULL, restore_module, &daemon->tenants, fault);
}

/* ---- Writing */

static const char delete_token[] = "DELETE FROM tokens WHERE hash = ?";

/* SQLite would go on writing to a file that has been deleted or replaced, and the next start would not find it. */
static bool check_in_place(const struct store *store, struct fault *fault)
{
    struct stat now;
    if (stat(store->path, &now) != 0)
        return fail_file("find", store->path, fault);
    return (now.st_dev == store->file.st_dev && now.st_ino == store->file.st_ino) ||
           fault_set(fault, FAULT_PRECONDITION, "`state_dir`: %s was replaced while in use; restart the daemon",
                     store->path);
}

static bool write_row(struct store *store, const char *statement, const struct cell *cells, struct fault *fault)
{
    return !store || (check_in_place(store, fault) && database_run(store->writer, statement, cells, fault));
}

bool store_put_tenant(struct store *store, const char *name, const struct terms *terms, struct fault *fault)
{
    static const char statement[] = "INSERT INTO tenants VALUES (?1, ?2, ?3, ?4)"
                                    "  ON CONFLICT DO UPDATE SET origin = ?2, suspended = ?3, settings = ?4";
    struct buffer text = {0};
    terms_format(terms, &text);
    struct cell settings = {CELL_TEXT, .bytes = buffer_bytes(&text)};
    bool ok = text.failed
                  ? memory_fail(fault)
                  : write_row(store, statement,
                              CELLS(TEXT(name), NUMBER(terms->origin), NUMBER(terms->is_suspended), settings), fault);
    buffer_free(&text);
    return ok;
}

bool store_claim(struct store *store, const char *const *names, size_t count, enum origin origin,
                 const struct index *tokens, struct fault *fault)
{
    static const char statement[] = "INSERT INTO tenants (name, origin) VALUES (?1, ?2)"
                                    "  ON CONFLICT DO UPDATE SET origin = ?2, settings = '' WHERE origin != ?2";
    if (!store)
        return true;
    bool ok = write_row(store, "BEGIN", NULL, fault);
    for (size_t i = 0; ok && i < count; i++)
        ok = database_run(store->writer, statement, CELLS(TEXT(names[i]), NUMBER(origin)), fault);
    INDEX_EACH(token, tokens, struct token)
        ok = ok && database_run(store->writer, delete_token, CELLS(TEXT(token->hash)), fault);
    return ok && database_run(store->writer, "COMMIT", NULL, fault);
}

bool store_delete_tenant(struct store *store, const char *name, struct fault *fault)
{
    return write_row(store, "DELETE FROM tenants WHERE name = ?", CELLS(TEXT(name)), fault);
}

bool store_put_token(struct store *store, const struct token *token, struct fault *fault)
{
    return write_row(store, "INSERT INTO tokens VALUES (?, nullif(?, ''), ?, ?, ?)",
                     CELLS(TEXT(token->hash), TEXT(token->tenant), NUMBER(token->role), TEXT(token->note),
                           NUMBER(token->created_unix_ms)),
                     fault);
}

bool store_delete_token(struct store *store, const char *hash, struct fault *fault)
{
    return write_row(store, delete_token, CELLS(TEXT(hash)), fault);
}

bool store_put_module(struct store *store, const char *tenant, const struct module_entry *module, struct bytes source,
                      struct fault *fault)
{
    return write_row(
        store, "INSERT OR REPLACE INTO modules VALUES (?, ?, ?, ?, ?)",
        CELLS(TEXT(tenant), TEXT(module->name), TEXT(module->digest), NUMBER(module->created_unix_ms), BYTES(source)),
        fault);
}

bool store_delete_module(struct store *store, const char *tenant, const char *name, struct fault *fault)
{
    return write_row(store, "DELETE FROM modules WHERE tenant = ? AND name = ?", CELLS(TEXT(tenant), TEXT(name)),
                     fault);
}

/* ---- Reading */

static bool copy_source(const struct database_row *row, void *context, struct fault *fault)
{
    struct buffer *source = context;
    struct bytes bytes = database_bytes(row, 0);
    buffer_append(source, bytes.data, bytes.size);
    return !source->failed || rpc_fail_traffic(fault);
}

bool store_read_source(struct store *store, const char *tenant, const struct module_entry *module,
                       struct buffer *source, struct fault *fault)
{
    static const char statement[] = "SELECT source FROM modules WHERE tenant = ? AND name = ? AND digest = ?";
    char digest[DIGEST_SIZE];
    if (!database_query(store->reader, statement, CELLS(TEXT(tenant), TEXT(module->name), TEXT(module->digest)),
                        copy_source, source, fault))
        return false;
    digest_of(buffer_bytes(source), digest);
    return strcmp(digest, module->digest) == 0 ||
           fault_set(fault, FAULT_PRECONDITION, "its stored copy is missing or damaged; compile it again");
}

int store_backup(struct store *store, struct fault *fault)
{
    int copy = check_in_place(store, fault) ? open_private_file(store->backup_path, fault) : -1;
    if (copy < 0)
        return -1;
    struct database *database = database_open(store->path, fault);
    bool ok = database && database_run(database, "VACUUM INTO ?", CELLS(TEXT(store->backup_path)), fault);
    database_close(database);
    unlink(store->backup_path);
    if (!ok)
        close(copy);
    return ok ? copy : -1;
}
