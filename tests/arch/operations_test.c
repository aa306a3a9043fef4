/* Runs every operation against its model, with inputs in random registers, in memory and as constants, and with the
 * overlaps that masm.h allows. Each run also checks that no other register changed, and that Capstone reads the code.
 */
#include "arch/assembly.h"
#include "tests/support/op_model.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEMPORARIES (MACHINE_REGS & ~ALLOCATABLE_REGS)

enum { MAX_INPUTS = 4 };

struct trial {
    struct machine machine;
    struct masm *masm;
    uint64_t seed;
    reg_set allowed; /* For inputs. */
    reg_set taken;
    unsigned count;
    enum machine_type types[MAX_INPUTS];
    union bits values[MAX_INPUTS];
    union bits memory[MAX_INPUTS];
    struct operand operands[MAX_INPUTS];
    label start, stop;
    struct machine before;
};

/* TENURE_TRIALS multiplies the number of trials. */
static unsigned trials(unsigned count)
{
    const char *factor = getenv("TENURE_TRIALS");
    return count * (factor ? (unsigned)strtoul(factor, NULL, 10) : 1);
}

static uint64_t below(struct trial *trial, uint64_t limit)
{
    return machine_random(&trial->seed) % limit;
}

static reg_set class_of(enum machine_type type)
{
    reg_set general = REG_RANGE(0, FIRST_VECTOR_REG - 1);
    return machine_type_is_vector_class(type) ? ~general : general;
}

static reg pick(struct trial *trial, reg_set regs)
{
    for (uint64_t skipped = below(trial, (uint64_t)__builtin_popcountll(regs)); skipped; skipped--)
        reg_set_pop(&regs);
    return reg_set_pop(&regs);
}

static reg take(struct trial *trial, enum machine_type type, union bits value)
{
    reg r = pick(trial, trial->allowed & class_of(type) & ~trial->taken);
    trial->taken |= REG_BIT(r);
    machine_set(&trial->machine, r, value);
    return r;
}

static void begin(struct trial *trial, uint64_t seed, reg_set allowed)
{
    *trial = (struct trial){.seed = seed * 0x1234567, .allowed = allowed};
    trial->masm = machine_begin(&trial->machine, &trial->seed);
    masm_record_flow(trial->masm);
    trial->start = masm_here(trial->masm);
}

static struct address address_of(struct trial *trial, const void *place)
{
    static const int32_t offsets[] = {0,    1,    16,   127,   128,     -128,      -129,     -256,
                                      -257, 4095, 4096, 32760, 0x12345, 0xf800000, INT32_MIN};
    struct address address = address_at(NO_REG, offsets[below(trial, COUNT_OF(offsets))]);
    uint64_t base = (uintptr_t)place - (uint64_t)(int64_t)address.offset;
    if (below(trial, 2)) {
        uint64_t index = machine_random(&trial->seed);
        address.shift = (uint8_t)below(trial, 4);
        address.index = take(trial, MT_I64, (union bits){.u64 = {index}});
        base -= index << address.shift;
    }
    address.base = take(trial, MT_I64, (union bits){.u64 = {base}});
    return address;
}

/* Whatever masm.h says is ignored, above the value's own bytes. */
static union bits with_garbage(struct trial *trial, enum machine_type type, union bits value)
{
    for (unsigned i = machine_type_size(type); i < sizeof value; i++)
        value.u8[i] = (uint8_t)below(trial, 256);
    return value;
}

static struct operand place_value(struct trial *trial, enum machine_type type, union bits value, enum operand_kind kind)
{
    unsigned n = trial->count++;
    trial->types[n] = type;
    trial->values[n] = value;
    trial->memory[n] = with_garbage(trial, type, value);
    struct operand *operand = &trial->operands[n];
    if (kind == OPERAND_REG)
        *operand = operand_reg(take(trial, type, machine_type_is_vector_class(type) ? trial->memory[n] : value));
    else if (kind == OPERAND_IMMEDIATE)
        *operand = type == MT_V128 ? operand_v128(trial->values[n].u8) : operand_imm((int64_t)trial->memory[n].u64[0]);
    else if (n > 0 && operand[-1].kind == OPERAND_MEMORY && operand[-1].address.offset > 0 && below(trial, 2))
        *operand = operand_mem(address_plus(operand[-1].address, sizeof value));
    else
        *operand = operand_mem(address_of(trial, &trial->memory[n]));
    return *operand;
}

