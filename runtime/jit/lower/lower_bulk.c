/* The quick way takes a short range that is in bounds, and hands it to a stub. Everything else, traps included, is left
 * to the builtin, so the quick way changes nothing until it has passed all of its tests. */
#include "runtime/jit/lower/lower_bulk.h"
#include "runtime/heap/stamp.h"
#include "runtime/jit/lower/lower_changes.h"

enum { LONGEST_QUICK_RANGE = 512 }; /* Bytes. */

/* Elements of an array or, if `array` is NO_REG, bytes of memory 0. */
struct range {
    reg array;
    struct operand at;
};

struct bulk {
    bool is_copy;
    unsigned shift;
    struct range to, from;
    struct builtin_argument value;
    struct operand count;
    label slow, done;
};

bool lower_bulk_needs_register(const struct operation *bulk, unsigned input)
{
    bool is_copy = bulk->builtin == BUILTIN_ARRAY_COPY;
    if (!is_copy && bulk->builtin != BUILTIN_ARRAY_FILL && bulk->builtin != BUILTIN_ARRAY_FILL_REF)
        return false;
    /* The arrays, and for the barriers the first index. */
    return input == 0 || (input == 1 && (bulk->flags & STORES_REFERENCE)) || (input == 2 && is_copy);
}

static struct bulk read_inputs(const struct operation *operation, const struct builtin_argument *arguments)
{
    struct bulk bulk = {.shift = operation->shift};
    bool in_memory = operation->builtin == BUILTIN_MEMORY_COPY || operation->builtin == BUILTIN_MEMORY_FILL;
    bulk.is_copy = operation->builtin == BUILTIN_MEMORY_COPY || operation->builtin == BUILTIN_ARRAY_COPY;
    if (operation->result) {
        bulk.count = arguments[1].value;
        bulk.value = arguments[2];
        return bulk;
    }
    bulk.to.array = in_memory ? NO_REG : (arguments++)->value.reg;
    bulk.to.at = (arguments++)->value;
    if (bulk.is_copy) {
        bulk.from.array = in_memory ? NO_REG : (arguments++)->value.reg;
        bulk.from.at = (arguments++)->value;
    } else {
        bulk.value = *arguments++;
    }
    bulk.count = arguments->value;
    return bulk;
}

static void check_bounds(struct emitter *emitter, const struct bulk *bulk, struct range range)
{
    struct masm *masm = emitter->masm;
    struct operand end = operand_reg(REG_TMP0), limit = operand_reg(REG_TMP1);
    masm_move(masm, MT_I32, REG_TMP0, range.at);
    masm_move(masm, MT_I32, REG_TMP1, bulk->count);
    masm_binary(masm, MOP_I64_ADD, REG_TMP0, end, operand_reg(REG_TMP1));
    if (range.array == NO_REG) {
        limit = operand_mem(address_at(REG_INSTANCE, (int32_t)emitter->module->memories[0].offset + MEMORY_SIZE));
    } else {
        masm_load(masm, MT_I32, REG_TMP1, address_at(range.array, ARRAY_LENGTH_OFFSET));
        emit_trap_site(emitter, masm_fault_site(masm), TRAP_NULL_ARRAY);
    }
    masm_branch(masm, comparison_of(MT_I64, COND_GT_U, end, limit), bulk->slow);
}

static struct address address_of(const struct emitter *emitter, const struct bulk *bulk, reg array, reg index)
{
    if (array == NO_REG)
        return address_indexed(REG_INSTANCE, index, 0, (int32_t)emitter->module->memories[0].base_offset);
    return address_indexed(array, index, bulk->shift, ARRAY_DATA_OFFSET);
}

static void load_address(struct emitter *emitter, const struct bulk *bulk, reg dst, struct range range)
{
    masm_move(emitter->masm, MT_I32, dst, range.at);
    masm_lea(emitter->masm, MT_I64, dst, address_of(emitter, bulk, range.array, dst));
}

static void load_size(struct masm *masm, const struct bulk *bulk)
{
    masm_binary(masm, MOP_I32_SHL, REG_TMP1, bulk->count, operand_imm(bulk->shift));
}

/* A range of a known, small size is written by two accesses of this type, one at each end. Otherwise MT_NONE. */
static enum machine_type end_type(const struct bulk *bulk, enum stub stub, int32_t *last)
{
    if (bulk->count.kind != OPERAND_IMMEDIATE || (stub != STUB_COPY && stub != STUB_FILL))
        return MT_NONE;
    uint64_t size = (uint64_t)(uint32_t)bulk->count.immediate << bulk->shift;
    if (size < 4 || size > 32)
        return MT_NONE;
    enum machine_type type = size >= 16 ? MT_V128 : size >= 8 ? MT_F64 : MT_F32;
    *last = (int32_t)(size - machine_type_size(type));
    return type;
}

/* From the address in REG_TMP0, which it keeps. */
static void fill_from(struct emitter *emitter, const struct bulk *bulk, enum stub stub)
{
    static const enum machine_type splats[] = {MT_V128_8_SPLAT, MT_V128_16_SPLAT, MT_V128_32_SPLAT, MT_V128_64_SPLAT};
    masm_store(emitter->masm, bulk->value.type, transfer_slot(0), bulk->value.value);
    masm_load(emitter->masm, splats[bulk->shift], REG_VECTOR_TMP, transfer_slot(0));
    int32_t last;
    enum machine_type type = end_type(bulk, stub, &last);
    if (type) {
        masm_store(emitter->masm, type, address_at(REG_TMP0, 0), operand_reg(REG_VECTOR_TMP));
        masm_store(emitter->masm, type, address_at(REG_TMP0, last), operand_reg(REG_VECTOR_TMP));
        return;
    }
    load_size(emitter->masm, bulk);
    masm_call_near(emitter->masm, emitter->stubs->entries[stub]);
}

