/* Calls and indirect jumps. */
#include "arch/aarch64/encoder.h"

void masm_jump_table(struct masm *masm, reg index, const label *targets, uint32_t count)
{
    assembly_add_fixup(masm, FIXUP_TABLE_ADDRESS, assembly_add_table(masm, targets, count), SCRATCH0);
    masm_load(masm, MT_S32_TO_I64, SCRATCH1, address_indexed(SCRATCH0, index, 2, 0));
    arm_emit(masm, ARM_WIDE | ARM_ADD, SCRATCH0, SCRATCH0, SCRATCH1);
    masm_jump_to(masm, operand_reg(SCRATCH0));
}

void masm_trap(struct masm *masm)
{
    /* udf would do, but Capstone 4 cannot read it. This is as undefined outside the kernel, and it can. */
    const opcode hypervisor_call = 0xd4000002;
    arm_emit(masm, hypervisor_call, 0, 0, 0);
    masm_unreachable(masm);
}

void masm_call(struct masm *masm, struct operand target)
{
    arm_emit(masm, ARM_BLR, 0, operand_in_reg(masm, MT_I64, target, SCRATCH0), 0);
}

void masm_jump_to(struct masm *masm, struct operand target)
{
    arm_emit(masm, ARM_BR, 0, operand_in_reg(masm, MT_I64, target, SCRATCH0), 0);
    masm_unreachable(masm);
}

void masm_return(struct masm *masm)
{
    arm_emit(masm, ARM_RET, 0, 0, 0);
    masm_unreachable(masm);
}
