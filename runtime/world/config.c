/* wasi:config: the tenant's variables as they are now, where the environment has them as they were. */
#include "runtime/wasi/data.h"
#include "runtime/world/cli.h"
#include "runtime/world/interfaces.h"

static struct wasi_strings current_variables(const struct host_call *call)
{
    struct wasi_call *context = face_call(call);
    return context->data ? context->data->variables(context) : (struct wasi_strings){0};
}

static struct component_value get(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_strings variables = current_variables(call);
    const char *next = (const char *)variables.text.data;
    for (uint32_t i = 0; i < variables.count; i++, next += strlen(next) + 1) {
        const char *equals = strchr(next, '=');
        if (equals &&
            bytes_equal((struct bytes){(const uint8_t *)next, (size_t)(equals - next)}, bytes_of_value(arguments[0])))
            return face_ok(call, face_some(call, face_text(call, bytes_of_string(equals + 1))));
    }
    return face_ok(call, VALUE_NONE);
}

static struct component_value get_all(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return face_ok(call, cli_variables_value(call, current_variables(call)));
}

static const struct interface_function functions[] = {
    {"get", "func(key: string) -> result<option<string>, error>", get},
    {"get-all", "func() -> result<list<tuple<string, string>>, error>", get_all},
};

/* One interface goes by three names, since a pre-release matches only itself. */
#define CONFIG(version) \
    HOST_INTERFACE("wasi:config/store@" version, "variant error { upstream(string), io(string) }", functions)

const struct host_interface config_draft = CONFIG("0.2.0-draft");
const struct host_interface config_dated_draft = CONFIG("0.2.0-draft-2024-09-27");
const struct host_interface config_candidate = CONFIG("0.2.0-rc.1");
