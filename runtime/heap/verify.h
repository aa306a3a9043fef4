/* gc.verify: checking the heap's invariants by means of its own. */
#pragma once

#include "runtime/heap/heap.h"

enum verification {
    VERIFY_HEAP,  /* Roots, references, the slot map, cards and remembered sets. */
    VERIFY_MARKS, /* Those, and that a finished marking has missed nothing reachable. */
};

/* In a pause. Reports the first fault to the `corrupted` hook, and returns false if that returns. */
bool heap_verify(struct heap *heap, enum verification verification);
