/* The encodings of x86-64 instructions. An opcode is its last byte plus flags for all that goes before and after. */
#pragma once

#include "arch/backend.h"

/* The macro assembler's own, so that it can keep REG_VECTOR_TMP. */
enum { VECTOR_SCRATCH = FIRST_VECTOR_REG + 15 };

enum opcode_flag {
    MAP_0F = 1 << 8, /* These two fields are numbered as in a VEX prefix. */
    MAP_0F38 = 2 << 8,
    MAP_0F3A = 3 << 8,
    PREFIX_66 = 1 << 10,
    PREFIX_F3 = 2 << 10,
    PREFIX_F2 = 3 << 10,
    WIDE = 1 << 12,
    BYTE_REG = 1 << 13, /* The operand is a byte register, which for sil, dil and bpl takes a REX prefix. */
    BYTE_RM = 1 << 14,
    NO_ACCESS = 1 << 15, /* The address cannot fault. */
    IMM8 = 1 << 16,      /* This field is the size of the immediate. */
    IMM16 = 2 << 16,
    IMM32 = 4 << 16,

    SSE_66 = PREFIX_66 | MAP_0F,
    SSE_F3 = PREFIX_F3 | MAP_0F,
    SSE_F2 = PREFIX_F2 | MAP_0F,
    SSE_38 = PREFIX_66 | MAP_0F38,
    SSE_3A = PREFIX_66 | MAP_0F3A | IMM8,
};

typedef uint32_t opcode;

enum {
    X86_MOV_STORE8 = 0x88 | BYTE_REG,
    X86_MOV_STORE = 0x89,
    X86_MOV = 0x8b,
    X86_MOV_IMM8 = 0xc6 | IMM8,
    X86_MOV_IMM = 0xc7,
    X86_MOVZX8 = 0xb6 | MAP_0F | BYTE_RM,
    X86_MOVZX16 = 0xb7 | MAP_0F,
    X86_MOVSX8 = 0xbe | MAP_0F | BYTE_RM,
    X86_MOVSX16 = 0xbf | MAP_0F,
    X86_MOVSXD = 0x63 | WIDE,
    X86_LEA = 0x8d | NO_ACCESS,
    X86_CMOV = 0x40 | MAP_0F,
    X86_SET = 0x90 | MAP_0F | BYTE_RM,
    X86_TEST = 0x85,
    X86_IMUL = 0xaf | MAP_0F,
    X86_IMUL_IMM8 = 0x6b | IMM8,
    X86_IMUL_IMM32 = 0x69 | IMM32,
    X86_POPCNT = 0xb8 | SSE_F3,
    X86_TZCNT = 0xbc | SSE_F3,
    X86_LZCNT = 0xbd | SSE_F3,
    X86_PREFETCH = 0x0d | MAP_0F | NO_ACCESS,
    X86_SHLX = 0xf7 | PREFIX_66 | MAP_0F38,
    X86_SARX = 0xf7 | PREFIX_F3 | MAP_0F38,
    X86_SHRX = 0xf7 | PREFIX_F2 | MAP_0F38,
    X86_RORX = 0xf0 | PREFIX_F2 | MAP_0F3A | IMM8,

    /* Groups, in which the register field chooses the operation. */
    X86_ALU_BYTE = 0x80 | IMM8 | BYTE_RM,
    X86_ALU_IMM = 0x81,
    X86_ALU_IMM8 = 0x83 | IMM8,
    X86_SHIFT_IMM = 0xc1 | IMM8,
    X86_UNARY_BYTE = 0xf6 | BYTE_RM,
    X86_UNARY = 0xf7,
    X86_INDIRECT = 0xff,
    X86_VECTOR_SHIFT_IMM = 0x70 | SSE_66 | IMM8, /* Plus 1, 2 or 3, for the size of the lanes. */

