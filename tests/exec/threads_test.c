/* Several threads load, instantiate, call and free at once, while the VM is trimmed and collects. */
#include "tests/support/guest.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 30, LINKS = 1000 };

/* Builds a list on what the instance started with, and sums it. A stale memory or global would change the sum. */
static const char list_module[] =
    "(type $class (struct (field i32)))"
    "(type $link (struct (field (ref $class)) (field (mut (ref null $link)))))"
    "(global $class (ref $class) (struct.new $class (i32.const 1)))"
    "(global $head (mut (ref null $link)) (struct.new $link (global.get $class) (ref.null none)))"
    "(memory 3)"
    "(func (export \"sum\") (param $count i32) (result i32) (local $at (ref null $link))"
    "  (loop (global.set $head (struct.new $link (global.get $class) (global.get $head)))"
    "    (br_if 0 (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))"
    "  (local.set $at (global.get $head)) (drop (memory.grow (i32.const 1))) (drop (memory.grow (i32.const 4)))"
    "  (loop (i32.store (i32.const 150000)"
    "      (i32.add (i32.load (i32.const 150000)) (struct.get $class 0 (struct.get $link 0 (local.get $at)))))"
    "    (br_if 0 (i32.eqz (ref.is_null (local.tee $at (struct.get $link 1 (local.get $at)))))))"
    "  (i32.load (i32.const 150000)))";

struct caller {
    pthread_t id;
    struct vm *vm;
    struct module *shared;
    int right_answers;
    struct fault fault;
};

static struct instance *instantiate_own_module(struct thread *thread, struct fault *fault)
{
    struct module *module = vm_load(thread, bytes_of_string(list_module), fault);
    if (!module)
        return NULL;
    struct instance *instance = vm_instantiate(thread, module, NULL, fault);
    module_release(module);
    return instance;
}

static void run_round(struct caller *caller, int round)
{
    struct thread *thread = vm_begin(caller->vm, NULL, &caller->fault);
    if (!thread)
        return;
    struct instance *instance = round % 2 ? instantiate_own_module(thread, &caller->fault)
                                          : vm_instantiate(thread, caller->shared, NULL, &caller->fault);
    struct value count = value_i32(LINKS), sum;
    if (instance && vm_call(thread, instance, 0, &count, 1, &sum, &caller->fault))
        caller->right_answers += sum.i32 == LINKS + 1;
    bool released_in_call = round % 3;
    if (instance && released_in_call)
        instance_release(thread, instance);
    vm_end(thread, NULL);
    if (instance && !released_in_call)
        instance_release(NULL, instance);
    if (round % 16 == 0)
        vm_trim(caller->vm);
}

static void *run_rounds(void *caller)
{
    for (int round = 0; round < ROUNDS; round++)
        run_round(caller, round);
    return NULL;
}

static void instances_come_and_go_on_several_threads(void **state)
{
    struct guest *guest = guest_open(*state);
    guest_load(guest, list_module);
    struct caller callers[THREADS];
    vm_block(guest->thread);
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (struct caller){.vm = guest->vm, .shared = guest->module};
        assert_int_equal(pthread_create(&callers[i].id, NULL, run_rounds, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(callers[i].id, NULL);
    vm_unblock(guest->thread);
    for (int i = 0; i < THREADS; i++) {
        assert_string_equal(callers[i].fault.message, "");
        assert_int_equal(callers[i].right_answers, ROUNDS);
    }
    assert_int_equal(counter_read(&guest->counters.modules), 1);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(instances_come_and_go_on_several_threads, "memory=32MiB jit.threshold=100"),
        cmocka_unit_test_prestate(instances_come_and_go_on_several_threads, "gc.stress=true gc.verify=true"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
