/* Saving a store between calls, and restoring it. docs/saved-state.md has the format.
 *
 * Resources and waitable sets are saved entry by entry, as they change. Conduits are few, and are saved all together
 * whenever any has changed. The host's ends are not saved, so after a restore they have been dropped. */
#include "base/codec.h"
#include "runtime/component/run/ends.h"

enum { VERSION = 1 };

/* What an entry of a table holds. A resource's code is CODE_SET and its number. */
enum { CODE_OTHER, CODE_SET };

enum saved_end { SAVED_IDLE, SAVED_DONE, SAVED_EVENT /* and an enum copy_result */ };

static struct store *store_at(struct host_state *state)
{
    return CONTAINER_OF(state, struct store, state);
}

static struct handle_change describe(const struct store *store, uint32_t instance, uint32_t index)
{
    const struct handle *handle = &store->instances[instance].handles[index];
    if (handle->kind == HANDLE_RESOURCE)
        return (struct handle_change){instance, index, CODE_SET + handle->resource->number, handle->representation};
    return (struct handle_change){instance, index, handle->kind == HANDLE_WAITABLE_SET ? CODE_SET : CODE_OTHER};
}

void saving_note_change(struct store *store, uint32_t instance, uint32_t index)
{
    struct handle_change before = describe(store, instance, index);
    buffer_append(&store->handle_changes, &before, sizeof before);
}

/* Saving. */

static bool refuse(struct fault *fault, const char *what)
{
    return fault_set(fault, FAULT_PRECONDITION, "the component cannot be saved, since %s at the end of the call", what);
}

static void put_entry(struct buffer *out, struct handle_change entry)
{
    codec_put_varint(out, entry.index);
    codec_put_varint(out, entry.instance);
    codec_put_varint(out, entry.code);
    if (entry.code > CODE_SET)
        codec_put_varint(out, entry.representation);
}

static bool put_entries(struct store *store, struct buffer *out, enum save_extent extent, struct fault *fault)
{
    const struct handle_change *changes = (const struct handle_change *)store->handle_changes.data;
    for (size_t i = 0; i < store->handle_changes.size / sizeof *changes; i++) {
        struct handle *handle = &store->instances[changes[i].instance].handles[changes[i].index];
        if (handle->kind == HANDLE_SUBTASK)
            return refuse(fault, "it still has a subtask");
        handle->is_changed = false;
        struct handle_change now = describe(store, changes[i].instance, changes[i].index);
        if (extent != SAVE_WHOLE && memcmp(&now, &changes[i], sizeof now) != 0)
            put_entry(out, now);
    }
    store->handle_changes.size = 0;
    for (uint32_t instance = 0; extent == SAVE_WHOLE && instance < store->component->instance_count; instance++)
        for (uint32_t index = 1; index < store->instances[instance].handle_count; index++)
            if (describe(store, instance, index).code != CODE_OTHER)
                put_entry(out, describe(store, instance, index));
    return true;
}

static void put_end(struct buffer *out, const struct conduit_end *end)
{
    codec_put_varint(out, end->waitable.index);
    if (!end->waitable.index)
        return;
    codec_put_varint(out, end->instance);
    codec_put_varint(out, end->waitable.set ? end->waitable.set->index : 0);
    if (end->state != END_COPYING) {
        codec_put_varint(out, end->state == END_DONE ? SAVED_DONE : SAVED_IDLE);
        return;
    }
    codec_put_varint(out, SAVED_EVENT + (end->waitable.has_event ? end->result : COPY_DROPPED));
    codec_put_varint(out, end->progress);
}

/* A type is known by the first built-in that has it. */
static uint32_t builtin_with_type(const struct component *component, const struct component_type *type)
{
    uint32_t number = 0;
    while (number < component->canon_count && !types_are_equal(component->builtins[number]->canon.type, type))
        number++;
    return number;
}

