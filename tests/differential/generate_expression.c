/* Code that leaves one value. */
#include "tests/differential/generator.h"

#include <stdlib.h>

/* Variables. */

static bool read_local(struct generator *g, wasm_type type)
{
    uint32_t local = any_local(g, type, false);
    if (local != WASM_NO_INDEX)
        write_text(g, "(local.get %u)", local);
    return local != WASM_NO_INDEX;
}

static bool read_global(struct generator *g, wasm_type type)
{
    EACH_FROM_RANDOM(g, i, g->global_count) {
        if (fits(g, g->globals[i], type)) {
            write_text(g, "(global.get $g%u)", i);
            return true;
        }
    }
    return false;
}

void write_noise(struct generator *g, wasm_type type)
{
    switch (type) {
    case WASM_I32: write_text(g, "(i32.wrap_i64 (global.get $hash))"); break;
    case WASM_I64: write_text(g, "(global.get $hash)"); break;
    case WASM_F32:
    case WASM_F64: write_text(g, "(%t.convert_i64_s (global.get $hash))", type); break;
    case WASM_V128: write_text(g, "(i64x2.splat (global.get $hash))"); break;
    default: write_constant(g, type); break;
    }
}

static bool leaf(struct generator *g, wasm_type type)
{
    if (one_in(g, 12))
        write_noise(g, type);
    else if (one_in(g, 4) || !(read_local(g, type) || read_global(g, type)))
        write_constant(g, type);
    return true;
}

static bool tee(struct generator *g, wasm_type type)
{
    uint32_t local = any_local(g, type, false);
    if (local == WASM_NO_INDEX || !g->locals[local].is_writable)
        return false;
    write_text(g, "(local.tee %u %e)", local, g->locals[local].type);
    return true;
}

/* Numbers. */

static bool is_float(wasm_type type)
{
    return type == WASM_F32 || type == WASM_F64;
}

static void write_with_known_bits(struct generator *g, wasm_type type)
{
    if (is_float(type))
        write_text(g, "(call $canonical_%t %e)", type, type);
    else
        write_expression(g, type);
}

static void write_numeric_operand(struct generator *g, const struct machine_op_info *info, unsigned position,
                                  bool shows_bits)
{
    wasm_type type = info->inputs[position];
    if (info->flags & MOP_TRAPS_ZERO && position == 1 && !is_reckless(g))
        one_in(g, 2) ? write_text(g, "(%t.const %s%u)", type, one_in(g, 4) ? "-" : "", 2 + below(g, 40))
                     : write_text(g, "(%t.or (%t.and %e (%t.const -3)) (%t.const 1))", type, type, type, type, type);
    else if (info->flags & MOP_TRAPS_NAN && !is_reckless(g))
        write_text(g, "(%t.convert_i32_u (i32.and %i (i32.const 0xffffff)))", type);
    else if (shows_bits)
        write_with_known_bits(g, type);
    else
        write_expression(g, type);
}

static void write_numeric(struct generator *g, enum machine_op op)
{
    const struct machine_op_info *info = &machine_ops[op];
    char buffer[WASM_OPCODE_NAME_SIZE];
    const char *name = wasm_opcode_name(OP_FIRST_NUMERIC + op, buffer);
    bool is_vector = op >= MOP_FIRST_VECTOR;
    bool may_make_nans = is_vector && name[0] == 'f' && info->result == MT_V128;
    if (may_make_nans)
        write_text(g, "(call $canonical_%s ", name[1] == '3' ? "f32x4" : "f64x2");
    write_text(g, "(%s", name);
    if (info->flags & MOP_HAS_LANE)
        write_text(g, " %u", below(g, (uint32_t)strtoul(strchr(name, 'x') + 1, NULL, 10)));
    for (int lane = 0; info->flags & MOP_HAS_SHUFFLE && lane < 16; lane++)
        write_text(g, " %u", below(g, 32));
    for (unsigned i = 0; i < info->input_count; i++) {
        write_text(g, " ");
        write_numeric_operand(g, info, i, strstr(name, "reinterpret") || strstr(name, "copysign"));
    }
    write_text(g, may_make_nans ? "))" : ")");
}

