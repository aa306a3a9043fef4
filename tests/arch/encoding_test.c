/* The instructions chosen for common cases, as Capstone reads them. The other tests here show that code is right, and
 * this one that it is as short as it should be. Each case has its text for x86-64, then for AArch64. */
#include "tests/support/machine.h"

#include <capstone/capstone.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct arena arena;
static struct masm *masm;
static unsigned mismatches;

static int begin(void **state)
{
    (void)state;
    arena = arena_open(NULL);
    masm = masm_new(&arena);
    mismatches = 0;
    return 0;
}

static int end(void **state)
{
    (void)state;
    arena_close(&arena);
    return 0;
}

static void reads_as(const char *x86_64, const char *aarch64)
{
    const char *wanted = strcmp(TARGET_NAME, "x86_64") == 0 ? x86_64 : aarch64;
    const uint8_t *code = machine_place(masm, 0);
    const char *text = machine_disassemble(code, masm_instructions_size(masm));
    assert_non_null(text);
    if (strcmp(text, wanted) != 0) {
        print_error("\"%s\", not \"%s\"\n", text, wanted);
        mismatches++;
    }
    masm = masm_new(&arena);
}

#define A managed_general_reg(0)
#define B managed_general_reg(1)
#define C managed_general_reg(4)
#define F managed_vector_reg(0)
#define G managed_vector_reg(1)
#define REG operand_reg
#define IMM operand_imm

static void moves_and_addresses(void **state)
{
    (void)state;
    masm_move(masm, MT_I64, A, IMM(0));
    reads_as("xor esi, esi", "movz w1, #0");
    masm_move(masm, MT_I64, C, IMM(-2));
    reads_as(CS_API_MAJOR < 5 ? "mov r8, -2" : "mov r8, 0xfffffffffffffffe", "movn x5, #0x1");
    masm_move(masm, MT_I64, A, IMM(0x1234000000005678));
    reads_as("movabs rsi, 0x1234000000005678", "movz x1, #0x5678; movk x1, #0x1234, lsl #48");
    masm_move(masm, MT_I32, A, IMM(0x0f0f0f0f));
    reads_as("mov esi, 0xf0f0f0f", "orr w1, wzr, #0xf0f0f0f");
    masm_move(masm, MT_F64, F, REG(G));
    reads_as("vmovaps xmm0, xmm1", "mov v0.16b, v1.16b");
    masm_load(masm, MT_I32, A, address_at(REG_SP, 128));
    reads_as("mov esi, dword ptr [rsp + 0x80]", "ldr w1, [sp, #0x80]");
    masm_load(masm, MT_S16_TO_I64, A, address_indexed(B, C, 1, 0));
    reads_as("movsx rsi, word ptr [rdi + r8*2]", "ldrsh x1, [x2, x5, lsl #1]");
    masm_load(masm, MT_F64, F, address_indexed(B, C, 3, 8));
    reads_as("vmovsd xmm0, qword ptr [rdi + r8*8 + 8]", "add x16, x2, x5, uxtx #3; ldr d0, [x16, #8]");
    masm_load(masm, MT_V128, F, address_at(B, -16));
    reads_as("vmovups xmm0, xmmword ptr [rdi - 0x10]", "ldur q0, [x2, #-0x10]");
    masm_store(masm, MT_U8, address_at(REG_THREAD, 0), REG(A));
    reads_as("mov byte ptr [r15], sil", "strb w1, [x28]");
    masm_store(masm, MT_I32, address_absolute(0x100000), IMM(0));
    reads_as("mov dword ptr [0x100000], 0", "movz w16, #0x10, lsl #16; str wzr, [x16]");
    masm_prefetch_for_write(masm, address_at(A, 256));
    reads_as("prefetchw byte ptr [rsi + 0x100]", "prfm pstl1keep, [x1, #0x100]");
    assert_int_equal(mismatches, 0);
}

static void integer_arithmetic(void **state)
{
    (void)state;
    masm_binary(masm, MOP_I32_ADD, A, REG(B), REG(C));
    reads_as("lea esi, [rdi + r8]", "add w1, w2, w5");
    masm_binary(masm, MOP_I64_SUB, A, REG(A), IMM(1));
    reads_as("add rsi, -1", "sub x1, x1, #1");
    masm_binary(masm, MOP_I32_SUB, A, IMM(0), REG(A));
    reads_as("neg esi", "neg w1, w1");
    masm_binary(masm, MOP_I64_ADD, A, REG(A), IMM(0));
    reads_as("", "");
    masm_binary(masm, MOP_I32_ADD, A, REG(A), IMM(0));
    reads_as("mov esi, esi", "mov w1, w1");
    masm_binary(masm, MOP_I32_MUL, A, IMM(9), REG(B));
    reads_as("lea esi, [rdi + rdi*8]", "add w1, w2, w2, lsl #3");
    masm_binary(masm, MOP_I64_MUL, A, REG(A), IMM(16));
    reads_as("shl rsi, 4", "lsl x1, x1, #4");
    masm_binary(masm, MOP_I32_AND, A, REG(B), IMM(255));
    reads_as("movzx esi, dil", "and w1, w2, #0xff");
    masm_binary(masm, MOP_I64_SHR_S, A, REG(B), REG(C));
    reads_as("sarx rsi, rdi, r8", "asr x1, x2, x5");
    masm_binary(masm, MOP_I32_ROTL, A, REG(B), IMM(7));
    reads_as("rorx esi, edi, 0x19", "ror w1, w2, #0x19");
    masm_binary(masm, MOP_I32_DIV_U, A, REG(B), IMM(641));
    reads_as("imul rax, rdi, 0x663d81; mov rsi, rax; shr rsi, 0x20",
             "movz w17, #0x3d81; movk w17, #0x66, lsl #16; mul x8, x2, x17; lsr x1, x8, #0x20");
    masm_binary(masm, MOP_I32_DIV_S, A, REG(B), IMM(10));
    reads_as(
        "movsxd rdx, edi; imul rdx, rdx, 0x66666667; sar rdx, 0x22; mov eax, edi; shr eax, 0x1f; lea esi, [rdx + rax]",
        "sxtw x9, w2; movz w17, #0x6667; movk w17, #0x6666, lsl #16; mul x9, x9, x17; asr x9, x9, #0x22; lsr w8, w2, "
        "#0x1f; add w1, w9, w8");
    masm_binary(masm, MOP_I64_REM_U, A, REG(B), IMM(1024));
    reads_as("mov esi, edi; and esi, 0x3ff", "and x1, x2, #0x3ff");
    assert_int_equal(mismatches, 0);
}

