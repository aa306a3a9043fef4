#include "tests/differential/generator.h"

#include <inttypes.h>

/* Chance. */

uint64_t random_bits(struct generator *g)
{
    g->random += 0x9e3779b97f4a7c15U;
    return hash_combine(hash_combine(g->random, g->random >> 29), 0);
}

uint32_t below(struct generator *g, uint32_t bound)
{
    return (uint32_t)((random_bits(g) >> 32) * bound >> 32);
}

bool one_in(struct generator *g, uint32_t cases)
{
    return below(g, cases) == 0;
}

bool is_reckless(struct generator *g)
{
    return below(g, 1000) < g->recklessness;
}

void write_production(struct generator *g, const struct production *productions, const uint8_t *bias, size_t count,
                      wasm_type type)
{
    unsigned total = 0;
    for (size_t i = 0; i < count; i++)
        total += productions[i].weight * bias[i];
    g->depth--;
    g->size_left--;
    g->functions[g->function].cost += g->repeats;
    for (bool is_written = false; !is_written;) {
        size_t i = 0;
        for (unsigned pick = below(g, total); pick >= productions[i].weight * bias[i]; i++)
            pick -= productions[i].weight * bias[i];
        is_written = productions[i].write(g, type);
    }
    g->depth++;
}

/* Writing. */

static void write_string(struct generator *g, const char *text)
{
    buffer_append(g->text, text, strlen(text));
}

static void write_list(struct generator *g, const struct types *types, bool as_values)
{
    for (uint32_t i = 0; i < types->count; i++)
        write_text(g, as_values ? " %e" : " %t", types->items[i]);
}

static void write_arguments(struct generator *g, uint32_t type)
{
    const struct type_plan *plan = &g->plans[type];
    if (plan->is_resumable)
        write_text(g, " (select (i32.const %u) (i32.const 0) %r)", 1 + below(g, 3));
    for (uint32_t i = plan->is_resumable; i < plan->parameters.count; i++)
        write_text(g, " %e", plan->parameters.items[i]);
}

static void write_bits(struct generator *g, wasm_type type, uint64_t bits)
{
    buffer_printf(g->text, "(%s.const %#" PRIx64 ")", wasm_type_name(type).text,
                  type == WASM_I32 ? (uint32_t)bits : bits);
}

static void write_run_test(struct generator *g, uint32_t first, uint32_t choices)
{
    const char *comparison = one_in(g, 2) ? "eq" : "ge_u";
    write_text(g, "(i32.%s (global.get $run) (i32.const %u))", comparison, first + below(g, choices));
}

void write_text(struct generator *g, const char *template, ...)
{
    static const char *const comparisons[] = {"eq",   "ne",   "lt_s", "lt_u", "gt_s",
                                              "gt_u", "le_s", "le_u", "ge_s", "ge_u"};
    va_list arguments;
    va_start(arguments, template);
    for (const char *at = template; *at; at += 2) {
        size_t plain = strcspn(at, "%");
        buffer_append(g->text, at, plain);
        at += plain;
        if (!*at)
            break;
        switch (at[1]) {
        case 'u': buffer_printf(g->text, "%u", va_arg(arguments, unsigned)); break;
        case 's': write_string(g, va_arg(arguments, const char *)); break;
        case 't': write_string(g, wasm_type_name(va_arg(arguments, wasm_type)).text); break;
        case 'l': write_list(g, va_arg(arguments, const struct types *), false); break;
        case 'v': write_list(g, va_arg(arguments, const struct types *), true); break;
        case 'i': write_expression(g, WASM_I32); break;
        case 'c': write_condition(g); break;
        case 'C': write_string(g, ANY_OF(g, comparisons)); break;
        case 'a': write_address(g, va_arg(arguments, uint32_t)); break;
        case 'e': write_expression(g, va_arg(arguments, wasm_type)); break;
        case 'k': write_constant(g, va_arg(arguments, wasm_type)); break;
        case 'o': write_object(g, va_arg(arguments, uint32_t)); break;
        case 'A': write_arguments(g, va_arg(arguments, uint32_t)); break;
        case 'r': write_run_test(g, RUNS / 2, RUNS / 2); break;
        case 'd': write_run_test(g, RUNS - 1, 10); break;
        case 'K': {
            wasm_type type = va_arg(arguments, wasm_type);
            write_bits(g, type, va_arg(arguments, uint64_t));
            break;
        }
        case 'S': write_statements(g); break;
        default: UNREACHABLE();
        }
    }
    va_end(arguments);
}

/* Constants. */

uint64_t telling_integer(struct generator *g, unsigned bits)
{
    switch (below(g, 8)) {
    case 0: return random_bits(g);
    case 1: return -(uint64_t)below(g, 10);
    case 2: {
        uint64_t power = UINT64_C(1) << below(g, bits);
        return (one_in(g, 4) ? -power : power) + below(g, 3) - 1;
    }
    case 3: return (UINT64_C(1) << (bits - 1)) - below(g, 2);
    case 4: return below(g, 300);
    default: return below(g, 10);
    }
}

