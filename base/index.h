/* Items in order of name. Each item begins with its name, as an array of char. A zeroed index is empty.
 * Unlike a hash table's, its look-ups cannot be slowed by names chosen to collide. */
#pragma once

#include "base/fault.h"

struct index {
    void **items;
    size_t count, capacity;
};

void *index_find(const struct index *index, const char *name);
/* In `items`, of the first whose name sorts after this one. */
size_t index_position_after(const struct index *index, const char *name);
/* The item whose name sorts next after this one, of two indices, or NULL. `front` hides the same name in `back`. */
void *index_next_of_either(const struct index *front, const struct index *back, const char *name);
/* Makes room for `extra` more, so that inserting them cannot fail. */
MUST_CHECK bool index_reserve(struct index *index, size_t extra, struct fault *fault);
/* Returns the item of the same name that it replaces, if any. */
void *index_insert(struct index *index, void *item);
/* Returns the item, if there was one. */
void *index_remove(struct index *index, const char *name);
void index_free(struct index *index);

/* The index must not change meanwhile. */
#define INDEX_EACH(item, index, type)                                                                      \
    for (type * item, **item##_at = (type **)(index)->items;                                               \
         item##_at && item##_at < (type **)(index)->items + (index)->count && (item = *item##_at) != NULL; \
         item##_at++)
