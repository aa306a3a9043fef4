/* The lives of instances and modules, and the limits on their memories and tables. */
#include "runtime/exec/instance.h"
#include "runtime/wasm/module.h"
#include "tests/support/guest.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const char storage[] =
    "(memory 1) (data (i32.const 8) \"\\2a\") (table 0 anyref)"
    "(func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))"
    "(func (export \"load\") (param i32) (result i32) (i32.load8_u (local.get 0)))"
    "(func (export \"scribble\") (memory.fill (i32.const 0) (i32.const 7) (i32.shl (memory.size) (i32.const 16))))"
    "(func (export \"grow_table\") (param i32) (result i32) (table.grow (ref.i31 (i32.const 1)) (local.get 0)))";

static size_t memory_used(struct guest *guest)
{
    return vm_budget(guest->vm)->used;
}

static void nothing_shows_in_a_reused_memory(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", storage);
    static const int32_t growths[] = {0, 1, 3, 100, 2, 300, 40, 0};
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        struct value past_end = value_i32(WASM_PAGE_SIZE);
        assert_fault(guest, guest_try_call(guest, "load", &past_end, 1), FAULT_TRAP, "out of bounds memory access");
        assert_int_equal(guest_call(guest, "grow", growths[i]), 1);
        const struct memory *memory = instance_memory(guest->instance, 0);
        uint64_t sum = 0;
        for (uint64_t at = 0; at < memory->size; at++)
            sum += memory->base[at];
        assert_int_equal(sum, 42);
        guest_call(guest, "scribble", 0);
        instance_release(guest->thread, guest->instance);
        assert_true(guest_try_instantiate(guest));
    }
    guest_close(guest);
}

static void data_segments_apply_in_order_or_trap(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "", "(memory 1) (global i32 (i32.const 65534)) (data (global.get 0) \"ab\") (data (i32.const 65535) \"c\")"
            "(func (export \"last\") (result i32) (i32.load16_u (i32.const 65534)))"
            "(func (export \"again\") (memory.init 0 (i32.const 0) (i32.const 0) (i32.const 1)))");
    assert_int_equal(guest_call(guest, "last", 0), 'c' << 8 | 'a');
    assert_fault(guest, guest_try_call(guest, "again", NULL, 0), FAULT_TRAP, "out of bounds memory access");
    guest_load(guest, "(memory 1) (data (i32.const 65535) \"ab\")");
    assert_fault(guest, guest_try_instantiate(guest), FAULT_TRAP, "out of bounds memory access");
    guest_load(guest, "(table 1 funcref) (elem (i32.const 1) $f) (func $f)");
    assert_fault(guest, guest_try_instantiate(guest), FAULT_TRAP, "out of bounds table access");
    guest_close(guest);
}

static void growth_past_the_budget_gives_minus_one(void **state)
{
    (void)state;
    struct guest *guest = guest_start("memory=16MiB", storage);
    assert_int_equal(guest_call(guest, "grow", 256), -1);
    assert_int_equal(guest_call(guest, "grow_table", 5000000), -1);
    assert_int_equal(guest_call(guest, "grow", 128), 1);
    assert_int_equal(guest_call(guest, "grow_table", 1000), 0);
    size_t before = memory_used(guest);
    instance_release(guest->thread, guest->instance);
    assert_true(before - memory_used(guest) >= 129 * (size_t)WASM_PAGE_SIZE);
    guest_close(guest);
}

static void memories_and_tables_grow_to_their_limits(void **state)
{
    (void)state;
    struct guest *guest = guest_start("memory=5GiB", storage);
    assert_int_equal(guest_call(guest, "grow", 65535), 1);
    assert_int_equal(guest_call(guest, "load", -1), 0);
    assert_int_equal(guest_call(guest, "grow", 1), -1);
    assert_int_equal(guest_call(guest, "grow_table", TABLE_SIZE_LIMIT), 0);
    assert_int_equal(guest_call(guest, "grow_table", 1), -1);
    guest_close(guest);
}

static bool instantiates(struct guest *guest, const char *before, uint64_t size, const char *after)
{
    char text[100];
    snprintf(text, sizeof text, "%s %llu %s", before, (unsigned long long)size, after);
    guest_load(guest, text);
    if (!guest_try_instantiate(guest))
        return false;
    instance_release(guest->thread, guest->instance);
    return true;
}

static void memories_and_tables_start_within_their_limits(void **state)
{
    (void)state;
    struct guest *guest = guest_open("memory=17GiB");
    assert_true(instantiates(guest, "(table", TABLE_SIZE_LIMIT, "funcref)"));
    assert_fault(guest, instantiates(guest, "(table", TABLE_SIZE_LIMIT + 1, "funcref)"), FAULT_LIMIT,
                 "10000000 elements");
    assert_fault(guest, instantiates(guest, "(table i64", UINT64_MAX, "funcref)"), FAULT_LIMIT, "10000000 elements");
    assert_true(instantiates(guest, "(memory", 65536, ")"));
    assert_fault(guest, guest_try_load(guest, "(memory 65537)"), FAULT_INVALID, "at most 65536 pages");
    assert_true(instantiates(guest, "(memory i64", 262144, ")"));
    assert_fault(guest, instantiates(guest, "(memory i64", 262145, ")"), FAULT_LIMIT, "262144 pages");
    assert_fault(guest, instantiates(guest, "(memory i64 262144) (memory", 65536, ")"), FAULT_OUT_OF_MEMORY, "memory");
    guest_close(guest);
}

