/* Each limit on a module, just below and just above, and shapes of module that must not take undue work. */
#include "runtime/wasm/opcodes.h"
#include "runtime/wasm/reader.h"
#include "runtime/wasm/text/output.h"
#include "tests/support/loading.h"

#include <stdlib.h>

static void put_repeated(struct output *output, struct bytes item, uint32_t count)
{
    while (count--)
        output_bytes(output, item.data, item.size);
}

/* A section that holds `before`, a count, that many items, and `after`. */
static void put_list(struct output *output, enum wasm_section section, struct bytes before, uint32_t count,
                     struct bytes item, struct bytes after)
{
    output_byte(output, section);
    uint32_t gap = output_gap(output);
    output_bytes(output, before.data, before.size);
    output_unsigned(output, count);
    put_repeated(output, item, count);
    output_bytes(output, after.data, after.size);
    output_fill_gap_with_size(output, gap);
}

static void put_items(struct output *output, enum wasm_section section, uint32_t count, struct bytes item)
{
    put_list(output, section, BYTES(""), count, item, BYTES(""));
}

static void put_signature(struct output *output)
{
    put_items(output, SECTION_TYPE, 1, BYTES("\x60\0\0"));
}

static void put_functions(struct output *output, uint32_t count, struct bytes sized_body)
{
    put_signature(output);
    put_items(output, SECTION_FUNCTION, count, BYTES("\0"));
    put_items(output, SECTION_CODE, count, sized_body);
}

#define MAKER(name, ...)                                    \
    static void name(struct output *output, uint32_t count) \
    {                                                       \
        __VA_ARGS__;                                        \
    }

MAKER(groups, put_items(output, SECTION_TYPE, count, BYTES("\x4e\0")))
MAKER(types, put_list(output, SECTION_TYPE, BYTES("\1\x4e"), count, BYTES("\x5f\0"), BYTES("")))
MAKER(parameters, put_list(output, SECTION_TYPE, BYTES("\1\x60"), count, BYTES("\x7f"), BYTES("\0")))
MAKER(results, put_list(output, SECTION_TYPE, BYTES("\1\x60\0"), count, BYTES("\x7f"), BYTES("")))
MAKER(fields, put_list(output, SECTION_TYPE, BYTES("\1\x5f"), count, BYTES("\x7f\0"), BYTES("")))
MAKER(imports, put_items(output, SECTION_IMPORT, count, BYTES("\0\0\3\x7f\0")))
MAKER(functions, put_functions(output, count, BYTES("\2\0\x0b")))
MAKER(tables, put_items(output, SECTION_TABLE, count, BYTES("\x70\0\0")))
MAKER(memories, put_items(output, SECTION_MEMORY, count, BYTES("\0\0")))
MAKER(globals, put_items(output, SECTION_GLOBAL, count, BYTES("\x7f\0\x41\0\x0b")))
MAKER(tags, put_signature(output), put_items(output, SECTION_TAG, count, BYTES("\0\0")))
MAKER(data_segments, put_items(output, SECTION_DATA, count, BYTES("\1\0")))
MAKER(element_segments, put_items(output, SECTION_ELEMENT, count, BYTES("\1\0\0")))
MAKER(elements, put_signature(output), put_items(output, SECTION_IMPORT, 1, BYTES("\0\0\0\0")),
      put_list(output, SECTION_ELEMENT, BYTES("\1\1\0"), count, BYTES("\0"), BYTES("")))

static void exports(struct output *output, uint32_t count)
{
    memories(output, 1);
    output_byte(output, SECTION_EXPORT);
    uint32_t gap = output_gap(output);
    output_unsigned(output, count);
    for (uint32_t i = 0; i < count; i++)
        output_bytes(output, (uint8_t[]){3, i & 0x7f, i >> 7 & 0x7f, i >> 14, WASM_KIND_MEMORY, 0}, 6);
    output_fill_gap_with_size(output, gap);
}

static void subtypes(struct output *output, uint32_t count)
{
    output_byte(output, SECTION_TYPE);
    uint32_t gap = output_gap(output);
    output_unsigned(output, count);
    put_repeated(output, BYTES("\x50\0\x5f\0"), 1);
    put_repeated(output, BYTES("\x50\1\0\x5f\0"), count - 1);
    output_fill_gap_with_size(output, gap);
}

static void one_long_constant(struct output *output, uint32_t count)
{
    struct output global = {.arena = output->arena};
    put_repeated(&global, BYTES("\x7f\0\x41\0"), 1);
    put_repeated(&global, BYTES("\x41\0\x6a"), count);
    output_byte(&global, wasm_opcodes[OP_END].encoding);
    put_items(output, SECTION_GLOBAL, 1, output_since(&global, 0));
}

