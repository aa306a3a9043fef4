#include "runtime/imports/registry.h"

#include "runtime/imports/tenure_library.h"
#include "runtime/wasi/preview1.h"

enum { LIBRARY_LIMIT = 64, SIGNATURE_LIMIT = 1000 };

static struct host_library added[LIBRARY_LIMIT];
static size_t added_count;

static const struct host_function *find_in(struct host_library library, struct bytes module, struct bytes name)
{
    for (size_t i = 0; i < library.count; i++) {
        const struct host_function *function = &library.functions[i];
        if (bytes_equal(name, bytes_of_string(function->name)) &&
            bytes_equal(module, bytes_of_string(function->module)))
            return function;
    }
    return NULL;
}

static const struct host_function *find(const struct host_resolver *resolver, struct bytes module, struct bytes name)
{
    (void)resolver;
    const struct host_function *function = find_in(preview1_library, module, name);
    if (!function)
        function = find_in(tenure_library, module, name);
    for (size_t i = 0; !function && i < added_count; i++)
        function = find_in(added[i], module, name);
    return function;
}

const struct host_resolver registry_resolver = {find};

static bool is_signature(const char *text)
{
    static const char letters[] = "iIfFvr";
    size_t parameters = strspn(text, letters);
    if (text[parameters] != ':')
        return false;
    size_t results = strspn(text + parameters + 1, letters);
    return text[parameters + 1 + results] == 0 && MAX(parameters, results) <= SIGNATURE_LIMIT;
}

/* Returns what is wrong with a function that comes after `earlier`, or NULL. */
static const char *find_defect(const struct host_function *function, struct host_library earlier)
{
    struct bytes module = bytes_of_string(function->module), name = bytes_of_string(function->name);
    if (!function->address)
        return "has no address";
    if (!function->signature || !is_signature(function->signature))
        return "needs a signature such as \"iIr:F\", in the letters i, I, f, F, v and r";
    if (function->flags & ~(uint32_t)(HOST_LEAF | HOST_SYNCHRONIZED))
        return "has unknown flags";
    if ((function->flags & HOST_LEAF) && (function->flags & HOST_SYNCHRONIZED))
        return "cannot be both leaf and synchronized";
    if (find(&registry_resolver, module, name) || find_in(earlier, module, name))
        return "is defined twice";
    return NULL;
}

bool registry_add(struct host_library library, struct fault *fault)
{
    if (added_count == LIBRARY_LIMIT)
        return fault_set(fault, FAULT_LIMIT, "there are more than %d libraries of host functions", LIBRARY_LIMIT);
    for (size_t i = 0; i < library.count; i++) {
        const struct host_function *function = &library.functions[i];
        if (!function->module || !function->name)
            return fault_set(fault, FAULT_ARGUMENT, "host function %zu lacks a module or a name", i);
        const char *defect = find_defect(function, (struct host_library){library.functions, i});
        if (defect)
            return fault_set(fault, FAULT_ARGUMENT, "%s.%s %s", function->module, function->name, defect);
    }
    added[added_count++] = library;
    return true;
}
