/* Calls, indirect jumps and frames. */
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
}

void masm_call(struct masm *masm, struct operand target)
{
    x86_emit(masm, X86_INDIRECT, INDIRECT_CALL, target);
}

void masm_jump_to(struct masm *masm, struct operand target)
{
    x86_emit(masm, X86_INDIRECT, INDIRECT_JUMP, target);
}

void masm_return(struct masm *masm)
{
    x86_emit_bytes(masm, RET, 1);
}

static void change_frame(struct masm *masm, enum fixup_kind change, uint32_t slots_size)
{
    if (slots_size == MASM_LATE_SIZE)
        assembly_add_fixup(masm, change, 0, 0);
    else
        x86_alu(masm, change == FIXUP_ENTER_FRAME ? ALU_SUB : ALU_ADD, MT_I64, operand_reg(RSP),
                operand_imm(frame_span(slots_size) - CALL_PUSHED_SIZE));
}

void masm_enter_frame(struct masm *masm, uint32_t slots_size)
{
    change_frame(masm, FIXUP_ENTER_FRAME, slots_size);
}

void masm_leave_frame(struct masm *masm, uint32_t slots_size)
{
    change_frame(masm, FIXUP_LEAVE_FRAME, slots_size);
}
