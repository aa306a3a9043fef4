/* The rule for names. */
#include "config/name.h"

static bool is_alphanumeric(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/* Every call's module is checked, and strspn takes longer to build its table than this takes in all. */
bool name_is_valid(const char *name)
{
    size_t size = 0;
    while (is_alphanumeric(name[size]) || name[size] == '_' || name[size] == '.' || name[size] == '-')
        size++;
    return is_alphanumeric(name[0]) && size <= NAME_LONGEST && !name[size];
}

bool name_check(const char *what, const char *name, struct fault *fault)
{
    if (name_is_valid(name))
        return true;
    return fault_set(fault, FAULT_ARGUMENT,
                     "invalid %s name \"%.80s\": use 1 to %d letters, digits, '_', '.' or '-', starting with a letter "
                     "or digit",
                     what, name, NAME_LONGEST);
}
