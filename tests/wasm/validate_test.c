/* The rules of validation, and what the validator notes for the runtime and the compilers. */
#include "runtime/wasm/registry.h"
#include "tests/support/loading.h"

static const char declarations[] =
    "(type $base (sub (struct (field i32)))) (type $derived (sub $base (struct (field i32 (mut i8)))))"
    "(type $bytes (array i8)) (type $action (func)) (memory 1) (memory $far i64 1) (table 1 externref)"
    "(global $fixed i32 (i32.const 0)) (global $count (mut i32) (i32.const 0)) (tag $tag (param i32)) (func $two "
    "(param i32 i64))";

/* The stacks grow on a slow path, so each case is also tried after a start that has made room in them. */
static const char *const starts[] = {
    "",
    "(block (block (block (global.set $count (i32.const 0)) (call $two (i32.const 0) (i64.const 0))"
    " i32.const 0 i32.const 0 i32.const 0 i32.const 0 drop drop drop drop)))",
};

static void judges_instructions(void **state)
{
    (void)state;
    static const struct {
        const char *code, *complaint;
    } cases[] = {
        {"(drop (i32.add (i32.const 1) (i64.const 2)))",
         "expected i32 but found i64 (i32.add in function 1 $checked) at line 2"},
        {"i32.const 1 (block i32.eqz drop) drop", "the stack is empty"},
        {"(block (i32.const 1))", "left on the stack"},
        {"(block (br 0) i32.add drop)", NULL},
        {"(block (br 0) (i64.const 1) i32.eqz drop)", "expected i32"},
        {"(block (block (br 1)) drop)", "the stack is empty"},
        {"(block (br_if 2 (i32.const 1)))", "unknown label 2"},
        {"(drop (block (result i32) (br 0)))", "the stack is empty"},
        {"(drop (if (result i32) (i32.const 1) (then (i32.const 1))))", "the stack is empty"},
        {"(if (i64.const 1) (then))", "expected i32"},
        {"(block (result i32) (block (br_table 0 1 (i32.const 0) (i32.const 0))) unreachable) drop",
         "label 0 takes 0 values"},
        {"(call $two (i64.const 0) (i32.const 0))", "expected i64"},
        {"(local.set $number (f32.const 0))", "expected i32"},
        {"(drop (local.get 2))", "unknown local 2"},
        {"(global.set $fixed (i32.const 1))", "immutable global"},
        {"(global.set $count (i64.const 1))", "expected i32"},
        {"(drop (i32.load16_u align=4 (i32.const 0)))", "alignment"},
        {"(drop (i32.load offset=0x100000000 (i32.const 0)))", "offset out of range"},
        {"(drop (i32.load $far offset=0x100000000 (i64.const 0)))", NULL},
        {"(i64.store (i64.const 0) (i64.const 0))", "expected i32"},
        {"(memory.copy $far 0 (i64.const 0) (i32.const 0) (i32.const 0))", NULL},
        {"(drop (i16x8.extract_lane_s 8 (v128.const i64x2 0 0)))", "invalid lane index 8"},
        {"(call_indirect (i32.const 0))", "expected funcref but found externref"},
        {"(drop (ref.func $two))", "undeclared function reference"},
        {"(drop (local.get $object))", "uninitialized local 1"},
        {"(local.set $object (struct.new_default $derived)) (block (drop (local.get $object)))", NULL},
        {"(block (local.set $object (struct.new_default $base))) (drop (local.get $object))", "uninitialized local"},
        {"(drop (struct.get $derived 0 (struct.new_default $base)))", "expected (ref null 1) but found (ref 0)"},
        {"(drop (struct.get $derived 1 (ref.null none)))", "packed"},
        {"(struct.set $base 0 (ref.null none) (i32.const 0))", "immutable field"},
        {"(array.set $bytes (ref.null none) (i32.const 0) (i32.const 0))", "immutable array"},
        {"(drop (ref.cast (ref $action) (ref.null any)))", "expected funcref"},
        {"(drop (select (ref.null any) (ref.null any) (i32.const 0)))", "must state its type"},
        {"(block (try_table (catch $tag 0)))", "expected 0 values but found 1"},
        {"try catch $tag drop rethrow 0 end", NULL},
        {"try rethrow 0 end", "invalid rethrow label"},
    };
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(starts); i++) {
        struct buffer text = {0};
        size_t index = i / COUNT_OF(starts);
        buffer_printf(&text, "%s (func $checked (local $number i32) (local $object (ref $base)) %s\n%s)", declarations,
                      starts[i % COUNT_OF(starts)], cases[index].code);
        if (cases[index].complaint)
            assert_refused(buffer_bytes(&text), FAULT_INVALID, cases[index].complaint);
        else
            load_valid(buffer_bytes(&text));
        buffer_free(&text);
    }
}

