/* Suspending generated code, as a fiber and in coroutines. */
#include "runtime/fiber.h"

#include "base/clock.h"
#include "runtime/exec/coroutine.h"
#include "runtime/exec/runtime.h"
#include "tests/support/guest.h"

#include <pthread.h>

enum { TASKS = 5, DEPTH = 3000, SUM_TO_DEPTH = DEPTH * (DEPTH + 1) / 2 };

/* Each frame keeps its term in an object and in a float, across the calls below it. The listener hears of each
 * level by its memory.grow. */
static const char module_text[] =
    "(type $box (struct (field i32))) (memory 0)"
    "(func $sum (export \"sum\") (param $n i32) (result i32) (local $box (ref $box)) (local $half f64)"
    "  (if (i32.eqz (local.get $n)) (then (return (i32.const 0))))"
    "  (drop (memory.grow (i32.const 0)))"
    "  (local.set $box (struct.new $box (local.get $n)))"
    "  (local.set $half (f64.mul (f64.convert_i32_s (local.get $n)) (f64.const 0.5)))"
    "  (i32.add (call $sum (i32.sub (local.get $n) (i32.const 1)))"
    "    (i32.sub (i32.trunc_f64_s (f64.mul (local.get $half) (f64.const 4))) (struct.get $box 0 (local.get $box)))))";

static const char *const tiers[] = {"jit.tier=baseline gc.verify=true", "jit.tier=optimized gc.verify=true"};

struct task {
    struct guest *guest;
    struct thread *thread;
    struct instance *instance;
    int32_t depth;
    unsigned levels, suspensions;
    bool has_ended;
    struct value result;
    struct fault fault;
};

static struct task *running;
static void (*suspend)(struct thread *thread);

static void request_yield_now_and_then(void *context, struct thread *thread, size_t size)
{
    (void)context;
    if (size == 0 && ++running->levels % 700 == 0)
        fiber_request_yield(thread);
}

static void yield(void *context, struct thread *thread)
{
    (void)context;
    struct task *task = running;
    task->suspensions++;
    suspend(thread);
    running = task;
}

static void call_sum(void *argument)
{
    struct task *task = running = argument;
    struct value depth = value_i32(task->depth);
    if (vm_call(task->thread, task->instance, 0, &depth, 1, &task->result, &task->fault))
        task->fault.kind = FAULT_NONE;
}

static void call_sum_in_vm(void *argument)
{
    struct task *task = argument;
    vm_enter(task->thread, NULL);
    call_sum(task);
    vm_leave(task->thread, NULL);
}

static struct guest *start(const char *settings, void (*how)(struct thread *thread))
{
    struct guest *guest = guest_start(settings, module_text);
    guest->vm->listener.charging = request_yield_now_and_then;
    guest->vm->listener.yield = yield;
    suspend = how;
    return guest;
}

static struct task new_task(struct guest *guest, struct thread *thread, int32_t depth)
{
    return (struct task){.guest = guest, .thread = thread, .instance = guest->instance, .depth = depth};
}

static void start_fiber(struct task *task, struct guest *guest, int32_t depth, void (*body)(void *task))
{
    *task = new_task(guest, vm_take_thread(guest->vm, &guest->fault), depth);
    assert_non_null(task->thread);
    task->has_ended = fiber_start(task->thread, body, task);
}

static void *resume(void *argument)
{
    struct task *task = argument;
    task->has_ended = fiber_resume(task->thread);
    return NULL;
}

/* Each step is on a new system thread, and a collection follows each round. */
static void finish_fibers(struct guest *guest, struct task *tasks, size_t count)
{
    for (size_t left = count; left;) {
        vm_unblock(guest->thread);
        guest_collect(guest);
        vm_block(guest->thread);
        left = 0;
        for (struct task *task = tasks; task < tasks + count; task++) {
            if (task->has_ended)
                continue;
            pthread_t id;
            assert_int_equal(pthread_create(&id, NULL, resume, task), 0);
            pthread_join(id, NULL);
            left += !task->has_ended;
        }
    }
    for (size_t i = 0; i < count; i++)
        vm_return_thread(tasks[i].thread);
    vm_unblock(guest->thread);
}

static void assert_summed(const struct task *task)
{
    assert_int_equal(task->fault.kind, FAULT_NONE);
    assert_int_equal(task->result.i32, SUM_TO_DEPTH);
    assert_true(task->suspensions > 0);
}

static void run_fibers(const char *settings, void (*how)(struct thread *thread), void (*body)(void *task))
{
    static struct task tasks[TASKS];
    struct guest *guest = start(settings, how);
    vm_block(guest->thread);
    for (size_t i = 0; i < TASKS; i++)
        start_fiber(&tasks[i], guest, DEPTH, body);
    finish_fibers(guest, tasks, TASKS);
    for (size_t i = 0; i < TASKS; i++)
        assert_summed(&tasks[i]);
    guest_close(guest);
}

static void fibers_go_on_elsewhere_after_their_objects_have_moved(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        run_fibers(tiers[i], fiber_suspend, call_sum_in_vm);
        run_fibers(tiers[i], fiber_hibernate, call_sum_in_vm);
    }
}

static size_t stack_bytes(const struct guest *guest)
{
    return guest->vm->accounts[MEMORY_STACKS].used;
}

