/* A module's plan, its declarations and its functions. */
#include "tests/differential/generator.h"

enum { FUEL_PER_RUN = 24 };

/* The plan. */

static void choose_habits(struct generator *g)
{
    static const uint8_t biases[] = {0, 1, 1, 1, 1, 2, 4};
    static const unsigned recklessness[] = {0, 0, 0, 4, 15, 60};
    for (size_t i = 0; i < MOST_PRODUCTIONS; i++) {
        g->expression_bias[i] = i ? ANY_OF(g, biases) : 1;
        g->statement_bias[i] = i ? ANY_OF(g, biases) : 1;
    }
    g->recklessness = ANY_OF(g, recklessness);
    g->has_vectors = one_in(g, 3);
    g->has_legacy_exceptions = one_in(g, 3);
    g->has_long_loops = one_in(g, 2);
}

static void add_types(struct generator *g, enum wasm_form form, uint32_t count, uint32_t subtype_odds)
{
    for (uint32_t first = g->module.type_count, i = first; i < first + count; i++) {
        g->types[i] = (struct wasm_defined_type){
            .form = form, .supertype = WASM_NO_INDEX, .canonical = i, .is_final = one_in(g, 2)};
        if (i > first && one_in(g, subtype_odds)) {
            struct wasm_defined_type *above = &g->types[g->types[i].supertype = first + below(g, i - first)];
            g->types[i].depth = above->depth + 1;
            above->is_final = false;
        }
        g->module.type_count++;
    }
}

static wasm_type new_palette_type(struct generator *g)
{
    static const wasm_type numbers[] = {WASM_I32, WASM_I32, WASM_I64, WASM_F32, WASM_F64};
    static const uint32_t abstract[] = {WASM_HEAP_ANY, WASM_HEAP_ANY,    WASM_HEAP_EQ,
                                        WASM_HEAP_I31, WASM_HEAP_EXTERN, WASM_HEAP_FUNC};
    if (g->has_vectors && one_in(g, 4))
        return WASM_V128;
    if (one_in(g, 2))
        return ANY_OF(g, numbers);
    if (!g->has_legacy_exceptions && one_in(g, 12))
        return WASM_EXNREF;
    uint32_t heap = one_in(g, 4) ? ANY_OF(g, abstract) : below(g, g->module.type_count);
    return WASM_REF(heap, one_in(g, 2));
}

/* So that every type has constants, a field can only need an object of an earlier type. */
static struct wasm_field new_field(struct generator *g, uint32_t holder)
{
    struct wasm_field field = {.type = any_type(g)};
    field.is_mutable = !one_in(g, 4);
    if (one_in(g, 4))
        field.type = one_in(g, 2) ? WASM_I8 : WASM_I16;
    else if (wasm_is_ref(field.type) && wasm_heap_is_defined(wasm_heap_type(field.type)) &&
             wasm_heap_type(field.type) >= holder)
        field.type |= WASM_NULLABLE_BIT;
    return field;
}

/* A subtype may say more about what an immutable field holds. */
static void narrow_field(struct generator *g, struct wasm_field *field, uint32_t holder)
{
    if (field->is_mutable || !wasm_is_ref(field->type))
        return;
    uint32_t heap = any_type_below(g, WASM_FORM_STRUCT, wasm_heap_type(field->type));
    if (heap < holder)
        field->type = WASM_REF(heap, wasm_is_nullable(field->type) && one_in(g, 2));
}

static void plan_struct(struct generator *g, uint32_t index)
{
    struct wasm_defined_type *type = &g->types[index];
    struct type_plan *plan = &g->plans[index];
    bool is_vtable = g->types[index - 1].form != WASM_FORM_STRUCT;
    if (type->supertype == WASM_NO_INDEX && !is_vtable && one_in(g, 2))
        for (uint32_t count = 1 + below(g, 2); count > 0; count--, plan->constant_fields++) {
            uint32_t heap = below(g, index);
            plan->fields[type->field_count++] = (struct wasm_field){WASM_REF(heap, one_in(g, 2)), false};
        }
    for (uint32_t count = below(g, 5); count > 0 && type->field_count < MOST_VALUES; count--)
        plan->fields[type->field_count++] =
            is_vtable ? (struct wasm_field){WASM_REF(below(g, index), false), false} : new_field(g, index);
}

static void plan_type(struct generator *g, uint32_t index)
{
    struct wasm_defined_type *type = &g->types[index];
    struct type_plan *plan = &g->plans[index];
    if (type->supertype != WASM_NO_INDEX) {
        *plan = g->plans[type->supertype];
        type->field_count = g->types[type->supertype].field_count;
        for (uint32_t i = 0; i < type->field_count; i++)
            narrow_field(g, &plan->fields[i], index);
    } else if (type->form == WASM_FORM_FUNCTION) {
        plan->parameters = any_types(g, one_in(g, 4) ? MOST_VALUES : 4);
        plan->is_resumable = plan->parameters.count && one_in(g, 5);
        if (plan->is_resumable)
            plan->parameters.items[0] = WASM_I32;
        plan->results = index && one_in(g, 2) ? g->plans[index - 1].results : any_types(g, one_in(g, 8) ? 12 : 2);
    } else if (type->form == WASM_FORM_ARRAY) {
        plan->fields[type->field_count++] = new_field(g, index);
    }
    if (type->form == WASM_FORM_STRUCT)
        plan_struct(g, index);
    type->fields = plan->fields;
    type->is_defaultable = true;
    for (uint32_t i = 0; i < type->field_count; i++)
        type->is_defaultable &= wasm_is_defaultable(plan->fields[i].type);
}

