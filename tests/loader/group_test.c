/* Sealed groups. The specification's scripts test what linking means; these test what is particular to groups. */
#include "runtime/exec/instance.h"
#include "runtime/jit/jit.h"
#include "tests/support/group.h"
#include "tests/support/guest.h"

/* As toolchains break a cycle: `main` calls through a shim's table, which a last module fills. */
static const char shim[] = "(table (export \"table\") 1 1 funcref)"
                           "(func (export \"next\") (param i32) (result i32)"
                           "  (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)))";
#define MAIN                                                           \
    "(import \"shim\" \"next\" (func $next (param i32) (result i32)))" \
    "(type $box (struct (field i32))) (memory (export \"memory\") 1)"  \
    "(global $box (mut (ref null $box)) (ref.null $box))"              \
    "(func (export \"run\") (param i32) (result i32)"                  \
    "  (global.set $box (struct.new $box (local.get 0))) (call $next (local.get 0)))"
static const char fixup[] = "(import \"shim\" \"table\" (table 1 1 funcref))"
                            "(func $divide (param i32) (result i32) (i32.div_u (i32.const 84) (local.get 0)))"
                            "(elem (i32.const 0) $divide)";

static struct arena arena;
static struct named_group group;

static struct guest *open_group(const char *settings)
{
    arena = arena_open(NULL);
    group = (struct named_group){.arena = &arena};
    return guest_open(settings);
}

static void close_group(struct guest *guest)
{
    guest_close(guest);
    arena_close(&arena);
}

static void add(struct guest *guest, const char *name, const char *text)
{
    if (!group_add(&group, guest->thread, bytes_of_string(text), &guest->fault))
        fail_msg("%s", guest->fault.message);
    assert_true(group_register(&group, bytes_of_string(name), group.members.count - 1, &guest->fault));
    guest->module = group.module;
}

static struct guest *open_with_shim(const char *settings, const char *main_text)
{
    struct guest *guest = open_group(settings);
    add(guest, "shim", shim);
    add(guest, "main", main_text);
    add(guest, "fixup", fixup);
    return guest;
}

static void a_call_through_a_shim_is_inlined(void **state)
{
    (void)state;
    struct guest *guest = open_with_shim("jit.tier=optimized", MAIN);
    assert_true(guest_try_instantiate(guest));
    assert_int_equal(guest_call(guest, "run", 2), 42);
    assert_false(ref_is_null(guest->module->tables[0].constant));
    const struct function *functions = guest->module->functions;
    assert_non_null(function_code(&functions[1]));
    assert_null(function_code(&functions[0]));
    assert_null(function_code(&functions[2]));
    close_group(guest);
}

static void a_backtrace_gives_places_within_members(void **state)
{
    (void)state;
    struct guest *guest = open_with_shim("", MAIN);
    assert_true(guest_try_instantiate(guest));
    assert_fault(guest, guest_try_call(guest, "run", &(struct value){VALUE_I32}, 1), FAULT_TRAP, "divide by zero");
    const struct backtrace *backtrace = vm_backtrace(guest->thread);
    const struct wasm_module *wasm = guest->module->wasm;
    assert_int_equal(backtrace->count, 3);
    assert_ptr_equal(wasm_member_at(wasm, backtrace->frames[0].offset), &wasm->members[2]);
    assert_ptr_equal(wasm_member_at(wasm, backtrace->frames[1].offset), &wasm->members[0]);
    assert_ptr_equal(wasm_member_at(wasm, backtrace->frames[2].offset), &wasm->members[1]);
    assert_string_equal(wasm_place_of(wasm, backtrace->frames[0].offset).text, "line 1, column 84");
    close_group(guest);
}

static void a_start_function_sees_a_table_before_it_is_filled(void **state)
{
    (void)state;
    struct guest *guest = open_with_shim("", MAIN "(func $start (drop (call $next (i32.const 1)))) (start $start)");
    assert_fault(guest, guest_try_instantiate(guest), FAULT_TRAP, "uninitialized element");
    close_group(guest);
}

static void each_member_has_its_own_state_even_of_one_module(void **state)
{
    (void)state;
    static const char counting[] = "(global $n (mut i32) (i32.const 0)) (func (export \"count\") (result i32)"
                                   "  (global.set $n (i32.add (global.get $n) (i32.const 1))) (global.get $n))";
    struct guest *guest = open_group("");
    add(guest, "a", counting);
    add(guest, "b", counting);
    group.members.items[1].module = group.members.items[0].module;
    add(guest, "main",
        "(import \"a\" \"count\" (func $a (result i32))) (import \"b\" \"count\" (func $b (result i32)))"
        "(func (export \"run\") (result i32) (drop (call $a)) (i32.add (i32.mul (call $a) (i32.const 10)) (call $b)))");
    assert_true(guest_try_instantiate(guest));
    assert_int_equal(guest_call(guest, "run", 0), 21);
    close_group(guest);
}

