/* Prefixes, ModRM and SIB bytes, and the instructions whose form depends on the layout. */
#include "arch/x86_64/encoder.h"

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum {
    MOD_DISP8 = 0x40,
    MOD_DISP32 = 0x80,
    MOD_REGISTER = 0xc0,
    RM_SIB = 4,
    RM_RIP = 5,
    SIB_NO_INDEX = 4,
    SIB_NO_BASE = 5
};

static uint8_t *put32(uint8_t *out, int64_t value)
{
    int32_t narrow = (int32_t)value;
    memcpy(out, &narrow, sizeof narrow);
    return out + sizeof narrow;
}

static unsigned high_bit(reg r, unsigned rex_bit)
{
    return r != NO_REG && (r & 8) ? rex_bit : 0;
}

static inline unsigned rex_bits(opcode op, unsigned field, struct operand rm)
{
    unsigned bits = (op & WIDE ? REX_W : 0) | (field & 8 ? REX_R : 0);
    if (rm.kind == OPERAND_REG)
        return bits | (rm.reg & 8 ? REX_B : 0);
    if (rm.kind == OPERAND_MEMORY)
        return bits | high_bit(rm.address.base, REX_B) | high_bit(rm.address.index, REX_X);
    return bits;
}

static inline uint8_t *put_address(uint8_t *out, unsigned modrm, struct address address)
{
    assert(address.index != RSP);
    unsigned index = address.index == NO_REG ? SIB_NO_INDEX << 3 : address.shift << 6 | (address.index & 7) << 3;
    if (address.base == NO_REG) {
        *out++ = (uint8_t)(modrm | RM_SIB);
        *out++ = (uint8_t)(index | SIB_NO_BASE);
        return put32(out, address.offset);
    }
    unsigned base = address.base & 7;
    unsigned mod = address.offset == 0 && base != SIB_NO_BASE ? 0
                   : fits_signed(address.offset, 8)           ? MOD_DISP8
                                                              : MOD_DISP32;
    if (address.index != NO_REG || base == RM_SIB) {
        *out++ = (uint8_t)(mod | modrm | RM_SIB);
        *out++ = (uint8_t)(index | base);
    } else {
        *out++ = (uint8_t)(mod | modrm | base);
    }
    put32(out, address.offset);
    return out + (mod == MOD_DISP32 ? 4 : mod == MOD_DISP8);
}

/* All from the opcode's last byte on. */
static inline void finish(struct masm *masm, uint8_t *out, opcode op, unsigned field, struct operand rm,
                          int32_t immediate)
{
    unsigned modrm = (field & 7) << 3, immediate_size = op / IMM8;
    *out++ = (uint8_t)op;
    if (rm.kind == OPERAND_REG) {
        *out++ = (uint8_t)(MOD_REGISTER | modrm | (rm.reg & 7));
    } else if (rm.kind == OPERAND_MEMORY) {
        if (!(op & NO_ACCESS))
            assembly_note_access(masm);
        out = put_address(out, modrm, rm.address);
    } else {
        *out++ = (uint8_t)(modrm | RM_RIP);
        masm->cursor = out;
        assembly_add_fixup(masm, FIXUP_CONSTANT, assembly_add_constant(masm, rm), immediate_size);
    }
    put32(out, immediate);
    masm->cursor = out + immediate_size;
}

void x86_emit_imm(struct masm *masm, opcode op, unsigned field, struct operand rm, int32_t immediate)
{
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    uint8_t *out = assembly_room(masm);
    if (op & PREFIX_F2)
        *out++ = prefixes[op / PREFIX_66 & 3];
    unsigned rex = rex_bits(op, field, rm);
    if (rex || (op & BYTE_REG && field >= RSP) || (op & BYTE_RM && rm.kind == OPERAND_REG && rm.reg >= RSP))
        *out++ = (uint8_t)(REX | rex);
    if (op & MAP_0F) /* The other two maps are only used with VEX. */
        *out++ = 0x0f;
    finish(masm, out, op, field, rm, immediate);
    x86_note_destination(&masm->zero_extension.widths, op, field, rm.kind == OPERAND_REG ? rm.reg : NO_REG);
}

void x86_vex_imm(struct masm *masm, opcode op, unsigned field, reg source, struct operand rm, int32_t immediate)
{
    uint8_t *out = assembly_room(masm);
    unsigned rex = rex_bits(op, field, rm), map = op / MAP_0F & 3;
    unsigned tail = (~source & 15) << 3 | (op / PREFIX_66 & 3);
    if (map == 1 && (rex & ~REX_R) == 0) {
        *out++ = 0xc5;
        *out++ = (uint8_t)((rex ? 0 : 0x80) | tail);
    } else {
        *out++ = 0xc4;
        *out++ = (uint8_t)((~rex & 7) << 5 | map);
        *out++ = (uint8_t)((rex & REX_W ? 0x80 : 0) | tail);
    }
    finish(masm, out, op, field, rm, immediate);
    x86_note_vex_destination(&masm->zero_extension.widths, op, field, rm.kind == OPERAND_REG ? rm.reg : NO_REG);
}

void x86_emit_bytes(struct masm *masm, uint64_t bytes, unsigned size)
{
    memcpy(assembly_room(masm), &bytes, sizeof bytes);
    masm->cursor += size;
}

