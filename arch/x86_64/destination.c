/* Which general register an instruction writes, and how much of it, read from its opcode. */
#include "arch/x86_64/encoder.h"

enum destination {
    TO_EITHER, /* An opcode that is not listed is taken to spoil both of its operands. */
    TO_FIELD,
    TO_RM,
    TO_RM_UNLESS_COMPARING,
    TO_RM_IF_NOT_OR_NEG,
    TO_NEITHER, /* Or only to the lowest byte, or to a temporary that it does not name. */
};

#define OPCODE_KEY(op) ((op) & (MAP_0F | UINT8_MAX))
#define ALU_DESTINATIONS(op) [(op) << 3 | ALU_TO_RM] = TO_RM, [(op) << 3 | ALU_TO_FIELD] = TO_FIELD
#define FOUR_FROM(key, value) [(key)] = (value), [(key) + 1] = (value), [(key) + 2] = (value), [(key) + 3] = (value)
#define EACH_CONDITION(op, value)                                                                                 \
    FOUR_FROM(OPCODE_KEY(op), value), FOUR_FROM(OPCODE_KEY(op) + 4, value), FOUR_FROM(OPCODE_KEY(op) + 8, value), \
        FOUR_FROM(OPCODE_KEY(op) + 12, value)

static const uint8_t destinations[2 * MAP_0F] = {
    ALU_DESTINATIONS(ALU_ADD),
    ALU_DESTINATIONS(ALU_SUB),
    ALU_DESTINATIONS(ALU_AND),
    ALU_DESTINATIONS(ALU_OR),
    ALU_DESTINATIONS(ALU_XOR),
    [ALU_CMP << 3 | ALU_TO_RM] = TO_NEITHER,
    [ALU_CMP << 3 | ALU_TO_FIELD] = TO_NEITHER,
    EACH_CONDITION(X86_CMOV, TO_FIELD),
    EACH_CONDITION(X86_SET, TO_NEITHER),
    [OPCODE_KEY(X86_MOV)] = TO_FIELD,
    [OPCODE_KEY(X86_MOVZX8)] = TO_FIELD,
    [OPCODE_KEY(X86_MOVZX16)] = TO_FIELD,
    [OPCODE_KEY(X86_MOVSX8)] = TO_FIELD,
    [OPCODE_KEY(X86_MOVSX16)] = TO_FIELD,
    [OPCODE_KEY(X86_MOVSXD)] = TO_FIELD,
    [OPCODE_KEY(X86_LEA)] = TO_FIELD,
    [OPCODE_KEY(X86_IMUL)] = TO_FIELD,
    [OPCODE_KEY(X86_IMUL_IMM8)] = TO_FIELD,
    [OPCODE_KEY(X86_IMUL_IMM32)] = TO_FIELD,
    [OPCODE_KEY(X86_POPCNT)] = TO_FIELD,
    [OPCODE_KEY(X86_TZCNT)] = TO_FIELD,
    [OPCODE_KEY(X86_LZCNT)] = TO_FIELD,
    [OPCODE_KEY(X86_MOV_STORE)] = TO_RM,
    [OPCODE_KEY(X86_MOV_IMM)] = TO_RM,
    [OPCODE_KEY(X86_SHIFT_IMM)] = TO_RM,
    [OPCODE_KEY(X86_ALU_IMM)] = TO_RM_UNLESS_COMPARING,
    [OPCODE_KEY(X86_ALU_IMM8)] = TO_RM_UNLESS_COMPARING,
    [OPCODE_KEY(X86_UNARY)] = TO_RM_IF_NOT_OR_NEG,
    [OPCODE_KEY(X86_MOV_STORE8)] = TO_NEITHER,
    [OPCODE_KEY(X86_MOV_IMM8)] = TO_NEITHER,
    [OPCODE_KEY(X86_ALU_BYTE)] = TO_NEITHER,
    [OPCODE_KEY(X86_UNARY_BYTE)] = TO_NEITHER,
    [OPCODE_KEY(X86_TEST)] = TO_NEITHER,
    [OPCODE_KEY(X86_INDIRECT)] = TO_NEITHER,
    [OPCODE_KEY(X86_PREFETCH)] = TO_NEITHER,
};

static enum written_width width_written_by(opcode op)
{
    if (op & WIDE)
        return WROTE_64_BITS;
    return op == X86_MOVZX8 || op == X86_MOVZX16 ? WROTE_29_BITS : WROTE_32_BITS;
}

static void note_rm_written(struct register_widths *widths, reg rm, enum written_width width)
{
    if (rm != NO_REG && !reg_is_vector(rm))
        widths_note_write(widths, rm, width);
}

void x86_note_destination(struct register_widths *widths, opcode op, unsigned field, reg rm)
{
    enum destination destination = destinations[OPCODE_KEY(op)];
    if (destination == TO_FIELD) {
        widths_note_write(widths, (reg)field, width_written_by(op));
    } else if (destination == TO_EITHER) {
        widths_note_write(widths, (reg)field, WROTE_64_BITS);
        note_rm_written(widths, rm, WROTE_64_BITS);
    } else if (destination == TO_RM || (destination == TO_RM_UNLESS_COMPARING && field != ALU_CMP) ||
               (destination == TO_RM_IF_NOT_OR_NEG && (field == UNARY_NOT || field == UNARY_NEG))) {
        note_rm_written(widths, rm, width_written_by(op));
    }
}

/* With a VEX prefix, a general register in the field is always the result. One in `rm` is an input, but for the
 * instructions that take a lane out of a vector. */
void x86_note_vex_destination(struct register_widths *widths, opcode op, unsigned field, reg rm)
{
    opcode narrow = op & ~WIDE;
    bool field_is_operation = (op & ~3U) == X86_VECTOR_SHIFT_IMM;
    if (!reg_is_vector((reg)field) && !field_is_operation)
        widths_note_write(widths, (reg)field, width_written_by(op));
    else if (narrow == X86_MOVD_FROM_VECTOR || (narrow >= X86_PEXTRB && narrow <= X86_PEXTRD))
        note_rm_written(widths, rm, width_written_by(op));
}
