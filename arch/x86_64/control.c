/* Calls and indirect jumps. */
#include "arch/x86_64/encoder.h"

enum { RET = 0xc3, UD2 = 0x0b0f };

void masm_jump_table(struct masm *masm, reg index, const label *targets, uint32_t count)
{
    reg table = index == RDX ? RAX : RDX, target = table == RAX ? RDX : RAX;
    assembly_add_fixup(masm, FIXUP_TABLE_ADDRESS, assembly_add_table(masm, targets, count), table);
    masm_load(masm, MT_S32_TO_I64, target, address_indexed(table, index, 2, 0));
    x86_alu(masm, ALU_ADD, MT_I64, operand_reg(target), operand_reg(table));
    masm_jump_to(masm, operand_reg(target));
}

void masm_trap(struct masm *masm)
{
    x86_emit_bytes(masm, UD2, 2);
    masm_unreachable(masm);
}

void masm_call(struct masm *masm, struct operand target)
{
    x86_emit(masm, X86_INDIRECT, INDIRECT_CALL, target);
}

void masm_jump_to(struct masm *masm, struct operand target)
{
    x86_emit(masm, X86_INDIRECT, INDIRECT_JUMP, target);
    masm_unreachable(masm);
}

void masm_return(struct masm *masm)
{
    x86_emit_bytes(masm, RET, 1);
    masm_unreachable(masm);
}
