/* The names of tenants, modules and instances. They are safe as they stand in paths, labels, headers and logs. */
#pragma once

#include "base/fault.h"

enum { NAME_LONGEST = 63 };

#define NAME_DEFAULT_TENANT "default"

/* 1 to NAME_LONGEST ASCII letters, digits, '_', '.' and '-', starting with a letter or digit. */
bool name_is_valid(const char *name);

/* `what` is "tenant", "module" or "instance". The fault states the rule. */
MUST_CHECK bool name_check(const char *what, const char *name, struct fault *fault);
