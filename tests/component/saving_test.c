/* The saved form of a component's handles. scripts/durable.wast tests what is kept. */
#include "runtime/exec/host_state.h"
#include "runtime/exec/instance.h"
#include "tests/component/builder.h"

/* Every release must open this. It has a resource represented by 7 at index 1, a set at 2, and a stream at 4 and 5
 * whose readable end is in that set, with an event for 3 items; and backpressure of 1. */
static const uint8_t version_1[] = {1, 1, 0, 2, 7, 2, 0, 1, 0, 13, 2, 4, 0, 2, 2, 3, 5, 0, 0, 0, 0, 0, 1};

/* Exports the built-ins "rep" and "drop", which takes a writable end. */
static struct guest *open_guest(void)
{
    struct guest *guest = guest_open("memory=16MiB");
    struct buffer binary = component_begin();
    put_section(&binary, TYPES, "04 3f 7f 00 66 00 40 01 N 79 00 79 40 01 N 79 01 00", "x", "x");
    put_section(&binary, CANONS, "04 04 00 14 01 00 00 00 00 02 00 00 01 00 03");
    put_section(&binary, EXPORTS, "02 00 N 01 00 00 00 N 01 01 00", "rep", "drop");
    assert_true(guest_try_component(guest, &binary));
    return guest;
}

static struct host_state *restore(struct guest *guest, struct bytes saved)
{
    instance_release(guest->thread, guest->instance);
    assert_true(guest_try_instantiate(guest));
    struct host_state *state = component_state(guest->thread, guest->instance);
    bool is_restored = state->restore(state, guest->thread, saved, &guest->fault) &&
                       state->finish_restoring(state, guest->thread, &guest->fault);
    return is_restored ? state : NULL;
}

static void version_1_opens(void **unused)
{
    (void)unused;
    struct guest *guest = open_guest();
    struct host_state *state = restore(guest, (struct bytes){version_1, sizeof version_1});
    assert_non_null(state);
    struct buffer again = {0}, result = {0};
    assert_true(state->save(state, &again, SAVE_WHOLE, &guest->fault));
    assert_int_equal(again.size, sizeof version_1);
    assert_memory_equal(again.data, version_1, sizeof version_1);
    assert_true(guest_try_export(guest, "rep", &(struct component_value){.number = 1}, &result));
    assert_string_equal((const char *)result.data, "7");
    assert_true(guest_try_export(guest, "drop", &(struct component_value){.number = 5}, NULL));
    buffer_free(&again);
    buffer_free(&result);
    guest_close(guest);
}

/* What is accepted is used, and guest_close checks that all of it is freed. */
static void damage_is_refused_or_harmless(void **unused)
{
    (void)unused;
    enum { TRIES = 20000 };
    struct guest *guest = open_guest();
    uint32_t refused = 0;
    for (uint64_t seed = 1; seed <= TRIES; seed++) {
        uint8_t saved[sizeof version_1];
        memcpy(saved, version_1, sizeof saved);
        for (uint64_t change = 0; change <= seed % 3; change++) {
            uint64_t random = hash_combine(hash_combine(seed, change), 0);
            saved[random % sizeof saved] = (random >> 32) % (random >> 60 ? 6 : 256);
        }
        if (!restore(guest, (struct bytes){saved, sizeof saved})) {
            assert_true(guest->fault.kind == FAULT_MALFORMED || guest->fault.kind == FAULT_OUT_OF_MEMORY);
            refused++;
        } else if (!guest_try_export(guest, seed % 2 ? "drop" : "rep", &(struct component_value){.number = seed % 7},
                                     NULL)) {
            assert_int_equal(guest->fault.kind, FAULT_TRAP);
        }
    }
    assert_in_range(refused, TRIES / 10, TRIES - TRIES / 10);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_opens),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