static void function_size(struct output *output, uint32_t count)
{
    struct output body = {.arena = output->arena};
    output_unsigned(&body, count);
    put_repeated(&body, BYTES("\0"), count - 1);
    output_byte(&body, wasm_opcodes[OP_END].encoding);
    put_functions(output, 1, output_since(&body, 0));
}

static void locals(struct output *output, uint32_t count)
{
    uint8_t body[] = {6, 1, count | 0x80, count >> 7 | 0x80, count >> 14, 0x7f, 0x0b};
    put_functions(output, 1, (struct bytes){body, sizeof body});
}

static struct bytes module_of(struct arena *arena, void (*make)(struct output *, uint32_t), uint32_t count)
{
    struct output output = {.arena = arena};
    output_bytes(&output, WASM_MAGIC WASM_VERSION, 8);
    make(&output, count);
    return output_since(&output, 0);
}

static void holds_each_limit_exactly(void **state)
{
    (void)state;
    static const struct {
        void (*make)(struct output *, uint32_t);
        uint32_t limit;
        const char *complaint;
    } limits[] = {
        {groups, WASM_MAX_TYPES, "too many recursion groups"},
        {types, WASM_MAX_TYPES, "too many types (1000001, and the limit is 1000000)"},
        {parameters, WASM_MAX_PARAMETERS, "too many parameters"},
        {results, WASM_MAX_RESULTS, "too many results"},
        {fields, WASM_MAX_FIELDS, "too many fields"},
        {imports, WASM_MAX_IMPORTS, "too many imports"},
        {exports, WASM_MAX_EXPORTS, "too many exports"},
        {functions, WASM_MAX_FUNCTIONS, "too many functions"},
        {tables, WASM_MAX_TABLES, "too many tables"},
        {memories, WASM_MAX_MEMORIES, "too many memories"},
        {globals, WASM_MAX_GLOBALS, "too many globals"},
        {tags, WASM_MAX_TAGS, "too many tags"},
        {data_segments, WASM_MAX_DATA_SEGMENTS, "too many data segments"},
        {element_segments, WASM_MAX_ELEMENT_SEGMENTS, "too many element segments"},
        {elements, WASM_MAX_SEGMENT_ELEMENTS, "too many elements in a segment"},
        {function_size, WASM_MAX_FUNCTION_SIZE, "too many bytes in a function"},
        {locals, WASM_MAX_LOCALS, "too many locals"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct arena arena = arena_open(NULL);
        load_valid(module_of(&arena, limits[i].make, limits[i].limit));
        assert_refused(module_of(&arena, limits[i].make, limits[i].limit + 1), FAULT_INVALID, limits[i].complaint);
        arena_close(&arena);
    }
}

static void limits_the_depth_of_subtypes(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text, "(type (sub (struct)))");
    for (unsigned depth = 1; depth <= WASM_MAX_SUBTYPE_DEPTH; depth++)
        buffer_printf(&text, "(type (sub %u (struct)))", depth - 1);
    load_valid(buffer_bytes(&text));
    buffer_printf(&text, "(type (sub %u (struct)))", WASM_MAX_SUBTYPE_DEPTH);
    assert_refused(buffer_bytes(&text), FAULT_INVALID, "too many levels of supertypes");
    buffer_free(&text);
}

static void limits_fixed_arrays(void **state)
{
    (void)state;
    load_text("(type (array i8)) (func unreachable array.new_fixed 0 10000 drop)");
    assert_text_refused("(type (array i8)) (func unreachable array.new_fixed 0 10001 drop)", FAULT_INVALID,
                        "too many operands");
}

/* One custom section fills the module. It is never written, so only the loader's copy takes memory. */
static bool loads_at_size(size_t size, size_t memory, struct fault *fault)
{
    uint8_t *source = calloc(1, size);
    struct budget budget = {.limit = memory};
    struct arena arena = arena_open(&budget);
    struct output head = {.arena = &arena};
    output_bytes(&head, WASM_MAGIC WASM_VERSION, 8);
    output_byte(&head, SECTION_CUSTOM);
    uint32_t gap = output_gap(&head);
    output_fill_gap(&head, gap, size - head.bytes.count);
    memcpy(source, head.bytes.items, head.bytes.count);
    bool has_loaded = wasm_load(&arena, (struct bytes){source, size}, NULL, fault);
    arena_close(&arena);
    free(source);
    return has_loaded;
}

static void limits_the_size_of_the_whole(void **state)
{
    (void)state;
    struct fault fault;
    assert_true(loads_at_size(16 * MIB, 17 * MIB, &fault));
    /* At the limit, only the lack of room for its copy stops it. */
    assert_false(loads_at_size(WASM_MAX_MODULE_SIZE, MIB, &fault));
    assert_int_equal(fault.kind, FAULT_OUT_OF_MEMORY);
    assert_false(loads_at_size(WASM_MAX_MODULE_SIZE + 1, MIB, &fault));
    assert_string_equal(fault.message, "the module is too large (1073741825 bytes, and the limit is 1073741824)");
}

