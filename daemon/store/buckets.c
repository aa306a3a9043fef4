/* A bucket is the entries that have its name, so an empty one takes no room and needs no making. */
#include "daemon/store/buckets.h"

#include "daemon/base/traffic.h"
#include "proto/message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ENTRY_OVERHEAD = 64, NUMBER_SIZE = sizeof "-9223372036854775808" };

#define OF_BUCKET " FROM entries WHERE tenant = ?1 AND bucket = ?2"
#define OF_ENTRY OF_BUCKET " AND key = ?3"
#define ENTRY_CELLS(task, key) TEXT((task)->ledger->tenant), BYTES((task)->bucket), BYTES(bytes_of_field(key))

struct task {
    struct ledger *ledger;
    const State__BucketOperation *operation;
    struct bytes bucket;
    struct fault *fault;

    struct arena *arena;
    State__BucketResult *result;
    size_t result_size;
    bool has_failed; /* While visiting a row, where failing would lose the whole batch's transaction. */
};

/* ---- Results */

static ProtobufCBinaryData keep(struct task *task, struct bytes bytes)
{
    task->result_size += bytes.size;
    if (task->result_size > BUCKET_LARGEST_OPERATION)
        task->has_failed = true;
    uint8_t *copy = task->has_failed ? NULL : arena_alloc(task->arena, bytes.size + 1);
    task->has_failed = !copy;
    if (copy && bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return (ProtobufCBinaryData){copy ? bytes.size : 0, copy};
}

static bool check_result(const struct task *task)
{
    if (task->result_size > BUCKET_LARGEST_OPERATION)
        return fault_set(task->fault, FAULT_LIMIT, "one operation gives at most %zu bytes of keys and values",
                         BUCKET_LARGEST_OPERATION);
    return !task->has_failed || data_traffic_fail(task->fault);
}

static bool reserve_entries(struct task *task, size_t count)
{
    task->result->entries = ARENA_ARRAY(task->arena, State__Entry *, count + 1);
    return task->result->entries || data_traffic_fail(task->fault);
}

static void add_entry(struct task *task, struct bytes key, uint64_t size)
{
    State__Entry *entry = message_new(task->arena, &state__entry__descriptor);
    task->has_failed |= !entry;
    if (!entry)
        return;
    entry->key = keep(task, key);
    entry->size = size;
    task->result->entries[task->result->n_entries++] = entry;
}

static State__Entry *last_entry(const struct task *task)
{
    return task->result->entries[task->result->n_entries - 1];
}

/* ---- Reading */

static bool take_value(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct task *task = context;
    last_entry(task)->exists = true;
    if (task->operation->verb != BUCKET_VERB(EXISTS))
        last_entry(task)->value = keep(task, database_bytes(row, 0));
    return true;
}

static bool get_first(struct task *task, size_t count)
{
    bool wants_values = task->operation->verb != BUCKET_VERB(EXISTS);
    const char *statement = wants_values ? "SELECT value" OF_ENTRY : "SELECT 1" OF_ENTRY;
    if (!reserve_entries(task, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        ProtobufCBinaryData key = task->operation->entries[i]->key;
        add_entry(task, bytes_of_field(key), 0);
        if (!check_result(task))
            return false;
        if (!database_query(task->ledger->database, statement, CELLS(ENTRY_CELLS(task, key)), take_value, task,
                            task->fault))
            return false;
    }
    return check_result(task);
}

static bool get(struct task *task)
{
    return get_first(task, task->operation->n_entries);
}

static size_t page_size(const State__BucketOperation *operation)
{
    return operation->limit ? MIN(operation->limit, BUCKET_MOST_ENTRIES) : BUCKET_MOST_ENTRIES;
}

static bool take_key(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct task *task = context;
    if (task->result->n_entries == page_size(task->operation))
        task->result->has_more = true;
    else
        add_entry(task, database_bytes(row, 0), database_number(row, 1));
    return true;
}

/* A bound for a range of keys: some bytes, and one more. */
struct bound {
    uint8_t data[BUCKET_LONGEST_KEY + 1];
    size_t size;
};

static struct bound bound_of(ProtobufCBinaryData start, uint8_t last)
{
    struct bound bound = {.size = start.len + 1};
    if (start.len)
        memcpy(bound.data, start.data, start.len);
    bound.data[start.len] = last;
    return bound;
}

static struct bytes bytes_of_bound(const struct bound *bound)
{
    return (struct bytes){bound->data, bound->size};
}

static ProtobufCBinaryData cursor_of(const State__BucketOperation *operation)
{
    return operation->n_entries ? operation->entries[0]->key : (ProtobufCBinaryData){0};
}

/* No key holds the bytes 0 or 0xff. */
static bool list_keys(struct task *task)
{
    static const char statement[] =
        "SELECT key, length(value)" OF_BUCKET " AND key >= ?3 AND key < ?4 ORDER BY key LIMIT ?5";
    ProtobufCBinaryData prefix = task->operation->prefix;
    struct bound after_cursor = bound_of(cursor_of(task->operation), 0), end = bound_of(prefix, UINT8_MAX);
    bool starts_at_prefix =
        prefix.len && memcmp(prefix.data, after_cursor.data, MIN(prefix.len, after_cursor.size)) > 0;
    ProtobufCBinaryData start = starts_at_prefix ? prefix : field_of_bytes(bytes_of_bound(&after_cursor));
    size_t limit = page_size(task->operation);
    if (!reserve_entries(task, limit))
        return false;
    const struct cell *cells = CELLS(ENTRY_CELLS(task, start), BYTES(bytes_of_bound(&end)), NUMBER(limit + 1));
    return database_query(task->ledger->database, statement, cells, take_key, task, task->fault) ? check_result(task)
                                                                                                 : false;
}

/* One look-up for each bucket, however many keys it has. */
static bool list_buckets(struct task *task)
{
    static const char statement[] =
        "SELECT bucket, 0 FROM entries WHERE tenant = ? AND bucket > ? ORDER BY bucket LIMIT 1";
    if (!reserve_entries(task, page_size(task->operation)))
        return false;
    for (size_t count = 0; count == task->result->n_entries; count++) {
        ProtobufCBinaryData after = count ? last_entry(task)->key : cursor_of(task->operation);
        const struct cell *cells = CELLS(TEXT(task->ledger->tenant), BYTES(bytes_of_field(after)));
        if (!database_query(task->ledger->database, statement, cells, take_key, task, task->fault) ||
            !check_result(task))
            return false;
    }
    return true;
}

/* ---- Writing */

static int64_t charge_of(const struct task *task, ProtobufCBinaryData key, size_t value_size)
{
    return (int64_t)(ENTRY_OVERHEAD + task->bucket.size + key.len + value_size);
}

/* 0 if there is no such entry. */
static bool read_charge(const struct task *task, ProtobufCBinaryData key, int64_t *charge)
{
    int64_t size = -1;
    bool ok = database_read_numbers(task->ledger->database, "SELECT length(value)" OF_ENTRY,
                                    CELLS(ENTRY_CELLS(task, key)), &size, task->fault);
    *charge = size < 0 ? 0 : charge_of(task, key, size);
    return ok;
}

static bool read_growth(const struct task *task, const State__Entry *entry, int64_t *growth)
{
    int64_t former;
    bool ok = read_charge(task, entry->key, &former);
    *growth = charge_of(task, entry->key, entry->value.len) - former;
    return ok;
}

static bool put(struct task *task, const State__Entry *entry)
{
    static const char statement[] =
        "INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT (tenant, bucket, key) DO UPDATE SET value = ?4";
    int64_t growth;
    if (!read_growth(task, entry, &growth))
        return false;
    task->ledger->usage.bucket_bytes += growth;
    const struct cell *cells = CELLS(ENTRY_CELLS(task, entry->key), BYTES(bytes_of_field(entry->value)));
    return database_run(task->ledger->database, statement, cells, task->fault);
}

/* A batch must be refused before its first write. What shrinks is not counted, since a key may come twice. */
static bool check_batch(const struct task *task)
{
    int64_t most = 0;
    for (size_t i = 0; i < task->operation->n_entries; i++) {
        int64_t growth;
        if (!read_growth(task, task->operation->entries[i], &growth))
            return false;
        most += MAX(growth, 0);
    }
    return ledger_check_growth(task->ledger, most, task->fault);
}

static bool set(struct task *task)
{
    bool ok = check_batch(task);
    for (size_t i = 0; ok && i < task->operation->n_entries; i++)
        ok = put(task, task->operation->entries[i]);
    return ok;
}

static bool delete_keys(struct task *task)
{
    for (size_t i = 0; i < task->operation->n_entries; i++) {
        ProtobufCBinaryData key = task->operation->entries[i]->key;
        int64_t charge;
        if (!read_charge(task, key, &charge))
            return false;
        if (!database_run(task->ledger->database, "DELETE" OF_ENTRY, CELLS(ENTRY_CELLS(task, key)), task->fault))
            return false;
        task->ledger->usage.bucket_bytes -= charge;
        task->result->number += charge > 0;
    }
    return true;
}

static bool set_one(struct task *task, const State__Entry *entry)
{
    int64_t growth;
    if (!read_growth(task, entry, &growth) || !ledger_check_growth(task->ledger, growth, task->fault))
        return false;
    task->result->n_entries = 0;
    return put(task, entry);
}

/* The value has a NUL after it. */
static bool parse_number(ProtobufCBinaryData value, int64_t *number)
{
    const char *text = (const char *)value.data;
    size_t sign = *text == '-';
    errno = 0;
    *number = strtoll(text, NULL, 10);
    return value.len > sign && strspn(text + sign, "0123456789") == value.len - sign && !errno;
}

static bool increment(struct task *task)
{
    if (!get_first(task, 1))
        return false;
    State__Entry entry = *last_entry(task);
    int64_t number = 0;
    if (entry.exists && !parse_number(entry.value, &number))
        return fault_set(task->fault, FAULT_ARGUMENT, "the value is not a 64-bit number in decimal");
    if (__builtin_add_overflow(number, task->operation->delta, &task->result->number))
        return fault_set(task->fault, FAULT_ARGUMENT, "the sum does not fit in 64 bits");
    char text[NUMBER_SIZE];
    snprintf(text, sizeof text, "%" PRId64, task->result->number);
    entry.value = field_of_bytes(bytes_of_string(text));
    return set_one(task, &entry);
}

static bool swap(struct task *task)
{
    if (!get_first(task, 1))
        return false;
    const State__Entry *found = last_entry(task), *expected = task->operation->entries[1];
    bool is_as_expected =
        found->exists == expected->exists &&
        (!found->exists || bytes_equal(bytes_of_field(found->value), bytes_of_field(expected->value)));
    return is_as_expected ? set_one(task, task->operation->entries[0]) : true;
}

bool buckets_apply(struct ledger *ledger, const State__BucketOperation *operation, struct arena *arena,
                   State__BucketResult *result, struct fault *fault)
{
    static bool (*const verbs[])(struct task *) = {
        [BUCKET_VERB(GET)] = get,        [BUCKET_VERB(EXISTS)] = get,
        [BUCKET_VERB(SET)] = set,        [BUCKET_VERB(DELETE)] = delete_keys,
        [BUCKET_VERB(LIST)] = list_keys, [BUCKET_VERB(INCREMENT)] = increment,
        [BUCKET_VERB(SWAP)] = swap,      [BUCKET_VERB(LIST_BUCKETS)] = list_buckets,
    };
    struct bytes bucket = operation->bucket.len ? bytes_of_field(operation->bucket) : bytes_of_string("default");
    return verbs[operation->verb](&(struct task){ledger, operation, bucket, fault, arena, result});
}
