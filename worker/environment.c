/* Joining a tenant's environment and a request's own. */
#include "worker/environment.h"

#include "base/buffer.h"
#include "runtime/wasi/files.h"
#include "runtime/wasi/saving.h"

#include <protobuf-c/protobuf-c.h>
#include <stdlib.h>

struct instance_state {
    struct wasi wasi;
    unsigned references;
    struct environment *environment;
    struct buffer strings; /* Empty unless the request had arguments or variables. */
};

struct variable {
    const char *key, *value;
};

static int compare_keys(const char *a, const char *b)
{
    for (; *a == *b && *a != '=' && *a; a++, b++)
        continue;
    return (unsigned char)*a - (unsigned char)*b;
}

static int by_key_and_place(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    int order = compare_keys(a, b);
    return order ? order : (a > b) - (a < b);
}

/* Blanks each of the sorted entries that the next one overrides. That is refused for those that lie within `fixed`. */
static bool blank_overridden(char **entries, uint32_t count, struct bytes fixed, struct fault *fault)
{
    for (uint32_t i = 0; i + 1 < count; i++) {
        if (compare_keys(entries[i], entries[i + 1]) != 0)
            continue;
        if ((uintptr_t)entries[i] - (uintptr_t)fixed.data < fixed.size)
            return fault_set(fault, FAULT_ARGUMENT,
                             "env: %.*s is a variable of the tenant, which no request may override",
                             (int)strcspn(entries[i], "="), entries[i]);
        memset(entries[i], 0, strlen(entries[i]));
    }
    return true;
}

/* Of the entries with one key, leaves only the last. `text` is that of `variables`, and `fixed` a part of it. */
static bool drop_overridden(uint8_t *text, struct wasi_strings *variables, struct bytes fixed, struct fault *fault)
{
    if (variables->count < 2)
        return true;
    char **entries = calloc(variables->count, sizeof *entries), *entry = (char *)text;
    if (!entries)
        return fault_out_of_memory(fault);
    for (uint32_t i = 0; i < variables->count; i++, entry += strlen(entry) + 1)
        entries[i] = entry;
    qsort(entries, variables->count, sizeof *entries, by_key_and_place);
    bool is_allowed = blank_overridden(entries, variables->count, fixed, fault);
    free(entries);
    if (!is_allowed)
        return false;

    size_t size = 0;
    variables->count = 0;
    for (size_t i = 0; i < variables->text.size; i++)
        if (text[i] || (size && text[size - 1])) {
            variables->count += !text[i];
            text[size++] = text[i];
        }
    variables->text.size = size;
    return true;
}

static struct environment *allocate_environment(size_t capacity)
{
    struct environment *environment = malloc(sizeof *environment + capacity);
    if (!environment)
        return NULL;
    environment->references = 1;
    environment->variables = (struct wasi_strings){{environment->text, 0}, 0};
    return environment;
}

struct environment *environment_new(struct bytes entries)
{
    struct environment *environment = allocate_environment(entries.size);
    if (!environment)
        return NULL;
    for (size_t i = 0; i < entries.size; i++)
        if ((environment->text[i] = entries.data[i]) == 0) {
            environment->variables.count++;
            environment->variables.text.size = i + 1;
        }
    struct fault ignored;
    if (drop_overridden(environment->text, &environment->variables, (struct bytes){0}, &ignored))
        return environment;
    free(environment);
    return NULL;
}

static void add_entry(struct environment *environment, const char *entry)
{
    size_t size = strlen(entry) + 1;
    memcpy(environment->text + environment->variables.text.size, entry, size);
    environment->variables.text.size += size;
    environment->variables.count++;
}

struct environment *environment_with(const struct environment *environment, const char *entry)
{
    struct environment *changed = allocate_environment(environment->variables.text.size + strlen(entry) + 1);
    if (!changed)
        return NULL;
    size_t key_size = strcspn(entry, "=");
    const char *old = (const char *)environment->text;
    for (uint32_t i = 0; i < environment->variables.count; i++, old += strlen(old) + 1)
        if (strncmp(old, entry, key_size) != 0 || old[key_size] != '=')
            add_entry(changed, old);
    if (entry[key_size])
        add_entry(changed, entry);
    return changed;
}

struct environment *environment_retain(struct environment *environment)
{
    environment->references++;
    return environment;
}

void environment_release(struct environment *environment)
{
    if (environment && --environment->references == 0)
        free(environment);
}

/* Each map has an entry type of its own, so this goes by the descriptor. */
static struct variable variable_at(struct invocation invocation, size_t index)
{
    const ProtobufCMessage *entry = ((const ProtobufCMessage *const *)invocation.variables)[index];
    const ProtobufCFieldDescriptor *fields = entry->descriptor->fields;
    return (struct variable){*(const char *const *)((const char *)entry + fields[0].offset),
                             *(const char *const *)((const char *)entry + fields[1].offset)};
}

