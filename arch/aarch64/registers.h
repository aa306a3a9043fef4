/* The registers and calling conventions of AArch64. arch/target.h explains each name.
 * x16, x17 and v28 to v31 belong to the macro assembler, x18 to the platform, and x30 takes return addresses. */
#pragma once

enum {
    REG_SP = 31,
    REG_THREAD = 28,
    REG_INSTANCE = 27,
    REG_TMP0 = 8,
    REG_TMP1 = 9,
    REG_VECTOR_TMP = FIRST_VECTOR_REG + 27,
    GENERAL_REG_COUNT = 32,
    VECTOR_REG_COUNT = 32,

    MANAGED_GENERAL_COUNT = 7,
    MANAGED_VECTOR_COUNT = 8,
    C_GENERAL_ARGUMENT_COUNT = 8,
    C_VECTOR_ARGUMENT_COUNT = 8,
    C_GENERAL_RESULT = 0,
    C_VECTOR_RESULT = FIRST_VECTOR_REG,

    CALL_PUSHED_SIZE = 0,
    LARGEST_PAGE_SIZE = 65536,
    CACHE_LINE_SIZE = 128,
};

#define TARGET_NAME "aarch64"
#define TARGET_CAPSTONE_ARCH CS_ARCH_ARM64
#define TARGET_CAPSTONE_MODE CS_MODE_ARM

#define ALLOCATABLE_GENERAL (REG_RANGE(0, 7) | REG_RANGE(10, 15) | REG_RANGE(19, 26) | REG_BIT(29))
#define ALLOCATABLE_VECTOR REG_RANGE(FIRST_VECTOR_REG, FIRST_VECTOR_REG + 26)
/* C keeps only the low halves of v8 to v15, so they are in both sets. */
#define C_PRESERVED_REGS (REG_RANGE(19, 29) | REG_RANGE(FIRST_VECTOR_REG + 8, FIRST_VECTOR_REG + 15))
#define C_CLOBBERED_REGS (REG_RANGE(0, 15) | ALLOCATABLE_VECTOR)
#define MANAGED_GENERAL_REGS 1, 2, 3, 4, 5, 6, 7
#define C_GENERAL_ARGUMENT_REGS 0, 1, 2, 3, 4, 5, 6, 7
