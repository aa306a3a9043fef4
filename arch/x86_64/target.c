/* The processor, and its state under Linux. */
#include "arch/signal_context.h"

#include <cpuid.h>
#include <stdatomic.h>
#include <ucontext.h>

const char *reg_name(reg r)
{
    static const char *const general[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                          "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    static const char *const vector[] = {"xmm0", "xmm1", "xmm2",  "xmm3",  "xmm4",  "xmm5",  "xmm6",  "xmm7",
                                         "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"};
    return reg_is_vector(r) ? vector[r - FIRST_VECTOR_REG] : general[r];
}

static bool has_lzcnt(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & bit_LZCNT);
}

#define FEATURES(X)                           \
    X("AVX2", __builtin_cpu_supports("avx2")) \
    X("BMI1", __builtin_cpu_supports("bmi"))  \
    X("BMI2", __builtin_cpu_supports("bmi2")) \
    X("FMA", __builtin_cpu_supports("fma"))   \
    X("LZCNT", has_lzcnt())                   \
    X("POPCNT", __builtin_cpu_supports("popcnt"))
#define NAME(name, is_present) name,
#define IS_PRESENT(name, is_present) is_present,

const char *const *target_feature_names(void)
{
    static const char *const names[] = {FEATURES(NAME) NULL};
    return names;
}

bool target_check_processor(struct fault *fault)
{
    const bool is_present[] = {FEATURES(IS_PRESENT)};
    for (size_t i = 0; i < COUNT_OF(is_present); i++) {
        if (!is_present[i])
            return fault_set(fault, FAULT_UNAVAILABLE, "this processor lacks %s: Tenure needs x86-64-v3",
                             target_feature_names()[i]);
    }
    return true;
}

/* Instruction fetch sees stores by physical address, however they were made. */
void target_publish_code(const void *executable, size_t size)
{
    (void)executable;
    (void)size;
    atomic_signal_fence(memory_order_seq_cst);
}

uintptr_t signal_context_pc(const void *context)
{
    return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

void signal_context_set_pc(void *context, uintptr_t pc)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

uint64_t *signal_context_register(void *context, reg r)
{
    static const uint8_t places[GENERAL_REG_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                                      REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                      REG_R12, REG_R13, REG_R14, REG_R15};
    return (uint64_t *)&((ucontext_t *)context)->uc_mcontext.gregs[places[r]];
}

uintptr_t signal_context_frameless_return(const void *context)
{
    return *(const uintptr_t *)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
}
