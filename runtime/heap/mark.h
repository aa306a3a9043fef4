/* Snapshot-at-the-beginning (SATB) marking: of what was reachable at one moment. Objects that lie above their region's
 * top at mark start (TAMS) came later, and count as alive. Concurrent cycles and full collections both use it. Needs
 * the background lock, unless noted. */
#pragma once

#include "runtime/heap/mark_overflow.h"
#include "runtime/heap/region.h"
#include "runtime/heap/static_pages.h"
#include "runtime/heap/weak.h"

struct marker {
    struct word_list stack;
    struct mark_overflow overflow;
    struct word_list satb_queue; /* What the barriers have logged. Under the heap's lock. */
    _Atomic size_t backlog;      /* Its length. */
    gc_ref weak_objects;         /* Those met so far whose referents were not marked yet. */
    bool notes_static_pages;     /* For retirements. */
    uint32_t tams[REGION_LIMIT]; /* 0 for a region with nothing from the snapshot. */
    uint64_t static_pages[STATIC_PAGE_LIMIT / 64];
};

/* In a pause: takes the snapshot of all regions in use. */
void marker_start(struct heap *heap);
/* In the same pause. The idle root sets are left to marker_step. */
void marker_scan_active_roots(struct heap *heap);
/* Greys what one set points to, and returns the work done. */
size_t marker_scan_root_set(struct heap *heap, struct root_set *set);
/* In a pause: scans all that is grey, and returns the bytes marked since the snapshot. */
size_t marker_complete(struct heap *heap);
/* Scans about `bytes` of objects and returns how many it did, which is 0 only if nothing is left. */
size_t marker_step(struct heap *heap, size_t bytes);
/* In a pause, when nothing is left: clears the weak handles to what has died. */
void marker_finish(struct heap *heap);
/* After that, and before any mark is dropped: the same for up to `most` of `weak_objects`. Returns how many it did. */
size_t marker_clear_weak_objects(struct heap *heap, size_t most);
/* Drops the marks of one region, or all of the marker's state. */
void marker_forget_region(struct heap *heap, struct region *region);
void marker_reset(struct heap *heap);

/* A survivor_function, for when marking has finished. */
gc_ref marker_survivor(struct heap *heap, gc_ref ref);

/* From a managed thread, without the lock: whether an object is in the snapshot and has no mark, as far as it can see.
 */
bool marker_may_lack(const struct heap *heap, uint32_t address);
/* From a managed thread or a pause: empties a mutator's queue into the marker's. */
void marker_take_satb(struct heap *heap, struct barrier_queue *queue);
