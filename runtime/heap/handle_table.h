/* Slots for global and weak handles, which never move. A zeroed table is empty. */
#pragma once

#include "runtime/heap/heap.h"

enum { HANDLE_CHUNK_LIMIT = 24 };

struct handle_table {
    gc_ref *chunks[HANDLE_CHUNK_LIMIT];
    uint32_t chunk_count;
    uint32_t first_free; /* A slot's number plus 1, or 0. */
};

/* Free slots come up too, and look like i31 values. */
void handle_table_visit(const struct handle_table *table, struct root_visitor *visitor);
void handle_table_free(struct handle_table *table);
