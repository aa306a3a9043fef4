/* write-seeds FOLDER SCRIPT...: puts the scripts' smaller modules and components in FOLDER/binary, FOLDER/text and
 * FOLDER/component, for the fuzzers to start from. */
#include "config/file.h"
#include "runtime/component/component.h"
#include "tests/component/script.h"
#include "tests/fuzz/script_components.h"
#include "tests/wast/script.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SEED = 8 * KIB };

static bool write_seed(struct arena *arena, const char *folder, struct bytes module, struct fault *fault)
{
    static unsigned count;
    if (module.size == 0 || module.size > LARGEST_SEED)
        return true;
    const char *format = component_is_binary(module) ? "component" : module.data[0] ? "text" : "binary";
    const char *path = arena_format(arena, "%s/%s/seed-%u", folder, format, count++);
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(module.data, module.size, 1, file) == 1;
    return (file && fclose(file) == 0 && is_written) || fault_set(fault, FAULT_INTERNAL, "cannot write %s", path);
}

static bool write_components(struct arena *arena, const char *folder, struct bytes text, struct fault *fault)
{
    component_list components = script_components(arena, text);
    VECTOR_EACH(component, &components)
        if (!write_seed(arena, folder, *component, fault))
            return false;
    return true;
}

static bool write_seeds(struct arena *arena, const char *folder, struct bytes text, struct fault *fault)
{
    if (component_script_is(text))
        return write_components(arena, folder, text, fault);
    struct script script;
    if (!script_parse(&script, arena, text, fault))
        return false;
    for (uint32_t i = 0; i < script.commands.count; i++) {
        struct bytes source = script.commands.items[i]->source;
        const struct wasm_module *module = wasm_load(arena, source, NULL, fault);
        if (!write_seed(arena, folder, source, fault) ||
            (module && module->position_run_count && !write_seed(arena, folder, module->bytes, fault)))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        struct arena arena = arena_open(NULL);
        struct buffer text = {0};
        struct fault fault;
        bool succeeded =
            file_read(argv[i], GIB, &text, &fault) && write_seeds(&arena, argv[1], buffer_bytes(&text), &fault);
        buffer_free(&text);
        arena_close(&arena);
        if (!succeeded) {
            fprintf(stderr, "%s: %s\n", argv[i], fault.message);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
