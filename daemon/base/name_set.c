/* An index whose items are only their names. */
#include "daemon/base/name_set.h"

#include <stdlib.h>

void name_set_add(struct name_set *set, const char *name)
{
    struct fault ignored;
    char *copy = index_reserve(&set->names, 1, &ignored) ? strdup(name) : NULL;
    if (copy)
        free(index_insert(&set->names, copy));
    else
        set->failed = true;
}

const char *name_set_join(const struct name_set *set, struct buffer *out)
{
    out->failed |= set->failed;
    INDEX_EACH(name, &set->names, char)
        buffer_printf(out, "%s%s", out->size ? " " : "", name);
    return out->size && !out->failed ? (const char *)out->data : "";
}

void name_set_free(struct name_set *set)
{
    INDEX_EACH(name, &set->names, char)
        free(name);
    index_free(&set->names);
    set->failed = false;
}
