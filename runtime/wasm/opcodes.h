/* Every instruction: its encoding, its name and its immediates.
 * An encoding is the opcode's byte, or a prefix byte followed by three hex digits of the number after it. */
#pragma once

#include "arch/machine_ops.h"
#include "runtime/wasm/atomic_opcodes.h"

/* What follows an opcode, in the order of the binary format. Unless noted, each word stands for an index. */
enum wasm_immediates {
    IMM_NONE,
    IMM_LABEL,
    IMM_FUNCTION,
    IMM_LOCAL,
    IMM_GLOBAL,
    IMM_TABLE,
    IMM_MEMORY,
    IMM_TAG,
    IMM_TYPE,
    IMM_DATA,
    IMM_ELEMENT,
    IMM_TYPE_TABLE,
    IMM_TYPE_FIELD,
    IMM_TYPE_COUNT,
    IMM_TYPE_DATA,
    IMM_TYPE_ELEMENT,
    IMM_TYPE_TYPE, /* In this and the next two, the destination comes first. */
    IMM_MEMORY_MEMORY,
    IMM_TABLE_TABLE,
    IMM_DATA_MEMORY,
    IMM_ELEMENT_TABLE,
    IMM_BLOCK,   /* A block type. */
    IMM_CATCHES, /* A block type and a list of catch clauses. */
    IMM_LABELS,  /* A list of labels and a default. */
    IMM_VALUE_TYPES,
    IMM_HEAP_TYPE,
    IMM_CAST,
    IMM_NULLABLE_CAST,
    IMM_LABEL_CAST,
    IMM_I32,
    IMM_I64,
    IMM_F32,
    IMM_F64,
    IMM_V128, /* A constant, or the lanes of a shuffle. */
    IMM_LANE,
    IMM_LOAD, /* Alignment, memory and offset. */
    IMM_STORE,
    IMM_LOAD_LANE, /* The same and a lane. */
    IMM_STORE_LANE,
    IMM_ATOMIC, /* As for a load. */
    IMM_ZERO_BYTE,
};
enum { WASM_IMMEDIATES_COUNT = IMM_ZERO_BYTE + 1 };

