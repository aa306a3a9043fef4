/* The kernel that runs this may be much newer than the headers that it was built with, so the numbers are here. */
#include "worker/landlock.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ASK_FOR_VERSION = 1 << 0, ALL_THREADS = 1 << 3, ALL_THREADS_SINCE = 8 };

/* struct landlock_ruleset_attr: the rights that are denied unless a rule grants them. */
struct rights {
    uint64_t files, network, scopes;
};

static const struct {
    int version;
    struct rights added;
} history[] = {
    {1, {.files = (1 << 13) - 1}}, /* executing, reading, writing, making and removing */
    {2, {.files = 1 << 13}},       /* linking and renaming between folders */
    {3, {.files = 1 << 14}},       /* truncating */
    {4, {.network = 3}},           /* binding and connecting by TCP */
    {5, {.files = 1 << 15}},       /* ioctl on devices */
    {6, {.scopes = 3}},            /* abstract Unix sockets, and signals */
    {9, {.files = 1 << 16}},       /* Unix sockets that have a path */
};

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_FOR_VERSION);
    return (int)MAX(version, 0);
}

static struct rights rights_of(int version)
{
    struct rights rights = {0};
    for (size_t i = 0; i < COUNT_OF(history) && history[i].version <= version; i++) {
        rights.files |= history[i].added.files;
        rights.network |= history[i].added.network;
        rights.scopes |= history[i].added.scopes;
    }
    return rights;
}

bool landlock_deny_all(void)
{
    int version = landlock_version();
    if (version == 0)
        return true;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    struct rights rights = rights_of(version);
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    if (ruleset < 0)
        return false;
    bool is_bound = syscall(SYS_landlock_restrict_self, ruleset, version >= ALL_THREADS_SINCE ? ALL_THREADS : 0) == 0;
    close(ruleset);
    return is_bound;
}
