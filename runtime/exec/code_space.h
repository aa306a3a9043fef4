/* Where machine code lives: one memfd, which is mapped executable and written only by system calls, so that no stray
 * store can change it. A process has one code space. All of this is safe from any thread. */
#pragma once

#include "base/budget.h"
#include "base/fault.h"
#include "runtime/exec/code.h"

/* Code that is freed all at once. Zeroed, with `budget` set, it is empty. */
struct code_arena {
    struct budget *budget;
    struct code_chunk *chunks;
    uint32_t next, end; /* Offsets in the space. */
    size_t size;
};

/* perf reads its map only for code in anonymous memory, so `for_perf` takes that in place of the memfd, and maps it a
 * second time, writable. */
MUST_CHECK bool code_space_open(bool for_perf, struct fault *fault);
/* Every arena has been closed. */
void code_space_close(void);
/* The memfd, or -1. */
int code_space_descriptor(void);

/* Finds room for `code->size` bytes and sets `code->start`. False when the budget or the space has run out. */
MUST_CHECK bool code_arena_place(struct code_arena *arena, struct code *code);
/* Copies the bytes of placed code, whose tables are complete, to `code->start`. Afterwards any thread may run it. False
 * when the system is out of memory. */
MUST_CHECK bool code_space_publish(const struct code *code, const void *bytes);
void code_arena_close(struct code_arena *arena);

/* The code that holds `pc`, or NULL. Takes no lock, and serves in signal handlers. */
const struct code *code_space_find(uintptr_t pc);
