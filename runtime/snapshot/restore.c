/* Restoring an instance. It starts as a new one does, before any segment has been applied, so whatever a state leaves
 * out has a value of the right type all the same. Then the records are applied in order. */
#include "runtime/component/component.h"
#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/host_state.h"
#include "runtime/exec/runtime.h"
#include "runtime/loader/instantiate.h"
#include "runtime/snapshot.h"
#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"

/* Of a record whose checksum takes too long to hold up a pause. */
#define LONG_RECORD (256 * KIB)

bool restore_fail(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(reader->fault, FAULT_MALFORMED, format, arguments);
    va_end(arguments);
    return false;
}

bool restore_check_input(struct reader *reader)
{
    return !reader->input.failed || restore_fail(reader, "an entry is cut short, or has a number that is out of range");
}

bool restore_poll(struct reader *reader)
{
    return thread_poll_if_asked(reader->thread) || thread_take_fault(reader->thread, reader->fault);
}

/* ---- Globals, tables and segments */

static bool read_global(struct reader *reader)
{
    uint32_t index;
    if (!restore_name(reader, WASM_KIND_GLOBAL, &index))
        return false;
    if (reader->module->globals[index].is_constant)
        return restore_fail(reader, "it sets global %u, which is constant", index);
    return restore_value(reader, reader->module->wasm->globals[index].type, instance_global(reader->instance, index));
}

static bool read_table(struct reader *reader)
{
    uint32_t index;
    gc_ref elements;
    if (!restore_name(reader, WASM_KIND_TABLE, &index))
        return false;
    struct table *table = instance_table(reader->instance, index);
    uint32_t size = cursor_at_most(&reader->input, table->max_size);
    if (!restore_elements(reader, OBJECT_TABLE_ELEMENTS, index, &elements))
        return false;
    if (ref_is_static(table->elements) || ref_is_null(elements) || size < table->size || size > array_length(elements))
        return restore_fail(reader, "table %u is constant, or has the wrong size", index);
    table->size = size;
    table->elements = elements;
    return true;
}

static bool read_segment(struct reader *reader)
{
    uint32_t index;
    gc_ref elements;
    if (!restore_name(reader, NAMES_OF_ELEMENTS, &index) ||
        !restore_elements(reader, OBJECT_SEGMENT_ELEMENTS, index, &elements))
        return false;
    if (!ref_is_null(elements) && reader->module->wasm->elements[index].mode != WASM_SEGMENT_PASSIVE)
        return restore_fail(reader, "segment %u is not passive", index);
    *instance_element_segment(reader->instance, index) = elements;
    return true;
}

static bool read_data_dropped(struct reader *reader)
{
    uint32_t index;
    if (!restore_name(reader, NAMES_OF_DATA, &index))
        return false;
    instance_drop_data_segment(reader->instance, index);
    return true;
}

static void drop_active_segments(struct instance *instance)
{
    const struct wasm_module *wasm = instance->module->wasm;
    for (uint32_t i = 0; i < wasm->element_count; i++)
        if (wasm->elements[i].mode == WASM_SEGMENT_ACTIVE)
            *instance_element_segment(instance, i) = NULL_REF;
    for (uint32_t i = 0; i < wasm->data_count && !instance->module->instance_layout->data_positions; i++)
        if (wasm->data[i].mode == WASM_SEGMENT_ACTIVE)
            instance_drop_data_segment(instance, i);
}

static bool check_tables(struct reader *reader)
{
    VECTOR_EACH(index, &reader->module->names->tables) {
        const struct table *table = instance_table(reader->instance, *index);
        for (uint32_t i = 0; i < table->size && !wasm_is_nullable(reader->module->wasm->tables[*index].type); i++)
            if (ref_is_null(((const gc_ref *)array_data(table->elements))[i]))
                return restore_fail(reader, "table %u may not hold null", *index);
    }
    return true;
}

