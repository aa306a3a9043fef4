/* Looks up places in a piece of code. */
#include "runtime/jit/code.h"

/* Each entry starts with its pc. Throwing and scanning stacks come here once for each frame. */
static const void *find_entry(const void *table, uint32_t count, size_t entry_size, uintptr_t pc)
{
    const uint8_t *first = table;
    while (count > 1) {
        uint32_t half = count / 2;
        const uint8_t *middle = first + half * entry_size;
        first = *(const uint32_t *)middle <= pc ? middle : first;
        count -= half;
    }
    return count && *(const uint32_t *)first == pc ? first : NULL;
}

const struct safepoint *code_safepoint_at(const struct code *code, uintptr_t pc)
{
    return find_entry(code->safepoints, code->safepoint_count, sizeof *code->safepoints, pc - (uintptr_t)code->start);
}

const struct trap_site *code_trap_at(const struct code *code, uintptr_t pc)
{
    return find_entry(code->traps, code->trap_count, sizeof *code->traps, pc - (uintptr_t)code->start);
}