static enum operand_kind any_kind(struct trial *trial)
{
    static const enum operand_kind kinds[] = {OPERAND_REG, OPERAND_REG, OPERAND_IMMEDIATE, OPERAND_MEMORY};
    return kinds[below(trial, COUNT_OF(kinds))];
}

static struct operand add_input(struct trial *trial, enum machine_type type)
{
    unsigned n = trial->count, earlier = n ? (unsigned)below(trial, n) : 0;
    if (n == 0 || trial->types[earlier] != type || below(trial, 5))
        return place_value(trial, type, model_random_value(type, &trial->seed), any_kind(trial));
    if (trial->operands[earlier].kind != OPERAND_REG || below(trial, 2))
        return place_value(trial, type, trial->values[earlier], any_kind(trial));
    trial->count++;
    trial->types[n] = type;
    trial->values[n] = trial->values[earlier];
    return trial->operands[n] = trial->operands[earlier];
}

static reg pick_destination(struct trial *trial, enum machine_type type)
{
    reg_set overlapping = trial->taken & class_of(type);
    return pick(trial, overlapping && below(trial, 2) ? overlapping : MACHINE_REGS & class_of(type));
}

static void report(const struct trial *trial, const char *what, const char *problem)
{
    uint32_t start = masm_offset(trial->masm, trial->start), stop = masm_offset(trial->masm, trial->stop);
    for (unsigned i = 0; i < trial->count; i++)
        print_error("input %u: %016lx %016lx\n", i, trial->values[i].u64[1], trial->values[i].u64[0]);
    const char *text = machine_disassemble(trial->machine.code + start, stop - start);
    fail_msg("%s: %s, in: %s", what, problem, text ? text : "?");
}

/* The proof that indices are zero-extended rests on what the encoder says that its instructions write. */
static void check_widths(const struct trial *trial, const char *what, struct register_widths claimed)
{
    bool has_no_label = trial->stop.id == trial->start.id + 1;
    for (reg_set regs = ALLOCATABLE_GENERAL; regs && !trial->machine.exit;) {
        reg r = reg_set_pop(&regs);
        uint64_t now = machine_get(&trial->machine, r).u64[0], before = machine_get(&trial->before, r).u64[0];
        if ((claimed.zero_extended >> r & 1 && now >> 32) || (claimed.scalable >> r & 1 && now >> 29))
            report(trial, what, "a register is wider than the encoder says");
        if (has_no_label && !(claimed.written >> r & 1) && now >> 29 != before >> 29)
            report(trial, what, "the encoder has missed a write");
    }
}

static void run(struct trial *trial, const char *what, reg_set may_change)
{
    struct machine *machine = &trial->machine;
    struct register_widths claimed = trial->masm->zero_extension.widths;
    trial->stop = masm_here(trial->masm);
    machine_install(machine);
    uint32_t start = masm_offset(trial->masm, trial->start);
    if (!machine_disassemble(machine->code + start, masm_offset(trial->masm, trial->stop) - start))
        report(trial, what, "Capstone rejects an instruction");
    trial->before = *machine;
    machine_run(machine);
    for (reg_set kept = MACHINE_REGS & ~may_change; kept;) {
        reg r = reg_set_pop(&kept);
        if (memcmp(machine_get(machine, r).u8, machine_get(&trial->before, r).u8, sizeof(union bits)) != 0)
            report(trial, what, reg_name(r));
    }
    check_widths(trial, what, claimed);
}

static bool is_quiet_nan(uint64_t bits, unsigned size)
{
    return isnan(float_of_bits(bits, size)) && bits >> (size == 8 ? 51 : 22) & 1;
}