void x86_move_immediate(struct masm *masm, enum machine_type type, reg dst, int64_t value)
{
    bool fits_unsigned = !is_wide(type) || (uint64_t)value <= UINT32_MAX;
    if (!fits_unsigned && fits_signed(value, 32)) {
        x86_emit_imm(masm, X86_MOV_IMM | WIDE | IMM32, 0, operand_reg(dst), (int32_t)value);
        return;
    }
    uint8_t *out = assembly_room(masm);
    unsigned rex = (fits_unsigned ? 0 : REX_W) | high_bit(dst, REX_B);
    if (rex)
        *out++ = (uint8_t)(REX | rex);
    *out++ = 0xb8 | (dst & 7);
    memcpy(out, &value, sizeof value);
    masm->cursor = out + (fits_unsigned ? 4 : 8);
    widths_note_write(&masm->zero_extension.widths, dst, fits_unsigned ? WROTE_32_BITS : WROTE_64_BITS);
}

void x86_alu(struct masm *masm, enum alu_op op, enum machine_type type, struct operand a, struct operand b)
{
    if (is_imm32(b))
        x86_emit_imm(masm, sized(fits_signed(b.immediate, 8) ? X86_ALU_IMM8 : X86_ALU_IMM | IMM32, type), op, a,
                     (int32_t)b.immediate);
    else if (a.kind == OPERAND_REG)
        x86_emit(masm, sized(op << 3 | ALU_TO_FIELD, type), a.reg, b);
    else
        x86_emit(masm, sized(op << 3 | ALU_TO_RM, type), b.reg, a);
}

/* Fixups. A FIXUP_CONSTANT is only the displacement, and its detail the size of the immediate that follows. */

enum { SHORT_JUMP_SIZE = 2, SHORT_FRAME_SIZE = 4 };

static int32_t frame_change(const struct masm *masm, const struct fixup *fixup)
{
    return (int32_t)(fixup_frame_span(masm, fixup) - CALL_PUSHED_SIZE);
}

unsigned fixup_size(const struct masm *masm, const struct fixup *fixup, int64_t distance)
{
    switch (fixup->kind) {
    case FIXUP_JUMP: return fits_signed(distance - SHORT_JUMP_SIZE, 8) ? SHORT_JUMP_SIZE : 5;
    case FIXUP_BRANCH: return fits_signed(distance - SHORT_JUMP_SIZE, 8) ? SHORT_JUMP_SIZE : 6;
    case FIXUP_CONSTANT: return 4;
    case FIXUP_LABEL_ADDRESS:
    case FIXUP_TABLE_ADDRESS: return 7;
    case FIXUP_ENTER_FRAME:
    case FIXUP_LEAVE_FRAME: return fits_signed(frame_change(masm, fixup), 8) ? SHORT_FRAME_SIZE : 7;
    default: return 5;
    }
}

uint32_t fixup_opposite_branch(uint32_t detail)
{
    return detail ^ 1;
}

static void write_no_ops(uint8_t *out, unsigned size)
{
    static const uint8_t no_ops[][10] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
        {0x66, 0x0f, 0x1f, 0x84},
        {0x66, 0x2e, 0x0f, 0x1f, 0x84},
    };
    while (size) {
        unsigned piece = MIN(size, COUNT_OF(no_ops));
        memcpy(out, no_ops[piece - 1], piece);
        out += piece;
        size -= piece;
    }
}

static void write_frame_change(uint8_t *out, const struct fixup *fixup, int32_t size)
{
    bool is_short = fixup->size == SHORT_FRAME_SIZE;
    *out++ = REX | REX_W;
    *out++ = (uint8_t)(is_short ? X86_ALU_IMM8 : X86_ALU_IMM);
    *out++ = MOD_REGISTER | (fixup->kind == FIXUP_ENTER_FRAME ? ALU_SUB : ALU_ADD) << 3 | RSP;
    memcpy(out, &size, is_short ? 1 : 4);
}

void fixup_write(const struct masm *masm, const struct fixup *fixup, uint8_t *out, uintptr_t pc, uintptr_t target)
{
    int64_t displacement = (int64_t)(target - pc - fixup->size);
    switch (fixup->kind) {
    case FIXUP_ALIGN: write_no_ops(out, fixup->size); return;
    case FIXUP_ENTER_FRAME:
    case FIXUP_LEAVE_FRAME: write_frame_change(out, fixup, frame_change(masm, fixup)); return;
    case FIXUP_JUMP:
    case FIXUP_NEAR_JUMP: *out++ = fixup->size == SHORT_JUMP_SIZE ? 0xeb : 0xe9; break;
    case FIXUP_CALL:
    case FIXUP_NEAR_CALL: *out++ = 0xe8; break;
    case FIXUP_BRANCH:
        if (fixup->size != SHORT_JUMP_SIZE)
            *out++ = 0x0f;
        *out++ = (uint8_t)((fixup->size == SHORT_JUMP_SIZE ? 0x70 : 0x80) | fixup->detail);
        break;
    case FIXUP_CONSTANT: displacement -= fixup->detail; break;
    default:
        *out++ = (uint8_t)(REX | REX_W | high_bit((reg)fixup->detail, REX_R));
        *out++ = (uint8_t)X86_LEA;
        *out++ = (uint8_t)((fixup->detail & 7) << 3 | RM_RIP);
    }
    assert(fits_signed(displacement, 32));
    if (fixup->size == SHORT_JUMP_SIZE)
        *out = (uint8_t)displacement;
    else
        put32(out, displacement);
}
