/* What components are refused, and what a loaded one consists of. */
#include "runtime/component/names.h"
#include "runtime/exec/module.h"
#include "runtime/wasm/names.h"
#include "tests/component/builder.h"
#include "tests/component/world.h"

#include <stdio.h>

static void expect_refusal(struct guest *guest, struct buffer *binary, const char *part)
{
    assert_fault(guest, guest_try_component(guest, binary), FAULT_INVALID, part);
}

static void gated_features_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        uint8_t section;
        const char *contents, *feature;
    } cases[] = {
        {TYPES, "01 67 7d 03", "fixed-length lists"},
        {TYPES, "01 70 64", "error contexts"},
        {TYPES, "01 3f 7e 00", "64-bit memories"},
        {CANONS, "01 1e", "error contexts"},
        {CANONS, "01 26", "cooperative threads"},
        {CANONS, "01 42 00", "shared-everything threads"},
        {CANONS, "01 0a 7e 00", "64-bit memories"},
        {CANONS, "01 06 01", "more async built-ins"},
        {CANONS, "01 0f 00 00", "more async built-ins"},
        {CANONS, "01 00 00 00 01 06 01", "async lifting without a callback"},
        {CANONS, "01 20 00 00", "64-bit memories"},
        {IMPORTS, "01 00 01 61 02 01 7f", "value imports"},
        {IMPORTS, "01 00 07 61 3a 62 2f 63 2f 64 01 01", "nested namespaces"},
        {IMPORTS, "01 00 07 61 3a 62 2f 63 40 31 01 01", "canonical interface names"},
        {START, "00 00 00", "start functions"},
        {VALUES, "00", "value definitions"},
    };
    struct guest *guest = guest_open("");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        /* Type 0 is a stream, and type 1 an async function. There is a core function, and a 64-bit memory. */
        struct buffer binary = component_begin();
        put_section(&binary, TYPES, "02 66 00 43 00 01 00");
        put_core_module(&binary, "(func (export \"f\")) (memory (export \"m\") i64 0)");
        put_section(&binary, CORE_INSTANCES, "01 00 00 00");
        put_section(&binary, ALIASES, "02 00 00 01 00 N 00 02 01 00 N", "f", "m");
        put_section(&binary, cases[i].section, cases[i].contents);
        expect_refusal(guest, &binary, cases[i].feature);
    }
    guest_close(guest);
}

/* Type 0 is u8, and each of `count` more is made by `format` of two of the one before. */
static struct buffer chain_of_types(const char *format, uint32_t count)
{
    struct buffer binary = component_begin();
    put_section(&binary, TYPES, "01 7d");
    for (uint32_t i = 0; i < count; i++)
        put_section(&binary, TYPES, format, i, i);
    return binary;
}

/* Each level instantiates the one inside it so many times. */
static struct buffer nest(uint32_t levels, uint32_t instances, struct buffer inner)
{
    for (; levels > 0; levels--) {
        struct buffer outer = component_begin();
        put_section(&outer, COMPONENT, "B", &inner);
        for (uint32_t i = 0; i < instances; i++)
            put_section(&outer, INSTANCES, "01 00 00 00");
        buffer_free(&inner);
        inner = outer;
    }
    return inner;
}

static void expect_limit(struct guest *guest, struct buffer within, struct buffer beyond, const char *part)
{
    if (!guest_try_component(guest, &within))
        fail_msg("%s", guest->fault.message);
    expect_refusal(guest, &beyond, part);
}

/* So many comparisons of two equal types of half a million parts. */
static struct buffer comparisons(uint32_t count)
{
    struct buffer inner = chain_of_types("01 6f 02 T T", 18), binary = chain_of_types("01 6f 02 T T", 18);
    put_section(&inner, IMPORTS, "01 00 N 03 00 12", "t");
    put_section(&binary, COMPONENT, "B", &inner);
    for (uint32_t i = 0; i < count; i++)
        put_section(&binary, INSTANCES, "01 00 00 01 N 03 12", "t");
    buffer_free(&inner);
    return binary;
}

/* Each instance type exports two of the one before, and the first a resource, of which every export needs a fresh one.
 */
