/* The start of every fuzzer. It writes its seeds into the folder that FUZZ_CORPUS names, and stops after FUZZ_SECONDS
 * of CPU time, by writing the file that FUZZ_STOP_FILE and libFuzzer's -stop_file name. libFuzzer's own limit goes by
 * the clock, so a busy machine would get less fuzzing; and after a signal it would not look for leaks. */
#include "tests/fuzz/fuzzer.h"

#include "config/file.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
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

static void write_file(const char *path, struct bytes contents)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(contents.data, contents.size, 1, file) != 1 || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

void seed_add(struct bytes input)
{
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/made-%u", getenv("FUZZ_CORPUS"), count++);
    write_file(path, input);
}

static void *stop_in_time(void *seconds)
{
    struct timespec end = {strtol(seconds, NULL, 10)};
    while (clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
    write_file(getenv("FUZZ_STOP_FILE"), LITERAL("stop\n"));
    return NULL;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    fuzzer_set_up();
    if (getenv("FUZZ_CORPUS"))
        fuzzer_make_seeds();
    pthread_t timer;
    char *seconds = getenv("FUZZ_STOP_FILE") ? getenv("FUZZ_SECONDS") : NULL;
    if (seconds && (pthread_create(&timer, NULL, stop_in_time, seconds) || pthread_detach(timer)))
        abort();
    return 0;
}
