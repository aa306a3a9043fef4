/* wasi:keyvalue. The second draft has signed increments, keys for cursors, and compare-and-swap. */
#include "runtime/wasi/bucket.h"
#include "runtime/wasi/data.h"
#include "runtime/world/face.h"
#include "runtime/world/interfaces.h"

enum { ERROR_ACCESS_DENIED = 1, ERROR_OTHER = 2 };
enum { CAS_STORE_ERROR, CAS_FAILED };

struct outcome {
    struct wasi_bucket_result result;
    bool has_failed;
    struct component_value error;
};

static struct outcome perform(struct host_call *call, struct wasi_bucket_operation operation)
{
    struct wasi_call *context = face_call(call);
    struct outcome outcome = {.has_failed = true, .error = value_of_tag(ERROR_ACCESS_DENIED)};
    struct fault fault;
    if (!context->data)
        return outcome;
    face_block(call);
    outcome.has_failed = !context->data->use_bucket(context, &operation, call->arena, &outcome.result, &fault);
    face_unblock(call);
    if (!outcome.has_failed || !thread_check_interruption(call->thread) || fault.kind == FAULT_PRECONDITION)
        return outcome;
    struct component_value message = face_text(call, bytes_of_string(fault.message));
    outcome.error = host_case(call, ERROR_OTHER, host_bytes(call, bytes_of_value(message)));
    return outcome;
}

static struct outcome perform_on(struct host_call *call, const struct wasi_bucket *bucket, enum wasi_bucket_verb verb,
                                 const struct wasi_entry *entries, size_t count)
{
    return perform(call, (struct wasi_bucket_operation){verb, wasi_bucket_name(bucket), entries, count});
}

static struct component_value failure(struct host_call *call, struct outcome outcome)
{
    return host_case(call, TAG_ERR, outcome.error);
}

static struct component_value optional_value(struct host_call *call, struct wasi_entry entry)
{
    return entry.exists ? face_some(call, value_of_bytes(entry.value)) : VALUE_NONE;
}

static struct component_value open_bucket(struct host_call *call, const struct component_value *arguments)
{
    struct budget *budget = face_wasi(call)->resources.budget;
    struct wasi_bucket *bucket = NULL;
    if (vm_make_room(call->thread, MEMORY_INSTANCES, arguments[0].count + KIB))
        bucket = wasi_bucket_new(budget, bytes_of_value(arguments[0]));
    if (!bucket)
        thread_out_of_memory(call->thread);
    return face_ok(call, face_add(call, &wasi_bucket_type, bucket));
}

/* ---- Keys, one at a time and in batches. The variant is the verb. */

static struct component_value use_key(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum wasi_bucket_verb verb = face_variant(call);
    struct wasi_entry entry = {bytes_of_value(arguments[0])};
    if (verb == WASI_BUCKET_SET)
        entry.value = bytes_of_value(arguments[1]);
    struct outcome outcome = perform_on(call, self, verb, &entry, 1);
    if (outcome.has_failed)
        return failure(call, outcome);
    if (verb == WASI_BUCKET_GET)
        return face_ok(call, optional_value(call, outcome.result.entries[0]));
    return verb == WASI_BUCKET_EXISTS ? face_ok(call, value_of_number(outcome.result.entries[0].exists)) : VALUE_OK;
}

static struct component_value found_pairs(struct host_call *call, struct component_value keys,
                                          const struct wasi_entry *entries)
{
    struct component_value *pairs = face_new_items(call, keys.count);
    for (uint32_t i = 0; pairs && i < keys.count; i++) {
        struct component_value key = host_bytes(call, bytes_of_value(keys.items[i]));
        if (entries[i].exists)
            pairs[i] = face_some(call, HOST_FIELDS(call, key, value_of_bytes(entries[i].value)));
    }
    return value_of_items(pairs, keys.count);
}

static struct component_value use_keys(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum wasi_bucket_verb verb = face_variant(call);
    struct component_value list = arguments[0];
    struct wasi_entry *entries = host_alloc(call, list.count * sizeof *entries);
    if (!entries)
        return NO_VALUE;
    for (uint32_t i = 0; i < list.count; i++) {
        if (verb == WASI_BUCKET_SET)
            entries[i] =
                (struct wasi_entry){bytes_of_value(list.items[i].items[0]), bytes_of_value(list.items[i].items[1])};
        else
            entries[i].key = bytes_of_value(list.items[i]);
    }
    struct outcome outcome = perform_on(call, self, verb, entries, list.count);
    if (outcome.has_failed)
        return failure(call, outcome);
    return verb == WASI_BUCKET_GET ? face_ok(call, found_pairs(call, list, outcome.result.entries)) : VALUE_OK;
}

