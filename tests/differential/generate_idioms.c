/* Patterns that real compilers emit and the optimiser looks for, with their constants and comparisons left to chance,
 * so that near misses come up too. */
#include "tests/differential/generator.h"

/* Sets a local that only the caller uses, and returns it. */
static uint32_t write_temporary(struct generator *g, wasm_type type)
{
    uint32_t local = add_local(g, type);
    write_text(g, "(local.set %u %e)", local, type);
    return local;
}

/* Expressions. */

static void write_three_way_comparison(struct generator *g)
{
    wasm_type type = one_in(g, 3) ? WASM_I64 : WASM_I32;
    uint32_t a = write_temporary(g, type), b = write_temporary(g, type);
    static const char *const outcomes[] = {"0", "0", "1", "-1", "255"};
    bool selects = one_in(g, 2);
    write_text(g, selects ? "(i32.const -1)" : "");
    for (int i = 0; i < 2; i++)
        write_text(g, "(%t.%C (local.get %u) (local.get %u))", type, a, b);
    write_text(g, selects ? "(select)" : "(i32.sub)");
    write_text(g, one_in(g, 4) ? "(i32.and (i32.const 255))" : "");
    write_text(g, "(i32.%C (i32.const %s))", ANY_OF(g, outcomes));
}

static void write_rotation(struct generator *g)
{
    uint32_t value = write_temporary(g, WASM_I32), up = below(g, 40);
    write_text(g, "(i32.%s (i32.shl (local.get %u) (i32.const %u))", one_in(g, 4) ? "xor" : "or", value, up);
    write_text(g, " (i32.shr_%s (local.get %u) (i32.const %u)))", one_in(g, 6) ? "s" : "u", value,
               64 - up - one_in(g, 6));
}

static void write_wide_sum(struct generator *g)
{
    if (one_in(g, 3)) {
        write_text(g, "(i32.wrap_i64 (i64.add (i64.add %e (i64.shl %e (i64.const %u))) %k))", WASM_I64, WASM_I64,
                   below(g, 4), WASM_I64);
        return;
    }
    write_text(g, "(i32.wrap_i64 (i64.add (i64.extend_i32_%s %i) ", one_in(g, 2) ? "s" : "u");
    write_text(g, one_in(g, 2) ? "%k))" : "(i64.extend_i32_u %i)))", WASM_I64);
}

static void write_scaled_sum(struct generator *g)
{
    write_text(g,
               one_in(g, 2) ? "(i32.add (i32.add %i (i32.shl %i (i32.const %u))) %k)"
                            : "(i32.add (i32.shl %i (i32.const %u)) %k)",
               below(g, 5), WASM_I32);
}

/* The sum may be in bounds only because it wraps. */
static void write_indexed_load(struct generator *g)
{
    if (g->memories[0].is_64) {
        write_text(g, "%i");
        return;
    }
    uint32_t bias = one_in(g, 2) ? 0 : below(g, 16), shift = below(g, 3);
    write_text(g,
               "(i32.load8_u offset=%u (i32.add (i32.shl (i32.sub (i32.and %i (i32.const 0x%s000001f)) (i32.const %u))",
               below(g, 8), shift && one_in(g, 3) ? "8" : "0", bias);
    write_text(g, " (i32.const %u)) (i32.const %u)))", shift, (bias << shift) + below(g, 32));
}

static void write_range_check(struct generator *g)
{
    uint32_t index = write_temporary(g, WASM_I32), limit = add_local(g, WASM_I32);
    write_text(g, one_in(g, 4) ? "(local.set %u %i)" : "(local.set %u (i32.and %i (i32.const 15)))", limit);
    write_text(g, "(drop (br_if 0 (i32.const 1) (i32.%s (local.get %u) (i32.const 0))))",
               one_in(g, 4) ? "le_s" : "lt_s", index);
    write_text(g, "(drop (br_if 0 (i32.const 1) (i32.%C (local.get %u) (local.get %u))))", index, limit);
    write_text(g, "(i32.add (i32.%C (i32.add (local.get %u) %k) %k) (i32.const 2))", index, WASM_I32, WASM_I32);
}

bool compute_by_idiom(struct generator *g, wasm_type type)
{
    static void (*const idioms[])(struct generator *) = {
        write_three_way_comparison, write_rotation,     write_wide_sum,
        write_scaled_sum,           write_indexed_load, write_range_check,
    };
    if (type != WASM_I32)
        return false;
    write_text(g, "(block (result i32) ");
    ANY_OF(g, idioms)(g);
    write_text(g, ")");
    return true;
}

/* Statements. */

static void write_use_of_box(struct generator *g, uint32_t index, uint32_t box)
{
    const struct wasm_defined_type *type = &g->types[index];
    uint32_t which = below(g, type->field_count);
    struct wasm_field field = type->fields[which];
    struct types value = just(wasm_unpacked(field.type));
    if (field.is_mutable && one_in(g, 3))
        write_text(g, "(struct.set %u %u (local.get %u) %v)", index, which, box, &value);
    write_text(g, "(struct.get%s %u %u (local.get %u))", wasm_is_packed(field.type) ? "_s" : "", index, which, box);
    write_consumers(g, &value);
    if (one_in(g, 6))
        write_text(g, "(if %c (then (table.set $objects (i32.const %u) (local.get %u))))", below(g, TABLE_SIZE), box);
}