static struct buffer doubling_resources(uint32_t levels)
{
    struct buffer binary = component_begin();
    put_section(&binary, TYPES, "01 42 01 04 00 N 03 01", "r");
    for (uint32_t i = 0; i < levels; i++)
        put_section(&binary, TYPES, "01 42 03 02 03 02 01 U 04 00 N 05 00 04 00 N 05 00", i, "a", "b");
    return binary;
}

static struct buffer with_core_instances(uint32_t count)
{
    struct buffer binary = component_begin();
    put_core_module(&binary, "(func)");
    for (uint32_t i = 0; i < count; i++)
        put_section(&binary, CORE_INSTANCES, "01 00 00 00");
    return binary;
}

static struct buffer with_types(uint32_t count)
{
    struct buffer binary = component_begin(), types = {0};
    for (uint32_t i = 0; i < count; i++)
        put(&types, "7d");
    put_section(&binary, TYPES, "U B", count, &types);
    buffer_free(&types);
    return binary;
}

static struct buffer with_fields(uint32_t count)
{
    struct buffer binary = component_begin(), fields = {0};
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", i);
        put(&fields, "N 7d", name);
    }
    put_section(&binary, TYPES, "01 72 U B", count, &fields);
    buffer_free(&fields);
    return binary;
}

static struct buffer with_name(uint32_t size)
{
    struct buffer binary = component_begin(), name = {0};
    while (size--)
        buffer_printf(&name, "a");
    put_section(&binary, TYPES, "01 6d 01 N", (const char *)name.data);
    buffer_free(&name);
    return binary;
}

/* A tuple of tuples, each of which is a thousand parts, and of u8s. */
static struct buffer with_parts(uint32_t count)
{
    enum { ROW = 1000 };
    struct buffer binary = component_begin(), row = {0}, whole = {0};
    for (uint32_t i = 1; i < ROW; i++)
        put(&row, "7d");
    uint32_t rows = (count - 1) / ROW, rest = (count - 1) % ROW;
    for (uint32_t i = 0; i < rows + rest; i++)
        put(&whole, i < rows ? "00" : "7d");
    put_section(&binary, TYPES, "02 6f U B 6f U B", ROW - 1, &row, rows + rest, &whole);
    buffer_free(&row);
    buffer_free(&whole);
    return binary;
}

/* With the outermost. */
static struct buffer with_instances(uint32_t count)
{
    return nest(1, count - 1, component_begin());
}

static struct buffer with_memories(uint32_t count)
{
    struct buffer binary = component_begin();
    put_core_module(&binary, "(memory 0)");
    for (uint32_t i = 0; i < count; i++)
        put_section(&binary, CORE_INSTANCES, "01 00 00 00");
    return binary;
}

static void each_count_has_its_exact_limit(void **state)
{
    (void)state;
    static const struct {
        struct buffer (*make)(uint32_t count);
        uint32_t limit;
        const char *refusal;
    } cases[] = {
        {with_types, 1000000, "definitions (1000001,"},
        {with_fields, 10000, "(10001,"},
        {with_name, 100000, "bytes in a name (100001,"},
        {with_parts, 1000000, "1000000 parts"},
        {with_instances, 1000, "1000 component instances"},
        {with_core_instances, 1000, "1000 core instances"},
        {with_memories, 100, "memories"},
    };
    struct guest *guest = guest_open("memory=256MiB");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_limit(guest, cases[i].make(cases[i].limit), cases[i].make(cases[i].limit + 1), cases[i].refusal);
    guest_close(guest);
}

/* Whether a function may return two lists of bytes, of these sizes. They overlap, and nothing reads them. */
static bool can_return_lists(struct guest *guest, uint32_t first, uint32_t second)
{
    struct buffer binary = component_begin();
    put_section(&binary, TYPES, "03 70 7d 70 00 40 02 N 79 N 79 00 01", "a", "b");
    put_core_module(&binary,
                    "(memory (export \"m\") 4097) (data (i32.const 0) \"\\08\\00\\00\\00\\02\")"
                    "(func (export \"f\") (param i32 i32) (result i32) (i32.store (i32.const 12) (local.get 0))"
                    "  (i32.store (i32.const 20) (local.get 1)) (i32.const 0))");
    put_section(&binary, CORE_INSTANCES, "01 00 00 00");
    put_section(&binary, ALIASES, "02 00 00 01 00 N 00 02 01 00 N", "f", "m");
    put_section(&binary, CANONS, "01 00 00 00 01 03 00 02");
    put_section(&binary, EXPORTS, "01 00 N 01 00 00", "f");
    assert_true(guest_try_component(guest, &binary));
    const struct component_value sizes[] = {value_of_number(first), value_of_number(second)};
    return guest_try_export(guest, "f", sizes, NULL);
}

