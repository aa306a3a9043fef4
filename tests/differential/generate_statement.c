/* Code that leaves the stack as it was. A statement's production gets a type that it may use as it likes. */
#include "tests/differential/generator.h"

enum { MOST_CALL_COST = 1500, LONG_LOOP = 11 };

static const struct types nothing;

void write_observation(struct generator *g, wasm_type type)
{
    if (!wasm_is_ref(type))
        write_text(g, "(call $mix_%t)", type);
    else if (fits(g, type, WASM_ANYREF))
        write_text(g, "(call $mix_object (i32.const 1))");
    else if (fits(g, type, WASM_EXTERNREF))
        write_text(g, "(any.convert_extern) (call $mix_object (i32.const 1))");
    else
        write_text(g, "(call $mix_i32 (ref.is_null))");
}

void write_consumers(struct generator *g, const struct types *types)
{
    for (uint32_t i = types->count; i-- > 0;) {
        uint32_t local = any_local(g, types->items[i], true);
        if (local == WASM_NO_INDEX || one_in(g, 4))
            write_observation(g, types->items[i]);
        else
            write_text(g, "(local.set %u)", local);
    }
}

/* Assignments. */

static bool observe(struct generator *g, wasm_type type)
{
    write_text(g, "(block %e ", type);
    write_observation(g, type);
    write_text(g, ")");
    return true;
}

static bool set_local(struct generator *g, wasm_type type)
{
    uint32_t local = any_local(g, type, true);
    if (local != WASM_NO_INDEX)
        write_text(g, "(local.set %u %e)", local, g->locals[local].type);
    return local != WASM_NO_INDEX;
}

static bool set_global(struct generator *g, wasm_type type)
{
    (void)type;
    uint32_t global = below(g, g->global_count);
    write_text(g, "(global.set $g%u %e)", global, g->globals[global]);
    return true;
}

static bool shuffle_values(struct generator *g, wasm_type type)
{
    (void)type;
    struct types values = any_types(g, one_in(g, 4) ? MOST_VALUES : 5);
    write_text(g, "(block %v %S", &values);
    write_consumers(g, &values);
    write_text(g, ")");
    return true;
}

static bool store(struct generator *g, wasm_type type)
{
    return write_access(g, type, true);
}

static bool set_field(struct generator *g, wasm_type type)
{
    (void)type;
    uint32_t index = any_of_form(g, WASM_FORM_STRUCT);
    EACH_FROM_RANDOM(g, i, g->types[index].field_count) {
        struct wasm_field field = g->types[index].fields[i];
        if (field.is_mutable) {
            write_text(g, "(struct.set %u %u %o %e)", index, i, index, wasm_unpacked(field.type));
            return true;
        }
    }
    return false;
}

static bool set_element(struct generator *g, wasm_type type)
{
    uint32_t array = any_of_form(g, WASM_FORM_ARRAY);
    type = wasm_unpacked(g->types[array].fields[0].type);
    if (!g->types[array].fields[0].is_mutable)
        return false;
    uint32_t length = below(g, SHORTEST_ARRAY + 1), to = below(g, SHORTEST_ARRAY + 1 - length);
    uint32_t from = below(g, is_reckless(g) ? 20 : SHORTEST_ARRAY + 1 - length);
    if (one_in(g, 6)) {
        write_text(g, "(array.fill %u %o (i32.const %u) %e (i32.const %u))", array, array, from, type, length);
    } else if (one_in(g, 5)) {
        write_text(g, "(array.copy %u %u %o (i32.const %u) %o (i32.const %u) (i32.and %i (i32.const %u)))", array,
                   array, array, to, array, from, length);
    } else if (!wasm_is_ref(type) && one_in(g, 8)) {
        write_text(g, "(array.init_data %u $bytes %o (i32.const %u) (i32.and %i (i32.const 63)) (i32.const %u))", array,
                   array, from, length);
    } else if (type == WASM_ANYREF && one_in(g, 4)) {
        write_text(g, "(array.init_elem %u $references %o (i32.const %u) (i32.const %u) (i32.const %u))", array, array,
                   to, from, length);
    } else {
        write_text(g, "(array.set %u ", array);
        write_element(g, array);
        write_text(g, " %e)", type);
    }
    return true;
}