/* Columns: name, encoding, name in text, immediates. */
#define GENERAL_OPCODES(X)                                            \
    X(UNREACHABLE, 0x00, "unreachable", NONE)                         \
    X(NOP, 0x01, "nop", NONE)                                         \
    X(BLOCK, 0x02, "block", BLOCK)                                    \
    X(LOOP, 0x03, "loop", BLOCK)                                      \
    X(IF, 0x04, "if", BLOCK)                                          \
    X(ELSE, 0x05, "else", NONE)                                       \
    X(TRY, 0x06, "try", BLOCK)                                        \
    X(CATCH, 0x07, "catch", TAG)                                      \
    X(THROW, 0x08, "throw", TAG)                                      \
    X(RETHROW, 0x09, "rethrow", LABEL)                                \
    X(THROW_REF, 0x0a, "throw_ref", NONE)                             \
    X(END, 0x0b, "end", NONE)                                         \
    X(BR, 0x0c, "br", LABEL)                                          \
    X(BR_IF, 0x0d, "br_if", LABEL)                                    \
    X(BR_TABLE, 0x0e, "br_table", LABELS)                             \
    X(RETURN, 0x0f, "return", NONE)                                   \
    X(CALL, 0x10, "call", FUNCTION)                                   \
    X(CALL_INDIRECT, 0x11, "call_indirect", TYPE_TABLE)               \
    X(RETURN_CALL, 0x12, "return_call", FUNCTION)                     \
    X(RETURN_CALL_INDIRECT, 0x13, "return_call_indirect", TYPE_TABLE) \
    X(CALL_REF, 0x14, "call_ref", TYPE)                               \
    X(RETURN_CALL_REF, 0x15, "return_call_ref", TYPE)                 \
    X(DELEGATE, 0x18, "delegate", LABEL)                              \
    X(CATCH_ALL, 0x19, "catch_all", NONE)                             \
    X(DROP, 0x1a, "drop", NONE)                                       \
    X(SELECT, 0x1b, "select", NONE)                                   \
    X(SELECT_TYPED, 0x1c, "select", VALUE_TYPES)                      \
    X(TRY_TABLE, 0x1f, "try_table", CATCHES)                          \
    X(LOCAL_GET, 0x20, "local.get", LOCAL)                            \
    X(LOCAL_SET, 0x21, "local.set", LOCAL)                            \
    X(LOCAL_TEE, 0x22, "local.tee", LOCAL)                            \
    X(GLOBAL_GET, 0x23, "global.get", GLOBAL)                         \
    X(GLOBAL_SET, 0x24, "global.set", GLOBAL)                         \
    X(TABLE_GET, 0x25, "table.get", TABLE)                            \
    X(TABLE_SET, 0x26, "table.set", TABLE)                            \
    X(MEMORY_SIZE, 0x3f, "memory.size", MEMORY)                       \
    X(MEMORY_GROW, 0x40, "memory.grow", MEMORY)                       \
    X(I32_CONST, 0x41, "i32.const", I32)                              \
    X(I64_CONST, 0x42, "i64.const", I64)                              \
    X(F32_CONST, 0x43, "f32.const", F32)                              \
    X(F64_CONST, 0x44, "f64.const", F64)                              \
    X(REF_NULL, 0xd0, "ref.null", HEAP_TYPE)                          \
    X(REF_IS_NULL, 0xd1, "ref.is_null", NONE)                         \
    X(REF_FUNC, 0xd2, "ref.func", FUNCTION)                           \
    X(REF_EQ, 0xd3, "ref.eq", NONE)                                   \
    X(REF_AS_NON_NULL, 0xd4, "ref.as_non_null", NONE)                 \
    X(BR_ON_NULL, 0xd5, "br_on_null", LABEL)                          \
    X(BR_ON_NON_NULL, 0xd6, "br_on_non_null", LABEL)                  \
    X(STRUCT_NEW, 0xfb000, "struct.new", TYPE)                        \
    X(STRUCT_NEW_DEFAULT, 0xfb001, "struct.new_default", TYPE)        \
    X(STRUCT_GET, 0xfb002, "struct.get", TYPE_FIELD)                  \
    X(STRUCT_GET_S, 0xfb003, "struct.get_s", TYPE_FIELD)              \
    X(STRUCT_GET_U, 0xfb004, "struct.get_u", TYPE_FIELD)              \
    X(STRUCT_SET, 0xfb005, "struct.set", TYPE_FIELD)                  \
    X(ARRAY_NEW, 0xfb006, "array.new", TYPE)                          \
    X(ARRAY_NEW_DEFAULT, 0xfb007, "array.new_default", TYPE)          \
    X(ARRAY_NEW_FIXED, 0xfb008, "array.new_fixed", TYPE_COUNT)        \
    X(ARRAY_NEW_DATA, 0xfb009, "array.new_data", TYPE_DATA)           \
    X(ARRAY_NEW_ELEM, 0xfb00a, "array.new_elem", TYPE_ELEMENT)        \
    X(ARRAY_GET, 0xfb00b, "array.get", TYPE)                          \
    X(ARRAY_GET_S, 0xfb00c, "array.get_s", TYPE)                      \
    X(ARRAY_GET_U, 0xfb00d, "array.get_u", TYPE)                      \
    X(ARRAY_SET, 0xfb00e, "array.set", TYPE)                          \
    X(ARRAY_LEN, 0xfb00f, "array.len", NONE)                          \
    X(ARRAY_FILL, 0xfb010, "array.fill", TYPE)                        \
    X(ARRAY_COPY, 0xfb011, "array.copy", TYPE_TYPE)                   \
    X(ARRAY_INIT_DATA, 0xfb012, "array.init_data", TYPE_DATA)         \
    X(ARRAY_INIT_ELEM, 0xfb013, "array.init_elem", TYPE_ELEMENT)      \
    X(REF_TEST, 0xfb014, "ref.test", CAST)                            \
    X(REF_TEST_NULL, 0xfb015, "ref.test", NULLABLE_CAST)              \
    X(REF_CAST, 0xfb016, "ref.cast", CAST)                            \
    X(REF_CAST_NULL, 0xfb017, "ref.cast", NULLABLE_CAST)              \
    X(BR_ON_CAST, 0xfb018, "br_on_cast", LABEL_CAST)                  \
    X(BR_ON_CAST_FAIL, 0xfb019, "br_on_cast_fail", LABEL_CAST)        \
    X(ANY_CONVERT_EXTERN, 0xfb01a, "any.convert_extern", NONE)        \
    X(EXTERN_CONVERT_ANY, 0xfb01b, "extern.convert_any", NONE)        \
    X(REF_I31, 0xfb01c, "ref.i31", NONE)                              \
    X(I31_GET_S, 0xfb01d, "i31.get_s", NONE)                          \
    X(I31_GET_U, 0xfb01e, "i31.get_u", NONE)                          \
    X(MEMORY_INIT, 0xfc008, "memory.init", DATA_MEMORY)               \
    X(DATA_DROP, 0xfc009, "data.drop", DATA)                          \
    X(MEMORY_COPY, 0xfc00a, "memory.copy", MEMORY_MEMORY)             \
    X(MEMORY_FILL, 0xfc00b, "memory.fill", MEMORY)                    \
    X(TABLE_INIT, 0xfc00c, "table.init", ELEMENT_TABLE)               \
    X(ELEM_DROP, 0xfc00d, "elem.drop", ELEMENT)                       \
    X(TABLE_COPY, 0xfc00e, "table.copy", TABLE_TABLE)                 \
    X(TABLE_GROW, 0xfc00f, "table.grow", TABLE)                       \
    X(TABLE_SIZE, 0xfc010, "table.size", TABLE)                       \
    X(TABLE_FILL, 0xfc011, "table.fill", TABLE)                       \
    X(V128_CONST, 0xfd00c, "v128.const", V128)                        \
    X(ATOMIC_FENCE, 0xfe003, "atomic.fence", ZERO_BYTE)

