/* An instance's state is its chunks, in order, and then the tail in its own row. Small changes gather in the tail, so
 * the usual commit rewrites one row and no index, and the rows of several instances share a page of the log. State is
 * charged in whole blocks, so that the tenant's row of usage mostly stays as it is too. */
#include "daemon/store/instances.h"

#include "base/text.h"
#include "config/name.h"
#include "daemon/base/traffic.h"

#include <inttypes.h>

#define LONGEST_TAIL KIB
#define CHUNK_SIZE MIB
#define REPLY_LIFE_MS (INT64_C(24) * 60 * 60 * 1000)
enum { REPLY_OVERHEAD = 64, CHARGED_BLOCK = 1024 };

#define OF_INSTANCE " WHERE tenant = ?1 AND name = ?2"
#define SELECT_INSTANCES                                                                                        \
    "SELECT name, id, module, digest, created_unix_ms, idle_timeout_ms, stopped, calls, sequence, state_bytes," \
    "  epoch FROM instances"

static bool fail_damaged(const char *name, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "instance \"%s\" is damaged: a part of its stored state is missing",
                     name);
}

static int64_t charge_of_state(uint64_t size)
{
    return (int64_t)align_up(size, CHARGED_BLOCK);
}

/* ---- Committing */

/* What a commit needs to know of the stored instance. All zero if there is none. */
struct head {
    bool exists, has_same_id, has_same_version;
    char module[NAME_LONGEST + 1];
    uint64_t sequence, state_bytes;
    int64_t epoch;
    size_t tail_size;
    uint8_t tail[LONGEST_TAIL];
};

static bool take_head(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct head *head = context;
    struct bytes tail = database_bytes(row, 5);
    head->exists = true;
    head->has_same_id = database_number(row, 0);
    head->has_same_version = database_number(row, 1);
    TEXT_COPY(head->module, database_text(row, 2));
    head->sequence = database_number(row, 3);
    head->state_bytes = database_number(row, 4);
    head->epoch = database_number(row, 6);
    head->tail_size = tail.size;
    if (tail.size && tail.size <= LONGEST_TAIL)
        memcpy(head->tail, tail.data, tail.size);
    return true;
}

static bool read_head(const struct ledger *ledger, const State__Instance *instance, struct head *head,
                      struct fault *fault)
{
    static const char statement[] =
        "SELECT id = ?3, module = ?4 AND digest = ?5, module, sequence, state_bytes, tail, epoch"
        "  FROM instances" OF_INSTANCE;
    const struct cell *cells = CELLS(TEXT(ledger->tenant), TEXT(instance->name), TEXT(instance->id),
                                     TEXT(instance->module), TEXT(instance->digest));
    return database_query(ledger->database, statement, cells, take_head, head, fault);
}

static bool check_creation(const struct ledger *ledger, const State__Commit *request, const struct head *head,
                           struct fault *fault)
{
    if (head->exists)
        return fault_set(fault, FAULT_ALREADY_EXISTS, "instance \"%s\" exists already", request->instance->name);
    if ((uint64_t)ledger->usage.instances + request->volatile_instances >= ledger->max_instances)
        return fault_set(fault, FAULT_LIMIT, "the tenant has its `max_instances` of %" PRIu64, ledger->max_instances);
    return true;
}

static bool check_succession(const State__Commit *request, const struct head *head, struct fault *fault)
{
    const State__Instance *instance = request->instance;
    if (head->has_same_id && head->epoch != request->stored_epoch && head->epoch != instance->epoch)
        return fault_set(fault, FAULT_UNAVAILABLE, "instance \"%s\" has moved to another daemon", instance->name);
    if (!head->has_same_id || head->epoch != request->stored_epoch || head->sequence + 1 != instance->sequence)
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "instance \"%s\" has been deleted, or an earlier change of it could not be stored",
                         instance->name);
    if (head->tail_size > MIN(LONGEST_TAIL, head->state_bytes))
        return fail_damaged(instance->name, fault);
    return true;
}