static void floats_and_vectors(void **state)
{
    (void)state;
    masm_binary(masm, MOP_F64_MUL, F, REG(G), operand_mem(address_at(A, 8)));
    reads_as("vmulsd xmm0, xmm1, qword ptr [rsi + 8]", "ldr d31, [x1, #8]; fmul d0, d1, d31");
    masm_unary(masm, MOP_F32_CONVERT_I32_S, F, REG(A));
    reads_as("vxorps xmm0, xmm0, xmm0; vcvtsi2ss xmm0, xmm0, esi", "scvtf s0, w1");
    masm_select(masm, MT_F64, F, comparison_of(MT_F64, COND_FLOAT_LT, REG(F), REG(G)), REG(F), REG(G));
    reads_as("vminsd xmm0, xmm0, xmm1", "fcmp d0, d1; fcsel d0, d0, d1, mi");
    masm_binary(masm, MOP_I16X8_ADD_SAT_U, F, REG(F), REG(G));
    reads_as("vpaddusw xmm0, xmm0, xmm1", "uqadd v0.8h, v0.8h, v1.8h");
    masm_binary(masm, MOP_I32X4_SHR_S, F, REG(G), IMM(35));
    reads_as("vpsrad xmm0, xmm1, 3", "sshr v0.4s, v1.4s, #3");
    masm_unary(masm, MOP_F64X2_SQRT, F, REG(G));
    reads_as("vsqrtpd xmm0, xmm1", "fsqrt v0.2d, v1.2d");
    assert_int_equal(mismatches, 0);
}

static void comparisons_and_control(void **state)
{
    (void)state;
    masm_branch(masm, comparison_of(MT_I32, COND_EQ, REG(A), IMM(0)), masm_here(masm));
    reads_as("test esi, esi; je 0", "cbz w1, #0");
    masm_branch(masm, comparison_of(MT_I32, COND_TEST_NONZERO, REG(A), IMM(1)), masm_here(masm));
    reads_as("test sil, 1; jne 0", "tbnz w1, #0, #0");
    masm_branch(masm, comparison_of(MT_I64, COND_LT_U, REG(REG_SP), operand_mem(address_at(REG_THREAD, 16))),
                masm_here(masm));
    reads_as("cmp rsp, qword ptr [r15 + 0x10]; jb 0", "ldr x17, [x28, #0x10]; cmp sp, x17; b.lo #0");

    label start = masm_here(masm), next = masm_label(masm);
    masm_branch(masm, comparison_of(MT_I32, COND_LT_S, IMM(5), REG(A)), next);
    masm_jump(masm, start);
    masm_bind(masm, next);
    reads_as("cmp esi, 5; jle 0", "cmp w1, #5; b.le #0");

    masm_set(masm, A, comparison_of(MT_I64, COND_GT_U, REG(B), REG(C)));
    reads_as("xor esi, esi; cmp rdi, r8; seta sil", "cmp x2, x5; cset w1, hi");
    masm_select(masm, MT_I32, A, comparison_of(MT_I32, COND_LT_S, REG(A), REG(B)), REG(A), REG(B));
    reads_as("cmp esi, edi; cmovge esi, edi", "cmp w1, w2; csel w1, w1, w2, lt");
    masm_enter_frame(masm, 40);
    masm_leave_frame(masm, 40);
    masm_return(masm);
    reads_as("sub rsp, 0x28; add rsp, 0x28; ret",
             "stp xzr, x30, [sp, #-0x10]!; sub sp, sp, #0x20; add sp, sp, #0x20; ldp xzr, x30, [sp], #0x10; ret");
    masm_trap(masm);
    reads_as("ud2", "hvc #0");
    assert_int_equal(mismatches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(moves_and_addresses, begin, end),
        cmocka_unit_test_setup_teardown(integer_arithmetic, begin, end),
        cmocka_unit_test_setup_teardown(floats_and_vectors, begin, end),
        cmocka_unit_test_setup_teardown(comparisons_and_control, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
