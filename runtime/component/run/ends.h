/* Streams and futures, which are both conduits here.
 *
 * A conduit buffers nothing. The first end to read or write leaves its buffer pending, and the other copies from or to
 * that. The host's writer has a list for a buffer. The host's reader has none: it looks at what is pending. */
#pragma once

#include "runtime/component/run/task.h"

enum side { READER, WRITER };

/* A guest's includes one on its way in a value. */
enum holder { HELD_BY_NOBODY, HELD_BY_GUEST, HELD_BY_HOST };

/* The numbers are the ABI's. */
enum copy_result { COPY_COMPLETED, COPY_DROPPED, COPY_CANCELLED };

enum end_state { END_IDLE, END_COPYING, END_DONE };

struct conduit_end {
    struct waitable waitable;
    enum side side;
    enum holder holder;
    uint32_t instance; /* That has its handle, if any does. */
    enum end_state state;
    enum copy_result result; /* For its next event. */
    /* Its buffer, in items. The host's has no options. */
    const struct canon_options *options;
    uint8_t *memory;
    uint32_t length, progress;
    struct host_operation *watcher; /* May be NULL. */
};

struct conduit {
    struct conduit_end ends[2];
    struct conduit_end *pending;
    struct store *store; /* NULL once that has gone. */
    struct link link;
    const struct component_type *type;
    /* What the host has sent, which delays the end of the conduit if it closes its end meanwhile. */
    struct component_value sent;
    struct arena arena;
    bool is_wanted; /* The host's reader has found nothing. */
};

static inline enum handle_kind handle_kind_of(enum side side)
{
    return side == READER ? HANDLE_READABLE_END : HANDLE_WRITABLE_END;
}

static inline uint32_t end_remaining(const struct conduit_end *end)
{
    return end->length - end->progress;
}

/* NULL for lack of memory. */
struct conduit *conduit_new(struct store *store, const struct component_type *type, enum holder holder);
/* Whether nothing more can pass, as that side sees it. */
bool conduit_is_broken(const struct conduit *conduit, enum side side);
/* Wakes the operations that watch it. */
void conduit_stir(struct conduit *conduit);
/* Starts the copy that an end's buffer has been set up for. */
MUST_CHECK bool conduit_rendezvous(struct conduit *conduit, struct conduit_end *end);
/* So many items of the pending buffer have been copied. */
void conduit_advance_pending(struct conduit *conduit, uint32_t count);
/* Tells the pending end that its copy is over. */
void conduit_complete_pending(struct conduit *conduit, enum copy_result result);
/* Drops what the host has sent and nobody will read. */
void conduit_discard_sent(struct conduit *conduit);
/* May free the conduit. */
void conduit_release_end(struct conduit *conduit, enum side side);
/* Its store is going. Only the host's ends are left. */
void conduit_detach(struct conduit *conduit);

/* Returns the handle's index, or 0. */
uint32_t conduit_add_handle(struct conduit *conduit, enum side side, uint32_t instance);
/* Removes the handle of a readable end. */
struct conduit *conduit_lift(struct store *store, uint32_t instance, uint32_t index, const struct component_type *type);

/* The built-ins. Their results replace the first flat value. */
MUST_CHECK bool conduit_builtin_new(struct store *store, const struct canon *canon, uint64_t *flat);
MUST_CHECK bool conduit_builtin_copy(struct store *store, const struct canon *canon, uint64_t *flat);
MUST_CHECK bool conduit_builtin_cancel(struct store *store, const struct canon *canon, uint64_t *flat);
MUST_CHECK bool conduit_builtin_drop(struct store *store, const struct canon *canon, uint64_t *flat);
