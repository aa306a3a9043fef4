/* The instructions whose form depends on the layout.
 *
 * `b` reaches 128 MiB, which is beyond MASM_SIZE_LIMIT. Conditional branches reach 1 MiB, or 32 KiB for a test of one
 * bit; past that they become the opposite branch over a `b`. Addresses past 1 MiB, and calls past 128 MiB, go by way of
 * adrp, which reaches 4 GiB. The detail of a branch or a constant's load is its instruction. */
#include "arch/aarch64/encoder.h"

#define ARM_BL 0x94000000U
#define ARM_ADRP 0x90000000U
#define ARM_PUSH_LINK 0xa9bf7bffU /* stp xzr, x30, [sp, #-16]! */
#define ARM_POP_LINK 0xa8c17bffU  /* ldp xzr, x30, [sp], #16 */

enum { ARM_B = 0x14000000, ARM_ADR = 0x10000000, ARM_LDR_VECTOR = 0x3dc00000 };
enum { WORD = 4, ADRP_PAGE = 4096, JUMP_BITS = 28, SHORT_BITS = 21, BIT_TEST_BITS = 16, NEAR_SIZE = 3 * WORD };

struct words {
    uint32_t items[4];
    unsigned count;
};

static void add(struct words *words, uint32_t instruction)
{
    words->items[words->count++] = instruction;
}

static bool is_on_flags(uint32_t branch)
{
    return (branch & 0xff000000) == ARM_B_COND;
}

static unsigned reach_bits(uint32_t branch)
{
    return (branch & 0x7e000000) == ARM_TBZ ? BIT_TEST_BITS : SHORT_BITS;
}

uint32_t fixup_opposite_branch(uint32_t detail)
{
    return detail ^ (is_on_flags(detail) ? 1 : ARM_IF_NONZERO);
}

/* A distance of at most `bits` bits, in words. */
static uint32_t distance_field(int64_t distance, unsigned bits)
{
    assert(fits_signed(distance, bits));
    return ((uint32_t)distance & ((1U << bits) - 1)) / WORD;
}

static void add_stack_change(struct words *words, opcode modifiers, uint32_t size)
{
    opcode op = ARM_WIDE | ARM_ADD_IMMEDIATE | modifiers;
    if (size >> 24) {
        add(words, ARM_MOVZ | (size & 0xffff) << 5 | SCRATCH0);
        add(words, ARM_MOVK | 1 << 21 | size >> 16 << 5 | SCRATCH0);
        add(words, arm_encode(ARM_WIDE | ARM_ADD_EXTENDED | modifiers, REG_SP, REG_SP, SCRATCH0));
        return;
    }
    if (size >> 12)
        add(words, arm_encode(op | 1 << 22 | size >> 12 << 10, REG_SP, REG_SP, 0));
    if (size & 0xfff)
        add(words, arm_encode(op | (size & 0xfff) << 10, REG_SP, REG_SP, 0));
}

static struct words frame_change(const struct masm *masm, const struct fixup *fixup)
{
    struct words words = {0};
    uint32_t below_link = fixup_frame_span(masm, fixup) - STACK_ALIGNMENT;
    if (fixup->kind == FIXUP_ENTER_FRAME) {
        add(&words, ARM_PUSH_LINK);
        add_stack_change(&words, ARM_SUBTRACTS, below_link);
    } else {
        add_stack_change(&words, 0, below_link);
        add(&words, ARM_POP_LINK);
    }
    return words;
}

unsigned fixup_size(const struct masm *masm, const struct fixup *fixup, int64_t distance)
{
    switch (fixup->kind) {
    case FIXUP_JUMP:
    case FIXUP_CALL: return WORD;
    case FIXUP_BRANCH: return fits_signed(distance, reach_bits(fixup->detail)) ? WORD : 2 * WORD;
    case FIXUP_NEAR_CALL:
    case FIXUP_NEAR_JUMP: return NEAR_SIZE;
    case FIXUP_ENTER_FRAME:
    case FIXUP_LEAVE_FRAME: return frame_change(masm, fixup).count * WORD;
    default: return fits_signed(distance, SHORT_BITS) ? WORD : 2 * WORD;
    }
}

