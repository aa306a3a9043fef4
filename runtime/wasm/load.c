/* From a source, binary or text, to a valid module. */
#include "runtime/wasm/decode.h"
#include "runtime/wasm/text/assemble.h"

struct loading {
    struct bytes source;
    bool is_in_place;
    struct wasm_summary *summary;
    const struct wasm_watchdog *watchdog;
    struct arena *arena;
    struct arena scratch;
    struct wasm_module *module;
};

/* Text starts with white space, a comment or a parenthesis, or with a byte order mark. */
bool wasm_is_text(struct bytes source)
{
    return source.size && source.data[0] && strchr(" \t\r\n;(\xef", source.data[0]);
}

static void load(void *context)
{
    struct loading *loading = context;
    loading->scratch = arena_open_beside(loading->arena);
    if (loading->source.size == 0)
        arena_fail(loading->arena, FAULT_MALFORMED, "unexpected end: the module is empty");
    if (loading->source.size > WASM_MAX_MODULE_SIZE)
        arena_fail(loading->arena, FAULT_INVALID, "the module is too large (%zu bytes, and the limit is %d)",
                   loading->source.size, WASM_MAX_MODULE_SIZE);
    loading->module = ARENA_NEW(loading->arena, struct wasm_module);
    if (loading->is_in_place)
        loading->module->bytes = loading->source;
    else if (wasm_is_text(loading->source))
        wasm_assemble(loading->module, loading->source, loading->arena, &loading->scratch, loading->watchdog);
    else
        loading->module->bytes = (struct bytes){arena_copy(loading->arena, loading->source.data, loading->source.size),
                                                loading->source.size};
    arena_close(&loading->scratch);
    wasm_decode(loading->module, loading->arena, &loading->scratch, loading->summary, loading->watchdog);
    wasm_discard_unread(loading->module, loading->arena);
}

static const struct wasm_module *run(struct loading loading, struct fault *fault)
{
    bool loaded = arena_run(loading.arena, load, &loading, fault);
    arena_close(&loading.scratch);
    return loaded ? loading.module : NULL;
}

const struct wasm_module *wasm_load(struct arena *arena, struct bytes source, const struct wasm_watchdog *watchdog,
                                    struct fault *fault)
{
    return run((struct loading){.source = source, .watchdog = watchdog, .arena = arena}, fault);
}

const struct wasm_module *wasm_load_in_place(struct arena *arena, struct bytes binary, struct wasm_summary *summary,
                                             const struct wasm_watchdog *watchdog, struct fault *fault)
{
    return run((struct loading){binary, .is_in_place = true, .summary = summary, .watchdog = watchdog, .arena = arena},
               fault);
}
