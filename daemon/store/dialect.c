/* Respells placeholders, the types of columns, and the two ways to begin a transaction. */
#include "daemon/store/dialect.h"

#include <ctype.h>
#include <stdlib.h>

struct spelling {
    const char *sqlite, *postgres;
};

/* A reader sees one moment. A writer locks what it will change, and must then see what the last holder left. */
static const struct spelling statements[] = {
    {"BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"},
    {"BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED"},
};

/* Text is ordered by its bytes, whatever the database's locale. */
static const struct spelling types[] = {{"INTEGER", "bigint"}, {"BLOB", "bytea"}, {"TEXT", "text COLLATE \"C\""}};

static void respell(struct bytes text, const struct spelling *table, size_t count, struct buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        if (bytes_equal(text, bytes_of_string(table[i].sqlite))) {
            text = bytes_of_string(table[i].postgres);
            break;
        }
    }
    buffer_append(out, text.data, text.size);
}

/* Of a word, of a quoted string, or else of one character. */
static size_t token_size(const char *sql)
{
    size_t size = 0;
    while (isalnum((unsigned char)sql[size]) || sql[size] == '_')
        size++;
    const char *quote = *sql == '\'' ? strchr(sql + 1, '\'') : NULL;
    return quote ? (size_t)(quote + 1 - sql) : MAX(size, 1);
}

/* A bare `?` has the number after the highest so far. Returns what follows the placeholder. */
static const char *put_placeholder(const char *sql, long *highest, struct buffer *out)
{
    char *rest = (char *)sql + 1;
    long number = isdigit((unsigned char)*rest) ? strtol(rest, &rest, 10) : *highest + 1;
    *highest = MAX(*highest, number);
    buffer_printf(out, "$%ld", number);
    return rest;
}

static void put_tokens(const char *sql, struct buffer *out)
{
    for (long highest = 0; *sql;) {
        if (*sql == '?') {
            sql = put_placeholder(sql, &highest, out);
        } else {
            size_t size = token_size(sql);
            respell((struct bytes){(const uint8_t *)sql, size}, types, COUNT_OF(types), out);
            sql += size;
        }
    }
}

void dialect_translate(const char *sql, struct buffer *out)
{
    if (strncmp(sql, "BEGIN", strlen("BEGIN")) == 0)
        respell(bytes_of_string(sql), statements, COUNT_OF(statements), out);
    else
        put_tokens(sql, out);
    buffer_append_byte(out, 0);
}
