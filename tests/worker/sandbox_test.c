/* What a process can and cannot do once its sandbox has closed. Each attempt runs in a child of its own. */
#include "tests/worker/driver.h"
#include "worker/landlock.h"
#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_SANDBOXED = 255, SOCKET = 9 };

static pid_t parent;

/* Gives the errno of an attempt, or 0 if it succeeds. */
static int error_after(bool (*confine)(void), bool (*attempt)(void))
{
    if (sandbox_is_switched_off())
        skip();
    parent = getpid();
    pid_t child = fork();
    if (child == 0)
        _exit(!confine() ? NOT_SANDBOXED : attempt() ? 0 : errno);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool close_sandbox(void)
{
    struct fault fault;
    return sandbox_close(&(struct sandbox){SOCKET, 16 * MIB}, &fault);
}

static int error_in_sandbox(bool (*attempt)(void))
{
    return error_after(close_sandbox, attempt);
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

static bool write_another_file(void)
{
    return pwrite(STDERR_FILENO, "", 0, 0) >= 0;
}

static void only_the_vms_own_files_can_be_mapped_or_read(void **state)
{
    (void)state;
    assert_int_equal(error_in_sandbox(map_another_file), EPERM);
    assert_int_equal(error_in_sandbox(read_another_file), EPERM);
    assert_int_equal(error_in_sandbox(write_another_file), EPERM);
}

static int received_file;

static bool map_received_file(void)
{
    return mmap(NULL, KIB, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, received_file, 0) != MAP_FAILED;
}

static bool run_received_file(void)
{
    return mmap(NULL, KIB, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_NORESERVE, received_file, 0) != MAP_FAILED;
}

static void a_file_from_the_daemon_can_be_mapped_as_data(void **state)
{
    (void)state;
    int file = memfd_create("module", 0);
    for (int lowest = 5; lowest < 64; lowest = 2 * lowest + 5) {
        received_file = fcntl(file, F_DUPFD, lowest);
        assert_int_equal(error_in_sandbox(map_received_file), 0);
        assert_int_equal(error_in_sandbox(run_received_file), EPERM);
        close(received_file);
    }
    close(file);
}

static bool map_code(void)
{
    return mmap(NULL, KIB, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool turn_data_into_code(void)
{
    void *data = mmap(NULL, KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mprotect(data, KIB, PROT_READ | PROT_EXEC) == 0;
}

static bool close_sandbox_for_plugins(void)
{
    struct fault fault;
    return sandbox_close(&(struct sandbox){SOCKET, 16 * MIB, .may_map_code = true}, &fault);
}

static void memory_becomes_executable_only_for_plugins(void **state)
{
    (void)state;
    assert_int_equal(error_in_sandbox(map_code), EPERM);
    assert_int_equal(error_in_sandbox(turn_data_into_code), EPERM);
    assert_int_equal(error_after(close_sandbox_for_plugins, map_code), 0);
    assert_int_equal(error_after(close_sandbox_for_plugins, turn_data_into_code), 0);
}

/* ---- Landlock by itself, as if the filter had let a call through */

static char folder[] = "/tmp/tenure-sandbox-XXXXXX";
static struct sockaddr_un listener_address = {AF_UNIX};
static pthread_barrier_t confined;
static pthread_t earlier_thread;

static bool list_folder(void)
{
    return open(folder, O_RDONLY) >= 0;
}

static bool bind_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static bool connect_to_listener(void)
{
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&listener_address, sizeof listener_address) == 0;
}

static void *open_file_once_confined(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&confined);
    _exit(open_file() ? 0 : errno);
}

static bool start_earlier_thread(void)
{
    pthread_barrier_init(&confined, NULL, 2);
    return pthread_create(&earlier_thread, NULL, open_file_once_confined, NULL) == 0;
}

static bool deny_all_beside_a_thread(void)
{
    return start_earlier_thread() && landlock_deny_all();
}

static bool open_file_on_earlier_thread(void)
{
    pthread_barrier_wait(&confined);
    return pthread_join(earlier_thread, NULL) != 0;
}

static void landlock_refuses_what_its_version_can(void **state)
{
    (void)state;
    static const struct {
        bool (*attempt)(void);
        int version, error;
    } cases[] = {{open_file, 1, EACCES},
                 {list_folder, 1, EACCES},
                 {bind_port, 4, EACCES},
                 {signal_parent, 6, EPERM},
                 {open_file_on_earlier_thread, 8, EACCES},
                 {connect_to_listener, 9, EACCES}};
    if (sandbox_is_switched_off() || landlock_version() == 0)
        skip();
    assert_non_null(mkdtemp(folder));
    snprintf(listener_address.sun_path, sizeof listener_address.sun_path, "%s/socket", folder);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&listener_address, sizeof listener_address), 0);
    assert_int_equal(listen(listener, 4), 0);
    for (size_t i = 0; i < COUNT_OF(cases) && cases[i].version <= landlock_version(); i++) {
        assert_int_equal(error_after(start_earlier_thread, cases[i].attempt), 0);
        assert_int_equal(error_after(deny_all_beside_a_thread, cases[i].attempt), cases[i].error);
    }
    close(listener);
    unlink(listener_address.sun_path);
    rmdir(folder);
}

/* The filter hides Landlock's refusals. But the kernel takes only so many layers of it, so it can be made to fail. */
static bool use_up_landlock(void)
{
    for (int layer = 0; layer < 1000; layer++)
        if (!landlock_deny_all())
            return errno == E2BIG;
    return false;
}

static void the_sandbox_does_not_close_without_landlock(void **state)
{
    (void)state;
    if (landlock_version() == 0)
        skip();
    assert_int_equal(error_after(use_up_landlock, close_sandbox), E2BIG);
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
        cmocka_unit_test(memory_becomes_executable_only_for_plugins),
        cmocka_unit_test(landlock_refuses_what_its_version_can),
        cmocka_unit_test(the_sandbox_does_not_close_without_landlock),
        cmocka_unit_test(a_file_from_the_daemon_can_be_mapped_as_data),
        cmocka_unit_test(threads_can_be_started),
        cmocka_unit_test(the_size_of_memory_can_be_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