static void plan_module(struct generator *g)
{
    g->module.types = g->types;
    uint32_t signatures = 1 + below(g, 4);
    add_types(g, WASM_FORM_FUNCTION, signatures, 5);
    add_types(g, WASM_FORM_STRUCT, 2 + below(g, 6), 2);
    add_types(g, WASM_FORM_ARRAY, 1 + below(g, 3), 3);
    g->palette = just(WASM_I32);
    for (uint32_t count = 2 + below(g, 10); count > 0; count--)
        g->palette.items[g->palette.count++] = new_palette_type(g);
    for (uint32_t i = 0; i < g->module.type_count; i++)
        plan_type(g, i);

    g->function_count = signatures + below(g, 4);
    for (uint32_t i = 0; i < g->function_count; i++)
        g->functions[i].type = i < signatures ? i : below(g, signatures);
    for (uint32_t i = 0; i < TAG_COUNT; i++)
        g->tags[i] = any_types(g, 3);
    for (uint32_t count = 2 + below(g, 6); g->global_count < count;)
        g->globals[g->global_count++] = any_type(g);
    for (uint32_t count = 1 + one_in(g, 6); g->memory_count < count; g->memory_count++) {
        g->memories[g->memory_count].is_64 = one_in(g, 6);
        g->memories[g->memory_count].is_shared = one_in(g, 4);
    }
}

/* Declarations. */

static void write_type(struct generator *g, uint32_t index)
{
    const struct wasm_defined_type *type = &g->types[index];
    write_text(g, "\n (type (;%u;) (sub%s", index, type->is_final ? " final" : "");
    if (type->supertype != WASM_NO_INDEX)
        write_text(g, " %u", type->supertype);
    if (type->form == WASM_FORM_FUNCTION)
        write_text(g, " (func (param%l) (result%l)", &g->plans[index].parameters, &g->plans[index].results);
    else
        write_text(g, type->form == WASM_FORM_STRUCT ? " (struct (field" : " (array");
    for (uint32_t i = 0; i < type->field_count; i++)
        write_text(g, type->fields[i].is_mutable ? " (mut %t)" : " %t", type->fields[i].type);
    write_text(g, type->form == WASM_FORM_STRUCT ? "))))" : ")))");
}

static void write_constants_of(struct generator *g, uint32_t index)
{
    const struct wasm_defined_type *type = &g->types[index];
    for (uint32_t n = 0; n < CONSTANTS_PER_TYPE && type->form != WASM_FORM_FUNCTION; n++) {
        write_text(g, "(global $constant%u (ref %u) (%s.new %u", index * CONSTANTS_PER_TYPE + n, index,
                   type->form == WASM_FORM_STRUCT ? "struct" : "array", index);
        for (uint32_t i = 0; i < type->field_count; i++)
            write_text(g, " %k", wasm_unpacked(type->fields[i].type));
        write_text(g, type->form == WASM_FORM_STRUCT ? "))\n" : " (i32.const %u)))\n", SHORTEST_ARRAY + n);
    }
    g->types_with_constants++;
}

static void write_data(struct generator *g)
{
    static const char characters[] = "0123456789abcdefghijklmnopqrstuvwxyz ?@";
    write_text(g, "\"");
    for (uint32_t i = 0; i < DATA_SIZE; i++)
        one_in(g, 4) ? buffer_printf(g->text, "\\%02x", below(g, 256))
                     : buffer_append_byte(g->text, characters[below(g, sizeof characters - 1)]);
    write_text(g, "\")\n");
}

static void write_declarations(struct generator *g)
{
    write_text(g, "(rec");
    for (uint32_t i = 0; i < g->module.type_count; i++)
        write_type(g, i);
    write_text(g, ")\n(import \"tenure\" \"gc\" (func $gc))\n");
    if (g->has_long_loops)
        write_text(g, "(import \"harness\" \"settle\" (func $settle))\n");
    for (uint32_t i = 0; i < TAG_COUNT; i++)
        write_text(g, "(tag (param%l))\n", &g->tags[i]);
    for (uint32_t i = 0; i < g->module.type_count; i++)
        write_constants_of(g, i);
    for (uint32_t i = 0; i < g->global_count; i++)
        write_text(g, "(global $g%u (mut %t) %k)\n", i, g->globals[i], g->globals[i]);
    for (uint32_t i = 0; i < g->memory_count; i++) {
        wasm_type address = wasm_address_type(g->memories[i]);
        write_text(g, "(memory %t 1 2%s) (data (memory %u) (%t.const 0) ", address,
                   g->memories[i].is_shared ? " shared" : "", i, address);
        write_data(g);
    }
    write_text(g, "(data $bytes ");
    write_data(g);
    write_text(g, "(table $objects %u %u anyref) (table $functions %u funcref)\n", TABLE_SIZE, TABLE_SIZE + 4,
               g->function_count + 1);
    write_text(g, "(elem (table $functions) (i32.const 0) func");
    for (uint32_t i = 0; i < g->function_count; i++)
        write_text(g, " $f%u", i);
    write_text(g, ")\n(elem $references anyref");
    for (uint32_t i = 0; i <= SHORTEST_ARRAY; i++)
        write_text(g, " %k", WASM_REF(any_of_form(g, WASM_FORM_STRUCT), true));
    write_text(g, ")\n");
}

