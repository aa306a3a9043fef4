/* Lays out tables. */
#include "client/vmctl/output/table.h"

#include "client/vmctl/output/text.h"

#include <unistd.h>

/* A cell wider than this pushes the rest of its own row along, and leaves the other rows alone. */
enum { WIDEST_COLUMN = 64, SHORTEST_NAME = 12 };

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t characters_in(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

/* Frees the buffer. */
static const char *move_to_arena(struct arena *arena, struct buffer *buffer)
{
    const char *text = arena_format(arena, "%.*s", (int)buffer->size, buffer->size ? (const char *)buffer->data : "");
    buffer_free(buffer);
    return text;
}

static void add_cell(struct table *table, size_t column, const char *text)
{
    struct buffer escaped = {0};
    escape_text(&escaped, bytes_of_string(text), "");
    const char *cell = move_to_arena(table->arena, &escaped);
    VECTOR_PUSH(table->arena, &table->cells, cell);
    table->widths[column] = MAX(table->widths[column], MIN(characters_in(cell), WIDEST_COLUMN));
}

struct table table_open(struct arena *arena, const char *const *headings, size_t count)
{
    assert(count > 0 && count <= TABLE_MOST_COLUMNS);
    struct table table = {.arena = arena, .columns = count};
    for (size_t i = 0; i < count; i++) {
        table.aligns_right[i] = headings[i][0] == '>';
        add_cell(&table, i, headings[i] + table.aligns_right[i]);
    }
    return table;
}

void table_add_row(struct table *table, const char *const *cells, size_t count)
{
    assert(count == table->columns);
    for (size_t i = 0; i < count; i++)
        add_cell(table, i, *cells[i] ? cells[i] : "-");
}

/* Counting the headings. */
static size_t row_count(const struct table *table)
{
    return table->cells.count / table->columns;
}

const char *table_format_row(const struct table *table, size_t row, size_t columns)
{
    struct buffer line = {0};
    size_t owed = 0; /* Spaces are written only once something follows them. */
    for (size_t i = 0; i < columns; i++) {
        const char *cell = table->cells.items[row * table->columns + i];
        size_t padding = table->widths[i] - MIN(characters_in(cell), table->widths[i]);
        buffer_printf(&line, "%*s%s", (int)(owed + (table->aligns_right[i] ? padding : 0)), "", cell);
        owed = TABLE_GAP + (table->aligns_right[i] ? 0 : padding);
    }
    return move_to_arena(table->arena, &line);
}

size_t table_columns_within(const struct table *table, size_t width)
{
    size_t columns = 1;
    for (size_t used = table->widths[0]; columns < table->columns; columns++)
        if ((used += TABLE_GAP + table->widths[columns]) > width)
            break;
    return columns;
}

void table_print(const struct table *table)
{
    for (size_t row = 0; row < row_count(table); row++)
        puts(table_format_row(table, row, table->columns));
}

static const char *end_of(struct arena *arena, const char *name, size_t room)
{
    size_t characters = characters_in(name);
    if (characters <= room)
        return name;
    for (size_t dropped = characters - (room - strlen("...")); dropped > 0;)
        dropped -= starts_character(*++name);
    return arena_format(arena, "...%s", name);
}

void table_print_fitted(struct table *table)
{
    size_t used = 0, last = table->columns - 1;
    for (size_t i = 0; i < last; i++)
        used += table->widths[i] + TABLE_GAP;
    size_t room = isatty(STDOUT_FILENO) ? MAX(text_width(), used + SHORTEST_NAME) - used : SIZE_MAX;
    for (size_t i = last; i < table->cells.count; i += table->columns)
        table->cells.items[i] = end_of(table->arena, table->cells.items[i], room);
    table_print(table);
}
