/* The life of one new object. It is used through its own type and its supertypes, directly and by detours that the
 * optimiser sees through only late, on paths that are common, rare or doomed. Doomed code takes it for any type. */
#include "tests/differential/generator.h"

enum { MOST_NESTING = 2 };

struct subject {
    uint32_t type, local;
    unsigned nesting;
    bool is_doomed, is_under_construction;
};

static void write_steps(struct generator *g, struct subject subject, uint32_t count);

/* Or WASM_NO_INDEX. */
static uint32_t any_mutable_field(struct generator *g, uint32_t type)
{
    EACH_FROM_RANDOM(g, i, g->types[type].field_count)
        if (g->types[type].fields[i].is_mutable)
            return i;
    return WASM_NO_INDEX;
}

/* Usually one that can be changed. */
static uint32_t any_object_type(struct generator *g)
{
    for (;;) {
        uint32_t type = any_of_form(g, one_in(g, 3) ? WASM_FORM_ARRAY : WASM_FORM_STRUCT);
        if (any_mutable_field(g, type) != WASM_NO_INDEX || one_in(g, 5))
            return type;
    }
}

/* As an anyref. */
static void write_detour(struct generator *g, struct subject subject)
{
    static const char *const detours[] = {
        "(block (result anyref) (global.set $shelf (local.get %u)) (global.get $shelf))",
        "(block (result anyref) (table.set $objects (i32.const 0) (local.get %u)) (table.get $objects (i32.const 0)))",
        "(struct.get $cell 0 (struct.new $cell (local.get %u)))",
        "(struct.get $cell 0 (struct.set $cell 0 (global.get $cell) (local.get %u)) (global.get $cell))",
        "(call $same (local.get %u))",
        "(any.convert_extern (extern.convert_any (local.get %u)))",
    };
    write_text(g, ANY_OF(g, detours), subject.local);
}

static void write_as(struct generator *g, struct subject subject, uint32_t view)
{
    wasm_type type = WASM_REF(view, true);
    bool is_direct = subject.is_under_construction;
    if (!is_direct && (subject.is_doomed || one_in(g, 4))) {
        write_text(g, "(ref.cast %t ", WASM_REF(view, one_in(g, 2)));
        write_detour(g, subject);
        write_text(g, ")");
    } else if (!is_direct && one_in(g, 6)) {
        write_text(g, "(select (result %t) (local.get %u) %o %c)", type, subject.local, view);
    } else {
        write_text(g, "(local.get %u)", subject.local);
    }
}

static uint32_t any_view(struct generator *g, struct subject subject)
{
    uint32_t view = subject.type;
    if (subject.is_doomed && (g->types[view].form == WASM_FORM_STRUCT || one_in(g, 2))) {
        view = any_object_type(g);
        return view == subject.type ? any_object_type(g) : view;
    }
    while (g->types[view].supertype != WASM_NO_INDEX && one_in(g, 2))
        view = g->types[view].supertype;
    return view;
}

static void write_index(struct generator *g, struct subject subject)
{
    if (subject.is_doomed)
        write_text(g, " %K", WASM_I32, one_in(g, 4) ? telling_integer(g, 32) : below(g, 1U << below(g, 28)));
    else
        write_text(g, one_in(g, 6) ? " (i32.and %i (i32.const %u))" : " (i32.const %u)", below(g, SHORTEST_ARRAY));
}

static void write_use(struct generator *g, struct subject subject, bool stores)
{
    uint32_t view = any_view(g, subject);
    const struct wasm_defined_type *type = &g->types[view];
    if (type->field_count == 0)
        return;
    uint32_t which = any_mutable_field(g, view);
    stores &= which != WASM_NO_INDEX;
    which = stores ? which : below(g, type->field_count);
    struct wasm_field field = type->fields[which];
    struct types value = just(wasm_unpacked(field.type));
    bool is_array = type->form == WASM_FORM_ARRAY;
    write_text(g, is_array ? "(array.%s%s %u " : "(struct.%s%s %u %u ", stores ? "set" : "get",
               stores ? "" : any_extension(g, field.type), view, which);
    write_as(g, subject, view);
    if (is_array)
        write_index(g, subject);
    if (stores)
        (one_in(g, 3) ? write_expression : write_noise)(g, value.items[0]);
    write_text(g, ")");
    if (!stores)
        write_consumers(g, &value);
}