static void write_short_length(struct generator *g, wasm_type type)
{
    if (one_in(g, 2))
        write_text(g, "(%t.const %u)", type, below(g, 70));
    else
        write_text(g, "(%t.and %e (%t.const 63))", type, type, type);
}

static bool change_memory(struct generator *g, wasm_type type)
{
    uint32_t memory = below(g, g->memory_count);
    type = wasm_address_type(g->memories[memory]);
    if (one_in(g, 7)) {
        write_text(g, "(call $mix_%t (%t.add (memory.grow %u (%t.const 1)) (memory.size %u)))", type, type, memory,
                   type, memory);
        return true;
    }
    if (one_in(g, 3)) {
        write_text(g, "(memory.copy %u %u %a %a ", memory, memory, memory, memory);
        write_short_length(g, type);
    } else if (one_in(g, 2)) {
        write_text(g, "(memory.fill %u %a %i ", memory, memory);
        write_short_length(g, type);
    } else {
        write_text(g, "(memory.init %u $bytes %a (i32.and %i (i32.const 127)) ", memory, memory);
        write_short_length(g, WASM_I32);
    }
    write_text(g, ")");
    return true;
}

static bool change_table(struct generator *g, wasm_type type)
{
    uint32_t function = below(g, g->function_count);
    type = WASM_ANYREF;
    switch (below(g, 8)) {
    case 0: write_text(g, "(table.fill $objects (i32.and %i (i32.const 3)) %e (i32.const 3))", type); break;
    case 1:
        write_text(g, "(table.copy $objects $objects (i32.and %i (i32.const 3)) (i32.const 2) (i32.const 4))");
        break;
    case 2:
        write_text(g, "(call $mix_i32 (i32.add (table.grow $objects %e (i32.const 2)) (table.size $objects)))", type);
        break;
    case 3:
        write_text(g, "(table.set $functions (i32.const %u) %e)", function,
                   WASM_REF(g->functions[function].type, false));
        break;
    default: write_text(g, "(table.set $objects (i32.and %i (i32.const %u)) %e)", TABLE_SIZE - 1, type); break;
    }
    return true;
}

static bool collect(struct generator *g, wasm_type type)
{
    (void)type;
    write_text(g, "(call $collect)");
    return true;
}

/* Branches. */

static bool if_else(struct generator *g, wasm_type type)
{
    (void)type;
    write_text(g, "(if $l%u %c", g->label_count);
    open_label(g, &nothing, true);
    write_text(g, one_in(g, 2) ? " (then %S))" : " (then %S) (else %S))");
    close_label(g);
    return true;
}

/* Code that hardly ever runs may do without guards. The compiler sees casts and checks in it that must fail. */
static bool stray(struct generator *g, wasm_type type)
{
    (void)type;
    unsigned recklessness = g->recklessness;
    write_text(g, "(if %d (then ");
    g->recklessness = 400;
    write_statements(g);
    g->recklessness = recklessness;
    write_text(g, "))");
    return true;
}

static bool block_with_values(struct generator *g, wasm_type type)
{
    (void)type;
    struct types parameters = any_types(g, 3), results = any_types(g, 3);
    bool is_if = one_in(g, 2);
    write_text(g, "(block %v ", &parameters);
    write_text(g, is_if ? "(if $l%u (param%l) (result%l) %c" : "(block $l%u (param%l) (result%l)", g->label_count,
               &parameters, &results);
    open_label(g, &results, true);
    for (int arm = 0; arm <= is_if; arm++) {
        write_text(g, "%s %S", !is_if ? "" : arm ? "(else" : "(then");
        write_consumers(g, &parameters);
        write_text(g, "%v%s", &results, is_if ? ")" : "");
    }
    close_label(g);
    write_text(g, ")");
    write_consumers(g, &results);
    write_text(g, ")");
    return true;
}

static uint32_t any_target(struct generator *g)
{
    uint32_t label = g->label_count - 1;
    while (label > 0 && (!g->labels[label].is_target || one_in(g, 3)))
        label--;
    return label;
}