static void a_list_and_a_result_have_their_exact_limits(void **state)
{
    (void)state;
    enum { LIST = 256 * MIB, ITEM = 16 };
    struct guest *guest = guest_open("memory=1GiB");
    assert_true(can_return_lists(guest, LIST - 1, 0));
    assert_fault(guest, can_return_lists(guest, LIST, 0), FAULT_TRAP, "256 MiB");
    assert_true(can_return_lists(guest, LIST - ITEM, LIST - ITEM));
    assert_fault(guest, can_return_lists(guest, LIST - ITEM, LIST - ITEM + 1), FAULT_TRAP, "512 MiB");
    guest_close(guest);
}

/* Without their limits, some of these would take 2^60 steps. */
static void growth_is_bounded(void **state)
{
    (void)state;
    struct guest *guest = guest_open("memory=256MiB");
    expect_limit(guest, chain_of_types("01 6f 02 T T", 18), chain_of_types("01 6f 02 T T", 60), "1000000 parts");
    expect_limit(guest, chain_of_types("01 70 T", 99), chain_of_types("01 70 T", 100), "100 levels");
    expect_limit(guest, nest(100, 1, component_begin()), nest(101, 0, component_begin()), "levels of nesting");
    expect_limit(guest, nest(8, 2, component_begin()), nest(60, 2, component_begin()), "1000 component instances");
    expect_limit(guest, with_core_instances(1000), nest(1, 2, with_core_instances(501)), "1000 core instances");
    expect_limit(guest, comparisons(2), comparisons(500), "too complex");
    expect_limit(guest, doubling_resources(10), doubling_resources(60), "too complex");
    guest_close(guest);
}

static void errors_in_core_modules_say_which(void **state)
{
    (void)state;
    struct guest *guest = guest_open("");
    struct buffer binary = component_begin();
    put_section(&binary, 1, "00 61 73 6d 01 00 00 00 08 01 05");
    expect_refusal(guest, &binary, "in the core module at offset 0xa: unknown function 5 at offset 0xa");
    guest_close(guest);
}

/* Exports "f": func(x: u32) -> u32, which calls the same in another component, whose core code is `inner`. */
static struct buffer pair_of(const char *inner, bool needs_task)
{
    struct buffer callee = component_begin(), caller = component_begin(), binary = component_begin(), types = {0};
    put_section(&types, TYPES, "02 79 40 01 N 00 00 00", "x");
    put(&callee, "B", &types);
    put_core_module(&callee, inner);
    put_section(&callee, CORE_INSTANCES, "01 00 00 00");
    put_section(&callee, ALIASES, "01 00 00 01 00 N", "f");
    put_section(&callee, CANONS, needs_task ? "02 00 00 00 00 01 05" : "01 00 00 00 00 01");
    put_section(&callee, EXPORTS, "01 00 N 01 00 00", "f");

    put(&caller, "B", &types);
    put_section(&caller, IMPORTS, "01 00 N 01 01", "f");
    put_section(&caller, CANONS, "03 01 00 00 00 0a 7f 00 0b 7f 01");
    put_core_module(&caller, "(import \"\" \"f\" (func (param i32) (result i32)))"
                             "(func $outer (export \"f\") (param i32) (result i32) (call 0 (local.get 0)))");
    put_section(&caller, CORE_INSTANCES, "02 01 01 N 00 00 00 00 01 N 12 00", "f", "");
    put_section(&caller, ALIASES, "01 00 00 01 01 N", "f");
    put_section(&caller, CANONS, "01 00 00 03 00 01");
    put_section(&caller, EXPORTS, "01 00 N 01 01 00", "f");

