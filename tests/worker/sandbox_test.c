/* What a process can and cannot do once its sandbox has closed. Each attempt runs in a child of its own. */
#include "tests/worker/driver.h"
#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_SANDBOXED = 255, SOCKET = 9 };

static pid_t parent;

/* Gives the errno of an attempt, or 0 if it succeeds. */
static int error_in_sandbox(bool (*attempt)(void))
{
    if (sandbox_is_switched_off())
        skip();
    parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        struct fault fault;
        _exit(!sandbox_close(SOCKET, 16 * MIB, &fault) ? NOT_SANDBOXED : attempt() ? 0 : errno);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool open_file(void)
{
    return open("/dev/null", O_RDONLY) >= 0;
}

static bool open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool start_process(void)
{
    return fork() >= 0;
}

static bool run_program(void)
{
    return execl("/bin/true", "true", NULL) == 0;
}

static bool signal_parent(void)
{
    return kill(parent, 0) == 0;
}

static bool change_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_DATA, &limit) != 0 || setrlimit(RLIMIT_DATA, &limit) == 0;
}

static bool read_stderr(void)
{
    return read(STDERR_FILENO, NULL, 0) == 0;
}

static bool make_memory_file(void)
{
    return memfd_create("test", 0) >= 0;
}

static bool map_uncounted_memory(void)
{
    return mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static void reaching_outside_is_refused(void **state)
{
    (void)state;
    bool (*const attempts[])(void) = {open_file,    open_socket, start_process,    run_program,         signal_parent,
                                      change_limit, read_stderr, make_memory_file, map_uncounted_memory};
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        assert_int_equal(error_in_sandbox(attempts[i]), EPERM);
}

static bool map_writable(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

/* The process has a little mapped already. */
static bool map_nearly_all(void)
{
    return map_writable((3 * 16 + 768 - 16) * MIB);
}

static bool map_too_much(void)
{
    return map_writable((3 * 16 + 768) * MIB);
}

static void the_kernel_backs_the_memory_setting(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
    assert_int_equal(error_in_sandbox(map_nearly_all), 0);
    assert_int_equal(error_in_sandbox(map_too_much), ENOMEM);
}

static bool map_another_file(void)
{
    void *place = mmap(NULL, KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mmap(place, KIB, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, STDERR_FILENO, 0) != MAP_FAILED;
}

static bool read_another_file(void)
{
    return pread(STDERR_FILENO, &(char){0}, 1, 0) >= 0;
}

static void only_the_vms_own_files_can_be_mapped_or_read(void **state)
{
    (void)state;
    assert_int_equal(error_in_sandbox(map_another_file), EPERM);
    assert_int_equal(error_in_sandbox(read_another_file), EPERM);
}

static void *do_nothing(void *argument)
{
    return argument;
}

static bool start_thread(void)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, do_nothing, NULL);
    return errno == 0 && pthread_join(thread, NULL) == 0;
}

static void threads_can_be_started(void **state)
{
    (void)state;
    assert_int_equal(error_in_sandbox(start_thread), 0);
}

static bool ask_for_memory_size(void)
{
    struct sysinfo info;
    return sysinfo(&info) == 0;
}

/* Refused, glibc's qsort would size its scratch space by uninitialised numbers. */
static void the_size_of_memory_can_be_asked(void **state)
{
    (void)state;
    assert_int_equal(error_in_sandbox(ask_for_memory_size), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reaching_outside_is_refused),
        cmocka_unit_test(the_kernel_backs_the_memory_setting),
        cmocka_unit_test(only_the_vms_own_files_can_be_mapped_or_read),
        cmocka_unit_test(threads_can_be_started),
        cmocka_unit_test(the_size_of_memory_can_be_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