static bool branch(struct generator *g, wasm_type type)
{
    uint32_t label = any_target(g);
    const struct types *values = &g->labels[label].types;
    if (label == 0 && !one_in(g, 4))
        return false;
    if (one_in(g, 3)) {
        write_text(g, label ? "(if %c (then (block %v (br $l%u))))" : "(if %c (then (return %v)))", values, label);
        return true;
    }
    if (wasm_is_ref(type) && one_in(g, 3)) {
        write_text(g, "(block (br_on_null $l%u %v %e) ", label, values, type | WASM_NULLABLE_BIT);
        write_observation(g, type);
    } else {
        write_text(g, "(block (br_if $l%u %v %c) ", label, values);
    }
    write_consumers(g, values);
    write_text(g, ")");
    return true;
}

static bool switch_cases(struct generator *g, wasm_type type)
{
    struct types values = one_in(g, 3) ? just(type) : nothing;
    uint32_t first = g->label_count, cases = 2 + below(g, 4), entries = 1 + below(g, 12);
    write_text(g, "(block ");
    for (uint32_t i = 0; i < cases; i++)
        write_text(g, "(block $l%u (result%l) ", open_label(g, &values, true), &values);
    write_text(g, "(br_table");
    for (uint32_t i = 0; i < entries; i++)
        write_text(g, " $l%u", first + below(g, cases));
    write_text(g, one_in(g, 4) ? "%v %i)" : "%v (i32.and %i (i32.const 7)))", &values);
    while (cases--) {
        write_text(g, ")");
        close_label(g);
        write_consumers(g, &values);
        if (cases)
            write_text(g, one_in(g, 2) ? "%S %v" : "%S %v (br $l%u)", &values, first);
    }
    write_text(g, ")");
    return true;
}

/* Loops. */

void write_repeated(struct generator *g, uint32_t counter, uint32_t turns)
{
    g->locals[counter].is_readable = true;
    g->repeats *= turns;
    if (g->has_long_loops && turns >= LONG_LOOP)
        write_text(g, "(call $settle)");
    write_statements(g);
    g->repeats /= turns;
}

static bool counted_loop(struct generator *g, wasm_type type)
{
    uint32_t turns = g->has_long_loops && one_in(g, 2) ? LONG_LOOP : 1;
    turns += below(g, one_in(g, 6) ? 60 : 7);
    if (g->repeats * turns > MOST_REPEATS)
        return false;
    type = type == WASM_I64 ? type : WASM_I32;
    uint32_t counter = add_local(g, type), exit = open_label(g, &nothing, true), step = 1 + below(g, 2);
    write_text(g, "(block $l%u (local.set %u (%t.const 0)) (loop ", exit, counter, type);
    bool tests_first = one_in(g, 2);
    if (tests_first)
        write_text(g, "(br_if 1 (%t.ge_s (local.get %u) (%t.const %u)))", type, counter, type, (turns - 1) * step);
    write_repeated(g, counter, turns);
    write_text(g, "(br_if 0 (%t.lt_u (local.tee %u (%t.add (local.get %u) (%t.const %u))) (%t.const %u)))))", type,
               counter, type, counter, type, step, type, (turns + tests_first) * step);
    close_label(g);
    return true;
}

/* Walks over an array as programs do, with an index that is now and then off by one. */
static bool array_loop(struct generator *g, wasm_type type)
{
    enum { MOST_TURNS = 12 };
    if (g->repeats * MOST_TURNS > MOST_REPEATS)
        return false;
    uint32_t index = any_of_form(g, WASM_FORM_ARRAY);
    struct wasm_field element = g->types[index].fields[0];
    uint32_t array = add_local(g, WASM_REF(index, true)), counter = add_local(g, WASM_I32);
    type = wasm_unpacked(element.type);
    write_text(g, "(block (local.set %u %o) (local.set %u (i32.const %s)) (loop", array, index, counter,
               is_reckless(g) ? "-1" : "0");
    write_text(g, " (br_if 1 (i32.%s (local.get %u) (array.len (local.get %u))))",
               is_reckless(g) ? "gt_s"
               : one_in(g, 2) ? "ge_s"
                              : "ge_u",
               counter, array);
    write_text(g, " (array.get%s %u (local.get %u) (local.get %u))", wasm_is_packed(element.type) ? "_s" : "", index,
               array, counter);
    struct types value = just(type);
    write_consumers(g, &value);
    write_repeated(g, counter, MOST_TURNS);
    if (element.is_mutable)
        write_text(g, "(array.set %u (local.get %u) (local.get %u) %k)", index, array, counter, type);
    write_text(g, "(br_if 0 (i32.lt_s (local.tee %u (i32.add (local.get %u) (i32.const 1))) (i32.const %u)))))",
               counter, counter, MOST_TURNS);
    return true;
}