static void judges_declarations(void **state)
{
    (void)state;
    assert_text_refused("(type (struct)) (type (sub 0 (struct)))", FAULT_INVALID, "final supertype");
    assert_text_refused("(type (sub (array (mut anyref))))\n(type (sub 0 (array (mut eqref))))\n(type (func))",
                        FAULT_INVALID, "sub type 1 does not match its supertype 0 at line 2");
    assert_text_refused("(type (array (ref 1))) (type (struct))", FAULT_INVALID, "unknown type 1");
    assert_text_refused("(global (mut i32) (i32.const 0)) (global i32 (global.get 0))", FAULT_INVALID,
                        "global 0 is mutable");
    assert_text_refused("(global i32 (global.get 0))", FAULT_INVALID, "unknown global 0");
    assert_text_refused("(global i32 (i32.clz (i32.const 0)))", FAULT_INVALID, "constant expression required");
    assert_text_refused("(table 1 (ref func))", FAULT_INVALID, "needs an initial value");
    assert_text_refused("(memory 65537)", FAULT_INVALID, "at most 65536 pages");
    assert_text_refused("(func (param i32)) (start 0)", FAULT_INVALID, "start function");
    load_text("(memory i64 0x1000000000000) (table i64 0xffffffffffffffff funcref)");
}

static const char twin_types[] =
    "(rec (type $a (sub (struct (field (ref null $b))))) (type $b (array (ref $a))))"
    "(rec (type $c (sub (struct (field (ref null $d))))) (type $d (array (ref $c))))"
    "(type $outside (sub (struct (field (ref null $b))))) (type $below (sub $c (struct (field (ref $b)))))";

static void finds_equivalent_types(void **state)
{
    (void)state;
    const struct wasm_module *module = load_text(twin_types);
    const uint32_t canonical[] = {0, 1, 0, 1, 4, 5};
    for (uint32_t i = 0; i < COUNT_OF(canonical); i++)
        assert_int_equal(module->types[i].canonical, canonical[i]);
    assert_true(wasm_is_subtype(module, WASM_REF(5, false), WASM_REF(0, true)));
    assert_false(wasm_is_subtype(module, WASM_REF(5, true), WASM_REF(0, false)));
    assert_false(wasm_heap_is_subtype(module, 5, 4));
}

static void gives_equivalent_types_of_two_modules_one_id(void **state)
{
    (void)state;
    struct arena arena = arena_open(NULL);
    struct wasm_registry registry = {0};
    uint32_t first[6], second[3];
    wasm_register_types(&registry, &arena, load_text(twin_types), first);
    wasm_register_types(
        &registry, &arena,
        load_text("(type (func)) (rec (type (sub (struct (field (ref null 2))))) (type (array (ref 1))))"), second);
    assert_int_equal(second[0], 4);
    assert_memory_equal(second + 1, first, 2 * sizeof *first);
    arena_close(&arena);
}

