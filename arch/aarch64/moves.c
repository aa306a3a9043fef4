/* Moves, loads and stores. */
#include "arch/aarch64/encoder.h"

static enum access access_for(enum machine_type type)
{
    if (type == MT_S8 || type == MT_S16)
        return ACCESS_LOAD_SIGNED_32;
    return type >= MT_S8_TO_I64 && type <= MT_S32_TO_I64 ? ACCESS_LOAD_SIGNED_64 : ACCESS_LOAD;
}

void masm_load(struct masm *masm, enum machine_type type, reg dst, struct address src)
{
    assert(reg_is_vector(dst) == machine_type_is_vector_class(type));
    unsigned size = machine_type_size(type);
    arm_access(masm, access_for(type), size, dst == REG_SP ? SCRATCH1 : dst, src);
    if (dst == REG_SP) {
        masm_move(masm, MT_I64, dst, operand_reg(SCRATCH1));
    } else if (type >= MT_V128_8X8_S && type <= MT_V128_32X2_U) {
        unsigned form = type - MT_V128_8X8_S;
        arm_widen(masm, form % 2 ? NEON_UNSIGNED : 0, 1U << form / 2, dst, dst);
    } else if (type >= MT_V128_8_SPLAT && type <= MT_V128_64_SPLAT) {
        arm_emit(masm, NEON_DUP_LANE | lane_field(size, 0), dst, dst, 0);
    }
}

void backend_extend(struct masm *masm, enum machine_type from, reg dst, reg a)
{
    if (from == MT_I32)
        arm_emit(masm, ARM_ORR, dst, ZERO, a);
    else
        arm_bit_field(masm, ARM_SBFM, from >= MT_S8_TO_I64 ? MT_I64 : MT_I32, dst, a, 0,
                      8 * machine_type_size(from) - 1);
}

static void move_constant_to_vector(struct masm *masm, reg dst, struct operand constant)
{
    static const uint8_t zeros[16];
    if (constant.kind == OPERAND_V128 ? memcmp(constant.v128, zeros, sizeof zeros) == 0 : constant.immediate == 0)
        arm_emit(masm, NEON_MOVI_ZERO, dst, 0, 0);
    else
        assembly_add_fixup(masm, FIXUP_CONSTANT, assembly_add_constant(masm, constant),
                           arm_encode(ARM_LDR_VECTOR_LITERAL, dst, 0, 0));
}

static void move_register(struct masm *masm, enum machine_type type, reg dst, reg src)
{
    assert(reg_is_vector(src) == reg_is_vector(dst));
    if (reg_is_vector(dst))
        arm_emit(masm, NEON_ORR, dst, src, src);
    else if (dst == REG_SP || src == REG_SP)
        arm_emit(masm, ARM_WIDE | ARM_ADD_IMMEDIATE, dst, src, 0);
    else
        arm_emit(masm, sized(ARM_ORR, type), dst, ZERO, src);
}

void masm_move(struct masm *masm, enum machine_type type, reg dst, struct operand src)
{
    if (operand_is_reg(src, dst))
        return;
    if (src.kind == OPERAND_REG)
        move_register(masm, type, dst, src.reg);
    else if (src.kind == OPERAND_MEMORY)
        masm_load(masm, type, dst, src.address);
    else if (reg_is_vector(dst))
        move_constant_to_vector(masm, dst, src);
    else
        arm_move_immediate(masm, type, dst, src.immediate);
}

/* The architecture lets a store that faults on its second page write to its first. No guest can see that through the
 * daemon, where a trap stops the instance. */
void masm_store(struct masm *masm, enum machine_type type, struct address dst, struct operand src)
{
    unsigned size = machine_type_size(type);
    reg value;
    if (operand_is_reg(src, REG_SP)) {
        value = SCRATCH1;
        masm_move(masm, MT_I64, value, src);
    } else if (src.kind == OPERAND_IMMEDIATE) {
        value = operand_or_zero(masm, size == 8 ? MT_I64 : MT_I32, src, SCRATCH1);
    } else {
        value = operand_in_reg(masm, type, src, machine_type_is_vector_class(type) ? VECTOR_SCRATCH0 : SCRATCH1);
    }
    arm_access(masm, ACCESS_STORE, size, value, dst);
}

void masm_load_lane(struct masm *masm, unsigned size, reg dst, reg vector, unsigned lane, struct address src)
{
    arm_access(masm, ACCESS_LOAD, size, VECTOR_SCRATCH0, src);
    masm_move(masm, MT_V128, dst, operand_reg(vector));
    arm_emit(masm, NEON_INS_LANE | lane_field(size, lane), dst, VECTOR_SCRATCH0, 0);
}

void masm_store_lane(struct masm *masm, unsigned size, struct address dst, reg vector, unsigned lane)
{
    arm_emit(masm, NEON_DUP_LANE | lane_field(size, lane), VECTOR_SCRATCH0, vector, 0);
    arm_access(masm, ACCESS_STORE, size, VECTOR_SCRATCH0, dst);
}

void masm_prefetch_for_write(struct masm *masm, struct address address)
{
    enum { STORE_TO_LEVEL_1 = 16 };
    struct place latest_access = masm->latest_access;
    arm_access(masm, ACCESS_PREFETCH, 8, STORE_TO_LEVEL_1, address);
    masm->latest_access = latest_access;
}

void backend_reinterpret(struct masm *masm, enum machine_type to, reg dst, reg a)
{
    opcode op = reg_is_vector(dst) ? ARM_FMOV_TO_VECTOR : ARM_FMOV_FROM_VECTOR;
    arm_emit(masm, is_wide(to) ? op | ARM_WIDE | ARM_DOUBLE : op, dst, a, 0);
}
