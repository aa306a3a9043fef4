/* Memories that are mapped from an image: every instance starts the same, whatever earlier ones did. */
#include "runtime/exec/page_map.h"
#include "runtime/exec/runtime.h"
#include "runtime/exec/storage.h"
#include "tests/support/group.h"
#include "tests/support/guest.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAGES = 40, SIZE = PAGES * WASM_PAGE_SIZE, SEGMENTS = 3000, FIRST = 200000, STRIDE = 300, LIVE = 12 };

static uint8_t expected[SIZE];

/* Later segments overlap earlier ones. */
static void write_data(struct buffer *text)
{
    for (unsigned i = 0; i < SEGMENTS; i++) {
        unsigned at = FIRST + i % (SEGMENTS - 10) * STRIDE;
        char word[16];
        int length = snprintf(word, sizeof word, "segment %u", i);
        buffer_printf(text, "(data (i32.const %u) \"%s\")", at, word);
        memcpy(expected + at, word, (size_t)length);
    }
}

static struct guest *load(const char *settings)
{
    struct buffer text = {0};
    buffer_printf(&text, "(memory %d) (func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))",
                  PAGES);
    write_data(&text);
    buffer_append(&text, "", 1);
    struct guest *guest = guest_open(settings);
    guest_load(guest, (const char *)text.data);
    buffer_free(&text);
    return guest;
}

static struct memory *instantiate(struct guest *guest)
{
    assert_true(guest_try_instantiate(guest));
    struct memory *memory = instance_memory(guest->instance, 0);
    assert_int_equal(memory->size, SIZE);
    assert_int_equal(memcmp(memory->base, expected, SIZE), 0);
    return memory;
}

static void grow_and_scribble(struct guest *guest, struct memory *memory, unsigned *seed)
{
    static const uint8_t zeros[WASM_PAGE_SIZE];
    assert_int_equal(guest_call(guest, "grow", rand_r(seed) % 2 ? 0 : rand_r(seed) % 8), PAGES);
    for (uint64_t at = SIZE; at < memory->size; at += sizeof zeros)
        assert_int_equal(memcmp(memory->base + at, zeros, sizeof zeros), 0);
    for (int writes = 1 << rand_r(seed) % 11; writes > 0; writes--)
        memory->base[(uint64_t)rand_r(seed) % memory->size] ^= 0xa5;
}

static void run_random_instances(struct guest *guest, unsigned seed, unsigned rounds)
{
    struct instance *live[LIVE] = {0};
    unsigned with_image = 0;
    for (unsigned round = 0; round < rounds; round++) {
        struct instance **slot = &live[rand_r(&seed) % (round % 200 < 100 ? 1 : LIVE)];
        if (*slot)
            instance_release(guest->thread, *slot);
        struct memory *memory = instantiate(guest);
        with_image += memory->reservation->image != NULL;
        grow_and_scribble(guest, memory, &seed);
        *slot = guest->instance;
    }
    assert_int_equal(with_image, rounds - 1);
}

static void every_instance_starts_the_same(void **state)
{
    (void)state;
    struct guest *guest = load("");
    run_random_instances(guest, 1, 700);
    guest_close(guest);
}

static void also_when_few_pages_may_be_kept(void **state)
{
    (void)state;
    struct guest *guest = load("");
    guest->vm->reservations.resident_limit = 256 * KIB;
    run_random_instances(guest, 2, 200);
    guest_close(guest);
}

static void the_first_instance_does_not_keep_the_pool_to_itself(void **state)
{
    (void)state;
    struct guest *guest = load("");
    guest->vm->reservations.resident_limit = SIZE;
    struct reservation *last = NULL;
    for (int i = 0; i < 20; i++) {
        struct memory *memory = instantiate(guest);
        memory->base[FIRST] = 1;
        last = memory->reservation;
        instance_release(guest->thread, guest->instance);
    }
    assert_true(last->kept > 0);
    guest_close(guest);
}

static void also_without_a_page_map(void **state)
{
    (void)state;
    struct guest *guest = load("");
    page_map_close();
    run_random_instances(guest, 3, 50);
    guest_close(guest);
}

static void hibernation_keeps_a_page_that_was_cleared(void **state)
{
    (void)state;
    struct guest *guest = load("");
    instantiate(guest);
    struct memory *memory = instantiate(guest);
    memset(memory->base, 0, SIZE / 2);
    assert_true(reservation_hibernate(memory->reservation) <= SIZE / 2);
    reservation_wake(memory->reservation);
    assert_int_equal(memory->base[FIRST], 0);
    guest_close(guest);
}

static void an_idle_tenant_gives_its_images_back(void **state)
{
    (void)state;
    struct guest *guest = load("");
    size_t before = module_footprint(guest->module), charged = guest->vm->accounts[MEMORY_MODULES].used;
    for (int i = 0; i < 2; i++) {
        instantiate(guest);
        instance_release(guest->thread, guest->instance);
    }
    assert_true(module_footprint(guest->module) >= before + (size_t)(SEGMENTS - 10) * STRIDE);
    vm_block(guest->thread);
    vm_trim(guest->vm);
    vm_unblock(guest->thread);
    assert_int_equal(guest->vm->accounts[MEMORY_MODULES].used, charged);
    instantiate(guest);
    guest_close(guest);
}

static void a_start_function_does_not_see_a_later_members_data(void **state)
{
    (void)state;
    static const char first[] = "(memory (export \"memory\") 40) (start $start)"
                                "(func $start (if (i32.load (i32.const 200000)) (then unreachable)))";
    struct buffer second = {0};
    buffer_printf(&second, "(import \"first\" \"memory\" (memory 1))");
    write_data(&second);
    struct arena arena = arena_open(NULL);
    struct named_group group = {.arena = &arena};
    struct guest *guest = guest_open("");
    assert_true(group_add(&group, guest->thread, bytes_of_string(first), &guest->fault));
    assert_true(group_register(&group, bytes_of_string("first"), 0, &guest->fault));
    assert_true(group_add(&group, guest->thread, buffer_bytes(&second), &guest->fault));
    guest->module = group.module;
    for (int i = 0; i < 3; i++)
        instantiate(guest);
    guest_close(guest);
    arena_close(&arena);
    buffer_free(&second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instance_starts_the_same),
        cmocka_unit_test(also_when_few_pages_may_be_kept),
        cmocka_unit_test(the_first_instance_does_not_keep_the_pool_to_itself),
        cmocka_unit_test(also_without_a_page_map),
        cmocka_unit_test(hibernation_keeps_a_page_that_was_cleared),
        cmocka_unit_test(an_idle_tenant_gives_its_images_back),
        cmocka_unit_test(a_start_function_does_not_see_a_later_members_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
