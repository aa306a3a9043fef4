/* Random values of random types go through a component and back, and through two with different string encodings. */
#include "base/utf8.h"
#include "runtime/component/canon.h"
#include "tests/component/builder.h"
#include "tests/component/values.h"

enum { TYPES_TRIED = 1000, VALUES_TRIED = 6, DEEPEST = 4, ENCODINGS = 3 };

struct trial {
    uint64_t seed;
    struct arena arena;
    struct guest *guest;
    /* The same type definitions, with each nominal type exported or imported. */
    struct buffer outer_types, inner_types, type_arguments;
    uint32_t type_count, nominal_count;
    const struct component_type *type;
};

static uint64_t random_bits(struct trial *trial)
{
    return hash_combine(hash_combine(1, trial->seed += 0x9e3779b97f4a7c15U), 2);
}

static uint32_t below(struct trial *trial, uint32_t limit)
{
    return random_bits(trial) % limit;
}

/* Types. The `id` of each is its index. */

static void put_optional(struct buffer *out, const struct component_type *type)
{
    put(out, type ? "01 T" : "00", type ? type->id : 0);
}

static void put_definition(struct buffer *out, const struct component_type *type)
{
    static const uint8_t codes[] = {
#define X(name, byte, ...) byte,
        PRIMITIVE_TYPES(X)
#undef X
            [TYPE_RECORD] = 0x72,
        [TYPE_TUPLE] = 0x6f,
        [TYPE_VARIANT] = 0x71,
        [TYPE_ENUM] = 0x6d,
        [TYPE_OPTION] = 0x6b,
        [TYPE_RESULT] = 0x6a,
        [TYPE_FLAGS] = 0x6e,
        [TYPE_LIST] = 0x70,
        [TYPE_MAP] = 0x63};
    buffer_append_byte(out, codes[type->kind]);
    if (type->kind == TYPE_LIST || type->kind == TYPE_OPTION) {
        put(out, "T", (type->element ? type->element : type->members[1].type)->id);
    } else if (type->kind == TYPE_MAP) {
        put(out, "T T", type->element->members[0].type->id, type->element->members[1].type->id);
    } else if (type->kind == TYPE_RESULT) {
        put_optional(out, type->members[0].type);
        put_optional(out, type->members[1].type);
    } else if (type->count) {
        put(out, "U", type->count);
        for (const struct type_member *member = type->members; member < type->members + type->count; member++) {
            if (type->kind != TYPE_TUPLE)
                put(out, "N", member->name.data);
            if (type->kind == TYPE_VARIANT) {
                put_optional(out, member->type);
                put(out, "00");
            } else if (member->type) {
                put(out, "T", member->type->id);
            }
        }
    }
}

static const struct component_type *define(struct trial *trial, struct component_type model,
                                           struct type_member *members)
{
    struct component_type *type = arena_copy(&trial->arena, &model, sizeof model);
    type_lay_out(type, members);
    struct buffer definition = {0};
    put_definition(&definition, type);
    put_section(&trial->outer_types, TYPES, "01 B", &definition);
    put_section(&trial->inner_types, TYPES, "01 B", &definition);
    buffer_free(&definition);
    type->id = trial->type_count++;
    if (type_is_nominal(type)) {
        const char *name = arena_format(&trial->arena, "t%u", trial->nominal_count++);
        put_section(&trial->outer_types, EXPORTS, "01 00 N 03 U 00", name, type->id);
        put_section(&trial->inner_types, IMPORTS, "01 00 N 03 00 U", name, type->id);
        type->id = trial->type_count++;
        put(&trial->type_arguments, "N 03 U", name, type->id);
    }
    return type;
}