static void check_result(const struct trial *trial, const char *what, enum machine_type type, reg r,
                         struct outcome wanted)
{
    union bits actual = machine_get(&trial->machine, r);
    unsigned size = type == MT_I32 ? 8 : machine_type_size(type), step = wanted.nan_size ? wanted.nan_size : 1;
    for (unsigned lane = 0; lane < size / step; lane++) {
        uint64_t got = lane_get(actual, step, lane), expected = lane_get(wanted.value, step, lane);
        if (wanted.nan_size && isnan(float_of_bits(expected, step)) ? !is_quiet_nan(got, step) : got != expected) {
            print_error("got %016lx %016lx, not %016lx %016lx\n", actual.u64[1], actual.u64[0], wanted.value.u64[1],
                        wanted.value.u64[0]);
            report(trial, what, "wrong result");
        }
    }
}

static bool keeps_temporaries(enum machine_op op)
{
    const char *name = machine_ops[op].name;
    if (op <= MOP_I64_ROTR && !(op >= MOP_F32_EQ && op <= MOP_F64_GE))
        return !strstr(name, "DIV") && !strstr(name, "REM") && !strstr(name, "ROT");
    return op >= MOP_I32_WRAP_I64 && op <= MOP_I64_EXTEND32_S;
}

/* Runs of consecutive bytes, which is what targets have special instructions for. */
static void random_shuffle(struct trial *trial, uint8_t indices[16])
{
    unsigned run_size = 1U << below(trial, 5), half = 8 * (unsigned)below(trial, 2), style = (unsigned)below(trial, 3);
    for (unsigned i = 0; i < 16; i++) {
        unsigned lane = i / run_size;
        if (i % run_size)
            indices[i] = indices[i - 1] + 1;
        else if (run_size == 16)
            indices[i] = (uint8_t)below(trial, 17);
        else if (style == 0)
            indices[i] = (uint8_t)(lane % 2 * 16 + half + lane / 2 * run_size);
        else
            indices[i] = (uint8_t)(below(trial, (style == 1 ? 32 : 16) / run_size) * run_size);
    }
}

static reg_set i32_input_regs(const struct trial *trial)
{
    reg_set regs = 0;
    for (unsigned i = 0; i < trial->count; i++) {
        struct operand input = trial->operands[i];
        if (input.kind == OPERAND_REG && trial->types[i] == MT_I32 && !machine_get(&trial->machine, input.reg).u32[1])
            regs |= REG_BIT(input.reg);
    }
    return regs;
}

static void check_instruction(struct trial *trial, struct machine_instruction *instruction)
{
    const struct machine_op_info *info = &machine_ops[instruction->op];
    instruction->dst = pick_destination(trial, info->result);
    unsigned traps = machine_instruction_traps(instruction);
    for (unsigned trap = 0; trap < MACHINE_TRAP_COUNT; trap++) {
        if (traps & 1U << trap)
            instruction->traps[trap] = machine_exit(&trial->machine, 1U << trap);
    }
    reg_set kept_i32s = i32_input_regs(trial) & ~REG_BIT(instruction->dst);
    masm_assume_zero_extended(trial->masm, i32_input_regs(trial));
    masm_op(trial->masm, instruction);
    masm_require_zero_extended(trial->masm, kept_i32s | (info->result == MT_I32 ? REG_BIT(instruction->dst) : 0));
    run(trial, info->name, REG_BIT(instruction->dst) | (keeps_temporaries(instruction->op) ? 0 : TEMPORARIES));
    if (!masm_check_zero_extension(trial->masm))
        report(trial, info->name, "an i32 is not shown to be zero-extended");

    struct outcome wanted = model_op(instruction, trial->values);
    if (trial->machine.exit != wanted.trap)
        report(trial, info->name, "wrong trap");
    if (!wanted.trap && !model_is_relaxed(instruction->op, trial->values))
        check_result(trial, info->name, info->result, instruction->dst, wanted);
    machine_end(&trial->machine);
}

static void check_op(enum machine_op op, unsigned count)
{
    const struct machine_op_info *info = &machine_ops[op];
    for (unsigned n = 0; n < count; n++) {
        struct trial trial;
        uint8_t shuffle[16];
        begin(&trial, (uint64_t)n << 16 | op, keeps_temporaries(op) ? MACHINE_REGS : ALLOCATABLE_REGS);
        struct machine_instruction instruction = {.op = op, .shuffle = shuffle};
        random_shuffle(&trial, shuffle);
        if (info->flags & MOP_HAS_LANE)
            instruction.lane = (uint8_t)below(&trial, strtoul(strchr(info->name, 'X') + 1, NULL, 10));
        for (unsigned i = 0; i < info->input_count; i++)
            instruction.inputs[i] = add_input(&trial, info->inputs[i]);
        check_instruction(&trial, &instruction);
    }
}