/* Functions. */

static void add_variable(struct generator *g, wasm_type type)
{
    g->locals[add_local(g, type)] = (struct local){type, true, true};
}

static void write_variables(struct generator *g)
{
    for (uint32_t count = below(g, one_in(g, 4) ? 32 : 8); count > 0; count--) {
        wasm_type type = any_type(g);
        g->depth = (int)below(g, 3);
        g->size_left = 8;
        if (one_in(g, 10) && set_late(g, type))
            continue;
        uint32_t local = add_local(g, type);
        if (!wasm_is_defaultable(type) || !one_in(g, 4))
            write_text(g, "\n(local.set %u %e)", local, type);
        g->locals[local] = (struct local){type, true, true};
    }
}

static void write_ordinary_body(struct generator *g, const struct types *results)
{
    bool is_tiny = one_in(g, 4), resumes = !is_tiny && g->plans[g->functions[g->function].type].is_resumable;
    if (resumes)
        g->locals[0].is_writable = false;
    if (!is_tiny)
        write_variables(g);
    g->size_left = is_tiny ? (int)below(g, 8) : 20 + (int)below(g, 100);
    g->depth = 3;
    if (resumes)
        write_states(g, 0);
    while (g->size_left > 0) {
        g->depth = 2 + (int)below(g, 5);
        write_statements(g);
    }
    for (uint32_t i = 0; i < g->local_count; i++) {
        if (g->locals[i].is_writable && !one_in(g, 3)) {
            write_text(g, "\n(block (local.get %u) ", i);
            write_observation(g, g->locals[i].type);
            write_text(g, ")");
        }
    }
    g->size_left = 8;
    g->depth = 2;
    write_text(g, "\n%v", results);
}

static void write_run_body(struct generator *g, const struct types *results)
{
    (void)results;
    write_text(g, "(call $begin_run (local.get 0) (i32.const %u))", FUEL_PER_RUN);
    for (uint32_t i = 0; i < g->function_count; i++) {
        const struct type_plan *plan = &g->plans[g->functions[i].type];
        g->size_left = 8;
        g->depth = 1;
        write_text(g, "\n(if (i32.ne (i32.rem_u (local.get 0) (i32.const %u)) (i32.const %u)) (then ",
                   g->function_count + 1, i);
        write_text(g, g->has_legacy_exceptions ? "(try (do " : "(try_table (catch_all 0) ");
        write_text(g, "(call $f%u%A) ", i, g->functions[i].type);
        write_consumers(g, &plan->results);
        write_text(g, g->has_legacy_exceptions ? ") (catch_all))))" : ")))");
    }
    write_text(g, "\n(global.get $hash)");
}

/* The body is written first, as it adds locals. */
static void write_function(struct generator *g, const struct types *parameters, const struct types *results,
                           void (*write_body)(struct generator *, const struct types *))
{
    struct buffer *whole = g->text, body = {0};
    g->local_count = 0;
    g->repeats = 1;
    for (uint32_t i = 0; i < parameters->count; i++)
        add_variable(g, parameters->items[i]);
    g->text = &body;
    open_label(g, results, true);
    write_body(g, results);
    close_label(g);
    g->text = whole;

    write_text(g, " (param%l) (result%l)\n (local", parameters, results);
    for (uint32_t i = parameters->count; i < g->local_count; i++)
        write_text(g, " %t", g->locals[i].type);
    write_text(g, ")\n (block $l0 (result%l) ", results);
    buffer_append(whole, body.data, body.size);
    write_text(g, "))\n");
    buffer_free(&body);
}

void generate_module(uint64_t seed, struct buffer *text)
{
    struct generator *g = &(struct generator){.random = hash_combine(seed, 1), .text = text};
    choose_habits(g);
    plan_module(g);
    write_text(g, "(module\n");
    write_declarations(g);
    if (one_in(g, 2))
        write_classes(g);
    write_support(g);
    for (; g->function < g->function_count; g->function++) {
        const struct type_plan *plan = &g->plans[g->functions[g->function].type];
        write_text(g, "(func $f%u (type %u)", g->function, g->functions[g->function].type);
        write_function(g, &plan->parameters, &plan->results, write_ordinary_body);
    }
    struct types parameter = just(WASM_I32), result = just(WASM_I64);
    write_text(g, "(func (export \"run\")");
    write_function(g, &parameter, &result, write_run_body);
    write_text(g, ")\n");
}