static void a_module_lasts_as_long_as_its_instances_and_objects(void **state)
{
    (void)state;
    struct guest *guest = guest_start("gc.verify=true", "(type $bytes (array i8)) (func (export \"make\") (result "
                                                        "anyref) (array.new $bytes (i32.const 9) (i32.const 3)))");
    module_release(guest->module);
    guest_collect(guest);
    assert_true(guest_try_call(guest, "make", NULL, 0));
    instance_release(guest->thread, guest->instance);
    assert_int_equal(counter_read(&guest->counters.modules), 0);
    guest_collect(guest);
    guest_collect(guest);
    struct bytes bytes;
    assert_true(value_bytes(guest->results[0], &bytes) && bytes_equal(bytes, bytes_of_string("\t\t\t")));
    guest_close(guest);
}

static void replaced_modules_are_freed_without_being_asked(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text,
                  "(type $s (struct (field (mut i32)))) (global (ref $s) (struct.new_default $s))"
                  "(func (export \"one\") (result i32) (i32.const 1)) (data \"%0*d\")",
                  200000, 0);
    struct guest *guest = guest_open("memory=16MiB");
    for (int round = 0; round < 200; round++) {
        guest_load(guest, (const char *)text.data);
        assert_true(guest_try_instantiate(guest));
        assert_int_equal(guest_call(guest, "one", 0), 1);
        module_release(guest->module);
        instance_release(guest->thread, guest->instance);
    }
    assert_int_equal(counter_read(&guest->counters.modules), 0);
    buffer_free(&text);
    guest_close(guest);
}

static void an_instance_can_be_released_outside_a_call(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", storage);
    vm_end(guest->thread, NULL);
    size_t before = memory_used(guest);
    instance_release(NULL, guest->instance);
    assert_true(before - memory_used(guest) >= WASM_PAGE_SIZE);
    vm_trim(guest->vm);
    guest->thread = vm_begin(guest->vm, NULL, &guest->fault);
    guest_close(guest);
}

/* For a page beyond its memory's size. It is readable for the moment, since qemu-user refuses mincore otherwise. */
static bool is_in_memory(const uint8_t *address)
{
    unsigned char state = 0;
    void *page = (void *)address;
    size_t size = (size_t)getpagesize();
    assert_int_equal(mprotect(page, size, PROT_READ), 0);
    assert_int_equal(mincore(page, size, &state), 0);
    assert_int_equal(mprotect(page, size, PROT_NONE), 0);
    return state & 1;
}

static void pooled_pages_count_and_go_when_memory_is_short(void **state)
{
    (void)state;
    struct guest *guest = guest_start("memory=64MiB", storage);
    struct budget *budget = vm_budget(guest->vm);
    const uint8_t *last_page = instance_memory(guest->instance, 0)->base + 4 * MIB - WASM_PAGE_SIZE;
    guest_call(guest, "grow", 63);
    guest_call(guest, "scribble", 0);
    instance_release(guest->thread, guest->instance);
    assert_int_equal(budget->cached, 4 * MIB);
    assert_int_equal(counter_read(&guest->counters.memory_bytes), budget->used + 4 * MIB);

    /* The next instance gets all of those pages, though it starts with one. */
    assert_true(guest_try_instantiate(guest));
    assert_int_equal(budget->cached, 4 * MIB - WASM_PAGE_SIZE);
    guest_call(guest, "grow", 15);
    assert_int_equal(budget->cached, 3 * MIB);

    size_t spare = budget_available(budget) - 3 * MIB;
    assert_true(budget_charge(budget, spare));
    assert_true(is_in_memory(last_page));
    assert_true(budget_charge(budget, 1));
    assert_false(is_in_memory(last_page));
    assert_int_equal(budget->cached, 0);
    assert_int_equal(guest_call(guest, "load", 8), 42);

    budget_release(budget, spare + 1);
    instance_release(guest->thread, guest->instance);
    assert_int_equal(budget->cached, MIB);
    spare = budget_available(budget);
    assert_true(budget_charge(budget, spare));
    assert_int_equal(budget->cached, 0);
    budget_release(budget, spare);
    guest_close(guest);
}

static void a_table_that_grows_by_steps_never_stops_the_call(void **state)
{
    (void)state;
    static const struct {
        const char *settings;
        int32_t step, least;
    } cases[] = {{"memory=8MiB", 1000, 600000}, {"memory=12MiB", 100000, 1000000}, {"memory=20MiB", 1500000, 1500000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct guest *guest = guest_start(cases[i].settings, storage);
        while (guest_call(guest, "grow_table", cases[i].step) != -1)
            continue;
        assert_in_range(guest_call(guest, "grow_table", 0), cases[i].least, TABLE_SIZE_LIMIT);
        guest_close(guest);
    }
}

static void garbage_does_not_keep_a_module_from_loading(void **state)
{
    (void)state;
    struct guest *guest = guest_start("memory=32MiB", storage);
    assert_int_equal(guest_call(guest, "grow_table", 6000000), 0);
    instance_release(guest->thread, guest->instance);
    struct buffer text = {0};
    buffer_printf(&text, "(data \"%0*d\")", 6000000, 0);
    guest_load(guest, (const char *)text.data);
    buffer_free(&text);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_shows_in_a_reused_memory),
        cmocka_unit_test(data_segments_apply_in_order_or_trap),
        cmocka_unit_test(growth_past_the_budget_gives_minus_one),
        cmocka_unit_test(memories_and_tables_grow_to_their_limits),
        cmocka_unit_test(memories_and_tables_start_within_their_limits),
        cmocka_unit_test(a_module_lasts_as_long_as_its_instances_and_objects),
        cmocka_unit_test(replaced_modules_are_freed_without_being_asked),
        cmocka_unit_test(an_instance_can_be_released_outside_a_call),
        cmocka_unit_test(pooled_pages_count_and_go_when_memory_is_short),
        cmocka_unit_test(a_table_that_grows_by_steps_never_stops_the_call),
        cmocka_unit_test(garbage_does_not_keep_a_module_from_loading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
