#include "runtime/jit/lower/lower_changes.h"

#include "runtime/heap/stamp.h"

struct change_site {
    struct address slot;
    bool is_element;
    unsigned element_shift;
    label done;
};

bool lower_logs_change(const struct module *module, const struct operation *operation)
{
    return module->is_durable && operation->code == DO_STORE && (operation->flags & IN_OBJECT) &&
           !(operation->flags & (INITIALIZES | NEEDS_NO_BARRIER));
}

static void shift_right(struct masm *masm, struct operand number, unsigned shift)
{
    masm_binary(masm, MOP_I32_SHR_U, REG_TMP1, number, operand_imm(shift));
}

/* Into REG_TMP1. */
static void find_chunk(struct masm *masm, const struct change_site *site)
{
    struct address slot = site->slot;
    int32_t offset = site->is_element ? slot.offset - ARRAY_DATA_OFFSET : 0;
    if (slot.index == NO_REG) {
        masm_move(masm, MT_I32, REG_TMP1, operand_imm((uint32_t)offset >> CHUNK_SHIFT));
        return;
    }
    assert(offset == 0);
    shift_right(masm, operand_reg(slot.index), CHUNK_SHIFT - slot.shift);
}

/* The chunk is in REG_TMP1. */
static void branch_if_chunk_is_watched(struct masm *masm, reg array, unsigned element_shift, label target)
{
    masm_load(masm, MT_I32, REG_TMP0, address_at(array, ARRAY_LENGTH_OFFSET));
    if (element_shift > 3) {
        masm_binary(masm, MOP_I32_SHL, REG_TMP0, operand_reg(REG_TMP0), operand_imm(element_shift));
        element_shift = 0;
    }
    masm_lea(masm, MT_I32, REG_TMP0, address_indexed(array, REG_TMP0, element_shift, ARRAY_DATA_OFFSET + STAMP_SIZE));
    struct operand watch = operand_mem(address_indexed(REG_TMP0, REG_TMP1, 0, 0));
    masm_branch(masm, comparison_of(MT_U8, COND_NE, watch, operand_imm(0)), target);
}

void lower_branch_if_watched(struct masm *masm, reg array, unsigned element_shift, label target)
{
    shift_right(masm, operand_reg(REG_TMP1), CHUNK_SHIFT - element_shift);
    branch_if_chunk_is_watched(masm, array, element_shift, target);
}

static void emit_logging(struct emitter *emitter, void *context)
{
    const struct change_site *site = context;
    find_chunk(emitter->masm, site);
    masm_move(emitter->masm, MT_I32, REG_TMP0, operand_reg(site->slot.base));
    masm_call_near(emitter->masm, emitter->stubs->entries[STUB_NOTE_CHANGE]);
    masm_jump(emitter->masm, site->done);
}

/* An array's length has been checked by now, but a struct may be null. */
void lower_change_barrier(struct emitter *emitter, const struct operation *store, struct address slot)
{
    struct masm *masm = emitter->masm;
    struct change_site site = {slot, store->flags & IS_ELEMENT, __builtin_ctz(machine_type_size(store->type)),
                               masm_label(masm)};
    label logging = emit_deferred(emitter, emit_logging, &site, sizeof site);
    emit_note(emitter, "change barrier");
    if (site.is_element) {
        find_chunk(masm, &site);
        branch_if_chunk_is_watched(masm, slot.base, site.element_shift, logging);
    } else {
        masm_load(masm, MT_I32, REG_TMP0, address_at(slot.base, STRUCT_STAMP_OFFSET));
        if (store->flags & MAY_TRAP)
            emit_trap_site(emitter, masm_fault_site(masm), store->trap);
        masm_branch(masm, comparison_of(MT_I32, COND_TEST_NONZERO, operand_reg(REG_TMP0), operand_imm(STAMP_WATCHED)),
                    logging);
    }
    if (emitter->barriers.counting)
        masm_jump(masm, logging);
    masm_bind(masm, site.done);
}