/* An object that is made on several paths, or anew in each turn of a loop, and seldom escapes. */
bool pass_a_box(struct generator *g, wasm_type type)
{
    uint32_t index = any_of_form(g, WASM_FORM_STRUCT);
    if (g->types[index].field_count == 0)
        return false;
    type = WASM_REF(index, true);
    uint32_t box = add_local(g, type), alias = add_local(g, type);
    write_text(g, "(block (local.set %u (local.tee %u ", alias, box);
    write_new(g, index);
    write_text(g, one_in(g, 2) ? ")) (loop " : ")) (block ");
    write_use_of_box(g, index, box);
    write_text(g, "(if %c (then (local.set %u ", box);
    write_new(g, index);
    write_text(g, ")))");
    write_use_of_box(g, index, one_in(g, 3) ? alias : box);
    write_text(g, "(br_if 0 (i32.and (call $take_fuel) %c)))");
    write_use_of_box(g, index, box);
    write_text(g, ")");
    return true;
}

/* An object that is new on some paths and any other on the rest, as an iterator is. A loop uses it, and has a rare path
 * that may change anything. */
bool walk_a_cursor(struct generator *g, wasm_type type)
{
    uint32_t index = any_of_form(g, WASM_FORM_STRUCT), turns = 1 + below(g, 12);
    if (g->types[index].field_count == 0 || g->repeats * turns > MOST_REPEATS)
        return false;
    type = WASM_REF(index, true);
    uint32_t cursor = add_local(g, type), counter = add_local(g, WASM_I32),
             outside = open_label(g, &(struct types){0}, true);
    write_text(g, "(block $l%u (local.set %u (if (result %t) ", outside, cursor, type);
    write_text(g, one_in(g, 2) ? "%r" : "%c");
    write_text(g, " (then %o) (else ", index);
    write_new(g, index);
    write_text(g, "))) (local.set %u (i32.const 0)) (loop ", counter);
    write_use_of_box(g, index, cursor);
    write_text(g, "(if %r (then (drop (call $take_fuel))");
    write_repeated(g, counter, turns);
    write_text(g, "))");
    write_use_of_box(g, index, cursor);
    write_text(g, "(br_if 0 (i32.lt_u (local.tee %u (i32.add (local.get %u) (i32.const 1))) (i32.const %u))))", counter,
               counter, turns);
    write_use_of_box(g, index, cursor);
    write_text(g, ")");
    close_label(g);
    return true;
}

/* Each turn reads an element near one that the turn before has written, as dynamic programming does. */
bool fill_from_neighbours(struct generator *g, wasm_type type)
{
    enum { LENGTH = 32, MARGIN = 3 };
    uint32_t index = any_of_form(g, WASM_FORM_ARRAY);
    struct wasm_field element = g->types[index].fields[0];
    type = wasm_unpacked(element.type);
    if (!element.is_mutable || (type != WASM_I32 && type != WASM_I64))
        return false;
    uint32_t array = add_local(g, WASM_REF(index, true)), other = add_local(g, WASM_REF(index, true));
    uint32_t at = add_local(g, WASM_I32);
    write_text(g, "(local.set %u (array.new %u %e (i32.const %u)))", array, index, type, LENGTH);
    write_text(g, "(local.set %u (if (result %t) %c (then (local.get %u))", other, WASM_REF(index, true), array);
    write_text(g, " (else (array.new_default %u (i32.const %u)))))", index, LENGTH);
    write_text(g, "(array.set %u (local.get %u) (i32.const %u) %k)", index, array, below(g, MARGIN + 1), type);
    write_text(g, "(loop (if %c (then (array.set %u (local.get %u) (i32.const %u) %k)))", index, array,
               below(g, MARGIN + 1), type);
    write_text(g, "(local.set %u (i32.add (i32.and %i (i32.const %u)) (i32.const %u))) (loop ", at,
               one_in(g, 2) ? 7 : 0, MARGIN);
    for (uint32_t stores = 1 + below(g, 2); stores > 0; stores--) {
        uint32_t written = below(g, MARGIN), read = one_in(g, 2) ? written + 1 : below(g, MARGIN + 1);
        write_text(g, "(array.set %u (local.get %u) (i32.sub (local.get %u) (i32.const %u))", index,
                   one_in(g, 4) ? other : array, at, written);
        write_text(g, " (%t.add (array.get%s %u (local.get %u) (i32.sub (local.get %u) (i32.const %u))) %k))", type,
                   any_extension(g, element.type), index, array, at, read, type);
    }
    write_text(g, "(br_if 0 (i32.lt_u (local.tee %u (i32.add (local.get %u) (i32.const %u))) (i32.const %u))))", at, at,
               1 + one_in(g, 4), LENGTH);
    write_text(g, one_in(g, 2) ? "(br_if 0 (i32.and (call $take_fuel) %c)))" : ")");
    write_text(g, "(array.get%s %u (local.get %u) (i32.const %u))", any_extension(g, element.type), index, array,
               LENGTH - 1 - below(g, MARGIN));
    write_observation(g, type);
    return true;
}
