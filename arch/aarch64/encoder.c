/* Immediates and addressing modes. */
#include "arch/aarch64/encoder.h"

enum { IMM12_LIMIT = 1 << 12, IMM12_SHIFTED = 1 << 22 };

bool arm_try_add_immediate(struct masm *masm, opcode modifiers, enum machine_type type, reg dst, reg a, int64_t value)
{
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    opcode op = sized(ARM_ADD_IMMEDIATE | (value < 0 ? modifiers ^ ARM_SUBTRACTS : modifiers), type);
    if (magnitude >= IMM12_LIMIT && magnitude % IMM12_LIMIT == 0) {
        magnitude /= IMM12_LIMIT;
        op |= IMM12_SHIFTED;
    }
    if (magnitude >= IMM12_LIMIT)
        return false;
    arm_emit(masm, op | (uint32_t)magnitude << 10, dst, a, 0);
    return true;
}

static uint64_t rotate_right(uint64_t bits, unsigned count)
{
    return bits >> (count & 63) | bits << (-count & 63);
}

/* A mask is a run of ones, rotated within an element of 2 to 64 bits, which repeats. */
static bool encode_mask(uint64_t mask, opcode *fields)
{
    if (mask == 0 || mask == UINT64_MAX)
        return false;
    uint64_t run_starts = mask & ~rotate_right(mask, 63);
    unsigned start = (unsigned)__builtin_ctzll(run_starts), element = 64 / (unsigned)__builtin_popcountll(run_starts);
    if (!is_power_of_two((uint64_t)__builtin_popcountll(run_starts)) || rotate_right(mask, element) != mask)
        return false;
    unsigned ones = (unsigned)__builtin_ctzll(~rotate_right(mask, start));
    unsigned size_and_ones = (-2 * element & 63) | (ones - 1);
    *fields = (element == 64) << 22 | (-start & (element - 1)) << 16 | size_and_ones << 10;
    return true;
}

bool arm_try_logic_immediate(struct masm *masm, opcode op, enum machine_type type, reg dst, reg a, int64_t value)
{
    opcode fields;
    if (!encode_mask(is_wide(type) ? (uint64_t)value : (uint32_t)value * 0x100000001U, &fields))
        return false;
    arm_emit(masm, sized(op ^ ARM_LOGIC_IMMEDIATE, type) | fields, dst, a, 0);
    return true;
}

static uint32_t piece_of(uint64_t bits, unsigned piece)
{
    return (uint16_t)(bits >> 16 * piece);
}

static unsigned count_pieces(uint64_t bits, unsigned pieces)
{
    unsigned nonzero = 0;
    for (unsigned piece = 0; piece < pieces; piece++)
        nonzero += piece_of(bits, piece) != 0;
    return nonzero;
}

/* Starts from all zeros or all ones, and sets each 16-bit piece that differs. */
void arm_move_immediate(struct masm *masm, enum machine_type type, reg dst, int64_t value)
{
    uint64_t bits = is_wide(type) ? (uint64_t)value : (uint32_t)value;
    if (bits <= UINT32_MAX)
        type = MT_I32;
    unsigned pieces = width_of(type) / 16;
    bool from_ones = count_pieces(~bits, pieces) < count_pieces(bits, pieces);
    uint64_t differences = from_ones ? ~bits : bits;
    unsigned count = count_pieces(differences, pieces);
    if (count > 1 && arm_try_logic_immediate(masm, ARM_ORR, type, dst, ZERO, value))
        return;
    unsigned first = count ? (unsigned)__builtin_ctzll(differences) / 16 : 0;
    arm_emit(masm, sized(from_ones ? ARM_MOVN : ARM_MOVZ, type) | first << 21 | piece_of(differences, first) << 5, dst,
             0, 0);
    for (unsigned piece = first + 1; piece < pieces; piece++) {
        if (piece_of(differences, piece))
            arm_emit(masm, sized(ARM_MOVK, type) | piece << 21 | piece_of(bits, piece) << 5, dst, 0, 0);
    }
}

void arm_bit_field(struct masm *masm, opcode op, enum machine_type type, reg dst, reg a, unsigned rotation,
                   unsigned top)
{
    arm_emit(masm, sized(op, type) | is_wide(type) << 22 | rotation << 16 | top << 10, dst, a, 0);
}

