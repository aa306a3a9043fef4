/* Integer arithmetic: three-address operations on a machine whose instructions mostly overwrite an input. */
#include "arch/x86_64/encoder.h"

static enum alu_op alu_op_of(enum machine_op op)
{
    switch (op) {
    case MOP_I32_ADD: return ALU_ADD;
    case MOP_I32_SUB: return ALU_SUB;
    case MOP_I32_AND: return ALU_AND;
    case MOP_I32_OR: return ALU_OR;
    default: return ALU_XOR;
    }
}

static void apply_in_place(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand b)
{
    if (op == MOP_I32_MUL)
        x86_emit(masm, sized(X86_IMUL, type), dst, b);
    else
        x86_alu(masm, alu_op_of(op), type, operand_reg(dst), b);
}

static void two_address(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                        struct operand b)
{
    bool commutes = op != MOP_I32_SUB;
    if (operand_is_reg(a, dst) || !operand_uses(b, dst)) {
        masm_move(masm, type, dst, a);
        apply_in_place(masm, op, type, dst, b);
    } else if (commutes && (operand_is_reg(b, dst) || !operand_uses(a, dst))) {
        masm_move(masm, type, dst, b);
        apply_in_place(masm, op, type, dst, a);
    } else if (!operand_uses(a, dst)) {
        masm_move(masm, type, dst, b);
        x86_emit(masm, sized(X86_UNARY, type), UNARY_NEG, operand_reg(dst));
        if (!is_immediate(a, 0))
            apply_in_place(masm, MOP_I32_ADD, type, dst, a);
    } else {
        reg work = x86_borrow_general(masm, dst, a, b);
        two_address(masm, op, type, work, a, b);
        masm_move(masm, type, dst, operand_reg(work));
        x86_give_back(masm, work, 0);
    }
}

/* Each try_ function emits a better form than two_address would, if it has one for these operands. */

static bool try_add(struct masm *masm, enum machine_type type, reg dst, struct operand a, struct operand b)
{
    if (a.kind != OPERAND_REG || a.reg == dst)
        return false;
    if (is_imm32(b))
        masm_lea(masm, type, dst, address_at(a.reg, (int32_t)b.immediate));
    else if (b.kind == OPERAND_REG && b.reg != dst)
        masm_lea(masm, type, dst, address_indexed(a.reg, b.reg, 0, 0));
    else
        return false;
    return true;
}

static bool try_multiply(struct masm *masm, enum machine_type type, reg dst, struct operand a, struct operand b)
{
    if (!is_imm32(b))
        return false;
    int32_t factor = (int32_t)b.immediate;
    if (a.kind == OPERAND_REG && (factor == 3 || factor == 5 || factor == 9))
        masm_lea(masm, type, dst, address_indexed(a.reg, a.reg, (unsigned)__builtin_ctz((unsigned)factor - 1), 0));
    else
        x86_emit_imm(masm, sized(fits_signed(factor, 8) ? X86_IMUL_IMM8 : X86_IMUL_IMM32, type), dst, a, factor);
    return true;
}

static bool try_mask(struct masm *masm, reg dst, struct operand a, struct operand b)
{
    /* Memory is read at its full width, so that an access that is partly out of bounds faults. */
    if (a.kind != OPERAND_REG || b.kind != OPERAND_IMMEDIATE || (uint64_t)b.immediate > UINT32_MAX)
        return false;
    switch (b.immediate) {
    case UINT8_MAX: x86_load(masm, MT_U8, dst, a); break;
    case UINT16_MAX: x86_load(masm, MT_U16, dst, a); break;
    case UINT32_MAX: x86_load(masm, MT_I32, dst, a); break;
    default: two_address(masm, MOP_I32_AND, MT_I32, dst, a, operand_normalized(MT_I32, b));
    }
    return true;
}

static void shift_by_constant(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                              int32_t count)
{
    if (op == MOP_I32_ROTL || op == MOP_I32_ROTR) {
        x86_vex_imm(masm, sized(X86_RORX, type), dst, 0, a,
                    op == MOP_I32_ROTR ? count : (int32_t)width_of(type) - count);
    } else if (op == MOP_I32_SHL && count == 1 && a.kind == OPERAND_REG) {
        masm_binary(masm, is_wide(type) ? MOP_I64_ADD : MOP_I32_ADD, dst, a, a);
    } else {
        enum shift_op shift = op == MOP_I32_SHL ? SHIFT_LEFT : op == MOP_I32_SHR_U ? SHIFT_RIGHT : SHIFT_RIGHT_SIGNED;
        masm_move(masm, type, dst, a);
        x86_emit_imm(masm, sized(X86_SHIFT_IMM, type), shift, operand_reg(dst), count);
    }
}