/* ---- Memories */

static bool read_initial_data(struct reader *reader)
{
    uint32_t index;
    if (!restore_name(reader, WASM_KIND_MEMORY, &index))
        return false;
    if (!reader->module->instance_layout->data_positions)
        return restore_fail(reader, "it asks for data whose place is not constant");
    vm_block(reader->thread);
    initial_data_place(reader->module, index, instance_memory(reader->instance, index)->base);
    vm_unblock(reader->thread);
    return true;
}

static bool read_memory_size(struct reader *reader, uint32_t index)
{
    const struct memory *memory = instance_memory(reader->instance, index);
    uint64_t pages = cursor_at_most(&reader->input, memory->max_pages), old_pages = memory->size >> MEMORY_PAGE_SHIFT;
    if (pages < old_pages)
        return restore_fail(reader, "memory %u has the wrong size", index);
    if (pages > old_pages)
        builtin_memory_grow(reader->thread, pages - old_pages, index);
    return memory->size >> MEMORY_PAGE_SHIFT == pages || fault_out_of_memory(reader->fault);
}

static bool read_memory(struct reader *reader)
{
    uint32_t index;
    if (!restore_name(reader, WASM_KIND_MEMORY, &index) || !read_memory_size(reader, index))
        return false;
    const struct memory *memory = instance_memory(reader->instance, index);
    uint64_t position = 0;
    for (uint64_t size; (size = cursor_at_most(&reader->input, memory->size - position)); position += size) {
        position += cursor_at_most(&reader->input, memory->size - position - size);
        struct bytes run = cursor_take(&reader->input, size);
        if (!restore_check_input(reader) || !restore_poll(reader))
            return false;
        memcpy(memory->base + position, run.data, run.size);
    }
    return restore_check_input(reader);
}

static bool watch_memories(struct reader *reader)
{
    for (uint32_t i = 0; i < reader->module->wasm->memory_count; i++) {
        struct dirty_pages *pages = &instance_changes(reader->instance)->memories[i];
        if (!memory_reserve_watch(reader->thread, reader->instance, i) || !dirty_pages_watch(pages))
            return fault_out_of_memory(reader->fault);
    }
    return true;
}

/* ---- Records */

static bool read_host_state(struct reader *reader, struct host_state *state)
{
    struct bytes saved = cursor_bytes(&reader->input);
    if (!state || !state->restore)
        return restore_fail(reader, "it has the state of host functions that the instance lacks");
    return restore_check_input(reader) && state->restore(state, reader->thread, saved, reader->fault);
}

static bool finish_host_state(struct reader *reader, struct host_state *state)
{
    return !state || !state->finish_restoring || state->finish_restoring(state, reader->thread, reader->fault);
}

static bool read_entry(struct reader *reader)
{
    enum entry_kind kind = cursor_take(&reader->input, 1).data[0];
    switch (kind) {
    case ENTRY_GLOBAL: return read_global(reader);
    case ENTRY_TABLE: return read_table(reader);
    case ENTRY_SEGMENT: return read_segment(reader);
    case ENTRY_DATA_DROPPED: return read_data_dropped(reader);
    case ENTRY_INITIAL_DATA: return read_initial_data(reader);
    case ENTRY_MEMORY: return read_memory(reader);
    case ENTRY_FIELD:
    case ENTRY_ELEMENTS:
    case ENTRY_WEAK_CLEARED:
    case ENTRY_HASH: return restore_object_change(reader, kind);
    case ENTRY_HOST: return read_host_state(reader, reader->instance->host);
    case ENTRY_COMPONENT: return read_host_state(reader, component_state(reader->thread, reader->instance));
    case ENTRY_CONTENTS: return restore_contents(reader);
    default: return restore_fail(reader, "an entry is of the unknown kind %u", kind);
    }
}

