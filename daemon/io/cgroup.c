/* Reads the limits of cgroups. libuv looks only at the root of version 1. */
#include "daemon/io/cgroup.h"

#include "config/option.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct hierarchy {
    const char *folder;
    const char *limit_files[3];
};

/* Past memory.high the kernel throttles every process of the group, the daemon too. */
static const struct hierarchy version_2 = {"", {"memory.max", "memory.high"}};
static const struct hierarchy version_1 = {"/memory", {"memory.limit_in_bytes"}};

static uint64_t read_limit(const char *path)
{
    char text[32] = "", *end;
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    uint64_t limit = strtoull(text, &end, 10);
    return size && end != text ? limit : UINT64_MAX;
}

/* Walks up to the root. In a container the deeper folders may be missing, and the root is then the container's own. */
static uint64_t lowest_limit(const char *mount, const struct hierarchy *hierarchy, char *group)
{
    uint64_t lowest = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = 0;
        for (const char *const *name = hierarchy->limit_files; *name; name++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s%s%s/%s", mount, hierarchy->folder, group, *name);
            uint64_t limit = read_limit(path);
            lowest = MIN(lowest, limit);
        }
    }
    return lowest;
}

/* A line is ID:CONTROLLERS:GROUP. That of version 2 names no controller. */
static uint64_t limit_of_line(const char *mount, char *line)
{
    char *group = strsep(&line, "\n");
    strsep(&group, ":");
    const char *controllers = strsep(&group, ":");
    if (!group || (*controllers && !option_list_contains(controllers, "memory")))
        return UINT64_MAX;
    return lowest_limit(mount, *controllers ? &version_1 : &version_2, group);
}

uint64_t cgroup_memory_limit(const char *membership, const char *mount)
{
    uint64_t lowest = UINT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return lowest;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        uint64_t limit = limit_of_line(mount, line);
        lowest = MIN(lowest, limit);
    }
    fclose(file);
    return lowest;
}
