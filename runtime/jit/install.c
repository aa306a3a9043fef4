/* Finishes what an emitter has made: resolves its labels, and packs its records into the tables of a struct code. */
#include "runtime/jit/emitter.h"

#include "runtime/jit/perf_map.h"
#include "runtime/jit/state.h"
#include "runtime/jit/uncommon_path.h"

#include <stdlib.h>

/* A frame's size is known only now, so a large one gets its check as a second entry, after the body. */
static label emit_checked_entry(struct emitter *emitter, uint32_t span)
{
    struct masm *masm = emitter->masm;
    label entry = masm_here(masm);
    masm_lea(masm, MT_I64, REG_TMP1, address_at(REG_SP, -(int32_t)span));
    struct operand limit = operand_mem(thread_field(THREAD_STACK_LIMIT));
    masm_branch(masm, comparison_of(MT_I64, COND_GE_U, operand_reg(REG_TMP1), limit), emitter->start);
    masm_jump(masm, emit_entry_path(emitter, STUB_STACK_OVERFLOW));
    return entry;
}

static uint32_t resolve(const struct emitter *emitter, uint32_t label_id)
{
    return masm_offset(emitter->masm, (label){label_id});
}

static int compare_traps(const void *a, const void *b)
{
    uint32_t first = ((const struct trap_site *)a)->pc, second = ((const struct trap_site *)b)->pc;
    return (first > second) - (first < second);
}

static void resolve_labels(struct emitter *emitter)
{
    VECTOR_EACH(safepoint, &emitter->safepoints) {
        safepoint->pc = resolve(emitter, safepoint->pc);
        if (safepoint->landing_pad)
            safepoint->landing_pad = resolve(emitter, safepoint->landing_pad);
    }
    VECTOR_EACH(note, &emitter->notes)
        note->pc = resolve(emitter, note->pc);

    /* A trap site may be named some time after its instruction. */
    bool sorted = true;
    VECTOR_EACH(site, &emitter->traps) {
        site->pc = resolve(emitter, site->pc);
        sorted &= site == emitter->traps.items || site[-1].pc <= site->pc;
    }
    if (!sorted)
        qsort(emitter->traps.items, emitter->traps.count, sizeof *emitter->traps.items, compare_traps);
}

#define TABLE_BYTES(vector) ((vector).count * sizeof *(vector).items)

static void *append_table(uint8_t **end, const void *items, size_t size)
{
    void *table = *end;
    if (size)
        memcpy(table, items, size);
    *end += size;
    return table;
}

static uint32_t stretch_count(const struct emitter *emitter)
{
    return emitter->safepoints.count ? (VECTOR_LAST(&emitter->safepoints).pc >> CODE_STRETCH_SHIFT) + 1 : 0;
}

static void index_safepoints(struct code *code)
{
    for (uint32_t i = 0, stretch = 0; i < code->safepoint_count; i++) {
        while (stretch <= code->safepoints[i].pc >> CODE_STRETCH_SHIFT)
            code->first_safepoints[stretch++] = i;
    }
}

/* The tables follow the struct, those that hold pointers first. */
static struct code *pack_tables(const struct emitter *emitter)
{
    size_t size = sizeof(struct code) + TABLE_BYTES(emitter->inlinings) + TABLE_BYTES(emitter->notes) +
                  TABLE_BYTES(emitter->safepoints) + TABLE_BYTES(emitter->traps) + TABLE_BYTES(emitter->slot_runs) +
                  stretch_count(emitter) * sizeof(uint32_t);
    struct code *code = budget_alloc(jit_of(emitter->function)->budget, size);
    if (!code)
        arena_fail(emitter->arena, FAULT_OUT_OF_MEMORY, "out of memory for stack maps");
    uint8_t *end = (uint8_t *)(code + 1);
    code->inlinings = append_table(&end, emitter->inlinings.items, TABLE_BYTES(emitter->inlinings));
    code->notes = append_table(&end, emitter->notes.items, TABLE_BYTES(emitter->notes));
    code->safepoints = append_table(&end, emitter->safepoints.items, TABLE_BYTES(emitter->safepoints));
    code->traps = append_table(&end, emitter->traps.items, TABLE_BYTES(emitter->traps));
    code->slot_runs = append_table(&end, emitter->slot_runs.items, TABLE_BYTES(emitter->slot_runs));
    code->inlining_count = emitter->inlinings.count;
    code->note_count = emitter->notes.count;
    code->safepoint_count = emitter->safepoints.count;
    code->trap_count = emitter->traps.count;
    code->first_safepoints = (uint32_t *)end;
    index_safepoints(code);
    return code;
}

struct code *emitter_install(struct emitter *emitter, uint32_t slots_size, uint32_t loop_offset)
{
    uint32_t span = frame_span(slots_size);
    emit_backlog(emitter);
    label entry = span > LARGEST_UNCHECKED_FRAME ? emit_checked_entry(emitter, span) : emitter->start;
    masm_set_late_size(emitter->masm, slots_size);
    uint32_t size = masm_finish(emitter->masm);
    if (!masm_check_zero_extension(emitter->masm))
        arena_fail(emitter->arena, FAULT_INTERNAL, "an index, argument or result may not be zero-extended");
    resolve_labels(emitter);

    struct code *code = pack_tables(emitter);
    code->kind = emitter->kind;
    code->function = emitter->function;
    code->size = size;
    code->frame_span = span;
    code->loop_offset = loop_offset;
    code->settings = emitter->settings;
    code->is_watched = emitter->watch;
    code->leaves_at_outer_loop = emitter->leaves_at_outer_loop;
    module_code_add(emitter->module->code, code, emitter->masm);
    code->entry = code->start + masm_offset(emitter->masm, entry);
    if (emitter->watch)
        emitter->watch->code = code;
    if (emitter->settings->jit_perf_map)
        perf_map_add(code);
    return code;
}
