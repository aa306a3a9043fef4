/* Makes each request for memory fail in turn, while a module is loaded, instantiated, compiled and run. The linker
 * sends those requests here. Every round has to end in the right answer or a clean fault, and give everything back. */
#include "runtime/heap/word_list.h"
#include "tests/support/guest.h"

#include <errno.h>
#include <sys/mman.h>

/* Only the test's own thread is refused, so that the order is the same each time. */
static _Thread_local struct {
    long requests, first_refused, last_refused;
} injection;

static bool refuse(void)
{
    injection.requests++;
    if (injection.requests < injection.first_refused || injection.requests > injection.last_refused)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
#define WRAP(type, name, failure, parameters, arguments)     \
    type __real_##name parameters;                           \
    type __wrap_##name parameters;                           \
    type __wrap_##name parameters                            \
    {                                                        \
        return refuse() ? failure : __real_##name arguments; \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *memory, size_t size), (memory, size))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
WRAP(int, mprotect, -1, (void *at, size_t size, int access), (at, size, access))
WRAP(bool, budget_charge, false, (struct budget * budget, size_t size), (budget, size))

/* The collector's work lists may overdraw the budget, and the process ends if the system refuses them. */
#define EXEMPT(name, parameters, arguments)        \
    __typeof__(name) __real_##name, __wrap_##name; \
    void __wrap_##name parameters                  \
    {                                              \
        __typeof__(injection) saved = injection;   \
        injection.last_refused = 0;                \
        __real_##name arguments;                   \
        injection = saved;                         \
    }

EXEMPT(word_list_grow, (struct word_list * list, struct budget *budget, size_t extra), (list, budget, extra))
EXEMPT(word_list_append, (struct word_list * list, struct budget *budget, const uint32_t *words, size_t count),
       (list, budget, words, count))
// NOLINTEND(bugprone-reserved-identifier)

static const char varied_module[] =
    "(import \"tenure\" \"identity_hash\" (func $hash (param anyref) (result i32)))"
    "(type $class (struct (field funcref))) (type $list (array (mut anyref))) (type $get (func (result i32)))"
    "(type $object (struct (field (ref $class)) (field (mut i32))))"
    "(memory 1) (memory 2) (data (i32.const 0) \"\\05\") (tag $thrown (param i32))"
    "(global $class (ref $class) (struct.new $class (ref.func $five)))"
    "(global $list (ref $list) (array.new $list (struct.new $object (global.get $class) (i32.const 1)) (i32.const "
    "300000)))"
    "(global $count (mut i32) (i32.const 0))"
    "(table $functions funcref (elem $five)) (table $objects 2 anyref)"
    "(elem (table $objects) (i32.const 1) anyref (item (struct.new $object (global.get $class) (i32.const 2))))"
    "(func $five (type $get) (i32.load8_u (i32.const 0)))"
    "(func $start (global.set $count (call_indirect $functions (type $get) (i32.const 0)))) (start $start)"
    "(func $throw (param i32) (throw $thrown (local.get 0)))"
    "(func (export \"run\") (result i32 anyref) (local $i i32)"
    "  (drop (call $hash (global.get $list)))"
    "  (drop (table.grow $objects (ref.null any) (i32.const 1000))) (drop (memory.grow (i32.const 1)))"
    "  (loop (array.set $list (global.get $list) (local.get $i) (struct.new $object (global.get $class) (local.get "
    "$i)))"
    "    (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))"
    "  (block (result i32) (try_table (catch $thrown 0) (call $throw (global.get $count))) (unreachable))"
    "  (global.get $list))";

static bool run_module(struct guest *guest)
{
    guest->module = vm_load(guest->thread, bytes_of_string(varied_module), &guest->fault);
    return guest->module && guest_try_instantiate(guest) && guest_try_call(guest, "run", NULL, 0);
}

static void restart_call(struct guest *guest)
{
    vm_end(guest->thread, NULL);
    guest->thread = vm_begin(guest->vm, NULL, &guest->fault);
}

/* Returns whether any request was refused. */
static bool run_round(const char *settings, long first, long last)
{
    struct guest *guest = guest_open(settings);
    injection.requests = 0;
    injection.first_refused = first;
    injection.last_refused = last;
    bool ran = run_module(guest);
    bool refused = injection.requests >= first;
    injection.last_refused = 0;
    if (!ran) {
        assert_true(refused);
        assert_fault(guest, ran, FAULT_OUT_OF_MEMORY, "memory");
        restart_call(guest);
        assert_true(run_module(guest));
    }
    assert_int_equal(guest->results[0].i32, 5);
    guest_close(guest);
    return refused;
}

static void refuse_each_request(const char *settings)
{
    long request = 1;
    while (run_round(settings, request, request) && run_round(settings, request, INT32_MAX))
        request++;
    assert_true(request > 20);
}

static void with_baseline_code(void **state)
{
    (void)state;
    refuse_each_request("jit.tier=baseline");
}

static void with_optimized_code(void **state)
{
    (void)state;
    refuse_each_request("jit.tier=optimized");
}

static void with_both_tiers(void **state)
{
    (void)state;
    refuse_each_request("jit.threshold=10");
}

static void opening_the_vm(void **state)
{
    (void)state;
    struct settings settings = settings_default();
    struct vm *vm = NULL;
    for (long request = 1; !vm; request++) {
        struct counters counters = {0};
        struct fault fault = {0};
        injection.requests = 0;
        injection.first_refused = request;
        injection.last_refused = INT32_MAX;
        vm = vm_open(&settings, &counters, NULL, &fault);
        struct thread *thread = vm ? vm_begin(vm, NULL, &fault) : NULL;
        injection.last_refused = 0;
        if (thread)
            vm_end(thread, NULL);
        else
            assert_int_not_equal(fault.kind, FAULT_NONE);
        if (vm)
            vm_close(vm);
        assert_int_equal(counter_read(&counters.memory_bytes), 0);
        vm = thread ? vm : NULL;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_the_vm),
        cmocka_unit_test(with_baseline_code),
        cmocka_unit_test(with_optimized_code),
        cmocka_unit_test(with_both_tiers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
