/* Moves, loads and stores. Between two places in memory, values go through VECTOR_SCRATCH. */
#include "arch/x86_64/encoder.h"

static const opcode load_opcodes[MACHINE_TYPE_COUNT] = {
    [MT_I32] = X86_MOV,
    [MT_I64] = X86_MOV | WIDE,
    [MT_F32] = X86_FLOAT_LOAD | PREFIX_F3,
    [MT_F64] = X86_FLOAT_LOAD | PREFIX_F2,
    [MT_V128] = X86_FLOAT_LOAD,
    [MT_U8] = X86_MOVZX8,
    [MT_U16] = X86_MOVZX16,
    [MT_S8] = X86_MOVSX8,
    [MT_S16] = X86_MOVSX16,
    [MT_S8_TO_I64] = X86_MOVSX8 | WIDE,
    [MT_S16_TO_I64] = X86_MOVSX16 | WIDE,
    [MT_S32_TO_I64] = X86_MOVSXD,
    [MT_V128_8X8_S] = 0x20 | SSE_38,    /* vpmovsxbw */
    [MT_V128_8X8_U] = 0x30 | SSE_38,    /* vpmovzxbw */
    [MT_V128_16X4_S] = 0x23 | SSE_38,   /* vpmovsxwd */
    [MT_V128_16X4_U] = 0x33 | SSE_38,   /* vpmovzxwd */
    [MT_V128_32X2_S] = 0x25 | SSE_38,   /* vpmovsxdq */
    [MT_V128_32X2_U] = 0x35 | SSE_38,   /* vpmovzxdq */
    [MT_V128_8_SPLAT] = 0x78 | SSE_38,  /* vpbroadcastb */
    [MT_V128_16_SPLAT] = 0x79 | SSE_38, /* vpbroadcastw */
    [MT_V128_32_SPLAT] = 0x58 | SSE_38, /* vpbroadcastd */
    [MT_V128_64_SPLAT] = 0x59 | SSE_38, /* vpbroadcastq */
    [MT_V128_32_ZERO] = X86_FLOAT_LOAD | PREFIX_F3,
    [MT_V128_64_ZERO] = X86_FLOAT_LOAD | PREFIX_F2,
};

void x86_load(struct masm *masm, enum machine_type type, reg dst, struct operand src)
{
    if (reg_is_vector(dst))
        x86_vex(masm, load_opcodes[type], dst, 0, src);
    else
        x86_emit(masm, load_opcodes[type], dst, src);
}

void masm_load(struct masm *masm, enum machine_type type, reg dst, struct address src)
{
    assert(reg_is_vector(dst) == machine_type_is_vector_class(type));
    x86_load(masm, type, dst, operand_mem(src));
}

void backend_extend(struct masm *masm, enum machine_type from, reg dst, reg a)
{
    x86_load(masm, from, dst, operand_reg(a));
}

static bool has_only_bytes(struct operand constant, uint8_t byte)
{
    if (constant.kind == OPERAND_IMMEDIATE)
        return byte == 0 && constant.immediate == 0;
    return constant.v128[0] == byte && memcmp(constant.v128, constant.v128 + 1, 15) == 0;
}

static void move_vector(struct masm *masm, enum machine_type type, reg dst, struct operand src)
{
    if (src.kind == OPERAND_REG)
        x86_vex(masm, X86_MOVAPS, dst, 0, src);
    else if (is_constant(src) && has_only_bytes(src, 0))
        x86_vex(masm, X86_XORPS, dst, dst, operand_reg(dst));
    else if (is_constant(src) && has_only_bytes(src, 0xff))
        x86_vex(masm, X86_PCMPEQD, dst, dst, operand_reg(dst));
    else
        x86_load(masm, type, dst, src);
}

void x86_move(struct masm *masm, enum machine_type type, reg dst, struct operand src)
{
    assert(src.kind != OPERAND_REG || reg_is_vector(src.reg) == reg_is_vector(dst));
    if (operand_is_reg(src, dst))
        return;
    if (reg_is_vector(dst))
        move_vector(masm, type, dst, src);
    else if (src.kind == OPERAND_IMMEDIATE)
        x86_move_immediate(masm, type, dst, src.immediate);
    else
        x86_emit(masm, sized(X86_MOV, type), dst, src);
}

void masm_move(struct masm *masm, enum machine_type type, reg dst, struct operand src)
{
    if (is_immediate(src, 0) && !reg_is_vector(dst))
        x86_alu(masm, ALU_XOR, MT_I32, operand_reg(dst), operand_reg(dst));
    else
        x86_move(masm, type, dst, src);
}

static enum machine_type vector_type_of_size(unsigned size)
{
    return size == 4 ? MT_F32 : size == 8 ? MT_F64 : MT_V128;
}

