/* Finding the parts of an instance. */
#include "runtime/exec/plan.h"
#include "runtime/exec/runtime.h"

struct table *instance_table(const struct instance *instance, uint32_t index)
{
    const struct table_layout *layout = &instance->module->tables[index];
    return place_address(instance, layout->place, layout->offset);
}

void *instance_global(const struct instance *instance, uint32_t index)
{
    struct global_layout *layout = &instance->module->globals[index];
    return layout->place == PLACE_CONSTANT ? layout->constant : place_address(instance, layout->place, layout->offset);
}

gc_ref instance_function_reference(const struct instance *instance, uint32_t index)
{
    const struct module *module = instance->module;
    if (module->linked)
        return ((const gc_ref *)instance_at(instance, module->closures_offset))[index];
    return ref_from_pointer(&module->functions[index]);
}

uint32_t instance_tag_id(const struct instance *instance, uint32_t index)
{
    const struct tag_layout *layout = &instance->module->tags[index];
    return layout->place == PLACE_CONSTANT ? layout->id : *(const uint32_t *)instance_at(instance, layout->offset);
}

static bool *dropped_flag(const struct instance *instance, uint32_t index)
{
    return (bool *)instance_at(instance, instance->module->plan->dropped_offset) + index;
}

struct bytes instance_data_segment(const struct instance *instance, uint32_t index)
{
    return *dropped_flag(instance, index) ? bytes_of_string("") : instance->module->wasm->data[index].bytes;
}

void instance_drop_data_segment(struct instance *instance, uint32_t index)
{
    *dropped_flag(instance, index) = true;
}

gc_ref *instance_element_segment(const struct instance *instance, uint32_t index)
{
    return (gc_ref *)instance_at(instance, instance->module->plan->roots_offset) + index;
}

void instance_visit_roots(struct instance *instance, struct root_visitor *visitor)
{
    const struct module *module = instance->module;
    visitor->visit(visitor, instance_at(instance, module->plan->roots_offset), module->plan->root_count);
    for (uint32_t i = module->wasm->imported_tables; i < module->wasm->table_count; i++)
        visitor->visit(visitor, &instance_table(instance, i)->elements, 1);
}

struct module *instance_module(const struct instance *instance)
{
    return instance->module;
}
