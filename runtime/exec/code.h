/* A piece of machine code, with the tables that say what its frames hold. It never changes once it is installed, and
 * lasts as long as its module. Every `pc` and `landing_pad` here counts from `start`. */
#pragma once

#include "runtime/exec/function.h"

enum code_kind { CODE_STUBS, CODE_BRIDGE, CODE_BASELINE, CODE_OPTIMIZED };

/* An instruction of the source. */
struct position {
    uint32_t offset;   /* In the module's bytes. */
    uint32_t inlining; /* Which body it is in: an index into `inlinings`. 0 is the compiled function's own. */
};

struct inlining {
    const struct function *function;
    struct position call; /* Unused in entry 0. */
};

/* Frame slots that hold references: an index into `slot_runs`, or 0 for none. Sets share their tails, so that a
 * function's maps grow in step with its size. */
typedef uint32_t slot_set;

struct slot_run {
    uint32_t offset; /* From the frame's sp. */
    uint32_t count;  /* Of references, 4 bytes apart. */
    slot_set rest;
};

/* Where the references are. */
struct stack_map {
    slot_set slots;
    uint32_t regs; /* General registers. They count only where a stub saves all registers. */
};

struct safepoint {
    uint32_t pc; /* A return address. */
    struct position position;
    struct stack_map map;
    uint32_t landing_pad; /* 0 for none. */
};

struct trap_site {
    uint32_t pc; /* An instruction that may fault. */
    struct position position;
    uint8_t trap; /* An enum trap. */
    bool in_frame;
};

/* A place that the disassembler names. */
struct code_note {
    uint32_t pc;
    const char *text;
};

enum { CODE_STRETCH_SHIFT = 6 };

struct code {
    enum code_kind kind;
    struct function *function; /* NULL for stubs. */
    const uint8_t *start, *entry;
    uint32_t size, instructions_size;
    uint32_t frame_span;
    uint32_t loop_offset;            /* Of the loop that it is entered at, or 0. */
    bool leaves_at_outer_loop;       /* It starts at a loop, and hands back one around that to baseline code. */
    bool is_watched;                 /* It counts uncommon paths, and may ask to be replaced. */
    const struct settings *settings; /* Those that it was compiled under. */

    /* The first three are sorted by pc. */
    struct safepoint *safepoints;
    struct trap_site *traps;
    struct code_note *notes;
    struct inlining *inlinings;
    struct slot_run *slot_runs;
    uint32_t *first_safepoints; /* For each stretch of instructions, the first safepoint that is not before it. */
    uint32_t safepoint_count, trap_count, note_count, inlining_count;

    struct code *next; /* Of the same module. */
};

/* `pc` is the return address of one of its calls. Throwing and scanning stacks come here once for each frame. */
static inline const struct safepoint *code_safepoint_at(const struct code *code, uintptr_t pc)
{
    uint32_t offset = (uint32_t)(pc - (uintptr_t)code->start);
    const struct safepoint *safepoint = &code->safepoints[code->first_safepoints[offset >> CODE_STRETCH_SHIFT]];
    while (safepoint->pc < offset)
        safepoint++;
    assert(safepoint->pc == offset);
    return safepoint;
}

/* NULL if no instruction that may fault starts there. Takes no lock, and serves in signal handlers. */
const struct trap_site *code_trap_at(const struct code *code, uintptr_t pc);
