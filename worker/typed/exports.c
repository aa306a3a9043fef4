#include "worker/typed/exports.h"

#include "base/buffer.h"
#include "runtime/wasm/module.h"

enum { MOST_LISTED = 8 };

char *export_full_name(struct arena *arena, const struct component_export *export)
{
    return arena_format(arena, "%.*s%s%.*s", (int)export->instance.size, (const char *)export->instance.data,
                        export->instance.size ? "#" : "", (int)export->name.size, (const char *)export->name.data);
}

static struct bytes before(struct bytes text, char separator)
{
    const uint8_t *found = text.size ? memchr(text.data, separator, text.size) : NULL;
    return (struct bytes){text.data, found ? (size_t)(found - text.data) : text.size};
}

static struct bytes after_last(struct bytes text, char separator)
{
    const uint8_t *found = text.size ? memrchr(text.data, separator, text.size) : NULL;
    return found ? (struct bytes){found + 1, (size_t)(text.data + text.size - found - 1)} : text;
}

static bool is_short_for(struct bytes given, struct bytes interface)
{
    struct bytes unversioned = before(interface, '@');
    return given.size == 0 || bytes_equal(given, unversioned) || bytes_equal(given, after_last(interface, '/')) ||
           bytes_equal(given, after_last(unversioned, '/'));
}

/* A name as it is asked for. Its parts are as in an export. */
struct query {
    struct bytes instance, name;
};

static bool matches(struct query query, const struct component_export *export)
{
    return bytes_equal(query.name, export->name) && is_short_for(query.instance, export->instance);
}

/* Lists the exports that match `query`, or all if it is NULL. */
static void fail_listing(const struct component *component, const struct query *query, struct fault *fault)
{
    struct buffer list = {0};
    uint32_t count, listed = 0;
    const struct component_export *exports = component_exports(component, &count);
    buffer_printf(&list, "%s", fault->message);
    for (uint32_t i = 0; i < count && listed <= MOST_LISTED; i++) {
        if (query && !matches(*query, &exports[i]))
            continue;
        if (listed++ == MOST_LISTED)
            buffer_printf(&list, " and more");
        else
            buffer_printf(&list, "%s%s%s%s", listed > 1 ? ", " : "; it has ", wasm_printable(exports[i].instance).text,
                          exports[i].instance.size ? "#" : "", wasm_printable(exports[i].name).text);
    }
    if (!list.failed)
        fault_set(fault, fault->kind, "%s", (const char *)list.data);
    buffer_free(&list);
}

const struct component_export *export_find(const struct component *component, const char *name, struct fault *fault)
{
    struct bytes whole = bytes_of_string(name), function = after_last(whole, '#');
    struct query query = {{whole.data, whole.size - MIN(whole.size, function.size + 1)}, function};
    uint32_t count, match_count = 0;
    const struct component_export *exports = component_exports(component, &count), *match = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (bytes_equal(query.name, exports[i].name) && bytes_equal(query.instance, exports[i].instance))
            return &exports[i];
        if (matches(query, &exports[i])) {
            match = &exports[i];
            match_count++;
        }
    }
    if (match_count == 1)
        return match;
    fault_set(fault, match ? FAULT_ARGUMENT : FAULT_NOT_FOUND, "the component exports %s function \"%s\"",
              match ? "more than one" : "no", wasm_printable(whole).text);
    fail_listing(component, match ? &query : NULL, fault);
    return NULL;
}

static bool has_type_of_run(const struct component_type *type)
{
    const struct component_type *result = type->element;
    return type->count == 0 && result && result->kind == TYPE_RESULT && !result->members[TAG_OK].type &&
           !result->members[TAG_ERR].type;
}

const struct component_export *export_find_run(const struct component *component, struct fault *fault)
{
    static const char *const interfaces[] = {"wasi:cli/run@0.3.0", "wasi:cli/run@0.2.0"};
    for (size_t i = 0; i < COUNT_OF(interfaces); i++) {
        const struct component_export *run =
            component_find_export(component, bytes_of_string(interfaces[i]), bytes_of_string("run"));
        if (run && has_type_of_run(run->type))
            return run;
    }
    fault_set(fault, FAULT_NOT_FOUND, "the component does not export wasi:cli/run, so a function must be named");
    fail_listing(component, NULL, fault);
    return NULL;
}
