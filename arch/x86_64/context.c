/* Switching stacks under the System V convention. */
#include "arch/context.h"

__asm__(".macro save_context\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        ".endm\n"

        ".macro resume_context from\n"
        "    mov \\from, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".endm\n"

        ".pushsection .text\n"
        ".globl context_switch\n"
        ".type context_switch, @function\n"
        ".p2align 4\n"
        "context_switch:\n"
        "    save_context\n"
        "    resume_context %rsi\n"
        ".size context_switch, . - context_switch\n"

        ".globl context_start\n"
        ".type context_start, @function\n"
        ".p2align 4\n"
        "context_start:\n"
        "    .cfi_startproc\n"
        "    .cfi_undefined rip\n" /* Debuggers and profilers end their walk here. */
        "    save_context\n"
        "    mov %rsi, %rsp\n"
        "    mov %rcx, %rdi\n"
        "    xor %ebp, %ebp\n"
        "    call *%rdx\n"
        "    resume_context %rax\n"
        "    .cfi_endproc\n"
        ".size context_start, . - context_start\n"
        ".popsection\n");
