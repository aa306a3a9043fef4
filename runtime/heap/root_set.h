/* Groups of roots outside the heap that change only while they are entered, such as the globals of an instance. A set
 * that is left alone goes idle, and young pauses then pass over it. All of this is for managed threads, and none of it
 * is a safepoint. */
#pragma once

#include "base/list.h"
#include "runtime/heap/object.h"

#include <stdatomic.h>

struct heap;
struct mutator;
struct root_set;

/* Give each root to `visit`. A slot may hold any gc_ref, must not move during the pause, and may come up twice. */
struct root_visitor {
    void (*visit)(struct root_visitor *visitor, gc_ref *slots, size_t count);
};

/* These run under the rules for heap hooks. While a set is not entered, `visit` may also run between pauses. */
struct root_set_kind {
    void (*visit)(struct root_set *set, struct root_visitor *visitor);
    /* What its owner holds outside the heap, for choosing the call to stop when memory runs out. May be NULL. */
    size_t (*footprint)(struct root_set *set);
};

/* The heap's own. */
struct root_set {
    const struct root_set_kind *kind;
    struct link link;               /* Among the active sets. */
    _Atomic uint32_t idle_number;   /* Its place among the idle sets, from 1, or 0 if it is active. */
    _Atomic uint32_t users;         /* Its holders, but for dormant mutators. */
    _Atomic uint32_t unused_pauses; /* Since it was last entered. */
};

/* Initialises all of `set`. Its roots may be written until the next safepoint. */
void root_set_add(struct heap *heap, struct root_set *set, const struct root_set_kind *kind);
void root_set_remove(struct heap *heap, struct root_set *set);

/* They bracket all writes to the set's roots. Reads need neither. The brackets need not nest.
 * The first set that a call enters counts as its own: it goes idle with the call, and adds to what the call holds. */
void root_set_enter(struct mutator *mutator, struct root_set *set);
void root_set_leave(struct mutator *mutator, struct root_set *set);

/* Lets anybody write to the set at any time, until root_set_release. */
void root_set_hold(struct heap *heap, struct root_set *set);
void root_set_release(struct root_set *set);
