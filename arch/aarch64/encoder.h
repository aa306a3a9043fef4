/* The encodings of A64 instructions. An opcode is an instruction with zeros for its operands, in its narrowest form. */
#pragma once

#include "arch/backend.h"

/* The macro assembler's own registers. Inputs that are in no register go to the first two of each class, and any access
 * to memory or to a constant may change SCRATCH0, unless it is a load into SCRATCH1. */
enum {
    SCRATCH0 = 16,
    SCRATCH1 = 17,
    ZERO = 31, /* Where an instruction does not take it for sp. */
    VECTOR_SCRATCH0 = FIRST_VECTOR_REG + 30,
    VECTOR_SCRATCH1 = FIRST_VECTOR_REG + 31,
    VECTOR_WORK0 = FIRST_VECTOR_REG + 28,
    VECTOR_WORK1 = FIRST_VECTOR_REG + 29,
};

typedef uint32_t opcode;

#define ARM_WIDE 0x80000000U
#define ARM_NOP 0xd503201fU
#define ARM_BR 0xd61f0000U
#define ARM_BLR 0xd63f0000U
#define ARM_RET 0xd65f03c0U
#define ARM_SMULH 0x9b407c00U
#define ARM_UMULH 0x9bc07c00U
#define ARM_LDR_VECTOR_LITERAL 0x9c000000U

enum {
    ARM_SUBTRACTS = 1 << 30, /* These two modify the three forms of add. */
    ARM_SETS_FLAGS = 1 << 29,
    ARM_ADD = 0x0b000000,          /* With a shifted register. */
    ARM_ADD_EXTENDED = 0x0b206000, /* The same, but it takes sp. */
    ARM_ADD_IMMEDIATE = 0x11000000,

    ARM_AND = 0x0a000000,
    ARM_ORR = 0x2a000000,
    ARM_EOR = 0x4a000000,
    ARM_ANDS = 0x6a000000,
    ARM_LOGIC_IMMEDIATE = 0x18000000, /* Exclusive-or turns any of those four into its form with a mask. */

    ARM_MOVN = 0x12800000,
    ARM_MOVZ = 0x52800000,
    ARM_MOVK = 0x72800000,
    ARM_SBFM = 0x13000000,
    ARM_UBFM = 0x53000000,
    ARM_EXTR = 0x13800000,
    ARM_UDIV = 0x1ac00800,
    ARM_SDIV = 0x1ac00c00,
    ARM_LSLV = 0x1ac02000,
    ARM_LSRV = 0x1ac02400,
    ARM_ASRV = 0x1ac02800,
    ARM_RORV = 0x1ac02c00,
    ARM_RBIT = 0x5ac00000,
    ARM_CLZ = 0x5ac01000,
    ARM_MUL = 0x1b007c00,
    ARM_MSUB = 0x1b008000,
    ARM_CSEL = 0x1a800000,
    ARM_CSINC = 0x1a800400,
    ARM_CCMP_IMMEDIATE = 0x7a400800,

    ARM_B_COND = 0x54000000,
    ARM_CBZ = 0x34000000,
    ARM_TBZ = 0x36000000,
    ARM_IF_NONZERO = 1 << 24, /* For those two. */

    ARM_DOUBLE = 1 << 22,
    ARM_FABS = 0x1e20c000,
    ARM_FNEG = 0x1e214000,
    ARM_FSQRT = 0x1e21c000,
    ARM_FCVT_TO_SINGLE = 0x1e624000,
    ARM_FCVT_TO_DOUBLE = 0x1e22c000,
    ARM_FRINTN = 0x1e244000,
    ARM_FRINTP = 0x1e24c000,
    ARM_FRINTM = 0x1e254000,
    ARM_FRINTZ = 0x1e25c000,
    ARM_FMUL = 0x1e200800,
    ARM_FDIV = 0x1e201800,
    ARM_FADD = 0x1e202800,
    ARM_FSUB = 0x1e203800,
    ARM_FMAX = 0x1e204800,
    ARM_FMIN = 0x1e205800,
    ARM_FCMP = 0x1e202000,
    ARM_FCSEL = 0x1e200c00,
    ARM_SCVTF = 0x1e220000,
    ARM_UCVTF = 0x1e230000,
    ARM_FCVTZS = 0x1e380000,
    ARM_FCVTZU = 0x1e390000,
    ARM_FMOV_FROM_VECTOR = 0x1e260000,
    ARM_FMOV_TO_VECTOR = 0x1e270000,

