/* tenure-generate: writes random modules. */
#include "config/file.h"
#include "runtime/wasm/module.h"
#include "tests/differential/batch.h"
#include "tests/differential/generate.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: tenure-generate text SEED           the module, as text\n"
                            "       tenure-generate batch FIRST COUNT   the modules of these seeds, as a batch\n"
                            "       tenure-generate assemble FILE       a module of your own, as a batch\n";

static bool write_to_batch(uint32_t seed, struct bytes text, struct fault *fault)
{
    struct arena arena = arena_open(NULL);
    const struct wasm_module *module = wasm_load(&arena, text, NULL, fault);
    if (module) {
        fwrite(&(struct batch_header){seed, (uint32_t)module->bytes.size}, sizeof(struct batch_header), 1, stdout);
        fwrite(module->bytes.data, 1, module->bytes.size, stdout);
    }
    arena_close(&arena);
    return module || fault_prefix(fault, "module %u: ", seed);
}

static bool write_batch(uint32_t first, uint32_t count, struct buffer *text, struct fault *fault)
{
    for (uint32_t seed = first; seed - first < count; seed++) {
        text->size = 0;
        generate_module(seed, text);
        if (!write_to_batch(seed, buffer_bytes(text), fault))
            return false;
    }
    return true;
}

static bool run(int argc, char **argv, struct buffer *text, struct fault *fault)
{
    if (argc == 3 && strcmp(argv[1], "text") == 0) {
        generate_module(strtoul(argv[2], NULL, 10), text);
        fwrite(text->data, 1, text->size, stdout);
        return true;
    }
    if (argc == 4 && strcmp(argv[1], "batch") == 0)
        return write_batch(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), text, fault);
    if (argc == 3 && strcmp(argv[1], "assemble") == 0)
        return file_read(argv[2], GIB, text, fault) && write_to_batch(0, buffer_bytes(text), fault);
    return fault_set(fault, FAULT_ARGUMENT, "%s", usage);
}

int main(int argc, char **argv)
{
    struct buffer text = {0};
    struct fault fault;
    bool succeeded = run(argc, argv, &text, &fault);
    if (!succeeded)
        fprintf(stderr, "%s\n", fault.message);
    buffer_free(&text);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
