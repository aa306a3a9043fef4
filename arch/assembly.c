/* The buffer, and what goes with it on every target: labels, constants, jump tables and deferred code. */
#include "arch/assembly.h"

enum { FIRST_BUFFER_SIZE = 1024, FIRST_LIST_SIZE = 32 };

static void replace_buffer(struct masm *masm, size_t size)
{
    size_t used = assembly_place(masm).offset;
    size_t old_size = masm->buffer ? (size_t)(masm->limit - masm->buffer) + LONGEST_INSTRUCTION : 0;
    uint8_t *buffer = arena_grow(masm->arena, masm->buffer, old_size, size);
    masm->buffer = buffer;
    masm->cursor = buffer + used;
    masm->limit = buffer + size - LONGEST_INSTRUCTION;
}

struct masm *masm_new(struct arena *arena)
{
    struct masm *masm = ARENA_NEW(arena, struct masm);
    masm->arena = arena;
    replace_buffer(masm, FIRST_BUFFER_SIZE);
    VECTOR_RESERVE(arena, &masm->fixups, FIRST_LIST_SIZE);
    VECTOR_RESERVE(arena, &masm->labels, FIRST_LIST_SIZE);
    masm->labels.count = 1; /* Label 0 stands for none. */
    return masm;
}

struct arena *masm_arena(const struct masm *masm)
{
    return masm->arena;
}

void assembly_fail_too_large(struct masm *masm)
{
    arena_fail(masm->arena, FAULT_LIMIT, "a function needs more than %d MiB of machine code", MASM_SIZE_LIMIT >> 20);
}

void assembly_grow(struct masm *masm)
{
    size_t used = assembly_place(masm).offset;
    if (used > MASM_SIZE_LIMIT)
        assembly_fail_too_large(masm);
    replace_buffer(masm, used + (used < MIB ? used : used / 8));
}

static label add_label(struct masm *masm, struct label_state state)
{
    VECTOR_PUSH_TIGHTLY(masm->arena, &masm->labels, state);
    return (label){masm->labels.count - 1};
}

label masm_label(struct masm *masm)
{
    return add_label(masm, (struct label_state){0});
}

/* The nth fixup from the end, if no instruction of the buffer follows it. */
static struct fixup *trailing_fixup(struct masm *masm, uint32_t n)
{
    if (masm->fixups.count < n)
        return NULL;
    struct fixup *fixup = &masm->fixups.items[masm->fixups.count - n];
    return fixup->offset == assembly_place(masm).offset ? fixup : NULL;
}

/* Drops a jump to the label about to be bound, and turns a branch to it over a jump into the opposite branch. */
static void simplify_jumps_to(struct masm *masm, label next)
{
    struct fixup *jump = trailing_fixup(masm, 1);
    if (!jump || jump->kind != FIXUP_JUMP)
        return;
    if (jump->index == next.id) {
        jump->kind = FIXUP_DROPPED;
        return;
    }
    struct fixup *branch = trailing_fixup(masm, 2);
    bool jump_may_have_label = masm->fixups_before_latest_label >= masm->fixups.count - 1;
    if (branch && branch->kind == FIXUP_BRANCH && branch->index == next.id && !jump_may_have_label) {
        branch->index = jump->index;
        branch->detail = fixup_opposite_branch(branch->detail);
        jump->kind = FIXUP_DROPPED;
    }
}

/* Control may arrive here from anywhere. */
static void start_block(struct masm *masm, label start)
{
    masm->fixups_before_latest_label = masm->fixups.count;
    if (masm->zero_extension.records_flow)
        zero_extension_add_block(masm, start);
    masm->zero_extension.widths = (struct register_widths){0};
}

void masm_bind(struct masm *masm, label place)
{
    struct label_state *state = &masm->labels.items[place.id];
    assert(place.id != 0 && !state->is_bound);
    if (state->is_used)
        simplify_jumps_to(masm, place);
    state->place = assembly_place(masm);
    state->is_bound = true;
    start_block(masm, place);
}

label masm_here(struct masm *masm)
{
    label here = masm_mark(masm);
    start_block(masm, here);
    return here;
}

label masm_mark(struct masm *masm)
{
    masm->fixups_before_latest_label = masm->fixups.count;
    return add_label(masm, (struct label_state){.place = assembly_place(masm), .is_bound = true});
}

label masm_fault_site(struct masm *masm)
{
    return add_label(masm, (struct label_state){.place = masm->latest_access, .is_bound = true});
}

void masm_bind_fault_site(struct masm *masm, label place)
{
    masm->labels.items[place.id] = (struct label_state){.place = masm->latest_access, .is_bound = true};
}

