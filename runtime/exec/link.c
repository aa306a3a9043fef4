#include "runtime/exec/link.h"

#include "runtime/exec/fault_text.h"
#include "runtime/exec/host_function.h"
#include "runtime/exec/plan.h"
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"

/* The host's functions. */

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

static bool link_to_host(struct module *module, const struct wasm_import *import, struct problems *problems)
{
    const struct host_function *host = module->host_resolver->find(module->host_resolver, import->module, import->name);
    if (!host) {
        add_problem(problems, "unknown import:", import);
        return false;
    }
    if (import->kind == WASM_KIND_FUNCTION &&
        host_has_signature(host, wasm_function_signature(module->wasm, import->index))) {
        module->functions[import->index].host = host;
        return true;
    }
    if (add_problem(problems, "incompatible import type:", import)) {
        fault_text_add(&problems->message, " is provided as a function ");
        add_host_signature(&problems->message, host->signature);
    }
    return false;
}

bool link_sealed(struct module *module, struct fault *fault)
{
    struct problems problems = {0};
    for (uint32_t i = 0; i < module->wasm->import_count; i++)
        link_to_host(module, &module->wasm->imports[i], &problems);
    return !problems.count || fault_set(fault, FAULT_UNLINKABLE, "%s", summarize(&problems));
}

/* Other instances. */

static bool is_subtype(const struct module *module, wasm_type type, const struct module *other, wasm_type supertype)
{
    if (!wasm_is_ref(type) || !wasm_is_ref(supertype))
        return type == supertype;
    if (wasm_is_nullable(type) && !wasm_is_nullable(supertype))
        return false;
    uint32_t heap = wasm_heap_type(type), super_heap = wasm_heap_type(supertype);
    if (wasm_heap_is_defined(heap) && wasm_heap_is_defined(super_heap))
        return module_shape_has_type(other, low_pointer(module->types[heap].shape), super_heap);
    return wasm_heap_is_subtype((wasm_heap_is_defined(heap) ? module : other)->wasm, heap, super_heap);
}

static bool is_same_type(const struct module *left, wasm_type left_type, const struct module *right,
                         wasm_type right_type)
{
    return is_subtype(left, left_type, right, right_type) && is_subtype(right, right_type, left, left_type);
}

static bool limits_match(struct wasm_limits given, uint64_t size, struct wasm_limits wanted)
{
    return given.is_64 == wanted.is_64 && size >= wanted.minimum &&
           (!wanted.has_maximum || (given.has_maximum && given.maximum <= wanted.maximum));
}

static bool external_matches(struct external external, const struct module *module, const struct wasm_import *import)
{
    const struct module *giver = external.instance->module;
    const struct wasm_module *given = giver->wasm, *wanted = module->wasm;
    uint32_t from = external.index, to = import->index;
    switch (import->kind) {
    case WASM_KIND_FUNCTION:
        return module_shape_has_type(module, low_pointer(giver->functions[from].shape),
                                     wanted->functions[to].type_index);
    case WASM_KIND_TABLE:
        return is_same_type(giver, given->tables[from].type, module, wanted->tables[to].type) &&
               limits_match(given->tables[from].limits, instance_table(external.instance, from)->size,
                            wanted->tables[to].limits);
    case WASM_KIND_MEMORY:
        return limits_match(given->memories[from].limits,
                            instance_memory(external.instance, from)->size >> MEMORY_PAGE_SHIFT,
                            wanted->memories[to].limits);
    case WASM_KIND_GLOBAL:
        return given->globals[from].is_mutable == wanted->globals[to].is_mutable &&
               (given->globals[from].is_mutable ? is_same_type : is_subtype)(giver, given->globals[from].type, module,
                                                                             wanted->globals[to].type);
    case WASM_KIND_TAG:
        return giver->types[given->tags[from].type_index].shape == module->types[wanted->tags[to].type_index].shape;
    }
    UNREACHABLE();
}

static struct external *imported_external(const struct instance *instance, enum wasm_kind kind, uint32_t index)
{
    return (struct external *)instance_at(instance, instance->module->plan->externals_offsets[kind]) + index;
}

