/* Completes commands, flags and settings from their tables, and names from the daemon. */
#include "client/vmctl/completion.h"

#include "client/vmctl/arguments.h"
#include "client/vmctl/names.h"
#include "config/settings.h"

#include <stdio.h>

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_vmctl() {\n"
             "    local line=${COMP_LINE:0:COMP_POINT} words\n"
             "    read -ra words <<< \"$line\"\n"
             "    [[ $line != *' ' ]] || words+=('')\n"
             "    mapfile -t COMPREPLY < <(vmctl " COMPLETION_REQUEST " \"${words[@]:1}\" 2> /dev/null)\n"
             "    [[ ${words[-1]} != *=* ]] || COMPREPLY=(\"${COMPREPLY[@]##*=}\")\n"
             "    [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace\n"
             "}\n"
             "complete -o default -F _vmctl vmctl\n"},
    {"zsh", "#compdef vmctl\n"
            "_vmctl() {\n"
            "    local -a offers=(${(f)\"$(vmctl " COMPLETION_REQUEST " \"${(@)words[2,CURRENT]}\" 2> /dev/null)\"})\n"
            "    (( $#offers )) || { _files; return }\n"
            "    compadd -S '' -- ${(M)offers:#*=}\n"
            "    compadd -- ${offers:#*=}\n"
            "}\n"
            "if [[ $funcstack[1] == _vmctl ]]; then _vmctl; else compdef _vmctl vmctl; fi\n"},
    {"fish", "function __vmctl_offers\n"
             "    set -l current (commandline -ct)\n"
             "    vmctl " COMPLETION_REQUEST " (commandline -opc)[2..] \"$current\" 2> /dev/null | string match -e ''\n"
             "end\n"
             "complete -c vmctl -f -n '__vmctl_offers > /dev/null' -a '(__vmctl_offers)'\n"},
};

void command_completion(struct cli *cli)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (strcmp(scripts[i].shell, cli_operand(cli, 0)) == 0) {
            fputs(scripts[i].script, stdout);
            return;
        }
    }
    cli_fail_usage(cli, "expected bash, zsh or fish, not \"%s\"", cli_operand(cli, 0));
}

static void offer(const char *typed, const char *candidate)
{
    if (strncmp(candidate, typed, strlen(typed)) == 0)
        puts(candidate);
}

static void offer_each(struct cli *cli, const char *typed, const char *prefix, const char *list)
{
    for (struct bytes item; option_list_next(&list, &item);)
        offer(typed, arena_format(&cli->arena, "%s%.*s", prefix, (int)item.size, (const char *)item.data));
}

static void offer_settings(struct cli *cli, const char *typed, bool with_values)
{
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++) {
        const char *key = arena_format(&cli->arena, "%s%s", row->key, with_values ? "=" : "");
        if (!strchr(typed, '='))
            offer(typed, key);
        else if (row->choices || row->type == OPTION_FLAG)
            offer_each(cli, typed, key, row->choices ? row->choices : "true,false");
    }
}

static void offer_names(struct cli *cli, const char *typed, const char *kind)
{
    word_list names = names_list(cli, kind);
    VECTOR_EACH(name, &names)
        offer(typed, *name);
}

static void offer_value(struct cli *cli, const char *typed, enum flag flag)
{
    if (flag == FLAG_SET || flag == FLAG_UNSET)
        offer_settings(cli, typed, flag == FLAG_SET);
    else if (flag == FLAG_OUTPUT)
        offer_each(cli, typed, "", "text,json");
    else if (flag == FLAG_TENANT || flag == FLAG_MODULE || flag == FLAG_INSTANCE)
        offer_names(cli, typed, flag_rows[flag].name);
}

static void offer_flags(struct cli *cli, const char *typed)
{
    const struct command *command = arguments_find_command(&cli->operands);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag_set_has(FLAGS_GLOBAL | (command ? command->flags : 0), flag))
            offer(typed, arena_format(&cli->arena, "--%s", flag_rows[flag].name));
}

static void offer_commands(struct cli *cli, const char *typed)
{
    const char *previous = "";
    for (const struct command *command = command_rows; command->name; command++) {
        const char *first = arena_format(&cli->arena, "%.*s", (int)strcspn(command->name, " "), command->name);
        if (cli->operands.count == 0 && strcmp(first, previous) != 0)
            offer(typed, first);
        else if (cli->operands.count == 1 && command_is_in_group(command, cli_operand(cli, 0)))
            offer(typed, command->name + strlen(first) + 1);
        previous = first;
    }
}

/* The word that help shows for an operand, such as MODULE. */
static const char *placeholder_of(struct cli *cli, const struct command *command, uint32_t index)
{
    char *rest = arena_format(&cli->arena, "%s", command->operands);
    const char *word = strtok_r(rest, " []", &rest);
    for (; word && index; index--)
        word = strtok_r(NULL, " []", &rest);
    return word ? word : "";
}

/* What the next operand names, if that is something that exists already. */
static const char *kind_of_operand(struct cli *cli, const struct command *command)
{
    const char *verb = strchr(command->name, ' ');
    const char *placeholder = placeholder_of(cli, command, cli->operands.count - (verb ? 2 : 1));
    if (cli_flag(cli, FLAG_INSTANCE) && !cli_flag(cli, FLAG_CREATE))
        return "";
    if (command_is_in_group(command, "env") && strcmp(placeholder, "KEY") == 0)
        return "variable";
    if (!verb || strcmp(placeholder, "NAME") != 0)
        return placeholder;
    return strcmp(verb, " create") == 0 || strcmp(verb, " import") == 0 ? "" : cli_operand(cli, 0);
}

void completion_offer(struct cli *cli, char **words)
{
    enum flag awaiting_value = FLAG_COUNT;
    bool is_help = false;
    for (; words[0] && words[1]; words++) {
        if (strcmp(*words, "--") == 0)
            return;
        enum flag flag = arguments_find_flag(*words);
        char *value = flag != FLAG_COUNT ? arguments_attached_value(*words) : NULL;
        if (flag == FLAG_COUNT && awaiting_value != FLAG_COUNT)
            VECTOR_PUSH(&cli->arena, &cli->flags[awaiting_value], *words);
        else if (flag == FLAG_COUNT && !cli->operands.count && strcmp(*words, "help") == 0)
            is_help = true;
        else if (flag == FLAG_COUNT)
            VECTOR_PUSH(&cli->arena, &cli->operands, *words);
        else if (value || !flag_rows[flag].value_name)
            VECTOR_PUSH(&cli->arena, &cli->flags[flag], value ? value : "");
        awaiting_value = flag != FLAG_COUNT && flag_rows[flag].value_name && !value ? flag : FLAG_COUNT;
    }
    const char *typed = *words ? *words : "";
    const struct command *command = arguments_find_command(&cli->operands);
    if (awaiting_value != FLAG_COUNT)
        offer_value(cli, typed, awaiting_value);
    else if (typed[0] == '-')
        offer_flags(cli, typed);
    else if (command && !is_help)
        offer_names(cli, typed, kind_of_operand(cli, command));
    else
        offer_commands(cli, typed);
}
