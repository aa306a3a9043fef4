/* Disassemble: machine code with notes on it. The client turns the bytes into text. */
#include "runtime/inspect.h"
#include "runtime/wasm/module.h"
#include "worker/inspection.h"
#include "worker/requests.h"
#include "worker/state.h"

#include <stdlib.h>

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

static void describe(struct arena *arena, const struct code_listing *listing, Tenure__V1__Code *to)
{
    to->name = (char *)listing->name;
    to->tier = (char *)listing->tier;
    to->address = (uintptr_t)listing->instructions.data;
    to->instructions = field_of_bytes(listing->instructions);
    to->n_notes = listing->note_count;
    to->notes = inspection_new_messages(arena, &tenure__v1__code_note__descriptor, listing->note_count);
    for (uint32_t i = 0; i < listing->note_count; i++) {
        to->notes[i]->offset = listing->notes[i].offset;
        to->notes[i]->text = (char *)listing->notes[i].text;
    }
}

static void poll_inspection(void *inspection)
{
    inspection_poll(inspection);
}

static struct code_listing *list_function(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    const Tenure__V1__DisassembleRequest *request = inspection->job.request;
    const struct module *module = inspection->program->module;
    uint32_t function = find_function(arena, module_wasm(module), request->function);
    struct code_listing listing = module_list_code(arena, module, function, poll_inspection, inspection);
    return arena_copy(arena, &listing, sizeof listing);
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    size_t count = 1;
    const struct code_listing *listings =
        inspection->program ? list_function(inspection) : vm_list_barriers(arena, inspection->job.worker->vm, &count);
    Tenure__V1__DisassembleResponse *response = message_new(arena, &tenure__v1__disassemble_response__descriptor);
    response->architecture = (char *)vm_target_name();
    response->n_code = count;
    response->code = inspection_new_messages(arena, &tenure__v1__code__descriptor, count);
    for (size_t i = 0; i < count; i++)
        describe(arena, &listings[i], response->code[i]);
    return &response->base;
}

static bool run(struct job *job, struct fault *fault)
{
    return inspection_respond(job, build, fault);
}

const struct job_type disassemble_job = INSPECTION_JOB(disassemble, struct inspection, run);
