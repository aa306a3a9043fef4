/* Emits calls, polls and traps, and records what the runtime must know about each. install.c turns the records into
 * tables. */
#include "runtime/jit/emitter.h"

#include "runtime/jit/profile.h"
#include "runtime/jit/state.h"
#include "runtime/wasm/module.h"

/* Coming back up a deep stack passes no poll, so a function that has more bytes than this tests for an interrupt. */
enum { LONGEST_UNTESTED_BODY = 2 * KIB };

struct emitter *emitter_new(struct arena *arena, struct function *function, enum code_kind kind)
{
    struct jit *jit = jit_of(function);
    struct emitter *emitter = ARENA_NEW(arena, struct emitter);
    emitter->masm = masm_new(arena);
    emitter->arena = arena;
    emitter->function = function;
    emitter->module = function->module;
    emitter->settings = jit_settings(jit);
    emitter->profile = function_profile(function);
    emitter->barriers = (struct barrier_set){.routines = jit->stubs.barriers,
                                             .counting = emitter->settings->gc_count_barriers,
                                             .compact = kind == CODE_BASELINE,
                                             .sites = jit->counters->barrier_sites};
    emitter->position.offset = function->module->wasm->functions[function->index].code_offset;
    emitter->kind = kind;
    emitter->stubs = &jit->stubs;
    /* Baseline code keeps few registers past a label, so it loses nothing by clearing those that are in doubt. */
    if (kind == CODE_OPTIMIZED)
        masm_record_flow(emitter->masm);
    emitter->start = masm_here(emitter->masm);
    VECTOR_PUSH(arena, &emitter->inlinings, {.function = function});
    VECTOR_PUSH(arena, &emitter->slot_runs, {0});
    return emitter;
}

uint32_t emitter_add_inlining(struct emitter *emitter, const struct function *callee, struct position call)
{
    VECTOR_PUSH(emitter->arena, &emitter->inlinings, {callee, call});
    return emitter->inlinings.count - 1;
}

slot_set emitter_add_slots(struct emitter *emitter, slot_set rest, uint32_t offset, uint32_t count)
{
    if (count == 0)
        return rest;
    VECTOR_PUSH_TIGHTLY(emitter->arena, &emitter->slot_runs, {offset, count, rest});
    return emitter->slot_runs.count - 1;
}

slot_set emitter_list_slots(struct emitter *emitter, const uint32_t *offsets, uint32_t count)
{
    uint32_t shared = 0;
    while (shared < MIN(count, emitter->last_list.count) &&
           emitter->slot_runs.items[emitter->last_list.items[shared]].offset == offsets[shared])
        shared++;
    slot_set set = shared ? emitter->last_list.items[shared - 1] : 0;
    if (shared < count)
        emitter->last_list.count = shared;
    for (uint32_t i = shared; i < count; i++) {
        set = emitter_add_slots(emitter, set, offsets[i], 1);
        VECTOR_PUSH(emitter->arena, &emitter->last_list, set);
    }
    return set;
}

void emit_note(struct emitter *emitter, const char *text)
{
    VECTOR_PUSH_TIGHTLY(emitter->arena, &emitter->notes, {masm_mark(emitter->masm).id, text});
}

/* Deferred code. */

struct deferred {
    struct emitter *emitter;
    void (*emit)(struct emitter *emitter, void *context);
    label start;
    struct position position;
    struct stack_map map;
    label landing_pad;
    bool in_frame;
    uint64_t context[32]; /* Only as much of it is kept as is used. */
};

static void run_deferred(struct masm *masm, void *context)
{
    struct deferred *deferred = context;
    struct emitter *emitter = deferred->emitter;
    emitter->position = deferred->position;
    emitter->map = deferred->map;
    emitter->landing_pad = deferred->landing_pad;
    emitter->in_frame = deferred->in_frame;
    masm_bind(masm, deferred->start);
    deferred->emit(emitter, deferred->context);
}

