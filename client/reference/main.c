/* Writes the reference parts of the manual from the tables of commands, flags and settings.
 * Usage: reference cli|settings markdown|man */
#include "client/vmctl/help.h"
#include "config/config.h"

#include <stdio.h>
#include <stdlib.h>

/* How one format marks up the parts that both have. */
struct format {
    const char *name;
    const char *section, *subsection; /* What precedes a heading. */
    const char *paragraph;
    const char *code_start, *code_end;
    void (*write_text)(const char *text);
    void (*start_list)(const char *const *headings);
    void (*write_item)(const char *const *headings, const char *const *cells);
};

struct page {
    struct arena arena;
    const struct format *format;
};

static void write_plain(const char *text)
{
    fputs(text, stdout);
}

static void start_table(const char *const *headings)
{
    putchar('\n');
    for (size_t i = 0; headings[i]; i++)
        printf("| %s ", headings[i]);
    puts("|");
    for (size_t i = 0; headings[i]; i++)
        fputs("|---", stdout);
    puts("|");
}

static void write_row(const char *const *headings, const char *const *cells)
{
    printf("| `%s` ", cells[0]);
    for (size_t i = 1; headings[i]; i++)
        printf("| %s ", cells[i]);
    puts("|");
}

static void write_roff(const char *text)
{
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        if (*text != '`')
            putchar(*text);
    }
}

static void start_tagged_list(const char *const *headings)
{
    (void)headings;
}

static void write_tagged_item(const char *const *headings, const char *const *cells)
{
    fputs(".TP\n\\fB", stdout);
    write_roff(cells[0]);
    fputs("\\fP\n", stdout);
    write_roff(cells[1]);
    for (size_t i = 2; headings[i]; i++) {
        printf(" %s: ", headings[i]);
        write_roff(cells[i]);
        putchar('.');
    }
    putchar('\n');
}

static const struct format formats[] = {
    {"markdown", "\n## ", "\n### ", "\n", "\n```sh\n", "```\n", write_plain, start_table, write_row},
    {"man", ".SH ", ".SS ", ".PP\n", ".PP\nExamples:\n.RS\n.EX\n", ".EE\n.RE\n", write_roff, start_tagged_list,
     write_tagged_item},
};

static void write_block(const struct page *page, const char *start, const char *text, const char *end)
{
    fputs(start, stdout);
    page->format->write_text(text);
    fputs(end, stdout);
}

static void write_flags(struct page *page, flag_set flags)
{
    static const char *const headings[] = {"Flag", "Meaning", NULL};
    page->format->start_list(headings);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const char *cells[] = {help_flag_usage(&page->arena, flag), help_flag_meaning(&page->arena, flag)};
        if (flag_set_has(flags, flag))
            page->format->write_item(headings, cells);
    }
}

static void write_command(struct page *page, const struct command *command)
{
    const struct format *format = page->format;
    write_block(page, format->subsection, command->name, "\n");
    write_block(page, format->paragraph, arena_format(&page->arena, "`%s`", help_synopsis(&page->arena, command)),
                "\n");
    write_block(page, format->paragraph, command->summary, "\n");
    if (command->details)
        write_block(page, "", command->details, "\n");
    if (command->flags)
        write_flags(page, command->flags);
    write_block(page, format->code_start, help_examples(&page->arena, command, ""), format->code_end);
}

static void write_cli(void *context)
{
    struct page *page = context;
    write_block(page, page->format->section, "Exit codes", "\n");
    write_block(page, page->format->paragraph, HELP_EXIT_CODES, "\n");
    write_block(page, page->format->section, "Flags of every command", "\n");
    write_flags(page, FLAGS_GLOBAL);
    write_block(page, page->format->section, "Commands", "\n");
    for (const struct command *command = command_rows; command->name; command++)
        write_command(page, command);
}

static void write_options(struct page *page, const char *title, const struct option_table *table)
{
    static const char *const headings[] = {"Key", "Meaning", "Default", "Takes", NULL};
    write_block(page, page->format->section, title, "\n");
    page->format->start_list(headings);
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
        struct option_text range = option_describe(row);
        const char *cells[] = {row->key, row->help, *row->default_text ? row->default_text : "empty", range.text};
        page->format->write_item(headings, cells);
    }
}

static void write_settings(void *page)
{
    write_options(page, "Settings of a tenant", &settings_table);
    write_options(page, "Options of the daemon", &config_options_table);
}

int main(int argc, char **argv)
{
    struct page page = {0};
    for (size_t i = 0; argc == 3 && i < COUNT_OF(formats); i++)
        if (strcmp(argv[2], formats[i].name) == 0)
            page.format = &formats[i];
    if (!page.format || !option_list_contains("cli,settings", argv[1])) {
        fputs("Usage: reference cli|settings markdown|man\n", stderr);
        return EXIT_CODE_USAGE;
    }
    struct fault fault;
    bool is_written = arena_run(&page.arena, strcmp(argv[1], "cli") == 0 ? write_cli : write_settings, &page, &fault);
    arena_close(&page.arena);
    return is_written && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
