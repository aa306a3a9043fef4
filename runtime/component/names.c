#include "runtime/component/names.h"

/* Takes what comes before `separator` off the text, with the separator. If there is none, that is all, and the text's
 * data becomes NULL. */
static struct bytes take_until(struct bytes *text, char separator)
{
    const uint8_t *found = text->size ? memchr(text->data, separator, text->size) : NULL;
    struct bytes head = {text->data, found ? (size_t)(found - text->data) : text->size};
    *text = found ? (struct bytes){found + 1, text->size - head.size - 1} : (struct bytes){0};
    return head;
}

static bool take_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (struct bytes){text->data + size, text->size - size};
    return true;
}

enum character_class { DIGITS = 1, LOWER_CASE = 2, UPPER_CASE = 4, HYPHENS = 8, OTHERS = 16 };

/* The classes that occur in the text. */
static unsigned classes_in(struct bytes text)
{
    unsigned classes = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        classes |= c >= '0' && c <= '9'   ? DIGITS
                   : c >= 'a' && c <= 'z' ? LOWER_CASE
                   : c >= 'A' && c <= 'Z' ? UPPER_CASE
                   : c == '-'             ? HYPHENS
                                          : OTHERS;
    }
    return classes;
}

bool name_is_label(struct bytes text)
{
    if (text.size == 0 || classes_in((struct bytes){text.data, 1}) == DIGITS)
        return false;
    while (text.data) {
        struct bytes fragment = take_until(&text, '-');
        unsigned letters = classes_in(fragment) & ~DIGITS;
        if (fragment.size == 0 || (letters != 0 && letters != LOWER_CASE && letters != UPPER_CASE))
            return false;
    }
    return true;
}

static bool is_lower_case_label(struct bytes text)
{
    return name_is_label(text) && !(classes_in(text) & UPPER_CASE);
}

static bool is_number(struct bytes text)
{
    return classes_in(text) == DIGITS && (text.size == 1 || text.data[0] != '0');
}

/* The dotted identifiers of a pre-release or a build, if there is one. */
static bool are_identifiers(struct bytes text, bool allows_leading_zeros)
{
    while (text.data) {
        struct bytes identifier = take_until(&text, '.');
        unsigned classes = classes_in(identifier);
        if (classes == 0 || classes & OTHERS || (classes == DIGITS && !allows_leading_zeros && !is_number(identifier)))
            return false;
    }
    return true;
}

struct version {
    struct bytes major, minor, patch, pre_release, build;
};

static struct version split_version(struct bytes text)
{
    struct version version = {.build = text};
    version.pre_release = take_until(&version.build, '+');
    version.patch = take_until(&version.pre_release, '-');
    version.major = take_until(&version.patch, '.');
    version.minor = take_until(&version.patch, '.');
    return version;
}

static const char *check_version(struct version version)
{
    if (is_number(version.major) && !version.patch.data && (!version.minor.data || is_number(version.minor)))
        return "has a short version, which needs the gated feature of canonical interface names";
    bool is_valid = is_number(version.major) && is_number(version.minor) && is_number(version.patch) &&
                    are_identifiers(version.pre_release, false) && are_identifiers(version.build, true);
    return is_valid ? NULL : "does not end in a semantic version";
}

static const char *check_interface(struct bytes text)
{
    struct bytes interface = take_until(&text, '@');
    struct bytes namespace = take_until(&interface, ':');
    struct bytes package = take_until(&interface, '/');
    if (!interface.data)
        return "lacks a / after its package";
    if (memchr(package.data, ':', package.size) || memchr(interface.data, '/', interface.size))
        return "needs the gated feature of nested namespaces and packages";
    if (!is_lower_case_label(namespace) || !is_lower_case_label(package) || !name_is_label(interface))
        return "is not in kebab case, with its package in lower case";
    return text.data ? check_version(split_version(text)) : NULL;
}

static bool are_equal_in_any_case(struct bytes a, struct bytes b)
{
    return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
}

const char *name_parse(struct bytes text, struct extern_name *name)
{
    static const char not_kebab[] = "is not in kebab case";
    *name = (struct extern_name){.distinct = text};
    if (take_prefix(&text, "[constructor]")) {
        name->kind = NAME_CONSTRUCTOR;
        name->resource = text;
        return name_is_label(text) ? NULL : not_kebab;
    }
    bool is_method = take_prefix(&text, "[method]");
    if (is_method || take_prefix(&text, "[static]")) {
        name->kind = is_method ? NAME_METHOD : NAME_STATIC;
        name->distinct = text;
        name->resource = take_until(&text, '.');
        if (!text.data)
            return "lacks a . after its resource";
        if (are_equal_in_any_case(name->resource, text))
            name->distinct = text;
        return name_is_label(name->resource) && name_is_label(text) ? NULL : not_kebab;
    }
    if (!memchr(text.data, ':', text.size))
        return name_is_label(text) ? NULL : not_kebab;
    name->kind = NAME_INTERFACE;
    return check_interface(text);
}

bool names_are_compatible(struct bytes a, struct bytes b)
{
    if (!bytes_equal(take_until(&a, '@'), take_until(&b, '@')))
        return false;
    if (!a.data || !b.data)
        return a.data == b.data;
    struct version one = split_version(a), other = split_version(b);
    if (!bytes_equal(one.major, other.major) || !bytes_equal(one.pre_release, other.pre_release))
        return false;
    /* The first number that is not 0 decides, and a pre-release matches only itself. */
    struct bytes zero = bytes_of_string("0");
    bool needs_minor = one.pre_release.data || bytes_equal(one.major, zero);
    bool needs_patch = one.pre_release.data || (needs_minor && bytes_equal(one.minor, zero));
    return (!needs_minor || bytes_equal(one.minor, other.minor)) &&
           (!needs_patch || bytes_equal(one.patch, other.patch));
}