static uint32_t random_count(struct trial *trial, enum type_kind kind, int depth)
{
    switch (kind) {
    case TYPE_OPTION:
    case TYPE_RESULT: return 2;
    case TYPE_FLAGS: return 1 + below(trial, 32);
    case TYPE_ENUM: return below(trial, 4) ? 1 + below(trial, 5) : 255 + below(trial, 3);
    case TYPE_RECORD:
    case TYPE_TUPLE:
    case TYPE_VARIANT: return 1 + below(trial, depth == 0 ? 12 : 4);
    default: return 0;
    }
}

static const struct component_type *random_type(struct trial *trial, int depth);

static const struct component_type *random_entry(struct trial *trial, int depth)
{
    struct type_member *pair = ARENA_ARRAY(&trial->arena, struct type_member, 2);
    enum type_kind key = below(trial, 2) ? TYPE_STRING : below(trial, TYPE_F32);
    pair[0].type = define(trial, (struct component_type){.kind = key}, NULL);
    pair[1].type = random_type(trial, depth);
    return define(trial, (struct component_type){.kind = TYPE_TUPLE, .count = 2}, pair);
}

static const struct component_type *random_type(struct trial *trial, int depth)
{
    bool is_leaf = below(trial, DEEPEST + 2) <= (uint32_t)depth + (depth == DEEPEST);
    enum type_kind kind = !is_leaf          ? TYPE_RECORD + below(trial, TYPE_MAP + 1 - TYPE_RECORD)
                          : below(trial, 4) ? below(trial, PRIMITIVE_TYPE_COUNT)
                                            : TYPE_STRING;
    struct component_type model = {.kind = kind, .count = random_count(trial, kind, depth)};
    struct type_member *members = ARENA_ARRAY(&trial->arena, struct type_member, model.count);
    for (uint32_t i = 0; i < model.count; i++) {
        members[i].name = bytes_of_string(arena_format(&trial->arena, "m%u", i));
        bool is_optional = kind == TYPE_VARIANT || kind == TYPE_RESULT;
        if (is_optional ? below(trial, 4) : kind == TYPE_OPTION ? i : kind == TYPE_RECORD || kind == TYPE_TUPLE)
            members[i].type = random_type(trial, depth + 1);
    }
    if (kind == TYPE_LIST || kind == TYPE_MAP)
        model.element = (kind == TYPE_LIST ? random_type : random_entry)(trial, depth + 1);
    return define(trial, model, members);
}

/* Values. */

static uint32_t random_character(struct trial *trial, uint32_t limit)
{
    uint32_t character = below(trial, below(trial, 2) ? 0x80 : limit);
    return character >= 0xd800 && character < 0xe000 ? limit - 1 : character;
}

/* Each encoding has a short way for some of these. */
static struct component_value random_string(struct trial *trial)
{
    static const uint32_t limits[] = {0x80, 0x100, 0x800, 0x10000, 0x110000};
    uint32_t limit = limits[below(trial, COUNT_OF(limits))], length = below(trial, below(trial, 2)    ? 3
                                                                                   : below(trial, 20) ? 24
                                                                                                      : 300);
    uint8_t *text = arena_alloc(&trial->arena, length * UTF8_MAX_SIZE);
    size_t size = 0;
    while (length--)
        size += utf8_encode(random_character(trial, limit), text + size);
    return value_of_bytes((struct bytes){text, size});
}

static struct component_value random_number(struct trial *trial, const struct component_type *type)
{
    unsigned spare = 64 - (type->kind == TYPE_BOOL ? 1 : type->kind == TYPE_FLAGS ? type->count : 8 * type->size);
    uint64_t bits = random_bits(trial) << spare;
    bool is_signed = type->kind == TYPE_S8 || type->kind == TYPE_S16 || type->kind == TYPE_S32;
    return value_of_number(is_signed ? (uint64_t)((int64_t)bits >> spare) : bits >> spare);
}

