/* Scalar floats, and conversions. Where x86 and WebAssembly disagree, the rare inputs take a deferred path. */
#include "arch/x86_64/encoder.h"

static struct operand sign_mask(enum machine_type type)
{
    return float_constant(type, -0.0);
}

static struct operand magnitude_mask(enum machine_type type)
{
    return operand_imm(type == MT_F64 ? INT64_MAX : INT32_MAX);
}

struct tie {
    enum machine_type type;
    bool is_min;
    reg dst, a, b;
    label entry, done;
};

/* The inputs are equal, and may be zeros of either sign, or one of them is NaN. */
static void emit_tie(struct masm *masm, void *context)
{
    const struct tie *tie = context;
    label has_nan = masm_label(masm);
    masm_bind(masm, tie->entry);
    x86_branch(masm, CC_PARITY, has_nan);
    x86_vex(masm, tie->is_min ? X86_ORPS : X86_ANDPS, tie->dst, tie->a, operand_reg(tie->b));
    masm_jump(masm, tie->done);
    masm_bind(masm, has_nan);
    x86_vex(masm, scalar(X86_FLOAT_ADD, tie->type), tie->dst, tie->a, operand_reg(tie->b));
    masm_jump(masm, tie->done);
}

static void min_or_max(struct masm *masm, bool is_min, enum machine_type type, reg dst, reg a, reg b)
{
    struct tie tie = {type, is_min, dst, a, b, masm_label(masm), masm_label(masm)};
    x86_compare_floats(masm, type, a, operand_reg(b));
    x86_branch(masm, CC_EQUAL, tie.entry);
    x86_vex(masm, scalar(is_min ? X86_FLOAT_MIN : X86_FLOAT_MAX, type), dst, a, operand_reg(b));
    masm_bind(masm, tie.done);
    masm_defer(masm, emit_tie, &tie, sizeof tie);
}

static void copy_sign(struct masm *masm, enum machine_type type, reg dst, reg a, reg b)
{
    x86_vex(masm, X86_ANDPS, VECTOR_SCRATCH, a, magnitude_mask(type));
    x86_vex(masm, X86_ANDPS, dst, b, sign_mask(type));
    x86_vex(masm, X86_ORPS, dst, VECTOR_SCRATCH, operand_reg(dst));
}

static void round_float(struct masm *masm, enum rounding rounding, enum machine_type type, reg dst, reg a)
{
    x86_vex_imm(masm, type == MT_F64 ? X86_ROUNDSD : X86_ROUNDSS, dst, a, operand_reg(a), rounding);
}

void backend_float_op(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                      struct operand b)
{
    if (a.kind != OPERAND_REG && b.kind == OPERAND_REG && (machine_ops[op].flags & MOP_COMMUTES)) {
        backend_float_op(masm, op, type, dst, b, a);
        return;
    }
    reg first = operand_in_reg(masm, type, a, VECTOR_SCRATCH);
    switch (op) {
    case MOP_F32_ABS: x86_vex(masm, X86_ANDPS, dst, first, magnitude_mask(type)); break;
    case MOP_F32_NEG: x86_vex(masm, X86_XORPS, dst, first, sign_mask(type)); break;
    case MOP_F32_CEIL: round_float(masm, ROUND_UP, type, dst, first); break;
    case MOP_F32_FLOOR: round_float(masm, ROUND_DOWN, type, dst, first); break;
    case MOP_F32_TRUNC: round_float(masm, ROUND_TO_ZERO, type, dst, first); break;
    case MOP_F32_NEAREST: round_float(masm, ROUND_NEAREST, type, dst, first); break;
    case MOP_F32_SQRT: x86_vex(masm, scalar(X86_SQRT, type), dst, first, operand_reg(first)); break;
    case MOP_F32_ADD: x86_vex(masm, scalar(X86_FLOAT_ADD, type), dst, first, b); break;
    case MOP_F32_SUB: x86_vex(masm, scalar(X86_FLOAT_SUB, type), dst, first, b); break;
    case MOP_F32_MUL: x86_vex(masm, scalar(X86_FLOAT_MUL, type), dst, first, b); break;
    case MOP_F32_DIV: x86_vex(masm, scalar(X86_FLOAT_DIV, type), dst, first, b); break;
    case MOP_F32_COPYSIGN: copy_sign(masm, type, dst, first, operand_in_reg(masm, type, b, REG_VECTOR_TMP)); break;
    default: min_or_max(masm, op == MOP_F32_MIN, type, dst, first, operand_in_reg(masm, type, b, REG_VECTOR_TMP));
    }
}

void backend_resize_float(struct masm *masm, const struct conversion *conversion)
{
    reg input = operand_in_reg(masm, conversion->from, conversion->input, VECTOR_SCRATCH);
    x86_vex(masm, scalar(X86_FLOAT_RESIZE, conversion->from), conversion->dst, input, operand_reg(input));
}

static reg temporary_beside(reg r)
{
    return r == RAX ? RDX : RAX;
}

struct hard_truncation {
    struct conversion conversion;
    reg input;
    label entry, done;
};

static void truncate_to_i64(struct masm *masm, enum machine_type from, reg dst, reg input)
{
    x86_vex(masm, scalar(X86_CVTTF2SI, from) | WIDE, dst, 0, operand_reg(input));
}

