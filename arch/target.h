/* What the rest of the runtime may know about the processor it was built for. Each target's registers.h defines:
 *
 *   REG_SP, REG_THREAD, REG_INSTANCE      reserved; C preserves the last two
 *   REG_TMP0, REG_TMP1, REG_VECTOR_TMP    never allocated; arch/masm.h says which operations keep them
 *   ALLOCATABLE_GENERAL, _VECTOR          sets; lower numbers are never dearer to encode
 *   C_PRESERVED_REGS                      what code called from C must save
 *   C_CLOBBERED_REGS                      what a call to C may change, of the allocatable registers and TMP0 and TMP1
 *   MANAGED_GENERAL_COUNT, _VECTOR_COUNT  how many arguments, or results, of each class travel in registers
 *   C_GENERAL_ARGUMENT_COUNT, C_VECTOR_ARGUMENT_COUNT
 *                                         the same for C; the rest take 8 bytes each, upwards from the caller's sp
 *   C_GENERAL_RESULT, C_VECTOR_RESULT     C leaves the upper half of a 32-bit result undefined
 *   CALL_PUSHED_SIZE                      by how much a call instruction lowers sp
 *   LARGEST_PAGE_SIZE, CACHE_LINE_SIZE    upper bounds over the target's systems
 *   TARGET_NAME, TARGET_CAPSTONE_ARCH, TARGET_CAPSTONE_MODE
 */
#pragma once

#include "base/fault.h"

/* 0 to 31 are general registers and 32 to 63 vector registers, which also hold floats. */
typedef uint8_t reg;
typedef uint64_t reg_set;

enum { FIRST_VECTOR_REG = 32, REG_LIMIT = 64, NO_REG = 255, STACK_ALIGNMENT = 16 };

#define REG_BIT(r) ((reg_set)1 << (r))
#define REG_RANGE(first, last) ((REG_BIT(last) - REG_BIT(first)) | REG_BIT(last))
#define ALLOCATABLE_REGS (ALLOCATABLE_GENERAL | ALLOCATABLE_VECTOR)

#if defined(__x86_64__)
#include "arch/x86_64/registers.h"
#elif defined(__aarch64__)
#include "arch/aarch64/registers.h"
#else
#error "Tenure runs on x86-64 and AArch64"
#endif

static inline bool reg_is_vector(reg r)
{
    return r >= FIRST_VECTOR_REG;
}

/* Removes the lowest register from a set that is not empty. */
static inline reg reg_set_pop(reg_set *set)
{
    reg lowest = (reg)__builtin_ctzll(*set);
    *set &= *set - 1;
    return lowest;
}

/* Where managed code passes its nth integer or reference argument, and returns its nth such result. Allocatable. */
static inline reg managed_general_reg(unsigned n)
{
    static const reg regs[MANAGED_GENERAL_COUNT] = {MANAGED_GENERAL_REGS};
    return regs[n];
}

static inline reg managed_vector_reg(unsigned n)
{
    return (reg)(FIRST_VECTOR_REG + n);
}

/* One of these may be REG_TMP1, but none is REG_TMP0. */
static inline reg c_general_argument(unsigned n)
{
    static const reg regs[C_GENERAL_ARGUMENT_COUNT] = {C_GENERAL_ARGUMENT_REGS};
    return regs[n];
}

static inline reg c_vector_argument(unsigned n)
{
    return (reg)(FIRST_VECTOR_REG + n);
}

/* A table of saved registers has a fixed place for each, whichever of them were saved. */
enum { SAVED_REGS_SIZE = 8 * GENERAL_REG_COUNT + 16 * VECTOR_REG_COUNT };

static inline int32_t saved_reg_offset(reg r)
{
    return reg_is_vector(r) ? 8 * GENERAL_REG_COUNT + 16 * (r - FIRST_VECTOR_REG) : 8 * r;
}

/* A frame with `slots_size` bytes of slots, which start at its sp, spans this much up to its caller's sp.
 * On every target its return address is in the last 8 of those bytes. */
static inline uint32_t frame_span(uint32_t slots_size)
{
    return (uint32_t)align_up(slots_size + sizeof(void *), STACK_ALIGNMENT);
}

const char *reg_name(reg r);

/* The extensions of the instruction set that generated code uses. The list ends with NULL. */
const char *const *target_feature_names(void);
/* Refuses a processor that lacks instructions the macro assembler uses, and names them. */
MUST_CHECK bool target_check_processor(struct fault *fault);

/* Call after writing code, and before storing its address where another thread can find it.
 * Afterwards any thread of the process may run it. */
void target_publish_code(const void *executable, size_t size);
