/* GetModule: a module's imports, exports and functions. A page's token is the index of its first function and the
 * module's digest, so that the pages of one listing never mix two versions. */
#include "base/text.h"
#include "runtime/inspect.h"
#include "runtime/wasm/names.h"
#include "worker/inspection.h"
#include "worker/requests.h"
#include "worker/typed/describe.h"
#include "worker/values.h"

#include <inttypes.h>
#include <stdlib.h>

/* The text of a longer type is cut. */
enum { LONGEST_TYPE = 1023 };

static void describe_limits(struct buffer *out, struct wasm_limits limits)
{
    buffer_printf(out, "%s%" PRIu64, limits.is_64 ? "i64 " : "", limits.minimum);
    if (limits.has_maximum)
        buffer_printf(out, " %" PRIu64, limits.maximum);
}

static void describe_type(struct buffer *out, const struct wasm_module *wasm, enum wasm_kind kind, uint32_t index)
{
    switch (kind) {
    case WASM_KIND_FUNCTION: values_describe_signature(out, wasm_function_signature(wasm, index)); break;
    case WASM_KIND_TAG: values_describe_signature(out, wasm_tag_signature(wasm, index)); break;
    case WASM_KIND_MEMORY: describe_limits(out, wasm->memories[index].limits); break;
    case WASM_KIND_TABLE:
        describe_limits(out, wasm->tables[index].limits);
        buffer_printf(out, " %s", wasm_type_name(wasm->tables[index].type).text);
        break;
    case WASM_KIND_GLOBAL:
        buffer_printf(out, "%s%s", wasm->globals[index].is_mutable ? "mut " : "",
                      wasm_type_name(wasm->globals[index].type).text);
        break;
    }
}

static void describe_external(struct inspection *inspection, struct wasm_export external, Tenure__V1__External *to)
{
    struct arena *arena = &inspection->arena;
    inspection_poll(inspection);
    struct buffer text = {0};
    describe_type(&text, module_wasm(inspection->program->module), external.kind, external.index);
    char type[LONGEST_TYPE + 1] = "";
    if (!text.failed)
        text_copy(type, sizeof type, buffer_bytes(&text));
    buffer_free(&text);
    to->type = arena_format(arena, "%s", type);
    to->name = names_copy(arena, external.name);
    to->kind = (char *)(external.kind == WASM_KIND_FUNCTION ? "func" : wasm_kind_name(external.kind));
}

static void list_externals(struct inspection *inspection, Tenure__V1__ModuleDetails *details)
{
    struct arena *arena = &inspection->arena;
    const struct wasm_module *wasm = module_wasm(inspection->program->module);
    details->n_imports = wasm->import_count;
    details->imports = inspection_new_messages(arena, &tenure__v1__external__descriptor, wasm->import_count);
    for (uint32_t i = 0; i < wasm->import_count; i++) {
        const struct wasm_import *import = &wasm->imports[i];
        describe_external(inspection, (struct wasm_export){import->name, import->kind, import->index},
                          details->imports[i]);
        details->imports[i]->module = names_copy(arena, import->module);
    }
    details->n_exports = wasm->export_count;
    details->exports = inspection_new_messages(arena, &tenure__v1__external__descriptor, wasm->export_count);
    for (uint32_t i = 0; i < wasm->export_count; i++)
        describe_external(inspection, wasm->exports[i], details->exports[i]);
}

static void list_functions(struct arena *arena, const struct module *module, uint32_t first, uint32_t end,
                           Tenure__V1__ModuleDetails *details)
{
    const struct wasm_module *wasm = module_wasm(module);
    details->n_functions = end - first;
    details->functions =
        inspection_new_messages(arena, &tenure__v1__function_details__descriptor, details->n_functions);
    for (uint32_t i = first; i < end; i++) {
        Tenure__V1__FunctionDetails *entry = details->functions[i - first];
        struct code_summary code = module_code_summary(module, i);
        entry->index = i;
        entry->name = names_copy(arena, wasm->functions[i].name);
        entry->tier = (char *)code.tier;
        entry->wasm_bytes = wasm->functions[i].end_offset - wasm->functions[i].locals_offset;
        entry->code_bytes = code.size;
    }
    for (uint32_t i = 0; i < wasm->export_count; i++) {
        const struct wasm_export *export = &wasm->exports[i];
        if (export->kind == WASM_KIND_FUNCTION && export->index >= first && export->index < end &&
            !details->functions[export->index - first]->name[0])
            details->functions[export->index - first]->name = names_copy(arena, export->name);
    }
}

static uint32_t start_of_page(struct arena *arena, const struct program *program, const char *token)
{
    const struct wasm_module *wasm = module_wasm(program->module);
    if (!token[0])
        return wasm->imported_functions;
    char *digest;
    unsigned long index = strtoul(token, &digest, 10);
    if (*digest == ':' && strcmp(digest + 1, program->label.digest) != 0)
        arena_fail(arena, FAULT_PRECONDITION, "the module has been replaced since the first page");
    if (*digest != ':' || index < wasm->imported_functions || index >= wasm->function_count)
        arena_fail(arena, FAULT_ARGUMENT, "page_token is not one that GetModule gave");
    return (uint32_t)index;
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    struct program *program = inspection->program;
    if (!program)
        arena_fail(arena, FAULT_ARGUMENT, "the request names no module");
    Tenure__V1__ModuleDetails *details = message_new(arena, &tenure__v1__module_details__descriptor);
    details->name = program->label.name;
    details->digest = program->label.digest;
    const Tenure__V1__GetModuleRequest *request = inspection->job.request;
    uint32_t first = start_of_page(arena, program, request->page_token);
    uint32_t end = module_wasm(program->module)->function_count;
    if (request->page_size && request->page_size < end - first) {
        end = first + request->page_size;
        details->next_page_token = arena_format(arena, "%u:%s", end, program->label.digest);
    }
    const struct component *component = module_component(program->module);
    if (!request->page_token[0] && component)
        describe_component(inspection, component, details);
    else if (!request->page_token[0])
        list_externals(inspection, details);
    list_functions(arena, program->module, first, end, details);
    return &details->base;
}

static bool run(struct job *job, struct fault *fault)
{
    return inspection_respond(job, build, fault);
}

const struct job_type get_module_job = INSPECTION_JOB(get_module, struct inspection, run);