static void subtyping_is_an_order_within_each_hierarchy(void **state)
{
    (void)state;
    const struct wasm_module *module =
        load_text("(type (sub (struct))) (type (sub 0 (struct))) (type (array i8)) (type (func))");
    const uint32_t heaps[] = {0, 1, 2, 3,
#define X(name, ...) WASM_HEAP_##name,
                              ABSTRACT_HEAP_TYPES(X)
#undef X
    };
    unsigned pairs = 0;
    for (size_t i = 0; i < COUNT_OF(heaps) * COUNT_OF(heaps); i++) {
        uint32_t low = heaps[i / COUNT_OF(heaps)], high = heaps[i % COUNT_OF(heaps)];
        if (low == high || !wasm_heap_is_subtype(module, low, high))
            continue;
        pairs++;
        assert_false(wasm_heap_is_subtype(module, high, low));
        assert_int_equal(wasm_heap_top(module, low), wasm_heap_top(module, high));
        for (size_t k = 0; k < COUNT_OF(heaps); k++)
            assert_true(!wasm_heap_is_subtype(module, high, heaps[k]) || wasm_heap_is_subtype(module, low, heaps[k]));
    }
    assert_int_equal(pairs, 25 + 3 + 1 + 1); /* Under any, func, extern and exn. */
}

static void notes_what_code_does(void **state)
{
    (void)state;
    const struct wasm_module *module = load_text("(table 1 funcref) (table 1 funcref) (memory 1) (global (mut i32) "
                                                 "(i32.const 0)) (global (mut i32) (i32.const 0))"
                                                 "(func (global.set 1 (i32.add (global.get 0) (table.size 0))) "
                                                 "(table.copy 1 0 (i32.const 0) (i32.const 0) (i32.const 0)))"
                                                 "(func (export \"f\") (block (loop (try_table (return_call 0)))))");
    assert_true(!module->globals[0].is_written && module->globals[1].is_written);
    assert_true(!module->tables[0].is_written && module->tables[1].is_written);
    const struct wasm_function *plain = &module->functions[0], *busy = &module->functions[1];
    assert_false(plain->has_calls || plain->has_loops || plain->has_handlers || plain->is_referenced);
    assert_true(busy->has_calls && busy->has_loops && busy->has_handlers && busy->is_referenced);
    assert_int_equal(plain->max_operands, 3);
    assert_int_equal(busy->max_blocks, 4);
}

static void notes_only_operands_that_are_surely_constant(void **state)
{
    (void)state;
    static const struct {
        const char *operand;
        enum wasm_origin_kind kind;
    } cases[] = {
        {"global.get $constant", WASM_ORIGIN_GLOBAL},
        {"global.get $constant (block (call $f))", WASM_ORIGIN_GLOBAL},
        {"ref.null nofunc", WASM_ORIGIN_NULL},
        {"ref.func $f", WASM_ORIGIN_FUNCTION},
        {"global.get $variable", WASM_ORIGIN_UNKNOWN},
        {"global.get $constant drop local.get 0", WASM_ORIGIN_UNKNOWN},
        {"(select (result funcref) (global.get $constant) (local.get 0) (i32.const 0))", WASM_ORIGIN_UNKNOWN},
        {"(block (result funcref) (drop (br_if 0 (local.get 0) (i32.const 1))) (global.get $constant))",
         WASM_ORIGIN_UNKNOWN},
        {"global.get $constant (loop (param funcref) (drop (struct.new 0)) (br 0 (local.get 0))) local.get 0",
         WASM_ORIGIN_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        buffer_printf(&text,
                      "(type (struct (field funcref))) (global $variable (mut funcref) (ref.null func))"
                      "(global $constant funcref (ref.func $f)) (func (param funcref) %s struct.new 0 drop) (func $f)",
                      cases[i].operand);
        struct wasm_origin origin = load_valid(buffer_bytes(&text))->allocations[0].fields[0];
        assert_int_equal(origin.kind, cases[i].kind);
        assert_int_equal(origin.index, origin.kind == WASM_ORIGIN_GLOBAL || origin.kind == WASM_ORIGIN_FUNCTION);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judges_instructions),
        cmocka_unit_test(judges_declarations),
        cmocka_unit_test(finds_equivalent_types),
        cmocka_unit_test(gives_equivalent_types_of_two_modules_one_id),
        cmocka_unit_test(subtyping_is_an_order_within_each_hierarchy),
        cmocka_unit_test(notes_what_code_does),
        cmocka_unit_test(notes_only_operands_that_are_surely_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