static uint32_t relative_address(opcode op, reg dst, int64_t distance)
{
    return op | ((uint32_t)distance & 3) << 29 | distance_field(distance, SHORT_BITS) << 5 | dst;
}

static uint32_t page_address(reg dst, uintptr_t pc, uintptr_t target)
{
    return relative_address(ARM_ADRP, dst, (int64_t)(target / ADRP_PAGE - pc / ADRP_PAGE));
}

static void add_far_address(struct words *words, reg dst, uintptr_t pc, uintptr_t target)
{
    add(words, page_address(dst, pc, target));
    add(words, arm_encode(ARM_WIDE | ARM_ADD_IMMEDIATE | (uint32_t)(target % ADRP_PAGE) << 10, dst, dst, 0));
}

/* Room was kept for the far form, since the code's address was not known. The call comes last in both. */
static void add_near_transfer(struct words *words, bool is_call, uintptr_t pc, uintptr_t target)
{
    int64_t distance = (int64_t)(target - (pc + NEAR_SIZE - WORD));
    if (fits_signed(distance, JUMP_BITS)) {
        add(words, ARM_NOP);
        add(words, ARM_NOP);
        add(words, (is_call ? ARM_BL : ARM_B) | distance_field(distance, JUMP_BITS));
    } else {
        add_far_address(words, SCRATCH0, pc, target);
        add(words, arm_encode(is_call ? ARM_BLR : ARM_BR, 0, SCRATCH0, 0));
    }
}

static void add_long_form(struct words *words, const struct fixup *fixup, uintptr_t pc, uintptr_t target)
{
    if (fixup->kind == FIXUP_BRANCH) {
        add(words, fixup_opposite_branch(fixup->detail) | distance_field(fixup->size, BIT_TEST_BITS) << 5);
        add(words, ARM_B | distance_field((int64_t)(target - pc - WORD), JUMP_BITS));
    } else if (fixup->kind == FIXUP_CONSTANT) {
        uint32_t offset = (uint32_t)(target % ADRP_PAGE / sizeof(struct constant));
        add(words, page_address(SCRATCH0, pc, target));
        add(words, arm_encode(ARM_LDR_VECTOR | offset << 10, (reg)fixup->detail, SCRATCH0, 0));
    } else {
        add_far_address(words, (reg)fixup->detail, pc, target);
    }
}

static uint32_t short_form(const struct fixup *fixup, int64_t distance)
{
    switch (fixup->kind) {
    case FIXUP_JUMP: return ARM_B | distance_field(distance, JUMP_BITS);
    case FIXUP_CALL: return ARM_BL | distance_field(distance, JUMP_BITS);
    case FIXUP_BRANCH: return fixup->detail | distance_field(distance, reach_bits(fixup->detail)) << 5;
    case FIXUP_CONSTANT: return fixup->detail | distance_field(distance, SHORT_BITS) << 5;
    default: return relative_address(ARM_ADR, (reg)fixup->detail, distance);
    }
}

void fixup_write(const struct masm *masm, const struct fixup *fixup, uint8_t *out, uintptr_t pc, uintptr_t target)
{
    struct words words = {0};
    switch (fixup->kind) {
    case FIXUP_ALIGN:
        for (unsigned at = 0; at < fixup->size; at += WORD)
            memcpy(out + at, &(uint32_t){ARM_NOP}, WORD);
        return;
    case FIXUP_ENTER_FRAME:
    case FIXUP_LEAVE_FRAME: words = frame_change(masm, fixup); break;
    case FIXUP_NEAR_CALL:
    case FIXUP_NEAR_JUMP: add_near_transfer(&words, fixup->kind == FIXUP_NEAR_CALL, pc, target); break;
    default:
        if (fixup->size == WORD)
            add(&words, short_form(fixup, (int64_t)(target - pc)));
        else
            add_long_form(&words, fixup, pc, target);
    }
    memcpy(out, words.items, fixup->size);
}
