/* What qemu-user needs help with. `make test-aarch64` links this into every program, with --wrap for most functions. */
#include "arch/target.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int spawn_function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *files,
                           const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]);

spawn_function real_spawnp __asm__("__real_posix_spawnp");
spawn_function emulated_spawnp __asm__("__wrap_posix_spawnp");
spawn_function emulated_spawn __asm__("__wrap_posix_spawn") __attribute__((alias("__wrap_posix_spawnp")));

/* The same programs also run on a whole emulated machine, which needs none of this. */
static bool is_under_qemu_user(void)
{
    return getenv("QEMU_LD_PREFIX") != NULL;
}

/* The kernel cannot start an AArch64 program by itself unless root has registered the emulator with it. */
int emulated_spawnp(pid_t *pid, const char *path, const posix_spawn_file_actions_t *files,
                    const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
    enum { MOST_WORDS = 64 };
    if (!is_under_qemu_user())
        return real_spawnp(pid, path, files, attributes, arguments, environment);
    char *program = realpath(path, NULL);
    if (!program)
        return errno;
    char *words[MOST_WORDS] = {"qemu-aarch64", "-0", arguments[0], program};
    size_t count = 4;
    for (char *const *argument = arguments + 1; *argument && count < MOST_WORDS; argument++)
        words[count++] = *argument;
    int error = count < MOST_WORDS ? real_spawnp(pid, words[0], files, attributes, words, environment) : E2BIG;
    free(program);
    return error;
}

void real_clear_cache(char *start, char *end) __asm__("__real___clear_cache");
void emulated_clear_cache(char *start, char *end) __asm__("__wrap___clear_cache");

/* Before version 8.1, qemu ignores cache maintenance and watches for writes to the pages that it has translated, so it
 * misses code that is written through a second mapping. It does drop its translations of a page that becomes writable.
 */
void emulated_clear_cache(char *start, char *end)
{
    real_clear_cache(start, end);
    if (!is_under_qemu_user())
        return;
    char *page = start - (uintptr_t)start % (uintptr_t)getpagesize();
    mprotect(page, (size_t)(end - page), PROT_READ | PROT_WRITE | PROT_EXEC);
    mprotect(page, (size_t)(end - page), PROT_READ | PROT_EXEC);
}

int real_madvise(void *start, size_t size, int advice) __asm__("__real_madvise");
int emulated_madvise(void *start, size_t size, int advice) __asm__("__wrap_madvise");

/* qemu takes this for a hint and drops it, though the pages are to read as zero afterwards. */
int emulated_madvise(void *start, size_t size, int advice)
{
    if (advice == MADV_REMOVE && is_under_qemu_user())
        memset(start, 0, size);
    return real_madvise(start, size, advice);
}

/* This one stands in for the C library's, since some tests wrap mmap themselves. */
void *emulated_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset) __asm__("mmap");

/* Left to itself, qemu never uses an address twice, and keeps a record of every page that was ever mapped: some 60 MB
 * for each linear memory's reservation. A hint has it take the same addresses again. */
void *emulated_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!hint && size >= 64 * MIB && is_under_qemu_user())
        hint = (void *)(1024 * GIB);
    return mmap64(hint, size, protection, flags, fd, offset);
}
