/* Random calls of a durable instance, which is saved, rolled back and restored, beside a plain one as its model. */
#include "runtime/exec/change_log.h"
#include "tests/support/saving.h"

#include <stdlib.h>

enum { CALLS = 400 };
enum ending { RETURNS, TRAPS };

static bool has_barrier = true;

void real_note(struct thread *thread, gc_ref object, uint32_t chunk) __asm__("__real_change_log_note");
void wrapped_note(struct thread *thread, gc_ref object, uint32_t chunk) __asm__("__wrap_change_log_note");

void wrapped_note(struct thread *thread, gc_ref object, uint32_t chunk)
{
    if (has_barrier)
        real_note(thread, object, chunk);
}

static int32_t digest_of(struct guest *guest, struct instance *instance)
{
    struct guest view = {.thread = guest->thread, .instance = instance};
    return guest_call(&view, "digest", 0);
}

static bool change(struct guest *guest, struct instance *instance, int32_t seed, int32_t steps, enum ending ending)
{
    struct guest view = {.thread = guest->thread, .instance = instance};
    return guest_try_call(&view, "change", (struct value[]){value_i32(seed), value_i32(steps), value_i32(ending)}, 3);
}

/* Returns how many restored instances differed from the model. */
static unsigned run(const char *settings)
{
    const char *seed = getenv("TENURE_SEED");
    srandom(seed ? (unsigned)strtoul(seed, NULL, 0) : 1);
    struct buffer source = read_test_file("tests/snapshot/graph.wat"), state = {0};
    buffer_append_byte(&source, 0);
    struct guest *guest = guest_start(settings, (const char *)source.data);
    struct instance *model = guest->instance;
    guest_make_durable(guest, bytes_of_string((const char *)source.data));
    guest_save(guest, &state);
    unsigned differences = 0, kinds[SAVED_IMAGE + 1] = {0};
    for (unsigned i = 0; i < CALLS; i++) {
        int32_t call_seed = (int32_t)random(), most = random() % 8 ? 10 : 400, steps = 1 + (int32_t)random() % most;
        enum ending ending = random() % 16 ? RETURNS : TRAPS;
        assert_int_equal(change(guest, guest->instance, call_seed, steps, ending), ending == RETURNS);
        if (random() % 16 == 0)
            vm_collect(guest->thread, (enum collection_kind)(random() % COLLECTION_KIND_COUNT));
        if (ending == RETURNS) {
            assert_true(change(guest, model, call_seed, steps, ending));
            kinds[guest_save(guest, &state)]++;
        }
        if (ending == TRAPS || random() % 8 == 0) {
            guest_restore(guest, buffer_bytes(&state));
            differences += digest_of(guest, guest->instance) != digest_of(guest, model);
            assert_int_equal(guest_save(guest, &state), SAVED_NOTHING);
        }
    }
    assert_true(!has_barrier || (kinds[SAVED_IMAGE] > 1 && kinds[SAVED_CHANGES] > CALLS / 2));
    assert_int_equal(counter_read(&guest->counters.functions_rejected), 0);
    buffer_free(&state);
    buffer_free(&source);
    guest_close(guest);
    return differences;
}

static void agrees_with_the_model(void **settings)
{
    assert_int_equal(run(*settings), 0);
}

static void differs_without_the_barrier(void **settings)
{
    has_barrier = false;
    unsigned differences = run(*settings);
    has_barrier = true;
    assert_true(differences > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(agrees_with_the_model, "jit.tier=baseline"),
        TEST_WITH(agrees_with_the_model, "jit.tier=optimized"),
        TEST_WITH(agrees_with_the_model, "jit.threshold=20"),
        TEST_WITH(agrees_with_the_model, "jit.tier=optimized gc.count_barriers=true"),
        TEST_WITH(agrees_with_the_model, "jit.tier=optimized gc.stress=true gc.verify=true"),
        TEST_WITH(differs_without_the_barrier, "jit.tier=optimized"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
