#include "proto/buckets.h"

#include "base/utf8.h"
#include "proto/message.h"

static const struct {
    size_t fewest, most; /* Entries. */
    bool writes;
} verbs[] = {
    [BUCKET_VERB(GET)] = {0, BUCKET_MOST_ENTRIES},
    [BUCKET_VERB(EXISTS)] = {0, BUCKET_MOST_ENTRIES},
    [BUCKET_VERB(SET)] = {0, BUCKET_MOST_ENTRIES, true},
    [BUCKET_VERB(DELETE)] = {0, BUCKET_MOST_ENTRIES, true},
    [BUCKET_VERB(LIST)] = {0, 1},
    [BUCKET_VERB(INCREMENT)] = {1, 1, true},
    [BUCKET_VERB(SWAP)] = {2, 2, true},
    [BUCKET_VERB(LIST_BUCKETS)] = {0, 1},
};

State__BucketOperation *bucket_operation_new(struct arena *arena, State__BucketOperation__Verb verb,
                                             struct bytes bucket, size_t count)
{
    State__BucketOperation *operation = message_new(arena, &state__bucket_operation__descriptor);
    State__Entry **entries = operation ? ARENA_ARRAY(arena, State__Entry *, count + 1) : NULL;
    if (!entries)
        return NULL;
    operation->verb = verb;
    operation->bucket = field_of_bytes(bucket);
    operation->entries = entries;
    operation->n_entries = count;
    for (size_t i = 0; i < count; i++) {
        entries[i] = message_new(arena, &state__entry__descriptor);
        if (!entries[i])
            return NULL;
    }
    return operation;
}

bool bucket_check_count(size_t count, struct fault *fault)
{
    if (count <= BUCKET_MOST_ENTRIES)
        return true;
    return fault_set(fault, FAULT_LIMIT, "one operation takes at most %d keys, not %zu", BUCKET_MOST_ENTRIES, count);
}

static bool check_text(const char *what, ProtobufCBinaryData text, size_t longest, struct fault *fault)
{
    if (text.len > longest)
        return fault_set(fault, FAULT_ARGUMENT, "%s has at most %zu bytes, not %zu", what, longest, text.len);
    if (text.len && (memchr(text.data, 0, text.len) || !utf8_is_valid(bytes_of_field(text))))
        return fault_set(fault, FAULT_ARGUMENT, "%s is UTF-8 text without NUL", what);
    return true;
}

static bool check_entry(const State__Entry *entry, bool needs_key, struct fault *fault)
{
    if (needs_key && !entry->key.len)
        return fault_set(fault, FAULT_ARGUMENT, "a key may not be empty");
    if (entry->value.len > BUCKET_LARGEST_VALUE)
        return fault_set(fault, FAULT_LIMIT, "a value has at most %zu bytes, not %zu", BUCKET_LARGEST_VALUE,
                         entry->value.len);
    return check_text("a key", entry->key, BUCKET_LONGEST_KEY, fault);
}

bool bucket_operation_check(const State__BucketOperation *operation, struct fault *fault)
{
    size_t verb = operation->verb, count = operation->n_entries;
    if (!bucket_check_count(count, fault))
        return false;
    if (verb >= COUNT_OF(verbs) || count < verbs[verb].fewest || count > verbs[verb].most)
        return fault_set(fault, FAULT_INTERNAL, "the operation on a bucket is malformed");
    if (!check_text("a bucket's name", operation->bucket, BUCKET_LONGEST_NAME, fault) ||
        !check_text("a prefix", operation->prefix, BUCKET_LONGEST_KEY, fault))
        return false;
    bool is_listing = verb == BUCKET_VERB(LIST) || verb == BUCKET_VERB(LIST_BUCKETS);
    for (size_t i = 0; i < count; i++) {
        bool is_expectation = verb == BUCKET_VERB(SWAP) && i == 1;
        if (!check_entry(operation->entries[i], !is_listing && !is_expectation, fault))
            return false;
    }
    if (bucket_operation_size(operation) > BUCKET_LARGEST_OPERATION)
        return fault_set(fault, FAULT_LIMIT, "one operation takes at most %zu bytes of keys and values",
                         BUCKET_LARGEST_OPERATION);
    return true;
}

bool bucket_operation_writes(const State__BucketOperation *operation)
{
    return verbs[operation->verb].writes;
}

size_t bucket_operation_size(const State__BucketOperation *operation)
{
    size_t size = 0;
    for (size_t i = 0; i < operation->n_entries; i++)
        size += operation->entries[i]->key.len + operation->entries[i]->value.len;
    return size;
}