static struct component_value random_value(struct trial *trial, const struct component_type *type)
{
    if (type->kind == TYPE_STRING)
        return random_string(trial);
    if (type->kind == TYPE_CHAR)
        return value_of_number(random_character(trial, 0x110000));
    if (type->kind < TYPE_STRING || type->kind == TYPE_FLAGS)
        return random_number(trial, type);
    uint32_t count = type_has_cases(type) ? 1 : type->element ? below(trial, 5) : type->count;
    uint32_t tag = type_has_cases(type) ? below(trial, type->count) : 0;
    struct component_value *items = ARENA_ARRAY(&trial->arena, struct component_value, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct component_type *part = type->element ? type->element : type->members[tag + i].type;
        /* Any bytes will do for a packed list. */
        if (type->element && type_is_number(part))
            memcpy(&items[i], (uint64_t[]){random_bits(trial), random_bits(trial)}, sizeof *items);
        else if (part)
            items[i] = random_value(trial, part);
    }
    return (struct component_value){.items = items, .count = type_has_cases(type) ? tag : count};
}

/* Components. */

/* realloc always moves, and aligns no more than it must. */
static const char allocator[] =
    "(memory (export \"memory\") 64) (global $next (mut i32) (i32.const 0x10001))"
    "(func (export \"realloc\") (param $old i32) (param $size i32) (param $align i32) (param $wanted i32) (result i32)"
    "  (local $new i32)"
    "  (local.set $new (i32.and (i32.add (global.get $next) (local.get $align)) (i32.sub (i32.const 0) (local.get "
    "$align))))"
    "  (memory.fill (local.get $new) (i32.const 0xa5) (local.get $wanted))"
    "  (memory.copy (local.get $new) (local.get $old)"
    "    (select (local.get $size) (local.get $wanted) (i32.lt_u (local.get $size) (local.get $wanted))))"
    "  (global.set $next (i32.add (local.get $new) (local.get $wanted)))"
    "  (local.get $new))";

/* The flat parameters of a function that takes the trial's type, as a clause of text, and the code that pushes them. */
struct flat_text {
    const char *types, *gets;
};

static const char *const flat_names[] = {"i32", "i64", "f32", "f64"};

static struct flat_text flat_text_of(struct trial *trial)
{
    if (trial->type->flat_count > MAX_FLAT_PARAMETERS)
        return (struct flat_text){"i32", "local.get 0"};
    struct flat_text text = {"", ""};
    for (uint32_t i = 0; i < trial->type->flat_count; i++) {
        text.types = arena_format(&trial->arena, "%s %s", text.types, flat_names[type_flat(trial->type, i)]);
        text.gets = arena_format(&trial->arena, "%s local.get %u", text.gets, i);
    }
    return text;
}

static void put_store(struct buffer *code, const struct trial *trial, uint32_t local, uint32_t address, uint32_t size)
{
    enum flat_type flat = type_flat(trial->type, local);
    buffer_printf(code, " i32.const %u local.get %u %s.store", address, local, flat_names[flat]);
    if (size < (flat == FLAT_I64 || flat == FLAT_F64 ? 8 : 4))
        buffer_printf(code, "%u", 8 * size);
}

/* Code that writes flat parameters, from `local` on, to memory. */
static void put_spill(struct buffer *code, const struct trial *trial, const struct component_type *type, uint32_t local,
                      uint32_t address)
{
    if (type_has_cases(type)) {
        put_store(code, trial, local, address, type->tag_size);
        for (uint32_t i = 0; i < type->count; i++) {
            if (!type->members[i].type)
                continue;
            buffer_printf(code, " local.get %u %s i32.const %u i32.eq if", local,
                          type_flat(trial->type, local) == FLAT_I64 ? "i32.wrap_i64" : "", i);
            put_spill(code, trial, type->members[i].type, local + 1, address + type->members[i].offset);
            buffer_printf(code, " end");
        }
    } else if (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE) {
        for (uint32_t i = 0; i < type->count; local += type->members[i++].type->flat_count)
            put_spill(code, trial, type->members[i].type, local, address + type->members[i].offset);
    } else {
        for (uint32_t i = 0; i < type->flat_count; i++)
            put_store(code, trial, local + i, address + 4 * i, type->size / type->flat_count);
    }
}