    /* NEON. The size of the lanes goes at bit 22, as lane_order gives it. */
    NEON_FULL = 1 << 30, /* All 128 bits, or for an instruction that changes the lanes' size, the upper half. */
    NEON_UNSIGNED = 1 << 29,
    NEON_AND = 0x4e201c00,
    NEON_ORR = 0x4ea01c00,
    NEON_BSL = 0x6e601c00,
    NEON_CNT = 0x4e205800,
    NEON_ADDV = 0x4e31b800,
    NEON_MOVI_ZERO = 0x6f00e400,
    NEON_SHLL = 0x0f00a400,
    NEON_DUP_LANE = 0x4e000400,
    NEON_INS_LANE = 0x6e000400,
};

/* Each stands beside its opposite. */
enum condition_code {
    CC_EQ,
    CC_NE,
    CC_HS,
    CC_LO,
    CC_MI,
    CC_PL,
    CC_VS,
    CC_VC,
    CC_HI,
    CC_LS,
    CC_GE,
    CC_LT,
    CC_GT,
    CC_LE
};

static inline uint32_t arm_encode(opcode op, reg d, reg n, reg m)
{
    return op | (m & 31U) << 16 | (n & 31U) << 5 | (d & 31U);
}

/* Notes the general register that an instruction writes, if any, and how much of it. */
void arm_note_destination(struct register_widths *widths, uint32_t instruction);

static inline void arm_emit(struct masm *masm, opcode op, reg d, reg n, reg m)
{
    uint32_t instruction = arm_encode(op, d, n, m);
    memcpy(assembly_room(masm), &instruction, sizeof instruction);
    masm->cursor += sizeof instruction;
    arm_note_destination(&masm->zero_extension.widths, instruction);
}

static inline opcode sized(opcode op, enum machine_type type)
{
    return is_wide(type) ? op | ARM_WIDE : op;
}

static inline opcode scalar(opcode op, enum machine_type type)
{
    return type == MT_F64 ? op | ARM_DOUBLE : op;
}

/* The field by which dup, ins and umov name a lane. */
static inline opcode lane_field(unsigned size, unsigned lane)
{
    return (2 * lane + 1) * size << 16;
}

static inline void arm_branch(struct masm *masm, enum condition_code code, label target)
{
    assembly_refer(masm, FIXUP_BRANCH, target, ARM_B_COND | code);
}

/* The scratch register that is free while `r` holds something. */
static inline reg scratch_beside(reg r)
{
    return r == SCRATCH1 ? SCRATCH0 : SCRATCH1;
}

/* These emit nothing and return false if the immediate has no encoding. `modifiers` are those of add. */
bool arm_try_add_immediate(struct masm *masm, opcode modifiers, enum machine_type type, reg dst, reg a, int64_t value);
bool arm_try_logic_immediate(struct masm *masm, opcode op, enum machine_type type, reg dst, reg a, int64_t value);

void arm_move_immediate(struct masm *masm, enum machine_type type, reg dst, int64_t value);
/* sbfm or ubfm. */
void arm_bit_field(struct masm *masm, opcode op, enum machine_type type, reg dst, reg a, unsigned rotation,
                   unsigned top);
/* Widens half of a vector's lanes, which have `size` bytes. `modifiers` are NEON_FULL and NEON_UNSIGNED. */
void arm_widen(struct masm *masm, opcode modifiers, unsigned size, reg dst, reg a);

enum access {
    ACCESS_STORE,
    ACCESS_LOAD,
    ACCESS_LOAD_SIGNED_64,
    ACCESS_LOAD_SIGNED_32,
    ACCESS_PREFETCH = ACCESS_LOAD_SIGNED_64
};

/* Any address, by way of a scratch register if need be. Leaves the flags alone. */
void arm_access(struct masm *masm, enum access access, unsigned size, reg data, struct address address);

/* Like operand_in_reg, for an instruction that reads register 31 as zero. */
static inline reg operand_or_zero(struct masm *masm, enum machine_type type, struct operand operand, reg spare)
{
    return is_immediate(operand, 0) && !reg_is_vector(spare) ? ZERO : operand_in_reg(masm, type, operand, spare);
}
