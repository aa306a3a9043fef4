/* Several calls compile, optimise and run the same functions at once, while their code is reset under them. */
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"

#include <pthread.h>

enum { CALLERS = 3, CALLS = 150, TURNS = 3000 };

/* f(n) is twice the sum of the numbers below TURNS, plus n for each. Its second loop throws and catches. */
static const char text[] =
    "(module (type $box (struct (field i32))) (tag $tag (param (ref $box)))"
    " (func $box (param i32) (result (ref $box)) (struct.new $box (local.get 0)))"
    " (func $throw (param i32) (throw $tag (call $box (local.get 0))))"
    " (func (export \"f\") (param $n i32) (result i32) (local $i i32) (local $sum (ref $box))"
    "  (local.set $sum (call $box (i32.const 0)))"
    "  (loop $up"
    "    (local.set $sum (call $box (i32.add (struct.get $box 0 (local.get $sum)) (i32.add (local.get $i) (local.get "
    "$n)))))"
    "    (br_if $up (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 3000))))"
    "  (loop $down (local.set $i (i32.sub (local.get $i) (i32.const 1)))"
    "    (block $caught (result (ref $box)) (try_table (catch $tag $caught) (call $throw (local.get $i))) "
    "(unreachable))"
    "    (local.set $sum (call $box (i32.add (struct.get $box 0) (struct.get $box 0 (local.get $sum)))))"
    "    (br_if $down (local.get $i)))"
    "  (struct.get $box 0 (local.get $sum))))";

struct caller {
    const struct guest *guest;
    pthread_t thread;
    int32_t right_answers;
};

static void reconfigure(struct vm *vm, int32_t round)
{
    static const char *const changes[] = {"jit.tier=tiered", "jit.tier=baseline", "gc.count_barriers=true",
                                          "jit.tier=optimized"};
    struct settings settings = settings_default();
    struct fault fault;
    settings.jit_threshold = 100;
    if (settings_assign(&settings, changes[round % COUNT_OF(changes)], &fault))
        jit_configure(vm->jit, &settings);
}

static bool call_once(const struct guest *guest, int32_t n)
{
    struct fault fault;
    struct value argument = value_i32(n), result;
    struct thread *thread = vm_begin(guest->vm, NULL, &fault);
    struct instance *instance = vm_instantiate(thread, guest->module, NULL, &fault);
    bool is_right =
        vm_call(thread, instance, 2, &argument, 1, &result, &fault) && result.i32 == TURNS * (TURNS - 1 + n);
    instance_release(thread, instance);
    vm_end(thread, NULL);
    return is_right;
}

static void *call_many_times(void *context)
{
    struct caller *caller = context;
    for (int32_t n = 0; n < CALLS; n++) {
        caller->right_answers += call_once(caller->guest, n);
        if (n % 10 == 0)
            reconfigure(caller->guest->vm, n / 10);
    }
    return NULL;
}

static void test_every_call_gets_the_right_answer(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=100", text);
    struct caller callers[CALLERS];
    vm_block(guest->thread);
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        *caller = (struct caller){.guest = guest};
        assert_int_equal(pthread_create(&caller->thread, NULL, call_many_times, caller), 0);
    }
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
        pthread_join(caller->thread, NULL);
    vm_unblock(guest->thread);
    for (const struct caller *caller = callers; caller < callers + CALLERS; caller++)
        assert_int_equal(caller->right_answers, CALLS);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_call_gets_the_right_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
