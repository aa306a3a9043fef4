/* A version's `recency` is positive while it is kept for its own sake, and orders a module's uploads. At 0 it stays
 * only for its instances. A declared version is kept until the file is next read, so that an instance that comes and
 * goes does not store it each time. It is the operator's, and is not charged to `max_storage`. */
#include "daemon/store/versions.h"

#include "base/text.h"
#include "daemon/base/traffic.h"

#include <inttypes.h>

#define PART_SIZE (4 * MIB)

#define OF_MODULE " WHERE tenant = ?1 AND name = ?2"
#define OF_VERSION OF_MODULE " AND digest = ?3"
#define MODULE_CELLS(record) TEXT((record)->tenant), TEXT((record)->name)
#define VERSION_CELLS(record) MODULE_CELLS(record), TEXT((record)->digest)
#define INSTANCES_OF_VERSION " FROM instances i WHERE (i.tenant, i.module, i.digest) = (v.tenant, v.name, v.digest)"
#define HAS_NO_INSTANCE " NOT EXISTS (SELECT 1" INSTANCES_OF_VERSION ")"
#define IS_NOT_CURRENT \
    " NOT EXISTS (SELECT 1 FROM modules m WHERE (m.tenant, m.name, m.digest) = (v.tenant, v.name, v.digest))"

#define IS_UNUSED " recency = 0 AND" IS_NOT_CURRENT " AND" HAS_NO_INSTANCE
#define SUMMARY "SELECT digest, created_unix_ms, size, files_size,"

/* ---- Dropping */

bool versions_drop_unused(struct database *database, const struct module_record *module, struct fault *fault)
{
    static const char statement[] = "DELETE FROM module_versions AS v" OF_MODULE " AND" IS_UNUSED;
    return database_run(database, statement, CELLS(MODULE_CELLS(module)), fault);
}

static bool keep_newest(struct database *database, const struct module_record *module, int count, struct fault *fault)
{
    static const char statement[] =
        "UPDATE module_versions SET recency = 0" OF_MODULE " AND declared = 0 AND digest NOT IN"
        "  (SELECT digest FROM module_versions" OF_MODULE " AND declared = 0 ORDER BY recency DESC LIMIT ?3)";
    if (!database_run(database, statement, CELLS(MODULE_CELLS(module), NUMBER(count)), fault))
        return false;
    return versions_drop_unused(database, module, fault);
}

bool versions_delete_module(struct database *database, const struct module_record *module, struct fault *fault)
{
    if (!database_run(database, "DELETE FROM modules" OF_MODULE, CELLS(MODULE_CELLS(module)), fault))
        return false;
    return keep_newest(database, module, 0, fault);
}

bool versions_release_declared(struct database *database, struct fault *fault)
{
    if (!database_run(database, "UPDATE module_versions SET recency = 0 WHERE declared = 1 AND recency > 0", NULL,
                      fault))
        return false;
    return database_run(database, "DELETE FROM module_versions AS v WHERE" IS_UNUSED, NULL, fault);
}

static bool make_room(struct database *database, const char *tenant, uint64_t max_storage, struct fault *fault)
{
    static const char sum[] = "SELECT coalesce(sum(size), 0) FROM module_versions WHERE tenant = ? AND declared = 0";
    static const char drop_oldest[] =
        "DELETE FROM module_versions WHERE tenant = ?1 AND (name, digest) IN (SELECT name, digest"
        "  FROM module_versions v WHERE tenant = ?1 AND declared = 0 AND" IS_NOT_CURRENT " AND" HAS_NO_INSTANCE
        "  ORDER BY created_unix_ms, recency LIMIT 1) RETURNING size";
    int64_t total = 0;
    if (!database_read_numbers(database, sum, CELLS(TEXT(tenant)), &total, fault))
        return false;
    while (total > (int64_t)max_storage) {
        int64_t dropped = 0;
        if (!database_read_numbers(database, drop_oldest, CELLS(TEXT(tenant)), &dropped, fault))
            return false;
        if (!dropped)
            return fault_set(fault, FAULT_LIMIT,
                             "the tenant's modules, with the old versions that its instances run, would be %" PRId64
                             " bytes, and `max_storage` is %" PRIu64,
                             total, max_storage);
        total -= dropped;
    }
    return true;
}

/* ---- Adding */

static bool put_record(struct database *database, const struct module_record *version, bool is_declared,
                       struct fault *fault)
{
    static const char statement[] =
        "INSERT INTO module_versions VALUES (?1, ?2, ?3, ?4, ?5, ?6,"
        "  (SELECT coalesce(max(recency), 0) + 1 FROM module_versions" OF_MODULE "), ?7)"
        "  ON CONFLICT (tenant, name, digest)"
        "  DO UPDATE SET created_unix_ms = ?4, files_size = ?6, recency = excluded.recency, declared = ?7";
    const struct cell *cells = CELLS(VERSION_CELLS(version), NUMBER(version->created_unix_ms), NUMBER(version->size),
                                     NUMBER(version->files_size), NUMBER(is_declared));
    return database_run(database, statement, cells, fault);
}

/* Those that are there are replaced, so that compiling a module again mends it. */
static bool put_parts(struct database *database, const struct module_record *version, struct bytes source,
                      struct fault *fault)
{
    bool ok = database_run(database, "DELETE FROM module_parts" OF_VERSION, CELLS(VERSION_CELLS(version)), fault);
    for (size_t at = 0; ok && at < source.size; at += PART_SIZE) {
        struct bytes part = {source.data + at, MIN(source.size - at, PART_SIZE)};
        ok = database_run(database, "INSERT INTO module_parts VALUES (?, ?, ?, ?, ?)",
                          CELLS(VERSION_CELLS(version), NUMBER(at / PART_SIZE), BYTES(part)), fault);
    }
    return ok;
}

