#include "runtime/jit/vm_config.h"

#include "runtime/jit/profile.h"
#include "runtime/jit/state.h"
#include "runtime/wasm/bounds.h"

#include <unistd.h>

#define X(name, type, field, size) \
    static_assert(sizeof(((struct type *)0)->field) == (size) && name % (size) == 0, #name " has changed its form");
VM_OFFSETS(X)
#undef X

static_assert(offsetof(struct thread, mutator) == 0, "barriers take THREAD for the mutator");
static_assert(TRANSFER_SLOTS - WASM_MAX_PARAMETERS >= 0 && TRANSFER_SLOTS - WASM_MAX_RESULTS >= 0,
              "any signature fits");
static_assert(sizeof(struct entry_frame) % STACK_ALIGNMENT == 0 && sizeof(struct exit_frame) % STACK_ALIGNMENT == 0,
              "stubs keep the stack aligned");
static_assert(CARD_TABLE_START <= 1 << 28, "a profile site has 28 bits for an address in static space");

static const struct vm_config_entry layout[] = {
#define X(name, ...) {VM_CONFIG_OFFSET, #name, name},
    VM_OFFSETS(X)
#undef X
#define X(name) {VM_CONFIG_CONSTANT, #name, name},
        VM_CONSTANTS(X)
#undef X
};

void vm_config_list(const struct jit *jit, void (*visit)(void *context, const struct vm_config_entry *entry),
                    void *context)
{
    const struct settings *settings = jit_settings(jit);
    const struct vm_config_entry flags[] = {
        {VM_CONFIG_FLAG, "COUNT_BARRIERS", settings->gc_count_barriers},
        {VM_CONFIG_FLAG, "USE_BASELINE", settings->jit_tier != JIT_TIER_OPTIMIZED},
        {VM_CONFIG_FLAG, "USE_OPTIMIZER", settings->jit_tier != JIT_TIER_BASELINE},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        visit(context, &flags[i]);
    for (size_t i = 0; i < COUNT_OF(layout); i++)
        visit(context, &layout[i]);

    const struct code *stubs = jit_stub_code(jit);
    for (const struct code_note *note = stubs->notes; note < stubs->notes + stubs->note_count; note++)
        visit(context, &(struct vm_config_entry){VM_CONFIG_STUB, note->text, (uintptr_t)(stubs->start + note->pc)});
}

bool vm_config_check(struct fault *fault)
{
    if (getpagesize() > LARGEST_PAGE_SIZE)
        return fault_set(fault, FAULT_PRECONDITION, "pages of %d bytes are too large: the most is %d", getpagesize(),
                         LARGEST_PAGE_SIZE);
    return target_check_processor(fault);
}
