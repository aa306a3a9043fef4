/* Components, as their embedders see them. A loaded component is a module of runtime/vm.h: its core modules make a
 * sealed group, and vm_instantiate, instance_release and module_release serve as for any other. */
#pragma once

#include "runtime/component/host.h"

struct component;
struct component_function;
struct instance;
struct module;
struct source_in_place;

/* Whether it begins as a component does, rather than as a core module. */
bool component_is_binary(struct bytes source);

enum component_flags {
    /* For the specification's scripts, most of which use gated features on the way to testing others. Async lifts
     * without a callback and the further async built-ins work, and the built-ins of cooperative threads trap. */
    COMPONENT_ADMIT_GATED = 1,
    COMPONENT_DURABLE = 2, /* As vm_load_durable. */
};

/* Copies, decodes, validates and links. If imports are missing from the world, or have other types there, that is
 * FAULT_UNLINKABLE with all of them listed. */
struct module *component_load(struct thread *thread, struct bytes source, const struct host_world *world,
                              unsigned flags, struct fault *fault);
/* The same without the copy: see runtime/in_place.h. */
struct module *component_load_in_place(struct thread *thread, const struct source_in_place *source,
                                       const struct host_world *world, struct fault *fault);
/* NULL for a core module. */
const struct component *module_component(const struct module *module);

/* For restoring: the state that an instance of a component has beside its core state. NULL for a core module, or for
 * lack of memory. */
struct host_state *component_state(struct thread *thread, struct instance *instance);

/* An exported function. All of this lasts as long as the module. */
struct component_export {
    struct bytes instance; /* The name of the exported instance that it is in, or empty. Nested ones are joined by #. */
    struct bytes name;
    const struct component_type *type;
    const struct component_function *function;
};

/* In the order in which the component has them. */
const struct component_export *component_exports(const struct component *component, uint32_t *count);
/* The names of the interfaces that it imports. */
const struct bytes *component_imports(const struct component *component, uint32_t *count);
/* `instance` is empty, or matches any compatible version. NULL if there is none. */
const struct component_export *component_find_export(const struct component *component, struct bytes instance,
                                                     struct bytes name);

/* The start of a larger struct. */
struct component_caller {
    /* Gets the result as soon as there is one: tasks may go on afterwards, and may still fail. What it points to is
     * good until this returns. It may spawn operations, and fail the call as a host function would. May be NULL. */
    void (*returned)(struct component_caller *caller, struct host_call *call, struct component_value result);
};

/* Calls an export with one valid value for each parameter, and runs the instance's tasks until the last has ended, or
 * until the result is in and nothing can go on. After a failure the instance refuses all calls. vm_backtrace and
 * vm_exit_code apply. Not from within a host function. */
MUST_CHECK bool component_call(struct thread *thread, struct instance *instance, const struct component_export *export,
                               const struct component_value *arguments, struct component_caller *caller,
                               struct fault *fault);
