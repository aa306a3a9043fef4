/* The table of traps. */
#include "runtime/exec/trap.h"

static const struct {
    enum fault_kind kind;
    const char *message;
} traps[TRAP_COUNT] = {
#define X(name, kind, message) {FAULT_##kind, message},
    TRAPS(X)
#undef X
};

const char *trap_message(enum trap trap)
{
    return traps[trap].message;
}

enum fault_kind trap_fault_kind(enum trap trap)
{
    return traps[trap].kind;
}
