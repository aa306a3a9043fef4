/* Listing the functions that have been compiled, and compiling such a list ahead. */
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/in_place.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"

#include <sched.h>

static const char text[] =
    "(func $unused) (func $last) (func $middle (call $last)) (func (export \"f\") (call $middle))";

static void functions_are_listed_as_they_were_first_called(void **state)
{
    (void)state;
    static const uint32_t order[] = {3, 2, 1};
    struct guest *guest = guest_start("jit.tier=baseline", text);
    assert_true(guest_try_call(guest, "f", NULL, 0));
    for (size_t most = 0; most <= COUNT_OF(order) + 1; most++) {
        struct buffer list = {0};
        module_list_compiled(guest->module, most, &list);
        assert_int_equal(list.size, MIN(most * sizeof *order, sizeof order));
        assert_memory_equal(list.data, order, list.size);
        buffer_free(&list);
    }
    guest_close(guest);
}

static void a_list_is_compiled_from_its_end_until_an_index_is_wrong(void **state)
{
    (void)state;
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    static const uint32_t list[] = {0, 4, 2, 1, 2, 0};
    struct guest *guest = guest_open("");
    guest_load(guest, text);
    module_warm_up(guest->module, (struct bytes){(const uint8_t *)list, sizeof list - 1});
    jit_await_optimizer(guest->vm->jit);
    for (uint32_t i = 0; i < guest->module->wasm->function_count; i++)
        assert_int_equal(function_code(&guest->module->functions[i]) != NULL,
                         CPU_COUNT(&allowed) > 1 && (i == 1 || i == 2));
    guest_close(guest);
}

static void a_module_can_be_freed_meanwhile(void **state)
{
    (void)state;
    static const uint32_t list[] = {3, 2, 1, 0};
    struct guest *guest = guest_open("");
    for (int round = 0; round < 200; round++) {
        guest_load(guest, text);
        module_warm_up(guest->module, (struct bytes){(const uint8_t *)list, sizeof list});
        module_release(guest->module);
    }
    assert_int_equal(counter_read(&guest->counters.queue_depth[QUEUE_COMPILE]), 0);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_listed_as_they_were_first_called),
        cmocka_unit_test(a_list_is_compiled_from_its_end_until_an_index_is_wrong),
        cmocka_unit_test(a_module_can_be_freed_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
