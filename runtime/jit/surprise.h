/* Optimised code is built for what its profile has seen, and programs change their ways. So it counts how often it
 * takes a way that the profile called all but impossible. If that is often enough to cost time, the functions concerned
 * go back to baseline code, add to their profiles, and are optimised again. */
#pragma once

#include "runtime/jit/emitter.h"

/* In static space, one for each piece of code that can be surprised. */
struct surprise_watch {
    int32_t countdown;
    _Atomic int64_t rewound_at;
    const struct code *code;
};

/* For the start of such a way, which the branch at emitter->position leads to. Changes only the temporaries, is no
 * safepoint and needs no frame. */
void emit_surprise(struct emitter *emitter);

/* Whether the function may still be optimised anew. If not, emit_surprise has no use. */
bool surprise_is_watched(const struct emitter *emitter);

/* A countdown has run out in the body with this `inlining`. */
void surprise_alarm(struct surprise_watch *watch, uint32_t inlining);
