/* The column `used`, which only PostgreSQL's table of instances has. */
#include "daemon/store/last_use.h"

#include "base/text.h"
#include "config/name.h"
#include "daemon/store/instances.h"

enum { LAG_MS = 1000, MOST_DELETIONS = 256 };

#define OF_INSTANCE " WHERE tenant = ?1 AND name = ?2"
#define THAT_EXPIRE " FROM instances WHERE tenant = ?1 AND idle_timeout_ms != 0"
#define IDLE_MS "extract(epoch FROM now() - used) * 1000"

bool last_use_is_stale(const struct ledger *ledger, const char *name, bool *is_stale, struct fault *fault)
{
    int64_t answer = 0;
    bool ok = database_read_numbers(ledger->database, "SELECT " IDLE_MS " > ?3 FROM instances" OF_INSTANCE,
                                    CELLS(TEXT(ledger->tenant), TEXT(name), NUMBER(LAG_MS)), &answer, fault);
    *is_stale = answer;
    return ok;
}

bool last_use_note(const struct ledger *ledger, const char *name, struct fault *fault)
{
    return database_run(ledger->database, "UPDATE instances SET used = now()" OF_INSTANCE,
                        CELLS(TEXT(ledger->tenant), TEXT(name)), fault);
}

struct expired {
    size_t count;
    struct {
        char name[NAME_LONGEST + 1], module[NAME_LONGEST + 1];
        uint64_t state_bytes;
    } items[MOST_DELETIONS];
};

static bool take_expired(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct expired *expired = context;
    TEXT_COPY(expired->items[expired->count].name, database_text(row, 0));
    TEXT_COPY(expired->items[expired->count].module, database_text(row, 1));
    expired->items[expired->count++].state_bytes = database_number(row, 2);
    return true;
}

bool last_use_expire(struct ledger *ledger, struct last_use_sweep *sweep, struct fault *fault)
{
    static const char statement[] =
        "SELECT name, module, state_bytes" THAT_EXPIRE
        "  AND idle_timeout_ms BETWEEN 1 AND ?2 AND idle_timeout_ms < " IDLE_MS " - ?3 LIMIT ?4";
    const struct cell *cells = CELLS(TEXT(ledger->tenant), NUMBER(sweep->reachable_ms),
                                     NUMBER(LAG_MS + sweep->longest_call_ms), NUMBER(MOST_DELETIONS));
    struct expired expired = {0};
    bool ok = database_query(ledger->database, statement, cells, take_expired, &expired, fault);
    for (size_t i = 0; ok && i < expired.count; i++) {
        State__Instance instance = STATE__INSTANCE__INIT;
        instance.name = expired.items[i].name;
        instance.module = expired.items[i].module;
        instance.state_bytes = expired.items[i].state_bytes;
        ok = instances_delete(ledger, &instance, fault);
    }
    int64_t has_more = 0;
    if (ok)
        ok = database_read_numbers(ledger->database, "SELECT 1" THAT_EXPIRE " LIMIT 1", CELLS(TEXT(ledger->tenant)),
                                   &has_more, fault);
    sweep->has_more = has_more;
    return ok;
}