/* Columns: name, encoding, immediates, the type on the stack, the form in memory, natural alignment. */
#define ACCESS_OPCODES(X)                                       \
    X(I32_LOAD, 0x28, LOAD, I32, I32, 2)                        \
    X(I64_LOAD, 0x29, LOAD, I64, I64, 3)                        \
    X(F32_LOAD, 0x2a, LOAD, F32, F32, 2)                        \
    X(F64_LOAD, 0x2b, LOAD, F64, F64, 3)                        \
    X(I32_LOAD8_S, 0x2c, LOAD, I32, S8, 0)                      \
    X(I32_LOAD8_U, 0x2d, LOAD, I32, U8, 0)                      \
    X(I32_LOAD16_S, 0x2e, LOAD, I32, S16, 1)                    \
    X(I32_LOAD16_U, 0x2f, LOAD, I32, U16, 1)                    \
    X(I64_LOAD8_S, 0x30, LOAD, I64, S8_TO_I64, 0)               \
    X(I64_LOAD8_U, 0x31, LOAD, I64, U8, 0)                      \
    X(I64_LOAD16_S, 0x32, LOAD, I64, S16_TO_I64, 1)             \
    X(I64_LOAD16_U, 0x33, LOAD, I64, U16, 1)                    \
    X(I64_LOAD32_S, 0x34, LOAD, I64, S32_TO_I64, 2)             \
    X(I64_LOAD32_U, 0x35, LOAD, I64, I32, 2)                    \
    X(I32_STORE, 0x36, STORE, I32, I32, 2)                      \
    X(I64_STORE, 0x37, STORE, I64, I64, 3)                      \
    X(F32_STORE, 0x38, STORE, F32, F32, 2)                      \
    X(F64_STORE, 0x39, STORE, F64, F64, 3)                      \
    X(I32_STORE8, 0x3a, STORE, I32, U8, 0)                      \
    X(I32_STORE16, 0x3b, STORE, I32, U16, 1)                    \
    X(I64_STORE8, 0x3c, STORE, I64, U8, 0)                      \
    X(I64_STORE16, 0x3d, STORE, I64, U16, 1)                    \
    X(I64_STORE32, 0x3e, STORE, I64, I32, 2)                    \
    X(V128_LOAD, 0xfd000, LOAD, V128, V128, 4)                  \
    X(V128_LOAD8X8_S, 0xfd001, LOAD, V128, V128_8X8_S, 3)       \
    X(V128_LOAD8X8_U, 0xfd002, LOAD, V128, V128_8X8_U, 3)       \
    X(V128_LOAD16X4_S, 0xfd003, LOAD, V128, V128_16X4_S, 3)     \
    X(V128_LOAD16X4_U, 0xfd004, LOAD, V128, V128_16X4_U, 3)     \
    X(V128_LOAD32X2_S, 0xfd005, LOAD, V128, V128_32X2_S, 3)     \
    X(V128_LOAD32X2_U, 0xfd006, LOAD, V128, V128_32X2_U, 3)     \
    X(V128_LOAD8_SPLAT, 0xfd007, LOAD, V128, V128_8_SPLAT, 0)   \
    X(V128_LOAD16_SPLAT, 0xfd008, LOAD, V128, V128_16_SPLAT, 1) \
    X(V128_LOAD32_SPLAT, 0xfd009, LOAD, V128, V128_32_SPLAT, 2) \
    X(V128_LOAD64_SPLAT, 0xfd00a, LOAD, V128, V128_64_SPLAT, 3) \
    X(V128_STORE, 0xfd00b, STORE, V128, V128, 4)                \
    X(V128_LOAD8_LANE, 0xfd054, LOAD_LANE, V128, U8, 0)         \
    X(V128_LOAD16_LANE, 0xfd055, LOAD_LANE, V128, U16, 1)       \
    X(V128_LOAD32_LANE, 0xfd056, LOAD_LANE, V128, I32, 2)       \
    X(V128_LOAD64_LANE, 0xfd057, LOAD_LANE, V128, I64, 3)       \
    X(V128_STORE8_LANE, 0xfd058, STORE_LANE, V128, U8, 0)       \
    X(V128_STORE16_LANE, 0xfd059, STORE_LANE, V128, U16, 1)     \
    X(V128_STORE32_LANE, 0xfd05a, STORE_LANE, V128, I32, 2)     \
    X(V128_STORE64_LANE, 0xfd05b, STORE_LANE, V128, I64, 3)     \
    X(V128_LOAD32_ZERO, 0xfd05c, LOAD, V128, V128_32_ZERO, 2)   \
    X(V128_LOAD64_ZERO, 0xfd05d, LOAD, V128, V128_64_ZERO, 3)