static void scalar_operations_match_the_model(void **state)
{
    (void)state;
    for (enum machine_op op = 0; op < MOP_FIRST_VECTOR; op++)
        check_op(op, trials(100));
}

/* The constants include those that leave the other input as it is, for which no arithmetic is emitted. */
static void narrow_arithmetic_ignores_and_clears_upper_halves(void **state)
{
    (void)state;
    static const uint32_t constants[] = {0, 1, 2, 3, 32, UINT8_MAX, UINT32_MAX};
    for (enum machine_op op = MOP_I32_ADD; op <= MOP_I32_ROTR; op++) {
        for (unsigned n = 0; n < trials(100) && !(machine_ops[op].flags & MOP_TRAPS); n++) {
            struct trial trial;
            begin(&trial, (uint64_t)n << 16 | op, ALLOCATABLE_REGS);
            struct machine_instruction instruction = {.op = op};
            for (unsigned i = 0; i < 2; i++) {
                union bits value = {.u32 = {constants[below(&trial, COUNT_OF(constants))]}};
                struct operand input = instruction.inputs[i] = place_value(&trial, MT_I32, value, any_kind(&trial));
                if (input.kind == OPERAND_REG)
                    machine_set(&trial.machine, input.reg, trial.memory[i]);
            }
            check_instruction(&trial, &instruction);
        }
    }
}

static void vector_operations_match_the_model(void **state)
{
    (void)state;
    for (enum machine_op op = MOP_FIRST_VECTOR; op < MACHINE_OP_COUNT; op++)
        check_op(op, trials(op == MOP_I8X16_SHUFFLE ? 500 : 40));
}

/* A reciprocal that is slightly off shows first beside the largest multiples of the divisor. */
static void division_by_a_constant_is_exact_beside_its_multiples(void **state)
{
    (void)state;
    for (unsigned n = 0; n < trials(4000); n++) {
        struct trial trial;
        begin(&trial, n, ALLOCATABLE_REGS);
        enum machine_op op = (below(&trial, 2) ? MOP_I32_DIV_S : MOP_I64_DIV_S) + below(&trial, 4);
        enum machine_type type = machine_ops[op].result;
        unsigned width = 8 * machine_type_size(type);
        union bits divisor = model_random_value(type, &trial.seed);
        uint64_t edge = UINT64_MAX >> (64 - width + below(&trial, 2));
        uint64_t dividend = edge - edge % MAX(divisor.u64[0], 1) - below(&trial, 2);
        dividend = zero_extended(below(&trial, 4) ? dividend : 0 - dividend, width);
        struct machine_instruction instruction = {.op = op};
        instruction.inputs[0] = place_value(&trial, type, (union bits){.u64 = {dividend}}, any_kind(&trial));
        instruction.inputs[1] = place_value(&trial, type, divisor, OPERAND_IMMEDIATE);
        check_instruction(&trial, &instruction);
    }
}

static struct comparison add_comparison(struct trial *trial, bool *holds)
{
    static const enum machine_type types[] = {MT_I32, MT_I32, MT_I64, MT_I64, MT_F32, MT_F64, MT_U8, MT_U16};
    enum machine_type type = types[below(trial, COUNT_OF(types))];
    bool is_float = machine_type_is_vector_class(type), is_narrow = type >= MT_U8;
    struct comparison comparison = {.type = type};
    do
        comparison.condition = below(trial, CONDITION_COUNT);
    while (comparison.condition > COND_NE &&
           (is_float != (comparison.condition >= COND_FLOAT_LT) || (is_narrow && comparison.condition < COND_LT_U)));
    if (is_narrow) {
        comparison.a = place_value(trial, type, model_random_value(type, &trial->seed), OPERAND_MEMORY);
        place_value(trial, type, model_random_value(type, &trial->seed), OPERAND_IMMEDIATE);
        comparison.b = operand_imm((int64_t)trial->values[1].u64[0]);
    } else {
        comparison.a = add_input(trial, type);
        comparison.b = add_input(trial, type);
    }
    *holds = model_comparison(type, comparison.condition, trial->values[0].u64[0], trial->values[1].u64[0]);
    return comparison;
}

