#include "runtime/jit/lower/lower.h"

#include "runtime/heap/stamp.h"
#include "runtime/jit/lower/lower_bulk.h"
#include "runtime/jit/lower/lower_cast.h"
#include "runtime/jit/lower/lower_changes.h"

static bool is_access(const struct operation *operation)
{
    return operation->code >= DO_LOAD && operation->code <= DO_STORE_LANE;
}

bool lower_needs_frame(const struct module *module, const struct operation *operation)
{
    if (lower_logs_change(module, operation))
        return true;
    if (operation->code == DO_STORE)
        return (operation->flags & STORES_REFERENCE) && !(operation->flags & NEEDS_NO_BARRIER);
    return operation_effects(operation) & (EFFECT_SAFEPOINT | EFFECT_CALL);
}

bool lower_needs_register(const struct operation *operation, unsigned input, const uint64_t *constant)
{
    if (!is_access(operation))
        return operation->code == DO_BULK && lower_bulk_needs_register(operation, input);
    if (input >= operation_address_inputs(operation))
        return operation->code != DO_STORE;
    if (!constant)
        return true;
    /* A constant base is in static space. With the constant index, it has to fit an address's offset. */
    if (input == 0 && (operation->flags & HAS_BASE))
        return operation->code == DO_STORE || *constant >= HEAP_START;
    uint64_t room = INT32_MAX - (operation->flags & HAS_BASE ? HEAP_START : 0);
    return *constant > room || (*constant << operation->shift) + (uint64_t)operation->offset > room;
}

/* Loads and stores. */

/* Guard pages end a little over 8 GiB past a memory's base, and an offset is below 2 GiB. So whatever the optimiser has
 * believed, an access stays within them if its offset is not negative and its scaled index fits 32 bits. */
static void confine_to_guard_pages(struct emitter *emitter, const struct operation *access, struct address address)
{
    int32_t base_offset = access->flags & HAS_BASE ? 0 : (int32_t)emitter->module->memories[0].base_offset;
    if (address.offset < base_offset)
        arena_fail(emitter->arena, FAULT_INTERNAL, "an access lies below its memory");
    if (address.shift)
        masm_confine_index(emitter->masm, address.index, address.shift);
}

static struct address address_of(const struct operation *access, const struct operand *inputs)
{
    struct address address = address_at(REG_INSTANCE, access->offset);
    if (access->flags & HAS_BASE) {
        struct operand base = *inputs++;
        address.base = base.kind == OPERAND_REG ? base.reg : NO_REG;
        address.offset += base.kind == OPERAND_REG ? 0 : (int32_t)base.immediate;
    }
    if (!(access->flags & HAS_INDEX))
        return address;
    if (inputs->kind != OPERAND_REG)
        return address_plus(address, (int32_t)((uint32_t)inputs->immediate << access->shift));
    address.index = inputs->reg;
    address.shift = (uint8_t)access->shift;
    return address;
}

struct address lower_address(struct emitter *emitter, const struct operation *access, const struct operand *inputs)
{
    struct address address = address_of(access, inputs);
    if (access->flags & IS_MEMORY64)
        return address;
    if (access->alias == ALIAS_MEMORY)
        confine_to_guard_pages(emitter, access, address);
    if (address.index != NO_REG)
        masm_require_zero_extended(emitter->masm, REG_BIT(address.index));
    return address;
}

/* Addresses scale by 8 at most, and the elements of an array of v128 are larger. */
static struct address scaled_address_of(struct emitter *emitter, const struct operation *access,
                                        const struct operand *inputs)
{
    struct address address = lower_address(emitter, access, inputs);
    if (address.shift > 3) {
        masm_binary(emitter->masm, MOP_I64_SHL, REG_TMP0, operand_reg(address.index), operand_imm(address.shift));
        address.index = REG_TMP0;
        address.shift = 0;
    }
    return address;
}

static label store_reference(struct emitter *emitter, const struct operation *store, struct address slot,
                             struct operand value)
{
    enum barrier_access access = store->flags & IS_ELEMENT ? ACCESS_ELEMENT : ACCESS_FIELD;
    struct reference_store request = {
        .access = store->flags & NEEDS_NO_BARRIER ? ACCESS_UNINITIALIZED : access,
        .object = slot.base,
        .slot = slot,
        .value = value,
        .value_is_outside_heap = store->flags & NEVER_IN_HEAP,
    };
    if (request.access != ACCESS_UNINITIALIZED)
        emit_note(emitter, "store with pre and post barriers");
    return barrier_emit_store(emitter->masm, &emitter->barriers, &request);
}

static bool stores_what_is_there(const struct operation *store, struct operand value)
{
    return (store->flags & INITIALIZES) && value.kind == OPERAND_IMMEDIATE && value.immediate == 0;
}