    put_section(&binary, COMPONENT, "B", &callee);
    put_section(&binary, COMPONENT, "B", &caller);
    put_section(&binary, INSTANCES, "01 00 00 00");
    put_section(&binary, ALIASES, "01 01 00 00 N", "f");
    put_section(&binary, INSTANCES, "01 00 01 01 N 01 00", "f");
    put_section(&binary, ALIASES, "01 01 00 01 N", "f");
    put_section(&binary, EXPORTS, "01 00 N 01 01 00", "f");
    buffer_free(&callee);
    buffer_free(&caller);
    buffer_free(&types);
    return binary;
}

static const char divider[] = "(func (export \"f\") (param i32) (result i32) (i32.div_u (i32.const 12) (local.get 0)))";

static void scalar_calls_and_contexts_need_no_runtime(void **state)
{
    (void)state;
    struct guest *guest = guest_open("");
    for (uint32_t needs_task = 0; needs_task <= 1; needs_task++) {
        struct buffer binary = pair_of(divider, needs_task);
        assert_true(guest_try_component(guest, &binary));
        /* One import raises the adapters' traps. The others are task.cancel and the lowered function. */
        assert_int_equal(guest->module->wasm->imported_functions, needs_task ? 3 : 1);
    }
    guest_close(guest);
}

static void a_backtrace_crosses_components(void **state)
{
    (void)state;
    static const char *const tiers[] = {"jit.tier=baseline", "jit.tier=optimized"};
    for (uint32_t i = 0; i < 2 * COUNT_OF(tiers); i++) {
        struct guest *guest = guest_open(tiers[i / 2]);
        struct buffer binary = pair_of(divider, i % 2), result = {0};
        assert_true(guest_try_component(guest, &binary));
        assert_true(guest_try_export(guest, "f", &(struct component_value){.number = 4}, &result));
        assert_string_equal((const char *)result.data, "3");
        assert_fault(guest, guest_try_export(guest, "f", &NO_VALUE, NULL), FAULT_TRAP, "divide by zero");
        const struct backtrace *backtrace = vm_backtrace(guest->thread);
        struct arena arena = arena_open(NULL);
        const struct function *first = backtrace->frames[0].function;
        const struct function *last = backtrace->frames[backtrace->count - 1].function;
        assert_string_equal(names_of_function(&arena, guest->module->wasm, first->index), "f");
        assert_string_equal(names_of_function(&arena, guest->module->wasm, last->index), "outer");
        arena_close(&arena);
        buffer_free(&result);
        guest_close(guest);
    }
}

/* Each link lowers the function of the one before, and lifts that very built-in. */
static struct buffer chain_of_builtins(uint32_t links)
{
    struct buffer link = component_begin(), first = pair_of(divider, false), binary = component_begin();
    put_section(&link, TYPES, "01 40 01 N 79 00 79", "x");
    put_section(&link, IMPORTS, "01 00 N 01 00", "f");
    put_section(&link, CANONS, "03 01 00 00 00 00 00 00 00 00 05");
    put_section(&link, EXPORTS, "01 00 N 01 01 00", "f");
    put_section(&binary, COMPONENT, "B", &first);
    put_section(&binary, COMPONENT, "B", &link);
    put_section(&binary, INSTANCES, "01 00 00 00");
    for (uint32_t i = 0; i <= links; i++) {
        put_section(&binary, ALIASES, "01 01 00 U N", i, "f");
        put_section(&binary, INSTANCES, "01 00 01 01 N 01 U", "f", i);
    }
    put_section(&binary, EXPORTS, "01 00 N 01 U 00", "f", links);
    buffer_free(&link);
    buffer_free(&first);
    return binary;
}

static void calls_without_guest_frames_check_the_stack(void **state)
{
    (void)state;
    static const char *const stacks[] = {"stack=16MiB", "stack=256KiB"};
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        struct guest *guest = guest_open(stacks[i]);
        struct buffer binary = chain_of_builtins(900);
        assert_true(guest_try_component(guest, &binary));
        bool returned = guest_try_export(guest, "f", &(struct component_value){.number = 4}, NULL);
        assert_int_equal(returned ? FAULT_NONE : guest->fault.kind, i == 0 ? FAULT_NONE : FAULT_STACK_OVERFLOW);
        guest_close(guest);
    }
}