static bool put_conduit(struct buffer *out, const struct conduit *conduit, struct fault *fault)
{
    const struct conduit_end *reader = &conduit->ends[READER], *writer = &conduit->ends[WRITER];
    if (!reader->waitable.index && !writer->waitable.index)
        return true;
    if (reader->waitable.index && writer->waitable.index && conduit->pending && !conduit->pending->waitable.has_event)
        return refuse(fault, "one of its own streams or futures is still being read or written");
    uint32_t type = builtin_with_type(conduit->store->component, conduit->type);
    if (type == conduit->store->component->canon_count)
        return refuse(fault, "it holds a stream or future that it has no built-in for");
    codec_put_varint(out, type + 1);
    put_end(out, reader);
    put_end(out, writer);
    return true;
}

/* With the backpressure, which is as rare. */
static bool put_conduits(struct store *store, struct buffer *out, struct fault *fault)
{
    LIST_EACH(conduit, &store->conduits, struct conduit, link)
        if (!put_conduit(out, conduit, fault))
            return false;
    for (uint32_t instance = 0; instance < store->component->instance_count; instance++) {
        if (store->instances[instance].backpressure) {
            codec_put_varint(out, 0);
            codec_put_varint(out, instance);
            codec_put_varint(out, store->instances[instance].backpressure);
        }
    }
    return true;
}

static bool put_all(struct store *store, struct buffer *out, enum save_extent extent, struct buffer *conduits,
                    struct fault *fault)
{
    size_t start = out->size;
    buffer_append_byte(out, VERSION);
    if (!put_entries(store, out, extent, fault) || !put_conduits(store, conduits, fault))
        return false;
    struct bytes known = extent == SAVE_WHOLE ? (struct bytes){0} : buffer_bytes(&store->saved_conduits);
    if (!bytes_equal(buffer_bytes(conduits), known)) {
        codec_put_varint(out, 0);
        codec_put_bytes(out, buffer_bytes(conduits));
    }
    if (out->size == start + 1)
        out->size = start;
    return !(conduits->failed || store->handle_changes.failed) || fault_out_of_memory(fault);
}

bool saving_save(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault)
{
    struct store *store = store_at(state);
    if (store->has_failed || !list_is_empty(&store->tasks))
        return refuse(fault, store->has_failed ? "it had failed" : "one of its tasks was still waiting");
    struct buffer conduits = {.budget = &store->account};
    bool is_saved = put_all(store, out, extent, &conduits, fault);
    buffer_free(&store->saved_conduits);
    store->saved_conduits = conduits;
    return is_saved;
}

/* Restoring. What is wrong with the input fails the cursor. */

static bool conclude(struct store *store, const struct cursor *input, struct fault *fault)
{
    if (!store_is_sound(store))
        return thread_take_fault(store->thread, fault);
    return !input->failed || fault_set(fault, FAULT_MALFORMED, "the saved state of the component is damaged");
}

static uint32_t take_instance(const struct store *store, struct cursor *input)
{
    return cursor_at_most(input, store->component->instance_count - 1);
}

static void take_entry(struct store *store, struct cursor *input, uint32_t index)
{
    uint32_t instance = take_instance(store, input);
    uint32_t code = cursor_at_most(input, CODE_SET + store->component->resource_count);
    if (input->failed || !handles_reach(store, instance, index))
        return;
    struct handle *handle = &store->instances[instance].handles[index];
    if (handle->kind == HANDLE_WAITABLE_SET)
        budget_free(handle->set);
    *handle = (struct handle){HANDLE_FREE};
    if (code > CODE_SET) {
        *handle = (struct handle){HANDLE_RESOURCE, cursor_at_most(input, UINT32_MAX),
                                  .resource = store->component->resources[code - CODE_SET - 1]};
    } else if (code == CODE_SET && (handle->set = waitable_set_new(store))) {
        handle->kind = HANDLE_WAITABLE_SET;
        handle->set->index = index;
    }
}

