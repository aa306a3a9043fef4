#include "runtime/component/link/generator.h"

#include <stdio.h>

static PRINTF_LIKE(3, 0) void add_list(struct arena *arena, module_text *text, const char *format, va_list arguments)
{
    enum { LONGEST_PIECE = 512 };
    VECTOR_RESERVE(arena, text, text->count + LONGEST_PIECE);
    int size = vsnprintf(text->items + text->count, LONGEST_PIECE, format, arguments);
    assert(size < LONGEST_PIECE);
    text->count += size;
}

static PRINTF_LIKE(3, 4) void add(struct generator *generator, module_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_list(generator->linker->arena, text, format, arguments);
    va_end(arguments);
}

void generator_emit(struct generator *generator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_list(generator->linker->arena, &generator->definitions, format, arguments);
    va_end(arguments);
}

const char *type_of_letter(char letter)
{
    return letter == 'i' ? "i32" : letter == 'I' ? "i64" : letter == 'f' ? "f32" : "f64";
}

static void add_signature(struct generator *generator, module_text *text, const char *letters)
{
    for (const char *clause = "param"; *letters; letters++) {
        if (*letters == ':')
            clause = "result";
        else
            add(generator, text, " (%s %s)", clause, type_of_letter(*letters));
    }
}

void generator_emit_signature(struct generator *generator, const char *letters)
{
    add_signature(generator, &generator->definitions, letters);
}

static uint32_t add_function_import(struct generator *generator, struct wasm_item provider, const char *signature)
{
    add(generator, &generator->imports, " (func");
    add_signature(generator, &generator->imports, signature);
    add(generator, &generator->imports, "))\n");
    VECTOR_PUSH(generator->linker->arena, &generator->providers, provider);
    return generator->imported_functions++;
}

uint32_t generator_import_builtin(struct generator *generator, uint32_t number)
{
    const struct host_function *host = &generator->linker->builtins.items[number]->host;
    add(generator, &generator->imports, "(import \"%u\" \"%s\"", number, host->name);
    return add_function_import(generator, (struct wasm_item){WASM_HOST}, host->signature);
}

uint32_t generator_import_function(struct generator *generator, struct wasm_item item, const char *signature)
{
    add(generator, &generator->imports, "(import \"\" \"\"");
    return add_function_import(generator, item, signature);
}

uint32_t generator_import_memory(struct generator *generator, struct wasm_item item)
{
    for (uint32_t i = 0; i < generator->memories.count; i++)
        if (generator->memories.items[i].member == item.member && generator->memories.items[i].index == item.index)
            return i;
    bool is_shared = generator->linker->members.items[item.member].module->memories[item.index].limits.is_shared;
    add(generator, &generator->imports, "(import \"\" \"\" (memory 0%s))\n", is_shared ? " 65536 shared" : "");
    VECTOR_PUSH(generator->linker->arena, &generator->providers, item);
    VECTOR_PUSH(generator->linker->arena, &generator->memories, item);
    return generator->memories.count - 1;
}

void generator_emit_trap(struct generator *generator, enum adapter_trap trap)
{
    generator_emit(generator, " i32.const %d call 0 unreachable", trap);
}