static void comparisons_decide_branches_flags_and_choices(void **state)
{
    (void)state;
    for (unsigned n = 0; n < trials(9000); n++) {
        struct trial trial;
        bool holds;
        begin(&trial, n, MACHINE_REGS);
        struct comparison comparison = add_comparison(&trial, &holds);
        if (n % 3 == 0) {
            masm_branch(trial.masm, comparison, machine_exit(&trial.machine, 1));
            run(&trial, "branch", 0);
            if (trial.machine.exit != holds)
                report(&trial, "branch", "wrong way");
        } else if (n % 3 == 1) {
            reg dst = pick_destination(&trial, MT_I32);
            masm_set(trial.masm, dst, comparison);
            run(&trial, "set", REG_BIT(dst));
            check_result(&trial, "set", MT_I32, dst, (struct outcome){.value = {.u64 = {holds}}});
        } else {
            enum machine_type type = comparison.type < MT_U8 && n % 2 ? comparison.type : MT_I32 + below(&trial, 5);
            struct operand if_true = add_input(&trial, type), if_false = add_input(&trial, type);
            reg dst = pick_destination(&trial, type);
            masm_select(trial.masm, type, dst, comparison, if_true, if_false);
            run(&trial, "select", REG_BIT(dst));
            check_result(&trial, "select", type, dst, (struct outcome){.value = trial.values[holds ? 2 : 3]});
        }
        machine_end(&trial.machine);
    }
}

/* Each kind of load, as the operation that does the same to a register. */
static const enum machine_op load_models[MACHINE_TYPE_COUNT] = {
    [MT_S8] = MOP_I32_EXTEND8_S,
    [MT_S16] = MOP_I32_EXTEND16_S,
    [MT_S8_TO_I64] = MOP_I64_EXTEND8_S,
    [MT_S16_TO_I64] = MOP_I64_EXTEND16_S,
    [MT_S32_TO_I64] = MOP_I64_EXTEND32_S,
    [MT_V128_8X8_S] = MOP_I16X8_EXTEND_LOW_I8X16_S,
    [MT_V128_8X8_U] = MOP_I16X8_EXTEND_LOW_I8X16_U,
    [MT_V128_16X4_S] = MOP_I32X4_EXTEND_LOW_I16X8_S,
    [MT_V128_16X4_U] = MOP_I32X4_EXTEND_LOW_I16X8_U,
    [MT_V128_32X2_S] = MOP_I64X2_EXTEND_LOW_I32X4_S,
    [MT_V128_32X2_U] = MOP_I64X2_EXTEND_LOW_I32X4_U,
    [MT_V128_8_SPLAT] = MOP_I8X16_SPLAT,
    [MT_V128_16_SPLAT] = MOP_I16X8_SPLAT,
    [MT_V128_32_SPLAT] = MOP_I32X4_SPLAT,
    [MT_V128_64_SPLAT] = MOP_I64X2_SPLAT,
};

static void loads_widen_as_their_type_says(void **state)
{
    (void)state;
    for (unsigned n = 0; n < trials(2000); n++) {
        struct trial trial;
        begin(&trial, n, MACHINE_REGS);
        enum machine_type type = MT_I32 + n % (MACHINE_TYPE_COUNT - 1);
        struct operand source = place_value(&trial, type, model_random_value(type, &trial.seed), OPERAND_MEMORY);
        reg dst = pick_destination(&trial, type);
        masm_load(trial.masm, type, dst, source.address);
        run(&trial, "load", REG_BIT(dst));
        struct outcome wanted = {.value = trial.values[0]};
        if (load_models[type])
            wanted = model_op(&(struct machine_instruction){.op = load_models[type]}, trial.values);
        check_result(&trial, "load", type <= MT_V128 ? type : reg_is_vector(dst) ? MT_V128 : MT_I64, dst, wanted);
        machine_end(&trial.machine);
    }
}

