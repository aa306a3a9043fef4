/* A bridge stub's frame holds C's stack arguments and, above them, a struct bridge_call. Arguments and results pass
 * through that struct, where bridge_enter and bridge_leave can turn references into handles and back. */
#include "runtime/exec/convention.h"
#include "runtime/exec/module.h"
#include "runtime/jit/stubs.h"
#include "runtime/jit/vm_config.h"
#include "runtime/native/bridge_call.h"
#include "runtime/wasm/module.h"

struct bridge {
    struct masm *masm;
    const struct wasm_signature *signature;
    uint32_t call_offset;
    label unwind;
};

/* Steps through C's parameters. */
struct c_convention {
    uint32_t general, vector, stack_size;
};

static struct operand c_convention_next(struct c_convention *convention, enum machine_type type)
{
    if (machine_type_is_vector_class(type)) {
        if (convention->vector < C_VECTOR_ARGUMENT_COUNT)
            return operand_reg(c_vector_argument(convention->vector++));
    } else if (convention->general < C_GENERAL_ARGUMENT_COUNT) {
        return operand_reg(c_general_argument(convention->general++));
    }
    convention->stack_size += sizeof(uint64_t);
    return operand_mem(address_at(REG_SP, (int32_t)(convention->stack_size - sizeof(uint64_t))));
}

/* A reference and a v128 are pointers. */
static enum machine_type c_type(wasm_type type)
{
    return wasm_is_ref(type) || type == WASM_V128 ? MT_I64 : wasm_machine_type(type);
}

static bool fills_results(const struct wasm_signature *signature)
{
    return signature->result_count > 1 || (signature->result_count == 1 && signature->results[0] == WASM_V128);
}

static bool has_reference(const wasm_type *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (wasm_is_ref(types[i]))
            return true;
    }
    return false;
}

/* Such a function needs nothing of bridge_enter and bridge_leave. */
static bool is_plain_leaf(const struct host_function *host, const struct wasm_signature *signature)
{
    return host->flags == HOST_LEAF && !fills_results(signature) &&
           !has_reference(signature->parameters, signature->parameter_count) &&
           !has_reference(signature->results, signature->result_count);
}

static struct address value_at(const struct bridge *bridge, uint32_t position)
{
    size_t offset = bridge->call_offset + offsetof(struct bridge_call, values) + position * sizeof(union host_value);
    return address_at(REG_SP, (int32_t)offset);
}

static void move_to(struct masm *masm, enum machine_type type, struct operand to, struct operand from)
{
    if (to.kind == OPERAND_REG)
        masm_move(masm, type, to.reg, from);
    else
        masm_store(masm, type, to.address, from);
}

static void pass_address(struct masm *masm, struct operand to, struct address address)
{
    masm_lea(masm, MT_I64, REG_TMP0, address);
    move_to(masm, MT_I64, to, operand_reg(REG_TMP0));
}

static void save_arguments(const struct bridge *bridge)
{
    struct convention convention = {0};
    for (uint32_t i = 0; i < bridge->signature->parameter_count; i++) {
        enum machine_type type = wasm_machine_type(bridge->signature->parameters[i]);
        masm_store(bridge->masm, type, value_at(bridge, i), convention_next(&convention, type));
    }
}

static void call_helper(const struct bridge *bridge, void (*helper)(struct thread *thread, struct bridge_call *call))
{
    masm_move(bridge->masm, MT_I64, c_general_argument(0), operand_reg(REG_THREAD));
    masm_lea(bridge->masm, MT_I64, c_general_argument(1), address_at(REG_SP, (int32_t)bridge->call_offset));
    masm_call(bridge->masm, operand_imm((int64_t)(uintptr_t)helper));
}

static void unwind_if_pending(const struct bridge *bridge)
{
    struct operand pending = operand_mem(thread_field(THREAD_PENDING));
    masm_branch(bridge->masm, comparison_of(MT_I32, COND_NE, pending, operand_imm(PENDING_NONE)), bridge->unwind);
}

static void call_host(const struct bridge *bridge, const struct host_function *host)
{
    struct masm *masm = bridge->masm;
    const struct wasm_signature *signature = bridge->signature;
    struct address results = value_at(bridge, signature->parameter_count);
    struct c_convention convention = {0};

    move_to(masm, MT_I64, c_convention_next(&convention, MT_I64), operand_reg(REG_THREAD));
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        enum machine_type type = c_type(signature->parameters[i]);
        struct operand place = c_convention_next(&convention, type);
        if (signature->parameters[i] == WASM_V128)
            pass_address(masm, place, value_at(bridge, i));
        else
            move_to(masm, type, place, operand_mem(value_at(bridge, i)));
    }
    if (fills_results(signature))
        pass_address(masm, c_convention_next(&convention, MT_I64), results);

    masm_call(masm, operand_imm((int64_t)(uintptr_t)host->address));

    if (signature->result_count == 1 && !fills_results(signature)) {
        enum machine_type type = c_type(signature->results[0]);
        masm_store(masm, type, results,
                   operand_reg(machine_type_is_vector_class(type) ? C_VECTOR_RESULT : C_GENERAL_RESULT));
    }
}

static void call_spilled(const struct bridge *bridge, const struct host_function *host)
{
    struct masm *masm = bridge->masm;
    masm_move(masm, MT_I64, c_general_argument(0), operand_reg(REG_THREAD));
    masm_move(masm, MT_I64, c_general_argument(1), operand_imm((int64_t)(uintptr_t)host->closure));
    masm_lea(masm, MT_I64, c_general_argument(2), value_at(bridge, 0));
    masm_call(masm, operand_imm((int64_t)(uintptr_t)host->address));
}

static void load_results(const struct bridge *bridge)
{
    const struct wasm_signature *signature = bridge->signature;
    struct convention convention = {0};
    for (uint32_t i = 0; i < signature->result_count; i++) {
        enum machine_type type = wasm_machine_type(signature->results[i]);
        struct address result = value_at(bridge, signature->parameter_count + i);
        move_to(bridge->masm, type, convention_next(&convention, type), operand_mem(result));
    }
}

void bridge_generate(struct masm *masm, const struct function *import, const struct stubs *stubs)
{
    const struct wasm_signature *signature = wasm_function_signature(import->module->wasm, import->index);
    /* Room for every parameter on the stack, which is more than C will want. */
    uint32_t call_offset = (uint32_t)align_up(signature->parameter_count * sizeof(uint64_t), STACK_ALIGNMENT);
    struct bridge bridge = {masm, signature, call_offset, masm_label(masm)};
    uint32_t slots_size = (uint32_t)value_at(&bridge, signature->parameter_count + signature->result_count).offset;
    bool is_spilled = import->host->flags == HOST_SPILLED;
    bool needs_helpers = !is_spilled && !is_plain_leaf(import->host, signature);

    stub_open_exit_frame(masm, EXIT_BRIDGE, slots_size, call_offset);
    save_arguments(&bridge);
    if (needs_helpers) {
        call_helper(&bridge, bridge_enter);
        unwind_if_pending(&bridge);
    }
    (is_spilled ? call_spilled : call_host)(&bridge, import->host);
    if (needs_helpers)
        call_helper(&bridge, bridge_leave);
    unwind_if_pending(&bridge);
    load_results(&bridge);
    masm_leave_frame(masm, slots_size);
    masm_return(masm);

    masm_bind(masm, bridge.unwind);
    masm_jump_near(masm, stubs->entries[STUB_UNWIND]);
}