static bool fuelled_loop(struct generator *g, wasm_type type)
{
    (void)type;
    struct types values = any_types(g, 3);
    write_text(g, "(block %v", &values);
    uint32_t label = open_label(g, &values, true);
    write_text(g, " (loop $l%u (param%l) ", label, &values);
    write_consumers(g, &values);
    write_text(g, "(if (call $take_fuel) (then %S (br_if $l%u %v %c) ", label, &values);
    write_consumers(g, &values);
    write_text(g, "))))");
    close_label(g);
    return true;
}

/* Calls. */

static void write_any_call(struct generator *g, uint32_t type, const char *prefix)
{
    uint32_t one = any_function(g, type),
             other = is_reckless(g) ? below(g, g->function_count + 2) : any_function(g, type);
    if (one_in(g, 4))
        write_text(g, "(%scall $f%u%A)", prefix, one, type);
    else if (one_in(g, 3))
        write_text(g, "(%scall_indirect $functions (type %u)%A (select (i32.const %u) (i32.const %u) %c))", prefix,
                   type, type, one, other);
    else
        write_text(g, "(%scall_ref %u%A %o)", prefix, type, type, type);
}

void write_call(struct generator *g, uint32_t type, bool is_tail)
{
    const struct type_plan *plan = &g->plans[type];
    const char *prefix = is_tail ? "return_" : "";
    uint32_t callee = any_function(g, type);
    uint64_t cost = g->functions[callee].cost * g->repeats;
    if (callee < g->function && cost < MOST_CALL_COST && !one_in(g, 4)) {
        g->functions[g->function].cost += cost;
        write_text(g, "(%scall $f%u%A)", prefix, callee, type);
        return;
    }
    write_text(g, "(if (result%l) (call $take_fuel) (then ", is_tail ? &nothing : &plan->results);
    write_any_call(g, type, prefix);
    write_text(g, ") (else");
    for (uint32_t i = 0; i < plan->results.count && !is_tail; i++)
        write_text(g, " %k", plan->results.items[i]);
    write_text(g, "))");
}

static bool call(struct generator *g, wasm_type type)
{
    (void)type;
    uint32_t callee = any_of_form(g, WASM_FORM_FUNCTION);
    write_text(g, "(block ");
    write_call(g, callee, false);
    write_consumers(g, &g->plans[callee].results);
    write_text(g, ")");
    return true;
}

static bool tail_call(struct generator *g, wasm_type type)
{
    (void)type;
    uint32_t callee = any_of_form(g, WASM_FORM_FUNCTION);
    const struct types *given = &g->plans[callee].results, *wanted = &g->labels[0].types;
    if (given->count != wanted->count || memcmp(given->items, wanted->items, given->count * sizeof *given->items) != 0)
        return false;
    write_text(g, "(if %c (then ");
    write_call(g, callee, true);
    write_text(g, "))");
    return true;
}

/* Exceptions. */

static bool throw_sometimes(struct generator *g, wasm_type type)
{
    (void)type;
    uint32_t tag = below(g, TAG_COUNT), label = below(g, g->label_count);
    if (g->try_depth == 0 && !one_in(g, 4))
        return false;
    if (is_reckless(g))
        write_text(g, "(if %c (then (unreachable)))");
    else if (g->labels[label].is_catch)
        write_text(g, "(if %c (then (rethrow $l%u)))", label);
    else if (!g->has_legacy_exceptions && one_in(g, 4))
        write_text(g, "(block (throw_ref (br_on_null 0 %e)))", WASM_EXNREF);
    else
        write_text(g, "(if %c (then (throw %u%v)))", tag, &g->tags[tag]);
    return true;
}

