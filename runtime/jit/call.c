/* Calls managed code from C. */
#include "runtime/exec/convention.h"
#include "runtime/exec/instance.h"
#include "runtime/jit/state.h"
#include "runtime/wasm/module.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum direction { TO_REGISTERS, FROM_REGISTERS };

/* Copies the values that travel in registers between their transfer slots and a table of saved registers. */
static void marshal(struct thread *thread, uint8_t *registers, const wasm_type *types, uint32_t count,
                    enum direction direction)
{
    struct convention convention = {0};
    for (uint32_t i = 0; i < count; i++) {
        enum machine_type type = wasm_machine_type(types[i]);
        struct operand place = convention_next(&convention, type);
        if (place.kind != OPERAND_REG)
            continue;
        union slot *slot = &thread->transfer[i];
        uint8_t *saved = registers + saved_reg_offset(place.reg);
        if (direction == TO_REGISTERS && type == MT_I32)
            slot->i64 = slot->i32;
        void *to = direction == TO_REGISTERS ? saved : slot->v128,
             *from = direction == TO_REGISTERS ? slot->v128 : saved;
        if (reg_is_vector(place.reg))
            memcpy(to, from, sizeof slot->v128);
        else
            memcpy(to, from, sizeof slot->i64);
    }
}

#ifdef __SANITIZE_ADDRESS__
/* The sanitizer must know which stack is in use, to clean up after a compiler that fails by longjmp. */
static bool run(enter_stub *enter, struct thread *thread, struct instance *instance, gc_ref callee, void *registers)
{
    if (thread->last_frame || !thread->stack_top)
        return enter(thread, instance, ref_bits(callee), registers);
    void *fake_stack;
    const void *c_stack;
    size_t c_stack_size;
    __sanitizer_start_switch_fiber(&fake_stack, thread->stack->start,
                                   (size_t)(thread->stack_top - thread->stack->start));
    __sanitizer_finish_switch_fiber(fake_stack, &c_stack, &c_stack_size);
    bool returned = enter(thread, instance, ref_bits(callee), registers);
    __sanitizer_start_switch_fiber(&fake_stack, c_stack, c_stack_size);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    return returned;
}
#else
static bool run(enter_stub *enter, struct thread *thread, struct instance *instance, gc_ref callee, void *registers)
{
    return enter(thread, instance, ref_bits(callee), registers);
}
#endif

bool jit_call(struct thread *thread, struct instance *instance, gc_ref callee)
{
    const struct jit *jit = instance->module->code->jit;
    const struct function *function = object_at(callee, 0);
    const struct wasm_signature *signature = wasm_function_signature(function->module->wasm, function->index);
    _Alignas(16) uint8_t registers[SAVED_REGS_SIZE];
    marshal(thread, registers, signature->parameters, signature->parameter_count, TO_REGISTERS);

    struct instance *outer = thread->instance;
    thread->instance = instance;
    bool returned = run((enter_stub *)jit->stubs.entries[STUB_ENTER], thread, instance, callee, registers);
    thread->instance = outer;
    if (returned)
        marshal(thread, registers, signature->results, signature->result_count, FROM_REGISTERS);
    return returned;
}
