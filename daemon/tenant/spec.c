/* A tenant's own settings, over the defaults. */
#include "daemon/tenant/spec.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define X(...) +1
static_assert(SETTINGS(X) <= 64, "spec.overridden has a bit for each setting");
#undef X

static uint64_t bit_of(const struct option_row *row)
{
    return UINT64_C(1) << (row - settings_table.rows);
}

bool spec_set(struct tenant_spec *spec, const char *key, const char *text, struct fault *fault)
{
    const struct option_row *row = options_find(&settings_table, key, fault);
    if (!row)
        return false;
    if (strchr(text, '\n'))
        return fault_set(fault, FAULT_ARGUMENT, "%s: the value must be one line", row->key);
    if (!option_set(row, &spec->settings, text, fault))
        return false;
    spec->overridden |= bit_of(row);
    return true;
}

bool spec_unset(struct tenant_spec *spec, const char *key, struct fault *fault)
{
    const struct option_row *row = options_find(&settings_table, key, fault);
    if (row)
        spec->overridden &= ~bit_of(row);
    return row != NULL;
}

void spec_inherit(struct tenant_spec *spec, const struct settings *defaults)
{
    struct settings merged = *defaults;
    struct fault fault;
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++) {
        if (!(spec->overridden & bit_of(row)))
            continue;
        if (!option_set(row, &merged, option_format(row, &spec->settings).text, &fault))
            UNREACHABLE();
    }
    spec->settings = merged;
}

void spec_format(const struct tenant_spec *spec, struct buffer *out)
{
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++)
        if (spec->overridden & bit_of(row))
            buffer_printf(out, "%s=%s\n", row->key, option_format(row, &spec->settings).text);
}

bool spec_parse(struct tenant_spec *spec, const char *lines, struct fault *fault)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        char line[2 * OPTION_TEXT_SIZE];
        snprintf(line, sizeof line, "%.*s", (int)(end - lines), lines);
        char *value = line;
        const char *key = strsep(&value, "=");
        const struct option_row *row = options_find(&settings_table, key, fault);
        /* Another version may have stored names that this one does not know. */
        if (row && row->type == OPTION_LIST && value)
            option_list_drop_unknown(row, value);
        if (!spec_set(spec, key, value ? value : "", fault))
            return false;
    }
    return true;
}

bool spec_check_plugins(const struct settings *settings, struct fault *fault)
{
    struct bytes item;
    for (const char *list = settings->plugins; option_list_next(&list, &item);) {
        char path[OPTION_TEXT_SIZE];
        snprintf(path, sizeof path, "%.*s", (int)item.size, (const char *)item.data);
        if (path[0] != '/')
            return fault_set(fault, FAULT_ARGUMENT, "plugins: \"%s\" is not an absolute path", path);
        if (access(path, R_OK) != 0)
            return fault_set(fault, FAULT_ARGUMENT, "plugins: cannot read %s: %s", path, strerror(errno));
    }
    return true;
}
