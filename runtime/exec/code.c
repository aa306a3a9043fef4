#include "runtime/exec/code.h"

#include <stdlib.h>

static int compare_pc(const void *pc, const void *site)
{
    uintptr_t first = *(const uintptr_t *)pc, second = ((const struct trap_site *)site)->pc;
    return (first > second) - (first < second);
}

const struct trap_site *code_trap_at(const struct code *code, uintptr_t pc)
{
    pc -= (uintptr_t)code->start;
    return code->trap_count ? bsearch(&pc, code->traps, code->trap_count, sizeof *code->traps, compare_pc) : NULL;
}
