/* Object layout, shapes, folded fields and shared constants of sealed modules. */
#include "runtime/exec/instance.h"
#include "runtime/exec/module.h"
#include "tests/support/guest.h"

#include <stdlib.h>

/* Types 0 to 3: a vtable, a root class and two subclasses. Then two vtables. */
#define CLASSES                                                                                              \
    "(type $vtable (struct (field i32)))"                                                                    \
    "(type $any (sub (struct (field (ref null $vtable)) (field (mut i32)))))"                                \
    "(type $pair (sub $any (struct (field (ref null $vtable)) (field (mut i32)) (field anyref anyref))))"    \
    "(type $box (sub $any (struct (field (ref null $vtable)) (field (mut i32)) (field i64))))"               \
    "(global $one (ref $vtable) (struct.new $vtable (i32.const 1)))"                                         \
    "(global $two (ref $vtable) (struct.new $vtable (i32.const 2)))"                                         \
    "(func $class (param (ref $any)) (result i32) (struct.get $vtable 0 (struct.get $any 0 (local.get 0))))" \
    "(func (export \"pair\") (result i32) (local anyref)"                                                    \
    "  (call $class (struct.new $pair (global.get $one) (i32.const 0) (local.get 0) (local.get 0))))"

enum { VTABLE, ANY, PAIR, BOX };

static void constant_fields_take_no_room(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "", CLASSES "(func (export \"box\") (param i32) (result i32) (call $class (if (result (ref $any)) (local.get 0)"
                    "  (then (struct.new $box (global.get $one) (i32.const 0) (i64.const 0)))"
                    "  (else (struct.new $box (global.get $two) (i32.const 0) (i64.const 0))))))"
                    "(func (drop (struct.new $box (global.get $two) (i32.const 9) (i64.const 9))))"
                    "(func (drop (struct.new $box (global.get $two) (unreachable) (i64.const 9))))");
    const struct type_layout *types = guest->module->types;
    assert_true(types[ANY].fields[0].folded);
    assert_int_equal(types[PAIR].size, 16);
    assert_int_equal(types[BOX].exact_span, 2 * SHAPE_SIZE);
    assert_int_equal(guest_call(guest, "pair", 0), 1);
    assert_int_equal(guest_call(guest, "box", 1), 1);
    assert_int_equal(guest_call(guest, "box", 0), 2);
    guest_close(guest);
}

static void one_varying_site_unfolds_the_whole_hierarchy(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "",
        CLASSES "(func (export \"box\") (param i32) (result i32)"
                "  (call $class (struct.new $box (struct.new $vtable (local.get 0)) (i32.const 0) (i64.const 0))))");
    assert_int_equal(guest->module->types[PAIR].folded_count, 0);
    assert_int_equal(guest_call(guest, "pair", 0), 1);
    assert_int_equal(guest_call(guest, "box", 77), 77);
    guest_close(guest);
}

static void nested_constants_fold_too(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "gc.stress=true gc.verify=true", CLASSES
        "(global $a (ref $box) (struct.new $box (struct.new $vtable (i32.const 3)) (i32.const 0) (i64.const 0)))"
        "(global $b (ref $box) (struct.new $box (struct.new $vtable (i32.const 4)) (i32.const 0) (i64.const 0)))"
        "(func (export \"a\") (result i32) (call $class (global.get $a)))"
        "(func (export \"b\") (result i32) (call $class (global.get $b)))");
    assert_true(guest->module->types[BOX].fields[0].folded);
    assert_int_equal(guest_call(guest, "a", 0), 3);
    assert_int_equal(guest_call(guest, "b", 0), 4);
    guest_close(guest);
}

static void a_global_that_differs_by_instance_is_not_folded(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "", "(type $cell (struct (field (mut i32)))) (type $holder (struct (field (ref $cell))))"
            "(global $cell (ref $cell) (struct.new_default $cell))"
            "(func (export \"bump\") (result i32) (local $c (ref $cell))"
            "  (local.set $c (struct.get $holder 0 (struct.new $holder (global.get $cell))))"
            "  (struct.set $cell 0 (local.get $c) (i32.add (struct.get $cell 0 (local.get $c)) (i32.const 1)))"
            "  (struct.get $cell 0 (global.get $cell)))");
    assert_int_equal(guest_call(guest, "bump", 0), 1);
    assert_int_equal(guest_call(guest, "bump", 0), 2);
    assert_true(guest_try_instantiate(guest));
    assert_int_equal(guest_call(guest, "bump", 0), 1);
    guest_close(guest);
}

