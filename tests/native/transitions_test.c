/* The native state: collections under native frames, beside sleeping threads, and synchronized functions. */
#include "runtime/exec/frame.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/imports/plugin.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"

#include <semaphore.h>
#include <unistd.h>

static sem_t has_entered, may_leave;
static atomic_int inside, most_inside;
static uint32_t frame_kinds; /* A bit for each that a pause has seen, all on one stack. */
static atomic_uint pauses;

static uint32_t address_of(tenure_call *call, tenure_ref object)
{
    (void)call;
    return *(const uint32_t *)object;
}

static uint32_t count_pauses(tenure_call *call)
{
    (void)call;
    return pauses;
}

/* Adds 1 to what the guest's function returns if this frame's own handle has moved and is intact. */
static int32_t nest(tenure_call *call, tenure_ref box, tenure_ref function)
{
    uint32_t before = address_of(call, box);
    tenure_value result = {0};
    tenure_invoke_ref(call, function, NULL, 0, &result, 1);
    return result.i32 + (address_of(call, box) != before && tenure_struct_get(call, box, 0).i32 == 3);
}

static int32_t doze(tenure_call *call, tenure_ref box)
{
    uint32_t before = address_of(call, box);
    sem_post(&has_entered);
    sem_wait(&may_leave);
    return address_of(call, box) != before ? tenure_struct_get(call, box, 0).i32 : -1;
}

/* Every other caller throws, and each calls in again while it holds the lock. */
static void exclusive(tenure_call *call, int32_t turn)
{
    if (turn < 0)
        return;
    int now_inside = ++inside;
    if (now_inside > most_inside)
        most_inside = now_inside;
    tenure_invoke(call, "reenter", NULL, 0, NULL, 0);
    usleep(200);
    inside--;
    if (turn % 2)
        tenure_throw(call, "oops", NULL, 0);
}

static const struct tenure_function functions[] = {
    TENURE_FUNCTION("test", "address", "r:i", address_of, TENURE_LEAF),
    TENURE_FUNCTION("test", "pauses", ":i", count_pauses, TENURE_LEAF),
    TENURE_FUNCTION("test", "nest", "rr:i", nest, 0),
    TENURE_FUNCTION("test", "doze", "r:i", doze, 0),
    TENURE_FUNCTION("test", "exclusive", "i:", exclusive, TENURE_SYNCHRONIZED),
};

static const char source[] =
    "(type $box (struct (field (mut i32)))) (type $inner (func (result i32)))"
    "(import \"test\" \"address\" (func $address (param anyref) (result i32)))"
    "(import \"test\" \"pauses\" (func $pauses (result i32)))"
    "(import \"test\" \"nest\" (func $nest (param anyref funcref) (result i32)))"
    "(import \"test\" \"doze\" (func $doze (param anyref) (result i32)))"
    "(import \"test\" \"exclusive\" (func $exclusive (param i32)))"
    "(tag $oops (export \"oops\"))"
    "(global $garbage (export \"garbage\") (mut anyref) (ref.null any))"
    "(elem declare func $quiet $churn)"
    "(func $is_moved (param $box (ref $box)) (param $before i32) (param $value i32) (result i32)"
    "  (i32.and (i32.ne (call $address (local.get $box)) (local.get $before))"
    "           (i32.eq (struct.get $box 0 (local.get $box)) (local.get $value))))"
    "(func $quiet (type $inner) (i32.const 0))"
    "(func $churn (export \"churn\") (type $inner) (local $box (ref $box)) (local $before i32) (local $pauses i32)"
    "  (local.set $pauses (call $pauses))"
    "  (local.set $before (call $address (local.tee $box (struct.new $box (i32.const 4)))))"
    "  (loop $more (global.set $garbage (struct.new_default $box))"
    "    (br_if $more (i32.eq (call $pauses) (local.get $pauses))))"
    "  (call $is_moved (local.get $box) (local.get $before) (i32.const 4)))"
    "(func $hot (export \"hot\") (param $churns i32) (result i32) (local $box (ref $box)) (local $before i32)"
    "  (local.set $before (call $address (local.tee $box (struct.new $box (i32.const 2)))))"
    "  (i32.add (call $nest (struct.new $box (i32.const 3))"
    "             (select (result funcref) (ref.func $churn) (ref.func $quiet) (local.get $churns)))"
    "           (call $is_moved (local.get $box) (local.get $before) (i32.const 2))))"
    "(func (export \"cold\") (result i32) (local $box (ref $box)) (local $before i32)"
    "  (local.set $before (call $address (local.tee $box (struct.new $box (i32.const 1)))))"
    "  (i32.add (call $hot (i32.const 1)) (call $is_moved (local.get $box) (local.get $before) (i32.const 1))))"
    "(func (export \"doze\") (result i32) (call $doze (struct.new $box (i32.const 5))))"
    "(func (export \"reenter\") (call $exclusive (i32.const -1)))"
    "(func (export \"contend\") (result i32) (local $turn i32) (local $caught i32)"
    "  (loop $more"
    "    (block $returned"
    "      (block $thrown (try_table (catch $oops $thrown) (call $exclusive (local.get $turn))) (br $returned))"
    "      (local.set $caught (i32.add (local.get $caught) (i32.const 1))))"
    "    (br_if $more (i32.lt_u (local.tee $turn (i32.add (local.get $turn) (i32.const 1))) (i32.const 100))))"
    "  (local.get $caught))";

