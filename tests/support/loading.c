#include "tests/support/loading.h"

const struct wasm_module *try_loading(struct bytes source, struct fault *fault)
{
    static struct arena current;
    struct arena previous = current;
    current = arena_open(NULL);
    const struct wasm_module *module = wasm_load(&current, source, NULL, fault);
    arena_close(&previous);
    return module;
}

const struct wasm_module *load_valid(struct bytes source)
{
    struct fault fault;
    const struct wasm_module *module = try_loading(source, &fault);
    if (!module)
        fail_msg("%s", fault.message);
    return module;
}

const struct wasm_module *load_text(const char *text)
{
    return load_valid(bytes_of_string(text));
}

void check_refused(struct bytes source, enum fault_kind kind, const char *part, const char *file, int line)
{
    struct fault fault = {0};
    if (!try_loading(source, &fault) && fault.kind == kind && strstr(fault.message, part))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", fault_kind_name(kind), part, fault_kind_name(fault.kind),
                fault.message);
    _fail(file, line);
}
