/* Walks a stack. Each kind of frame says how to reach its caller, and where its references are. */
#include "runtime/exec/frame.h"

#include "runtime/exec/code_space.h"
#include "runtime/exec/convention.h"
#include "runtime/exec/module.h"
#include "runtime/wasm/module.h"

static struct frame frame_of_exit(struct exit_frame *exit)
{
    static const enum frame_kind kinds[] = {[EXIT_BUILTIN] = FRAME_BUILTIN,
                                            [EXIT_TRAP] = FRAME_TRAP,
                                            [EXIT_ENTRY] = FRAME_CALLEE,
                                            [EXIT_BRIDGE] = FRAME_BRIDGE};
    if (!exit)
        return (struct frame){.kind = FRAME_END};
    struct frame frame = {.kind = kinds[exit->kind], .sp = (uint8_t *)exit};
    if (exit->kind == EXIT_TRAP || exit->kind == EXIT_ENTRY)
        frame.registers = (uint8_t *)(exit + 1);
    if (exit->kind == EXIT_ENTRY || exit->kind == EXIT_BRIDGE)
        frame.function = low_pointer(exit->function);
    return frame;
}

struct frame frame_first(const struct thread *thread)
{
    return frame_of_exit(thread->last_frame);
}

void frame_next(struct frame *frame)
{
    uint8_t *interrupted_registers = frame->kind == FRAME_TRAP ? frame->registers : NULL;
    switch (frame->kind) {
    case FRAME_BASELINE:
    case FRAME_OPTIMIZED:
        assert(frame->code);
        frame_return_from(frame, frame->sp, frame->code->frame_span);
        break;
    case FRAME_BUILTIN:
    case FRAME_TRAP:
    case FRAME_CALLEE:
    case FRAME_BRIDGE:
        frame_return_from(frame, frame->sp, ((const struct exit_frame *)frame->sp)->span);
        frame->registers = interrupted_registers;
        break;
    case FRAME_ENTRY: *frame = frame_of_exit(((const struct entry_frame *)frame->sp)->previous); break;
    case FRAME_END: break;
    }
}

/* Roots. */

static void visit_register(const struct frame *frame, reg r, struct root_visitor *visitor)
{
    visitor->visit(visitor, (gc_ref *)(frame->registers + saved_reg_offset(r)), 1);
}

static void visit_compiled(const struct frame *frame, struct root_visitor *visitor)
{
    struct stack_map map = frame->safepoint->map;
    for (slot_set set = map.slots; set;) {
        const struct slot_run *run = &frame->code->slot_runs[set];
        visitor->visit(visitor, (gc_ref *)(frame->sp + run->offset), run->count);
        set = run->rest;
    }
    for (reg_set regs = frame->registers ? map.regs : 0; regs;)
        visit_register(frame, reg_set_pop(&regs), visitor);
}

static void visit_arguments(struct thread *thread, const struct frame *frame, struct root_visitor *visitor)
{
    const struct function *callee = frame->function;
    const struct wasm_signature *signature = wasm_function_signature(callee->module->wasm, callee->index);
    struct convention convention = {0};
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        struct operand place = convention_next(&convention, wasm_machine_type(signature->parameters[i]));
        if (!wasm_is_ref(signature->parameters[i]))
            continue;
        if (place.kind == OPERAND_REG)
            visit_register(frame, place.reg, visitor);
        else
            visitor->visit(visitor, &thread->transfer[i].ref, 1);
    }
}

void frames_visit_roots(struct thread *thread, struct exit_frame *last_frame, struct root_visitor *visitor)
{
    for (struct frame frame = frame_of_exit(last_frame); frame.kind != FRAME_END; frame_next(&frame)) {
        if (frame.code)
            visit_compiled(&frame, visitor);
        else if (frame.function && frame.kind == FRAME_CALLEE)
            visit_arguments(thread, &frame, visitor);
    }
}
