/* Resource limits, capabilities and the seccomp filter of a worker. */
#include "worker/sandbox.h"

#include "runtime/vm.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* RLIMIT_DATA counts address space that is writable, touched or not: beside the budget, the messages in hand (as much
 * again), what the allocator keeps, threads' stacks and the collector's sparse tables. */
#define DATA_LIMIT(memory) (3 * (memory) + 768 * MIB)
/* The only files that a worker can grow are the daemon's stderr and a perf map. */
#define FILE_SIZE_LIMIT (2 * GIB)

enum { FILE_COUNT_LIMIT = 16, FIRST_PRIVILEGED_ADVICE = 100 };

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define OPTIONAL_THREAD_FLAGS (CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)

/* These change nothing outside the process and its descriptors. The systemd unit must allow every call that is named in
 * this file, and a test checks that by searching for SCMP_SYS. */
static const int harmless_calls[] = {
    SCMP_SYS(futex),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(close),
    SCMP_SYS(munmap),
    SCMP_SYS(mprotect),
    SCMP_SYS(mremap),
    SCMP_SYS(brk),
    SCMP_SYS(mincore),
    SCMP_SYS(membarrier),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(clock_getres),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(nanosleep),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(sched_yield),
    SCMP_SYS(getcpu),
    SCMP_SYS(getrandom),
    SCMP_SYS(getrusage),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(rseq),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(sched_getaffinity),
    SCMP_SYS(sysinfo), /* glibc's qsort asks how much memory the machine has. */
};

/* A call that is allowed if one argument passes a test. */
struct narrow_rule {
    int call;
    struct scmp_arg_cmp test;
};

/* Only the soft limit moves, so that the template can raise it again. The filter keeps the worker from doing so. */
static bool set_limit(pid_t pid, int resource, uint64_t value)
{
    struct rlimit limit;
    if (prlimit(pid, resource, NULL, &limit) != 0)
        return false;
    limit.rlim_cur = MIN(value, limit.rlim_max);
    return prlimit(pid, resource, &limit, NULL) == 0;
}

bool sandbox_limit_memory(pid_t pid, uint64_t memory)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer's shadow memory is terabytes of writable address space. */
    memory = UINT64_MAX;
#endif
    return set_limit(pid, RLIMIT_DATA, memory < UINT64_MAX / 4 ? DATA_LIMIT(memory) : RLIM_INFINITY);
}

static bool set_limits(uint64_t memory)
{
    static const struct {
        int resource;
        rlim_t limit;
    } limits[] = {{RLIMIT_CORE, 0}, {RLIMIT_FSIZE, FILE_SIZE_LIMIT}, {RLIMIT_NOFILE, FILE_COUNT_LIMIT}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (!set_limit(0, limits[i].resource, limits[i].limit))
            return false;
    }
    return sandbox_limit_memory(0, memory);
}

bool sandbox_drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

/* Returns a negative errno, as libseccomp does. */
static int allow_vm_files(scmp_filter_ctx filter)
{
    struct vm_descriptors files = vm_descriptors();
    const struct scmp_arg_cmp maps_image[] = {
        {3, SCMP_CMP_EQ, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, 0},
        {4, SCMP_CMP_EQ, (scmp_datum_t)files.images, 0},
    };
    const struct scmp_arg_cmp reads_page_map = {0, SCMP_CMP_EQ, (scmp_datum_t)files.page_map, 0};
    int error = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), COUNT_OF(maps_image), maps_image);
    return error ? error : seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(pread64), 1, &reads_page_map);
}

/* Returns a negative errno. */
static int add_rules(scmp_filter_ctx filter, int socket)
{
    const struct narrow_rule narrow_rules[] = {
        {SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, ~(scmp_datum_t)OPTIONAL_THREAD_FLAGS, THREAD_FLAGS}},
        {SCMP_SYS(tgkill), {0, SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0}},
        /* RLIMIT_DATA counts neither shared memory nor stacks that grow by themselves. */
        {SCMP_SYS(mmap),
         {3, SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN | MAP_HUGETLB | MAP_ANONYMOUS, MAP_ANONYMOUS}},
        /* Its stderr may be a terminal. */
        {SCMP_SYS(read), {0, SCMP_CMP_EQ, (scmp_datum_t)socket, 0}},
        {SCMP_SYS(madvise), {2, SCMP_CMP_LT, FIRST_PRIVILEGED_ADVICE, 0}},
        {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_NAME, 0}},
        {SCMP_SYS(prlimit64), {2, SCMP_CMP_EQ, 0, 0}},
    };
    /* clone3 keeps its flags in memory, out of a filter's sight. Told that it does not exist, libc uses clone. */
    int error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; !error && i < COUNT_OF(harmless_calls); i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
    for (size_t i = 0; !error && i < COUNT_OF(narrow_rules); i++)
        error = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, narrow_rules[i].call, 1, &narrow_rules[i].test);
    return error ? error : allow_vm_files(filter);
}

/* Returns a negative errno. */
static int install_filter(int socket)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return -ENOSYS;
    int error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    if (!error) /* A plug-in may have started threads. */
        error = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (!error)
        error = add_rules(filter, socket);
    if (!error)
        error = seccomp_load(filter);
    seccomp_release(filter);
    return error;
}

bool sandbox_close(int socket, uint64_t memory, struct fault *fault)
{
    if (sandbox_is_switched_off())
        return true;
    if (!set_limits(memory))
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot limit the worker: %s", strerror(errno));
    int error = install_filter(socket);
    return !error || fault_set(fault, FAULT_UNAVAILABLE,
                               "cannot install the worker's seccomp filter: %s (under an emulator, and for trusted "
                               "guests only, set " SANDBOX_OFF_VARIABLE "=1)",
                               strerror(-error));
}
