/* The rules for variables. */
#include "daemon/tenant/variables.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/time.h"

bool variable_check_name(const char *name, struct fault *fault)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
    size_t size = strlen(name);
    if (size && size <= VARIABLE_LONGEST_NAME && strspn(name, allowed) == size)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "a variable's name is 1 to %d letters, digits, '_', '.' and '-'",
                     VARIABLE_LONGEST_NAME);
}

struct tenant_variable *variable_new(const char *name, const char *value, struct fault *fault)
{
    size_t size = strlen(value);
    if (!variable_check_name(name, fault))
        return NULL;
    if (size > VARIABLE_LONGEST_VALUE) {
        fault_set(fault, FAULT_LIMIT, "a variable's value has at most %zu bytes", VARIABLE_LONGEST_VALUE);
        return NULL;
    }
    struct tenant_variable *variable = memory_new(sizeof *variable + size + 1, fault);
    if (!variable)
        return NULL;
    TEXT_COPY(variable->name, name);
    variable->updated_unix_ms = time_unix_ms();
    memcpy(variable->value, value, size + 1);
    return variable;
}

bool variables_check_room(const struct index *variables, const struct tenant_variable *variable, struct fault *fault)
{
    size_t count = 1, total = strlen(variable->value);
    INDEX_EACH(other, variables, struct tenant_variable) {
        if (strcmp(other->name, variable->name) != 0) {
            count++;
            total += strlen(other->value);
        }
    }
    if (count <= VARIABLE_MOST && total <= VARIABLE_LARGEST_TOTAL)
        return true;
    return fault_set(fault, FAULT_LIMIT, "a tenant has at most %d variables, with %zu bytes of values in all",
                     VARIABLE_MOST, VARIABLE_LARGEST_TOTAL);
}

void variables_append(const struct index *variables, struct buffer *environment)
{
    INDEX_EACH(variable, variables, struct tenant_variable) {
        buffer_printf(environment, "%s=%s", variable->name, variable->value);
        buffer_append_byte(environment, 0);
    }
}

void variables_free(struct index *variables)
{
    INDEX_EACH(variable, variables, struct tenant_variable)
        free(variable);
    index_free(variables);
}
