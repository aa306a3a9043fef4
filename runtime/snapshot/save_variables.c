/* Writing globals, tables and segments. They have no barrier: each is compared with the instance's saved copy. */
#include "runtime/snapshot/writer.h"

/* These bring a part's saved copy up to date, and say whether it differed. */

static bool update_number(const struct instance *instance, const void *part, uint32_t size)
{
    void *copy = saved_copy_of(instance, part);
    bool differs = memcmp(copy, part, size) != 0;
    if (differs)
        memcpy(copy, part, size);
    return differs;
}

static bool update_reference(const struct instance *instance, const gc_ref *part)
{
    uint32_t *copy = saved_copy_of(instance, part), before = *copy;
    *copy = ref_fingerprint(*part);
    return *copy != before;
}

static bool update_global(const struct instance *instance, uint32_t index)
{
    wasm_type type = instance->module->wasm->globals[index].type;
    const void *value = instance_at(instance, instance->module->globals[index].offset);
    return wasm_is_ref(type) ? update_reference(instance, value) : update_number(instance, value, storage_size(type));
}

static bool update_table(const struct instance *instance, uint32_t index)
{
    const struct table *table = instance_table(instance, index);
    bool has_grown = update_number(instance, &table->size, sizeof table->size);
    return update_reference(instance, &table->elements) || has_grown;
}

static bool update_segment(const struct instance *instance, uint32_t index)
{
    return update_reference(instance, instance_element_segment(instance, index));
}

static bool update_data(const struct instance *instance, uint32_t index)
{
    return update_number(instance, instance_dropped_flag(instance, index), sizeof(bool));
}

void variables_mark_saved(struct instance *instance)
{
    const struct stable_names *names = instance->module->names;
    VECTOR_EACH(index, &names->globals)
        update_global(instance, *index);
    VECTOR_EACH(index, &names->tables)
        update_table(instance, *index);
    VECTOR_EACH(index, &names->elements)
        update_segment(instance, *index);
    VECTOR_EACH(index, &names->data)
        update_data(instance, *index);
}

/* Writing may give an object its id, so each of these updates the copy once more. */

static void put_global(struct writer *writer, uint32_t index)
{
    put_named_entry(writer, ENTRY_GLOBAL, WASM_KIND_GLOBAL, index);
    save_value(writer, writer->module->wasm->globals[index].type, instance_global(writer->instance, index));
    update_global(writer->instance, index);
}

static void put_table(struct writer *writer, uint32_t index)
{
    const struct table *table = instance_table(writer->instance, index);
    put_named_entry(writer, ENTRY_TABLE, WASM_KIND_TABLE, index);
    codec_put_varint(writer->entries, table->size);
    save_elements(writer, table->elements, OBJECT_TABLE_ELEMENTS, index);
    update_table(writer->instance, index);
}

static void put_segment(struct writer *writer, uint32_t index)
{
    gc_ref elements = *instance_element_segment(writer->instance, index);
    if (ref_is_static(elements))
        return;
    put_named_entry(writer, ENTRY_SEGMENT, NAMES_OF_ELEMENTS, index);
    if (ref_is_null(elements))
        codec_put_varint(writer->entries, 0);
    else
        save_elements(writer, elements, OBJECT_SEGMENT_ELEMENTS, index);
    update_segment(writer->instance, index);
}

static void put_data(struct writer *writer, uint32_t index)
{
    if (*instance_dropped_flag(writer->instance, index))
        put_named_entry(writer, ENTRY_DATA_DROPPED, NAMES_OF_DATA, index);
}

void save_variables(struct writer *writer)
{
    const struct instance *instance = writer->instance;
    const struct stable_names *names = writer->module->names;
    VECTOR_EACH(index, &names->globals)
        if (update_global(instance, *index) || writer->is_image)
            put_global(writer, *index);
    VECTOR_EACH(index, &names->tables)
        if (update_table(instance, *index) || writer->is_image)
            put_table(writer, *index);
    VECTOR_EACH(index, &names->elements)
        if (update_segment(instance, *index) || writer->is_image)
            put_segment(writer, *index);
    VECTOR_EACH(index, &names->data)
        if (update_data(instance, *index) || writer->is_image)
            put_data(writer, *index);
}