/* An integer is copied sooner through a general register than through the macro assembler's own. */
static struct operand storable(struct masm *masm, enum machine_type type, struct operand value)
{
    if (value.kind != OPERAND_MEMORY || machine_type_is_vector_class(type))
        return value;
    masm_move(masm, type == MT_I64 ? MT_I64 : MT_I32, REG_TMP1, value);
    return operand_reg(REG_TMP1);
}

static void lower_access(struct emitter *emitter, const struct operation *access, reg dst, const struct operand *inputs)
{
    struct masm *masm = emitter->masm;
    const struct operand *value = &inputs[operation_address_inputs(access)];
    if (access->code == DO_STORE && stores_what_is_there(access, *value))
        return;
    if (lower_logs_change(emitter->module, access))
        lower_change_barrier(emitter, access, lower_address(emitter, access, inputs));
    struct address address = scaled_address_of(emitter, access, inputs);
    label site = {0};
    if (access->code == DO_LOAD)
        masm_load(masm, access->type, dst, address);
    else if (access->code == DO_LOAD_LANE)
        masm_load_lane(masm, machine_type_size(access->type), dst, value->reg, access->lane, address);
    else if (access->code == DO_STORE_LANE)
        masm_store_lane(masm, machine_type_size(access->type), address, value->reg, access->lane);
    else if (access->flags & STORES_REFERENCE)
        site = store_reference(emitter, access, address, *value);
    else
        masm_store(masm, access->type, address, storable(masm, access->type, *value));
    if (access->flags & MAY_TRAP)
        emit_trap_site(emitter, site.id ? site : masm_fault_site(masm), access->trap);
}

/* Allocation. The buffer is zeroed already. */

static void take_from_buffer(struct masm *masm, reg end, label no_room)
{
    struct operand limit = operand_mem(thread_field(THREAD_TLAB_LIMIT));
    masm_branch(masm, comparison_of(MT_I64, COND_GT_U, operand_reg(end), limit), no_room);
    masm_store(masm, MT_I64, thread_field(THREAD_TLAB_TOP), operand_reg(end));
    /* The next buffer most often follows this one, and is then in the cache by the time that it is zeroed. */
    masm_prefetch_for_write(masm, address_at(end, LARGEST_BUFFER_SIZE));
}

static void lower_new_struct(struct emitter *emitter, const struct operation *operation, reg dst)
{
    struct masm *masm = emitter->masm;
    uint32_t size = operation->size + operation->spare;
    label refill = emit_refill_path(emitter, operand_imm(size), masm_here(masm));
    masm_load(masm, MT_I64, dst, thread_field(THREAD_TLAB_TOP));
    masm_lea(masm, MT_I64, REG_TMP0, address_at(dst, (int32_t)size));
    take_from_buffer(masm, REG_TMP0, refill);
    masm_assume_low_address(masm, dst);
    masm_store(masm, MT_I32, address_at(dst, 0), operand_imm(operation->shape));
}

/* Sizes are reckoned in 64 bits, so an array that is too long for the heap is also too long for the buffer. */
static struct operand emit_array_size(struct masm *masm, const struct shape *shape, struct operand length)
{
    if (length.kind == OPERAND_IMMEDIATE)
        return operand_imm((int64_t)array_size(shape, (uint32_t)length.immediate));
    struct operand size = operand_reg(REG_TMP1);
    masm_move(masm, MT_I32, REG_TMP1, length);
    masm_binary(masm, MOP_I64_SHL, REG_TMP1, size, operand_imm(shape->element_shift));
    uint32_t fixed = ARRAY_DATA_OFFSET;
    if (shape->stamp_offset) {
        masm_binary(masm, MOP_I64_SHR_U, REG_TMP0, size, operand_imm(CHUNK_SHIFT));
        masm_binary(masm, MOP_I64_ADD, REG_TMP1, size, operand_reg(REG_TMP0));
        fixed += STAMP_SIZE + chunk_count(0);
    }
    masm_binary(masm, MOP_I64_ADD, REG_TMP1, size, operand_imm(fixed + OBJECT_ALIGNMENT - 1));
    masm_binary(masm, MOP_I64_AND, REG_TMP1, size, operand_imm(-OBJECT_ALIGNMENT));
    return size;
}