static void see_pause(void *context, const struct pause_report *report)
{
    (void)report;
    const struct guest *guest = context;
    frame_kinds = 0;
    for (struct frame frame = frame_first(guest->thread); frame.kind != FRAME_END; frame_next(&frame))
        frame_kinds |= 1U << frame.kind;
    pauses++;
}

static struct guest *start(void)
{
    struct guest *guest = guest_start("gc.verify=true", source);
    guest->vm->listener = (struct vm_listener){.context = guest, .paused = see_pause};
    return guest;
}

static uint32_t index_of(const struct guest *guest, const char *name)
{
    struct exported_function function = {0};
    module_find_function(guest->module, bytes_of_string(name), &function, NULL);
    return function.index;
}

static void a_collection_moves_the_references_of_every_kind_of_frame(void **state)
{
    (void)state;
    struct guest *guest = start();
    const struct function *hot = &guest->module->functions[index_of(guest, "hot")];
    for (int calls = 0; hot->tier != TIER_OPTIMIZED; calls++) {
        assert_true(calls < 100000);
        guest_call(guest, "hot", 0);
        jit_await_optimizer(guest->vm->jit);
    }
    guest_collect(guest);
    assert_int_equal(guest_call(guest, "cold", 0), 4);
    uint32_t wanted = 1U << FRAME_BASELINE | 1U << FRAME_OPTIMIZED | 1U << FRAME_TRAP | 1U << FRAME_BRIDGE;
    assert_int_equal(frame_kinds & wanted, wanted);
    guest_close(guest);
}

/* A call of a fresh instance on another system thread. */
struct rival {
    const struct guest *guest;
    const char *function;
    pthread_t thread;
    struct value result;
    bool has_returned;
};

static void *rival_main(void *context)
{
    struct rival *rival = context;
    struct fault fault;
    struct thread *thread = vm_begin(rival->guest->vm, NULL, &fault);
    struct instance *instance = vm_instantiate(thread, rival->guest->module, NULL, &fault);
    rival->has_returned =
        vm_call(thread, instance, index_of(rival->guest, rival->function), NULL, 0, &rival->result, &fault);
    instance_release(thread, instance);
    vm_end(thread, NULL);
    return NULL;
}

static int32_t await_rival(struct rival *rival)
{
    vm_block(rival->guest->thread);
    pthread_join(rival->thread, NULL);
    vm_unblock(rival->guest->thread);
    assert_true(rival->has_returned);
    return rival->result.i32;
}

static void one_thread_collects_while_another_sleeps_in_a_native_call(void **state)
{
    (void)state;
    struct rival rival = {.guest = start(), .function = "doze"};
    struct guest *guest = (struct guest *)rival.guest;
    assert_int_equal(pthread_create(&rival.thread, NULL, rival_main, &rival), 0);
    vm_block(guest->thread);
    sem_wait(&has_entered);
    vm_unblock(guest->thread);
    assert_int_equal(guest_call(guest, "churn", 0), 1);
    sem_post(&may_leave);
    assert_int_equal(await_rival(&rival), 5);
    guest_close(guest);
}

static void a_synchronized_function_excludes_other_threads_and_unlocks_when_it_throws(void **state)
{
    (void)state;
    struct guest *guest = start();
    struct rival rival = {.guest = guest, .function = "contend"};
    assert_int_equal(pthread_create(&rival.thread, NULL, rival_main, &rival), 0);
    assert_int_equal(guest_call(guest, "contend", 0), 50);
    assert_int_equal(await_rival(&rival), 50);
    assert_int_equal(most_inside, 1);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_collection_moves_the_references_of_every_kind_of_frame),
        cmocka_unit_test(one_thread_collects_while_another_sleeps_in_a_native_call),
        cmocka_unit_test(a_synchronized_function_excludes_other_threads_and_unlocks_when_it_throws),
    };
    struct fault fault;
    sem_init(&has_entered, 0, 0);
    sem_init(&may_leave, 0, 0);
    if (!plugin_add(&(struct tenure_plugin){TENURE_ABI_VERSION, functions, COUNT_OF(functions), NULL}, &fault))
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
