/* A type test sorts out null and i31 first, then looks at the object's shape, in constant time. */
#include "runtime/jit/lower/lower_cast.h"

struct cast {
    struct emitter *emitter;
    const struct operation *test;
    reg reference;
    label yes, no;
    bool null_faults; /* Null is not tested for: reading its header is the trap. */
};

static struct comparison compare_i32(enum condition condition, struct operand a, uint32_t b)
{
    return comparison_of(MT_I32, condition, a, operand_imm(b));
}

static struct comparison is_i31(reg reference)
{
    return compare_i32(COND_TEST_NONZERO, operand_reg(reference), 1);
}

static struct comparison is_null(reg reference)
{
    return compare_i32(COND_EQ, operand_reg(reference), 0);
}

static void note_header_read(const struct cast *cast)
{
    if (cast->null_faults)
        emit_trap_site(cast->emitter, masm_fault_site(cast->emitter->masm), cast->test->trap);
}

static void load_shape(const struct cast *cast)
{
    masm_load(cast->emitter->masm, MT_I32, REG_TMP1, address_at(cast->reference, 0));
    note_header_read(cast);
}

static struct comparison test_kind(const struct cast *cast, enum condition condition, enum shape_kind kind)
{
    load_shape(cast);
    return comparison_of(MT_U8, condition, operand_mem(address_at(REG_TMP1, SHAPE_KIND)), operand_imm(kind));
}

static struct comparison test_range(const struct cast *cast)
{
    const struct operation *test = cast->test;
    if (test->span == SHAPE_SIZE && !cast->null_faults)
        return compare_i32(COND_EQ, operand_mem(address_at(cast->reference, 0)), test->first_shape);
    load_shape(cast);
    if (test->span == SHAPE_SIZE)
        return compare_i32(COND_EQ, operand_reg(REG_TMP1), test->first_shape);
    masm_binary(cast->emitter->masm, MOP_I32_SUB, REG_TMP1, operand_reg(REG_TMP1), operand_imm(test->first_shape));
    return compare_i32(COND_LT_U, operand_reg(REG_TMP1), test->span);
}

static bool looks_at_shape(const struct operation *test)
{
    uint32_t heap = wasm_heap_type(test->target);
    return test->span || heap == WASM_HEAP_EQ || heap == WASM_HEAP_STRUCT || heap == WASM_HEAP_ARRAY;
}

/* Jumps to `yes` or `no` in the cases that are settled early, and gives the comparison that settles the rest. */
static struct comparison emit_cast(const struct cast *cast)
{
    struct masm *masm = cast->emitter->masm;
    const struct operation *test = cast->test;
    uint32_t heap = wasm_heap_type(test->target);
    bool null_passes = wasm_is_nullable(test->target);

    if (!(test->flags & NEVER_NULL) && !cast->null_faults && (null_passes || looks_at_shape(test)))
        masm_branch(masm, is_null(cast->reference), null_passes ? cast->yes : cast->no);
    if (!looks_at_shape(test)) {
        if (heap == WASM_HEAP_I31)
            return is_i31(cast->reference);
        if (wasm_heap_is_empty(heap))
            return compare_i32(COND_LT_U, operand_reg(cast->reference), 0);
        return comparison_negate(is_null(cast->reference));
    }
    if (!(test->flags & NEVER_I31))
        masm_branch(masm, is_i31(cast->reference), heap == WASM_HEAP_EQ ? cast->yes : cast->no);
    if (test->span)
        return test_range(cast);
    static_assert(SHAPE_STRUCT == 0 && SHAPE_ARRAY == 1, "these two kinds are tested as a range");
    switch (heap) {
    case WASM_HEAP_EQ: return test_kind(cast, COND_LE_U, SHAPE_ARRAY);
    case WASM_HEAP_STRUCT: return test_kind(cast, COND_EQ, SHAPE_STRUCT);
    case WASM_HEAP_ARRAY: return test_kind(cast, COND_EQ, SHAPE_ARRAY);
    default: UNREACHABLE();
    }
}

static struct cast cast_of(struct emitter *emitter, const struct operation *test, struct operand reference)
{
    if (reference.kind == OPERAND_REG)
        return (struct cast){.emitter = emitter, .test = test, .reference = reference.reg};
    masm_move(emitter->masm, MT_I32, REG_TMP0, reference);
    return (struct cast){.emitter = emitter, .test = test, .reference = REG_TMP0};
}

static void jump_on_outcome(struct cast *cast, bool outcome, label target)
{
    struct masm *masm = cast->emitter->masm;
    label next = masm_label(masm);
    cast->yes = outcome ? target : next;
    cast->no = outcome ? next : target;
    struct comparison passes = emit_cast(cast);
    masm_branch(masm, outcome ? passes : comparison_negate(passes), target);
    masm_bind(masm, next);
}

void lower_type_branch(struct emitter *emitter, const struct operation *test, struct operand reference, bool outcome,
                       label target)
{
    struct cast cast = cast_of(emitter, test, reference);
    jump_on_outcome(&cast, outcome, target);
}

void lower_type_check(struct emitter *emitter, const struct operation *check, struct operand reference)
{
    struct cast cast = cast_of(emitter, check, reference);
    cast.null_faults = !(check->flags & NEVER_NULL) && !wasm_is_nullable(check->target) && looks_at_shape(check);
    jump_on_outcome(&cast, false, emit_trap_label(emitter, check->trap));
}

static void emit_settled_outcome(struct masm *masm, label settled, reg dst, bool outcome, label done)
{
    if (!masm_label_is_used(masm, settled))
        return;
    masm_jump(masm, done);
    masm_bind(masm, settled);
    masm_move(masm, MT_I32, dst, operand_imm(outcome));
}

void lower_type_test(struct emitter *emitter, const struct operation *test, reg dst, struct operand reference)
{
    struct masm *masm = emitter->masm;
    struct cast cast = cast_of(emitter, test, reference);
    label done = masm_label(masm);
    cast.yes = masm_label(masm);
    cast.no = masm_label(masm);
    masm_set(masm, dst, emit_cast(&cast));
    emit_settled_outcome(masm, cast.yes, dst, true, done);
    emit_settled_outcome(masm, cast.no, dst, false, done);
    masm_bind(masm, done);
}
