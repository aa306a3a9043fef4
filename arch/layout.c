/* Gives each fixup its size, and writes the finished code: instructions, then constants, then jump tables.
 *
 * Fixups start in their shortest form and only ever grow, so the search ends. One that grows can push another out of
 * reach, and a chain of those would take quadratic time: after PASS_LIMIT passes, all take their longest form. */
#include "arch/assembly.h"

enum { PASS_LIMIT = 12, FARTHEST = MASM_SIZE_LIMIT };

static uint32_t place_offset(const struct masm *masm, struct place place)
{
    return place.offset + (place.fixups_before ? masm->fixups.items[place.fixups_before - 1].shift : 0);
}

uint32_t masm_offset(const struct masm *masm, label place)
{
    assert(masm->labels.items[place.id].is_bound);
    return place_offset(masm, masm->labels.items[place.id].place);
}

uint32_t masm_instructions_size(const struct masm *masm)
{
    return place_offset(masm, assembly_place(masm));
}

static uint64_t constant_offset(const struct masm *masm, uint32_t index)
{
    return align_up(masm_instructions_size(masm), sizeof(struct constant)) + index * sizeof(struct constant);
}

static uint64_t table_entry_offset(const struct masm *masm, uint32_t index)
{
    return constant_offset(masm, masm->constants.count) + index * sizeof(int32_t);
}

static uint64_t total_size(const struct masm *masm)
{
    bool has_data = masm->constants.count || masm->table_entries.count;
    return has_data ? table_entry_offset(masm, masm->table_entries.count) : masm_instructions_size(masm);
}

static uint32_t fixup_start(const struct fixup *fixup)
{
    return fixup->offset + fixup->shift - fixup->size;
}

static bool has_target_within(const struct fixup *fixup)
{
    return fixup->kind <= FIXUP_TABLE_ADDRESS && fixup->kind != FIXUP_DROPPED;
}

static uint32_t target_offset(const struct masm *masm, const struct fixup *fixup)
{
    switch (fixup->kind) {
    case FIXUP_CONSTANT: return (uint32_t)constant_offset(masm, fixup->index);
    case FIXUP_TABLE_ADDRESS: return (uint32_t)table_entry_offset(masm, fixup->index);
    default: return masm_offset(masm, (label){fixup->index});
    }
}

static void size_all_for(struct masm *masm, int64_t distance)
{
    VECTOR_EACH(fixup, &masm->fixups) {
        if (fixup->kind != FIXUP_ALIGN && fixup->kind != FIXUP_DROPPED)
            fixup->size = (uint8_t)fixup_size(masm, fixup, distance);
    }
}

static void place_fixups(struct masm *masm)
{
    uint64_t shift = 0;
    VECTOR_EACH(fixup, &masm->fixups) {
        if (fixup->kind == FIXUP_ALIGN)
            fixup->size = (uint8_t)(-(fixup->offset + shift) & (fixup->detail - 1));
        shift += fixup->size;
        fixup->shift = (uint32_t)shift;
    }
    if (shift > MASM_SIZE_LIMIT || total_size(masm) > MASM_SIZE_LIMIT)
        assembly_fail_too_large(masm);
}

static bool grow_fixups(struct masm *masm)
{
    bool grew = false;
    VECTOR_EACH(fixup, &masm->fixups) {
        if (!has_target_within(fixup))
            continue;
        unsigned size = fixup_size(masm, fixup, (int64_t)target_offset(masm, fixup) - fixup_start(fixup));
        if (size > fixup->size) {
            fixup->size = (uint8_t)size;
            grew = true;
        }
    }
    return grew;
}

uint32_t masm_finish(struct masm *masm)
{
    masm_emit_deferred(masm);
    size_all_for(masm, 0);
    place_fixups(masm);
    for (unsigned pass = 1; grow_fixups(masm); pass++) {
        if (pass == PASS_LIMIT)
            size_all_for(masm, FARTHEST);
        place_fixups(masm);
    }
    return (uint32_t)total_size(masm);
}

static void copy_instructions(const struct masm *masm, uint8_t *out, uintptr_t origin)
{
    uint32_t copied = 0;
    VECTOR_EACH(fixup, &masm->fixups) {
        if (fixup->size == 0)
            continue;
        uint32_t start = fixup_start(fixup), run = fixup->offset - copied;
        memcpy(out + start - run, masm->buffer + copied, run);
        copied = fixup->offset;
        uintptr_t target = has_target_within(fixup) ? origin + target_offset(masm, fixup) : (uintptr_t)fixup->address;
        fixup_write(masm, fixup, out + start, origin + start, target);
    }
    uint32_t rest = assembly_place(masm).offset - copied;
    memcpy(out + masm_instructions_size(masm) - rest, masm->buffer + copied, rest);
}

static void copy_data(const struct masm *masm, uint8_t *out)
{
    uint32_t end = masm_instructions_size(masm);
    memset(out + end, 0, total_size(masm) - end);
    for (uint32_t i = 0; i < masm->constants.count; i++)
        memcpy(out + constant_offset(masm, i), &masm->constants.items[i], sizeof(struct constant));
    for (uint32_t i = 0; i < masm->table_entries.count; i++) {
        const struct table_entry *entry = &masm->table_entries.items[i];
        int32_t distance = (int32_t)(masm_offset(masm, entry->target) - table_entry_offset(masm, entry->first));
        memcpy(out + table_entry_offset(masm, i), &distance, sizeof distance);
    }
}

void masm_copy(const struct masm *masm, void *writable, const void *executable)
{
    copy_instructions(masm, writable, (uintptr_t)executable);
    copy_data(masm, writable);
}
