/* Rows of text in aligned columns. */
#pragma once

#include "base/vector.h"

enum { TABLE_MOST_COLUMNS = 24, TABLE_GAP = 2 };

struct table {
    struct arena *arena;
    size_t columns;
    size_t widths[TABLE_MOST_COLUMNS];
    bool aligns_right[TABLE_MOST_COLUMNS];
    VECTOR(const char *) cells; /* Escaped. The headings come first. */
};

/* A heading that starts with '>' aligns its column to the right. For use under arena_run. */
struct table table_open(struct arena *arena, const char *const *headings, size_t count);
void table_add_row(struct table *table, const char *const *cells, size_t count);

#define TABLE_CELLS(...) (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__}))
#define TABLE_OPEN(arena, ...) table_open(arena, TABLE_CELLS(__VA_ARGS__))
#define TABLE_ROW(table, ...) table_add_row(table, TABLE_CELLS(__VA_ARGS__))

/* The row's first `columns` cells as one line. */
const char *table_format_row(const struct table *table, size_t row, size_t columns);
/* How many columns fit in `width`; at least one. */
size_t table_columns_within(const struct table *table, size_t width);

void table_print(const struct table *table);
/* For a last column of qualified names: on a terminal, those that would wrap lose their start. */
void table_print_fitted(struct table *table);
