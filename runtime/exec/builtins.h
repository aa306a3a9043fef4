/* The routines in C that compiled code calls. Each takes the thread, then integer arguments.
 * An i32, f32 or reference arrives zero-extended, a float as its bits, and a v128 as two halves, low first. They find
 * the instance in thread->instance, and make all of their own checks, those for null included. */
#pragma once

#include "runtime/exec/thread.h"

enum builtin_effects {
    BUILTIN_MAY_GC = 1,        /* A safepoint. It looks after its own reference arguments. */
    BUILTIN_RAISES = 2,        /* May return with thread->pending set, to a fault: none throws an exception. */
    BUILTIN_WRITES_ARRAY = 4,  /* Elements of its first argument. */
    BUILTIN_WRITES_MEMORY = 8, /* Contents or size. */
    BUILTIN_WRITES_TABLE = 16, /* Elements or size. */
    BUILTIN_SLOW = BUILTIN_MAY_GC | BUILTIN_RAISES,
};

/* Name, function, parameters and result (n a number, r a reference), effects. The comments name the parameters. */
#define BUILTINS(X)                                                                                                 \
    X(NOTE_THROW, note_throw, "r:", 0)    /* exception: one that the calling frame throws and catches itself */     \
    X(REFILL, refill, "n:", BUILTIN_SLOW) /* size: then that much can be allocated inline */                        \
    X(STRUCT_NEW, struct_new, "n:r", BUILTIN_SLOW) /* shape: zeroed and young */                                    \
    X(ARRAY_NEW, array_new, "nn:r", BUILTIN_SLOW)  /* shape, length: zeroed, and young unless humongous */          \
    X(ARRAY_NEW_FILLED, array_new_filled, "nnnn:r", BUILTIN_SLOW)        /* shape, length, value, high half */      \
    X(ARRAY_NEW_FILLED_REF, array_new_filled_ref, "nnr:r", BUILTIN_SLOW) /* shape, length, value */                 \
    X(ARRAY_NEW_DATA, array_new_data, "nnnn:r", BUILTIN_SLOW)            /* shape, segment, from, length */         \
    X(ARRAY_NEW_ELEM, array_new_elem, "nnnn:r", BUILTIN_SLOW)            /* shape, segment, from, length */         \
    /* array, at, value, count, high half */                                                                        \
    X(ARRAY_FILL, array_fill, "rnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_ARRAY)                                        \
    X(ARRAY_FILL_REF, array_fill_ref, "rnrn:", BUILTIN_SLOW | BUILTIN_WRITES_ARRAY)                                 \
    /* array, at, source or segment, from, count */                                                                 \
    X(ARRAY_COPY, array_copy, "rnrnn:", BUILTIN_SLOW | BUILTIN_WRITES_ARRAY)                                        \
    X(ARRAY_INIT_DATA, array_init_data, "rnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_ARRAY)                              \
    X(ARRAY_INIT_ELEM, array_init_elem, "rnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_ARRAY)                              \
    /* The instruction's operands, then its immediates: the memory or table written, then the source or segment. */ \
    X(MEMORY_GROW, memory_grow, "nn:n", BUILTIN_SLOW | BUILTIN_WRITES_MEMORY) /* -1 is in the address type */       \
    X(MEMORY_FILL, memory_fill, "nnnn:", BUILTIN_SLOW | BUILTIN_WRITES_MEMORY)                                      \
    X(MEMORY_COPY, memory_copy, "nnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_MEMORY)                                     \
    X(MEMORY_INIT, memory_init, "nnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_MEMORY)                                     \
    X(MEMORY_WAIT, memory_wait, "nnnn:n", BUILTIN_SLOW) /* the value found, in place of its address */              \
    X(TABLE_GROW, table_grow, "rnn:n", BUILTIN_SLOW | BUILTIN_WRITES_TABLE)                                         \
    X(TABLE_FILL, table_fill, "nrnn:", BUILTIN_SLOW | BUILTIN_WRITES_TABLE)                                         \
    X(TABLE_COPY, table_copy, "nnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_TABLE)                                        \
    X(TABLE_INIT, table_init, "nnnnn:", BUILTIN_SLOW | BUILTIN_WRITES_TABLE)                                        \
    X(DATA_DROP, data_drop, "n:", 0)                                                                                \
    X(ELEM_DROP, elem_drop, "n:", 0)

enum builtin {
#define X(name, function, signature, effects) BUILTIN_##name,
    BUILTINS(X)
#undef X
        BUILTIN_COUNT
};

enum { BUILTIN_MAX_ARGUMENTS = 5 };

struct builtin_info {
    const char *name;
    const char *signature;
    uint32_t effects;
    void (*address)(void);
};

extern const struct builtin_info builtins[BUILTIN_COUNT];

void builtin_note_throw(struct thread *thread, gc_ref exception);
void builtin_refill(struct thread *thread, uint32_t size);
uint64_t builtin_struct_new(struct thread *thread, const struct shape *shape);

uint64_t builtin_array_new(struct thread *thread, const struct shape *shape, uint32_t length);
uint64_t builtin_array_new_filled(struct thread *thread, const struct shape *shape, uint32_t length, uint64_t low,
                                  uint64_t high);
uint64_t builtin_array_new_filled_ref(struct thread *thread, const struct shape *shape, uint32_t length, gc_ref value);
uint64_t builtin_array_new_data(struct thread *thread, const struct shape *shape, uint32_t segment, uint32_t from,
                                uint32_t length);
uint64_t builtin_array_new_elem(struct thread *thread, const struct shape *shape, uint32_t segment, uint32_t from,
                                uint32_t length);
void builtin_array_fill(struct thread *thread, gc_ref array, uint32_t at, uint64_t low, uint32_t count, uint64_t high);
void builtin_array_fill_ref(struct thread *thread, gc_ref array, uint32_t at, gc_ref value, uint32_t count);
void builtin_array_copy(struct thread *thread, gc_ref array, uint32_t at, gc_ref source, uint32_t from, uint32_t count);
void builtin_array_init_data(struct thread *thread, gc_ref array, uint32_t at, uint32_t segment, uint32_t from,
                             uint32_t count);
void builtin_array_init_elem(struct thread *thread, gc_ref array, uint32_t at, uint32_t segment, uint32_t from,
                             uint32_t count);

uint64_t builtin_memory_grow(struct thread *thread, uint64_t pages, uint32_t index);
void builtin_memory_fill(struct thread *thread, uint64_t at, uint32_t value, uint64_t count, uint32_t index);
void builtin_memory_copy(struct thread *thread, uint64_t at, uint64_t from, uint64_t count, uint32_t index,
                         uint32_t source_index);
void builtin_memory_init(struct thread *thread, uint64_t at, uint32_t from, uint32_t count, uint32_t index,
                         uint32_t segment);
uint64_t builtin_memory_wait(struct thread *thread, uint64_t found, uint64_t expected, int64_t timeout_ns,
                             uint32_t index);
void builtin_data_drop(struct thread *thread, uint32_t segment);

uint64_t builtin_table_grow(struct thread *thread, gc_ref value, uint64_t count, uint32_t index);
void builtin_table_fill(struct thread *thread, uint64_t at, gc_ref value, uint64_t count, uint32_t index);
void builtin_table_copy(struct thread *thread, uint64_t at, uint64_t from, uint64_t count, uint32_t index,
                        uint32_t source_index);
void builtin_table_init(struct thread *thread, uint64_t at, uint32_t from, uint32_t count, uint32_t index,
                        uint32_t segment);
void builtin_elem_drop(struct thread *thread, uint32_t segment);
