/* A tenant's recent events, encoded and in bounded memory, and the followers who get each new one. */
#pragma once

#include "base/fault.h"
#include "base/list.h"

#include <protobuf-c/protobuf-c.h>

struct journal {
    struct link entries, followers;
    size_t size, follower_count;
};

struct journal_reader {
    void (*read)(struct journal_reader *reader, struct bytes event);
    struct journal *followed;
    struct link link;
};

void journal_init(struct journal *journal);
/* It has no followers left. */
void journal_free(struct journal *journal);
void journal_add(struct journal *journal, const ProtobufCMessage *event);

/* Gives the reader all that is kept, oldest first. */
void journal_replay(const struct journal *journal, struct journal_reader *reader);
MUST_CHECK bool journal_follow(struct journal *journal, struct journal_reader *reader, struct fault *fault);
void journal_unfollow(struct journal_reader *reader);
