/* The start of every fuzzer. It writes its seeds into the folder that FUZZ_CORPUS names, and stops after FUZZ_SECONDS
 * of CPU time. libFuzzer's own limit goes by the clock, so a busy machine would get less fuzzing. */
#include "tests/fuzz/fuzzer.h"

#include "config/file.h"

#include <limits.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((weak)) void fuzzer_set_up(void)
{
}

__attribute__((weak)) void fuzzer_make_seeds(void)
{
}

void require(bool succeeded, const struct fault *fault)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s: %s\n", fault_kind_name(fault->kind), fault->message);
    abort();
}

struct bytes read_whole_file(const char *path)
{
    struct buffer contents = {0};
    struct fault fault;
    require(file_read(path, GIB, &contents, &fault), &fault);
    __lsan_ignore_object(contents.data);
    return buffer_bytes(&contents);
}

void seed_add(struct bytes input)
{
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/made-%u", getenv("FUZZ_CORPUS"), count++);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(input.data, input.size, 1, file) != 1 || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

/* libFuzzer takes SIGUSR1 as a request to finish. */
static void stop_after(time_t cpu_seconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    if (cpu_seconds <= 0 || timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {cpu_seconds}}, NULL) != 0) {
        fprintf(stderr, "cannot stop after %ld seconds\n", (long)cpu_seconds);
        exit(EXIT_FAILURE);
    }
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *seconds = getenv("FUZZ_SECONDS");
    fuzzer_set_up();
    if (getenv("FUZZ_CORPUS"))
        fuzzer_make_seeds();
    if (seconds)
        stop_after(strtol(seconds, NULL, 10));
    return 0;
}
