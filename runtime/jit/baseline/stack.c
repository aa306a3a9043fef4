/* The operand stack as the compiler sees it. Only a few values at the top are ever unsettled, and maps are built from
 * those of the values below, so no step here takes longer on a deep stack. */
#include "runtime/jit/baseline/compiler.h"

enum { MOST_UNSETTLED = 16 };

uint32_t next_home(uint32_t *end, wasm_type type)
{
    uint32_t size = type == WASM_V128 ? 16 : type == WASM_I64 || type == WASM_F64 ? 8 : 4;
    uint32_t home = (uint32_t)align_up(*end, size);
    *end = home + size;
    return home;
}

uint32_t homes_end(const struct compiler *c, uint32_t height)
{
    if (height == 0)
        return c->locals_end;
    uint32_t end = c->stack[height - 1].home;
    next_home(&end, c->stack[height - 1].type);
    return end;
}

struct operand value_operand(const struct stack_value *value)
{
    switch (value->place) {
    case IN_REGISTER: return operand_reg(value->reg);
    case IN_LOCAL: return operand_mem(frame_slot(value->local_home));
    case IS_CONSTANT:
        return value->type == WASM_V128 ? operand_v128((const uint8_t *)value->v128)
                                        : operand_imm((int64_t)value->bits);
    default: return operand_mem(frame_slot(value->home));
    }
}

/* Going home. */

static void claim_home(struct compiler *c, const struct stack_value *value)
{
    uint32_t end = value->home;
    next_home(&end, value->type);
    c->frame_size = MAX(c->frame_size, end);
}

static void send_home(struct compiler *c, struct stack_value *value)
{
    if (value->place == AT_HOME)
        return;
    masm_store(c->masm, wasm_machine_type(value->type), frame_slot(value->home), value_operand(value));
    if (value->place == IN_REGISTER)
        c->free_regs |= REG_BIT(value->reg);
    value->place = AT_HOME;
    claim_home(c, value);
}

void settle(struct compiler *c, uint32_t height)
{
    for (; c->settled < height; c->settled++) {
        if (c->stack[c->settled].place != IS_CONSTANT)
            send_home(c, &c->stack[c->settled]);
    }
}

void settle_for_label(struct compiler *c, uint32_t count)
{
    settle(c, c->height);
    for (uint32_t i = c->height - count; i < c->height; i++)
        send_home(c, &c->stack[i]);
    c->mapped = MIN(c->mapped, c->height - count);
}

void detach_from_local(struct compiler *c, uint32_t local, uint32_t height)
{
    for (uint32_t i = c->settled; i < height; i++) {
        if (c->stack[i].place == IN_LOCAL && c->stack[i].local_home == c->local_homes[local])
            send_home(c, &c->stack[i]);
    }
}

/* Pushing and popping. */

static struct stack_value *push(struct compiler *c, wasm_type type, enum stack_place place)
{
    if (c->height - c->settled >= MOST_UNSETTLED)
        settle(c, c->settled + 1);
    uint32_t end = homes_end(c, c->height);
    struct stack_value *value = &c->stack[c->height++];
    *value = (struct stack_value){.type = type, .place = (uint8_t)place, .home = next_home(&end, type)};
    return value;
}

struct stack_value *push_at_home(struct compiler *c, wasm_type type)
{
    struct stack_value *value = push(c, type, AT_HOME);
    claim_home(c, value);
    return value;
}

void push_register(struct compiler *c, wasm_type type, reg r)
{
    push(c, type, IN_REGISTER)->reg = r;
    c->free_regs &= ~REG_BIT(r);
}

void push_constant(struct compiler *c, wasm_type type, const uint64_t bits[2])
{
    struct stack_value *value = push(c, type, IS_CONSTANT);
    if (type == WASM_V128)
        value->v128 = arena_copy(c->arena, bits, 2 * sizeof *bits);
    else
        value->bits = bits[0];
}

void push_local(struct compiler *c, uint32_t local)
{
    push(c, c->local_types[local], IN_LOCAL)->local_home = c->local_homes[local];
}

void push_from(struct compiler *c, wasm_type type, struct operand source)
{
    if (source.kind == OPERAND_REG)
        push_register(c, type, source.reg);
    else
        masm_store(c->masm, wasm_machine_type(type), frame_slot(push_at_home(c, type)->home), source);
}

void pop_to(struct compiler *c, uint32_t height)
{
    for (uint32_t i = MAX(height, c->settled); i < c->height; i++) {
        if (c->stack[i].place == IN_REGISTER)
            c->free_regs |= REG_BIT(c->stack[i].reg);
    }
    c->height = height;
    c->settled = MIN(c->settled, height);
    c->mapped = MIN(c->mapped, height);
}

void replace_top(struct compiler *c, uint32_t height, value_id value)
{
    if (value == height) {
        pop_to(c, height + 1);
        return;
    }
    struct stack_value kept = c->stack[value];
    if (kept.place == AT_HOME) {
        kept.reg = value_register(c, value);
        kept.place = IN_REGISTER;
        release_registers(c);
    }
    pop_to(c, height);
    if (kept.place == IN_REGISTER)
        push_register(c, kept.type, kept.reg);
    else
        push(c, kept.type, kept.place)->bits = kept.bits;
}

/* Registers. */

static reg_set registers_for(wasm_type type)
{
    return machine_type_is_vector_class(wasm_machine_type(type)) ? ALLOCATABLE_VECTOR : ALLOCATABLE_GENERAL;
}

reg take_register(struct compiler *c, wasm_type type)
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

struct operand hold_value(struct compiler *c, value_id value)
{
    if (c->stack[value].place == IN_REGISTER)
        c->held_regs |= REG_BIT(c->stack[value].reg);
    return value_operand(&c->stack[value]);
}

reg value_register(struct compiler *c, value_id id)
{
    struct stack_value *value = &c->stack[id];
    struct operand now = hold_value(c, id);
    if (now.kind == OPERAND_REG)
        return now.reg;
    reg loaded = take_register(c, value->type);
    masm_move(c->masm, wasm_machine_type(value->type), loaded, now);
    if (id >= c->settled && value->place != IS_CONSTANT) {
        value->place = IN_REGISTER;
        value->reg = loaded;
        c->free_regs &= ~REG_BIT(loaded);
    }
    return loaded;
}

void release_registers(struct compiler *c)
{
    c->held_regs = 0;
}

/* Stack maps. */

static slot_set add_value(struct compiler *c, slot_set slots, const struct stack_value *value)
{
    bool is_root = value->place == AT_HOME && wasm_is_ref(value->type);
    return is_root ? emitter_add_slots(c->emitter, slots, value->home, 1) : slots;
}

void update_map(struct compiler *c, uint32_t height)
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
