/* Generates the member of the group that provides the built-ins.
 *
 * Most are imports, which the native bridge leads to the runtime. Two kinds are written in WebAssembly, so that they
 * can be inlined: context.get and context.set, and the fused adapters of fusion.c. */
#include "runtime/component/link/generator.h"

/* False if the built-in needs the runtime. */
static bool emit_function(struct generator *generator, uint32_t number)
{
    const struct builtin *builtin = generator->linker->builtins.items[number];
    enum canon_opcode opcode = builtin->canon.opcode;
    if (opcode != CANON_CONTEXT_GET && opcode != CANON_CONTEXT_SET && !can_fuse(generator, builtin))
        return false;
    generator_emit(generator, "(func $canon.%s#%u", builtin->host.name, number);
    generator_emit_signature(generator, builtin->host.signature);
    if (opcode == CANON_CONTEXT_GET)
        generator_emit(generator, " global.get %u", builtin->canon.index);
    else if (opcode == CANON_CONTEXT_SET)
        generator_emit(generator, " local.get 0 global.set %u", builtin->canon.index);
    else
        emit_fused_adapter(generator, builtin);
    generator_emit(generator, ")\n");
    return true;
}

/* The runtime writes them too, which the compilers must expect. */
static void emit_globals(struct generator *generator)
{
    for (int i = 0; i < SHARED_GLOBAL_COUNT; i++)
        generator_emit(generator, "(global (mut i32) (i32.const 0)) (func i32.const 0 global.set %d)\n", i);
}

struct bytes link_generate_adapters(struct linker *linker, uint32_t *indices)
{
    struct generator generator = {.linker = linker};
    for (uint32_t i = ADAPTER_MEMBER + 1; i < linker->members.count; i++)
        generator.has_exceptions |= linker->members.items[i].module->tag_count > 0;
    uint32_t count = linker->builtins.count;
    builtin_add(linker, (struct canon){CANON_ADAPTER_TRAP});
    generator_import_builtin(&generator, count);
    for (uint32_t i = 0; i < count; i++)
        indices[i] = emit_function(&generator, i) ? CANON_NONE : generator_import_builtin(&generator, i);
    for (uint32_t i = 0, next = generator.imported_functions; i < count; i++)
        indices[i] = indices[i] == CANON_NONE ? next++ : indices[i];
    emit_globals(&generator);
    linker->members.items[ADAPTER_MEMBER].providers = generator.providers.items;
    return bytes_of_string(arena_format(linker->arena, "%s%s", generator.imports.items, generator.definitions.items));
}
