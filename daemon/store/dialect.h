/* The store's SQL is written once, in the part of SQLite's dialect that differs from PostgreSQL's only in spelling. */
#pragma once

#include "base/buffer.h"

/* Appends PostgreSQL's spelling of any number of statements, and a NUL. */
void dialect_translate(const char *sql, struct buffer *out);