enum wasm_opcode {
    OP_ILLEGAL,
#define X(name, ...) OP_##name,
    GENERAL_OPCODES(X) ATOMIC_OPCODES(X) ACCESS_OPCODES(X) MACHINE_OPS(X)
#undef X
        WASM_OPCODE_COUNT,
    OP_FIRST_ATOMIC = OP_MEMORY_ATOMIC_NOTIFY,
    OP_FIRST_ACCESS = OP_I32_LOAD,
    OP_FIRST_NUMERIC = WASM_OPCODE_COUNT - MACHINE_OP_COUNT,
};

enum wasm_prefix { PREFIX_GC = 0xfb, PREFIX_MISC = 0xfc, PREFIX_SIMD = 0xfd, PREFIX_ATOMIC = 0xfe };

enum { ENCODING_PREFIX_SHIFT = 12, WASM_OPCODE_NAME_SIZE = 48 };

struct wasm_opcode_info {
    uint32_t encoding;
    uint8_t immediates; /* An enum wasm_immediates. */
    /* For loads, stores and atomics, each an enum machine_type. */
    uint8_t value, access;
    uint8_t alignment; /* As a power of two. */
};

extern const struct wasm_opcode_info wasm_opcodes[WASM_OPCODE_COUNT];

/* As in the text format. The result is `buffer` or a constant. */
const char *wasm_opcode_name(enum wasm_opcode opcode, char buffer[WASM_OPCODE_NAME_SIZE]);

static inline bool wasm_opcode_is_numeric(enum wasm_opcode opcode)
{
    return opcode >= OP_FIRST_NUMERIC;
}

static inline bool wasm_opcode_is_atomic(enum wasm_opcode opcode)
{
    return opcode >= OP_FIRST_ATOMIC && opcode < OP_FIRST_ACCESS;
}

enum atomic_kind wasm_atomic_kind(enum wasm_opcode atomic);
/* Its address is one of them. */
unsigned wasm_atomic_operand_count(enum wasm_opcode atomic);

/* Whether it is a plain load or store of linear memory. */
static inline bool wasm_opcode_is_access(enum wasm_opcode opcode)
{
    return opcode >= OP_FIRST_ACCESS && opcode < OP_FIRST_NUMERIC;
}

static inline enum machine_op wasm_machine_op(enum wasm_opcode numeric)
{
    return (enum machine_op)(numeric - OP_FIRST_NUMERIC);
}
