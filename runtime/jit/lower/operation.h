/* Operations: the small steps that instructions are made of. Both tiers get them from translate.h and turn them into
 * code through lower.h. The baseline tier does so at once; the optimiser keeps them as nodes in between. */
#pragma once

#include "arch/operand.h"
#include "runtime/exec/builtins.h"
#include "runtime/wasm/types.h"

enum operation_effects {
    EFFECT_PURE = 1,      /* Its result depends only on its inputs. It may still trap. */
    EFFECT_SAFEPOINT = 2, /* May collect, on a slow path that keeps all registers. */
    EFFECT_CALL = 4,      /* May collect, and keeps no register. */
};

/* The comments give the inputs. */
#define OPERATIONS(X)                                                                            \
    X(MACHINE, "machine", EFFECT_PURE)            /* those of `machine_op` */                    \
    X(COMPARE, "compare", EFFECT_PURE)            /* a, b: 1 if `condition` holds */             \
    X(SELECT, "select", EFFECT_PURE)              /* a, b, if `condition` holds, if not */       \
    X(CHECK, "check", 0)                          /* a, b: traps unless `condition` holds */     \
    X(TEST_TYPE, "test_type", EFFECT_PURE)        /* reference: 1 if it is a `target` */         \
    X(CHECK_TYPE, "check_type", 0)                /* reference: traps unless it is a `target` */ \
    X(LOAD, "load", 0)                            /* [base], [index] */                          \
    X(STORE, "store", 0)                          /* [base], [index], value */                   \
    X(LOAD_LANE, "load_lane", 0)                  /* [base], [index], vector */                  \
    X(STORE_LANE, "store_lane", 0)                /* [base], [index], vector */                  \
    X(NEW_STRUCT, "new_struct", EFFECT_SAFEPOINT) /* zeroed */                                   \
    X(NEW_ARRAY, "new_array", EFFECT_SAFEPOINT)   /* length: zeroed */                           \
    X(BULK, "bulk", EFFECT_SAFEPOINT)             /* as the next: a copy or fill */              \
    X(BUILTIN, "builtin", EFFECT_CALL)            /* those of `builtin` */

enum operation_code {
#define X(code, name, effects) DO_##code,
    OPERATIONS(X)
#undef X
        SHARED_OPERATION_COUNT
};

enum { OPERATION_MAX_INPUTS = BUILTIN_MAX_ARGUMENTS };

enum operation_flags {
    /* Of loads and stores. The address is base + (index << shift) + offset, and INSTANCE stands in for a missing base.
     */
    HAS_BASE = 1 << 0,
    HAS_INDEX = 1 << 1,
    IN_OBJECT = 1 << 2, /* The base is a reference. */
    STORES_REFERENCE = 1 << 3,
    INITIALIZES = 1 << 4,      /* The first store to this place, straight after its object was made. */
    NEEDS_NO_BARRIER = 1 << 5, /* The object was made young since the last safepoint. */
    /* What is known of the reference that is tested or stored. */
    NEVER_NULL = 1 << 6,
    NEVER_I31 = 1 << 7,
    NEVER_IN_HEAP = 1 << 8,
    /* The load, store or check ends in `trap` if it faults or fails. */
    MAY_TRAP = 1 << 9,
    IS_LENGTH = 1 << 10,       /* The load gives the length of an array. */
    IS_ELEMENT = 1 << 11,      /* The access is to an element of an array. */
    IS_MEMORY64 = 1 << 12,     /* The access follows a bounds check, and its index is an i64. Any other is an i32. */
    FIRST_TIER_FLAG = 1 << 13, /* From here on they are a tier's own. */
};

/* Accesses of different classes never touch the same bytes. Larger numbers stand for fields, elements and globals. */
enum alias_class { ALIAS_IMMUTABLE, ALIAS_MEMORY, ALIAS_MEMORY_SIZE, ALIAS_TABLE, FIRST_DECLARED_ALIAS };

/* Members that an operation does not use are zero, and there is no padding, so two can be compared as bytes. */
struct operation {
    uint8_t code; /* An enum operation_code. */
    uint8_t type; /* An enum machine_type: of what is compared, or of the bytes in memory. */
    uint8_t trap; /* An enum trap. */
    union {
        uint8_t condition; /* An enum condition. */
        uint8_t lane;
        uint8_t builtin; /* An enum builtin. */
        reg arrival_reg;
    };
    uint16_t flags;
    union {
        uint16_t machine_op; /* An enum machine_op. */
        uint16_t shift;      /* Of an index, or of the elements of a new array or a DO_BULK. */
    };
    wasm_type result; /* WASM_BOTTOM if there is none. */
    union {
        uint8_t bytes[16]; /* The lanes of a shuffle. */
        struct {
            int32_t offset;
            uint32_t alias;
            /* For a load from one of the optimiser's shape tables, the bases that lead to its entries. */
            uint32_t first_base, base_span;
        };
        struct {
            uint32_t shape;
            uint32_t size;
            uint32_t spare; /* Bytes to take beyond `size`, for objects that the optimiser places there. */
        };
        struct {
            wasm_type target;
            /* If `span` is not 0, an object passes when its header - `first_shape` < `span`, unsigned. */
            uint32_t first_shape, span;
        };
        struct { /* For the optimiser's calls, parameters and results. */
            uint32_t callee, signature;
            uint32_t place; /* In the list of parameters or results. */
        };
    };
};

static_assert(sizeof(struct operation) == 28, "operations are compared as bytes");

/* By their bytes. Unused ones are zero; were they not, equal operations would only be taken for different ones. */
static inline bool operation_equal(const struct operation *a, const struct operation *b)
{
    return bytes_equal((struct bytes){(const uint8_t *)a, sizeof *a}, (struct bytes){(const uint8_t *)b, sizeof *b});
}

static inline unsigned operation_effects(const struct operation *operation)
{
    static const uint8_t effects[SHARED_OPERATION_COUNT] = {
#define X(code, name, effect) effect,
        OPERATIONS(X)
#undef X
    };
    return effects[operation->code];
}

static inline bool operation_is_builtin(const struct operation *operation)
{
    return operation->code == DO_BUILTIN || operation->code == DO_BULK;
}

/* How many of the first inputs of a load or store make up its address. */
static inline unsigned operation_address_inputs(const struct operation *access)
{
    return !!(access->flags & HAS_BASE) + !!(access->flags & HAS_INDEX);
}