static void only_what_cannot_change_is_shared(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "", "(type $frozen (array anyref)) (type $cell (struct (field (mut i32))))"
            "(global (ref $frozen) (array.new_fixed $frozen 2 (ref.i31 (i32.const 5)) (array.new_fixed $frozen 0)))"
            "(global (ref $frozen) (array.new_fixed $frozen 1 (struct.new_default $cell)))"
            "(global (mut i32) (i32.add (i32.const 2) (i32.const 3)))"
            "(global $written (mut i32) (i32.const 0))"
            "(table $fixed 2 funcref) (table $changing 2 funcref)"
            "(elem (table $fixed) (i32.const 1) func $f) (elem (table $changing) (i32.const 1) func $f)"
            "(func $f (global.set $written (i32.const 1)) (table.set $changing (i32.const 0) (ref.null func)))");
    const struct module *module = guest->module;
    assert_true(module->globals[0].is_constant);
    assert_true(ref_is_static(ref_from_bits(module->globals[0].constant[0])));
    assert_true(ref_is_in_heap(*(gc_ref *)instance_global(guest->instance, 1)));
    assert_int_equal(module->globals[2].constant[0], 5);
    assert_false(module->globals[3].is_constant);
    assert_true(ref_is_static(instance_table(guest->instance, 0)->elements));
    assert_true(ref_is_in_heap(instance_table(guest->instance, 1)->elements));
    for (uint32_t table = 0; table < 2; table++) {
        const gc_ref *elements = array_data(instance_table(guest->instance, table)->elements);
        assert_int_equal(ref_bits(elements[0]), 0);
        assert_int_equal(ref_bits(elements[1]), low_address(&module->functions[0]));
    }
    guest_close(guest);
}

enum { RANDOM_TYPES = 60, MOST_FIELDS = 100 };

/* Each type extends a random earlier one, or none, by a few random fields. */
static void write_random_types(struct buffer *text, unsigned seed)
{
    static const char *const names[] = {"i8", "i16", "i32", "i64", "f32", "f64", "v128", "anyref"};
    uint8_t fields[RANDOM_TYPES][MOST_FIELDS];
    int counts[RANDOM_TYPES] = {0};
    for (int type = 0; type < RANDOM_TYPES; type++) {
        buffer_printf(text, "(type (sub");
        if (type && rand_r(&seed) % 5) {
            int parent = rand_r(&seed) % type;
            counts[type] = counts[parent];
            memcpy(fields[type], fields[parent], counts[parent]);
            buffer_printf(text, " %d", parent);
        }
        for (int added = rand_r(&seed) % 16; added > 0 && counts[type] < MOST_FIELDS; added--)
            fields[type][counts[type]++] = rand_r(&seed) % COUNT_OF(names);
        buffer_printf(text, " (struct");
        for (int i = 0; i < counts[type]; i++)
            buffer_printf(text, " (field %s)", names[fields[type][i]]);
        buffer_printf(text, ")))");
    }
}

static void check_fields(const struct module *module, uint32_t index)
{
    const struct wasm_defined_type *type = &module->wasm->types[index];
    const struct shape *shape = low_pointer(module->types[index].shape);
    const uint64_t *map = shape->size > 256 ? shape->long_reference_map : &shape->reference_map;
    bool taken[16 * MOST_FIELDS + 8] = {true, true, true, true};
    uint32_t used = OBJECT_HEADER_SIZE;
    for (uint32_t i = 0; i < type->field_count; i++) {
        uint32_t offset = module->types[index].fields[i].offset, size = storage_size(type->fields[i].type);
        assert_int_equal(offset % MIN(size, 8), 0);
        assert_true(offset + size <= shape->size);
        for (uint32_t byte = offset; byte < offset + size; byte++) {
            assert_false(taken[byte]);
            taken[byte] = true;
            assert_int_equal(map[byte / 256] >> (byte / 4 % 64) & 1, wasm_is_ref(type->fields[i].type));
        }
        used += size;
        if (type->supertype != WASM_NO_INDEX && i < module->wasm->types[type->supertype].field_count)
            assert_int_equal(offset, module->types[type->supertype].fields[i].offset);
    }
    assert_int_equal(shape->size, align_up(used, OBJECT_ALIGNMENT));
}

static void random_hierarchies_are_packed_and_cast_rightly(void **state)
{
    (void)state;
    struct guest *guest = guest_open("");
    for (unsigned seed = 0; seed < 40; seed++) {
        struct buffer text = {0};
        write_random_types(&text, seed);
        const struct module *module = vm_load(guest->thread, buffer_bytes(&text), &guest->fault);
        assert_non_null(module);
        for (uint32_t a = 0; a < RANDOM_TYPES; a++) {
            check_fields(module, a);
            for (uint32_t b = 0; b < RANDOM_TYPES; b++)
                assert_int_equal(module_shape_has_type(module, low_pointer(module->types[a].shape), b),
                                 wasm_heap_is_subtype(module->wasm, a, b));
        }
        buffer_free(&text);
    }
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_fields_take_no_room),
        cmocka_unit_test(one_varying_site_unfolds_the_whole_hierarchy),
        cmocka_unit_test(nested_constants_fold_too),
        cmocka_unit_test(a_global_that_differs_by_instance_is_not_folded),
        cmocka_unit_test(only_what_cannot_change_is_shared),
        cmocka_unit_test(random_hierarchies_are_packed_and_cast_rightly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