static bool numeric(struct generator *g, wasm_type type)
{
    if (wasm_is_ref(type))
        return false;
    bool may_be_vector = type == WASM_V128 || (g->has_vectors && one_in(g, 3));
    for (;;) {
        enum machine_op op = below(g, may_be_vector ? MOP_I8X16_RELAXED_SWIZZLE : MOP_FIRST_VECTOR);
        if (machine_ops[op].result == type) {
            write_numeric(g, op);
            return true;
        }
    }
}

/* What compilers have the most rules for. */
static bool arithmetic(struct generator *g, wasm_type type)
{
    static const char *const operators[] = {"add", "add", "add", "sub",   "mul",  "and",
                                            "or",  "xor", "shl", "shr_u", "shr_s"};
    if (type != WASM_I32 && type != WASM_I64)
        return false;
    const char *operator= ANY_OF(g, operators);
    write_text(g, one_in(g, 2) ? "(%t.%s %e %k)" : "(%t.%s %e %e)", type, operator, type, type);
    return true;
}

/* Conditions. */

static wasm_type any_supertype(struct generator *g, wasm_type type)
{
    uint32_t heap = wasm_heap_type(type);
    while (wasm_heap_is_defined(heap) && g->types[heap].supertype != WASM_NO_INDEX && !one_in(g, 3))
        heap = g->types[heap].supertype;
    if (one_in(g, 3))
        heap = wasm_heap_top(&g->module, heap);
    return WASM_REF(heap, wasm_is_nullable(type) || one_in(g, 2));
}

static void write_type_test(struct generator *g)
{
    wasm_type target = WASM_REF(any_of_form(g, WASM_FORM_STRUCT), one_in(g, 4));
    write_text(g, one_in(g, 2) ? "(ref.test %t %e)" : "(i32.eqz (ref.test %t %e))", target, any_supertype(g, target));
}

void write_condition(struct generator *g)
{
    wasm_type type = one_in(g, 4) ? WASM_I64 : WASM_I32;
    switch (below(g, 9)) {
    case 0:
    case 1: write_text(g, "%i"); break;
    case 2:
    case 3: write_text(g, "(i32.and %i (i32.const %u))", 1U << below(g, 3)); break;
    case 4: write_text(g, one_in(g, 2) ? "%r" : "(i32.eqz %r)"); break;
    case 5: write_type_test(g); break;
    default: write_text(g, "(%t.%C %e %e)", type, type, type); break;
    }
}

/* Memories and tables. */

void write_address(struct generator *g, uint32_t memory)
{
    wasm_type type = wasm_address_type(g->memories[memory]);
    if (is_reckless(g))
        write_text(g, one_in(g, 2) ? "%e" : "(%t.const %u)", type, WASM_PAGE_SIZE - below(g, 40));
    else if (one_in(g, 3))
        write_text(g, "(%t.const %u)", type, 4 * below(g, 8));
    else
        write_text(g, "(%t.and %e (%t.const %u))", type, type, type, DATA_SIZE / 2 - 1);
}

static uint32_t any_offset(struct generator *g)
{
    return is_reckless(g) ? UINT32_MAX >> below(g, 18) : one_in(g, 2) ? 0 : below(g, 32);
}

static enum wasm_opcode any_access(struct generator *g, wasm_type type, bool is_store)
{
    while (!wasm_is_ref(type)) {
        enum wasm_opcode opcode = OP_FIRST_ACCESS + below(g, OP_FIRST_NUMERIC - OP_FIRST_ACCESS);
        const struct wasm_opcode_info *info = &wasm_opcodes[opcode];
        if (info->value == type && is_store == (info->immediates == IMM_STORE || info->immediates == IMM_STORE_LANE))
            return opcode;
    }
    return OP_ILLEGAL;
}

static enum wasm_opcode any_atomic(struct generator *g, wasm_type type, bool is_store)
{
    for (;;) {
        enum wasm_opcode opcode = OP_FIRST_ATOMIC + below(g, OP_FIRST_ACCESS - OP_FIRST_ATOMIC);
        enum atomic_kind kind = wasm_atomic_kind(opcode);
        wasm_type result = kind == ATOMIC_WAIT ? WASM_I32 : wasm_opcodes[opcode].value;
        if (result == type && is_store == (kind == ATOMIC_STORE))
            return opcode;
    }
}

/* An address that, with the offset, is a multiple of the size. */
static void write_aligned_address(struct generator *g, uint32_t memory, uint32_t offset, uint32_t size)
{
    wasm_type type = wasm_address_type(g->memories[memory]);
    write_text(g, "(%t.or (%t.and %a %K) (%t.const %u))", type, type, memory, type, -(uint64_t)size, type,
               -offset & (size - 1));
}