/* Whatever is loaded is also instantiated and freed, which guest_close checks. */
static void damaged_components_are_refused_or_run(void **state)
{
    (void)state;
    enum { TRIES = 20000 };
    struct guest *guest = guest_open("memory=256MiB");
    struct buffer originals[] = {pair_of(divider, true), doubling_resources(3), comparisons(0)};
    uint32_t loaded = 0;
    for (uint64_t seed = 1; seed <= TRIES; seed++) {
        struct buffer binary = {0};
        put(&binary, "B", &originals[seed % COUNT_OF(originals)]);
        for (uint64_t change = 0; change <= seed % 2; change++) {
            uint64_t random = hash_combine(hash_combine(seed, change), 0);
            binary.data[random % binary.size] = (random >> 32) % (random >> 60 ? 8 : 256);
        }
        if (guest_try_component(guest, &binary))
            loaded++;
        else
            assert_in_range(guest->fault.kind, FAULT_MALFORMED, FAULT_UNLINKABLE);
    }
    assert_in_range(loaded, TRIES / 100, TRIES / 2);
    for (size_t i = 0; i < COUNT_OF(originals); i++)
        buffer_free(&originals[i]);
    guest_close(guest);
}

static void versions_match_as_semantic_versioning_says(void **state)
{
    (void)state;
    static const struct {
        const char *a, *b;
        bool match;
    } cases[] = {
        {"a:b/c@0.2.0", "a:b/c@0.2.12", true},
        {"a:b/c@1.0.0", "a:b/c@1.9.3+build", true},
        {"a:b/c@0.2.0-draft", "a:b/c@0.2.0-draft", true},
        {"a:b/c", "a:b/c", true},
        {"a:b/c@0.2.0", "a:b/c@0.3.0", false},
        {"a:b/c@0.2.0", "a:b/c@0.20.0", false},
        {"a:b/c@1.0.0", "a:b/c@2.0.0", false},
        {"a:b/c@0.0.1", "a:b/c@0.0.2", false},
        {"a:b/c@0.2.0-draft", "a:b/c@0.2.0-draft2", false},
        {"a:b/c@1.2.0-rc", "a:b/c@1.2.1-rc", false},
        {"a:b/c@0.2.0-draft", "a:b/c@0.2.0", false},
        {"a:b/c@0.2.0", "a:b/c", false},
        {"a:b/c@0.2.0", "a:b/d@0.2.0", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes a = bytes_of_string(cases[i].a), b = bytes_of_string(cases[i].b);
        if (names_are_compatible(a, b) != cases[i].match || names_are_compatible(b, a) != cases[i].match)
            fail_msg("%s and %s", cases[i].a, cases[i].b);
    }
}

static void the_hosts_signatures_are_checked(void **state)
{
    (void)state;
    static const char *const wrong[][3] = {
        {"", "func(a: thing)", "an unknown type"},
        {"use a:b/other.{thing};", "func()", "an unknown interface"},
        {"resource r; enum r { a }", "func()", "a name twice"},
        {"", "func() -> list", "no type"},
        {"", "func();", "text after a signature"},
    };
    struct fault fault;
    assert_true(host_world_check(&test_world, &fault));
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        const struct host_interface *interface =
            &(struct host_interface){"a:b/c", wrong[i][0], &(struct interface_function){"f", wrong[i][1]}, 1};
        assert_false(host_world_check(&(struct host_world){&interface, 1}, &fault));
        assert_non_null(strstr(fault.message, wrong[i][2]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gated_features_are_refused_by_name),
        cmocka_unit_test(growth_is_bounded),
        cmocka_unit_test(a_list_and_a_result_have_their_exact_limits),
        cmocka_unit_test(each_count_has_its_exact_limit),
        cmocka_unit_test(errors_in_core_modules_say_which),
        cmocka_unit_test(scalar_calls_and_contexts_need_no_runtime),
        cmocka_unit_test(a_backtrace_crosses_components),
        cmocka_unit_test(calls_without_guest_frames_check_the_stack),
        cmocka_unit_test(damaged_components_are_refused_or_run),
        cmocka_unit_test(versions_match_as_semantic_versioning_says),
        cmocka_unit_test(the_hosts_signatures_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
