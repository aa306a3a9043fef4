#include "runtime/imports/plugin.h"

#include "runtime/imports/registry.h"

#include <dlfcn.h>
#include <stdlib.h>

static_assert((int)TENURE_LEAF == HOST_LEAF && (int)TENURE_SYNCHRONIZED == HOST_SYNCHRONIZED, "flags pass through");
static_assert(sizeof(tenure_value) == sizeof(union host_value), "the bridge reads a plug-in's results");

struct library {
    pthread_mutex_t lock;
    struct host_function functions[];
};

static bool add_functions(const struct tenure_plugin *plugin, struct fault *fault)
{
    struct library *library = malloc(sizeof *library + plugin->function_count * sizeof(struct host_function));
    if (!library)
        return fault_out_of_memory(fault);
    library->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    for (size_t i = 0; i < plugin->function_count; i++) {
        const struct tenure_function *function = &plugin->functions[i];
        library->functions[i] =
            (struct host_function)HOST_FUNCTION(function->module, function->name, function->signature,
                                                function->address, function->flags, .plugin_lock = &library->lock);
    }
    if (registry_add((struct host_library){library->functions, plugin->function_count}, fault))
        return true; // NOLINT(clang-analyzer-unix.Malloc): the registry keeps it.
    free(library);
    return false;
}

bool plugin_add(const struct tenure_plugin *plugin, struct fault *fault)
{
    if (plugin->abi_version != TENURE_ABI_VERSION)
        return fault_set(fault, FAULT_PRECONDITION, "it was built for version %u of tenure/native.h, not %d",
                         plugin->abi_version, TENURE_ABI_VERSION);
    const char *error = plugin->initialize ? plugin->initialize() : NULL;
    return error ? fault_set(fault, FAULT_PRECONDITION, "%s", error) : add_functions(plugin, fault);
}

static bool open_plugin(const char *path, struct fault *fault)
{
    void *object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!object)
        return fault_set(fault, FAULT_PRECONDITION, "%s", dlerror());
    const struct tenure_plugin *plugin = dlsym(object, "tenure_plugin");
    if (!plugin)
        return fault_set(fault, FAULT_PRECONDITION, "it has no TENURE_PLUGIN");
    return plugin_add(plugin, fault);
}

bool plugin_load(const char *path, struct fault *fault)
{
    if (open_plugin(path, fault))
        return true;
    fault->kind = FAULT_PRECONDITION;
    return fault_prefix(fault, "cannot load the plug-in %s: ", path);
}