label emit_deferred(struct emitter *emitter, void (*emit)(struct emitter *emitter, void *context), const void *context,
                    size_t size)
{
    struct deferred deferred;
    assert(size <= sizeof deferred.context);
    deferred.emitter = emitter;
    deferred.emit = emit;
    deferred.start = masm_label(emitter->masm);
    deferred.position = emitter->position;
    deferred.map = emitter->map;
    deferred.landing_pad = emitter->landing_pad;
    deferred.in_frame = emitter->in_frame;
    memcpy(deferred.context, context, size);
    masm_defer(emitter->masm, run_deferred, &deferred, offsetof(struct deferred, context) + size);
    return deferred.start;
}

void emit_backlog(struct emitter *emitter)
{
    bool in_frame = emitter->in_frame;
    masm_emit_deferred(emitter->masm);
    emitter->in_frame = in_frame;
    VECTOR_EACH(site, &emitter->trap_labels) {
        if (!masm_label_is_used(emitter->masm, (label){site->pc}))
            continue;
        masm_bind(emitter->masm, (label){site->pc});
        masm_trap(emitter->masm);
        VECTOR_PUSH_TIGHTLY(emitter->arena, &emitter->traps, *site);
    }
    emitter->trap_labels.count = 0;
}

/* Entry and exit. */

static void load_function(struct emitter *emitter, const struct function *function)
{
    masm_move(emitter->masm, MT_I32, REG_TMP0, operand_imm(low_address(function)));
}

static void jump_to_entry_stub(struct emitter *emitter, void *stub)
{
    load_function(emitter, emitter->function);
    masm_jump_near(emitter->masm, emitter->stubs->entries[*(enum stub *)stub]);
}

label emit_entry_path(struct emitter *emitter, enum stub stub)
{
    return emit_deferred(emitter, jump_to_entry_stub, &stub, sizeof stub);
}

static void branch_if_polled(struct emitter *emitter, label target)
{
    struct operand limit = operand_mem(thread_field(THREAD_POLL_LIMIT));
    masm_branch(emitter->masm, comparison_of(MT_I64, COND_LT_U, operand_reg(REG_SP), limit), target);
}

void emit_entry_poll(struct emitter *emitter)
{
    branch_if_polled(emitter, emit_entry_path(emitter, STUB_ENTRY_POLL));
}

void emit_enter_frame(struct emitter *emitter)
{
    masm_enter_frame(emitter->masm, MASM_LATE_SIZE);
    emitter->in_frame = true;
}

void emit_leave_frame(struct emitter *emitter)
{
    if (emitter->in_frame)
        masm_leave_frame(emitter->masm, MASM_LATE_SIZE);
}

static void leave_function(struct emitter *emitter)
{
    const struct wasm_function *source = &emitter->module->wasm->functions[emitter->function->index];
    emit_leave_frame(emitter);
    bool is_short = source->end_offset - source->code_offset <= LONGEST_UNTESTED_BODY;
    if (!source->has_calls || (is_short && !jit_has_deep_stacks(emitter->settings)))
        return;
    if (!emitter->stop.id)
        emitter->stop = emit_entry_path(emitter, STUB_STOP);
    stub_branch_if_interrupted(emitter->masm, emitter->stop);
}

static const struct wasm_signature *signature_of(const struct emitter *emitter, uint32_t function)
{
    return wasm_function_signature(emitter->module->wasm, function);
}

void emit_parameters_arrive(struct emitter *emitter)
{
    const struct wasm_signature *own = signature_of(emitter, emitter->function->index);
    masm_assume_zero_extended(emitter->masm, convention_i32_regs(own->parameters, own->parameter_count));
}

void emit_return(struct emitter *emitter)
{
    const struct wasm_signature *own = signature_of(emitter, emitter->function->index);
    masm_require_zero_extended(emitter->masm, convention_i32_regs(own->results, own->result_count));
    leave_function(emitter);
    masm_return(emitter->masm);
}