/* ---- Listing */

static struct bytes last_key_of(struct wasi_bucket_result page)
{
    return page.entries[page.count - 1].key;
}

static struct component_value key_response(struct host_call *call, struct wasi_bucket_result page,
                                           struct component_value cursor)
{
    struct component_value *keys = face_new_items(call, page.count);
    for (size_t i = 0; keys && i < page.count; i++)
        keys[i] = face_text(call, page.entries[i].key);
    struct component_value more = page.has_more ? face_some(call, cursor) : VALUE_NONE;
    return face_ok(call, HOST_FIELDS(call, value_of_items(keys, page.count), more));
}

static struct component_value list_after_key(struct host_call *call, void *self,
                                             const struct component_value *arguments)
{
    bool has_cursor = arguments[0].tag == TAG_SOME;
    struct wasi_entry after = {has_cursor ? bytes_of_value(arguments[0].items[0]) : (struct bytes){0}};
    struct outcome outcome = perform_on(call, self, WASI_BUCKET_LIST, &after, has_cursor);
    if (outcome.has_failed)
        return failure(call, outcome);
    struct wasi_bucket_result page = outcome.result;
    return key_response(call, page, page.count ? face_text(call, last_key_of(page)) : NO_VALUE);
}

/* The next page from where the bucket's last listing ended. */
static struct outcome list_on(struct host_call *call, struct wasi_bucket *bucket)
{
    struct wasi_entry after = {buffer_bytes(&bucket->last_key)};
    struct outcome outcome = perform_on(call, bucket, WASI_BUCKET_LIST, &after, bucket->listed > 0);
    if (outcome.has_failed || outcome.result.count == 0)
        return outcome;
    struct bytes last = last_key_of(outcome.result);
    bucket->last_key.size = 0;
    bucket->listed += outcome.result.count;
    outcome.has_failed = !face_reserve(call, &bucket->last_key, last.size);
    buffer_append(&bucket->last_key, last.data, last.size);
    return outcome;
}

/* The first draft's cursor counts keys. One that this handle has just given costs nothing to follow. */
static struct component_value list_after_count(struct host_call *call, void *self,
                                               const struct component_value *arguments)
{
    struct wasi_bucket *bucket = self;
    uint64_t wanted = arguments[0].tag == TAG_SOME ? arguments[0].items[0].number : 0;
    if (wanted < bucket->listed)
        bucket->listed = 0;
    for (;;) {
        uint64_t skipped = wanted - bucket->listed;
        struct outcome outcome = list_on(call, bucket);
        struct wasi_bucket_result page = outcome.result;
        if (outcome.has_failed)
            return failure(call, outcome);
        if (page.has_more && skipped >= page.count)
            continue;
        page.entries += MIN(skipped, page.count);
        page.count -= MIN(skipped, page.count);
        return key_response(call, page, value_of_number(bucket->listed));
    }
}

/* ---- Atomics */

static struct component_value increment(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct wasi_entry entry = {bytes_of_value(arguments[0])};
    struct outcome outcome = perform(call, (struct wasi_bucket_operation){WASI_BUCKET_INCREMENT, wasi_bucket_name(self),
                                                                          &entry, 1, arguments[1].signed_number});
    return outcome.has_failed ? failure(call, outcome)
                              : face_ok(call, value_of_number((uint64_t)outcome.result.number));
}

/* What a key held when it was read. */
struct cas {
    struct bytes bucket;
    struct wasi_entry seen;
    uint8_t storage[];
};

static const struct resource_type cas_type = {.drop = budget_free};

static struct bytes keep(uint8_t **storage, struct bytes bytes)
{
    struct bytes kept = {*storage, bytes.size};
    if (bytes.size)
        *storage = mempcpy(*storage, bytes.data, bytes.size);
    return kept;
}

static struct component_value give_cas(struct host_call *call, struct bytes bucket, struct bytes key,
                                       struct wasi_entry seen)
{
    struct cas *cas = face_alloc(call, sizeof *cas + bucket.size + key.size + seen.value.size);
    if (!cas)
        return NO_VALUE;
    uint8_t *storage = cas->storage;
    cas->bucket = keep(&storage, bucket);
    cas->seen.key = keep(&storage, key);
    cas->seen.value = keep(&storage, seen.value);
    cas->seen.exists = seen.exists;
    return face_add(call, &cas_type, cas);
}

static struct component_value new_cas(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct wasi_entry entry = {bytes_of_value(arguments[0])};
    struct outcome outcome = perform_on(call, self, WASI_BUCKET_GET, &entry, 1);
    if (outcome.has_failed)
        return failure(call, outcome);
    return face_ok(call, give_cas(call, wasi_bucket_name(self), entry.key, outcome.result.entries[0]));
}

