/* Recent events, kept encoded. */
#include "daemon/tenant/journal.h"

#include "base/memory.h"

#define JOURNAL_SIZE (64 * KIB)
/* Each event costs the loop, which all tenants share, a send for each follower. */
enum { MAX_FOLLOWERS = 64 };

struct entry {
    struct link link;
    size_t size;
    uint8_t encoded[];
};

void journal_init(struct journal *journal)
{
    list_init(&journal->entries);
    list_init(&journal->followers);
}

static void shrink(struct journal *journal, size_t size)
{
    LIST_EACH(oldest, &journal->entries, struct entry, link) {
        if (journal->size <= size)
            break;
        journal->size -= sizeof *oldest + oldest->size;
        list_remove(&oldest->link);
        free(oldest);
    }
}

void journal_free(struct journal *journal)
{
    assert(list_is_empty(&journal->followers));
    shrink(journal, 0);
}

void journal_add(struct journal *journal, const ProtobufCMessage *event)
{
    struct entry *entry = malloc(sizeof *entry + protobuf_c_message_get_packed_size(event));
    if (!entry)
        return;
    entry->size = protobuf_c_message_pack(event, entry->encoded);
    list_append(&journal->entries, &entry->link);
    journal->size += sizeof *entry + entry->size;
    LIST_EACH(reader, &journal->followers, struct journal_reader, link)
        reader->read(reader, (struct bytes){entry->encoded, entry->size});
    shrink(journal, JOURNAL_SIZE);
}

void journal_replay(const struct journal *journal, struct journal_reader *reader)
{
    LIST_EACH(entry, &journal->entries, struct entry, link)
        reader->read(reader, (struct bytes){entry->encoded, entry->size});
}

bool journal_follow(struct journal *journal, struct journal_reader *reader, struct fault *fault)
{
    if (journal->follower_count == MAX_FOLLOWERS)
        return fault_set(fault, FAULT_LIMIT, "%d calls follow this log already, which is the most that may",
                         MAX_FOLLOWERS);
    reader->followed = journal;
    journal->follower_count++;
    list_append(&journal->followers, &reader->link);
    return true;
}

void journal_unfollow(struct journal_reader *reader)
{
    list_remove(&reader->link);
    reader->followed->follower_count--;
}
