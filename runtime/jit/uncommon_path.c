#include "runtime/jit/uncommon_path.h"

#include "base/clock.h"
#include "runtime/jit/state.h"
#include "runtime/jit/tiering.h"

enum {
    /* An uncommon path costs some nanoseconds. Further apart than this, they cost less than a new compilation would
       win. */
    COSTLY_INTERVAL_NS = 500,
    /* So many take long enough to tell a lasting change from a burst. */
    ENTRIES_PER_ALARM = 50000,
};

bool uncommon_paths_are_counted(const struct emitter *emitter)
{
    return emitter->settings->jit_tier == JIT_TIER_TIERED && tiering_can_demote(emitter->function);
}

static void rewind_watch(struct uncommon_path_counter *watch, int32_t countdown, int64_t now)
{
    __atomic_store_n(&watch->countdown, countdown, __ATOMIC_RELAXED);
    watch->rewound_at = now;
}

static void emit_alarm(struct emitter *emitter, void *resume)
{
    struct masm *masm = emitter->masm;
    masm_move(masm, MT_I32, REG_TMP0, operand_imm(low_address(emitter->watch)));
    masm_move(masm, MT_I32, REG_TMP1, operand_imm(emitter->position.inlining));
    if (!emitter->in_frame)
        masm_enter_frame(masm, 0);
    masm_call_near(masm, emitter->stubs->entries[STUB_UNCOMMON_PATH]);
    if (!emitter->in_frame)
        masm_leave_frame(masm, 0);
    masm_jump(masm, *(label *)resume);
}

void emit_uncommon_path(struct emitter *emitter)
{
    if (!emitter->watch) {
        emitter->watch = static_alloc(&emitter->module->code->profiles, sizeof *emitter->watch, sizeof(int64_t));
        if (!emitter->watch)
            arena_fail(emitter->arena, FAULT_OUT_OF_MEMORY, "out of memory for a profile");
        rewind_watch(emitter->watch, ENTRIES_PER_ALARM, clock_now());
    }
    label resume = masm_label(emitter->masm);
    masm_count_down(emitter->masm, address_absolute(low_address(&emitter->watch->countdown)), 1,
                    emit_deferred(emitter, emit_alarm, &resume, sizeof resume));
    masm_bind(emitter->masm, resume);
}

/* The body that took the path is profiled only in its own baseline code, so the callers that inlined it go down too. */
static void demote_bodies(const struct code *code, uint32_t inlining)
{
    for (;; inlining = code->inlinings[inlining].call.inlining) {
        tiering_demote(&code->function->module->functions[code->inlinings[inlining].function->index]);
        if (inlining == 0)
            return;
    }
}

void uncommon_path_alarm(struct uncommon_path_counter *watch, uint32_t inlining)
{
    const struct code *code = watch->code;
    int64_t now = clock_now();
    bool is_costly = now - watch->rewound_at < (int64_t)ENTRIES_PER_ALARM * COSTLY_INTERVAL_NS;
    /* Calls that are in this code stay in it, and need not say so again. */
    rewind_watch(watch, is_costly ? INT32_MAX : ENTRIES_PER_ALARM, now);
    if (is_costly && (code->loop_offset || function_code(code->function) == code))
        demote_bodies(code, inlining);
}
