/* help, and --help. */
#include "client/vmctl/help.h"

#include "client/vmctl/arguments.h"
#include "client/vmctl/output/text.h"
#include "config/settings.h"

enum { COMMAND_COLUMN = 19, FLAG_COLUMN = 27, SETTING_COLUMN = 21 };

const char *help_flag_usage(struct arena *arena, enum flag flag)
{
    const struct flag_row *row = &flag_rows[flag];
    return arena_format(arena, "%s--%s%s%s", row->letter ? arena_format(arena, "-%c, ", row->letter) : "", row->name,
                        row->value_name ? " " : "", row->value_name ? row->value_name : "");
}

const char *help_flag_meaning(struct arena *arena, enum flag flag)
{
    const struct flag_row *row = &flag_rows[flag];
    return row->variable ? arena_format(arena, "%s Also %s.", row->help, row->variable) : row->help;
}

const char *help_synopsis(struct arena *arena, const struct command *command)
{
    return arena_format(arena, "vmctl %s%s%s%s", command->name, command->flags ? " [FLAG]..." : "",
                        *command->operands ? " " : "", command->operands);
}

const char *help_examples(struct arena *arena, const struct command *command, const char *prefix)
{
    char *all = "", *rest = arena_format(arena, "%s", command->examples);
    while (rest)
        all = arena_format(arena, "%s%s%s\n", all, prefix, strsep(&rest, "\n"));
    return all;
}

static void print_entry(const char *term, int column, const char *meaning)
{
    printf("  %-*s ", column - 3, term);
    text_print_wrapped(meaning, column);
}

static void print_flags(struct cli *cli, flag_set flags)
{
    puts("\nFlags:");
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag_set_has(flags, flag))
            print_entry(help_flag_usage(&cli->arena, flag), FLAG_COLUMN, help_flag_meaning(&cli->arena, flag));
}

static void print_overview(struct cli *cli)
{
    puts("vmctl " HELP_SUMMARY ".\n\nUsage: vmctl [FLAG]... COMMAND\n\nCommands:");
    for (const struct command *command = command_rows; command->name; command++)
        print_entry(command->name, COMMAND_COLUMN, command->summary);
    print_flags(cli, FLAGS_GLOBAL);
    puts("\nExamples:\n"
         "  vmctl run hello.wasm\n"
         "  vmctl tenant create acme --set memory=1GiB\n"
         "  vmctl -t acme compile rules.wasm\n"
         "  vmctl -t acme exec rules add 2 3\n");
    text_print_wrapped(HELP_EXIT_CODES " `vmctl help COMMAND` explains a command.", 0);
}

static void print_command(struct cli *cli, const struct command *command)
{
    printf("Usage: %s\n\n", help_synopsis(&cli->arena, command));
    text_print_wrapped(arena_format(&cli->arena, "%s %s", command->summary, command->details ? command->details : ""),
                       0);
    if (command->flags)
        print_flags(cli, command->flags);
    printf("\nExamples:\n%s", help_examples(&cli->arena, command, "  "));
}

static bool print_group(const char *group)
{
    bool exists = false;
    for (const struct command *command = command_rows; command->name; command++) {
        if (!command_is_in_group(command, group))
            continue;
        if (!exists)
            puts("Commands:");
        print_entry(command->name, COMMAND_COLUMN, command->summary);
        exists = true;
    }
    return exists;
}

static void print_settings(struct cli *cli)
{
    puts("Settings of a tenant, for --set KEY=VALUE:");
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++)
        print_entry(row->key, SETTING_COLUMN,
                    arena_format(&cli->arena, "%s Takes %s. Default: %s.", row->help, option_describe(row).text,
                                 *row->default_text ? row->default_text : "empty"));
}

void command_help(struct cli *cli)
{
    const struct command *command = arguments_find_command(&cli->operands);
    cli->command = NULL;
    if (command)
        print_command(cli, command);
    else if (cli->operands.count == 0)
        print_overview(cli);
    else if (strcmp(cli_operand(cli, 0), "settings") == 0)
        print_settings(cli);
    else if (!print_group(cli_operand(cli, 0)))
        arguments_fail_on_command(cli);
}
