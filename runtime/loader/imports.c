/* Makes a module's function objects, and binds its imports to the host's functions. */
#include "runtime/exec/fault_text.h"
#include "runtime/exec/host_function.h"
#include "runtime/loader/loader.h"

static char letter_of(wasm_type type)
{
    switch (type) {
    case WASM_I32: return 'i';
    case WASM_I64: return 'I';
    case WASM_F32: return 'f';
    case WASM_F64: return 'F';
    case WASM_V128: return 'v';
    default: return 'r';
    }
}

/* Returns what follows the letters for `types`, or NULL if they are others. */
static const char *match_letters(const char *letters, const wasm_type *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (*letters++ != letter_of(types[i]))
            return NULL;
    return letters;
}

static bool host_has_signature(const struct host_function *host, const struct wasm_signature *signature)
{
    const char *rest = match_letters(host->signature, signature->parameters, signature->parameter_count);
    if (!rest || *rest != ':')
        return false;
    rest = match_letters(rest + 1, signature->results, signature->result_count);
    return rest && !*rest;
}

static void add_host_signature(struct fault_text *message, const char *letters)
{
    static const char *const names[] = {
        ['i'] = "i32", ['I'] = "i64", ['f'] = "f32", ['F'] = "f64", ['v'] = "v128", ['r'] = "ref"};
    fault_text_add(message, "(");
    for (const char *at = letters; *at; at++) {
        if (*at == ':')
            fault_text_add(message, ") -> (");
        else
            fault_text_add(message, "%s%s", at == letters || at[-1] == ':' ? "" : ", ", names[(uint8_t)*at]);
    }
    fault_text_add(message, ")");
}

/* The imports that cannot be met. */
struct problems {
    struct fault_text message;
    uint32_t count, listed;
    bool wants_javascript;
};

static bool is_javascript_module(struct bytes name)
{
    static const char *const names[] = {"js_code",          "gojs", "wbg", "wasm:js-string", "wasm:text-encoder",
                                        "wasm:text-decoder"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_equal(name, bytes_of_string(names[i])))
            return true;
    return false;
}

/* False if the list has no room for it. */
static bool add_problem(struct problems *problems, const char *what, const struct wasm_import *import)
{
    struct fault_text *message = &problems->message;
    problems->count++;
    problems->wants_javascript |= is_javascript_module(import->module);
    if (fault_text_is_full(message))
        return false;
    fault_text_add(message, "%s%s %s ", problems->listed++ ? "; " : "", what, wasm_kind_name(import->kind));
    fault_text_add_quoted(message, import->module);
    fault_text_add(message, " ");
    fault_text_add_quoted(message, import->name);
    return true;
}

static const char *summarize(struct problems *problems)
{
    if (problems->count > problems->listed)
        fault_text_add(&problems->message, "; and %u more", problems->count - problems->listed);
    if (problems->wants_javascript)
        fault_text_add(&problems->message, "; the module needs JavaScript imports: build it for WASI preview 1");
    return problems->message.text;
}

static const struct host_function *find_host_function(const struct module *module, const struct wasm_import *import)
{
    return module->host_resolver->find(module->host_resolver, import->module, import->name);
}

/* A program that is built for threads imports its memory, so that each thread can get the same. It gets a new one. */
static bool is_memory_for_threads(const struct wasm_module *wasm, const struct wasm_import *import)
{
    return import->kind == WASM_KIND_MEMORY && wasm->memories[import->index].limits.is_shared &&
           bytes_equal(import->module, bytes_of_string("env")) && bytes_equal(import->name, bytes_of_string("memory"));
}

static void check_import(const struct module *module, const struct wasm_import *import, struct problems *problems)
{
    if (is_memory_for_threads(module->wasm, import))
        return;
    const struct host_function *host = find_host_function(module, import);
    if (!host) {
        add_problem(problems, "unknown import:", import);
        return;
    }
    if (import->kind == WASM_KIND_FUNCTION &&
        host_has_signature(host, wasm_function_signature(module->wasm, import->index)))
        return;
    if (add_problem(problems, "incompatible import type:", import)) {
        fault_text_add(&problems->message, " is provided as a function ");
        add_host_signature(&problems->message, host->signature);
    }
}

void loader_check_imports(struct loader *loader)
{
    struct problems problems = {0};
    for (uint32_t i = 0; i < loader->wasm->import_count; i++)
        check_import(loader->module, &loader->wasm->imports[i], &problems);
    if (problems.count)
        arena_fail(loader->arena, FAULT_UNLINKABLE, "%s", summarize(&problems));
}

void loader_make_functions(struct loader *loader)
{
    struct module *module = loader->module;
    const struct wasm_module *wasm = loader->wasm;
    module->functions = loader_static_alloc(loader, wasm->function_count * sizeof(struct function), OBJECT_ALIGNMENT);
    for (uint32_t i = 0; i < wasm->function_count; i++) {
        struct function *function = &module->functions[i];
        function->shape = module->types[wasm->functions[i].type_index].shape;
        function->index = i;
        function->module = module;
        if (i < wasm->imported_functions)
            function->host = find_host_function(module, &wasm->imports[wasm->functions[i].import]);
    }
}
