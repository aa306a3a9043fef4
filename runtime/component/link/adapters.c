/* Generates the member of the group that provides the built-ins.
 *
 * Most are imports, which the native bridge leads to the runtime. Two kinds are written in WebAssembly, so that they
 * can be inlined: context.get and context.set, and fused adapters. A fused adapter is a call from one component to
 * another whose values are all scalars, which only need checking or narrowing. */
#include "runtime/component/link/linker.h"

#include <stdio.h>

struct generator {
    struct linker *linker;
    VECTOR(char) text;
    VECTOR(struct wasm_item) providers;
    bool has_exceptions;
};

static PRINTF_LIKE(2, 3) void emit(struct generator *generator, const char *format, ...)
{
    enum { LONGEST_PIECE = 256 };
    VECTOR_RESERVE(generator->linker->arena, &generator->text, generator->text.count + LONGEST_PIECE);
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(generator->text.items + generator->text.count, LONGEST_PIECE, format, arguments);
    va_end(arguments);
    assert(size < LONGEST_PIECE);
    generator->text.count += size;
}

static const char *type_of_letter(char letter)
{
    return letter == 'i' ? "i32" : letter == 'I' ? "i64" : letter == 'f' ? "f32" : "f64";
}

static void emit_signature(struct generator *generator, const char *letters)
{
    for (const char *clause = "param"; *letters; letters++) {
        if (*letters == ':')
            clause = "result";
        else
            emit(generator, " (%s %s)", clause, type_of_letter(*letters));
    }
}

/* Returns its index. */
static uint32_t emit_import(struct generator *generator, uint32_t number, const char *name, const char *signature,
                            struct wasm_item provider)
{
    emit(generator, "(import \"%u\" \"%s\" (func", number, name);
    emit_signature(generator, signature);
    emit(generator, "))\n");
    VECTOR_PUSH(generator->linker->arena, &generator->providers, provider);
    return generator->providers.count - 1;
}

/* Built-in 0 raises traps, and is function 0. */
static void emit_trap(struct generator *generator, enum adapter_trap trap)
{
    emit(generator, " i32.const %d call 0 unreachable", trap);
}

static void emit_trap_if(struct generator *generator, enum adapter_trap trap)
{
    emit(generator, " if");
    emit_trap(generator, trap);
    emit(generator, " end");
}

static bool is_product(const struct component_type *type)
{
    return type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE || type->kind == TYPE_FUNCTION;
}

static bool has_only_scalars(struct linker *linker, const struct component_type *type)
{
    typing_spend(linker->typing, 1);
    if (!is_product(type))
        return type->flat_count == 1 && !(type->traits & HAS_HANDLES);
    for (uint32_t i = 0; i < type->count; i++)
        if (!has_only_scalars(linker, type->members[i].type))
            return false;
    return true;
}

/* A callee that never looks at its task needs none. */
static bool can_fuse(struct linker *linker, const struct builtin *builtin)
{
    const struct component_function *callee = builtin->callee;
    if (!callee || callee->host || builtin->reenters || linker->instances.items[callee->options.instance].needs_tasks)
        return false;
    const struct component_type *type = callee->type, *result = type->element;
    return !type->is_async && type->flat_count <= MAX_FLAT_PARAMETERS && has_only_scalars(linker, type) &&
           (!result || (result->flat_count <= MAX_FLAT_RESULTS && has_only_scalars(linker, result)));
}

/* Pushes the value in the locals from `local` on, as lifting and then lowering it would leave it. */
static void emit_transfer(struct generator *generator, const struct component_type *type, uint32_t local)
{
    if (is_product(type)) {
        for (uint32_t i = 0; i < type->count; local += type->members[i++].type->flat_count)
            emit_transfer(generator, type->members[i].type, local);
        return;
    }
    typing_spend(generator->linker->typing, 16);
    emit(generator, " local.get %u", local);
    switch (type->kind) {
    case TYPE_BOOL: emit(generator, " i32.const 0 i32.ne"); break;
    case TYPE_S8:
    case TYPE_S16: emit(generator, " i32.extend%u_s", 8 * type->size); break;
    case TYPE_U8:
    case TYPE_U16: emit(generator, " i32.const %u i32.and", (1U << 8 * type->size) - 1); break;
    case TYPE_FLAGS: emit(generator, " i32.const %u i32.and", UINT32_MAX >> (32 - type->count)); break;
    case TYPE_CHAR:
        /* This moves the surrogates, and nothing else below 0x110000, out of range. */
        emit(generator, " local.get %u i32.const 0xd800 i32.xor i32.const 0x800 i32.sub i32.const 0x10f800 i32.ge_u",
             local);
        emit_trap_if(generator, ADAPTER_TRAP_BAD_CHAR);
        break;
    default:
        if (type_has_cases(type)) {
            emit(generator, " local.get %u i32.const %u i32.ge_u", local, type->count);
            emit_trap_if(generator, ADAPTER_TRAP_BAD_DISCRIMINANT);
        }
    }
}

