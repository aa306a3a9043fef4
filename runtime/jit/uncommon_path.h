/* Uncommon paths: those that the profile had all but never seen. Where HotSpot would trap and deoptimise, optimised
 * code runs the path and counts it. If it does so often enough to cost time, the functions concerned go back to
 * baseline code at their next call, add to their profiles, and are optimised again. */
#pragma once

#include "runtime/jit/emitter.h"

/* In static space, one for each piece of code that has such paths. */
struct uncommon_path_counter {
    int32_t countdown;
    _Atomic int64_t rewound_at;
    const struct code *code;
};

/* For the start of such a path, which the branch at emitter->position leads to. Changes only the temporaries, is no
 * safepoint and needs no frame. */
void emit_uncommon_path(struct emitter *emitter);

/* Whether the function may still be optimised anew. If not, emit_uncommon_path has no use. */
bool uncommon_paths_are_counted(const struct emitter *emitter);

/* A countdown has run out in the body with this `inlining`. */
void uncommon_path_alarm(struct uncommon_path_counter *watch, uint32_t inlining);