/* A result is one flat value or a pointer, which the parameter may be too. */
static const char *sync_echo(struct trial *trial, struct flat_text flat)
{
    struct buffer code = {0};
    bool is_same = trial->type->flat_count == 1 || trial->type->flat_count > MAX_FLAT_PARAMETERS;
    if (!is_same)
        put_spill(&code, trial, trial->type, 0, 8);
    buffer_printf(&code, " %s", is_same ? flat.gets : "i32.const 8");
    const char *text = arena_format(&trial->arena,
                                    "(import \"libc\" \"memory\" (memory 0))"
                                    "(func (export \"f\") (export \"other\") (param %s) (result %s) %s)",
                                    flat.types, is_same ? flat.types : "i32", code.data);
    buffer_free(&code);
    return text;
}

/* Has the types, then the function's type; core instance 0; memory 0; and realloc as core function 0. */
static struct buffer begin_inner(struct trial *trial, bool is_async)
{
    struct buffer out = component_begin();
    put(&out, "B", &trial->inner_types);
    put_section(&out, TYPES, "01 U 01 N T 00 T", is_async ? 0x43 : 0x40, "x", trial->type->id, trial->type->id);
    put_core_module(&out, allocator);
    put_section(&out, CORE_INSTANCES, "01 00 00 00");
    put_section(&out, ALIASES, "02 00 02 01 00 N 00 00 01 00 N", "memory", "realloc");
    return out;
}

/* The module may import core function 1 as "" "next", and instance 0 as "libc". Its exports become core functions 2
 * and 3. */
static void put_main(struct buffer *out, const char *text)
{
    put_core_module(out, text);
    put_section(out, CORE_INSTANCES, "02 01 01 N 00 01 00 01 02 N 12 01 N 12 00", "next", "", "libc");
    put_section(out, ALIASES, "02 00 00 01 02 N 00 00 01 02 N", "f", "other");
}

static struct buffer echo_component(struct trial *trial, uint32_t encoding, bool is_async)
{
    struct flat_text flat = flat_text_of(trial);
    struct buffer out = begin_inner(trial, is_async);
    if (is_async) {
        put_section(&out, CANONS, "01 09 00 T 02 U 03 00", trial->type->id, encoding);
        put_main(&out, arena_format(&trial->arena,
                                    "(import \"\" \"next\" (func (param %s)))"
                                    "(func (export \"f\") (param %s) (result i32) %s call 0 i32.const 0)"
                                    "(func (export \"other\") (param i32 i32 i32) (result i32) unreachable)",
                                    flat.types, flat.types, flat.gets));
        put_section(&out, CANONS, "01 00 00 02 05 U 03 00 04 00 06 07 03 U", encoding, trial->type_count);
    } else {
        put_section(&out, ALIASES, "01 00 00 01 00 N", "realloc");
        put_main(&out, sync_echo(trial, flat));
        put_section(&out, CANONS, "01 00 00 02 03 U 03 00 04 00 U", encoding, trial->type_count);
    }
    put_section(&out, EXPORTS, "01 00 N 01 00 00", "f");
    return out;
}

static struct buffer relay_component(struct trial *trial, uint32_t encoding, bool is_async)
{
    struct flat_text flat = flat_text_of(trial);
    struct buffer out = begin_inner(trial, is_async);
    put_section(&out, IMPORTS, "01 00 N 01 U", "next", trial->type_count);
    put_section(&out, CANONS, "01 01 00 00 03 U 03 00 04 00", encoding);
    bool is_flat = trial->type->flat_count == 1;
    put_main(&out, arena_format(&trial->arena,
                                "(import \"\" \"next\" (func (param %s %s) (result %s)))"
                                "(func (export \"f\") (export \"other\") (param %s) (result %s) %s %s)",
                                flat.types, is_flat ? "" : "i32", is_flat ? flat.types : "", flat.types,
                                is_flat ? flat.types : "i32", flat.gets,
                                is_flat ? "call 0" : "i32.const 8 call 0 i32.const 8"));
    put_section(&out, CANONS, "01 00 00 02 03 U 03 00 04 00 U", encoding, trial->type_count);
    put_section(&out, EXPORTS, "01 00 N 01 01 00", "f");
    return out;
}