/* Finishes the 64-bit truncations that are in range though the instruction's result looked wrong. */
static void rescue_wide_truncation(struct masm *masm, const struct hard_truncation *path)
{
    const struct conversion *conversion = &path->conversion;
    enum machine_type from = conversion->from;
    struct operand input = operand_reg(path->input), dst = operand_reg(conversion->dst);
    if (conversion->is_signed) {
        masm_branch(masm, comparison_of(from, COND_EQ, input, float_constant(from, -0x1p63)), path->done);
        return;
    }
    x86_vex(masm, scalar(X86_FLOAT_SUB, from), REG_VECTOR_TMP, path->input, float_constant(from, 0x1p63));
    truncate_to_i64(masm, from, conversion->dst, REG_VECTOR_TMP);
    x86_alu(masm, ALU_XOR, MT_I64, dst, operand_imm(INT64_MIN));
    x86_branch(masm, CC_SIGN, path->done);
}

static void saturate(struct masm *masm, const struct hard_truncation *path)
{
    const struct conversion *conversion = &path->conversion;
    enum machine_type to = conversion->to;
    int64_t greatest = !conversion->is_signed ? -1 : is_wide(to) ? INT64_MAX : INT32_MAX;
    x86_compare_floats(masm, conversion->from, path->input, operand_imm(0));
    x86_move_immediate(masm, to, conversion->dst, 0);
    x86_branch(masm, CC_PARITY, path->done);
    x86_move_immediate(masm, to, conversion->dst, greatest);
    x86_branch(masm, CC_ABOVE, path->done);
    x86_move_immediate(masm, to, conversion->dst, ~greatest);
    masm_jump(masm, path->done);
}

static void emit_hard_truncation(struct masm *masm, void *context)
{
    const struct hard_truncation *path = context;
    const struct conversion *conversion = &path->conversion;
    masm_bind(masm, path->entry);
    if (is_wide(conversion->to))
        rescue_wide_truncation(masm, path);
    if (!conversion->if_nan.id) {
        saturate(masm, path);
        return;
    }
    x86_compare_floats(masm, conversion->from, path->input, operand_reg(path->input));
    x86_branch(masm, CC_PARITY, conversion->if_nan);
    masm_jump(masm, conversion->if_overflow);
}

/* The instruction gives the least i64 for whatever it cannot convert. */
void backend_truncate(struct masm *masm, const struct conversion *conversion)
{
    reg input = operand_in_reg(masm, conversion->from, conversion->input, VECTOR_SCRATCH), dst = conversion->dst;
    struct hard_truncation path = {*conversion, input, masm_label(masm), masm_label(masm)};
    truncate_to_i64(masm, conversion->from, dst, input);
    if (!is_wide(conversion->to)) {
        reg narrowed = temporary_beside(dst);
        backend_extend(masm, conversion->is_signed ? MT_S32_TO_I64 : MT_I32, narrowed, dst);
        masm_branch(masm, comparison_of(MT_I64, COND_NE, operand_reg(dst), operand_reg(narrowed)), path.entry);
        masm_move(masm, MT_I32, dst, operand_reg(narrowed));
    } else if (conversion->is_signed) {
        x86_alu(masm, ALU_CMP, MT_I64, operand_reg(dst), operand_imm(1));
        x86_branch(masm, CC_OVERFLOW, path.entry);
    } else {
        masm_branch(masm, comparison_of(MT_I64, COND_LT_S, operand_reg(dst), operand_imm(0)), path.entry);
    }
    masm_bind(masm, path.done);
    masm_defer(masm, emit_hard_truncation, &path, sizeof path);
}

/* The instruction keeps the upper lanes of a register, and would wait for whatever last wrote them. */
static void convert_signed(struct masm *masm, enum machine_type to, enum machine_type from, reg dst, struct operand a)
{
    masm_move(masm, to, dst, operand_imm(0));
    x86_vex(masm, sized(scalar(X86_CVTSI2F, to), from), dst, dst, a);
}

void backend_integer_to_float(struct masm *masm, const struct conversion *conversion)
{
    enum machine_type to = conversion->to;
    reg dst = conversion->dst;
    if (conversion->is_signed) {
        convert_signed(masm, to, conversion->from, dst, conversion->input);
        return;
    }
    struct operand input = operand_reg(operand_in_reg(masm, conversion->from, conversion->input, RAX));
    convert_signed(masm, to, MT_I64, dst, input);
    if (!is_wide(conversion->from))
        return;
    /* With the top bit set, convert half and double it. The lowest bit is kept, since it can decide the rounding. */
    label done = masm_label(masm);
    masm_branch(masm, comparison_of(MT_I64, COND_GE_S, input, operand_imm(0)), done);
    masm_binary(masm, MOP_I64_AND, RDX, input, operand_imm(1));
    masm_binary(masm, MOP_I64_SHR_U, RAX, input, operand_imm(1));
    masm_binary(masm, MOP_I64_OR, RAX, operand_reg(RAX), operand_reg(RDX));
    convert_signed(masm, to, MT_I64, dst, operand_reg(RAX));
    x86_vex(masm, scalar(X86_FLOAT_ADD, to), dst, dst, operand_reg(dst));
    masm_bind(masm, done);
}