static int64_t charge_of_reply(const struct instance_commit *commit)
{
    return (int64_t)(REPLY_OVERHEAD + strlen(commit->request->key) + commit->reply.size);
}

/* A reply may replace one that has expired and not yet been dropped. */
static bool measure_growth(const struct ledger *ledger, const struct instance_commit *commit, const struct head *head,
                           int64_t *growth, struct fault *fault)
{
    const State__Commit *request = commit->request;
    uint64_t size = commit->change.size + (request->replaces ? 0 : head->state_bytes);
    *growth = charge_of_state(size) - charge_of_state(head->state_bytes);
    if (!*request->key)
        return true;
    int64_t replaced = 0;
    const struct cell *cells = CELLS(TEXT(ledger->tenant), TEXT(request->instance->name), TEXT(request->key));
    if (!database_read_numbers(ledger->database, "SELECT charge FROM replies" OF_INSTANCE " AND key = ?3", cells,
                               &replaced, fault))
        return false;
    *growth += charge_of_reply(commit) - replaced;
    return true;
}

static bool secure_version(const struct ledger *ledger, const struct instance_commit *commit, struct fault *fault)
{
    const State__Instance *instance = commit->request->instance;
    struct module_record version = {ledger->tenant, instance->module, instance->digest};
    if (!versions_find(ledger->database, &version, fault))
        return false;
    if (version.size)
        return true;
    if (commit->declared_source.size)
        return versions_add_declared(ledger->database, &commit->declared, commit->declared_source, fault);
    return fault_set(fault, FAULT_UNAVAILABLE, "module \"%s\" was replaced or deleted during the call",
                     instance->module);
}

static bool insert_instance(struct ledger *ledger, const State__Instance *instance, struct fault *fault)
{
    static const char statement[] = "INSERT INTO instances VALUES (?, ?, ?, ?, ?, ?, ?, '', 0, 0, 0, ?, 0)";
    const struct cell *cells = CELLS(TEXT(ledger->tenant), TEXT(instance->name), TEXT(instance->id),
                                     TEXT(instance->module), TEXT(instance->digest), NUMBER(instance->created_unix_ms),
                                     NUMBER(instance->idle_timeout_ms), BYTES((struct bytes){0}));
    ledger->usage.instances++;
    return database_run(ledger->database, statement, cells, fault);
}

static bool change_version(const struct ledger *ledger, const State__Instance *instance, const char *old_module,
                           struct fault *fault)
{
    const struct cell *cells =
        CELLS(TEXT(ledger->tenant), TEXT(instance->name), TEXT(instance->module), TEXT(instance->digest));
    if (!database_run(ledger->database, "UPDATE instances SET module = ?3, digest = ?4" OF_INSTANCE, cells, fault))
        return false;
    return versions_drop_unused(ledger->database, &(struct module_record){ledger->tenant, old_module}, fault);
}

static bool put_version(struct ledger *ledger, const struct instance_commit *commit, const struct head *head,
                        struct fault *fault)
{
    const State__Instance *instance = commit->request->instance;
    if (!secure_version(ledger, commit, fault))
        return false;
    return head->exists ? change_version(ledger, instance, head->module, fault)
                        : insert_instance(ledger, instance, fault);
}

static bool clear_state(const struct ledger *ledger, const char *name, struct head *head, struct fault *fault)
{
    bool has_chunks = head->state_bytes > head->tail_size;
    head->state_bytes = head->tail_size = 0;
    if (!has_chunks)
        return true;
    return database_run(ledger->database, "DELETE FROM instance_chunks" OF_INSTANCE,
                        CELLS(TEXT(ledger->tenant), TEXT(name)), fault);
}

static bool put_chunks(const struct ledger *ledger, const char *name, uint64_t start, struct bytes bytes,
                       struct fault *fault)
{
    bool ok = true;
    for (size_t at = 0; ok && at < bytes.size; at += CHUNK_SIZE) {
        struct bytes chunk = {bytes.data + at, MIN(bytes.size - at, CHUNK_SIZE)};
        ok = database_run(ledger->database, "INSERT INTO instance_chunks VALUES (?, ?, ?, ?)",
                          CELLS(TEXT(ledger->tenant), TEXT(name), NUMBER(start + at), BYTES(chunk)), fault);
    }
    return ok;
}