static bool make_current(struct database *database, const struct module_record *version, struct fault *fault)
{
    static const char statement[] =
        "INSERT INTO modules VALUES (?1, ?2, ?3) ON CONFLICT (tenant, name) DO UPDATE SET digest = ?3";
    return database_run(database, statement, CELLS(VERSION_CELLS(version)), fault);
}

bool versions_add_upload(struct database *database, const struct module_record *version, struct bytes source,
                         uint64_t max_storage, struct fault *fault)
{
    if (!put_record(database, version, false, fault))
        return false;
    if (!make_current(database, version, fault))
        return false;
    if (!keep_newest(database, version, VERSIONS_KEPT, fault))
        return false;
    if (!make_room(database, version->tenant, max_storage, fault))
        return false;
    return put_parts(database, version, source, fault);
}

bool versions_add_declared(struct database *database, const struct module_record *version, struct bytes source,
                           struct fault *fault)
{
    return put_record(database, version, true, fault) ? put_parts(database, version, source, fault) : false;
}

bool versions_roll_back(struct database *database, const struct module_record *wanted, struct version_summary *version,
                        struct fault *fault)
{
    if (!versions_choose(database, wanted, version, fault))
        return false;
    if (!make_current(database, &(struct module_record){wanted->tenant, wanted->name, version->digest}, fault))
        return false;
    return versions_drop_unused(database, wanted, fault);
}

/* ---- Reading */

static struct version_summary summary_of(const struct database_row *row)
{
    struct version_summary version = {"", database_number(row, 1), database_number(row, 2), database_number(row, 3),
                                      database_number(row, 4)};
    TEXT_COPY(version.digest, database_text(row, 0));
    return version;
}

static bool append_summary(const struct database_row *row, void *versions, struct fault *fault)
{
    (void)fault;
    struct version_summary version = summary_of(row);
    buffer_append(versions, &version, sizeof version);
    return true;
}

bool versions_list(struct database *database, const struct module_record *module, struct buffer *versions,
                   struct fault *fault)
{
    static const char statement[] =
        SUMMARY " (SELECT count(*)" INSTANCES_OF_VERSION ") FROM module_versions v" OF_MODULE
                " ORDER BY recency DESC, created_unix_ms DESC";
    return database_query(database, statement, CELLS(MODULE_CELLS(module)), append_summary, versions, fault);
}

struct choice {
    struct version_summary *version;
    size_t count;
};

static bool take_candidate(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct choice *choice = context;
    *choice->version = summary_of(row);
    choice->count++;
    return true;
}

static bool choose_previous(struct database *database, const struct module_record *module, struct choice *choice,
                            struct fault *fault)
{
    static const char statement[] =
        SUMMARY " 0 FROM module_versions" OF_MODULE " AND declared = 0 AND recency > 0 AND recency <"
                "  (SELECT recency FROM modules JOIN module_versions USING (tenant, name, digest)" OF_MODULE ")"
                "  ORDER BY recency DESC LIMIT 1";
    if (!database_query(database, statement, CELLS(MODULE_CELLS(module)), take_candidate, choice, fault))
        return false;
    return choice->count || fault_set(fault, FAULT_PRECONDITION, "module \"%s\" has no earlier version", module->name);
}

static bool fail_no_version(const struct module_record *version, struct fault *fault)
{
    return fault_set(fault, FAULT_NOT_FOUND, "the store has no version %.12s of module \"%s\"", version->digest,
                     version->name);
}

bool versions_choose(struct database *database, const struct module_record *wanted, struct version_summary *version,
                     struct fault *fault)
{
    static const char statement[] = SUMMARY " 0 FROM module_versions" OF_MODULE " AND digest LIKE ?3 || '%'";
    struct choice choice = {version};
    if (!*wanted->digest)
        return choose_previous(database, wanted, &choice, fault);
    if (!database_query(database, statement, CELLS(VERSION_CELLS(wanted)), take_candidate, &choice, fault))
        return false;
    if (choice.count > 1)
        return fault_set(fault, FAULT_ARGUMENT, "several versions of module \"%s\" start with %s", wanted->name,
                         wanted->digest);
    return choice.count || fail_no_version(wanted, fault);
}

bool versions_find(struct database *database, struct module_record *version, struct fault *fault)
{
    static const char statement[] = "SELECT created_unix_ms, size, files_size FROM module_versions" OF_VERSION;
    int64_t numbers[3] = {0};
    if (!database_read_numbers(database, statement, CELLS(VERSION_CELLS(version)), numbers, fault))
        return false;
    version->created_unix_ms = numbers[0];
    version->size = numbers[1];
    version->files_size = numbers[2];
    return true;
}

bool versions_read(struct database *database, struct module_record *version, struct buffer *source, struct fault *fault)
{
    static const char statement[] = "SELECT bytes FROM module_parts" OF_VERSION " ORDER BY part";
    if (!versions_find(database, version, fault))
        return false;
    if (!version->size)
        return fail_no_version(version, fault);
    buffer_reserve(source, version->size);
    if (!database_read_bytes(database, statement, CELLS(VERSION_CELLS(version)), source, fault))
        return false;
    if (source->failed)
        return traffic_fail(fault);
    char digest[DIGEST_SIZE];
    digest_of(buffer_bytes(source), digest);
    if (strcmp(digest, version->digest) != 0 || version->files_size > source->size)
        return fault_set(fault, FAULT_PRECONDITION, "its stored copy is damaged; compile it again");
    return true;
}
