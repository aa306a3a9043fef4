#include "tests/support/guest.h"

#include <stdlib.h>

static void require(const struct guest *guest, bool succeeded)
{
    if (!succeeded)
        fail_msg("%s: %s", fault_kind_name(guest->fault.kind), guest->fault.message);
}

struct guest *guest_open(const char *settings)
{
    struct guest *guest = calloc(1, sizeof *guest);
    struct settings chosen = settings_default();
    char *list = strdup(settings), *rest = NULL;
    for (char *item = strtok_r(list, " ", &rest); item; item = strtok_r(NULL, " ", &rest))
        require(guest, settings_assign(&chosen, item, &guest->fault));
    free(list);
    guest->vm = vm_open(&chosen, &guest->counters, NULL, &guest->fault);
    require(guest, guest->vm);
    guest->thread = vm_begin(guest->vm, NULL, &guest->fault);
    require(guest, guest->thread);
    return guest;
}

void guest_close(struct guest *guest)
{
    vm_end(guest->thread, NULL);
    vm_close(guest->vm);
    uint64_t still_charged = counter_read(&guest->counters.memory_bytes);
    free(guest);
    assert_int_equal(still_charged, 0);
}

bool guest_try_load(struct guest *guest, const char *text)
{
    guest->module = vm_load(guest->thread, bytes_of_string(text), &guest->fault);
    return guest->module;
}

void guest_load(struct guest *guest, const char *text)
{
    require(guest, guest_try_load(guest, text));
}

bool guest_try_instantiate(struct guest *guest)
{
    guest->instance = vm_instantiate(guest->thread, guest->module, NULL, &guest->fault);
    return guest->instance;
}

struct guest *guest_start(const char *settings, const char *text)
{
    struct guest *guest = guest_open(settings);
    guest_load(guest, text);
    require(guest, guest_try_instantiate(guest));
    return guest;
}

bool guest_try_call(struct guest *guest, const char *name, const struct value *arguments, size_t count)
{
    struct exported_function function;
    if (!module_find_function(instance_module(guest->instance), bytes_of_string(name), &function, &guest->fault))
        return false;
    assert_true(function.result_count <= COUNT_OF(guest->results));
    return vm_call(guest->thread, guest->instance, function.index, arguments, count, guest->results, &guest->fault);
}

int32_t guest_call(struct guest *guest, const char *name, int32_t argument)
{
    struct exported_function function = {0};
    require(guest,
            module_find_function(instance_module(guest->instance), bytes_of_string(name), &function, &guest->fault));
    struct value value = value_i32(argument);
    require(guest, guest_try_call(guest, name, &value, MIN(function.parameter_count, 1)));
    return guest->results[0].i32;
}

void guest_collect(struct guest *guest)
{
    heap_collect(&guest->thread->mutator, COLLECTION_FULL, CAUSE_REQUESTED);
}

void guest_check_fault(const struct guest *guest, bool succeeded, enum fault_kind kind, const char *part,
                       const char *file, int line)
{
    const struct fault *fault = &guest->fault;
    if (!succeeded && fault->kind == kind && strstr(fault->message, part))
        return;
    print_error("expected %s with \"%s\", but got %s: %s\n", fault_kind_name(kind), part,
                succeeded ? "success" : fault_kind_name(fault->kind), succeeded ? "" : fault->message);
    _fail(file, line);
}