static bool append_state(const struct ledger *ledger, const char *name, struct head *head, struct bytes change,
                         struct fault *fault)
{
    uint64_t end = head->state_bytes;
    head->state_bytes += change.size;
    if (head->tail_size + change.size > LONGEST_TAIL) {
        if (!put_chunks(ledger, name, end - head->tail_size, (struct bytes){head->tail, head->tail_size}, fault))
            return false;
        head->tail_size = 0;
    }
    if (change.size > LONGEST_TAIL)
        return put_chunks(ledger, name, end, change, fault);
    if (change.size)
        memcpy(head->tail + head->tail_size, change.data, change.size);
    head->tail_size += change.size;
    return true;
}

static bool put_state(const struct ledger *ledger, const struct instance_commit *commit, struct head *head,
                      struct fault *fault)
{
    static const char statement[] =
        "UPDATE instances SET stopped = ?3, calls = ?4, sequence = ?5, state_bytes = ?6, tail = ?7,"
        "  epoch = ?8" OF_INSTANCE;
    const State__Instance *instance = commit->request->instance;
    if (commit->request->replaces && !clear_state(ledger, instance->name, head, fault))
        return false;
    if (!append_state(ledger, instance->name, head, commit->change, fault))
        return false;
    struct bytes tail = {head->tail, head->tail_size};
    const struct cell *cells =
        CELLS(TEXT(ledger->tenant), TEXT(instance->name), TEXT(instance->stopped), NUMBER(instance->calls),
              NUMBER(instance->sequence), NUMBER(head->state_bytes), BYTES(tail), NUMBER(instance->epoch));
    return database_run(ledger->database, statement, cells, fault);
}

static bool put_reply(const struct ledger *ledger, const struct instance_commit *commit, struct fault *fault)
{
    static const char statement[] =
        "INSERT INTO replies VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (tenant, name, key)"
        "  DO UPDATE SET expires_unix_ms = ?4, charge = ?5, reply = ?6";
    const struct cell *cells =
        CELLS(TEXT(ledger->tenant), TEXT(commit->request->instance->name), TEXT(commit->request->key),
              NUMBER(commit->now_unix_ms + REPLY_LIFE_MS), NUMBER(charge_of_reply(commit)), BYTES(commit->reply));
    return database_run(ledger->database, statement, cells, fault);
}

bool instances_commit(struct ledger *ledger, const struct instance_commit *commit, struct fault *fault)
{
    const State__Commit *request = commit->request;
    struct head head = {0};
    int64_t growth;
    if (!read_head(ledger, request->instance, &head, fault))
        return false;
    if (request->instance->sequence == 1 ? !check_creation(ledger, request, &head, fault)
                                         : !check_succession(request, &head, fault))
        return false;
    if (!measure_growth(ledger, commit, &head, &growth, fault) || !ledger_check_growth(ledger, growth, fault))
        return false;
    if (!head.has_same_version && !put_version(ledger, commit, &head, fault))
        return false;
    ledger->usage.instance_bytes += growth;
    if (!put_state(ledger, commit, &head, fault))
        return false;
    return *request->key ? put_reply(ledger, commit, fault) : true;
}

/* ---- Deleting */

bool instances_delete(struct ledger *ledger, const State__Instance *instance, struct fault *fault)
{
    struct database *database = ledger->database;
    const struct cell *cells = CELLS(TEXT(ledger->tenant), TEXT(instance->name));
    int64_t replies = 0;
    if (!database_read_numbers(database, "SELECT coalesce(sum(charge), 0) FROM replies" OF_INSTANCE, cells, &replies,
                               fault))
        return false;
    if (!database_run(database, "DELETE FROM instances" OF_INSTANCE, cells, fault))
        return false;
    ledger->usage.instances--;
    ledger->usage.instance_bytes -= charge_of_state(instance->state_bytes) + replies;
    return versions_drop_unused(database, &(struct module_record){ledger->tenant, instance->module}, fault);
}

