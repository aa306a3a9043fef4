/* The binary format: what a module is decoded to, and how a bad one is refused. */
#include "base/buffer.h"
#include "runtime/wasm/instruction.h"
#include "tests/support/loading.h"

#define HEADER "\0asm\1\0\0\0"
/* A module whose one function has no parameters, results or locals. The sizes are its code's plus 3, and plus 1. */
#define WITH_CODE(size, body_size, code) \
    HEADER "\1\4\1\x60\0\0"              \
           "\3\2\1\0"                    \
           "\x0a" size "\1" body_size "\0" code

static const char sample[] = "(type $point (struct (field $x (mut i32)) (field $y i8)))"
                             "(import \"env\" \"log\" (func $log (param i32)))"
                             "(memory (export \"memory\") i64 1 3) (table 2 funcref) (tag $oops (param f64))"
                             "(global $count (mut i32) (i32.const 7)) (elem (i32.const 1) $main) (data \"abc\")"
                             "(func $main (export \"main\") (param i64) (local f32 f32) (local (ref null $point))"
                             "  (loop (call $log (i32.load offset=70000 (local.get 0)))))";

static void decodes_every_section(void **state)
{
    (void)state;
    const struct wasm_module *module = load_valid(load_text(sample)->bytes);
    assert_int_equal(module->position_run_count, 0);
    assert_int_equal(module->function_count, 2);
    assert_int_equal(module->imported_functions, 1);
    assert_true(bytes_equal(module->imports[0].name, BYTES("log")));
    assert_int_equal(wasm_find_export(module, BYTES("main"))->index, 1);
    assert_null(wasm_find_export(module, BYTES("mai")));
    assert_true(module->memories[0].limits.is_64);
    assert_int_equal(module->memories[0].limits.maximum, 3);
    assert_int_equal(module->tables[0].limits.maximum, UINT32_MAX);
    assert_int_equal(module->elements[0].items[0], 1);
    assert_true(bytes_equal(module->data[0].bytes, BYTES("abc")));
    assert_int_equal(wasm_tag_signature(module, 0)->parameters[0], WASM_F64);
    assert_true(bytes_equal(module->functions[1].name, BYTES("main")));
    assert_true(bytes_equal(wasm_field_name(module, &module->types[0], 1), BYTES("y")));

    wasm_type locals[4];
    assert_int_equal(module->functions[1].local_count, 4);
    wasm_local_types(module, 1, locals);
    assert_memory_equal(locals, ((wasm_type[]){WASM_I64, WASM_F32, WASM_F32, WASM_REF(0, true)}), sizeof locals);
}

static struct wasm_instruction first_instruction(struct bytes source)
{
    const struct wasm_module *module = load_valid(source);
    struct wasm_reader reader = wasm_reader_at(module, module->functions[0].code_offset);
    struct wasm_instruction instruction;
    wasm_read_instruction(&reader, &instruction);
    return instruction;
}

static void reads_numbers_to_their_last_bit(void **state)
{
    (void)state;
    assert_int_equal(first_instruction(BYTES(WITH_CODE("\x07", "\x05", "\x41\x7f\x1a\x0b"))).bits, UINT32_MAX);
    assert_int_equal(first_instruction(BYTES(WITH_CODE("\x0b", "\x09", "\x41\x80\x80\x80\x80\x78\x1a\x0b"))).bits,
                     0x80000000);
    assert_refused(BYTES(WITH_CODE("\x0b", "\x09", "\x41\x80\x80\x80\x80\x08\x1a\x0b")), FAULT_MALFORMED,
                   "integer too large at offset 0x1c");
    assert_refused(BYTES(WITH_CODE("\x0c", "\x0a", "\x41\x80\x80\x80\x80\x80\x00\x1a\x0b")), FAULT_MALFORMED,
                   "too long");
}

static void refuses_a_module_cut_off_anywhere(void **state)
{
    (void)state;
    struct buffer whole = {0};
    struct bytes bytes = load_text(sample)->bytes;
    buffer_append(&whole, bytes.data, bytes.size);
    unsigned whole_sections = 0;
    for (size_t size = 1; size < whole.size; size++) {
        struct fault fault;
        if (try_loading((struct bytes){whole.data, size}, &fault)) {
            whole_sections++;
        } else {
            assert_int_equal(fault.kind, FAULT_MALFORMED);
            assert_true(strstr(fault.message, "cut off") || strstr(fault.message, "inconsistent lengths"));
            assert_non_null(strstr(fault.message, " at offset 0x"));
        }
    }
    /* After the header, the types, the imports, and all but the names. */
    assert_int_equal(whole_sections, 4);
    buffer_free(&whole);
}

static void does_not_read_past_a_function(void **state)
{
    (void)state;
    assert_refused(BYTES(WITH_CODE("\x08", "\x06", "\x41\0\x1a\x41\x80") "\0\1\0"), FAULT_MALFORMED, "unexpected end");
    assert_refused(BYTES(WITH_CODE("\x05", "\x03", "\x0b\x01")), FAULT_MALFORMED, "goes on after its end");
}