static void write_protected(struct generator *g, const struct types *results)
{
    g->try_depth++;
    write_statements(g);
    if (one_in(g, 2))
        (one_in(g, 2) ? throw_sometimes : call)(g, WASM_I32);
    write_text(g, "%v", results);
    g->try_depth--;
}

static void write_legacy_try(struct generator *g, const struct types *results)
{
    uint32_t label = open_label(g, results, true);
    write_text(g, "(try $l%u (result%l) (do ", label, results);
    write_protected(g, results);
    if (one_in(g, 5)) {
        write_text(g, ") (delegate $l%u", below(g, label));
    } else {
        g->labels[label].is_catch = true;
        for (uint32_t clauses = below(g, 3); clauses > 0; clauses--) {
            uint32_t tag = below(g, TAG_COUNT);
            write_text(g, ") (catch %u ", tag);
            write_consumers(g, &g->tags[tag]);
            write_text(g, "%S%v", results);
        }
        if (!one_in(g, 4))
            write_text(g, ") (catch_all %S%v", results);
    }
    write_text(g, "))");
    close_label(g);
}

static void write_try_table(struct generator *g, const struct types *results)
{
    struct types caught[3];
    uint32_t tags[3], clauses = 1 + below(g, 3), exit = open_label(g, results, true);
    bool keeps[3];
    write_text(g, "(block $l%u (result%l) ", exit, results);
    for (uint32_t i = clauses; i-- > 0;) {
        tags[i] = i == clauses - 1 && !one_in(g, 4) ? WASM_NO_INDEX : below(g, TAG_COUNT);
        caught[i] = tags[i] == WASM_NO_INDEX ? nothing : g->tags[tags[i]];
        keeps[i] = one_in(g, 3);
        if (keeps[i])
            caught[i].items[caught[i].count++] = WASM_EXNREF;
        write_text(g, "(block $l%u (result%l) ", open_label(g, &caught[i], one_in(g, 3)), &caught[i]);
    }
    write_text(g, "(br $l%u (try_table (result%l)", exit, results);
    for (uint32_t i = 0; i < clauses; i++)
        if (tags[i] == WASM_NO_INDEX)
            write_text(g, " (catch_all%s %u)", keeps[i] ? "_ref" : "", i);
        else
            write_text(g, " (catch%s %u %u)", keeps[i] ? "_ref" : "", tags[i], i);
    write_protected(g, results);
    write_text(g, "))");
    for (uint32_t i = 0; i < clauses; i++) {
        write_text(g, ")");
        close_label(g);
        write_consumers(g, &caught[i]);
        write_text(g, "%S (br $l%u%v)", exit, results);
    }
    write_text(g, ")");
    close_label(g);
}

void write_try(struct generator *g, const struct types *results)
{
    (g->has_legacy_exceptions ? write_legacy_try : write_try_table)(g, results);
}

static bool try_statements(struct generator *g, wasm_type type)
{
    (void)type;
    write_try(g, &nothing);
    return true;
}

void write_statements(struct generator *g)
{
    static const struct production productions[] = {
        {8, observe},
        {24, set_local},
        {4, set_global},
        {3, shuffle_values},
        {6, store},
        {10, set_field},
        {6, set_element},
        {1, change_memory},
        {2, change_table},
        {2, collect},
        {8, if_else},
        {2, block_with_values},
        {6, branch},
        {2, switch_cases},
        {6, counted_loop},
        {3, array_loop},
        {2, fuelled_loop},
        {6, call},
        {2, tail_call},
        {4, throw_sometimes},
        {4, try_statements},
        {3, wander},
        {2, pass_a_box},
        {4, go_through_states},
        {4, go_to},
        {2, stray},
        {9, follow_an_object},
        {3, set_late},
        {4, probe_edges},
        {3, walk_a_cursor},
        {2, fill_from_neighbours},
    };
    for (uint32_t count = 1 + below(g, 3); count > 0 && g->depth > 0 && g->size_left > 0; count--) {
        write_text(g, "\n");
        write_production(g, productions, g->statement_bias, COUNT_OF(productions), any_type(g));
    }
}
