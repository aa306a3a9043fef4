/* The instructions of the threads proposal that access a memory. */
#pragma once

/* Columns: name, and how many operands follow the address. */
#define ATOMIC_KINDS(X) \
    X(LOAD, 0)          \
    X(STORE, 1)         \
    X(ADD, 1)           \
    X(SUB, 1)           \
    X(AND, 1)           \
    X(OR, 1)            \
    X(XOR, 1)           \
    X(XCHG, 1)          \
    X(CMPXCHG, 2)       \
    X(NOTIFY, 1)        \
    X(WAIT, 2)

enum atomic_kind {
#define X(name, operands) ATOMIC_##name,
    ATOMIC_KINDS(X)
#undef X
};

/* Columns: name, encoding, name in text, kind, the type on the stack, the form in memory, alignment. */
#define ATOMIC_OPCODES(X)                                                                      \
    X(MEMORY_ATOMIC_NOTIFY, 0xfe000, "memory.atomic.notify", NOTIFY, I32, I32, 2)              \
    X(MEMORY_ATOMIC_WAIT32, 0xfe001, "memory.atomic.wait32", WAIT, I32, I32, 2)                \
    X(MEMORY_ATOMIC_WAIT64, 0xfe002, "memory.atomic.wait64", WAIT, I64, I64, 3)                \
    X(I32_ATOMIC_LOAD, 0xfe010, "i32.atomic.load", LOAD, I32, I32, 2)                          \
    X(I64_ATOMIC_LOAD, 0xfe011, "i64.atomic.load", LOAD, I64, I64, 3)                          \
    X(I32_ATOMIC_LOAD8_U, 0xfe012, "i32.atomic.load8_u", LOAD, I32, U8, 0)                     \
    X(I32_ATOMIC_LOAD16_U, 0xfe013, "i32.atomic.load16_u", LOAD, I32, U16, 1)                  \
    X(I64_ATOMIC_LOAD8_U, 0xfe014, "i64.atomic.load8_u", LOAD, I64, U8, 0)                     \
    X(I64_ATOMIC_LOAD16_U, 0xfe015, "i64.atomic.load16_u", LOAD, I64, U16, 1)                  \
    X(I64_ATOMIC_LOAD32_U, 0xfe016, "i64.atomic.load32_u", LOAD, I64, I32, 2)                  \
    X(I32_ATOMIC_STORE, 0xfe017, "i32.atomic.store", STORE, I32, I32, 2)                       \
    X(I64_ATOMIC_STORE, 0xfe018, "i64.atomic.store", STORE, I64, I64, 3)                       \
    X(I32_ATOMIC_STORE8, 0xfe019, "i32.atomic.store8", STORE, I32, U8, 0)                      \
    X(I32_ATOMIC_STORE16, 0xfe01a, "i32.atomic.store16", STORE, I32, U16, 1)                   \
    X(I64_ATOMIC_STORE8, 0xfe01b, "i64.atomic.store8", STORE, I64, U8, 0)                      \
    X(I64_ATOMIC_STORE16, 0xfe01c, "i64.atomic.store16", STORE, I64, U16, 1)                   \
    X(I64_ATOMIC_STORE32, 0xfe01d, "i64.atomic.store32", STORE, I64, I32, 2)                   \
    X(I32_ATOMIC_RMW_ADD, 0xfe01e, "i32.atomic.rmw.add", ADD, I32, I32, 2)                     \
    X(I64_ATOMIC_RMW_ADD, 0xfe01f, "i64.atomic.rmw.add", ADD, I64, I64, 3)                     \
    X(I32_ATOMIC_RMW8_ADD_U, 0xfe020, "i32.atomic.rmw8.add_u", ADD, I32, U8, 0)                \
    X(I32_ATOMIC_RMW16_ADD_U, 0xfe021, "i32.atomic.rmw16.add_u", ADD, I32, U16, 1)             \
    X(I64_ATOMIC_RMW8_ADD_U, 0xfe022, "i64.atomic.rmw8.add_u", ADD, I64, U8, 0)                \
    X(I64_ATOMIC_RMW16_ADD_U, 0xfe023, "i64.atomic.rmw16.add_u", ADD, I64, U16, 1)             \
    X(I64_ATOMIC_RMW32_ADD_U, 0xfe024, "i64.atomic.rmw32.add_u", ADD, I64, I32, 2)             \
    X(I32_ATOMIC_RMW_SUB, 0xfe025, "i32.atomic.rmw.sub", SUB, I32, I32, 2)                     \
    X(I64_ATOMIC_RMW_SUB, 0xfe026, "i64.atomic.rmw.sub", SUB, I64, I64, 3)                     \
    X(I32_ATOMIC_RMW8_SUB_U, 0xfe027, "i32.atomic.rmw8.sub_u", SUB, I32, U8, 0)                \
    X(I32_ATOMIC_RMW16_SUB_U, 0xfe028, "i32.atomic.rmw16.sub_u", SUB, I32, U16, 1)             \
    X(I64_ATOMIC_RMW8_SUB_U, 0xfe029, "i64.atomic.rmw8.sub_u", SUB, I64, U8, 0)                \
    X(I64_ATOMIC_RMW16_SUB_U, 0xfe02a, "i64.atomic.rmw16.sub_u", SUB, I64, U16, 1)             \
    X(I64_ATOMIC_RMW32_SUB_U, 0xfe02b, "i64.atomic.rmw32.sub_u", SUB, I64, I32, 2)             \
    X(I32_ATOMIC_RMW_AND, 0xfe02c, "i32.atomic.rmw.and", AND, I32, I32, 2)                     \
    X(I64_ATOMIC_RMW_AND, 0xfe02d, "i64.atomic.rmw.and", AND, I64, I64, 3)                     \
    X(I32_ATOMIC_RMW8_AND_U, 0xfe02e, "i32.atomic.rmw8.and_u", AND, I32, U8, 0)                \
    X(I32_ATOMIC_RMW16_AND_U, 0xfe02f, "i32.atomic.rmw16.and_u", AND, I32, U16, 1)             \
    X(I64_ATOMIC_RMW8_AND_U, 0xfe030, "i64.atomic.rmw8.and_u", AND, I64, U8, 0)                \
    X(I64_ATOMIC_RMW16_AND_U, 0xfe031, "i64.atomic.rmw16.and_u", AND, I64, U16, 1)             \
    X(I64_ATOMIC_RMW32_AND_U, 0xfe032, "i64.atomic.rmw32.and_u", AND, I64, I32, 2)             \
    X(I32_ATOMIC_RMW_OR, 0xfe033, "i32.atomic.rmw.or", OR, I32, I32, 2)                        \
    X(I64_ATOMIC_RMW_OR, 0xfe034, "i64.atomic.rmw.or", OR, I64, I64, 3)                        \
    X(I32_ATOMIC_RMW8_OR_U, 0xfe035, "i32.atomic.rmw8.or_u", OR, I32, U8, 0)                   \
    X(I32_ATOMIC_RMW16_OR_U, 0xfe036, "i32.atomic.rmw16.or_u", OR, I32, U16, 1)                \
    X(I64_ATOMIC_RMW8_OR_U, 0xfe037, "i64.atomic.rmw8.or_u", OR, I64, U8, 0)                   \
    X(I64_ATOMIC_RMW16_OR_U, 0xfe038, "i64.atomic.rmw16.or_u", OR, I64, U16, 1)                \
    X(I64_ATOMIC_RMW32_OR_U, 0xfe039, "i64.atomic.rmw32.or_u", OR, I64, I32, 2)                \
    X(I32_ATOMIC_RMW_XOR, 0xfe03a, "i32.atomic.rmw.xor", XOR, I32, I32, 2)                     \
    X(I64_ATOMIC_RMW_XOR, 0xfe03b, "i64.atomic.rmw.xor", XOR, I64, I64, 3)                     \
    X(I32_ATOMIC_RMW8_XOR_U, 0xfe03c, "i32.atomic.rmw8.xor_u", XOR, I32, U8, 0)                \
    X(I32_ATOMIC_RMW16_XOR_U, 0xfe03d, "i32.atomic.rmw16.xor_u", XOR, I32, U16, 1)             \
    X(I64_ATOMIC_RMW8_XOR_U, 0xfe03e, "i64.atomic.rmw8.xor_u", XOR, I64, U8, 0)                \
    X(I64_ATOMIC_RMW16_XOR_U, 0xfe03f, "i64.atomic.rmw16.xor_u", XOR, I64, U16, 1)             \
    X(I64_ATOMIC_RMW32_XOR_U, 0xfe040, "i64.atomic.rmw32.xor_u", XOR, I64, I32, 2)             \
    X(I32_ATOMIC_RMW_XCHG, 0xfe041, "i32.atomic.rmw.xchg", XCHG, I32, I32, 2)                  \
    X(I64_ATOMIC_RMW_XCHG, 0xfe042, "i64.atomic.rmw.xchg", XCHG, I64, I64, 3)                  \
    X(I32_ATOMIC_RMW8_XCHG_U, 0xfe043, "i32.atomic.rmw8.xchg_u", XCHG, I32, U8, 0)             \
    X(I32_ATOMIC_RMW16_XCHG_U, 0xfe044, "i32.atomic.rmw16.xchg_u", XCHG, I32, U16, 1)          \
    X(I64_ATOMIC_RMW8_XCHG_U, 0xfe045, "i64.atomic.rmw8.xchg_u", XCHG, I64, U8, 0)             \
    X(I64_ATOMIC_RMW16_XCHG_U, 0xfe046, "i64.atomic.rmw16.xchg_u", XCHG, I64, U16, 1)          \
    X(I64_ATOMIC_RMW32_XCHG_U, 0xfe047, "i64.atomic.rmw32.xchg_u", XCHG, I64, I32, 2)          \
    X(I32_ATOMIC_RMW_CMPXCHG, 0xfe048, "i32.atomic.rmw.cmpxchg", CMPXCHG, I32, I32, 2)         \
    X(I64_ATOMIC_RMW_CMPXCHG, 0xfe049, "i64.atomic.rmw.cmpxchg", CMPXCHG, I64, I64, 3)         \
    X(I32_ATOMIC_RMW8_CMPXCHG_U, 0xfe04a, "i32.atomic.rmw8.cmpxchg_u", CMPXCHG, I32, U8, 0)    \
    X(I32_ATOMIC_RMW16_CMPXCHG_U, 0xfe04b, "i32.atomic.rmw16.cmpxchg_u", CMPXCHG, I32, U16, 1) \
    X(I64_ATOMIC_RMW8_CMPXCHG_U, 0xfe04c, "i64.atomic.rmw8.cmpxchg_u", CMPXCHG, I64, U8, 0)    \
    X(I64_ATOMIC_RMW16_CMPXCHG_U, 0xfe04d, "i64.atomic.rmw16.cmpxchg_u", CMPXCHG, I64, U16, 1) \
    X(I64_ATOMIC_RMW32_CMPXCHG_U, 0xfe04e, "i64.atomic.rmw32.cmpxchg_u", CMPXCHG, I64, I32, 2)
