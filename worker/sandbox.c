/* Resource limits, capabilities and the seccomp filter of a worker. */
#include "worker/sandbox.h"

#include "runtime/vm.h"
#include "worker/landlock.h"

#include <errno.h>
#include <fcntl.h>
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
/* The only files that a worker can grow are its code, the daemon's stderr and a perf map. */
#define FILE_SIZE_LIMIT (2 * GIB)

enum { FIRST_RECEIVED_FILE = 4, FILE_COUNT_LIMIT = 64, FIRST_PRIVILEGED_ADVICE = 100 };

#define THREAD_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define OPTIONAL_THREAD_FLAGS (CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)

/* These change nothing outside the process and its descriptors. The systemd unit must allow every call that is named in
 * this file, and a test checks that by searching for SCMP_SYS. */
static const int harmless_calls[] = {
    SCMP_SYS(futex),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(ppoll),
    SCMP_SYS(close),
    SCMP_SYS(munmap),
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

/* A call that is allowed if its arguments pass some tests. Those that are not needed are zero. */
struct narrow_rule {
    int call;
    struct scmp_arg_cmp tests[3];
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

static struct scmp_arg_cmp equals(unsigned argument, long value)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_EQ, (scmp_datum_t)value, 0};
}

static struct scmp_arg_cmp has_bits(unsigned argument, long mask, long value)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, (scmp_datum_t)mask, (scmp_datum_t)value};
}

/* Returns a negative errno, as libseccomp does. */
static int add_narrow_rule(scmp_filter_ctx filter, const struct narrow_rule *rule)
{
    unsigned count = 0;
    while (count < COUNT_OF(rule->tests) && rule->tests[count].op)
        count++;
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, rule->call, count, rule->tests);
}

/* For the files that the daemon sends. The kernel cuts a descriptor to 32 bits, so "above stderr" would not exclude
 * stderr, and this takes one power of two at a time. Returns a negative errno. */
static int allow_mapping_received_files(scmp_filter_ctx filter)
{
    int error = 0;
    for (long first = FIRST_RECEIVED_FILE; !error && first < FILE_COUNT_LIMIT; first *= 2) {
        struct narrow_rule rule = {SCMP_SYS(mmap),
                                   {has_bits(2, PROT_EXEC, 0),
                                    has_bits(3, ~(long)MAP_FIXED, MAP_PRIVATE | MAP_NORESERVE),
                                    has_bits(4, -first, first)}};
        error = add_narrow_rule(filter, &rule);
    }
    return error;
}

/* Returns a negative errno. */
static int add_rules(scmp_filter_ctx filter, const struct sandbox *sandbox)
{
    struct vm_descriptors files = vm_descriptors();
    struct scmp_arg_cmp protection = has_bits(2, sandbox->may_map_code ? 0 : PROT_EXEC, 0);
    const struct narrow_rule narrow_rules[] = {
        {SCMP_SYS(clone), {has_bits(0, ~(long)OPTIONAL_THREAD_FLAGS, THREAD_FLAGS)}},
        {SCMP_SYS(tgkill), {equals(0, getpid())}},
        /* RLIMIT_DATA counts neither shared memory nor stacks that grow by themselves. */
        {SCMP_SYS(mmap),
         {protection, has_bits(3, MAP_SHARED | MAP_GROWSDOWN | MAP_HUGETLB | MAP_ANONYMOUS, MAP_ANONYMOUS)}},
        {SCMP_SYS(mmap), {protection, equals(3, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE), equals(4, files.images)}},
        {SCMP_SYS(mprotect), {protection}},
        {SCMP_SYS(recvmsg), {equals(0, sandbox->socket)}},
        {SCMP_SYS(pread64), {equals(0, files.page_map)}},
        {SCMP_SYS(pwrite64), {equals(0, files.code)}},
        {SCMP_SYS(fallocate), {equals(0, files.code), equals(1, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)}},
        {SCMP_SYS(madvise), {{2, SCMP_CMP_LT, FIRST_PRIVILEGED_ADVICE, 0}}},
        {SCMP_SYS(prctl), {equals(0, PR_SET_NAME)}},
        {SCMP_SYS(prlimit64), {equals(2, 0)}},
    };
    /* clone3 keeps its flags in memory, out of a filter's sight. Told that it does not exist, libc uses clone. */
    int error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; !error && i < COUNT_OF(harmless_calls); i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
    for (size_t i = 0; !error && i < COUNT_OF(narrow_rules); i++)
        error = add_narrow_rule(filter, &narrow_rules[i]);
    return error ? error : allow_mapping_received_files(filter);
}

/* Returns a negative errno. */
static int install_filter(const struct sandbox *sandbox)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return -ENOSYS;
    int error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    if (!error) /* A plug-in may have started threads. */
        error = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (!error)
        error = add_rules(filter, sandbox);
    if (!error)
        error = seccomp_load(filter);
    seccomp_release(filter);
    return error;
}

bool sandbox_close(const struct sandbox *sandbox, struct fault *fault)
{
    if (sandbox_is_switched_off())
        return true;
    if (!landlock_deny_all())
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot restrict the worker with Landlock: %s", strerror(errno));
    if (!set_limits(sandbox->memory))
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot limit the worker: %s", strerror(errno));
    int error = install_filter(sandbox);
    return !error || fault_set(fault, FAULT_UNAVAILABLE,
                               "cannot install the worker's seccomp filter: %s (under an emulator, and for trusted "
                               "guests only, set " SANDBOX_OFF_VARIABLE "=1)",
                               strerror(-error));
}
