/* The inside of the macro assembler, for arch/ only.
 *
 * Instructions of a known size go straight into a buffer. What depends on the layout, such as a jump, is a fixup: it
 * takes no room in the buffer, gets its size in masm_finish, and is written between the other bytes by masm_copy. */
#pragma once

#include "arch/masm.h"
#include "arch/zero_extension.h"
#include "base/vector.h"

enum fixup_kind {
    FIXUP_JUMP, /* These five name a label. */
    FIXUP_BRANCH,
    FIXUP_CALL,
    FIXUP_LABEL_ADDRESS,
    FIXUP_DROPPED,
    FIXUP_CONSTANT, /* These two name an entry of their list. */
    FIXUP_TABLE_ADDRESS,
    FIXUP_NEAR_CALL,
    FIXUP_NEAR_JUMP,
    FIXUP_ENTER_FRAME, /* These two have the size of the slots as their detail. */
    FIXUP_LEAVE_FRAME,
    FIXUP_ALIGN,
};

struct fixup {
    uint32_t offset; /* In the buffer. */
    uint32_t shift;  /* The size of all fixups up to and including this one. */
    uint32_t detail; /* The alignment, or whatever the target needs: a condition, a register, an instruction. */
    uint8_t kind, size;
    union {
        uint32_t index;
        const void *address;
    };
};

/* A point between two instructions, before the layout is known. */
struct place {
    uint32_t offset, fixups_before;
};

struct label_state {
    struct place place;
    bool is_bound, is_used;
};

struct constant {
    uint64_t low, high;
};

struct table_entry {
    uint32_t first; /* The index of its table's first entry. Each holds the distance from there to its target. */
    label target;
};

struct deferred {
    void (*emit)(struct masm *masm, void *context);
    uint32_t words; /* With the context. */
    uint64_t context[];
};

enum { LONGEST_INSTRUCTION = 24, RECENT_CONSTANT_COUNT = 32 };

struct masm {
    uint8_t *buffer, *cursor;
    uint8_t *limit; /* LONGEST_INSTRUCTION before the buffer's end. */
    struct arena *arena;
    struct place latest_access;
    uint32_t fixups_before_latest_label;
    uint32_t late_size;
    struct zero_extension zero_extension;
    struct register_widths before_borrowing;
    VECTOR(struct fixup) fixups;
    VECTOR(struct label_state) labels;
    VECTOR(struct constant) constants;
    VECTOR(struct table_entry) table_entries;
    VECTOR(uint64_t) deferred;                        /* One struct deferred after another. */
    uint32_t recent_constants[RECENT_CONSTANT_COUNT]; /* Indices, by hash. */
};

void assembly_grow(struct masm *masm);
_Noreturn void assembly_fail_too_large(struct masm *masm);

/* Room for one instruction. The caller moves `cursor` past what it writes. */
static inline uint8_t *assembly_room(struct masm *masm)
{
    if (UNLIKELY(masm->cursor > masm->limit))
        assembly_grow(masm);
    return masm->cursor;
}

static inline struct place assembly_place(const struct masm *masm)
{
    return (struct place){(uint32_t)(masm->cursor - masm->buffer), masm->fixups.count};
}

/* The next instruction goes through an address: see masm_fault_site. */
static inline void assembly_note_access(struct masm *masm)
{
    masm->latest_access = assembly_place(masm);
}

static inline struct fixup *assembly_add_fixup(struct masm *masm, enum fixup_kind kind, uint32_t index, uint32_t detail)
{
    if (UNLIKELY(masm->fixups.count == masm->fixups.capacity))
        masm->fixups.items =
            vector_grow_tightly(masm->arena, masm->fixups.items, &masm->fixups.capacity, sizeof(struct fixup));
    struct fixup *fixup = &masm->fixups.items[masm->fixups.count];
    *fixup = (struct fixup){.offset = assembly_place(masm).offset, .detail = detail, .kind = kind, .index = index};
    masm->fixups.count++;
    return fixup;
}

static inline void assembly_refer(struct masm *masm, enum fixup_kind kind, label target, uint32_t detail)
{
    assert(target.id != 0);
    masm->labels.items[target.id].is_used = true;
    assembly_add_fixup(masm, kind, target.id, detail);
    if (masm->zero_extension.records_flow && (kind == FIXUP_JUMP || kind == FIXUP_BRANCH))
        zero_extension_add_edge(masm, target);
}

/* These return an index for a fixup. An immediate is padded with zeros to the size of a vector. */
uint32_t assembly_add_constant(struct masm *masm, struct operand constant);
uint32_t assembly_add_table(struct masm *masm, const label *targets, uint32_t count);

static inline uint32_t fixup_frame_span(const struct masm *masm, const struct fixup *fixup)
{
    return frame_span(fixup->detail == MASM_LATE_SIZE ? masm->late_size : fixup->detail);
}

/* Each target defines these three. */

/* The shortest form that reaches `distance` bytes from the fixup's start. Not asked about FIXUP_ALIGN. */
unsigned fixup_size(const struct masm *masm, const struct fixup *fixup, int64_t distance);
/* Writes fixup->size bytes, never none, that will run at `pc`. */
void fixup_write(const struct masm *masm, const struct fixup *fixup, uint8_t *out, uintptr_t pc, uintptr_t target);
/* The detail of a FIXUP_BRANCH that is taken just when this one is not. */
uint32_t fixup_opposite_branch(uint32_t detail);

static inline bool fits_signed(int64_t value, unsigned bits)
{
    return ((uint64_t)value + ((uint64_t)1 << (bits - 1))) >> bits == 0;
}

static inline bool is_power_of_two(uint64_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}
