/* What generated code knows of the runtime's layout: one table of offsets and constants, which can also be listed
 * together with the flags and stub addresses of a running VM. */
#pragma once

#include "arch/operand.h"
#include "runtime/barrier/barrier.h"
#include "runtime/exec/function.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/thread.h"

/* Name, struct, field, and the size in bytes that generated code takes the field to have. */
#define VM_OFFSETS(X)                                                        \
    X(THREAD_TLAB_TOP, thread, mutator.tlab_top, 8)                          \
    X(THREAD_TLAB_LIMIT, thread, mutator.tlab_limit, 8)                      \
    X(THREAD_POLL_LIMIT, thread, mutator.poll_limit, 8)                      \
    X(THREAD_STACK_LIMIT, thread, mutator.stack_limit, 8)                    \
    X(THREAD_MARKING, thread, mutator.marking, 1)                            \
    X(THREAD_STATE, thread, mutator.state, 4)                                \
    X(THREAD_REQUESTS, thread, mutator.requests, 4)                          \
    X(THREAD_SATB_COUNT, thread, mutator.satb.count, 4)                      \
    X(THREAD_SATB_ENTRIES, thread, mutator.satb.entries[0], 4)               \
    X(THREAD_DIRTY_CARDS_COUNT, thread, mutator.dirty_cards.count, 4)        \
    X(THREAD_DIRTY_CARDS_ENTRIES, thread, mutator.dirty_cards.entries[0], 4) \
    X(THREAD_PENDING, thread, pending, 4)                                    \
    X(THREAD_INTERRUPT, thread, interrupt, 4)                                \
    X(THREAD_EXCEPTION, thread, exception, 4)                                \
    X(THREAD_INSTANCE, thread, instance, 8)                                  \
    X(THREAD_LAST_FRAME, thread, last_frame, 8)                              \
    X(THREAD_STACK_TOP, thread, stack_top, 8)                                \
    X(THREAD_TRANSFER, thread, transfer[0], 16)                              \
    X(FUNCTION_ENTRY, function, entry, 8)                                    \
    X(FUNCTION_HOTNESS, function, hotness, 4)                                \
    X(MEMORY_BASE, memory, base, 8)                                          \
    X(MEMORY_SIZE, memory, size, 8)                                          \
    X(TABLE_ELEMENTS, table, elements, 4)                                    \
    X(TABLE_SIZE, table, size, 4)                                            \
    X(SHAPE_KIND, shape, kind, 1)                                            \
    X(SHAPE_FOLDED, shape, folded[0], 4)

#define VM_CONSTANTS(X)       \
    X(STATIC_SPACE_START)     \
    X(CARD_TABLE_START)       \
    X(HEAP_START)             \
    X(CARD_SHIFT)             \
    X(CARD_CLEAN)             \
    X(CARD_DIRTY)             \
    X(CARD_YOUNG)             \
    X(REGION_SHIFT)           \
    X(ATTR_TABLE_START)       \
    X(ATTR_YOUNG)             \
    X(HUMONGOUS_SIZE)         \
    X(OBJECT_ALIGNMENT)       \
    X(OBJECT_HEADER_SIZE)     \
    X(ARRAY_LENGTH_OFFSET)    \
    X(ARRAY_DATA_OFFSET)      \
    X(SHAPE_SIZE)             \
    X(BARRIER_QUEUE_CAPACITY) \
    X(MEMORY32_RESERVATION)   \
    X(TRANSFER_SLOTS)         \
    X(STACK_RESERVE)

enum vm_offset {
#define X(name, type, field, size) name = offsetof(struct type, field),
    VM_OFFSETS(X)
#undef X
};

static inline struct address thread_field(int32_t offset)
{
    return address_at(REG_THREAD, offset);
}

enum vm_config_kind { VM_CONFIG_FLAG, VM_CONFIG_OFFSET, VM_CONFIG_CONSTANT, VM_CONFIG_STUB };

struct vm_config_entry {
    enum vm_config_kind kind;
    const char *name;
    uint64_t value;
};

struct jit;

/* Gives each entry to `visit`, kind by kind. */
void vm_config_list(const struct jit *jit, void (*visit)(void *context, const struct vm_config_entry *entry),
                    void *context);

/* Refuses a processor, or a layout, that generated code would get wrong. */
MUST_CHECK bool vm_config_check(struct fault *fault);
