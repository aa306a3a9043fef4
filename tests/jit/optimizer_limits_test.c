/* The optimiser's limits on work and scratch memory, from both sides. */
#include "runtime/exec/module.h"
#include "runtime/jit/optimizer/ir/graph.h"
#include "tests/support/guest.h"

enum { BODY_SIZE = 20000, MOST_WORK = 6000000 + 300 * BODY_SIZE, MOST_MEMORY = (24 << 20) + 200 * BODY_SIZE };

/* An empty graph has taken less than this. */
enum { OPENING_WORK = 100, OPENING_MEMORY = 256 << 10 };

struct attempt {
    struct guest *guest;
    struct arena arena;
    struct graph graph;
    uint32_t work;
    size_t memory;
};

static void spend(void *context)
{
    struct attempt *attempt = context;
    struct guest *guest = attempt->guest;
    graph_open(&attempt->graph, &attempt->arena, &guest->module->functions[0], &guest->thread->interrupt);
    arena_alloc(&attempt->arena, attempt->memory / 2);
    arena_alloc(&attempt->graph.scratch, attempt->memory / 2);
    graph_spend(&attempt->graph, attempt->work);
}

static bool may_spend(uint32_t work, size_t memory)
{
    struct buffer text = {0};
    buffer_printf(&text, "(func");
    for (unsigned size = 1; size < BODY_SIZE; size++)
        buffer_printf(&text, " nop");
    buffer_printf(&text, ")");
    struct guest *guest = guest_start("memory=64MiB", (const char *)text.data);
    struct attempt attempt = {
        .guest = guest, .arena = arena_open(vm_budget(guest->module->vm)), .work = work, .memory = memory};
    bool allowed = arena_run(&attempt.arena, spend, &attempt, &guest->fault);
    if (!allowed)
        assert_fault(guest, allowed, FAULT_LIMIT, "too complex to optimise");
    arena_close(&attempt.graph.scratch);
    arena_close(&attempt.arena);
    guest_close(guest);
    buffer_free(&text);
    return allowed;
}

static void work_is_limited_by_the_size_of_the_body(void **state)
{
    (void)state;
    assert_true(may_spend(MOST_WORK - OPENING_WORK, 0));
    assert_false(may_spend(MOST_WORK + 1, 0));
}

static void memory_is_limited_by_the_size_of_the_body(void **state)
{
    (void)state;
    assert_true(may_spend(0, MOST_MEMORY - OPENING_MEMORY));
    assert_false(may_spend(0, MOST_MEMORY + 2));
}

/* Building the callee costs a step for each of its locals. */
static void a_function_that_inlining_takes_past_a_limit_is_optimised_without(void **state)
{
    (void)state;
    enum { CALLS = 300, LOCALS = 40000 };
    struct buffer text = {0};
    buffer_printf(&text, "(func (export \"f\") (param i32) (result i32) local.get 0");
    for (unsigned i = 0; i < CALLS; i++)
        buffer_printf(&text, " call $next");
    buffer_printf(&text, ") (func $next (param i32) (result i32) (local");
    for (unsigned i = 0; i < LOCALS; i++)
        buffer_printf(&text, " i32");
    buffer_printf(&text, ") (i32.add (local.get 0) (i32.const 1)))");
    struct guest *guest = guest_start("memory=256MiB jit.tier=optimized", (const char *)text.data);
    assert_int_equal(guest_call(guest, "f", 7), 7 + CALLS);
    assert_int_equal(guest->module->functions[0].tier, TIER_OPTIMIZED);
    guest_close(guest);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_is_limited_by_the_size_of_the_body),
        cmocka_unit_test(memory_is_limited_by_the_size_of_the_body),
        cmocka_unit_test(a_function_that_inlining_takes_past_a_limit_is_optimised_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