    /* Float arithmetic, whose prefix gives the format: none for ps, 66 for pd, F3 for ss and F2 for sd. */
    X86_FLOAT_LOAD = 0x10 | MAP_0F,
    X86_FLOAT_STORE = 0x11 | MAP_0F,
    X86_CVTSI2F = 0x2a | MAP_0F,
    X86_CVTTF2SI = 0x2c | MAP_0F,
    X86_UCOMI = 0x2e | MAP_0F,
    X86_SQRT = 0x51 | MAP_0F,
    X86_FLOAT_ADD = 0x58 | MAP_0F,
    X86_FLOAT_MUL = 0x59 | MAP_0F,
    X86_FLOAT_RESIZE = 0x5a | MAP_0F,
    X86_FLOAT_SUB = 0x5c | MAP_0F,
    X86_FLOAT_MIN = 0x5d | MAP_0F,
    X86_FLOAT_DIV = 0x5e | MAP_0F,
    X86_FLOAT_MAX = 0x5f | MAP_0F,
    X86_FLOAT_CMP = 0xc2 | MAP_0F | IMM8,

    X86_MOVAPS = 0x28 | MAP_0F,
    X86_ANDPS = 0x54 | MAP_0F,
    X86_ANDNPS = 0x55 | MAP_0F,
    X86_ORPS = 0x56 | MAP_0F,
    X86_XORPS = 0x57 | MAP_0F,
    X86_ROUNDPS = 0x08 | SSE_3A,
    X86_ROUNDPD = 0x09 | SSE_3A,
    X86_ROUNDSS = 0x0a | SSE_3A,
    X86_ROUNDSD = 0x0b | SSE_3A,
    X86_BLENDVPS = 0x4a | SSE_3A,
    X86_BLENDVPD = 0x4b | SSE_3A,
    X86_MOVD_TO_VECTOR = 0x6e | SSE_66,
    X86_MOVD_FROM_VECTOR = 0x7e | SSE_66,
    X86_PCMPEQD = 0x76 | SSE_66,
    X86_PINSRB = 0x20 | SSE_3A,
    X86_PINSRW = 0xc4 | SSE_66 | IMM8,
    X86_PINSRD = 0x22 | SSE_3A,
    X86_PEXTRB = 0x14 | SSE_3A,
    X86_PEXTRW = 0x15 | SSE_3A,
    X86_PEXTRD = 0x16 | SSE_3A,
};

enum alu_op { ALU_ADD = 0, ALU_OR = 1, ALU_AND = 4, ALU_SUB = 5, ALU_XOR = 6, ALU_CMP = 7 };
enum alu_direction { ALU_TO_RM = 1, ALU_TO_FIELD = 3 };
enum shift_op { SHIFT_LEFT = 4, SHIFT_RIGHT = 5, SHIFT_RIGHT_SIGNED = 7 };
enum unary_op { UNARY_TEST = 0, UNARY_NOT = 2, UNARY_NEG, UNARY_MUL, UNARY_IMUL, UNARY_DIV, UNARY_IDIV };
enum indirect_op { INDIRECT_CALL = 2, INDIRECT_JUMP = 4 };
enum rounding { ROUND_NEAREST = 8, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO }; /* 8 silences the inexact exception. */
enum predicate { CMP_EQ = 0, CMP_LT = 1, CMP_LE = 2, CMP_UNORDERED = 3, CMP_NE = 4, CMP_GE = 13, CMP_GT = 14 };

/* Each stands beside its opposite. */
enum condition_code {
    CC_OVERFLOW,
    CC_NO_OVERFLOW,
    CC_BELOW,
    CC_ABOVE_EQUAL,
    CC_EQUAL,
    CC_NOT_EQUAL,
    CC_BELOW_EQUAL,
    CC_ABOVE,
    CC_SIGN,
    CC_NO_SIGN,
    CC_PARITY,
    CC_NO_PARITY,
    CC_LESS,
    CC_GREATER_EQUAL,
    CC_LESS_EQUAL,
    CC_GREATER,
};