static struct component_value get_current(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct cas *cas = self;
    return face_ok(call, optional_value(call, cas->seen));
}

static struct component_value swap(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct cas *cas = self;
    const struct wasi_entry entries[] = {{cas->seen.key, bytes_of_value(arguments[0]), true}, cas->seen};
    struct outcome outcome = perform(call, (struct wasi_bucket_operation){WASI_BUCKET_SWAP, cas->bucket, entries, 2});
    if (outcome.has_failed)
        return host_case(call, TAG_ERR, host_case(call, CAS_STORE_ERROR, outcome.error));
    if (outcome.result.count == 0)
        return VALUE_OK;
    struct component_value latest = give_cas(call, cas->bucket, cas->seen.key, outcome.result.entries[0]);
    return host_case(call, TAG_ERR, host_case(call, CAS_FAILED, latest));
}

/* clang-format off */
#define DRAFT "@0.2.0-draft"
#define DRAFT2 "@0.2.0-draft2"

#define ON_BUCKET(...) METHOD(wasi_bucket_type, __VA_ARGS__)
#define GIVES(type) " -> result<" type ", error>"
#define USE_STORE(version) "use wasi:keyvalue/store" version ".{bucket, error};"

#define STORE(version, cursor, list) SMALL_INTERFACE("wasi:keyvalue/store" version, \
    "variant error { no-such-store, access-denied, other(string) }" \
    "record key-response { keys: list<string>, cursor: option<" cursor "> }" \
    "resource bucket;", \
    {"open", "func(identifier: string)" GIVES("bucket"), open_bucket}, \
    {"[method]bucket.get", "func(key: string)" GIVES("option<list<u8>>"), ON_BUCKET(use_key, WASI_BUCKET_GET)}, \
    {"[method]bucket.set", "func(key: string, value: list<u8>)" GIVES("_"), ON_BUCKET(use_key, WASI_BUCKET_SET)}, \
    {"[method]bucket.delete", "func(key: string)" GIVES("_"), ON_BUCKET(use_key, WASI_BUCKET_DELETE)}, \
    {"[method]bucket.exists", "func(key: string)" GIVES("bool"), ON_BUCKET(use_key, WASI_BUCKET_EXISTS)}, \
    {"[method]bucket.list-keys", "func(cursor: option<" cursor ">)" GIVES("key-response"), ON_BUCKET(list)})

#define BATCH(version) SMALL_INTERFACE("wasi:keyvalue/batch" version, USE_STORE(version), \
    {"get-many", "func(bucket: borrow<bucket>, keys: list<string>)" GIVES("list<option<tuple<string, list<u8>>>>"), \
     ON_BUCKET(use_keys, WASI_BUCKET_GET)}, \
    {"set-many", "func(bucket: borrow<bucket>, key-values: list<tuple<string, list<u8>>>)" GIVES("_"), \
     ON_BUCKET(use_keys, WASI_BUCKET_SET)}, \
    {"delete-many", "func(bucket: borrow<bucket>, keys: list<string>)" GIVES("_"), \
     ON_BUCKET(use_keys, WASI_BUCKET_DELETE)})

#define INCREMENT(number) \
    {"increment", "func(bucket: borrow<bucket>, key: string, delta: " number ")" GIVES(number), ON_BUCKET(increment)}
/* clang-format on */

const struct host_interface keyvalue_store_draft = STORE(DRAFT, "u64", list_after_count);
const struct host_interface keyvalue_batch_draft = BATCH(DRAFT);
const struct host_interface keyvalue_atomics_draft =
    SMALL_INTERFACE("wasi:keyvalue/atomics" DRAFT, USE_STORE(DRAFT), INCREMENT("u64"));

const struct host_interface keyvalue_store_draft2 = STORE(DRAFT2, "string", list_after_key);
const struct host_interface keyvalue_batch_draft2 = BATCH(DRAFT2);

static const struct interface_function atomic_functions_draft2[] = {
    INCREMENT("s64"),
    {"[static]cas.new", "func(bucket: borrow<bucket>, key: string)" GIVES("cas"), ON_BUCKET(new_cas)},
    {"[method]cas.current", "func()" GIVES("option<list<u8>>"), METHOD(cas_type, get_current)},
    {"swap", "func(cas: cas, value: list<u8>) -> result<_, cas-error>", CONSUMER(cas_type, swap)},
};

const struct host_interface keyvalue_atomics_draft2 =
    HOST_INTERFACE("wasi:keyvalue/atomics" DRAFT2,
                   USE_STORE(DRAFT2) "resource cas; variant cas-error { store-error(error), cas-failed(cas) }",
                   atomic_functions_draft2);
