/* The text format. */
#include "runtime/wasm/instruction.h"
#include "runtime/wasm/reader.h"
#include "tests/support/loading.h"

#include <inttypes.h>
#include <stdio.h>

static struct wasm_instruction constant(const char *type, const char *literal)
{
    struct buffer text = {0};
    buffer_printf(&text, "(global %s (%s.const %s))", type, type, literal);
    const struct wasm_module *module = load_valid(buffer_bytes(&text));
    struct wasm_reader reader = wasm_reader_at(module, module->globals[0].initializer);
    struct wasm_instruction instruction;
    wasm_read_instruction(&reader, &instruction);
    buffer_free(&text);
    return instruction;
}

static void reads_literals(void **state)
{
    (void)state;
    static const struct {
        const char *type, *literal;
        uint64_t bits;
    } cases[] = {
        {"i32", "4_294_967_295", UINT32_MAX},
        {"i32", "-0x8000_0000", 0x80000000},
        {"i64", "-1", UINT64_MAX},
        {"f32", "-0", 0x80000000},
        {"f32", "nan", 0x7fc00000},
        {"f32", "-nan:0x1", 0xff800001},
        {"f32", "0x1p-149", 1},
        /* Just above a tie, which rounding through a double would lose. */
        {"f32", "1.00000005960464477539062500001", 0x3f800001},
        {"f64", "1_0.e-1", 0x3ff0000000000000},
        {"f64", "inf", 0x7ff0000000000000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(constant(cases[i].type, cases[i].literal).bits, cases[i].bits);
    assert_memory_equal(constant("v128", "i16x8 1 -1 0 0 0 0 0 0x0203").v128, "\1\0\xff\xff\0\0\0\0\0\0\0\0\0\0\3\2",
                        16);
}

static void reads_back_any_number(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned i = 0; i < 2000; i++) {
        random = hash_combine(random, i);
        int64_t integer = (int64_t)random >> i % 64;
        double real;
        memcpy(&real, &random, sizeof real);
        struct buffer literal = {0};
        buffer_printf(&literal, "%" PRId64, integer);
        assert_int_equal(constant("i64", (char *)literal.data).bits, integer);
        literal.size = 0;
        buffer_printf(&literal, i % 2 ? "%a" : "%.17g", real);
        assert_true(!__builtin_isfinite(real) || constant("f64", (char *)literal.data).bits == random);
        buffer_free(&literal);
    }
}

static void assert_same_code(const char *one, const char *other)
{
    const char *const codes[] = {one, other};
    struct buffer bodies[2] = {{0}};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        struct buffer text = {0};
        buffer_printf(&text, "(memory 1) (tag $e) (func (param $x i32) %s)", codes[i]);
        const struct wasm_module *module = load_valid(buffer_bytes(&text));
        const struct wasm_function *function = &module->functions[0];
        buffer_append(&bodies[i], module->bytes.data + function->code_offset,
                      function->end_offset - function->code_offset);
        buffer_free(&text);
    }
    assert_true(bytes_equal(buffer_bytes(&bodies[0]), buffer_bytes(&bodies[1])));
    buffer_free(&bodies[0]);
    buffer_free(&bodies[1]);
}

static void unfolds_instructions(void **state)
{
    (void)state;
    assert_same_code("(i32.store (local.get $x) (i32.sub (i32.const 1) (i32.const 2)))",
                     "local.get 0 i32.const 1 i32.const 2 i32.sub i32.store 0 offset=0 align=4");
    assert_same_code(
        "(block $a (if $a (br_if $a (local.get 0) (local.get 0)) (then (block (br $a))) (else (br $a))) (br $a))",
        "block local.get 0 local.get 0 br_if 0 if block br 1 end else br 0 end br 0 end");
    assert_same_code("(try $t (do (try (do) (delegate $t))) (catch $e (rethrow $t)) (catch_all))",
                     "try try delegate 0 catch 0 rethrow 0 catch_all end");
    assert_same_code("(block $out (try_table $in (catch_all $out) (br $out)))",
                     "block try_table (catch_all 0) br 1 end end");
    assert_same_code("(; a (; nested ;) comment ;) (@note \"(\" (x)) (drop (local.get $\"\\78\")) ;; )\n",
                     "local.get 0 drop");
}

