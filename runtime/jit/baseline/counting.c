/* Emits the code that keeps a function's profile. */
#include "runtime/jit/baseline/compiler.h"

/* Counting could take a larger body past the limit on code, and optimising it would take seconds. */
#define LARGEST_PROFILED_BODY (2 * MIB)

/* Running a stretch of this many bytes of a body counts as one more call. */
enum { STRETCH_SIZE = KIB };

static struct address hotness_of(const struct function *function)
{
    return address_absolute(low_address(function) + FUNCTION_HOTNESS);
}

static void *new_counters(struct compiler *c, size_t size)
{
    void *counters = profile_memory_alloc(&c->profile_memory, size);
    if (!counters)
        arena_fail(c->arena, FAULT_OUT_OF_MEMORY, "out of memory for a profile");
    return counters;
}

void baseline_open_profile(struct compiler *c)
{
    if (c->emitter->settings->jit_tier != JIT_TIER_TIERED ||
        c->source->end_offset - c->source->code_offset > LARGEST_PROFILED_BODY)
        return;
    c->profile = new_counters(c, sizeof *c->profile);
    c->stretch_start = c->source->code_offset;
    baseline_count_hotness(c, emit_entry_path(c->emitter, STUB_HOT_ENTRY));
    baseline_count_at(c, low_address(&c->profile->entries), 0);
}

void baseline_close_profile(struct compiler *c)
{
    if (!c->profile || c->sites.count == 0)
        return;
    size_t size = c->sites.count * sizeof *c->sites.items;
    c->profile->sites = memcpy(new_counters(c, size), c->sites.items, size);
    c->profile->site_count = c->sites.count;
}

uint32_t baseline_add_profile_site(struct compiler *c, enum profile_kind kind, size_t size)
{
    if (!c->profile)
        return 0;
    uint32_t counters = low_address(new_counters(c, size));
    VECTOR_PUSH_TIGHTLY(c->arena, &c->sites, {c->emitter->position.offset, counters, kind});
    return counters;
}

void baseline_count_at(struct compiler *c, uint32_t counters, uint32_t index)
{
    if (counters)
        masm_update(c->masm, MOP_I32_ADD, address_absolute(counters + index * sizeof(uint32_t)), operand_imm(1));
}

/* One site in each stretch stands for all of it. The next entry or loop turn notices if that has used up the hotness.
 */
static void count_stretch(struct compiler *c)
{
    if (!c->profile || c->emitter->position.offset - c->stretch_start < STRETCH_SIZE)
        return;
    c->stretch_start = c->emitter->position.offset;
    masm_update(c->masm, MOP_I32_ADD, hotness_of(c->function), operand_imm(-1));
}

uint32_t baseline_count_site(struct compiler *c, enum profile_kind kind)
{
    count_stretch(c);
    uint32_t counters = baseline_add_profile_site(c, kind, 2 * sizeof(uint32_t));
    baseline_count_at(c, counters, 0);
    return counters;
}

void baseline_count_value(struct compiler *c)
{
    if (!c->profile)
        return;
    masm_move(c->masm, MT_I32, REG_TMP1,
              operand_imm(baseline_add_profile_site(c, PROFILE_VALUE, sizeof(struct value_profile))));
    masm_call_near(c->masm, c->emitter->stubs->entries[STUB_PROFILE_VALUE]);
}

void baseline_count_hotness(struct compiler *c, label alarm)
{
    masm_count_down(c->masm, hotness_of(c->function), 1, alarm);
}
