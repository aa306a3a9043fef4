/* The operand stack as the compiler sees it. Only a few values at the top are ever unsettled, and maps are built from
 * those of the values below, so no step here takes longer on a deep stack. */
#include "runtime/jit/baseline/compiler.h"

enum { MOST_UNSETTLED = 16 };

/* Going home. */

static void claim_home(struct compiler *c, const struct stack_value *value)
{
    c->frame_size = MAX(c->frame_size, value->home + home_size(value->type));
}

static void send_home(struct compiler *c, struct stack_value *value)
{
    if (value->place == AT_HOME)
        return;
    move_emit(c->masm, &(struct move){wasm_machine_type(value->type), operand_mem(frame_slot(value->home)),
                                      value_operand(value)});
    if (value->place == IN_REGISTER)
        c->free_regs |= REG_BIT(value->reg);
    value->place = AT_HOME;
    claim_home(c, value);
}

void baseline_settle(struct compiler *c, uint32_t height)
{
    for (; c->settled < height; c->settled++) {
        if (c->stack[c->settled].place != IS_CONSTANT)
            send_home(c, &c->stack[c->settled]);
    }
}

void baseline_settle_for_label(struct compiler *c, uint32_t count)
{
    baseline_settle(c, c->height);
    for (uint32_t i = c->height - count; i < c->height; i++)
        send_home(c, &c->stack[i]);
    c->mapped = MIN(c->mapped, c->height - count);
}

void baseline_detach_from_local(struct compiler *c, uint32_t local, uint32_t height)
{
    for (uint32_t i = c->settled; i < height; i++) {
        if (c->stack[i].place == IN_LOCAL && c->stack[i].local_home == c->local_homes[local])
            send_home(c, &c->stack[i]);
    }
}

/* Pushing and popping. */

static inline struct stack_value *push(struct compiler *c, wasm_type type, enum stack_place place)
{
    if (c->height - c->settled >= MOST_UNSETTLED)
        baseline_settle(c, c->settled + 1);
    uint32_t end = homes_end(c, c->height);
    struct stack_value *value = &c->stack[c->height++];
    value->type = type;
    value->place = (uint8_t)place;
    value->is_caught = false;
    value->home = next_home(&end, type);
    return value;
}

struct stack_value *baseline_push_at_home(struct compiler *c, wasm_type type)
{
    struct stack_value *value = push(c, type, AT_HOME);
    claim_home(c, value);
    return value;
}

void baseline_push_register(struct compiler *c, wasm_type type, reg r)
{
    push(c, type, IN_REGISTER)->reg = r;
    c->free_regs &= ~REG_BIT(r);
}

void baseline_push_constant(struct compiler *c, wasm_type type, const uint64_t bits[2])
{
    struct stack_value *value = push(c, type, IS_CONSTANT);
    if (type == WASM_V128)
        value->v128 = arena_copy(c->arena, bits, 2 * sizeof *bits);
    else
        value->bits = bits[0];
}

void baseline_push_local(struct compiler *c, uint32_t local)
{
    push(c, c->local_types[local], IN_LOCAL)->local_home = c->local_homes[local];
}

void baseline_push_from(struct compiler *c, wasm_type type, struct operand source)
{
    if (source.kind == OPERAND_REG)
        baseline_push_register(c, type, source.reg);
    else
        masm_store(c->masm, wasm_machine_type(type), frame_slot(baseline_push_at_home(c, type)->home), source);
}

void baseline_pop_to(struct compiler *c, uint32_t height)
{
    for (uint32_t i = MAX(height, c->settled); i < c->height; i++) {
        if (c->stack[i].place == IN_REGISTER)
            c->free_regs |= REG_BIT(c->stack[i].reg);
    }
    c->height = height;
    c->settled = MIN(c->settled, height);
    c->mapped = MIN(c->mapped, height);
}

void baseline_replace_top(struct compiler *c, uint32_t height, value_id value)
{
    if (value == height) {
        baseline_pop_to(c, height + 1);
        return;
    }
    const struct stack_value *kept = &c->stack[value];
    if (kept->place == IS_CONSTANT || kept->place == IN_LOCAL) {
        baseline_pop_to(c, height);
        push(c, kept->type, kept->place)->bits = kept->bits;
        return;
    }
    reg r = kept->place == IN_REGISTER ? kept->reg : baseline_value_register(c, value);
    release_registers(c);
    baseline_pop_to(c, height);
    baseline_push_register(c, kept->type, r);
}

/* Registers. */

static reg_set registers_for(wasm_type type)
{
    return machine_type_is_vector_class(wasm_machine_type(type)) ? ALLOCATABLE_VECTOR : ALLOCATABLE_GENERAL;
}

reg baseline_take_register(struct compiler *c, wasm_type type)
{
    reg_set wanted = registers_for(type) & ~c->held_regs;
    for (uint32_t i = c->settled; !(c->free_regs & wanted); i++) {
        assert(i < c->height);
        if (c->stack[i].place == IN_REGISTER && wanted & REG_BIT(c->stack[i].reg))
            send_home(c, &c->stack[i]);
    }
    wanted &= c->free_regs;
    reg taken = reg_set_pop(&wanted);
    c->held_regs |= REG_BIT(taken);
    return taken;
}

reg baseline_value_register(struct compiler *c, value_id id)
{
    struct stack_value *value = &c->stack[id];
    struct operand now = hold_value(c, id);
    if (now.kind == OPERAND_REG)
        return now.reg;
    reg loaded = baseline_take_register(c, value->type);
    masm_move(c->masm, wasm_machine_type(value->type), loaded, now);
    if (id >= c->settled && value->place != IS_CONSTANT) {
        value->place = IN_REGISTER;
        value->reg = loaded;
        c->free_regs &= ~REG_BIT(loaded);
    }
    return loaded;
}

/* Stack maps. */

static slot_set add_value(struct compiler *c, slot_set slots, const struct stack_value *value)
{
    bool is_root = value->place == AT_HOME && wasm_is_ref(value->type);
    return is_root ? emitter_add_slots(c->emitter, slots, value->home, 1) : slots;
}

void baseline_update_map(struct compiler *c, uint32_t height)
{
    uint32_t settled = MIN(c->settled, height), known = MIN(c->mapped, height);
    struct stack_map map = {.slots = known ? c->stack[known - 1].slots : c->local_slots};
    for (uint32_t i = known; i < settled; i++)
        c->stack[i].slots = map.slots = add_value(c, map.slots, &c->stack[i]);
    c->mapped = MAX(c->mapped, settled);

    for (const struct stack_value *value = &c->stack[settled]; value < &c->stack[height]; value++) {
        map.slots = add_value(c, map.slots, value);
        if (value->place == IN_REGISTER && wasm_is_ref(value->type))
            map.regs |= (uint32_t)REG_BIT(value->reg);
    }
    c->emitter->map = map;
}
