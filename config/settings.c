/* The settings of one tenant, by name. */
#include "config/settings.h"

#include <stdio.h>

static const struct option_row rows[] = {
#define X(field, name, kind, initial, range, meaning) \
    {name, OPTION_##kind, offsetof(struct settings, field), initial, range, .help = meaning},
    SETTINGS(X)
#undef X
};

const struct option_table settings_table = {rows, COUNT_OF(rows)};

struct settings settings_default(void)
{
    struct settings settings = {0};
    options_reset(&settings_table, &settings);
    return settings;
}

bool settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault)
{
    const struct option_row *row = options_find(&settings_table, key, fault);
    return row && option_set(row, settings, text, fault);
}

bool settings_assign(struct settings *settings, const char *key_equals_value, struct fault *fault)
{
    const char *equals = strchr(key_equals_value, '=');
    if (!equals)
        return fault_set(fault, FAULT_ARGUMENT, "expected KEY=VALUE, not \"%s\"", key_equals_value);
    char key[OPTION_TEXT_SIZE];
    snprintf(key, sizeof key, "%.*s", (int)(equals - key_equals_value), key_equals_value);
    return settings_set(settings, key, equals + 1, fault);
}

bool settings_equal(const struct settings *a, const struct settings *b)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strcmp(option_format(&rows[i], a).text, option_format(&rows[i], b).text) != 0)
            return false;
    return true;
}
