/* Jumps at every distance, tables, calls, frames, fault sites and the limit on size, all by running the code. */
#include "arch/signal_context.h"
#include "tests/support/machine.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t seed;

static reg general(unsigned n)
{
    return managed_general_reg(n);
}

static uint64_t number_in(const struct machine *machine, reg r)
{
    return machine_get(machine, r).u64[0];
}

static void add_to(struct masm *masm, reg r, int64_t amount)
{
    masm_binary(masm, MOP_I64_ADD, r, operand_reg(r), operand_imm(amount));
}

/* Instructions that must never run. Each takes 2 or 4 bytes. */
static void emit_traps(struct masm *masm, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        masm_trap(masm);
}

/* These have different reaches on AArch64. Each holds if general(0) is odd. */
static struct comparison nth_kind_of_test(unsigned n)
{
    static const enum condition conditions[] = {COND_TEST_NONZERO, COND_NE, COND_GT_U};
    return comparison_of(MT_I32, conditions[n], operand_reg(general(0)), operand_imm(n == 0));
}

static void check_branches_over(unsigned gap, unsigned kind)
{
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    label back = masm_label(masm), forth = masm_label(masm);
    masm_move(masm, MT_F64, managed_vector_reg(0), operand_imm(0x123456789));
    masm_lea_label(masm, general(2), forth);
    masm_branch(masm, nth_kind_of_test(kind), forth);
    masm_jump(masm, machine_exit(&machine, 1));
    masm_bind(masm, back);
    masm_jump(masm, machine_exit(&machine, 2));
    emit_traps(masm, gap);
    masm_bind(masm, forth);
    masm_branch(masm, nth_kind_of_test(kind), back);
    masm_trap(masm);
    machine_install(&machine);

    for (unsigned is_odd = 0; is_odd < 2; is_odd++) {
        machine_set_number(&machine, general(0), is_odd);
        machine_run(&machine);
        assert_int_equal(machine.exit, 1 + is_odd);
    }
    assert_int_equal(number_in(&machine, managed_vector_reg(0)), 0x123456789);
    assert_int_equal(number_in(&machine, general(2)), (uintptr_t)machine.code + masm_offset(masm, forth));
    machine_end(&machine);
}

static void branches_and_constants_reach_across_the_limits_of_their_short_forms(void **state)
{
    (void)state;
    static const unsigned limits[] = {128 / 2, 32 * KIB / 4, MIB / 4};
    for (unsigned i = 0; i < COUNT_OF(limits); i++) {
        for (unsigned gap = limits[i] - 8; gap <= limits[i]; gap++) {
            for (unsigned kind = 0; kind < 3; kind++)
                check_branches_over(gap, kind);
        }
    }
}

/* Blocks lie in one order and run in another, with gaps and padding that put many jumps at the edge of their reach. */
static void a_random_tour_of_blocks_visits_each_in_turn(void **state)
{
    (void)state;
    enum { BLOCKS = 300 };
    for (unsigned round = 0; round < 40; round++) {
        struct machine machine;
        struct masm *masm = machine_begin(&machine, &seed);
        label labels[BLOCKS + 1];
        unsigned order[BLOCKS];
        for (unsigned i = 0; i < BLOCKS; i++) {
            unsigned other = i - machine_random(&seed) % MIN(i + 1, 1 + round);
            order[i] = i;
            order[i] = order[other];
            order[other] = i;
            labels[i] = masm_label(masm);
        }
        labels[BLOCKS] = machine_exit(&machine, 1);
        label lost = machine_exit(&machine, 2);
        masm_jump(masm, labels[0]);
        for (unsigned i = 0; i < BLOCKS; i++) {
            unsigned block = order[i];
            if (machine_random(&seed) % 8 == 0)
                masm_align(masm, 16);
            masm_bind(masm, labels[block]);
            add_to(masm, general(0), 1);
            struct comparison is_in_turn =
                comparison_of(MT_I32, COND_EQ, operand_reg(general(0)), operand_imm(block + 1));
            bool branches_on = machine_random(&seed) % 2;
            masm_branch(masm, branches_on ? is_in_turn : comparison_negate(is_in_turn),
                        branches_on ? labels[block + 1] : lost);
            masm_jump(masm, branches_on ? lost : labels[block + 1]);
            emit_traps(masm, machine_random(&seed) % 2 * (machine_random(&seed) % 24));
        }
        machine_install(&machine);
        machine_set_number(&machine, general(0), 0);
        machine_run(&machine);
        assert_int_equal(machine.exit, 1);
        assert_int_equal(number_in(&machine, general(0)), BLOCKS);
        machine_end(&machine);
    }
}