/* Traps. */

static void add_trap_site(struct emitter *emitter, label site, enum trap trap, bool in_frame)
{
    VECTOR_PUSH_TIGHTLY(emitter->arena, &emitter->traps, {site.id, emitter->position, (uint8_t)trap, in_frame});
}

void emit_trap_site(struct emitter *emitter, label site, enum trap trap)
{
    add_trap_site(emitter, site, trap, emitter->in_frame);
}

void emit_trap(struct emitter *emitter, enum trap trap)
{
    emit_trap_site(emitter, masm_mark(emitter->masm), trap);
    masm_trap(emitter->masm);
}

label emit_trap_label(struct emitter *emitter, enum trap trap)
{
    label place = masm_label(emitter->masm);
    VECTOR_PUSH(emitter->arena, &emitter->trap_labels, {place.id, emitter->position, (uint8_t)trap, emitter->in_frame});
    return place;
}

/* Calls. */

static void add_safepoint(struct emitter *emitter, struct stack_map map, label landing_pad)
{
    assert(emitter->in_frame);
    label return_address = masm_mark(emitter->masm);
    VECTOR_PUSH_TIGHTLY(emitter->arena, &emitter->safepoints,
                        {return_address.id, emitter->position, map, landing_pad.id});
}

static struct operand callee_entry(void)
{
    return operand_mem(address_at(REG_TMP0, FUNCTION_ENTRY));
}

static void start_call(struct emitter *emitter, const struct wasm_signature *callee)
{
    masm_require_zero_extended(emitter->masm, convention_i32_regs(callee->parameters, callee->parameter_count));
}

static void finish_call(struct emitter *emitter, const struct wasm_signature *callee)
{
    add_safepoint(emitter, (struct stack_map){.slots = emitter->map.slots}, emitter->landing_pad);
    masm_assume_zero_extended(emitter->masm, convention_i32_regs(callee->results, callee->result_count));
}

/* The entry of a callee's optimised code, or NULL. A direct call cannot be redirected, so code that may find itself
 * stale is left out. New settings drop the code of caller and callee together. */
static const void *settled_entry(const struct emitter *emitter, uint32_t index)
{
    const struct code *code = function_code(&emitter->module->functions[index]);
    if (emitter->kind != CODE_OPTIMIZED || !code || code->kind != CODE_OPTIMIZED)
        return NULL;
    return code->settings == emitter->settings && !code->is_watched ? code->entry : NULL;
}

void emit_call(struct emitter *emitter, uint32_t index)
{
    const void *entry = settled_entry(emitter, index);
    start_call(emitter, signature_of(emitter, index));
    if (entry) {
        masm_call_near(emitter->masm, entry);
    } else if (index == emitter->function->index && emitter->calls_itself_directly) {
        masm_call_label(emitter->masm, emitter->start);
    } else {
        load_function(emitter, &emitter->module->functions[index]);
        masm_call(emitter->masm, callee_entry());
    }
    finish_call(emitter, signature_of(emitter, index));
}

void emit_call_reference(struct emitter *emitter, const struct wasm_signature *signature)
{
    start_call(emitter, signature);
    masm_call(emitter->masm, callee_entry());
    emit_trap_site(emitter, masm_fault_site(emitter->masm), TRAP_NULL_FUNCTION);
    finish_call(emitter, signature);
}

void emit_tail_call(struct emitter *emitter, uint32_t index)
{
    start_call(emitter, signature_of(emitter, index));
    load_function(emitter, &emitter->module->functions[index]);
    leave_function(emitter);
    masm_jump_to(emitter->masm, callee_entry());
}

void emit_tail_call_reference(struct emitter *emitter, const struct wasm_signature *signature)
{
    start_call(emitter, signature);
    leave_function(emitter);
    masm_jump_to(emitter->masm, callee_entry());
    add_trap_site(emitter, masm_fault_site(emitter->masm), TRAP_NULL_FUNCTION, false);
}