void lower_take_array(struct emitter *emitter, struct operand shape, struct operand length, unsigned shift,
                      label no_room)
{
    struct masm *masm = emitter->masm;
    struct shape model = {.element_shift = shift, .stamp_offset = emitter->module->is_durable ? ARRAY_DATA_OFFSET : 0};
    struct operand size = emit_array_size(masm, &model, length);
    masm_load(masm, MT_I64, REG_TMP0, thread_field(THREAD_TLAB_TOP));
    masm_binary(masm, MOP_I64_ADD, REG_TMP1, operand_reg(REG_TMP0), size);
    take_from_buffer(masm, REG_TMP1, no_room);
    masm_store(masm, MT_I32, address_at(REG_TMP0, 0), shape);
    masm_store(masm, MT_I32, address_at(REG_TMP0, ARRAY_LENGTH_OFFSET), length);
}

static void lower_new_array(struct emitter *emitter, const struct operation *operation, reg dst, struct operand length)
{
    struct operand shape = operand_imm(operation->shape);
    struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS] = {{MT_I32, shape}, {MT_I32, length}};
    label done = masm_label(emitter->masm);
    lower_take_array(emitter, shape, length, operation->shift,
                     emit_builtin_path(emitter, BUILTIN_ARRAY_NEW, arguments, done));
    masm_bind(emitter->masm, done);
    masm_move(emitter->masm, MT_I32, dst, operand_reg(REG_TMP0));
}

/* The rest. */

static void lower_machine(struct emitter *emitter, const struct operation *operation, reg dst,
                          const struct operand *inputs, unsigned count)
{
    static const enum trap traps[MACHINE_TRAP_COUNT] = {
        [MACHINE_TRAP_ZERO] = TRAP_DIVIDE_BY_ZERO,
        [MACHINE_TRAP_OVERFLOW] = TRAP_INTEGER_OVERFLOW,
        [MACHINE_TRAP_NAN] = TRAP_INVALID_CONVERSION,
    };
    struct machine_instruction instruction = {
        .op = operation->machine_op, .dst = dst, .lane = operation->lane, .shuffle = operation->bytes};
    memcpy(instruction.inputs, inputs, count * sizeof *inputs);
    unsigned possible = machine_ops[instruction.op].flags & MOP_TRAPS ? machine_instruction_traps(&instruction) : 0;
    for (unsigned trap = 0; trap < MACHINE_TRAP_COUNT; trap++) {
        if (possible >> trap & 1)
            instruction.traps[trap] = emit_trap_label(emitter, traps[trap]);
    }
    masm_op(emitter->masm, &instruction);
}

static void lower_builtin(struct emitter *emitter, const struct operation *operation, reg dst,
                          const struct operand *inputs, unsigned count)
{
    struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS];
    for (unsigned i = 0; i < count; i++)
        arguments[i] = (struct builtin_argument){operation->bytes[i], inputs[i]};
    emit_builtin(emitter, operation->builtin, arguments, CLOBBER_REGISTERS);
    if (dst != NO_REG)
        masm_move(emitter->masm, wasm_machine_type(operation->result), dst, operand_reg(REG_TMP0));
}

static struct comparison comparison_in(const struct operation *operation, const struct operand *inputs)
{
    return comparison_of(operation->type, operation->condition, inputs[0], inputs[1]);
}

void lower_branch(struct emitter *emitter, const struct operation *test, const struct operand *inputs, bool outcome,
                  label target)
{
    if (test->code == DO_TEST_TYPE) {
        lower_type_branch(emitter, test, inputs[0], outcome, target);
        return;
    }
    struct comparison comparison = comparison_in(test, inputs);
    masm_branch(emitter->masm, outcome ? comparison : comparison_negate(comparison), target);
}

void lower_operation(struct emitter *emitter, const struct operation *operation, reg dst, const struct operand *inputs,
                     unsigned count)
{
    struct masm *masm = emitter->masm;
    switch (operation->code) {
    case DO_MACHINE: lower_machine(emitter, operation, dst, inputs, count); break;
    case DO_COMPARE: masm_set(masm, dst, comparison_in(operation, inputs)); break;
    case DO_SELECT:
        masm_select(masm, wasm_machine_type(operation->result), dst, comparison_in(operation, inputs), inputs[2],
                    inputs[3]);
        break;
    case DO_CHECK: lower_branch(emitter, operation, inputs, false, emit_trap_label(emitter, operation->trap)); break;
    case DO_TEST_TYPE: lower_type_test(emitter, operation, dst, inputs[0]); break;
    case DO_CHECK_TYPE: lower_type_check(emitter, operation, inputs[0]); break;
    case DO_NEW_STRUCT: lower_new_struct(emitter, operation, dst); break;
    case DO_NEW_ARRAY: lower_new_array(emitter, operation, dst, inputs[0]); break;
    case DO_BULK: lower_bulk(emitter, operation, dst, inputs, count); break;
    case DO_BUILTIN: lower_builtin(emitter, operation, dst, inputs, count); break;
    default: lower_access(emitter, operation, dst, inputs); break;
    }
}