static void shift(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                  struct operand count)
{
    opcode instruction = sized(op == MOP_I32_SHL ? X86_SHLX : op == MOP_I32_SHR_U ? X86_SHRX : X86_SARX, type);
    if (count.kind == OPERAND_REG || !operand_uses(a, dst)) {
        x86_vex(masm, instruction, dst, operand_in_reg(masm, type, count, dst), a);
        return;
    }
    reg work = x86_borrow_general(masm, dst, a, count);
    masm_move(masm, type, work, count);
    x86_vex(masm, instruction, dst, work, a);
    x86_give_back(masm, work, 0);
}

/* Two shifts, since rol and ror take their count in an allocatable register. */
static void rotate(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                   struct operand count)
{
    masm_move(masm, type, RDX, count);
    x86_vex(masm, sized(op == MOP_I32_ROTL ? X86_SHLX : X86_SHRX, type), RAX, RDX, a);
    x86_emit(masm, X86_UNARY, UNARY_NEG, operand_reg(RDX));
    x86_vex(masm, sized(op == MOP_I32_ROTL ? X86_SHRX : X86_SHLX, type) | NO_ACCESS, RDX, RDX, a);
    two_address(masm, MOP_I32_OR, type, dst, operand_reg(RAX), operand_reg(RDX));
}

void backend_integer_binary(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                            struct operand b)
{
    if (op >= MOP_I32_SHL) {
        if (is_constant(b))
            shift_by_constant(masm, op, type, dst, a, (int32_t)b.immediate);
        else if (op >= MOP_I32_ROTL)
            rotate(masm, op, type, dst, a, b);
        else
            shift(masm, op, type, dst, a, b);
        return;
    }
    bool done = (op == MOP_I32_ADD && try_add(masm, type, dst, a, b)) ||
                (op == MOP_I32_MUL && try_multiply(masm, type, dst, a, b)) ||
                (op == MOP_I32_AND && try_mask(masm, dst, a, b));
    if (!done)
        two_address(masm, op, type, dst, a, b);
}

void backend_count_bits(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a)
{
    x86_emit(masm, sized(op == MOP_I32_CLZ ? X86_LZCNT : op == MOP_I32_CTZ ? X86_TZCNT : X86_POPCNT, type), dst, a);
}

void masm_update(struct masm *masm, enum machine_op op, struct address place, struct operand b)
{
    enum machine_type type = machine_ops[op].result;
    op = machine_op_narrow_form(op);
    b = operand_normalized(type, b);
    if (b.kind == OPERAND_REG || is_imm32(b)) {
        x86_alu(masm, alu_op_of(op), type, operand_mem(place), b);
        return;
    }
    reg work = x86_borrow_general(masm, NO_REG, operand_mem(place), b);
    masm_move(masm, type, work, b);
    x86_alu(masm, alu_op_of(op), type, operand_mem(place), operand_reg(work));
    x86_give_back(masm, work, 0);
}

void backend_multiply_high(struct masm *masm, bool is_signed, struct operand a, uint64_t factor)
{
    masm_move(masm, MT_I64, RAX, a);
    x86_move_immediate(masm, MT_I64, RDX, (int64_t)factor);
    x86_emit(masm, X86_UNARY | WIDE, is_signed ? UNARY_IMUL : UNARY_MUL, operand_reg(RDX));
}

struct division_by_minus_one {
    enum machine_type type;
    label entry, done, if_overflow;
};

/* idiv faults on the least integer over -1, even when only the remainder is wanted. */
static void emit_division_by_minus_one(struct masm *masm, void *context)
{
    const struct division_by_minus_one *path = context;
    masm_bind(masm, path->entry);
    masm_move(masm, MT_I32, RDX, operand_imm(0));
    x86_emit(masm, sized(X86_UNARY, path->type), UNARY_NEG, operand_reg(RAX));
    if (path->if_overflow.id)
        x86_branch(masm, CC_OVERFLOW, path->if_overflow);
    masm_jump(masm, path->done);
}

void backend_divide(struct masm *masm, const struct division *division)
{
    enum { CDQ = 0x99, CQO = 0x9948 };
    enum machine_type type = division->type;
    struct operand divisor = division->divisor;
    masm_move(masm, type, RAX, division->dividend);
    masm_branch(masm, comparison_of(type, COND_EQ, divisor, operand_imm(0)), division->if_zero);
    struct place first_access = masm->latest_access;
    if (division->is_signed) {
        struct division_by_minus_one path = {type, masm_label(masm), masm_label(masm), division->if_overflow};
        masm_branch(masm, comparison_of(type, COND_EQ, divisor, operand_imm(-1)), path.entry);
        masm_defer(masm, emit_division_by_minus_one, &path, sizeof path);
        x86_emit_bytes(masm, is_wide(type) ? CQO : CDQ, is_wide(type) ? 2 : 1);
        x86_emit(masm, sized(X86_UNARY, type), UNARY_IDIV, divisor);
        masm_bind(masm, path.done);
    } else {
        masm_move(masm, MT_I32, RDX, operand_imm(0));
        x86_emit(masm, sized(X86_UNARY, type), UNARY_DIV, divisor);
    }
    masm_move(masm, type, division->dst, operand_reg(division->wants_remainder ? RDX : RAX));
    masm->latest_access = first_access;
}
