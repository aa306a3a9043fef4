/* Machine code, with notes on it for a disassembler. */
#include "base/vector.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/inspect.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/stubs.h"
#include "runtime/wasm/names.h"

/* A stack map with more runs of slots than this is cut. */
enum { SHOWN_RUNS = 16 };

struct notes {
    struct arena *arena;
    const struct code *code;
    VECTOR(struct listing_note) list;
};

static void add_note(struct notes *notes, uint32_t pc, const char *text)
{
    VECTOR_PUSH(notes->arena, &notes->list, {pc, text});
}

static char *describe_position(const struct notes *notes, struct position position)
{
    const struct wasm_module *wasm = notes->code->function->module->wasm;
    struct wasm_place place = wasm_place_of(wasm, position.offset);
    if (position.inlining == 0)
        return arena_format(notes->arena, "%s", place.text);
    uint32_t inlined = notes->code->inlinings[position.inlining].function->index;
    return arena_format(notes->arena, "%s in %s", place.text, names_title_of_function(notes->arena, wasm, inlined));
}

static const char *describe_map(const struct notes *notes, struct stack_map map)
{
    const char *text = "";
    for (uint32_t regs = map.regs; regs; regs &= regs - 1)
        text = arena_format(notes->arena, "%s %s", text, reg_name((reg)__builtin_ctz(regs)));
    slot_set set = map.slots;
    for (int shown = 0; set && shown < SHOWN_RUNS; shown++) {
        const struct slot_run *run = &notes->code->slot_runs[set];
        text = arena_format(notes->arena, run->count == 1 ? "%s sp+%u" : "%s sp+%u..%u", text, run->offset,
                            run->offset + (run->count - 1) * (uint32_t)sizeof(gc_ref));
        set = run->rest;
    }
    return set ? arena_format(notes->arena, "%s ...", text) : text[0] ? text : " none";
}

static void note_safepoint(struct notes *notes, const struct safepoint *safepoint)
{
    add_note(notes, safepoint->pc,
             arena_format(notes->arena, "safepoint at %s; references:%s", describe_position(notes, safepoint->position),
                          describe_map(notes, safepoint->map)));
    if (safepoint->landing_pad)
        add_note(notes, safepoint->pc, arena_format(notes->arena, "exceptions land at +0x%x", safepoint->landing_pad));
}

/* A safepoint is the return address of the call before it, so it comes before what is said of the next instruction. */
static void merge_notes(struct notes *notes, void (*poll)(void *context), void *context)
{
    const struct code *code = notes->code;
    for (uint32_t safepoint = 0, named = 0, trap = 0;;) {
        uint32_t safepoint_pc = safepoint < code->safepoint_count ? code->safepoints[safepoint].pc : UINT32_MAX;
        uint32_t named_pc = named < code->note_count ? code->notes[named].pc : UINT32_MAX;
        uint32_t trap_pc = trap < code->trap_count ? code->traps[trap].pc : UINT32_MAX;
        uint32_t pc = MIN(safepoint_pc, MIN(named_pc, trap_pc));
        if (pc == UINT32_MAX)
            return;
        poll(context);
        if (pc == safepoint_pc) {
            note_safepoint(notes, &code->safepoints[safepoint++]);
        } else if (pc == named_pc) {
            add_note(notes, pc, code->notes[named++].text);
        } else {
            const struct trap_site *site = &code->traps[trap++];
            add_note(notes, pc,
                     arena_format(notes->arena, "trap: %s at %s", trap_message(site->trap),
                                  describe_position(notes, site->position)));
        }
    }
}

static const char *tier_name(const struct code *code)
{
    static const char *const names[] = {
        [CODE_STUBS] = "stubs",
        [CODE_BRIDGE] = "bridge",
        [CODE_BASELINE] = "baseline",
        [CODE_OPTIMIZED] = "optimized",
    };
    return code ? names[code->kind] : "none";
}

struct code_summary module_code_summary(const struct module *module, uint32_t function)
{
    const struct code *code = function_code(&module->functions[function]);
    return (struct code_summary){tier_name(code), code ? code->size : 0};
}

struct code_listing module_list_code(struct arena *arena, const struct module *module, uint32_t function,
                                     void (*poll)(void *context), void *context)
{
    struct fault fault;
    if (!jit_compile(&module->functions[function], &fault))
        arena_fail(arena, fault.kind, "%s", fault.message);
    const struct code *code = function_code(&module->functions[function]);
    if (!code)
        arena_fail(arena, FAULT_UNAVAILABLE, "the function is being compiled anew");
    struct notes notes = {.arena = arena, .code = code};
    merge_notes(&notes, poll, context);
    return (struct code_listing){
        .name = names_title_of_function(arena, module->wasm, function),
        .tier = tier_name(code),
        .instructions = {code->start, code->instructions_size},
        .notes = notes.list.items,
        .note_count = notes.list.count,
    };
}

static bool is_barrier_routine(const char *name)
{
    for (int routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++)
        if (strcmp(name, barrier_routine_name(routine)) == 0)
            return true;
    return false;
}

struct code_listing *vm_list_barriers(struct arena *arena, const struct vm *vm, size_t *count)
{
    const struct code *stubs = jit_stub_code(vm->jit);
    struct code_listing *listings = ARENA_ARRAY(arena, struct code_listing, stubs->note_count);
    *count = 0;
    for (uint32_t i = 0; i < stubs->note_count; i++) {
        const struct code_note *note = &stubs->notes[i];
        uint32_t end = i + 1 < stubs->note_count ? note[1].pc : stubs->size;
        struct bytes instructions = {stubs->start + note->pc, end - note->pc};
        if (is_barrier_routine(note->text))
            listings[(*count)++] = (struct code_listing){note->text, tier_name(stubs), instructions, NULL, 0};
    }
    return listings;
}

void vm_set_perf_map(int fd)
{
    jit_set_perf_map(fd);
}