static void store_register(struct masm *masm, unsigned size, struct operand dst, reg src)
{
    if (reg_is_vector(src) && size < 4)
        x86_vex_imm(masm, extract_opcode(size), src, 0, dst, 0);
    else if (reg_is_vector(src))
        x86_vex(masm, X86_FLOAT_STORE | (size == 4 ? PREFIX_F3 : size == 8 ? PREFIX_F2 : 0), src, 0, dst);
    else if (size == 1)
        x86_emit(masm, X86_MOV_STORE8, src, dst);
    else
        x86_emit(masm, X86_MOV_STORE | (size == 2 ? PREFIX_66 : size == 8 ? WIDE : 0), src, dst);
}

static void store_immediate(struct masm *masm, unsigned size, struct operand dst, int32_t value)
{
    opcode op = size == 1   ? X86_MOV_IMM8
                : size == 2 ? X86_MOV_IMM | PREFIX_66 | IMM16
                            : X86_MOV_IMM | IMM32 | (size == 8 ? WIDE : 0);
    x86_emit_imm(masm, op, 0, dst, value);
}

void masm_store(struct masm *masm, enum machine_type type, struct address dst, struct operand src)
{
    unsigned size = machine_type_size(type);
    if (src.kind == OPERAND_REG) {
        store_register(masm, size, operand_mem(dst), src.reg);
    } else if (src.kind == OPERAND_IMMEDIATE && (size < 8 || (size == 8 && is_imm32(src)))) {
        store_immediate(masm, size, operand_mem(dst), (int32_t)src.immediate);
    } else {
        if (size < 4)
            x86_vex_imm(masm, insert_opcode(size), VECTOR_SCRATCH, VECTOR_SCRATCH, src, 0);
        else
            move_vector(masm, vector_type_of_size(size), VECTOR_SCRATCH, src);
        store_register(masm, size, operand_mem(dst), VECTOR_SCRATCH);
    }
}

void masm_lea(struct masm *masm, enum machine_type type, reg dst, struct address address)
{
    if (address.base != NO_REG && address.index == NO_REG && address.offset == 0 && is_wide(type))
        x86_move(masm, type, dst, operand_reg(address.base));
    else
        x86_emit(masm, sized(X86_LEA, type), dst, operand_mem(address));
}

void masm_load_lane(struct masm *masm, unsigned size, reg dst, reg vector, unsigned lane, struct address src)
{
    x86_vex_imm(masm, insert_opcode(size), dst, vector, operand_mem(src), (int32_t)lane);
}

void masm_store_lane(struct masm *masm, unsigned size, struct address dst, reg vector, unsigned lane)
{
    if (lane == 0)
        store_register(masm, size, operand_mem(dst), vector);
    else
        x86_vex_imm(masm, extract_opcode(size), vector, 0, operand_mem(dst), (int32_t)lane);
}

void masm_prefetch_for_write(struct masm *masm, struct address address)
{
    enum { FOR_WRITE = 1 };
    x86_emit(masm, X86_PREFETCH, FOR_WRITE, operand_mem(address));
}

void backend_reinterpret(struct masm *masm, enum machine_type to, reg dst, reg a)
{
    if (reg_is_vector(dst))
        x86_vex(masm, sized(X86_MOVD_TO_VECTOR, to), dst, 0, operand_reg(a));
    else
        x86_vex(masm, sized(X86_MOVD_FROM_VECTOR, to), a, 0, operand_reg(dst));
}

static struct operand borrow_slot(unsigned slot)
{
    return operand_mem(address_at(RSP, -16 * (int32_t)(slot + 1)));
}

reg x86_borrow(struct masm *masm, reg_set candidates, unsigned slot)
{
    reg borrowed = reg_set_pop(&candidates);
    if (reg_is_vector(borrowed))
        x86_vex(masm, X86_FLOAT_STORE | NO_ACCESS, borrowed, 0, borrow_slot(slot));
    else
        x86_emit(masm, X86_MOV_STORE | WIDE | NO_ACCESS, borrowed, borrow_slot(slot));
    return borrowed;
}

void x86_give_back(struct masm *masm, reg borrowed, unsigned slot)
{
    if (reg_is_vector(borrowed)) {
        x86_vex(masm, X86_FLOAT_LOAD | NO_ACCESS, borrowed, 0, borrow_slot(slot));
        return;
    }
    x86_emit(masm, X86_MOV | WIDE | NO_ACCESS, borrowed, borrow_slot(slot));
    widths_note_restored(&masm->zero_extension.widths, borrowed, masm->before_borrowing);
}

reg x86_borrow_general(struct masm *masm, reg dst, struct operand a, struct operand b)
{
    /* The temporaries come first, since nothing depends on them if an access faults. */
    static const reg order[] = {RAX, RDX, RCX, RBX, RSI, RDI};
    const reg *r = order;
    while (*r == dst || operand_uses(a, *r) || operand_uses(b, *r))
        r++;
    masm->before_borrowing = masm->zero_extension.widths;
    return x86_borrow(masm, REG_BIT(*r), 0);
}