/* Each jump passes over the next, so when the last one grows, all do in turn. */
static void a_chain_of_jumps_that_grow_one_by_one_is_laid_out(void **state)
{
    (void)state;
    enum { LINKS = 50000, GAP = 61 };
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    label pending = masm_label(masm);
    masm_jump(masm, pending);
    for (unsigned i = 0; i < LINKS; i++) {
        label next = masm_label(masm), link = masm_label(masm);
        emit_traps(masm, GAP);
        masm_bind(masm, link);
        masm_jump(masm, next);
        masm_bind(masm, pending);
        masm_jump(masm, link);
        pending = next;
    }
    emit_traps(masm, 4 * GAP);
    masm_bind(masm, pending);
    masm_jump(masm, machine_exit(&machine, 1));
    machine_install(&machine);
    machine_run(&machine);
    assert_int_equal(machine.exit, 1);
    machine_end(&machine);
}

static void jumps_to_the_next_instruction_take_no_room(void **state)
{
    (void)state;
    struct arena arena = arena_open(NULL);
    struct masm *masm = masm_new(&arena);
    label next = masm_label(masm), aligned = masm_label(masm);
    masm_jump(masm, next);
    masm_bind(masm, next);
    masm_trap(masm);
    masm_align(masm, MASM_CODE_ALIGNMENT);
    masm_bind(masm, aligned);
    assert_int_equal(masm_finish(masm), MASM_CODE_ALIGNMENT);
    assert_int_equal(masm_offset(masm, next), 0);
    assert_int_equal(masm_offset(masm, aligned), MASM_CODE_ALIGNMENT);
    arena_close(&arena);
}

static void a_jump_that_has_a_label_is_not_merged_into_the_branch_before_it(void **state)
{
    (void)state;
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    label jump = masm_label(masm), next = masm_label(masm);
    masm_jump(masm, jump);
    masm_branch(masm, nth_kind_of_test(1), next);
    masm_bind(masm, jump);
    masm_jump(masm, machine_exit(&machine, 1));
    masm_bind(masm, next);
    machine_install(&machine);
    machine_run(&machine);
    assert_int_equal(machine.exit, 1);
    machine_end(&machine);
}

static void tables_jump_by_an_index_in_any_register(void **state)
{
    (void)state;
    const reg indices[] = {REG_TMP0, REG_TMP1, general(0)};
    for (unsigned i = 0; i < COUNT_OF(indices); i++) {
        struct machine machine;
        struct masm *masm = machine_begin(&machine, &seed);
        label second = masm_label(masm);
        label targets[] = {machine_exit(&machine, 1), machine_exit(&machine, 2), machine_exit(&machine, 3)};
        masm_jump_table(masm, general(1), &second, 1);
        masm_bind(masm, second);
        masm_move(masm, MT_I32, indices[i], operand_reg(general(2)));
        masm_jump_table(masm, indices[i], targets, COUNT_OF(targets));
        machine_install(&machine);
        for (unsigned index = 0; index < COUNT_OF(targets); index++) {
            machine_set_number(&machine, general(1), 0);
            machine_set_number(&machine, general(2), index);
            machine_run(&machine);
            assert_int_equal(machine.exit, index + 1);
        }
        machine_end(&machine);
    }
}

static void counting_down_jumps_once_the_counter_is_negative(void **state)
{
    (void)state;
    int32_t counter = 2 * 70001;
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    masm_count_down(masm, address_at(general(0), 0), 70001, machine_exit(&machine, 1));
    machine_install(&machine);
    machine_set_number(&machine, general(0), (uintptr_t)&counter);
    for (unsigned turn = 0; turn < 3; turn++) {
        machine_run(&machine);
        assert_int_equal(machine.exit, turn == 2);
    }
    assert_int_equal(counter, -70001);
    machine_end(&machine);
}

