/* Finding the parts of an instance. */
#include "runtime/exec/instance.h"

#include "runtime/exec/change_log.h"
#include "runtime/exec/runtime.h"

void *instance_global(const struct instance *instance, uint32_t index)
{
    struct global_layout *layout = &instance->module->globals[index];
    return layout->is_constant ? layout->constant : instance_at(instance, layout->offset);
}

bool *instance_dropped_flag(const struct instance *instance, uint32_t index)
{
    return (bool *)instance_at(instance, instance->module->instance_layout->dropped_offset) + index;
}

struct bytes instance_data_segment(const struct instance *instance, uint32_t index)
{
    return *instance_dropped_flag(instance, index) ? bytes_of_string("") : instance->module->wasm->data[index].bytes;
}

void instance_drop_data_segment(struct instance *instance, uint32_t index)
{
    *instance_dropped_flag(instance, index) = true;
}

gc_ref *instance_element_segment(const struct instance *instance, uint32_t index)
{
    return (gc_ref *)instance_at(instance, instance->module->instance_layout->roots_offset) + index;
}

static void visit_roots(struct root_set *set, struct root_visitor *visitor)
{
    struct instance *instance = CONTAINER_OF(set, struct instance, roots);
    const struct module *module = instance->module;
    visitor->visit(visitor, instance_at(instance, module->instance_layout->roots_offset),
                   module->instance_layout->root_count);
    for (uint32_t i = 0; i < module->wasm->table_count; i++)
        visitor->visit(visitor, &instance_table(instance, i)->elements, 1);
    if (module->is_durable)
        change_log_visit_roots(instance_changes(instance), visitor);
}

static size_t footprint(struct root_set *set)
{
    return instance_footprint(CONTAINER_OF(set, struct instance, roots));
}

const struct root_set_kind instance_roots = {visit_roots, footprint};

struct module *instance_module(const struct instance *instance)
{
    return instance->module;
}

struct host_state *instance_host_state(const struct instance *instance)
{
    return instance->host;
}