static void stores_and_updates_write_only_their_bytes(void **state)
{
    (void)state;
    static const enum machine_op updates[] = {MOP_I32_ADD, MOP_I32_SUB, MOP_I32_AND, MOP_I32_OR, MOP_I32_XOR};
    for (unsigned n = 0; n < trials(2000); n++) {
        struct trial trial;
        begin(&trial, n, MACHINE_REGS);
        enum machine_type type = MT_I32 + below(&trial, MT_U16);
        struct address place = place_value(&trial, type, model_random_value(type, &trial.seed), OPERAND_MEMORY).address;
        struct operand value = add_input(&trial, type);
        union bits wanted = trial.memory[0], stored = trial.values[1];
        if (type <= MT_I64 && value.kind != OPERAND_MEMORY && n % 2) {
            enum machine_op op =
                updates[below(&trial, COUNT_OF(updates))] + (type == MT_I64 ? MOP_I64_ADD - MOP_I32_ADD : 0);
            masm_update(trial.masm, op, place, value);
            stored = model_scalar_op(op, wanted.u64[0], stored.u64[0]).value;
        } else {
            masm_store(trial.masm, type, place, value);
        }
        run(&trial, "store", 0);
        memcpy(&wanted, &stored, machine_type_size(type));
        if (memcmp(wanted.u8, trial.memory[0].u8, sizeof wanted) != 0)
            report(&trial, "store", "wrong bytes");
        machine_end(&trial.machine);
    }
}

static void moves_and_addresses_reach_any_register(void **state)
{
    (void)state;
    for (unsigned n = 0; n < trials(2000); n++) {
        struct trial trial;
        begin(&trial, n, MACHINE_REGS);
        enum machine_type type = MT_I32 + below(&trial, MT_V128);
        struct operand source = add_input(&trial, type);
        struct outcome wanted = {.value = trial.values[0]};
        reg dst = pick_destination(&trial, type);
        if (source.kind == OPERAND_MEMORY && type <= MT_I64 && n % 4) {
            masm_lea(trial.masm, type, dst, source.address);
            wanted.value.u64[0] = zero_extended((uintptr_t)trial.memory, 8 * machine_type_size(type));
        } else {
            masm_move(trial.masm, type, dst, source);
        }
        run(&trial, "move", REG_BIT(dst));
        check_result(&trial, "move", type, dst, wanted);
        machine_end(&trial.machine);
    }
}

static void one_lane_moves_to_or_from_memory(void **state)
{
    (void)state;
    for (unsigned n = 0; n < trials(400); n++) {
        struct trial trial;
        begin(&trial, n, MACHINE_REGS);
        unsigned size = 1U << below(&trial, 4), lane = (unsigned)below(&trial, 16 / size);
        struct address place =
            place_value(&trial, MT_V128, model_random_value(MT_V128, &trial.seed), OPERAND_MEMORY).address;
        reg vector = place_value(&trial, MT_V128, model_random_value(MT_V128, &trial.seed), OPERAND_REG).reg;
        union bits in_memory = trial.values[0], in_register = trial.values[1];
        reg dst = vector;
        if (n % 2) {
            dst = pick_destination(&trial, MT_V128);
            masm_load_lane(trial.masm, size, dst, vector, lane, place);
            lane_set(&in_register, size, lane, in_memory.u64[0]);
        } else {
            masm_store_lane(trial.masm, size, place, vector, lane);
            lane_set(&in_memory, size, 0, lane_get(in_register, size, lane));
        }
        run(&trial, "lane", REG_BIT(dst));
        check_result(&trial, "lane", MT_V128, dst, (struct outcome){.value = in_register});
        assert_memory_equal(trial.memory[0].u8, in_memory.u8, sizeof in_memory);
        machine_end(&trial.machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_operations_match_the_model),
        cmocka_unit_test(narrow_arithmetic_ignores_and_clears_upper_halves),
        cmocka_unit_test(vector_operations_match_the_model),
        cmocka_unit_test(division_by_a_constant_is_exact_beside_its_multiples),
        cmocka_unit_test(comparisons_decide_branches_flags_and_choices),
        cmocka_unit_test(loads_widen_as_their_type_says),
        cmocka_unit_test(stores_and_updates_write_only_their_bytes),
        cmocka_unit_test(moves_and_addresses_reach_any_register),
        cmocka_unit_test(one_lane_moves_to_or_from_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