static void write_atomic(struct generator *g, wasm_type type, bool is_store)
{
    uint32_t memory = below(g, g->memory_count), offset = any_offset(g);
    enum wasm_opcode opcode = any_atomic(g, type, is_store);
    while (wasm_atomic_kind(opcode) == ATOMIC_WAIT && !g->memories[memory].is_shared && !is_reckless(g))
        opcode = any_atomic(g, type, is_store);
    const struct wasm_opcode_info *info = &wasm_opcodes[opcode];
    enum atomic_kind kind = wasm_atomic_kind(opcode);
    char name[WASM_OPCODE_NAME_SIZE];
    write_text(g, "(%s %u offset=%u ", wasm_opcode_name(opcode, name), memory, offset);
    write_aligned_address(g, memory, offset, is_reckless(g) ? 1 : machine_type_size(info->access));
    if (kind == ATOMIC_CMPXCHG || kind == ATOMIC_WAIT)
        write_text(g, one_in(g, 2) ? "%k" : "%e", (wasm_type)info->value);
    if (kind == ATOMIC_WAIT)
        write_text(g, "(i64.const 0)");
    else if (kind != ATOMIC_LOAD)
        write_with_known_bits(g, info->value);
    write_text(g, one_in(g, 8) ? ") (atomic.fence)" : ")");
}

bool write_access(struct generator *g, wasm_type type, bool is_store)
{
    if ((type == WASM_I32 || type == WASM_I64) && one_in(g, 6)) {
        write_atomic(g, type, is_store);
        return true;
    }
    enum wasm_opcode opcode = any_access(g, type, is_store);
    if (opcode == OP_ILLEGAL)
        return false;
    const struct wasm_opcode_info *info = &wasm_opcodes[opcode];
    char name[WASM_OPCODE_NAME_SIZE];
    uint32_t memory = below(g, g->memory_count), offset = any_offset(g);
    write_text(g, "(%s %u offset=%u ", wasm_opcode_name(opcode, name), memory, offset);
    if (info->immediates == IMM_LOAD_LANE || info->immediates == IMM_STORE_LANE)
        write_text(g, "%u ", below(g, 16 / machine_type_size(info->access)));
    write_address(g, memory);
    if (info->immediates != IMM_LOAD)
        write_with_known_bits(g, type);
    write_text(g, ")");
    return true;
}

static bool load(struct generator *g, wasm_type type)
{
    return write_access(g, type, false);
}

static bool read_table(struct generator *g, wasm_type type)
{
    if (type == WASM_ANYREF)
        write_text(g, "(table.get $objects (i32.and %i (i32.const %u)))",
                   is_reckless(g) ? 2 * TABLE_SIZE - 1 : TABLE_SIZE - 1);
    return type == WASM_ANYREF;
}

/* Control. */

static bool select_one(struct generator *g, wasm_type type)
{
    write_text(g, "(select (result %t) %e %e %c)", type, type, type);
    return true;
}

static bool if_else(struct generator *g, wasm_type type)
{
    struct types result = just(type);
    write_text(g, "(if $l%u (result %t) %c", g->label_count, type);
    open_label(g, &result, true);
    write_text(g, one_in(g, 3) ? " (then %S %e) (else %S %e))" : " (then %e) (else %e))", type, type);
    close_label(g);
    return true;
}

static bool block(struct generator *g, wasm_type type)
{
    struct types result = just(type);
    write_text(g, "(block $l%u (result %t) %S %e)", open_label(g, &result, true), type, type);
    close_label(g);
    return true;
}

static bool try_value(struct generator *g, wasm_type type)
{
    struct types result = just(type);
    write_try(g, &result);
    return true;
}

static bool call(struct generator *g, wasm_type type)
{
    EACH_FROM_RANDOM(g, i, g->function_count) {
        struct types rest = g->plans[g->functions[i].type].results;
        if (rest.count && fits(g, rest.items[0], type)) {
            memmove(rest.items, rest.items + 1, --rest.count * sizeof *rest.items);
            write_text(g, "(block (result %t) ", type);
            write_call(g, g->functions[i].type, false);
            write_consumers(g, &rest);
            write_text(g, ")");
            return true;
        }
    }
    return false;
}