void arm_widen(struct masm *masm, opcode modifiers, unsigned size, reg dst, reg a)
{
    arm_emit(masm, NEON_SHLL | modifiers | 8 * size << 16, dst, a, 0);
}

static void add_scaled(struct masm *masm, reg dst, reg base, reg index, unsigned shift)
{
    arm_emit(masm, ARM_WIDE | ARM_ADD_EXTENDED | shift << 10, dst, base, index);
}

/* The part of the address that is not its base, in `scratch`. */
static void compute_displacement(struct masm *masm, reg scratch, struct address address)
{
    arm_move_immediate(masm, MT_I64, scratch, address.offset);
    if (address.index != NO_REG)
        add_scaled(masm, scratch, scratch, address.index, address.shift);
}

static void compute_address(struct masm *masm, reg dst, struct address address)
{
    if (address.base == NO_REG) {
        compute_displacement(masm, SCRATCH0, address);
        masm_move(masm, MT_I64, dst, operand_reg(SCRATCH0));
    } else if (address.index != NO_REG) {
        reg sum = address.offset ? SCRATCH1 : dst;
        add_scaled(masm, sum, address.base, address.index, address.shift);
        if (address.offset)
            compute_address(masm, dst, address_at(sum, address.offset));
    } else if (!arm_try_add_immediate(masm, 0, MT_I64, dst, address.base, address.offset)) {
        compute_displacement(masm, SCRATCH0, address);
        add_scaled(masm, dst, address.base, SCRATCH0, 0);
    }
}

void masm_lea(struct masm *masm, enum machine_type type, reg dst, struct address address)
{
    bool is_short_sum = !is_wide(type) && address.base != NO_REG && address.index == NO_REG;
    if (is_short_sum && arm_try_add_immediate(masm, 0, type, dst, address.base, address.offset))
        return;
    if (!is_wide(type) && address.index != NO_REG && address.base != REG_SP) {
        arm_emit(masm, ARM_ADD | (opcode)address.shift << 10, dst, address.base == NO_REG ? ZERO : address.base,
                 address.index);
        masm_binary(masm, MOP_I32_ADD, dst, operand_reg(dst), operand_imm(address.offset));
        return;
    }
    compute_address(masm, dst, address);
    if (!is_wide(type))
        backend_extend(masm, MT_I32, dst, dst);
}

static bool is_scaled_offset(int32_t offset, unsigned size)
{
    return offset >= 0 && offset % size == 0 && offset / size < IMM12_LIMIT;
}

static bool is_direct_offset(int32_t offset, unsigned size)
{
    return is_scaled_offset(offset, size) || fits_signed(offset, 9);
}

/* The same place, as a base with either an offset or an index that one instruction can take. */
static struct address simplify(struct masm *masm, struct address address, unsigned size, reg scratch)
{
    bool has_base = address.base != NO_REG, has_index = address.index != NO_REG;
    if (has_base && is_direct_offset(address.offset, size)) {
        if (!has_index || (address.offset == 0 && (address.shift == 0 || 1U << address.shift == size)))
            return address;
        add_scaled(masm, scratch, address.base, address.index, address.shift);
        return address_at(scratch, address.offset);
    }
    compute_displacement(masm, scratch, address);
    return has_base ? address_indexed(address.base, scratch, 0, 0) : address_at(scratch, 0);
}

void arm_access(struct masm *masm, enum access access, unsigned size, reg data, struct address address)
{
    enum {
        UNSCALED = 0x38000000,
        SCALED = 0x39000000,
        INDEXED = 0x38206800,
        IS_VECTOR = 1 << 26,
        IS_128_BITS = 1 << 23
    };
    address = simplify(masm, address, size, data == SCRATCH1 && access != ACCESS_STORE ? SCRATCH1 : SCRATCH0);
    opcode op = access << 22 | (reg_is_vector(data) ? IS_VECTOR : 0) |
                (size == 16 ? IS_128_BITS : (opcode)__builtin_ctz(size) << 30);
    assembly_note_access(masm);
    if (address.index != NO_REG)
        arm_emit(masm, op | INDEXED | (address.shift != 0) << 12, data, address.base, address.index);
    else if (is_scaled_offset(address.offset, size))
        arm_emit(masm, op | SCALED | address.offset / size << 10, data, address.base, 0);
    else
        arm_emit(masm, op | UNSCALED | (address.offset & 0x1ff) << 12, data, address.base, 0);
}