static void names_the_proposal_that_a_module_needs(void **state)
{
    (void)state;
    assert_refused(BYTES("\0asm\x0d\0\1\0"), FAULT_MALFORMED, "component model");
    assert_refused(BYTES(WITH_CODE("\x07", "\x05", "\xfe\x4f\0\x0b")), FAULT_MALFORMED, "shared-everything threads");
    assert_refused(BYTES(HEADER "\1\3\1\x5d\0"), FAULT_MALFORMED, "stack switching");
    assert_text_refused("(component)", FAULT_MALFORMED, "component model");
}

static void says_what_is_no_module_at_all(void **state)
{
    (void)state;
    assert_refused(BYTES(""), FAULT_MALFORMED, "the module is empty");
    assert_refused(BYTES("\0\0\1\0\1\0\0\0"), FAULT_MALFORMED, "not a WebAssembly module");
    assert_refused(BYTES("\177ELF\2\1\1\0"), FAULT_MALFORMED, "not a WebAssembly module");
    assert_refused(BYTES("\x1f\x8b\x08\0"), FAULT_MALFORMED, "not a WebAssembly module");
    assert_refused(BYTES("fun main() {}"), FAULT_MALFORMED, "not a WebAssembly module");
}

static void ignores_a_broken_name_section(void **state)
{
    (void)state;
    const struct wasm_module *module =
        load_valid(BYTES(WITH_CODE("\x04", "\x02", "\x0b") "\0\x0d\4name\1\4\1\0\1f\4\x7f"));
    assert_true(bytes_equal(module->functions[0].name, BYTES("f")));
}

static void keeps_control_characters_out_of_messages(void **state)
{
    (void)state;
    assert_text_refused("(func (export \"\\1b[2J\") (export \"\\1b[2J\"))", FAULT_INVALID,
                        "duplicate export name \"\\1b[2J\"");
}

static void gives_back_all_memory_when_it_runs_out(void **state)
{
    (void)state;
    for (size_t limit = 0;; limit += 512) {
        struct budget budget = {.limit = limit};
        struct arena arena = arena_open(&budget);
        struct fault fault;
        bool is_loaded = wasm_load(&arena, BYTES(sample), NULL, &fault);
        arena_close(&arena);
        assert_int_equal(budget.used, 0);
        if (is_loaded)
            break;
        assert_int_equal(fault.kind, FAULT_OUT_OF_MEMORY);
    }
}

enum { LONG_TEXT = 256 * KIB };

/* An id, a size, `head`, and then letters. Returns the offset of the middle one. */
static size_t append_long_part(struct buffer *out, uint8_t id, struct bytes head, size_t following)
{
    size_t size = head.size + LONG_TEXT + following;
    buffer_append(out, (uint8_t[]){id, 0x80 | (size & 0x7f), 0x80 | (size >> 7 & 0x7f), size >> 14}, 4);
    buffer_append(out, head.data, head.size);
    for (size_t i = 0; i < LONG_TEXT; i++)
        buffer_append_byte(out, 'x');
    return out->size - LONG_TEXT / 2;
}

static void discards_only_what_nothing_reads(void **state)
{
    (void)state;
    struct buffer source = {0};
    buffer_append(&source, WITH_CODE("\4", "\2", "\x0b"), sizeof WITH_CODE("\4", "\2", "\x0b") - 1);
    size_t debug = append_long_part(&source, 0, BYTES("\5debug"), 0);
    /* The names of locals, and then one of LONG_TEXT letters for function 0. */
    struct bytes function_head = BYTES("\1\0\x80\x80\x10");
    size_t locals = append_long_part(&source, 0, BYTES("\4name\2\x80\x80\x10"), 4 + function_head.size + LONG_TEXT);
    size_t function = append_long_part(&source, 1, function_head, 0);

    const struct wasm_module *module = load_valid(buffer_bytes(&source));
    assert_int_equal(module->bytes.data[debug], 0);
    assert_int_equal(module->bytes.data[locals], 0);
    struct bytes name = {source.data + function - LONG_TEXT / 2, LONG_TEXT};
    assert_true(bytes_equal(module->functions[0].name, name));
    assert_int_equal(source.data[debug], 'x');
    buffer_free(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_every_section),
        cmocka_unit_test(reads_numbers_to_their_last_bit),
        cmocka_unit_test(refuses_a_module_cut_off_anywhere),
        cmocka_unit_test(does_not_read_past_a_function),
        cmocka_unit_test(names_the_proposal_that_a_module_needs),
        cmocka_unit_test(says_what_is_no_module_at_all),
        cmocka_unit_test(ignores_a_broken_name_section),
        cmocka_unit_test(discards_only_what_nothing_reads),
        cmocka_unit_test(keeps_control_characters_out_of_messages),
        cmocka_unit_test(gives_back_all_memory_when_it_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
