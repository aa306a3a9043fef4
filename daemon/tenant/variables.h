/* The variables that have been set for a tenant through the API. Their values are secrets. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"

enum { VARIABLE_LONGEST_NAME = 127, VARIABLE_MOST = 1000 };
#define VARIABLE_LONGEST_VALUE (64 * KIB)
#define VARIABLE_LARGEST_TOTAL MIB

struct tenant_variable {
    char name[VARIABLE_LONGEST_NAME + 1];
    int64_t updated_unix_ms;
    char value[];
};

/* Checks both. For free(), or NULL. No fault quotes the value, nor a bad name, which may well hold one. */
struct tenant_variable *variable_new(const char *name, const char *value, struct fault *fault);
MUST_CHECK bool variable_check_name(const char *name, struct fault *fault);
/* Whether it would fit, in the place of any that has its name. */
MUST_CHECK bool variables_check_room(const struct index *variables, const struct tenant_variable *variable,
                                     struct fault *fault);
/* As KEY=VALUE entries, each ending in a NUL. */
void variables_append(const struct index *variables, struct buffer *environment);
void variables_free(struct index *variables);