void emit_throw(struct emitter *emitter, struct operand exception)
{
    masm_move(emitter->masm, MT_I32, REG_TMP0, exception);
    masm_call_near(emitter->masm, emitter->stubs->entries[STUB_THROW]);
    add_safepoint(emitter, (struct stack_map){0}, emitter->landing_pad);
    masm_unreachable(emitter->masm);
}

void emit_landing_pad(struct emitter *emitter, label pad)
{
    masm_bind(emitter->masm, pad);
    masm_assume_zero_extended(emitter->masm, REG_BIT(exception_reg()));
}

/* Calls into the runtime. */

void emit_stub_call(struct emitter *emitter, enum stub stub)
{
    masm_call_near(emitter->masm, emitter->stubs->entries[stub]);
    add_safepoint(emitter, emitter->map, (label){0});
}

static void pass_builtin_argument(struct masm *masm, struct builtin_argument argument, struct address slot)
{
    if (machine_type_size(argument.type) == sizeof(uint64_t)) {
        masm_store(masm, argument.type, slot, argument.value);
        return;
    }
    if (argument.type == MT_F32)
        masm_unary(masm, MOP_I32_REINTERPRET_F32, REG_TMP0, argument.value);
    else
        masm_move(masm, MT_I32, REG_TMP0, argument.value);
    masm_store(masm, MT_I64, slot, operand_reg(REG_TMP0));
}

void emit_builtin(struct emitter *emitter, enum builtin builtin, const struct builtin_argument *arguments,
                  enum register_policy policy)
{
    const struct builtin_info *info = &builtins[builtin];
    for (uint32_t i = 0; info->signature[i] != ':'; i++)
        pass_builtin_argument(emitter->masm, arguments[i], transfer_slot(i));
    emit_note(emitter, info->name);
    masm_move(emitter->masm, MT_I64, REG_TMP0, operand_imm((intptr_t)info->address));
    emit_stub_call(emitter, policy == KEEP_REGISTERS ? STUB_BUILTIN_KEEPING : STUB_BUILTIN);
    if (policy == CLOBBER_REGISTERS)
        masm_assume_zero_extended(emitter->masm, 0);
}

struct builtin_path {
    enum builtin builtin;
    label resume;
    struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS];
};

static void call_builtin_and_resume(struct emitter *emitter, void *context)
{
    const struct builtin_path *path = context;
    emit_builtin(emitter, path->builtin, path->arguments, KEEP_REGISTERS);
    masm_jump(emitter->masm, path->resume);
}

label emit_builtin_path(struct emitter *emitter, enum builtin builtin,
                        const struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS], label resume)
{
    struct builtin_path path = {.builtin = builtin, .resume = resume};
    memcpy(path.arguments, arguments, sizeof path.arguments);
    return emit_deferred(emitter, call_builtin_and_resume, &path, sizeof path);
}

static void emit_poll_path(struct emitter *emitter, void *resume)
{
    emit_stub_call(emitter, STUB_POLL);
    masm_jump(emitter->masm, *(label *)resume);
}

void emit_poll(struct emitter *emitter)
{
    label resume = masm_label(emitter->masm);
    branch_if_polled(emitter, emit_deferred(emitter, emit_poll_path, &resume, sizeof resume));
    masm_bind(emitter->masm, resume);
}

struct refill {
    struct operand size;
    label retry;
};

static void emit_refill(struct emitter *emitter, void *context)
{
    struct refill *refill = context;
    masm_move(emitter->masm, MT_I32, REG_TMP0, refill->size);
    emit_stub_call(emitter, STUB_REFILL);
    masm_jump(emitter->masm, refill->retry);
}

label emit_refill_path(struct emitter *emitter, struct operand size, label retry)
{
    struct refill refill = {size, retry};
    return emit_deferred(emitter, emit_refill, &refill, sizeof refill);
}