static bool verify(struct reader *reader, const struct record *record)
{
    bool is_long = record->whole.size > LONG_RECORD;
    if (is_long)
        vm_block(reader->thread);
    bool is_whole = record_verify(record, &instance_changes(reader->instance)->checksum, reader->fault);
    if (is_long)
        vm_unblock(reader->thread);
    return is_whole;
}

static bool read_record(struct reader *reader, const struct record *record)
{
    reader->heap_size = 0;
    reader->unclaimed_size = record->entries.size;
    reader->input = (struct cursor){record->declarations};
    for (uint32_t i = 0; i < record->header.object_count; i++)
        if (!restore_poll(reader) || !restore_declaration(reader))
            return false;
    if (reader->input.rest.size)
        return restore_fail(reader, "a record has more declarations than objects");
    reader->input = (struct cursor){record->entries};
    while (reader->input.rest.size)
        if (!restore_poll(reader) || !read_entry(reader))
            return false;
    record_count(instance_changes(reader->instance), record->header.kind, record->whole.size, reader->heap_size);
    return reader->filled_count == reader->object_count || restore_fail(reader, "objects have no contents");
}

/* Checks the records' frames, and counts their objects. */
static bool survey(struct reader *reader, struct bytes state, uint32_t *object_count)
{
    enum record_kind expected = RECORD_IMAGE;
    do {
        struct record record;
        if (!record_take(&state, &record, reader->fault) || !verify(reader, &record) || !restore_poll(reader))
            return false;
        if (record.header.kind != expected)
            return restore_fail(reader, "it is not an image that changes follow");
        if (record.header.object_count >= ID_LIMIT - 1 - *object_count)
            return restore_fail(reader, "it has too many objects");
        *object_count += record.header.object_count;
        expected = RECORD_CHANGES;
    } while (state.size);
    return true;
}

static bool make_object_table(struct reader *reader, uint32_t object_count)
{
    struct thread *thread = reader->thread;
    gc_ref table = ref_from_bits(builtin_array_new(thread, thread->vm->table_shape, object_count + 1));
    if (ref_is_null(table))
        return thread_take_fault(thread, reader->fault);
    reader->objects = handle_new(&thread->mutator, table);
    return reader->objects.slot || fault_out_of_memory(reader->fault);
}

static bool read_state(struct reader *reader, struct bytes state)
{
    uint32_t object_count = 0;
    if (!survey(reader, state, &object_count) || !make_object_table(reader, object_count))
        return false;
    drop_active_segments(reader->instance);
    while (state.size) {
        struct record record;
        if (!record_take(&state, &record, reader->fault) || !read_record(reader, &record))
            return false;
    }
    if (!check_tables(reader) || !restore_stamps(reader))
        return false;
    if (!finish_host_state(reader, reader->instance->host) || !finish_host_state(reader, reader->instance->component))
        return false;
    struct change_log *log = instance_changes(reader->instance);
    log->first_id = 1;
    log->next_id = object_count + 1;
    variables_mark_saved(reader->instance);
    return watch_memories(reader);
}

static bool restore(struct thread *thread, struct instance *instance, struct bytes state, struct fault *fault)
{
    struct reader reader = {thread, instance, instance->module, fault};
    struct instance *outer = thread->instance;
    struct handle_scope scope = handle_scope_open(&thread->mutator);
    root_set_enter(&thread->mutator, &instance->roots);
    thread->instance = instance;
    bool succeeded = read_state(&reader, state);
    thread->instance = outer;
    root_set_leave(&thread->mutator, &instance->roots);
    handle_scope_close(&thread->mutator, scope);
    return succeeded;
}

struct instance *vm_restore(struct thread *thread, struct module *module, struct host_state *host, struct bytes state,
                            struct fault *fault)
{
    assert(module->is_durable);
    struct instance *instance = instance_open(thread, module, host, fault);
    if (!instance || restore(thread, instance, state, fault))
        return instance;
    instance_release(thread, instance);
    return NULL;
}