static void a_stack_is_charged_as_it_grows_up_to_its_setting(void **state)
{
    (void)state;
    static struct task task;
    struct guest *guest = start("stack=1MiB jit.tier=baseline", fiber_hibernate);
    size_t before = stack_bytes(guest);
    vm_block(guest->thread);
    start_fiber(&task, guest, INT32_MAX, call_sum_in_vm);
    assert_in_range(stack_bytes(guest) - before, 700 * sizeof(void *), 256 * KIB);
    finish_fibers(guest, &task, 1);
    assert_int_equal(task.fault.kind, FAULT_STACK_OVERFLOW);
    assert_int_equal(stack_bytes(guest) - before, MIB);
    guest_close(guest);
}

static void an_interrupted_fiber_unwinds_when_it_is_resumed(void **state)
{
    (void)state;
    static struct task task;
    struct guest *guest = start("", fiber_hibernate);
    vm_block(guest->thread);
    start_fiber(&task, guest, DEPTH, call_sum_in_vm);
    vm_interrupt(task.thread, FAULT_CANCELLED);
    finish_fibers(guest, &task, 1);
    assert_int_equal(task.fault.kind, FAULT_CANCELLED);
    assert_int_equal(task.suspensions, 1);
    guest_close(guest);
}

static void yield_unless_in_plugin(void *argument)
{
    struct task *task = argument;
    vm_enter(task->thread, NULL);
    task->thread->plugin_depth++;
    fiber_request_yield(task->thread);
    call_sum(task);
    task->thread->plugin_depth--;
    vm_leave(task->thread, NULL);
}

static void a_fiber_under_a_plugin_is_not_asked_to_yield(void **state)
{
    (void)state;
    static struct task task;
    struct guest *guest = start("", fiber_suspend);
    vm_block(guest->thread);
    start_fiber(&task, guest, DEPTH, yield_unless_in_plugin);
    assert_true(task.has_ended);
    finish_fibers(guest, &task, 1);
    assert_int_equal(task.result.i32, SUM_TO_DEPTH);
    guest_close(guest);
}

/* Coroutines. */

static void suspend_fiber_and_coroutine(struct thread *thread)
{
    fiber_hibernate(thread);
    coroutine_suspend(thread);
}

/* The sum counts only if a handle has kept its object meanwhile. */
static void call_sum_holding_handle(void *argument)
{
    struct task *task = argument;
    struct value held;
    bool is_held = vm_new_host_value(task->thread, (uintptr_t)task, &held, &task->fault);
    call_sum(task);
    if (!is_held || value_host_number(held) != (uintptr_t)task)
        task->result.i32 = 0;
}

static void interleave_coroutines(void *argument)
{
    struct task *parent = argument, children[TASKS];
    struct coroutine *coroutines[TASKS];
    struct thread *thread = parent->thread;
    vm_enter(thread, NULL);
    for (size_t i = 0; i < TASKS; i++) {
        children[i] = new_task(parent->guest, thread, DEPTH);
        coroutines[i] = coroutine_new(thread, call_sum_holding_handle, &children[i]);
    }
    for (size_t left = TASKS, i = 0; left; i = (i + 1) % TASKS) {
        if (children[i].has_ended)
            continue;
        children[i].has_ended = coroutine_resume(thread, coroutines[i]);
        left -= children[i].has_ended;
    }
    vm_leave(thread, NULL);
    parent->result.i32 = SUM_TO_DEPTH;
    for (size_t i = 0; i < TASKS; i++) {
        parent->result.i32 = children[i].result.i32 == SUM_TO_DEPTH ? parent->result.i32 : 0;
        parent->suspensions += children[i].suspensions;
    }
}

static void coroutines_keep_their_frames_and_handles(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        run_fibers(tiers[i], suspend_fiber_and_coroutine, interleave_coroutines);
}

static void call_in_nested_coroutine(void *argument)
{
    struct task *task = argument;
    struct coroutine *inner = coroutine_new(task->thread, call_sum, task);
    coroutine_suspend(task->thread);
    task->has_ended = coroutine_resume(task->thread, inner);
}

static void coroutines_nest_and_overflow_without_a_fiber(void **state)
{
    (void)state;
    static struct task task;
    struct guest *guest = guest_start("stack=256KiB", module_text);
    task = new_task(guest, guest->thread, INT32_MAX);
    struct coroutine *outer = coroutine_new(guest->thread, call_in_nested_coroutine, &task);
    assert_false(coroutine_resume(guest->thread, outer));
    assert_int_equal(guest_call(guest, "sum", 100), 5050);
    assert_true(coroutine_resume(guest->thread, outer));
    assert_true(task.has_ended);
    assert_int_equal(task.fault.kind, FAULT_STACK_OVERFLOW);
    assert_int_equal(guest_call(guest, "sum", 100), 5050);
    guest_close(guest);
}

static void a_sleep_lasts_until_its_deadline_or_an_interrupt(void **state)
{
    (void)state;
    struct guest *guest = guest_open("");
    int64_t deadline = clock_now() + 3 * NS_PER_MS;
    assert_true(thread_sleep(guest->thread, deadline));
    assert_true(clock_now() >= deadline);
    vm_interrupt(guest->thread, FAULT_DEADLINE);
    assert_false(thread_sleep(guest->thread, INT64_MAX));
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fibers_go_on_elsewhere_after_their_objects_have_moved),
        cmocka_unit_test(a_stack_is_charged_as_it_grows_up_to_its_setting),
        cmocka_unit_test(an_interrupted_fiber_unwinds_when_it_is_resumed),
        cmocka_unit_test(a_fiber_under_a_plugin_is_not_asked_to_yield),
        cmocka_unit_test(coroutines_keep_their_frames_and_handles),
        cmocka_unit_test(coroutines_nest_and_overflow_without_a_fiber),
        cmocka_unit_test(a_sleep_lasts_until_its_deadline_or_an_interrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
