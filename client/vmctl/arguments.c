/* Reads the command line by the tables of commands and flags. */
#include "client/vmctl/arguments.h"

#include "config/address.h"
#include "config/spelling.h"

#include <stdlib.h>

/* "-" names stdin, and "-1" and "-inf" are arguments of a function. */
static bool looks_like_flag(const char *word)
{
    char *end;
    (void)strtod(word, &end);
    return word[0] == '-' && word[1] && end == word;
}

enum flag arguments_find_flag(const char *word)
{
    if (!looks_like_flag(word))
        return FLAG_COUNT;
    struct bytes name = {(const uint8_t *)word + 2, strcspn(word + 2, "=")};
    enum flag flag = 0;
    while (flag < FLAG_COUNT && !(word[1] == '-' ? bytes_equal(name, bytes_of_string(flag_rows[flag].name))
                                                 : word[1] == flag_rows[flag].letter))
        flag++;
    return flag;
}

char *arguments_attached_value(char *word)
{
    char *equals = strchr(word, '=');
    if (word[1] == '-')
        return equals ? equals + 1 : NULL;
    return word[2] ? word + 2 + (word[2] == '=') : NULL;
}

static const char *describe_unknown_flag(struct cli *cli, const char *word)
{
    struct spelling spelling = {.word = word + strspn(word, "-")};
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        spelling_offer(&spelling, flag_rows[flag].name);
    cli->command = arguments_find_command(&cli->operands);
    if (cli->command && strstr(cli->command->operands, "--"))
        return arena_format(&cli->arena, "unknown flag %s; the guest's own flags go after \"--\"", word);
    if (spelling_is_close(&spelling))
        return arena_format(&cli->arena, "unknown flag %s; did you mean --%s?", word, spelling.nearest);
    return arena_format(&cli->arena, "unknown flag %s", word);
}

/* Returns how many words the flag takes up. Keeps the first mistake for later, since --output may yet follow. */
static int read_flag(struct cli *cli, char **words, const char **mistake)
{
    char *word = words[0];
    enum flag flag = arguments_find_flag(word);
    if (flag == FLAG_COUNT) {
        *mistake = *mistake ? *mistake : describe_unknown_flag(cli, word);
        return 1;
    }
    const struct flag_row *row = &flag_rows[flag];
    char *attached = arguments_attached_value(word);
    if (attached && !row->value_name && !*mistake)
        *mistake = arena_format(&cli->arena, "%s: --%s takes no value", word, row->name);
    bool takes_next = row->value_name && !attached;
    if (takes_next && !words[1]) {
        *mistake = *mistake ? *mistake : arena_format(&cli->arena, "--%s lacks its %s", row->name, row->value_name);
        return 1;
    }
    VECTOR_PUSH(&cli->arena, &cli->flags[flag], takes_next ? words[1] : attached ? attached : "");
    return 1 + takes_next;
}

static void check_flags(struct cli *cli, const char *mistake)
{
    const char *format = cli_flag(cli, FLAG_OUTPUT), *address = cli_flag(cli, FLAG_ADDR);
    cli->wants_json = format && strcmp(format, "json") == 0;
    if (mistake)
        cli_fail_usage(cli, "%s", mistake);
    if (format && !cli->wants_json && strcmp(format, "text") != 0)
        cli_fail_usage(cli, "--output: expected text or json, not \"%s\"", format);
    if (cli_flag(cli, FLAG_TLS) && cli_flag(cli, FLAG_PLAINTEXT))
        cli_fail_usage(cli, "give --tls or --plaintext, not both");
    /* An unset shell variable must not turn a command on another tenant or daemon. */
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag != FLAG_NOTE && flag_rows[flag].value_name && cli_flag(cli, flag) && !*cli_flag(cli, flag))
            cli_fail_usage(cli, "--%s: the %s is empty", flag_rows[flag].name, flag_rows[flag].value_name);
    struct fault fault;
    if (cli->flags[FLAG_ADDR].count && !address_parse(address, &(struct address){0}, &fault))
        cli_fail_usage(cli, "--addr: %s", fault.message);
    cli->timeout_ms = cli_milliseconds(cli, FLAG_TIMEOUT, 0);
}

void arguments_read(struct cli *cli, char **words)
{
    const char *mistake = NULL;
    while (*words && strcmp(*words, "--") != 0) {
        if (looks_like_flag(*words))
            words += read_flag(cli, words, &mistake);
        else
            VECTOR_PUSH(&cli->arena, &cli->operands, *words++);
    }
    while (*words && *++words)
        VECTOR_PUSH(&cli->arena, &cli->trailing, *words);
    check_flags(cli, mistake);
}

static bool is_named_by(const struct command *command, const word_list *operands)
{
    const char *space = strchr(command->name, ' ');
    if (!space)
        return operands->count >= 1 && strcmp(command->name, operands->items[0]) == 0;
    return operands->count >= 2 && command_is_in_group(command, operands->items[0]) &&
           strcmp(space + 1, operands->items[1]) == 0;
}

const struct command *arguments_find_command(const word_list *operands)
{
    for (const struct command *command = command_rows; command->name; command++)
        if (is_named_by(command, operands))
            return command;
    return NULL;
}

void arguments_fail_on_command(struct cli *cli)
{
    const char *word = cli_operand(cli, 0), *verbs = "";
    struct spelling spelling = {.word = word};
    for (const struct command *command = command_rows; command->name; command++) {
        spelling_offer(&spelling, arena_format(&cli->arena, "%.*s", (int)strcspn(command->name, " "), command->name));
        if (command_is_in_group(command, word))
            verbs = arena_format(&cli->arena, "%s%s%s", verbs, *verbs ? ", " : "", command->name + strlen(word) + 1);
    }
    if (*verbs)
        cli_fail_usage(cli, "%s must be followed by one of: %s", word, verbs);
    if (spelling_is_close(&spelling))
        cli_fail_usage(cli, "unknown command \"%s\"; did you mean %s?", word, spelling.nearest);
    cli_fail_usage(cli, "unknown command \"%s\"", word);
}

void arguments_choose_command(struct cli *cli)
{
    const struct command *command = cli->command = arguments_find_command(&cli->operands);
    if (!command)
        arguments_fail_on_command(cli);
    if (!strstr(command->operands, "--"))
        VECTOR_EACH(word, &cli->trailing)
            VECTOR_PUSH(&cli->arena, &cli->operands, *word);
    uint32_t name_words = strchr(command->name, ' ') ? 2 : 1;
    cli->operands.count -= name_words;
    memmove(cli->operands.items, cli->operands.items + name_words, cli->operands.count * sizeof(char *));

    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (cli->flags[flag].count && !flag_set_has(command->flags | FLAGS_GLOBAL, flag))
            cli_fail_usage(cli, "%s takes no --%s", command->name, flag_rows[flag].name);
    if (cli->operands.count < command->fewest)
        cli_fail_usage(cli, "expected: vmctl %s %s", command->name, command->operands);
    if (cli->operands.count > command->most)
        cli_fail_usage(cli, "%s: unexpected \"%s\"", command->name, cli_operand(cli, command->most));
}

char *arguments_split_pair(struct cli *cli, const char *pair, char **value)
{
    char *key = arena_format(&cli->arena, "%s", pair);
    *value = key;
    return strsep(value, "=");
}
