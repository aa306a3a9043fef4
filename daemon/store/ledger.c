/* The table of usage. */
#include "daemon/store/ledger.h"

#include <inttypes.h>

bool ledger_open(struct ledger *ledger, struct database *database, struct fault *fault)
{
    static const char statement[] = "SELECT instances, instance_bytes, bucket_bytes FROM usage WHERE tenant = ?";
    int64_t numbers[3] = {0};
    if (!database_read_numbers(database, statement, CELLS(TEXT(ledger->tenant)), numbers, fault))
        return false;
    ledger->database = database;
    ledger->usage = ledger->stored = (struct usage){numbers[0], numbers[1], numbers[2]};
    return true;
}

bool ledger_close(struct ledger *ledger, struct fault *fault)
{
    static const char statement[] = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4) ON CONFLICT (tenant)"
                                    "  DO UPDATE SET instances = ?2, instance_bytes = ?3, bucket_bytes = ?4";
    const struct usage *usage = &ledger->usage;
    if (memcmp(usage, &ledger->stored, sizeof *usage) == 0)
        return true;
    const struct cell *cells = CELLS(TEXT(ledger->tenant), NUMBER(usage->instances), NUMBER(usage->instance_bytes),
                                     NUMBER(usage->bucket_bytes));
    return database_run(ledger->database, statement, cells, fault);
}

bool ledger_check_growth(const struct ledger *ledger, int64_t growth, struct fault *fault)
{
    int64_t total = ledger->usage.instance_bytes + ledger->usage.bucket_bytes + growth;
    if (growth <= 0 || total <= (int64_t)ledger->max_state)
        return true;
    return fault_set(fault, FAULT_LIMIT,
                     "the tenant's instances and buckets would be %" PRId64 " bytes, and `max_state` is %" PRIu64,
                     total, ledger->max_state);
}