/* Exports "echo", and "relay", which calls that from another component. */
static struct buffer whole_component(struct trial *trial, uint32_t echo_encoding, uint32_t relay_encoding)
{
    bool is_async = below(trial, 3) == 0;
    struct buffer echo = echo_component(trial, echo_encoding, is_async);
    struct buffer relay = relay_component(trial, relay_encoding, is_async);
    struct buffer out = component_begin();
    put(&out, "B", &trial->outer_types);
    put_section(&out, COMPONENT, "B", &echo);
    put_section(&out, COMPONENT, "B", &relay);
    put_section(&out, INSTANCES, "01 00 00 U B", trial->nominal_count, &trial->type_arguments);
    put_section(&out, ALIASES, "01 01 00 00 N", "f");
    put_section(&out, INSTANCES, "01 00 01 U B N 01 00", trial->nominal_count + 1, &trial->type_arguments, "next");
    put_section(&out, ALIASES, "01 01 00 01 N", "f");
    put_section(&out, EXPORTS, "02 00 N 01 00 00 00 N 01 01 00", "echo", "relay");
    buffer_free(&echo);
    buffer_free(&relay);
    return out;
}

static void check_round_trip(struct trial *trial, const char *name, uint32_t number)
{
    const struct component_type *type =
        component_find_export(module_component(trial->guest->module), (struct bytes){0}, bytes_of_string(name))
            ->type->element;
    struct component_value value = random_value(trial, type);
    struct buffer sent = {0}, returned = {0};
    value_print(&sent, type, value);
    if (!guest_try_export(trial->guest, name, &value, &returned))
        fail_msg("trial %u, %s: %s", number, name, trial->guest->fault.message);
    if (!bytes_equal(buffer_bytes(&sent), buffer_bytes(&returned)))
        fail_msg("trial %u, %s: sent %.*s, but got %.*s", number, name, (int)sent.size, sent.data, (int)returned.size,
                 returned.data);
    buffer_free(&sent);
    buffer_free(&returned);
}

static void run_trial(struct guest *guest, uint32_t number)
{
    struct trial trial = {number * (uint64_t)1000003, arena_open(NULL), guest};
    trial.type = random_type(&trial, 0);
    /* UTF-8 on both sides gets half of the trials, since fused adapters take those. */
    uint32_t encodings = below(&trial, 2) ? below(&trial, ENCODINGS * ENCODINGS) : 0;
    struct buffer binary = whole_component(&trial, encodings % ENCODINGS, encodings / ENCODINGS);
    if (!guest_try_component(guest, &binary))
        fail_msg("trial %u: %s", number, guest->fault.message);
    for (int i = 0; i < VALUES_TRIED; i++) {
        check_round_trip(&trial, "echo", number);
        check_round_trip(&trial, "relay", number);
    }
    buffer_free(&trial.outer_types);
    buffer_free(&trial.inner_types);
    buffer_free(&trial.type_arguments);
    arena_close(&trial.arena);
}

static void values_come_back_as_they_went(void **state)
{
    (void)state;
    static const char *const tiers[] = {"jit.tier=baseline", "jit.tier=optimized"};
    for (uint32_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_open(tiers[tier]);
        for (uint32_t i = 0; i < TYPES_TRIED; i++)
            run_trial(guest, tier * TYPES_TRIED + i);
        guest_close(guest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_come_back_as_they_went)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