/* Adds 1 to general(0), and gives its frame's span in general(1) and its return address in general(2). */
static const uint8_t *place_callee(struct arena *arena, size_t offset, uint32_t slots_size, bool is_late)
{
    struct masm *masm = masm_new(arena);
    masm_lea(masm, MT_I64, general(1), address_at(REG_SP, CALL_PUSHED_SIZE));
    masm_enter_frame(masm, is_late ? MASM_LATE_SIZE : slots_size);
    add_to(masm, general(0), 1);
    masm_move(masm, MT_I64, REG_TMP0, operand_reg(REG_SP));
    masm_binary(masm, MOP_I64_SUB, general(1), operand_reg(general(1)), operand_reg(REG_TMP0));
    masm_load(masm, MT_I64, general(2), address_indexed(REG_SP, general(1), 0, -8));
    masm_leave_frame(masm, is_late ? MASM_LATE_SIZE : slots_size);
    masm_return(masm);
    masm_set_late_size(masm, slots_size);
    return machine_place(masm, offset);
}

static void frames_of_any_size_end_with_their_return_address(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {0, 8, 9, 120, 121, 136, 4088, 4104, 4105, 70000, 2 * MIB};
    for (unsigned i = 0; i < 2 * COUNT_OF(sizes); i++) {
        struct machine machine;
        struct masm *masm = machine_begin(&machine, &seed);
        masm_call_near(masm, place_callee(&machine.arena, MIB, sizes[i / 2], i % 2));
        label return_address = masm_here(masm);
        machine_install(&machine);
        machine_run(&machine);
        assert_int_equal(number_in(&machine, general(1)), frame_span(sizes[i / 2]));
        assert_int_equal(number_in(&machine, general(2)), (uintptr_t)machine.code + masm_offset(masm, return_address));
        machine_end(&machine);
    }
}

static void every_kind_of_call_arrives_from_near_and_far(void **state)
{
    (void)state;
    static const size_t distances[] = {MIB, 128 * MIB, 129 * MIB, 255 * MIB + 96};
    for (unsigned i = 0; i < COUNT_OF(distances); i++) {
        struct machine machine;
        struct masm *masm = machine_begin(&machine, &seed);
        const uint8_t *callee = place_callee(&machine.arena, distances[i], 0, false);
        label relay = masm_label(masm), indirect_relay = masm_label(masm);
        masm_call_near(masm, callee);
        masm_call(masm, operand_imm((int64_t)(uintptr_t)callee));
        masm_call(masm, operand_mem(address_at(general(3), 0)));
        masm_load(masm, MT_I64, REG_TMP0, address_at(general(3), 0));
        masm_call(masm, operand_reg(REG_TMP0));
        masm_call_label(masm, relay);
        masm_call_label(masm, indirect_relay);
        masm_jump(masm, machine_exit(&machine, 1));
        masm_bind(masm, relay);
        masm_jump_near(masm, callee);
        masm_bind(masm, indirect_relay);
        masm_jump_to(masm, operand_mem(address_at(general(3), 0)));
        machine_install(&machine);
        machine_set_number(&machine, general(0), 0);
        machine_set_number(&machine, general(3), (uintptr_t)&callee);
        machine_run(&machine);
        assert_int_equal(number_in(&machine, general(0)), 6);
        machine_end(&machine);
    }
}

static struct {
    int signal;
    uintptr_t pc, resume;
} caught;

static void note_and_resume(int signal, siginfo_t *info, void *context)
{
    (void)info;
    caught.signal = signal;
    caught.pc = signal_context_pc(context);
    *signal_context_register(context, general(3)) = 77;
    signal_context_set_pc(context, caught.resume);
}

