/* Runs a snippet of generated code with chosen values in all registers, and shows what it left in them. */
#pragma once

#include "arch/masm.h"

/* What a register or an operand holds. A scalar is in the lowest bytes. */
union bits {
    uint8_t u8[16];
    uint16_t u16[8];
    uint32_t u32[4];
    uint64_t u64[2];
    float f32[4];
    double f64[2];
};

#define MACHINE_REGS (ALLOCATABLE_REGS | REG_BIT(REG_TMP0) | REG_BIT(REG_TMP1) | REG_BIT(REG_VECTOR_TMP))

struct machine {
    uint8_t registers[SAVED_REGS_SIZE]; /* Of MACHINE_REGS, before the run and after. */
    uint32_t exit;                      /* 0 if the snippet ran to its end, else what machine_exit was given. */
    void *thread;                       /* For REG_THREAD. */

    struct arena arena;
    struct masm *masm;
    label end;
    const uint8_t *code;
};

/* Starts a snippet, which runs in a frame. Registers get random values. */
struct masm *machine_begin(struct machine *machine, uint64_t *seed);
/* A label that ends the run, with `exit` set. */
label machine_exit(struct machine *machine, uint32_t exit);
/* Finishes the snippet and places it at machine->code. It may then be run any number of times. */
void machine_install(struct machine *machine);
void machine_run(struct machine *machine);
void machine_end(struct machine *machine);

union bits machine_get(const struct machine *machine, reg r);
void machine_set(struct machine *machine, reg r, union bits value);

static inline void machine_set_number(struct machine *machine, reg r, uint64_t number)
{
    machine_set(machine, r, (union bits){.u64 = {number}});
}

/* Finishes code and makes it executable at an offset in one large space. Snippets go at its start. */
enum { MACHINE_CODE_SIZE = 256 << 20 };
const uint8_t *machine_place(struct masm *masm, size_t offset);

/* Capstone's text for the instructions, with "; " between them, or NULL if it rejects one. Valid until the next call.
 */
const char *machine_disassemble(const uint8_t *code, size_t size);

uint64_t machine_random(uint64_t *seed);
