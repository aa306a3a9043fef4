/* The rule for names. */
#include "config/name.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool name_is_valid(const char *name)
{
    size_t size = strspn(name, ALPHANUMERIC "_.-");
    return size > 0 && size <= NAME_LONGEST && !name[size] && strchr(ALPHANUMERIC, name[0]);
}

bool name_check(const char *what, const char *name, struct fault *fault)
{
    return name_is_valid(name) ||
           fault_set(fault, FAULT_ARGUMENT,
                     "invalid %s name \"%.80s\": use 1 to %d letters, digits, '_', '.' or '-', starting with a letter "
                     "or digit",
                     what, name, NAME_LONGEST);
}
