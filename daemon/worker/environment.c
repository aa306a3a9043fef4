/* Joining a tenant's environment and a request's own. */
#include "daemon/worker/environment.h"

#include <protobuf-c/protobuf-c.h>
#include <stdlib.h>

struct variable {
    const char *key, *value;
};

struct environment *environment_new(struct bytes entries)
{
    struct environment *environment = malloc(sizeof *environment + entries.size);
    if (!environment)
        return NULL;
    environment->references = 1;
    environment->variables = (struct wasi_strings){{environment->text, 0}, 0};
    for (size_t i = 0; i < entries.size; i++)
        if ((environment->text[i] = entries.data[i]) == 0) {
            environment->variables.count++;
            environment->variables.text.size = i + 1;
        }
    return environment;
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

static bool is_overridden(struct invocation invocation, const char *entry)
{
    struct bytes key = {(const uint8_t *)entry, strcspn(entry, "=")};
    for (size_t i = 0; i < invocation.variable_count; i++)
        if (bytes_equal(key, bytes_of_string(variable_at(invocation, i).key)))
            return true;
    return false;
}

static void append_string(struct buffer *storage, const char *text)
{
    buffer_append(storage, text, strlen(text) + 1);
}

static bool append_variables(struct invocation invocation, struct wasi_strings inherited, struct buffer *storage,
                             uint32_t *count, struct fault *fault)
{
    const char *entry = (const char *)inherited.text.data;
    for (uint32_t i = 0; i < inherited.count; i++, entry += strlen(entry) + 1)
        if (!is_overridden(invocation, entry)) {
            append_string(storage, entry);
            ++*count;
        }
    for (size_t i = 0; i < invocation.variable_count; i++, ++*count) {
        struct variable variable = variable_at(invocation, i);
        if (!variable.key[0] || strchr(variable.key, '='))
            return fault_set(fault, FAULT_ARGUMENT, "env: the name \"%.100s\" is empty or holds '='", variable.key);
        buffer_printf(storage, "%s=", variable.key);
        append_string(storage, variable.value);
    }
    return true;
}

bool environment_expand(struct invocation invocation, const struct environment *environment, struct buffer *storage,
                        struct wasi *wasi, struct fault *fault)
{
    wasi->arguments = (struct wasi_strings){{(const uint8_t *)invocation.name, strlen(invocation.name) + 1}, 1};
    wasi->environment = environment->variables;
    if (invocation.argument_count == 0 && invocation.variable_count == 0)
        return true;

    append_string(storage, invocation.name);
    for (size_t i = 0; i < invocation.argument_count; i++)
        append_string(storage, invocation.arguments[i]);
    size_t split = storage->size;
    uint32_t variable_count = 0;
    if (!append_variables(invocation, environment->variables, storage, &variable_count, fault))
        return false;
    if (storage->failed)
        return fault_out_of_memory(fault);
    wasi->arguments = (struct wasi_strings){{storage->data, split}, (uint32_t)invocation.argument_count + 1};
    wasi->environment = (struct wasi_strings){{storage->data + split, storage->size - split}, variable_count};
    return true;
}
