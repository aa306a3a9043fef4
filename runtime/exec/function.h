/* Functions as objects. They live in static space, a funcref is the address of one, and every call goes through one:
 *
 *     TMP0 = the function; call [TMP0 + offsetof(struct function, entry)] */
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
