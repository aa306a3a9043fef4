/* Functions as objects. They live in static space, and every call goes through one:
 *
 *     TMP0 = the function or closure; call [TMP0 + offsetof(struct function, entry)]
 *
 * In a sealed module a funcref is the address of the struct function itself. In a linked module it is the address of
 * a struct closure, whose entry is a stub that does
 *
 *     INSTANCE = [TMP0 + instance]; TMP0 = [TMP0 + function]; jump [TMP0 + entry]
 *
 * so a linked caller reloads INSTANCE after each call. It still calls its own functions directly. */
#pragma once

#include "runtime/heap/object.h"

#include <stdatomic.h>

enum tier { TIER_NONE, TIER_BASELINE, TIER_OPTIMIZED };

struct function {
    uint32_t shape; /* The object header: the shape of its type. */
    uint32_t index; /* In its module, imports first. */
    _Atomic(const void *) entry;
    struct module *module;
    const struct host_function *host; /* For an import that the host provides. Its entry leads to a bridge stub. */

    /* The compilers' own, and zero at first. */
    int32_t hotness;
    _Atomic uint8_t tier;    /* An enum tier: that of `code`. */
    _Atomic bool queued;     /* It has a job in the compile queue. */
    _Atomic uint16_t alarms; /* How often `hotness` has run out since that job was added. */
    struct profile *_Atomic profile;
    struct code *_Atomic baseline_code;
    struct code *_Atomic code; /* The best so far. */
    const struct shape_table *_Atomic shape_tables;
};

struct closure {
    uint32_t shape;
    uint32_t function; /* The address of a struct function. */
    const void *entry;
    struct instance *instance;
};

static_assert(offsetof(struct function, entry) == offsetof(struct closure, entry), "callers cannot tell them apart");
