/* From a source, binary or text, to a valid module. */
#include "runtime/wasm/decode.h"

struct loading {
    struct bytes source;
    const struct wasm_watchdog *watchdog;
    struct arena *arena;
    struct arena scratch;
    struct wasm_module *module;
};

static void keep_bytes(struct loading *loading, struct bytes binary)
{
    if (binary.size > WASM_MAX_MODULE_SIZE)
        arena_fail(loading->arena, FAULT_INVALID, "the module is too large (%zu bytes, and the limit is %d)",
                   binary.size, WASM_MAX_MODULE_SIZE);
    uint8_t *copy = arena_alloc(loading->arena, binary.size + DECODE_PADDING);
    loading->module->bytes = (struct bytes){memcpy(copy, binary.data, binary.size), binary.size};
}

static void load(void *context)
{
    struct loading *loading = context;
    loading->scratch = arena_open_beside(loading->arena);
    if (loading->source.size == 0)
        arena_fail(loading->arena, FAULT_MALFORMED, "unexpected end: the module is empty");
    loading->module = ARENA_NEW(loading->arena, struct wasm_module);
    keep_bytes(loading, loading->source);
    wasm_decode(loading->module, loading->arena, &loading->scratch, loading->watchdog);
}

const struct wasm_module *wasm_load(struct arena *arena, struct bytes source, const struct wasm_watchdog *watchdog,
                                    struct fault *fault)
{
    struct loading loading = {.source = source, .watchdog = watchdog, .arena = arena};
    bool loaded = arena_run(arena, load, &loading, fault);
    arena_close(&loading.scratch);
    return loaded ? loading.module : NULL;
}
