/* Checks --set before anything is sent or started. */
#include "client/vmctl/settings.h"

#include "client/vmctl/arguments.h"
#include "config/settings.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

static char *absolute_paths(struct cli *cli, const char *list)
{
    char folder[PATH_MAX], *joined = "";
    if (!getcwd(folder, sizeof folder))
        cli_fail(cli, "cannot find the current folder: %s", strerror(errno));
    for (struct bytes path; option_list_next(&list, &path);) {
        bool is_relative = path.data[0] != '/';
        joined = arena_format(&cli->arena, "%s%s%s%s%.*s", joined, *joined ? "," : "", is_relative ? folder : "",
                              is_relative ? "/" : "", (int)path.size, (const char *)path.data);
    }
    return joined;
}

word_list settings_from_flags(struct cli *cli)
{
    word_list pairs = {0};
    VECTOR_EACH(pair, &cli->flags[FLAG_SET]) {
        struct fault fault;
        if (!settings_assign(&(struct settings){0}, *pair, &fault))
            cli_fail_usage(cli, "--set: %s", fault.message);
        char *value, *key = arguments_split_pair(cli, *pair, &value);
        if (options_find(&settings_table, key, &fault)->type == OPTION_PATHS)
            value = absolute_paths(cli, value);
        VECTOR_PUSH(&cli->arena, &pairs, arena_format(&cli->arena, "%s=%s", key, value));
    }
    return pairs;
}
