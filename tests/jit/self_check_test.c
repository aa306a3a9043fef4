/* Plants faults in the optimiser and the assembler, and shows that the compiler's own checks catch each. */
#include "runtime/jit/optimizer/ir/fold.h"
#include "tests/support/guest.h"

#include <stdio.h>

static void (*planted_in_graph)(struct node *node);
static bool drops_wraps;
static char warning[FAULT_MESSAGE_SIZE];

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
bool __real_pass_select_instructions(struct graph *graph);
bool __wrap_pass_select_instructions(struct graph *graph);
void __real_masm_op(struct masm *masm, const struct machine_instruction *instruction);
void __wrap_masm_op(struct masm *masm, const struct machine_instruction *instruction);
void __wrap_vm_warn(struct vm *vm, const char *format, ...) PRINTF_LIKE(2, 3);

bool __wrap_pass_select_instructions(struct graph *graph)
{
    bool changed = __real_pass_select_instructions(graph);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (planted_in_graph)
                planted_in_graph(node);
        }
    }
    return changed;
}

void __wrap_masm_op(struct masm *masm, const struct machine_instruction *instruction)
{
    if (drops_wraps && instruction->op == MOP_I32_WRAP_I64)
        masm_move(masm, MT_I64, instruction->dst, instruction->inputs[0]);
    else
        __real_masm_op(masm, instruction);
}

void __wrap_vm_warn(struct vm *vm, const char *format, ...)
{
    (void)vm;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof warning, format, arguments);
    va_end(arguments);
}
// NOLINTEND(bugprone-reserved-identifier)

/* With 8, each function gives 7. WIDE has the argument in both halves. */
#define WIDE "(i64.mul (i64.extend_i32_u (local.get 0)) (i64.const 0x100000001))"
static const char text[] = "(module (memory 1) (data (i32.const 8) \"\\07\") (type $box (struct (field i32)))"
                           "  (func $load (param i32 i32) (result i32) (i32.load (local.get 1)))"
                           "  (func $low (param i32) (result i32 i32) (i32.const 0) (i32.wrap_i64 " WIDE "))"
                           "  (func (export \"index\") (param i32) (result i32) (i32.load (i32.wrap_i64 " WIDE ")))"
                           "  (func (export \"argument\") (param i32) (result i32)"
                           "    (call $load (i32.const 0) (i32.wrap_i64 " WIDE ")))"
                           "  (func (export \"result\") (param i32) (result i32) "
                           "    (i32.load (i32.add (call $low (local.get 0)))))"
                           "  (func (export \"count\") (param i32) (result i32)"
                           "    (i32.add (i32.ctz (i32.wrap_i64 " WIDE ")) (i32.const 4)))"
                           "  (func (export \"scaled\") (param i32) (result i32)"
                           "    (i32.load (i32.shl (i32.and (local.get 0) (i32.const 0xff)) (i32.const 3))))"
                           "  (func $maybe (param i32) (result (ref null $box))"
                           "    (if (result (ref null $box)) (local.get 0) (then (ref.null $box))"
                           "      (else (struct.new $box (local.get 0)))))"
                           "  (func (export \"null\") (param i32) (result i32)"
                           "    (i32.add (ref.is_null (call $maybe (local.get 0))) (i32.const 6))))";

static struct guest *start(const char *setting)
{
    char settings[100];
    snprintf(settings, sizeof settings, "jit.tier=optimized jit.disable=inline %s", setting);
    return guest_start(settings, text);
}

static int remove_faults(void **state)
{
    (void)state;
    planted_in_graph = NULL;
    drops_wraps = false;
    *warning = 0;
    return 0;
}

static void expect_baseline_code(const char *function, const char *reason)
{
    struct guest *guest = start("");
    assert_int_equal(guest_call(guest, function, 8), 7);
    assert_int_equal(guest->counters.functions_rejected, 1);
    assert_int_equal(guest->counters.functions_compiled[COUNTED_BASELINE], 1);
    assert_non_null(strstr(warning, reason));
    guest_close(guest);
}

static void expect_wrong_value(const char *function)
{
    struct guest *guest = start("jit.verify=true");
    struct value argument = value_i32(8);
    assert_fault(guest, guest_try_call(guest, function, &argument, 1), FAULT_INTERNAL, "does not fit");
    guest_close(guest);
}

static void sound_code_passes_every_check(void **state)
{
    (void)state;
    static const char *const functions[] = {"index", "argument", "result", "count", "null"};
    struct guest *guest = start("jit.verify=true");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        assert_int_equal(guest_call(guest, functions[i], 8), 7);
    assert_int_equal(guest->counters.functions_compiled[COUNTED_BASELINE], 0);
    assert_string_equal(warning, "");
    guest_close(guest);
}

static void bypass_wrap(struct node *node)
{
    if (node_is_machine(node, MOP_I32_WRAP_I64))
        node_replace(node, node_input(node, 0));
}

static void an_i64_in_place_of_an_i32_fails_the_type_check(void **state)
{
    (void)state;
    planted_in_graph = bypass_wrap;
    expect_baseline_code("index", "a load, has an input of the wrong type");
    expect_baseline_code("argument", "a call, has an input of the wrong type");
    expect_baseline_code("result", "a return, has an input of the wrong type");
    expect_baseline_code("count", "a machine, has an input of the wrong type");
}

/* Baseline code has the same fault, and clears the upper half where it matters. */
static void an_upper_half_that_is_kept_fails_the_check_of_emitted_code(void **state)
{
    (void)state;
    drops_wraps = true;
    expect_baseline_code("index", "may not be zero-extended");
    expect_baseline_code("argument", "may not be zero-extended");
    expect_baseline_code("result", "may not be zero-extended");
}

static void bypass_mask(struct node *node)
{
    if (node_is_machine(node, MOP_I32_AND))
        node_replace(node, node_input(node, 0));
}

/* Scaled in 64 bits, this index would lie 16 GiB past the memory's base. */
static void a_scaled_index_stays_in_32_bits_whatever_the_facts_say(void **state)
{
    (void)state;
    planted_in_graph = bypass_mask;
    struct guest *guest = start("");
    assert_int_equal(guest_call(guest, "scaled", INT32_MIN + 1), 7);
    guest_close(guest);
}

static void understate_range(struct node *node)
{
    if (node_is_machine(node, MOP_I32_CTZ))
        node->facts.max = 2;
}

static void deny_null(struct node *node)
{
    if (node_is(node, IR_RESULT))
        node->facts.kinds &= ~MAY_BE_NULL;
}

static void values_are_tested_against_their_types_and_facts(void **state)
{
    (void)state;
    planted_in_graph = understate_range;
    expect_wrong_value("count");
    planted_in_graph = deny_null;
    expect_wrong_value("null");
    planted_in_graph = NULL;
    drops_wraps = true;
    expect_wrong_value("count");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(sound_code_passes_every_check, remove_faults),
        cmocka_unit_test_setup(an_i64_in_place_of_an_i32_fails_the_type_check, remove_faults),
        cmocka_unit_test_setup(an_upper_half_that_is_kept_fails_the_check_of_emitted_code, remove_faults),
        cmocka_unit_test_setup(a_scaled_index_stays_in_32_bits_whatever_the_facts_say, remove_faults),
        cmocka_unit_test_setup(values_are_tested_against_their_types_and_facts, remove_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
