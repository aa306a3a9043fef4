/* A sorted set of strings. Running out of memory sets `failed`, so one check at the end is enough. A zeroed set is
 * empty. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"

struct name_set {
    struct index names;
    bool failed;
};

/* Copies the name. */
void name_set_add(struct name_set *set, const char *name);
/* Appends the names with spaces between them, and returns the buffer's text, which is empty if it has failed. */
const char *name_set_join(const struct name_set *set, struct buffer *out);
void name_set_free(struct name_set *set);

static inline bool name_set_has(const struct name_set *set, const char *name)
{
    return index_find(&set->names, name) != NULL;
}