/* To the address in REG_TMP0. */
static void copy_to(struct emitter *emitter, const struct bulk *bulk, enum stub stub)
{
    struct masm *masm = emitter->masm;
    int32_t last;
    enum machine_type type = end_type(bulk, stub, &last);
    if (type) {
        load_address(emitter, bulk, REG_TMP1, bulk->from);
        masm_load(masm, type, REG_VECTOR_TMP, address_at(REG_TMP1, last));
        masm_store(masm, type, address_at(REG_TMP0, 0), operand_mem(address_at(REG_TMP1, 0)));
        masm_store(masm, type, address_at(REG_TMP0, last), operand_reg(REG_VECTOR_TMP));
        return;
    }
    load_size(masm, bulk);
    masm_store(masm, MT_I32, transfer_slot(0), operand_reg(REG_TMP1));
    load_address(emitter, bulk, REG_TMP1, bulk->from);
    masm_call_near(masm, emitter->stubs->entries[stub]);
}

static void write_range(struct emitter *emitter, const struct bulk *bulk, enum stub copy, enum stub fill)
{
    load_address(emitter, bulk, REG_TMP0, bulk->to);
    if (bulk->is_copy)
        copy_to(emitter, bulk, copy);
    else
        fill_from(emitter, bulk, fill);
}

static void write_with_barriers(struct emitter *emitter, void *context)
{
    const struct bulk *bulk = context;
    struct reference_range range = {bulk->to.array, address_of(emitter, bulk, bulk->to.array, bulk->to.at.reg),
                                    bulk->count};
    masm_branch(emitter->masm, comparison_of(MT_I32, COND_EQ, bulk->count, operand_imm(0)), bulk->done);
    emit_note(emitter, "stores with array barriers");
    barrier_emit_array_pre(emitter->masm, &emitter->barriers, &range);
    write_range(emitter, bulk, STUB_COPY_REFERENCES, STUB_FILL_REFERENCES);
    barrier_emit_array_post(emitter->masm, &emitter->barriers, &range);
    masm_jump(emitter->masm, bulk->done);
}

/* Logging a change is left to the builtin. */
static void check_unwatched(struct masm *masm, const struct bulk *bulk)
{
    static_assert((int)LONGEST_QUICK_RANGE <= CHUNK_SIZE, "a range has no chunk between those of its ends");
    masm_move(masm, MT_I32, REG_TMP1, bulk->to.at);
    lower_branch_if_watched(masm, bulk->to.array, bulk->shift, bulk->slow);
    masm_binary(masm, MOP_I32_ADD, REG_TMP1, bulk->to.at, bulk->count);
    lower_branch_if_watched(masm, bulk->to.array, bulk->shift, bulk->slow);
}

static void overwrite(struct emitter *emitter, const struct bulk *bulk, bool are_references)
{
    check_bounds(emitter, bulk, bulk->to);
    if (bulk->is_copy)
        check_bounds(emitter, bulk, bulk->from);
    if (emitter->module->is_durable && bulk->to.array != NO_REG)
        check_unwatched(emitter->masm, bulk);
    if (are_references)
        barrier_emit_jump_if_needed(emitter->masm, &emitter->barriers, bulk->to.array,
                                    emit_deferred(emitter, write_with_barriers, bulk, sizeof *bulk));
    write_range(emitter, bulk, STUB_COPY, STUB_FILL);
}

static void make_filled(struct emitter *emitter, const struct bulk *bulk, struct operand shape)
{
    struct operand array = operand_reg(REG_TMP0), header_size = operand_imm(ARRAY_DATA_OFFSET);
    lower_take_array(emitter, shape, bulk->count, bulk->shift, bulk->slow);
    masm_binary(emitter->masm, MOP_I32_ADD, REG_TMP0, array, header_size);
    fill_from(emitter, bulk, STUB_FILL);
    masm_binary(emitter->masm, MOP_I32_SUB, REG_TMP0, array, header_size);
}

void lower_bulk(struct emitter *emitter, const struct operation *operation, reg dst, const struct operand *inputs,
                unsigned count)
{
    struct masm *masm = emitter->masm;
    struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS] = {0};
    for (unsigned i = 0; i < count; i++)
        arguments[i] = (struct builtin_argument){operation->bytes[i], inputs[i]};
    struct bulk bulk = read_inputs(operation, arguments);
    bulk.done = masm_label(masm);
    bulk.slow = emit_builtin_path(emitter, operation->builtin, arguments, bulk.done);
    struct operand most = operand_imm(LONGEST_QUICK_RANGE >> bulk.shift);
    masm_branch(masm, comparison_of(MT_I32, COND_GT_U, bulk.count, most), bulk.slow);
    if (operation->result)
        make_filled(emitter, &bulk, inputs[0]);
    else
        overwrite(emitter, &bulk, operation->flags & STORES_REFERENCE);
    masm_bind(masm, bulk.done);
    if (dst != NO_REG)
        masm_move(masm, MT_I32, dst, operand_reg(REG_TMP0));
}
