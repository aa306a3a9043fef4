#include "base/file_entry.h"

#include "base/utf8.h"

static void skip_slashes(struct bytes *path)
{
    while (path->size && path->data[0] == '/')
        *path = (struct bytes){path->data + 1, path->size - 1};
}

struct bytes file_path_next(struct bytes *path)
{
    skip_slashes(path);
    if (path->size == 0)
        return *path;
    const uint8_t *slash = memchr(path->data, '/', path->size);
    struct bytes name = {path->data, slash ? (size_t)(slash - path->data) : path->size};
    *path = (struct bytes){name.data + name.size, path->size - name.size};
    skip_slashes(path);
    return name;
}

/* These return what is wrong, or NULL. */

static const char *text_defect(struct bytes text)
{
    if (text.size == 0)
        return "is empty";
    if (text.size > FILE_PATH_LONGEST)
        return "is longer than 4095 bytes";
    return utf8_is_valid(text) && !memchr(text.data, 0, text.size) ? NULL : "is not UTF-8, or holds a NUL";
}

static const char *names_defect(struct bytes path)
{
    if (path.data[0] == '/' || path.data[path.size - 1] == '/' || memmem(path.data, path.size, "//", 2))
        return "has a slash at an end, or two in a row";
    while (path.size) {
        struct bytes name = file_path_next(&path);
        if (file_name_is_dot(name) || file_name_is_dot_dot(name))
            return "holds \".\" or \"..\"";
        if (name.size > FILE_NAME_LONGEST)
            return "holds a name that is longer than 255 bytes";
    }
    return NULL;
}

static bool refuse(const struct file_entry *entry, const char *part, const char *defect, struct fault *fault)
{
    struct bytes path = utf8_is_valid(entry->path) && entry->path.size ? entry->path : bytes_of_string("?");
    return fault_set(fault, FAULT_ARGUMENT, "the %s of the file \"%.*s\" %s", part, FILE_PATH_ARGUMENTS(path), defect);
}

bool file_entry_check(const struct file_entry *entry, struct fault *fault)
{
    const char *defect = text_defect(entry->path);
    if (!defect && entry->kind != FILE_MOUNT)
        defect = names_defect(entry->path);
    if (defect)
        return refuse(entry, "path", defect, fault);
    if (entry->kind >= FILE_KIND_COUNT)
        return refuse(entry, "kind", "is unknown", fault);
    if (entry->mode > 0777)
        return refuse(entry, "mode", "is above 0777", fault);
    if (entry->kind == FILE_SYMLINK)
        defect = text_defect(entry->data);
    else if (entry->kind != FILE_REGULAR && entry->data.size)
        defect = "is not empty, as it must be for that kind";
    else if (entry->data.size > FILE_SIZE_LIMIT)
        defect = "is larger than 4GiB";
    return !defect || refuse(entry, entry->kind == FILE_SYMLINK ? "target" : "data", defect, fault);
}

bool file_link_stays_inside(struct bytes path, struct bytes target)
{
    if (target.size && target.data[0] == '/')
        return false;
    size_t steps_up = 0; /* That are still allowed. */
    for (file_path_next(&path); path.size; file_path_next(&path))
        steps_up++;
    while (target.size) {
        struct bytes name = file_path_next(&target);
        if (file_name_is_dot_dot(name)) {
            if (steps_up == 0)
                return false;
            steps_up--;
        } else if (!file_name_is_dot(name)) {
            steps_up = 0; /* It may be a link, after which ".." could lead anywhere. */
        }
    }
    return true;
}