static void write_integer(struct generator *g, unsigned bits)
{
    buffer_printf(g->text, " %#" PRIx64, telling_integer(g, bits) & UINT64_MAX >> (64 - bits));
}

static void write_float(struct generator *g)
{
    static const char *const edges[] = {"0",      "-0",     "1",        "-1",      "0.5",          "-1.5",
                                        "inf",    "-inf",   "nan",      "0x1p31",  "-0x1p31",      "0x1p32",
                                        "0x1p63", "0x1p64", "0x1p-140", "0x1p127", "2147483647.5", "0.1"};
    if (one_in(g, 3))
        write_text(g, " %s", ANY_OF(g, edges));
    else
        buffer_printf(g->text, " %de-2", (int)below(g, 20000) - 5000);
}

static void write_vector(struct generator *g)
{
    unsigned lanes = 2U << below(g, 4);
    bool is_float = lanes <= 4 && one_in(g, 2);
    write_text(g, "(v128.const %s%ux%u", is_float ? "f" : "i", 128 / lanes, lanes);
    for (unsigned i = 0; i < lanes; i++)
        is_float ? write_float(g) : write_integer(g, 128 / lanes);
    write_text(g, ")");
}

static void write_constant_reference(struct generator *g, wasm_type type)
{
    uint32_t heap = wasm_heap_type(type), top = wasm_heap_top(&g->module, heap);
    if (wasm_is_nullable(type) && (top == WASM_HEAP_EXN || one_in(g, 5)))
        write_text(g, "(ref.null %s)",
                   top == WASM_HEAP_ANY    ? "none"
                   : top == WASM_HEAP_FUNC ? "nofunc"
                   : top == WASM_HEAP_EXN  ? "noexn"
                                           : "noextern");
    else if (top == WASM_HEAP_FUNC)
        write_text(g, "(ref.func $f%u)", any_function(g, heap));
    else if (top == WASM_HEAP_EXTERN)
        write_text(g, "(extern.convert_any %k)", wasm_non_null(WASM_ANYREF));
    else if (wasm_heap_is_defined(heap) && heap < g->types_with_constants)
        write_text(g, "(global.get $constant%u)", heap * CONSTANTS_PER_TYPE + below(g, CONSTANTS_PER_TYPE));
    else if (wasm_heap_is_defined(heap))
        write_text(g, "(ref.null none)");
    else
        write_text(g, "(ref.i31 %k)", WASM_I32);
}

void write_constant(struct generator *g, wasm_type type)
{
    if (wasm_is_ref(type)) {
        write_constant_reference(g, type);
    } else if (type == WASM_V128) {
        write_vector(g);
    } else {
        write_text(g, "(%t.const", type);
        type == WASM_I32 ? write_integer(g, 32) : type == WASM_I64 ? write_integer(g, 64) : write_float(g);
        write_text(g, ")");
    }
}

/* Types. */

bool fits(const struct generator *g, wasm_type type, wasm_type wanted)
{
    return wasm_is_subtype(&g->module, type, wanted);
}

wasm_type any_type(struct generator *g)
{
    return g->palette.items[below(g, g->palette.count)];
}

struct types any_types(struct generator *g, uint32_t most)
{
    struct types types = {.count = below(g, most + 1)};
    for (uint32_t i = 0; i < types.count; i++)
        types.items[i] = any_type(g);
    return types;
}

uint32_t any_type_below(struct generator *g, enum wasm_form form, uint32_t heap)
{
    uint32_t found = WASM_NO_INDEX;
    for (uint32_t i = 0, seen = 0; i < g->module.type_count; i++)
        if (g->types[i].form == form && wasm_heap_is_subtype(&g->module, i, heap) && one_in(g, ++seen))
            found = i;
    return found;
}

uint32_t any_of_form(struct generator *g, enum wasm_form form)
{
    return any_type_below(g, form, form == WASM_FORM_FUNCTION ? WASM_HEAP_FUNC : WASM_HEAP_ANY);
}

uint32_t any_function(struct generator *g, uint32_t heap)
{
    EACH_FROM_RANDOM(g, i, g->function_count)
        if (wasm_heap_is_subtype(&g->module, g->functions[i].type, heap))
            return i;
    UNREACHABLE();
}

/* Locals and labels. */

uint32_t add_local(struct generator *g, wasm_type type)
{
    assert(g->local_count < MOST_LOCALS);
    g->locals[g->local_count] = (struct local){.type = type};
    return g->local_count++;
}

uint32_t any_local(struct generator *g, wasm_type type, bool is_written)
{
    uint32_t found = WASM_NO_INDEX;
    for (uint32_t i = 0, seen = 0; i < g->local_count; i++) {
        const struct local *local = &g->locals[i];
        if ((is_written ? local->is_writable && fits(g, type, local->type)
                        : local->is_readable && fits(g, local->type, type)) &&
            one_in(g, ++seen))
            found = i;
    }
    return found;
}

uint32_t open_label(struct generator *g, const struct types *types, bool is_target)
{
    assert(g->label_count < MOST_LABELS);
    g->labels[g->label_count] = (struct label){*types, is_target};
    return g->label_count++;
}

void close_label(struct generator *g)
{
    g->label_count--;
}
