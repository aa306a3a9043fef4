/* Disassemble: machine code with notes on it. The client turns the bytes into text. */
#include "arch/target.h"
#include "proto/message.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/stubs.h"
#include "worker/inspection.h"
#include "worker/names.h"
#include "worker/requests.h"
#include "worker/state.h"

#include <stdlib.h>

/* A stack map with more runs of slots than this is cut. */
enum { SHOWN_RUNS = 16 };

struct notes {
    struct arena *arena;
    const struct code *code;
    VECTOR(Tenure__V1__CodeNote *) list;
};

static void add_note(struct notes *notes, uint32_t pc, const char *text)
{
    Tenure__V1__CodeNote *note = message_new(notes->arena, &tenure__v1__code_note__descriptor);
    note->offset = pc;
    note->text = (char *)text;
    VECTOR_PUSH(notes->arena, &notes->list, note);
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
static void merge_notes(struct inspection *inspection, struct notes *notes)
{
    const struct code *code = notes->code;
    for (uint32_t safepoint = 0, named = 0, trap = 0;;) {
        uint32_t safepoint_pc = safepoint < code->safepoint_count ? code->safepoints[safepoint].pc : UINT32_MAX;
        uint32_t named_pc = named < code->note_count ? code->notes[named].pc : UINT32_MAX;
        uint32_t trap_pc = trap < code->trap_count ? code->traps[trap].pc : UINT32_MAX;
        uint32_t pc = MIN(safepoint_pc, MIN(named_pc, trap_pc));
        if (pc == UINT32_MAX)
            return;
        inspection_poll(inspection);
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

static Tenure__V1__Code *describe_code(struct arena *arena, const struct code *code, const char *name, uint32_t from,
                                       uint32_t to)
{
    Tenure__V1__Code *listing = message_new(arena, &tenure__v1__code__descriptor);
    listing->name = (char *)name;
    listing->tier = inspection_tier_name(code);
    listing->address = (uintptr_t)code->start + from;
    listing->instructions = field_of_bytes((struct bytes){code->start + from, to - from});
    return listing;
}

static uint32_t find_function(struct arena *arena, const struct wasm_module *wasm, const char *name)
{
    const struct wasm_export *export = wasm_find_export(wasm, bytes_of_string(name));
    if (export && export->kind == WASM_KIND_FUNCTION)
        return export->index;
    for (uint32_t i = 0; name[0] && i < wasm->function_count; i++)
        if (bytes_equal(wasm->functions[i].name, bytes_of_string(name + (name[0] == '$'))))
            return i;
    unsigned long index = strtoul(name, NULL, 10);
    if (!name[0] || name[strspn(name, "0123456789")] || index >= wasm->function_count)
        arena_fail(arena, FAULT_NOT_FOUND, "the module has no function with the name or index \"%.200s\"", name);
    return (uint32_t)index;
}

static void list_function(struct inspection *inspection, const char *name, Tenure__V1__DisassembleResponse *response)
{
    struct arena *arena = &inspection->arena;
    const struct module *module = inspection->program->module;
    struct function *function = &module->functions[find_function(arena, module->wasm, name)];
    struct fault fault;
    if (!jit_compile(function, &fault))
        arena_fail(arena, fault.kind, "%s", fault.message);
    const struct code *code = function_code(function);
    if (!code)
        arena_fail(arena, FAULT_UNAVAILABLE, "the function is being compiled anew");
    struct notes notes = {.arena = arena, .code = code};
    merge_notes(inspection, &notes);
    Tenure__V1__Code *listing = describe_code(
        arena, code, names_title_of_function(arena, module->wasm, function->index), 0, code->instructions_size);
    listing->notes = notes.list.items;
    listing->n_notes = notes.list.count;
    response->code = arena_copy(arena, &listing, sizeof listing);
    response->n_code = 1;
}

static bool is_barrier_routine(const char *name)
{
    for (int routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++)
        if (strcmp(name, barrier_routine_name(routine)) == 0)
            return true;
    return false;
}

static void list_barriers(struct arena *arena, const struct code *stubs, Tenure__V1__DisassembleResponse *response)
{
    response->code = ARENA_ARRAY(arena, Tenure__V1__Code *, stubs->note_count);
    for (uint32_t i = 0; i < stubs->note_count; i++) {
        const struct code_note *note = &stubs->notes[i];
        uint32_t end = i + 1 < stubs->note_count ? note[1].pc : stubs->size;
        if (is_barrier_routine(note->text))
            response->code[response->n_code++] = describe_code(arena, stubs, note->text, note->pc, end);
    }
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    const Tenure__V1__DisassembleRequest *request = inspection->job.request;
    Tenure__V1__DisassembleResponse *response = message_new(arena, &tenure__v1__disassemble_response__descriptor);
    response->architecture = TARGET_NAME;
    if (inspection->program)
        list_function(inspection, request->function, response);
    else
        list_barriers(arena, jit_stub_code(inspection->job.worker->vm->jit), response);
    return &response->base;
}

static bool run(struct job *job, struct fault *fault)
{
    return inspection_respond(job, build, fault);
}

const struct job_type disassemble_job = INSPECTION_JOB(disassemble, struct inspection, run);