/* Objects. */

void write_object(struct generator *g, uint32_t type)
{
    if (one_in(g, 4)) /* Hides from the compiler that it is not null. */
        write_text(g, "(local.tee %u %e)", add_local(g, WASM_REF(type, true)), WASM_REF(type, false));
    else
        write_expression(g, WASM_REF(type, is_reckless(g)));
}

void write_element(struct generator *g, uint32_t array)
{
    if (is_reckless(g)) {
        write_text(g, "%o %i", array);
    } else if (one_in(g, 3)) {
        write_text(g, "%o (i32.const %u)", array, below(g, SHORTEST_ARRAY));
    } else if (one_in(g, 2)) {
        write_text(g, "%o (i32.and %i (i32.const %u))", array, SHORTEST_ARRAY - 1);
    } else {
        uint32_t local = add_local(g, WASM_REF(array, true));
        write_text(g, "(local.tee %u %o) (i32.rem_u %i (array.len (local.get %u)))", local, array, local);
    }
}

static void write_new_struct(struct generator *g, uint32_t index)
{
    const struct wasm_defined_type *type = &g->types[index];
    if (type->is_defaultable && one_in(g, 4)) {
        write_text(g, "(struct.new_default %u)", index);
        return;
    }
    write_text(g, "(struct.new %u", index);
    for (uint32_t i = 0; i < type->field_count; i++)
        write_text(g, i < g->plans[index].constant_fields ? " %k" : " %e", wasm_unpacked(type->fields[i].type));
    write_text(g, ")");
}

static void write_length(struct generator *g)
{
    if (is_reckless(g))
        write_text(g, "(i32.const %u)", below(g, SHORTEST_ARRAY));
    else if (one_in(g, 2))
        write_text(g, "(i32.const %u)", SHORTEST_ARRAY + below(g, one_in(g, 20) ? 600 : 6));
    else
        write_text(g, "(i32.add (i32.and %i (i32.const 7)) (i32.const %u))", SHORTEST_ARRAY);
}

static void write_new_array(struct generator *g, uint32_t index)
{
    wasm_type element = wasm_unpacked(g->types[index].fields[0].type);
    if (one_in(g, 4)) {
        write_text(g, "(array.new_fixed %u 4 %e %e %e %e)", index, element, element, element, element);
    } else if (!wasm_is_ref(element) && one_in(g, 4)) {
        write_text(g, "(array.new_data %u $bytes (i32.and %i (i32.const 63)) (i32.const %u))", index,
                   SHORTEST_ARRAY + below(g, 8));
    } else if (element == WASM_ANYREF && one_in(g, 4)) {
        write_text(g, "(array.new_elem %u $references (i32.and %i (i32.const 1)) (i32.const %u))", index,
                   SHORTEST_ARRAY);
    } else {
        bool is_default = g->types[index].is_defaultable && one_in(g, 3);
        write_text(g, is_default ? "(array.new_default %u " : "(array.new %u %e ", index, element);
        write_length(g);
        write_text(g, ")");
    }
}

void write_new(struct generator *g, uint32_t index)
{
    (g->types[index].form == WASM_FORM_STRUCT ? write_new_struct : write_new_array)(g, index);
}

static bool allocate(struct generator *g, wasm_type type)
{
    enum wasm_form form = one_in(g, 3) ? WASM_FORM_ARRAY : WASM_FORM_STRUCT;
    uint32_t index = wasm_is_ref(type) ? any_type_below(g, form, wasm_heap_type(type)) : WASM_NO_INDEX;
    if (index != WASM_NO_INDEX)
        write_new(g, index);
    return index != WASM_NO_INDEX;
}

const char *any_extension(struct generator *g, wasm_type stored)
{
    return !wasm_is_packed(stored) ? "" : one_in(g, 2) ? "_s" : "_u";
}

static bool read_field(struct generator *g, wasm_type type)
{
    EACH_FROM_RANDOM(g, index, g->module.type_count) {
        const struct wasm_defined_type *holder = &g->types[index];
        EACH_FROM_RANDOM(g, field, holder->field_count) {
            wasm_type stored = holder->fields[field].type;
            if (!fits(g, wasm_unpacked(stored), type))
                continue;
            if (holder->form == WASM_FORM_STRUCT) {
                write_text(g, "(struct.get%s %u %u %o)", any_extension(g, stored), index, field, index);
            } else {
                write_text(g, "(array.get%s %u ", any_extension(g, stored), index);
                write_element(g, index);
                write_text(g, ")");
            }
            return true;
        }
    }
    return false;
}

