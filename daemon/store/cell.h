/* Values on their way into a statement, and rows on their way out. */
#pragma once

#include "base/fault.h"

struct database_row;

/* A value for a `?`. Text and bytes are not copied. */
struct cell {
    enum { CELL_END, CELL_NUMBER, CELL_TEXT, CELL_BYTES } kind;
    int64_t number;
    struct bytes bytes;
};

#define NUMBER(value) ((struct cell){CELL_NUMBER, .number = (value)})
#define TEXT(value) ((struct cell){CELL_TEXT, .bytes = bytes_of_string(value)})
#define BYTES(value) ((struct cell){CELL_BYTES, .bytes = (value)})
#define CELLS(...) ((const struct cell[]){__VA_ARGS__, {CELL_END}})

typedef bool database_visitor(const struct database_row *row, void *context, struct fault *fault);