static void write_identity_test(struct generator *g, struct subject subject)
{
    uint32_t other = add_local(g, WASM_REF(subject.type, true));
    write_text(g, "(local.set %u ", other);
    one_in(g, 2) ? write_new(g, subject.type) : write_as(g, subject, subject.type);
    write_text(g, ") (ref.eq (local.get %u) (local.get %u))", subject.local, other);
    write_observation(g, WASM_I32);
}

static void write_renewal(struct generator *g, struct subject subject)
{
    write_text(g, "(local.set %u ", subject.local);
    const struct wasm_defined_type *type = &g->types[subject.type];
    if (type->form == WASM_FORM_ARRAY && type->is_defaultable && one_in(g, 2))
        write_text(g, "(array.new_default %u (i32.const %u))", subject.type, SHORTEST_ARRAY);
    else
        write_new(g, one_in(g, 4) ? any_type_below(g, type->form, subject.type) : subject.type);
    write_text(g, ")");
}

static void write_escape(struct generator *g, struct subject subject)
{
    write_text(g, "(call $mix_object (local.get %u) (i32.const 1))", subject.local);
}

static void write_side_path(struct generator *g, struct subject subject)
{
    bool is_loop = one_in(g, 6), dooms = !is_loop && !one_in(g, 3);
    subject.nesting++;
    subject.is_doomed |= dooms;
    write_text(g, is_loop ? "(loop " : dooms ? "(if %d (then " : one_in(g, 2) ? "(if %r (then " : "(if %c (then ");
    if (one_in(g, 4))
        write_renewal(g, subject);
    if (dooms)
        write_use(g, subject, true);
    write_steps(g, subject, dooms ? one_in(g, 4) : 1 + below(g, 2));
    write_text(g, is_loop ? "(br_if 0 (i32.and (call $take_fuel) %c)))" : "))");
}

static void write_steps(struct generator *g, struct subject subject, uint32_t count)
{
    for (; count > 0; count--) {
        g->size_left--;
        if (subject.nesting < MOST_NESTING && one_in(g, 2 + 4 * subject.nesting))
            write_side_path(g, subject);
        else if (one_in(g, 10))
            write_identity_test(g, subject);
        else if (one_in(g, 10))
            write_escape(g, subject);
        else if (one_in(g, 10))
            write_statements(g);
        else
            write_use(g, subject, !one_in(g, subject.is_doomed ? 5 : 2));
    }
}

bool follow_an_object(struct generator *g, wasm_type type)
{
    struct subject subject = {.type = any_object_type(g)};
    type = WASM_REF(subject.type, one_in(g, 2));
    subject.local = add_local(g, type);
    int depth = g->depth;
    g->depth = MIN(depth, 1 + one_in(g, 4));
    write_text(g, "(block ");
    write_renewal(g, subject);
    subject.is_under_construction = true;
    for (uint32_t count = below(g, 4); count > 0; count--)
        write_use(g, subject, true);
    subject.is_under_construction = false;
    g->locals[subject.local].is_readable = true;
    write_steps(g, subject, 1 + below(g, 5));
    g->locals[subject.local].is_readable = false;
    if (!one_in(g, 4))
        write_escape(g, subject);
    write_text(g, ")");
    g->depth = depth;
    return true;
}

/* A local that cannot be null is set on one path only, and with it one that can. Some later code may set it again. */
bool set_late(struct generator *g, wasm_type type)
{
    if (!wasm_is_ref(type) || type == WASM_EXNREF)
        type = WASM_REF(any_of_form(g, WASM_FORM_STRUCT), false);
    uint32_t late = WASM_NO_INDEX;
    for (uint32_t i = 0; i < g->local_count; i++)
        if (g->locals[i].is_spare && one_in(g, 2))
            late = i;
    type = late == WASM_NO_INDEX ? wasm_non_null(type) : g->locals[late].type;
    uint32_t twin = one_in(g, 2) ? add_local(g, type | WASM_NULLABLE_BIT) : WASM_NO_INDEX;
    late = late == WASM_NO_INDEX ? add_local(g, type) : late;
    twin = twin == WASM_NO_INDEX ? add_local(g, type | WASM_NULLABLE_BIT) : twin;

    g->locals[late].is_spare = false;
    write_text(g, "(if %c (then (local.set %u (local.tee %u %e))", twin, late, type);
    g->locals[late] = (struct local){type, true, true};
    write_text(g, one_in(g, 2) ? "%S))" : "))");
    g->locals[late] = (struct local){type, .is_spare = true};
    g->locals[twin].is_readable = g->locals[twin].is_writable = true;
    write_text(g, "(call $mix_i32 (ref.is_null (local.get %u)))", twin);
    return true;
}