/* Casts. */

static bool cast(struct generator *g, wasm_type type)
{
    if (!wasm_is_ref(type))
        return false;
    wasm_type source = any_supertype(g, type);
    uint32_t local = add_local(g, source | WASM_NULLABLE_BIT);
    switch (below(g, 5)) {
    case 0: write_text(g, "(ref.cast %t (local.tee %u %e))", type, local, is_reckless(g) ? source : type); break;
    case 1:
        write_text(g, "(if (result %t) (ref.test %t (local.tee %u %e)) (then (ref.cast %t (local.get %u))) (else %e))",
                   type, type, local, source, type, local, type);
        break;
    case 2:
        write_text(g, "(block (result %t) (drop (br_on_cast 0 %t %t %e)) %e)", type, source, type, source, type);
        break;
    case 3:
        write_text(g, "(block (result %t) (drop (block (result %t) (br 1 (br_on_cast_fail 0 %t %t %e)))) %e)", type,
                   source, source, type, source, type);
        break;
    default: write_text(g, "(block (result %t) (br_on_non_null 0 %e) %e)", type, type | WASM_NULLABLE_BIT, type); break;
    }
    return true;
}

static bool convert(struct generator *g, wasm_type type)
{
    wasm_type nullability = type & WASM_NULLABLE_BIT;
    if (wasm_non_null(type) == wasm_non_null(WASM_EXTERNREF))
        write_text(g, "(extern.convert_any %e)", wasm_non_null(WASM_ANYREF) | nullability);
    else if (wasm_non_null(type) == wasm_non_null(WASM_ANYREF) && one_in(g, 2))
        write_text(g, "(any.convert_extern %e)", wasm_non_null(WASM_EXTERNREF) | nullability);
    else if (fits(g, WASM_REF(WASM_HEAP_I31, false), type))
        write_text(g, "(ref.i31 %i)");
    else if (wasm_is_ref(type) && type != WASM_EXNREF)
        write_text(g, "(ref.as_non_null %e)", is_reckless(g) ? type | WASM_NULLABLE_BIT : wasm_non_null(type));
    else
        return false;
    return true;
}

static bool inspect(struct generator *g, wasm_type type)
{
    static const char *const abstract[] = {"i31ref",       "(ref i31)",   "(ref eq)", "structref",
                                           "(ref struct)", "(ref array)", "nullref"};
    wasm_type subject = any_type(g), eq = WASM_REF(WASM_HEAP_EQ, true);
    if (type != WASM_I32 || !wasm_is_ref(subject))
        return false;
    switch (below(g, 6)) {
    case 0: write_text(g, "(ref.is_null %e)", subject | WASM_NULLABLE_BIT); break;
    case 1:
        write_text(g, "(ref.eq %e %e)", fits(g, subject, eq) ? subject : eq, fits(g, subject, eq) ? subject : eq);
        break;
    case 2: write_text(g, "(array.len %o)", any_of_form(g, WASM_FORM_ARRAY)); break;
    case 3:
        write_text(g, "(i31.get%s %e)", any_extension(g, WASM_I8),
                   WASM_REF(WASM_HEAP_I31, false) | (is_reckless(g) ? WASM_NULLABLE_BIT : 0));
        break;
    case 4: write_text(g, "(ref.test %s %e)", ANY_OF(g, abstract), WASM_ANYREF); break;
    default: write_text(g, "(ref.test %t %e)", subject, any_supertype(g, subject)); break;
    }
    return true;
}

void write_expression(struct generator *g, wasm_type type)
{
    static const struct production productions[] = {
        {24, leaf},       {3, tee},     {24, numeric}, {16, arithmetic}, {5, load},         {4, read_table},
        {3, select_one},  {3, if_else}, {2, block},    {1, try_value},   {5, call},         {12, allocate},
        {14, read_field}, {8, cast},    {3, convert},  {8, inspect},     {6, use_instance}, {6, compute_by_idiom},
    };
    if (g->depth <= 0 || g->size_left <= 0)
        leaf(g, type);
    else
        write_production(g, productions, g->expression_bias, COUNT_OF(productions), type);
}
