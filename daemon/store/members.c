/* The table `daemons`. All its times are the server's, so no two clocks need agree. */
#include "daemon/store/members.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/store/transaction.h"

#define MILLISECONDS_SINCE(column) "(extract(epoch FROM now() - " column ") * 1000)::bigint"

bool members_announce(struct store *store, const struct member *self, struct fault *fault)
{
    static const char statement[] =
        "WITH gone AS (DELETE FROM daemons WHERE id != ?1 AND seen < now() - interval '1 hour')"
        "  INSERT INTO daemons VALUES (?1, ?2, ?3, ?4, now(), now()) ON CONFLICT (id) DO UPDATE SET seen = now()";
    const struct cell *cells = CELLS(TEXT(self->id), TEXT(self->host), NUMBER(self->pid), TEXT(self->version));
    return database_run(store->watcher, statement, cells, fault);
}

bool members_leave(struct store *store, const struct member *self, struct fault *fault)
{
    return database_run(store->watcher, "DELETE FROM daemons WHERE id = ?", CELLS(TEXT(self->id)), fault);
}

static bool take_member(const struct database_row *row, void *context, struct fault *fault)
{
    struct buffer *others = context;
    struct member member = {
        .pid = database_number(row, 2), .uptime_ms = database_number(row, 3), .silent_ms = database_number(row, 4)};
    TEXT_COPY(member.host, database_text(row, 0));
    TEXT_COPY(member.version, database_text(row, 1));
    buffer_append(others, &member, sizeof member);
    return others->failed ? memory_fail(fault) : true;
}

bool members_list(struct store *store, const struct member *self, struct buffer *others, struct fault *fault)
{
    static const char statement[] = "SELECT host, version, pid, " MILLISECONDS_SINCE("started") ", " MILLISECONDS_SINCE(
        "seen") "  FROM daemons WHERE id != ? AND seen > now() - interval '1 minute' ORDER BY host, pid";
    return database_query(store->watcher, statement, CELLS(TEXT(self->id)), take_member, others, fault);
}