bool saving_restore(struct host_state *state, struct thread *thread, struct bytes saved, struct fault *fault)
{
    struct store *store = store_of(thread, store_at(state)->instance);
    struct cursor input = {saved};
    if (cursor_varint(&input) != VERSION)
        cursor_fail(&input);
    while (!input.failed && input.rest.size && store_is_sound(store)) {
        uint32_t index = cursor_at_most(&input, COMPONENT_MAX_HANDLES);
        if (index) {
            take_entry(store, &input, index);
            continue;
        }
        struct bytes conduits = cursor_bytes(&input);
        store->saved_conduits.size = 0;
        buffer_append(&store->saved_conduits, conduits.data, conduits.size);
    }
    return store->saved_conduits.failed ? fault_out_of_memory(fault) : conclude(store, &input, fault);
}

static void take_end_state(struct store *store, struct cursor *input, struct conduit_end *end)
{
    const struct instance_state *state = &store->instances[end->instance];
    uint32_t set = cursor_at_most(input, state->handle_count - 1);
    if (set && state->handles[set].kind == HANDLE_WAITABLE_SET)
        waitable_join(store, &end->waitable, state->handles[set].set);
    else if (set)
        cursor_fail(input);
    uint32_t saved = cursor_at_most(input, SAVED_EVENT + COPY_CANCELLED);
    end->state = saved == SAVED_IDLE ? END_IDLE : saved == SAVED_DONE ? END_DONE : END_COPYING;
    if (end->state == END_COPYING) {
        end->result = saved - SAVED_EVENT;
        end->progress = cursor_at_most(input, COMPONENT_MAX_LIST_SIZE);
        waitable_post(store, &end->waitable);
    }
}

/* Says whether a guest has the end. */
static bool take_end(struct store *store, struct cursor *input, struct conduit_end *end)
{
    uint32_t index = cursor_at_most(input, COMPONENT_MAX_HANDLES);
    end->instance = index ? take_instance(store, input) : 0;
    if (!index || !handles_reach(store, end->instance, index))
        return false;
    struct handle *handle = &store->instances[end->instance].handles[index];
    if (handle->kind != HANDLE_FREE) {
        cursor_fail(input);
        return false;
    }
    *handle = (struct handle){handle_kind_of(end->side), .waitable = &end->waitable};
    end->waitable.index = index;
    take_end_state(store, input, end);
    return true;
}

static void take_conduit(struct store *store, struct cursor *input, const struct component_type *type)
{
    if (!type || (type->kind != TYPE_STREAM && type->kind != TYPE_FUTURE)) {
        cursor_fail(input);
        return;
    }
    struct conduit *conduit = conduit_new(store, type, HELD_BY_GUEST);
    if (!conduit)
        return;
    bool has_reader = take_end(store, input, &conduit->ends[READER]);
    bool has_writer = take_end(store, input, &conduit->ends[WRITER]);
    if (!has_reader)
        conduit_release_end(conduit, READER);
    if (!has_writer)
        conduit_release_end(conduit, WRITER);
}

static void list_free_entries(struct instance_state *state)
{
    for (uint32_t index = state->handle_count; index-- > 1;) {
        if (state->handles[index].kind == HANDLE_FREE) {
            state->handles[index].representation = state->first_free;
            state->first_free = index;
        }
    }
}

bool saving_finish_restoring(struct host_state *state, struct thread *thread, struct fault *fault)
{
    struct store *store = store_of(thread, store_at(state)->instance);
    struct cursor input = {buffer_bytes(&store->saved_conduits)};
    while (!input.failed && input.rest.size && store_is_sound(store)) {
        uint32_t type = cursor_at_most(&input, store->component->canon_count);
        if (type) {
            take_conduit(store, &input, store->component->builtins[type - 1]->canon.type);
            continue;
        }
        uint32_t instance = take_instance(store, &input);
        store->instances[instance].backpressure = cursor_at_most(&input, UINT16_MAX);
    }
    for (uint32_t instance = 0; instance < store->component->instance_count; instance++)
        list_free_entries(&store->instances[instance]);
    return conclude(store, &input, fault);
}