static void check_signal(struct machine *machine, int signal, label site, const char *what)
{
    struct sigaction action = {.sa_sigaction = note_and_resume, .sa_flags = SA_SIGINFO}, previous;
    machine_install(machine);
    caught.signal = 0;
    caught.resume = (uintptr_t)machine->code + masm_offset(machine->masm, machine->end);
    machine_set_number(machine, general(0), 0);
    machine_set_number(machine, general(1), 1);
    sigaction(signal, &action, &previous);
    machine_run(machine);
    sigaction(signal, &previous, NULL);
    if (caught.signal != signal || caught.pc != (uintptr_t)machine->code + masm_offset(machine->masm, site))
        fail_msg("%s does not fault at its fault site", what);
    assert_int_equal(number_in(machine, general(3)), 77);
    machine_end(machine);
}

static void a_trap_raises_sigill_at_its_own_address(void **state)
{
    (void)state;
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    label site = masm_here(masm);
    masm_trap(masm);
    check_signal(&machine, SIGILL, site, "a trap");
}

static void check_fault_site(enum machine_op op, unsigned faulting_input, bool has_constants)
{
    static const uint8_t bytes[16] = {7};
    const struct machine_op_info *info = &machine_ops[op];
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    struct machine_instruction instruction = {.op = op, .shuffle = bytes};
    instruction.dst = machine_type_is_vector_class(info->result) ? managed_vector_reg(2) : general(2);
    for (unsigned i = 0; i < info->input_count; i++) {
        struct operand constant = info->inputs[i] == MT_V128 ? operand_v128(bytes) : operand_imm(7);
        reg r = machine_type_is_vector_class(info->inputs[i]) ? managed_vector_reg(1) : general(1);
        instruction.inputs[i] = has_constants ? constant : operand_reg(r);
    }
    instruction.inputs[faulting_input] = operand_mem(address_at(general(0), 4099));
    for (unsigned trap = 0; trap < MACHINE_TRAP_COUNT; trap++)
        instruction.traps[trap] = machine.end;
    masm_op(masm, &instruction);
    check_signal(&machine, SIGSEGV, masm_fault_site(masm), info->name);
}

static void every_operation_names_the_instruction_that_faults(void **state)
{
    (void)state;
    for (enum machine_op op = 0; op < MACHINE_OP_COUNT; op++) {
        for (unsigned input = 0; input < machine_ops[op].input_count; input++) {
            check_fault_site(op, input, false);
            check_fault_site(op, input, true);
        }
    }
}

struct filler {
    struct arena arena;
    uint32_t excess, size;
};

static void emit_up_to_the_limit(void *context)
{
    struct filler *filler = context;
    struct masm *masm = masm_new(&filler->arena);
    for (unsigned i = 0; i < MASM_SIZE_LIMIT / MASM_CODE_ALIGNMENT + filler->excess; i++) {
        masm_trap(masm);
        masm_align(masm, MASM_CODE_ALIGNMENT);
    }
    filler->size = masm_finish(masm);
}

static void only_code_past_the_limit_fails_the_arena(void **state)
{
    (void)state;
    for (uint32_t excess = 0; excess < 2; excess++) {
        struct filler filler = {arena_open(NULL), excess, 0};
        struct fault fault = {0};
        assert_int_equal(arena_run(&filler.arena, emit_up_to_the_limit, &filler, &fault), !excess);
        assert_int_equal(fault.kind, excess ? FAULT_LIMIT : FAULT_NONE);
        assert_int_equal(filler.size, excess ? 0 : MASM_SIZE_LIMIT);
        arena_close(&filler.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_and_constants_reach_across_the_limits_of_their_short_forms),
        cmocka_unit_test(a_random_tour_of_blocks_visits_each_in_turn),
        cmocka_unit_test(a_chain_of_jumps_that_grow_one_by_one_is_laid_out),
        cmocka_unit_test(jumps_to_the_next_instruction_take_no_room),
        cmocka_unit_test(a_jump_that_has_a_label_is_not_merged_into_the_branch_before_it),
        cmocka_unit_test(tables_jump_by_an_index_in_any_register),
        cmocka_unit_test(counting_down_jumps_once_the_counter_is_negative),
        cmocka_unit_test(frames_of_any_size_end_with_their_return_address),
        cmocka_unit_test(every_kind_of_call_arrives_from_near_and_far),
        cmocka_unit_test(a_trap_raises_sigill_at_its_own_address),
        cmocka_unit_test(every_operation_names_the_instruction_that_faults),
        cmocka_unit_test(only_code_past_the_limit_fails_the_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