#define OLD_REPLIES " FROM replies WHERE tenant = ? AND expires_unix_ms <= ?"

bool instances_drop_old_replies(struct ledger *ledger, int64_t now_unix_ms, struct fault *fault)
{
    const struct cell *cells = CELLS(TEXT(ledger->tenant), NUMBER(now_unix_ms));
    int64_t charge = 0;
    if (!database_read_numbers(ledger->database, "SELECT coalesce(sum(charge), 0)" OLD_REPLIES, cells, &charge, fault))
        return false;
    ledger->usage.instance_bytes -= charge;
    return charge ? database_run(ledger->database, "DELETE" OLD_REPLIES, cells, fault) : true;
}

/* ---- Reading */

struct visit {
    instance_visitor *visit;
    void *context;
};

static bool visit_instance(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    const struct visit *visit = context;
    State__Instance instance = STATE__INSTANCE__INIT;
    instance.name = (char *)database_text(row, 0);
    instance.id = (char *)database_text(row, 1);
    instance.module = (char *)database_text(row, 2);
    instance.digest = (char *)database_text(row, 3);
    instance.created_unix_ms = database_number(row, 4);
    instance.idle_timeout_ms = database_number(row, 5);
    instance.stopped = (char *)database_text(row, 6);
    instance.calls = database_number(row, 7);
    instance.sequence = database_number(row, 8);
    instance.state_bytes = database_number(row, 9);
    instance.epoch = database_number(row, 10);
    visit->visit(visit->context, &instance);
    return true;
}

bool instances_find(const struct ledger *ledger, const char *name, instance_visitor *visit, void *context,
                    struct fault *fault)
{
    return database_query(ledger->database, SELECT_INSTANCES OF_INSTANCE, CELLS(TEXT(ledger->tenant), TEXT(name)),
                          visit_instance, &(struct visit){visit, context}, fault);
}

bool instances_list(const struct ledger *ledger, const char *after, uint32_t limit, instance_visitor *visit,
                    void *context, struct fault *fault)
{
    static const char statement[] = SELECT_INSTANCES " WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
    return database_query(ledger->database, statement, CELLS(TEXT(ledger->tenant), TEXT(after), NUMBER(limit)),
                          visit_instance, &(struct visit){visit, context}, fault);
}

bool instances_read_state(const struct ledger *ledger, const State__Instance *instance, struct buffer *state,
                          struct fault *fault)
{
    static const char of_chunks[] = "SELECT bytes FROM instance_chunks" OF_INSTANCE " ORDER BY start";
    const struct cell *cells = CELLS(TEXT(ledger->tenant), TEXT(instance->name));
    if (instance->state_bytes > (uint64_t)ledger->usage.instance_bytes)
        return fail_damaged(instance->name, fault);
    size_t start = state->size;
    buffer_reserve(state, instance->state_bytes);
    if (!database_read_bytes(ledger->database, of_chunks, cells, state, fault))
        return false;
    if (!database_read_bytes(ledger->database, "SELECT tail FROM instances" OF_INSTANCE, cells, state, fault))
        return false;
    if (state->failed)
        return data_traffic_fail(fault);
    return state->size - start == instance->state_bytes || fail_damaged(instance->name, fault);
}

bool instances_read_reply(const struct ledger *ledger, const State__FindReply *request, int64_t now_unix_ms,
                          struct buffer *reply, struct fault *fault)
{
    static const char statement[] = "SELECT reply FROM replies" OF_INSTANCE " AND key = ?3 AND expires_unix_ms > ?4";
    const struct cell *cells =
        CELLS(TEXT(ledger->tenant), TEXT(request->name), TEXT(request->key), NUMBER(now_unix_ms));
    if (!database_read_bytes(ledger->database, statement, cells, reply, fault))
        return false;
    return !reply->failed || data_traffic_fail(fault);
}