static void adds_a_type_for_each_new_signature(void **state)
{
    (void)state;
    const struct wasm_module *module =
        load_text("(func (type 2) (local $x i32) (local.set $x (i32.const 0))) (func (param i32)) (func (param f32))"
                  "(type (sub (func (param f32)))) (type (func (param i32)))");
    assert_int_equal(module->type_count, 3);
    assert_int_equal(module->functions[1].type_index, 1);
    assert_int_equal(module->functions[2].type_index, 2);
}

static void takes_files_as_editors_save_them(void **state)
{
    (void)state;
    const struct wasm_module *module =
        load_text("\xef\xbb\xbf;; caf\xc3\xa9\r\n(module\r\n\t(data \"\\u{1F600}\\n\" \"\xc3\xa9\"))\r\n");
    assert_true(bytes_equal(module->data[0].bytes, BYTES("\xf0\x9f\x98\x80\n\xc3\xa9")));
}

static void says_where_the_mistake_is(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"(module\r\n (func\r\n  i32.plus))", "unknown operator i32.plus at line 3, column 3"},
        {"(func (;\xc3\xa9;) (call $missing))", "unknown function $missing at line 1, column 19"},
        {"(func (block $a) (br $a))", "unknown label $a"},
        {"(func block $a end $b)", "mismatching label $b"},
        {"(func block)", "unexpected token ')', expected end"},
        {"(func $f) (func $f)", "duplicate func $f at line 1, column 17"},
        {"(func (i32.const 4294967296))", "constant out of range: 4294967296"},
        {"(func (f32.const 1e39))", "constant out of range"},
        {"(func (i32.const 1__0))", "expected an integer"},
        {"(memory 1) (import \"a\" \"b\" (func))", "import after memory"},
        {"(data \"abc)\n", "unclosed string at line 1, column 7"},
        {"(data \"\\u{d800}\")", "illegal escape"},
        {"(module (; open", "unclosed comment at line 1, column 9"},
        {"(module (func)", "unexpected end of the text, expected ')'"},
        {"(module) (module)", "expected the end of the text"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text_refused(cases[i][0], FAULT_MALFORMED, cases[i][1]);
    assert_text_refused("(func (result i32)\n  (i32.add\n    (i32.const 1)\n    (f32.const 2)))", FAULT_INVALID,
                        "at line 2, column 4");
}

static void the_table_of_opcodes_agrees_with_itself(void **state)
{
    (void)state;
    for (enum wasm_opcode opcode = OP_ILLEGAL + 1; opcode < WASM_OPCODE_COUNT; opcode++) {
        const struct wasm_opcode_info *info = &wasm_opcodes[opcode];
        assert_int_equal(wasm_opcode_by_slot[OPCODE_SLOT(info->encoding)], opcode);
        if (wasm_opcode_is_access(opcode) || wasm_opcode_is_atomic(opcode))
            assert_int_equal(1U << info->alignment, machine_type_size(info->access));
    }
}

static void knows_the_place_of_every_instruction(void **state)
{
    (void)state;
    enum { LINES = 2000 };
    struct buffer text = {0};
    buffer_printf(&text, "(;\xc3\xa9;)(func");
    for (int i = 0; i < LINES; i++)
        buffer_printf(&text, "\n%*s(drop%*s(memory.size))", i * 37 % 300, "", 1 + i % 200, "");
    buffer_printf(&text, ") (;\xc3\xa9;) (func nop) (memory 1)");
    const struct wasm_module *module = load_valid(buffer_bytes(&text));
    char expected[sizeof(struct wasm_place)];
    for (int i = 0; i < LINES; i++) {
        uint32_t offset = module->functions[0].code_offset + 3 * i;
        snprintf(expected, sizeof expected, "line %d, column %d", i + 2, i * 37 % 300 + 8 + i % 200);
        assert_string_equal(wasm_place_of(module, offset + 1).text, expected);
        snprintf(expected, sizeof expected, "line %d, column %d", i + 2, i * 37 % 300 + 2);
        assert_string_equal(wasm_place_of(module, offset + 2).text, expected);
    }
    assert_string_equal(wasm_place_of(module, module->functions[1].code_offset).text, "line 2001, column 397");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_literals),
        cmocka_unit_test(reads_back_any_number),
        cmocka_unit_test(unfolds_instructions),
        cmocka_unit_test(adds_a_type_for_each_new_signature),
        cmocka_unit_test(takes_files_as_editors_save_them),
        cmocka_unit_test(says_where_the_mistake_is),
        cmocka_unit_test(the_table_of_opcodes_agrees_with_itself),
        cmocka_unit_test(knows_the_place_of_every_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