static struct external exported_external(struct instance *instance, const struct wasm_export *export)
{
    const struct wasm_module *wasm = instance->module->wasm;
    uint32_t import_counts[] = {
        [WASM_KIND_FUNCTION] = wasm->imported_functions, [WASM_KIND_TABLE] = wasm->imported_tables,
        [WASM_KIND_MEMORY] = wasm->imported_memories,    [WASM_KIND_GLOBAL] = wasm->imported_globals,
        [WASM_KIND_TAG] = wasm->imported_tags,
    };
    if (export->index < import_counts[export->kind])
        return *imported_external(instance, export->kind, export->index);
    return (struct external){instance, export->index};
}

static gc_ref *closure_slot(const struct instance *instance, uint32_t index)
{
    return (gc_ref *)instance_at(instance, instance->module->closures_offset) + index;
}

static void set_pointer(struct instance *instance, uint32_t offset, void *pointer)
{
    *(void **)instance_at(instance, offset) = pointer;
}

static void bind_import(struct instance *instance, const struct wasm_import *import, struct external external)
{
    const struct module *module = instance->module;
    uint32_t from = external.index, to = import->index;
    *imported_external(instance, import->kind, to) = external;
    switch (import->kind) {
    case WASM_KIND_FUNCTION: *closure_slot(instance, to) = *closure_slot(external.instance, from); break;
    case WASM_KIND_TABLE:
        set_pointer(instance, module->tables[to].offset, instance_table(external.instance, from));
        break;
    case WASM_KIND_MEMORY:
        set_pointer(instance, module->memories[to].offset, instance_memory(external.instance, from));
        break;
    case WASM_KIND_TAG:
        *(uint32_t *)instance_at(instance, module->tags[to].offset) = instance_tag_id(external.instance, from);
        break;
    case WASM_KIND_GLOBAL:
        if (module->globals[to].place == PLACE_INDIRECT)
            set_pointer(instance, module->globals[to].offset, instance_global(external.instance, from));
        else
            memcpy(instance_global(instance, to), instance_global(external.instance, from),
                   storage_size(module->wasm->globals[to].type));
        break;
    }
}

static void link_import(struct instance *instance, const struct wasm_import *import, const struct resolver *resolver,
                        struct problems *problems)
{
    struct instance *giver = resolver ? resolver->find(resolver->context, import->module) : NULL;
    if (!giver) {
        if (link_to_host(instance->module, import, problems))
            bind_import(instance, import, (struct external){instance, import->index});
        return;
    }
    const struct wasm_export *export =
        giver->module->linked ? wasm_find_export(giver->module->wasm, import->name) : NULL;
    if (!export)
        add_problem(problems, "unknown import:", import);
    else if (export->kind != import->kind ||
             !external_matches(exported_external(giver, export), instance->module, import))
        add_problem(problems, "incompatible import type:", import);
    else
        bind_import(instance, import, exported_external(giver, export));
}

static bool make_closures(struct instance *instance)
{
    struct module *module = instance->module;
    uint32_t count = module->wasm->function_count;
    struct closure *closures = static_alloc(&module->statics, MAX(count, 1) * sizeof *closures, OBJECT_ALIGNMENT);
    for (uint32_t i = 0; closures && i < count; i++) {
        const struct function *function = &module->functions[i];
        closures[i] =
            (struct closure){function->shape, low_address(function), jit_closure_entry(module->vm->jit), instance};
        *closure_slot(instance, i) = ref_from_pointer(&closures[i]);
    }
    return closures;
}

bool link_instance(struct thread *thread, struct instance *instance, const struct resolver *resolver)
{
    const struct module *module = instance->module;
    if (!make_closures(instance))
        return thread_out_of_memory(thread);
    for (uint32_t i = module->wasm->imported_tags; i < module->wasm->tag_count; i++)
        *(uint32_t *)instance_at(instance, module->tags[i].offset) = ++module->vm->last_tag_id;
    struct problems problems = {0};
    for (uint32_t i = 0; i < module->wasm->import_count; i++)
        link_import(instance, &module->wasm->imports[i], resolver, &problems);
    return !problems.count || thread_fail(thread, FAULT_UNLINKABLE, "%s", summarize(&problems));
}
