/* The daemon's configuration as it stands before any file is read. */
#include "config/config.h"

#include <stdlib.h>

static const struct option_row rows[] = {
#define X(field, name, kind, initial, range, meaning) \
    {name, OPTION_##kind, offsetof(struct config, field), initial, range, .help = meaning},
    DAEMON_OPTIONS(X)
#undef X
};

const struct option_table config_options_table = {rows, COUNT_OF(rows)};

struct config *config_default(struct fault *fault)
{
    struct config *config = calloc(1, sizeof *config);
    if (!config) {
        fault_out_of_memory(fault);
        return NULL;
    }
    config->arena = arena_open(NULL);
    config->defaults = settings_default();
    options_reset(&config_options_table, config);
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    arena_close(&config->arena);
    free(config);
}
