/* The code that a module owns. */
#include "runtime/jit/state.h"

static bool install(struct code_arena *arena, struct code *code, const struct masm *masm)
{
    void *bytes = budget_alloc(arena->budget, code->size);
    bool is_placed = bytes && code_arena_place(arena, code);
    if (is_placed) {
        code->entry = code->start;
        code->instructions_size = masm_instructions_size(masm);
        masm_copy(masm, bytes, code->start);
    }
    bool is_installed = is_placed && code_space_publish(code, bytes);
    budget_free(bytes);
    return is_installed;
}

void module_code_add(struct module_code *owner, struct code *code, const struct masm *masm)
{
    if (!install(&owner->arena, code, masm)) {
        budget_free(code);
        arena_fail(masm_arena(masm), FAULT_OUT_OF_MEMORY, "out of memory for machine code");
    }
    counter_add(&owner->jit->counters->code_bytes, code->size);

    pthread_mutex_lock(&owner->jit->lock);
    code->next = owner->codes;
    owner->codes = code;
    pthread_mutex_unlock(&owner->jit->lock);
}

void module_code_free(struct module_code *owner)
{
    code_arena_close(&owner->arena);
    static_arena_close(&owner->profiles);
    owner->abandoned_blocks = NULL;
    while (owner->codes) {
        struct code *code = owner->codes;
        owner->codes = code->next;
        counter_subtract(&owner->jit->counters->code_bytes, code->size);
        budget_free(code);
    }
}
