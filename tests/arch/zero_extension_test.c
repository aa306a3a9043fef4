/* The analysis that shows indices to be zero-extended. operations_test.c checks what it is told of each instruction. */
#include "tests/support/machine.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define INDEX managed_general_reg(0)
#define OTHER managed_general_reg(1)

enum { MOST_STEPS = 24, LABEL_COUNT = 4, PROGRAMS = 20000 };

enum step_kind { WRITE_32, WRITE_64, WRITE_OTHER, USE, BIND, JUMP, BRANCH, SWITCH, CALL, RETURN, STEP_KIND_COUNT };

struct step {
    enum step_kind kind;
    unsigned label; /* A switch goes to this one or the next. */
};

struct program {
    struct step steps[MOST_STEPS + LABEL_COUNT];
    unsigned count;
    struct arena arena;
    bool passes;
};

static void emit_step(struct masm *masm, struct step step, const label *labels)
{
    switch (step.kind) {
    case WRITE_32: masm_binary(masm, MOP_I32_ADD, INDEX, operand_reg(INDEX), operand_reg(OTHER)); break;
    case WRITE_64: masm_binary(masm, MOP_I64_ADD, INDEX, operand_reg(INDEX), operand_reg(OTHER)); break;
    case WRITE_OTHER: masm_unary(masm, MOP_I64_EXTEND_I32_S, OTHER, operand_reg(INDEX)); break;
    case USE: masm_require_zero_extended(masm, REG_BIT(INDEX)); break;
    case BIND: masm_bind(masm, labels[step.label]); break;
    case JUMP: masm_jump(masm, labels[step.label]); break;
    case BRANCH:
        masm_branch(masm, comparison_of(MT_I64, COND_EQ, operand_reg(INDEX), operand_imm(1)), labels[step.label]);
        break;
    case SWITCH: masm_jump_table(masm, OTHER, &labels[step.label], 2); break;
    case CALL: masm_assume_zero_extended(masm, REG_BIT(OTHER)); break;
    default: masm_return(masm); break;
    }
}

static void emit_and_check(void *context)
{
    struct program *program = context;
    struct masm *masm = masm_new(&program->arena);
    label labels[LABEL_COUNT + 1];
    masm_record_flow(masm);
    masm_assume_zero_extended(masm, REG_BIT(INDEX));
    for (unsigned i = 0; i < LABEL_COUNT; i++)
        labels[i] = masm_label(masm);
    labels[LABEL_COUNT] = labels[0];
    for (unsigned i = 0; i < program->count; i++)
        emit_step(masm, program->steps[i], labels);
    masm_finish(masm);
    program->passes = masm_check_zero_extension(masm);
}

static unsigned place_of(const struct program *program, unsigned label_number)
{
    unsigned at = 0;
    while (program->steps[at].kind != BIND || program->steps[at].label != label_number % LABEL_COUNT)
        at++;
    return at;
}

/* The model: a search for a way from `at` to a use on which the index is not written again. */
static bool reaches_use(const struct program *program, unsigned at, bool *seen)
{
    for (; at < program->count && !seen[at]; at++) {
        struct step step = program->steps[at];
        seen[at] = true;
        bool jumps = step.kind == JUMP || step.kind == BRANCH || step.kind == SWITCH;
        if (step.kind == USE || (jumps && reaches_use(program, place_of(program, step.label), seen)) ||
            (step.kind == SWITCH && reaches_use(program, place_of(program, step.label + 1), seen)))
            return true;
        if (step.kind == WRITE_32 || step.kind == JUMP || step.kind == SWITCH || step.kind == RETURN)
            return false;
    }
    return false;
}

static bool is_safe(const struct program *program)
{
    bool seen[COUNT_OF(program->steps)] = {0};
    for (unsigned at = 0; at < program->count; at++) {
        enum step_kind kind = program->steps[at].kind;
        if ((kind == WRITE_64 || kind == CALL) && reaches_use(program, at + 1, seen))
            return false;
    }
    return true;
}

static struct program random_program(uint64_t *seed)
{
    struct program program = {0};
    unsigned bound = 0, length = machine_random(seed) % MOST_STEPS;
    while (program.count < length) {
        struct step step = {machine_random(seed) % STEP_KIND_COUNT, machine_random(seed) % LABEL_COUNT};
        if (step.kind == BIND)
            step = bound < LABEL_COUNT ? (struct step){BIND, bound++} : (struct step){USE};
        program.steps[program.count++] = step;
    }
    while (bound < LABEL_COUNT)
        program.steps[program.count++] = (struct step){BIND, bound++};
    return program;
}

static void the_verdict_is_that_of_a_search_along_every_way(void **state)
{
    (void)state;
    uint64_t seed = 1;
    unsigned passed = 0;
    for (unsigned n = 0; n < PROGRAMS; n++) {
        struct program program = random_program(&seed);
        program.arena = arena_open(NULL);
        struct fault fault;
        assert_true(arena_run(&program.arena, emit_and_check, &program, &fault));
        arena_close(&program.arena);
        assert_int_equal(program.passes, is_safe(&program));
        passed += program.passes;
    }
    assert_in_range(passed, PROGRAMS / 5, PROGRAMS - PROGRAMS / 5);
}

static void without_a_record_of_flow_the_upper_half_is_cleared(void **state)
{
    (void)state;
    struct machine machine;
    uint64_t seed = 1;
    struct masm *masm = machine_begin(&machine, &seed);
    machine_set_number(&machine, INDEX, UINT64_MAX);
    machine_set_number(&machine, OTHER, UINT64_MAX);
    masm_require_zero_extended(masm, REG_BIT(INDEX));
    masm_confine_index(masm, OTHER, 2);
    machine_install(&machine);
    machine_run(&machine);
    assert_int_equal(machine_get(&machine, INDEX).u64[0], UINT32_MAX);
    assert_int_equal(machine_get(&machine, OTHER).u64[0], UINT32_MAX / 4);
    machine_end(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_is_that_of_a_search_along_every_way),
        cmocka_unit_test(without_a_record_of_flow_the_upper_half_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
