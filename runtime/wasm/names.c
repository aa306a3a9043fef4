#include "runtime/wasm/names.h"

#include "base/text.h"

enum { LONGEST_NAME = 512 };

char *names_copy(struct arena *arena, struct bytes name)
{
    size_t room = MIN(name.size, (size_t)LONGEST_NAME) + 1;
    char *copy = arena_alloc(arena, room);
    if (copy)
        text_copy(copy, room, name);
    return copy;
}

char *names_of_function(struct arena *arena, const struct wasm_module *module, uint32_t function)
{
    struct bytes name = module->functions[function].name;
    bool may_be_exported = module->functions[function].is_referenced;
    for (uint32_t i = 0; may_be_exported && name.size == 0 && i < module->export_count; i++)
        if (module->exports[i].kind == WASM_KIND_FUNCTION && module->exports[i].index == function)
            name = module->exports[i].name;
    return names_copy(arena, name);
}

char *names_title_of_function(struct arena *arena, const struct wasm_module *module, uint32_t function)
{
    char *name = names_of_function(arena, module, function);
    return !name || name[0] ? name : arena_format(arena, "func[%u]", function);
}