bool masm_label_is_used(const struct masm *masm, label place)
{
    return masm->labels.items[place.id].is_used;
}

void masm_align(struct masm *masm, unsigned alignment)
{
    assert(is_power_of_two(alignment) && alignment <= MASM_CODE_ALIGNMENT);
    assembly_add_fixup(masm, FIXUP_ALIGN, 0, alignment);
}

void masm_jump(struct masm *masm, label target)
{
    assembly_refer(masm, FIXUP_JUMP, target, 0);
    masm_unreachable(masm);
}

void masm_call_label(struct masm *masm, label target)
{
    assembly_refer(masm, FIXUP_CALL, target, 0);
}

void masm_lea_label(struct masm *masm, reg dst, label place)
{
    assembly_refer(masm, FIXUP_LABEL_ADDRESS, place, dst);
    widths_note_write(&masm->zero_extension.widths, dst, WROTE_64_BITS);
}

void masm_call_near(struct masm *masm, const void *target)
{
    assembly_add_fixup(masm, FIXUP_NEAR_CALL, 0, 0)->address = target;
}

void masm_jump_near(struct masm *masm, const void *target)
{
    assembly_add_fixup(masm, FIXUP_NEAR_JUMP, 0, 0)->address = target;
    masm_unreachable(masm);
}

void masm_enter_frame(struct masm *masm, uint32_t slots_size)
{
    assembly_add_fixup(masm, FIXUP_ENTER_FRAME, 0, slots_size);
}

void masm_leave_frame(struct masm *masm, uint32_t slots_size)
{
    assembly_add_fixup(masm, FIXUP_LEAVE_FRAME, 0, slots_size);
}

void masm_set_late_size(struct masm *masm, uint32_t slots_size)
{
    masm->late_size = slots_size;
}

void *masm_defer(struct masm *masm, void (*emit)(struct masm *masm, void *context), const void *context, size_t size)
{
    uint32_t words = (uint32_t)(align_up(sizeof(struct deferred) + size, sizeof(uint64_t)) / sizeof(uint64_t));
    VECTOR_RESERVE(masm->arena, &masm->deferred, (size_t)masm->deferred.count + words);
    struct deferred *deferred = (struct deferred *)&masm->deferred.items[masm->deferred.count];
    masm->deferred.count += words;
    *deferred = (struct deferred){emit, words};
    if (size)
        memcpy(deferred->context, context, size);
    return deferred->context;
}

size_t masm_deferred_size(const struct masm *masm)
{
    return masm->deferred.count * sizeof *masm->deferred.items;
}

void masm_emit_deferred(struct masm *masm)
{
    for (uint32_t at = 0; at < masm->deferred.count;) {
        struct deferred *deferred = (struct deferred *)&masm->deferred.items[at];
        at += deferred->words;
        deferred->emit(masm, deferred->context);
    }
    masm->deferred.count = 0;
}

uint32_t assembly_add_constant(struct masm *masm, struct operand constant)
{
    struct constant value = {0};
    if (constant.kind == OPERAND_V128)
        memcpy(&value, constant.v128, sizeof value);
    else
        value.low = (uint64_t)constant.immediate;

    uint64_t hash = hash_combine(hash_combine(0, value.low), value.high);
    uint32_t *recent = &masm->recent_constants[hash % RECENT_CONSTANT_COUNT];
    if (*recent >= masm->constants.count || memcmp(&masm->constants.items[*recent], &value, sizeof value) != 0) {
        *recent = masm->constants.count;
        VECTOR_PUSH(masm->arena, &masm->constants, value);
    }
    return *recent;
}

static bool latest_table_is(const struct masm *masm, const label *targets, uint32_t count)
{
    if (!masm->table_entries.count || VECTOR_LAST(&masm->table_entries).first + count != masm->table_entries.count)
        return false;
    const struct table_entry *entries = &masm->table_entries.items[masm->table_entries.count - count];
    for (uint32_t i = 0; i < count; i++) {
        if (entries[i].target.id != targets[i].id)
            return false;
    }
    return true;
}

uint32_t assembly_add_table(struct masm *masm, const label *targets, uint32_t count)
{
    for (uint32_t i = 0; i < count && masm->zero_extension.records_flow; i++)
        zero_extension_add_edge(masm, targets[i]);
    if (latest_table_is(masm, targets, count))
        return VECTOR_LAST(&masm->table_entries).first;
    uint32_t first = masm->table_entries.count;
    for (uint32_t i = 0; i < count; i++) {
        masm->labels.items[targets[i].id].is_used = true;
        VECTOR_PUSH_TIGHTLY(masm->arena, &masm->table_entries, (struct table_entry){first, targets[i]});
    }
    return first;
}