static bool load_with_provider(struct guest *guest, struct wasm_item provider)
{
    group.members.items[1].providers = &provider;
    guest->module = module_load(guest->thread, &group.source, &guest->fault);
    return guest->module;
}

static void a_function_may_come_from_a_later_member(void **state)
{
    (void)state;
    struct guest *guest = open_group("");
    add(guest, "early", "(func (export \"f\") (result i32) (i32.const 1))");
    add(guest, "main",
        "(import \"early\" \"f\" (func $f (result i32))) (func (export \"run\") (result i32) (call $f))");
    add(guest, "late", "(import \"early\" \"f\" (func (result i32))) (func (result i32) (i32.const 2)) (func)");
    assert_fault(guest, load_with_provider(guest, (struct wasm_item){2, 0}), FAULT_UNLINKABLE, "before it is defined");
    assert_fault(guest, load_with_provider(guest, (struct wasm_item){2, 2}), FAULT_UNLINKABLE, "incompatible import");
    assert_true(load_with_provider(guest, (struct wasm_item){2, 1}) && guest_try_instantiate(guest));
    assert_int_equal(guest_call(guest, "run", 0), 2);
    close_group(guest);
}

static void a_constant_may_not(void **state)
{
    (void)state;
    struct guest *guest = open_group("");
    add(guest, "early", "(global (export \"g\") i32 (i32.const 1))");
    add(guest, "main", "(import \"early\" \"g\" (global i32)) (global i32 (global.get 0))");
    add(guest, "late", "(global i32 (i32.const 2))");
    assert_fault(guest, load_with_provider(guest, (struct wasm_item){2, 0}), FAULT_UNLINKABLE, "before it is defined");
    close_group(guest);
}

static bool load_copies(struct guest *guest, uint32_t count)
{
    static struct wasm_group_member copies[WASM_MAX_MEMBERS + 1];
    for (uint32_t i = 0; i < count; i++)
        copies[i] = group.members.items[0];
    group.members.items = copies;
    group.members.count = count;
    return module_load(guest->thread, &group.source, &guest->fault);
}

static void the_limits_hold_for_the_whole_group(void **state)
{
    (void)state;
    struct guest *guest = open_group("");
    add(guest, "", "(func)");
    assert_true(load_copies(guest, WASM_MAX_MEMBERS));
    assert_fault(guest, load_copies(guest, WASM_MAX_MEMBERS + 1), FAULT_INVALID, "too many instances");
    close_group(guest);

    guest = open_group("");
    add(guest, "", "(memory 0)");
    assert_true(load_copies(guest, WASM_MAX_MEMORIES));
    assert_fault(guest, load_copies(guest, WASM_MAX_MEMORIES + 1), FAULT_INVALID, "too many memories");
    close_group(guest);
}

static size_t memory_after_instances(struct guest *guest, unsigned count)
{
    while (count--) {
        assert_true(guest_try_instantiate(guest));
        assert_int_equal(guest_call(guest, "run", 4), 21);
        instance_release(guest->thread, guest->instance);
    }
    guest_collect(guest);
    uint64_t bytes[MEMORY_USE_COUNT];
    vm_memory_use(guest->vm, bytes);
    return bytes[MEMORY_LINEAR] + bytes[MEMORY_INSTANCES] + bytes[MEMORY_MODULES] + bytes[MEMORY_CODE];
}

static void instances_leave_nothing_behind(void **state)
{
    (void)state;
    struct guest *guest = open_with_shim("jit.tier=optimized", MAIN);
    size_t settled = memory_after_instances(guest, 10);
    assert_int_equal(memory_after_instances(guest, 2000), settled);
    close_group(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_through_a_shim_is_inlined),
        cmocka_unit_test(a_backtrace_gives_places_within_members),
        cmocka_unit_test(a_start_function_sees_a_table_before_it_is_filled),
        cmocka_unit_test(each_member_has_its_own_state_even_of_one_module),
        cmocka_unit_test(a_function_may_come_from_a_later_member),
        cmocka_unit_test(a_constant_may_not),
        cmocka_unit_test(the_limits_hold_for_the_whole_group),
        cmocka_unit_test(instances_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
