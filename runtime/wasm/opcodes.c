#include "runtime/wasm/opcodes.h"

#include "runtime/wasm/numeric_opcodes.h"
#include "runtime/wasm/reader.h"

#include <ctype.h>

enum {
#define X(name, result, first, second, third, flags) \
    IMMEDIATES_OF_##name = (flags)&MOP_HAS_LANE ? IMM_LANE : (flags)&MOP_HAS_SHUFFLE ? IMM_V128 : IMM_NONE,
    MACHINE_OPS(X)
#undef X
};

const struct wasm_opcode_info wasm_opcodes[WASM_OPCODE_COUNT] = {
#define GENERAL(name, encoding, text, immediates) [OP_##name] = {encoding, IMM_##immediates, MT_NONE, MT_NONE, 0},
#define ACCESS(name, encoding, immediates, value, access, alignment) \
    [OP_##name] = {encoding, IMM_##immediates, MT_##value, MT_##access, alignment},
#define ATOMIC(name, encoding, text, kind, value, access, alignment) \
    ACCESS(name, encoding, ATOMIC, value, access, alignment)
#define NUMERIC(name, encoding) [OP_##name] = {encoding, IMMEDIATES_OF_##name, MT_NONE, MT_NONE, 0},
    GENERAL_OPCODES(GENERAL) ATOMIC_OPCODES(ATOMIC) ACCESS_OPCODES(ACCESS) NUMERIC_OPCODES(NUMERIC)
#undef GENERAL
#undef ACCESS
#undef ATOMIC
#undef NUMERIC
};

const uint16_t wasm_opcode_by_slot[OPCODE_SLOT_COUNT] = {
#define X(name, ...) [OPCODE_SLOT(FIRST_OF(__VA_ARGS__, 0))] = OP_##name,
#define FIRST_OF(first, ...) first
    GENERAL_OPCODES(X) ATOMIC_OPCODES(X) ACCESS_OPCODES(X) NUMERIC_OPCODES(X)
#undef X
};

static const char *const spellings[WASM_OPCODE_COUNT] = {[OP_ILLEGAL] = "illegal",
#define AS_WRITTEN(name, encoding, text, ...) [OP_##name] = text,
#define FROM_NAME(name, ...) [OP_##name] = #name,
                                                         GENERAL_OPCODES(AS_WRITTEN) ATOMIC_OPCODES(AS_WRITTEN)
                                                             ACCESS_OPCODES(FROM_NAME) NUMERIC_OPCODES(FROM_NAME)
#undef AS_WRITTEN
#undef FROM_NAME
};

const char *wasm_opcode_name(enum wasm_opcode opcode, char buffer[WASM_OPCODE_NAME_SIZE])
{
    const char *spelling = spellings[opcode];
    if (opcode < OP_FIRST_ACCESS)
        return spelling;
    for (size_t i = 0, size = strlen(spelling); i <= size; i++)
        buffer[i] = (char)tolower(spelling[i]);
    buffer[strcspn(buffer, "_")] = '.';
    return buffer;
}

enum atomic_kind wasm_atomic_kind(enum wasm_opcode atomic)
{
#define X(name, encoding, text, kind, ...) ATOMIC_##kind,
    static const uint8_t kinds[] = {ATOMIC_OPCODES(X)};
#undef X
    return kinds[atomic - OP_FIRST_ATOMIC];
}

unsigned wasm_atomic_operand_count(enum wasm_opcode atomic)
{
#define X(name, operands) operands,
    static const uint8_t counts[] = {ATOMIC_KINDS(X)};
#undef X
    return 1 + counts[wasm_atomic_kind(atomic)];
}
