/* Finding an exported function by its name. */
#include "runtime/exec/fault_text.h"
#include "runtime/exec/module.h"
#include "runtime/vm.h"

enum { EXPORTS_SUGGESTED = 12 };

static bool report_missing(const struct wasm_module *wasm, struct bytes name, struct fault *fault)
{
    struct fault_text message = {0};
    fault_text_add(&message, "the module exports no function ");
    fault_text_add_quoted(&message, name);
    for (uint32_t i = 0, listed = 0; i < wasm->export_count; i++) {
        if (wasm->exports[i].kind != WASM_KIND_FUNCTION)
            continue;
        if (listed == EXPORTS_SUGGESTED || fault_text_is_full(&message)) {
            fault_text_add(&message, " and more");
            break;
        }
        fault_text_add(&message, "%s", listed++ ? ", " : "; it has ");
        fault_text_add_quoted(&message, wasm->exports[i].name);
    }
    return fault_set(fault, FAULT_NOT_FOUND, "%s", message.text);
}

bool module_find_function(const struct module *module, struct bytes name, struct exported_function *function,
                          struct fault *fault)
{
    const struct wasm_export *export = wasm_find_export(module->wasm, name);
    if (!export || export->kind != WASM_KIND_FUNCTION)
        return fault && report_missing(module->wasm, name, fault);
    const struct wasm_signature *signature = wasm_function_signature(module->wasm, export->index);
    *function = (struct exported_function){export->index, signature->parameter_count, signature->result_count};
    return true;
}