static void append_string(struct buffer *storage, const char *text)
{
    buffer_append(storage, text, strlen(text) + 1);
}

static bool append_variables(struct invocation invocation, struct buffer *storage, struct fault *fault)
{
    for (size_t i = 0; i < invocation.variable_count; i++) {
        struct variable variable = variable_at(invocation, i);
        if (!variable.key[0] || strchr(variable.key, '='))
            return fault_set(fault, FAULT_ARGUMENT, "env: the name \"%.100s\" is empty or holds '='", variable.key);
        buffer_printf(storage, "%s=", variable.key);
        append_string(storage, variable.value);
    }
    return true;
}

static bool copy_strings(const struct wasi *model, struct buffer *storage, struct wasi *wasi, struct fault *fault)
{
    size_t split = model->arguments.text.size;
    buffer_reserve(storage, split + model->environment.text.size);
    buffer_append(storage, model->arguments.text.data, split);
    buffer_append(storage, model->environment.text.data, model->environment.text.size);
    if (storage->failed)
        return fault_out_of_memory(fault);
    wasi->arguments = (struct wasi_strings){{storage->data, split}, model->arguments.count};
    wasi->environment = (struct wasi_strings){{storage->data + split, storage->size - split}, model->environment.count};
    return true;
}

/* Sets the arguments and the environment of `wasi`. They may point into any of the other parameters. */
static bool expand(struct invocation invocation, const struct environment *environment, struct buffer *storage,
                   struct wasi *wasi, struct fault *fault)
{
    if (invocation.model)
        return copy_strings(invocation.model, storage, wasi, fault);
    wasi->arguments = (struct wasi_strings){{(const uint8_t *)invocation.name, strlen(invocation.name) + 1}, 1};
    wasi->environment = environment->variables;
    uint32_t added = (uint32_t)invocation.variable_count + invocation.defaults.count;
    if (invocation.argument_count == 0 && added == 0)
        return true;

    append_string(storage, invocation.name);
    for (size_t i = 0; i < invocation.argument_count; i++)
        append_string(storage, invocation.arguments[i]);
    size_t split = storage->size;
    buffer_append(storage, invocation.defaults.text.data, invocation.defaults.text.size);
    buffer_append(storage, environment->variables.text.data, environment->variables.text.size);
    if (!append_variables(invocation, storage, fault))
        return false;
    if (storage->failed)
        return fault_out_of_memory(fault);
    wasi->arguments = (struct wasi_strings){{storage->data, split}, (uint32_t)invocation.argument_count + 1};
    wasi->environment =
        (struct wasi_strings){{storage->data + split, storage->size - split}, environment->variables.count + added};
    struct bytes of_tenant = {storage->data + split + invocation.defaults.text.size, environment->variables.text.size};
    return added ? drop_overridden(storage->data + split, &wasi->environment, of_tenant, fault) : true;
}

void host_state_retain(struct wasi *wasi)
{
    CONTAINER_OF(wasi, struct instance_state, wasi)->references++;
}

static void release_state(struct host_state *host)
{
    struct instance_state *state = CONTAINER_OF(host, struct instance_state, wasi.state);
    if (--state->references)
        return;
    resource_table_close(&state->wasi.resources);
    wasi_unmount(&state->wasi);
    wasi_free_saving(&state->wasi);
    buffer_free(&state->strings);
    environment_release(state->environment);
    free(state);
}

static bool fill_state(struct instance_state *state, struct invocation invocation, struct thread *thread,
                       struct fault *fault)
{
    if (!expand(invocation, state->environment, &state->strings, &state->wasi, fault))
        return false;
    state->wasi.state.size = sizeof *state + state->strings.capacity;
    if (invocation.is_durable && !wasi_make_durable(&state->wasi, state->wasi.resources.budget))
        return fault_out_of_memory(fault);
    for (size_t i = 0; i < COUNT_OF(invocation.images); i++) {
        if (invocation.images[i] && !wasi_mount(&state->wasi, thread, invocation.images[i]))
            return fault_out_of_memory(fault);
    }
    return true;
}

struct wasi *host_state_new(struct environment *environment, struct invocation invocation, struct thread *thread,
                            struct budget *budget, struct fault *fault)
{
    struct instance_state *state = malloc(sizeof *state);
    if (!state) {
        fault_out_of_memory(fault);
        return NULL;
    }
    *state = (struct instance_state){
        .wasi = {.state.release = release_state, .stdout_is_terminal = invocation.stdout_is_terminal},
        .references = 1,
        .environment = environment_retain(environment),
    };
    wasi_open_resources(&state->wasi, budget);
    if (fill_state(state, invocation, thread, fault))
        return &state->wasi;
    release_state(&state->wasi.state);
    return NULL;
}