/* `field` is a register or a group's operation. A constant as `rm` is read from the pool after the code. */
void x86_emit_imm(struct masm *masm, opcode op, unsigned field, struct operand rm, int32_t immediate);
/* With a VEX prefix. `source` is the extra register, or 0 where the instruction has none. */
void x86_vex_imm(struct masm *masm, opcode op, unsigned field, reg source, struct operand rm, int32_t immediate);
/* An instruction with no operands: `size` bytes, lowest first. */
void x86_emit_bytes(struct masm *masm, uint64_t bytes, unsigned size);

/* These two leave the flags alone. */
void x86_move_immediate(struct masm *masm, enum machine_type type, reg dst, int64_t value);
void x86_move(struct masm *masm, enum machine_type type, reg dst, struct operand src);
/* As masm_load, but also from a register or a constant. */
void x86_load(struct masm *masm, enum machine_type type, reg dst, struct operand src);

/* a = a op b. At most one of them is memory, and then an immediate fits 32 bits. */
void x86_alu(struct masm *masm, enum alu_op op, enum machine_type type, struct operand a, struct operand b);

/* For the rare operands that need a register when none is free. It is kept below sp, where signal handlers leave 128
 * bytes alone. Neither function changes the flags or the fault site. `slot` is below 4. */
reg x86_borrow(struct masm *masm, reg_set candidates, unsigned slot);
void x86_give_back(struct masm *masm, reg borrowed, unsigned slot);
/* Borrows into slot 0 a general register that `dst` and the operands do not use. */
reg x86_borrow_general(struct masm *masm, reg dst, struct operand a, struct operand b);

/* Each instruction goes through one of these, which note the general register that it writes. `rm` is NO_REG
 * for memory. */
void x86_note_destination(struct register_widths *widths, opcode op, unsigned field, reg rm);
void x86_note_vex_destination(struct register_widths *widths, opcode op, unsigned field, reg rm);

static inline void x86_emit(struct masm *masm, opcode op, unsigned field, struct operand rm)
{
    x86_emit_imm(masm, op, field, rm, 0);
}

static inline void x86_vex(struct masm *masm, opcode op, unsigned field, reg source, struct operand rm)
{
    x86_vex_imm(masm, op, field, source, rm, 0);
}

static inline void x86_branch(struct masm *masm, enum condition_code code, label target)
{
    assembly_refer(masm, FIXUP_BRANCH, target, code);
}

static inline opcode sized(opcode op, enum machine_type type)
{
    return is_wide(type) ? op | WIDE : op;
}

static inline opcode scalar(opcode op, enum machine_type type)
{
    return op | (type == MT_F64 ? PREFIX_F2 : PREFIX_F3);
}

static inline void x86_compare_floats(struct masm *masm, enum machine_type type, reg a, struct operand b)
{
    x86_vex(masm, type == MT_F64 ? X86_UCOMI | PREFIX_66 : X86_UCOMI, a, 0, b);
}

/* The instructions that move a lane of `size` bytes from, or to, a general register or memory. */
static inline opcode insert_opcode(unsigned size)
{
    return size == 1 ? X86_PINSRB : size == 2 ? X86_PINSRW : size == 4 ? X86_PINSRD : X86_PINSRD | WIDE;
}

static inline opcode extract_opcode(unsigned size)
{
    return size == 1 ? X86_PEXTRB : size == 2 ? X86_PEXTRW : size == 4 ? X86_PEXTRD : X86_PEXTRD | WIDE;
}

/* The immediate by which a variable blend names its mask. */
static inline int32_t mask_selector(reg mask)
{
    return (mask & 15) << 4;
}

static inline bool is_imm32(struct operand operand)
{
    return operand.kind == OPERAND_IMMEDIATE && fits_signed(operand.immediate, 32);
}