static void text_takes_memory_in_step_with_its_size(void **state)
{
    (void)state;
    static const struct {
        const char *before, *item, *after;
        size_t bytes_per_byte;
    } cases[] = {
        {"(func ", "nop ", ")", 4},
        {"(func ", "(drop(i32.const 1))", ")", 3},
        {"", "(global i32 (i32.const 1))\n", "", 8},
        {"(data \"", "\\00", "\")", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        buffer_printf(&text, "%s", cases[i].before);
        while (text.size < MIB)
            buffer_append(&text, cases[i].item, strlen(cases[i].item));
        buffer_printf(&text, "%s", cases[i].after);
        for (int has_room = 0; has_room <= 1; has_room++) {
            struct budget budget = {.limit = has_room ? cases[i].bytes_per_byte * MIB : MIB / 2};
            struct arena arena = arena_open(&budget);
            struct fault fault = {0};
            assert_int_equal(wasm_load(&arena, buffer_bytes(&text), NULL, &fault) != NULL, has_room);
            assert_int_equal(fault.kind, has_room ? FAULT_NONE : FAULT_OUT_OF_MEMORY);
            arena_close(&arena);
        }
        buffer_free(&text);
    }
}

static void nests_without_limit(void **state)
{
    (void)state;
    enum { DEPTH = 100000 };
    struct buffer text = {0};
    buffer_printf(&text, "(func (result i32) (block $outer (result i32)");
    for (unsigned i = 0; i < DEPTH; i++)
        buffer_printf(&text, "(block $inner (result i32) (br_if $outer (i32.const 0)");
    buffer_printf(&text, "(i32.const 0)");
    for (unsigned i = 0; i <= DEPTH; i++)
        buffer_printf(&text, "))");
    assert_int_equal(load_valid(buffer_bytes(&text))->functions[0].max_blocks, DEPTH + 2);
    buffer_free(&text);
}

static void finds_locals_that_are_too_many_to_list(void **state)
{
    (void)state;
    /* 20,000 of i32 and then 20,000 of i64, and an i64.eqz of the last of the first run or the first of the second. */
    uint8_t body[] = {16, 2, 0xa0, 0x9c, 1, 0x7f, 0xa0, 0x9c, 1, 0x7e, 0x20, 0xa0, 0x9c, 1, 0x50, 0x1a, 0x0b};
    for (int is_valid = 1; is_valid >= 0; is_valid--, body[11]--) {
        struct arena arena = arena_open(NULL);
        struct output output = {.arena = &arena};
        output_bytes(&output, WASM_MAGIC WASM_VERSION, 8);
        put_functions(&output, 1, (struct bytes){body, sizeof body});
        struct fault fault;
        assert_int_equal(try_loading(output_since(&output, 0), &fault) != NULL, is_valid);
        arena_close(&arena);
    }
}

static bool allow_one_poll(void *context, struct fault *fault)
{
    unsigned *polls = context;
    return ++*polls == 1 || fault_set(fault, FAULT_DEADLINE, "too late");
}

static void assert_stopped_at_second_poll(struct arena *arena, struct bytes source)
{
    struct fault fault;
    unsigned polls = 0;
    assert_null(wasm_load(arena, source, &(struct wasm_watchdog){&polls, allow_one_poll}, &fault));
    assert_int_equal(fault.kind, FAULT_DEADLINE);
    assert_int_equal(polls, 2);
}

static void a_watchdog_can_end_a_long_load(void **state)
{
    (void)state;
    struct arena arena = arena_open(NULL);
    assert_stopped_at_second_poll(&arena, module_of(&arena, functions, WASM_MAX_FUNCTIONS));
    assert_stopped_at_second_poll(&arena, module_of(&arena, globals, WASM_MAX_GLOBALS));
    assert_stopped_at_second_poll(&arena, module_of(&arena, one_long_constant, 1 << 20));
    assert_stopped_at_second_poll(&arena, module_of(&arena, subtypes, 3));
    struct output unclosed = {.arena = &arena};
    put_repeated(&unclosed, BYTES("(func "), 100000);
    assert_stopped_at_second_poll(&arena, output_since(&unclosed, 0));
    arena_close(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_each_limit_exactly),
        cmocka_unit_test(limits_the_depth_of_subtypes),
        cmocka_unit_test(limits_fixed_arrays),
        cmocka_unit_test(limits_the_size_of_the_whole),
        cmocka_unit_test(text_takes_memory_in_step_with_its_size),
        cmocka_unit_test(nests_without_limit),
        cmocka_unit_test(finds_locals_that_are_too_many_to_list),
        cmocka_unit_test(a_watchdog_can_end_a_long_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
