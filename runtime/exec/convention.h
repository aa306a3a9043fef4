/* How managed code passes values.
 *
 * Arguments take the managed registers of their class in order. When those run out, the value at position n of the
 * signature goes to thread->transfer[n], which the callee reads before its first safepoint or call. Results come back
 * the same way. No register survives a call but THREAD and INSTANCE. */
#pragma once

#include "arch/operand.h"
#include "runtime/exec/thread.h"
#include "runtime/wasm/types.h"

/* Steps through a list of parameters, or of results. Zeroed, it is at the start. */
struct convention {
    uint32_t position;
    uint8_t general, vector;
};

static inline struct address transfer_slot(uint32_t position)
{
    return address_at(REG_THREAD, (int32_t)(offsetof(struct thread, transfer) + position * sizeof(union slot)));
}

/* Where the next value goes: a register, or a transfer slot. */
static inline struct operand convention_next(struct convention *convention, enum machine_type type)
{
    uint32_t position = convention->position++;
    if (machine_type_is_vector_class(type)) {
        if (convention->vector < MANAGED_VECTOR_COUNT)
            return operand_reg(managed_vector_reg(convention->vector++));
    } else if (convention->general < MANAGED_GENERAL_COUNT) {
        return operand_reg(managed_general_reg(convention->general++));
    }
    return operand_mem(transfer_slot(position));
}

/* The registers in which these values travel as i32s or references. The sender clears their upper halves. */
static inline reg_set convention_i32_regs(const wasm_type *types, uint32_t count)
{
    struct convention convention = {0};
    reg_set regs = 0;
    for (uint32_t i = 0; i < count && convention.general < MANAGED_GENERAL_COUNT; i++) {
        struct operand place = convention_next(&convention, wasm_machine_type(types[i]));
        regs |= wasm_machine_type(types[i]) == MT_I32 ? REG_BIT(place.reg) : 0;
    }
    return regs;
}

/* Where a landing pad finds the exception. */
static inline reg exception_reg(void)
{
    return managed_general_reg(0);
}

/* Every register that may carry an argument or a result. */
static inline reg_set convention_regs(void)
{
    reg_set regs = REG_RANGE(managed_vector_reg(0), managed_vector_reg(MANAGED_VECTOR_COUNT - 1));
    for (unsigned i = 0; i < MANAGED_GENERAL_COUNT; i++)
        regs |= REG_BIT(managed_general_reg(i));
    return regs;
}