/* The imports that a fused adapter calls. */
struct callees {
    uint32_t function, post_return;
};

static void emit_fused_adapter(struct generator *generator, const struct builtin *builtin, struct callees callees)
{
    const struct component_type *type = builtin->callee->type;
    uint32_t result = type->flat_count;
    if (type->element)
        emit(generator, " (local %s)", type_of_letter(strchr(builtin->host.signature, ':')[1]));
    emit(generator, " global.get %d", GLOBAL_CONFINED);
    emit_trap_if(generator, ADAPTER_TRAP_CANNOT_LEAVE);
    if (generator->has_exceptions)
        emit(generator, " block try_table (catch_all 0)");
    emit_transfer(generator, type, 0);
    emit(generator, " call %u", callees.function);
    if (type->element) {
        emit(generator, " local.set %u", result);
        emit_transfer(generator, type->element, result);
    }
    if (callees.post_return != CANON_NONE) {
        emit(generator, " i32.const 1 global.set %d", GLOBAL_CONFINED);
        if (type->element)
            emit(generator, " local.get %u", result);
        emit(generator, " call %u i32.const 0 global.set %d", callees.post_return, GLOBAL_CONFINED);
    }
    if (generator->has_exceptions) {
        emit(generator, " return end end");
        emit_trap(generator, ADAPTER_TRAP_EXCEPTION);
    }
}

/* False for a built-in, since the adapter module cannot import from itself. */
static bool find_core_function(const struct linker *linker, uint32_t relocation, struct wasm_item *item)
{
    *item = linker->relocations.items[relocation].item;
    return item->member != ADAPTER_MEMBER;
}

/* False if the built-in needs the runtime. */
static bool import_callees(struct generator *generator, const struct builtin *builtin, struct callees *callees)
{
    struct linker *linker = generator->linker;
    if (builtin->canon.opcode == CANON_CONTEXT_GET || builtin->canon.opcode == CANON_CONTEXT_SET)
        return true;
    if (!can_fuse(linker, builtin))
        return false;
    const struct component_function *callee = builtin->callee;
    bool has_post_return = callee->options.post_return != CANON_NONE;
    struct wasm_item function, post_return;
    if (!find_core_function(linker, callee->core, &function) ||
        (has_post_return && !find_core_function(linker, callee->options.post_return, &post_return)))
        return false;
    const char *signature = builtin->host.signature, result = strchr(signature, ':')[1];
    callees->function = emit_import(generator, 0, "callee", signature, function);
    callees->post_return =
        has_post_return ? emit_import(generator, 0, "post-return", result ? (char[]){result, ':', 0} : ":", post_return)
                        : CANON_NONE;
    return true;
}

static void emit_function(struct generator *generator, const struct builtin *builtin, uint32_t number,
                          struct callees callees)
{
    emit(generator, "(func $canon.%s#%u", builtin->host.name, number);
    emit_signature(generator, builtin->host.signature);
    if (builtin->canon.opcode == CANON_CONTEXT_GET)
        emit(generator, " global.get %u", builtin->canon.index);
    else if (builtin->canon.opcode == CANON_CONTEXT_SET)
        emit(generator, " local.get 0 global.set %u", builtin->canon.index);
    else
        emit_fused_adapter(generator, builtin, callees);
    emit(generator, ")\n");
}

/* The runtime writes them too, which the compilers must expect. */
static void emit_globals(struct generator *generator)
{
    for (int i = 0; i < SHARED_GLOBAL_COUNT; i++)
        emit(generator, "(global (mut i32) (i32.const 0)) (func i32.const 0 global.set %d)\n", i);
}

struct bytes link_generate_adapters(struct linker *linker, uint32_t *indices)
{
    struct generator generator = {.linker = linker};
    for (uint32_t i = ADAPTER_MEMBER + 1; i < linker->members.count; i++)
        generator.has_exceptions |= linker->members.items[i].module->tag_count > 0;
    uint32_t count = linker->builtins.count;
    struct callees *callees = ARENA_ARRAY(linker->arena, struct callees, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct host_function *host = &linker->builtins.items[i]->host;
        indices[i] = import_callees(&generator, linker->builtins.items[i], &callees[i])
                         ? CANON_NONE
                         : emit_import(&generator, i, host->name, host->signature, (struct wasm_item){WASM_HOST});
    }
    for (uint32_t i = 0, next = generator.providers.count; i < count; i++) {
        if (indices[i] == CANON_NONE) {
            indices[i] = next++;
            emit_function(&generator, linker->builtins.items[i], i, callees[i]);
        }
    }
    emit_globals(&generator);
    linker->members.items[ADAPTER_MEMBER].providers = generator.providers.items;
    return (struct bytes){(const uint8_t *)generator.text.items, generator.text.count};
}
