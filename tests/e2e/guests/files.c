/* Takes its arguments as commands on files, each with two operands. A command that fails prints why. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char block[1 << 16];

static int copy(const char *from, const char *to)
{
    int in = *from ? open(from, O_RDONLY) : STDIN_FILENO;
    int out = *to ? open(to, O_WRONLY | O_CREAT | O_TRUNC) : STDOUT_FILENO;
    if (in < 0 || out < 0)
        return -1;
    for (ssize_t size; (size = read(in, block, sizeof block)) > 0;) {
        for (ssize_t done = 0, step; done < size; done += step) {
            if ((step = write(out, block + done, size - done)) < 0)
                return -1;
        }
    }
    return (*from ? close(in) : 0) | (*to ? close(out) : 0);
}

static int put(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    return file && fputs(text, file) >= 0 ? fclose(file) : -1;
}

static int make_files(const char *folder, const char *count)
{
    for (long i = strtol(count, NULL, 10); i > 0; i--) {
        snprintf(block, sizeof block, "%s/%ld", folder, i);
        if (put(block, "a", "new"))
            return -1;
    }
    return 0;
}

/* Prints how many files a folder has, and their size in all. */
static int measure(const char *folder, const char *unused)
{
    (void)unused;
    DIR *directory = opendir(folder);
    long long count = 0, size = 0;
    struct stat status;
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        if (entry->d_name[0] == '.')
            continue;
        if (fstatat(dirfd(directory), entry->d_name, &status, 0))
            return -1;
        count += S_ISREG(status.st_mode);
        size += status.st_size;
    }
    printf("%lld %lld\n", count, size);
    return directory ? closedir(directory) : -1;
}

static int run(const char *command, const char *a, const char *b)
{
    static const struct {
        const char *name;
        int (*run)(const char *a, const char *b);
    } commands[] = {{"copy", copy},       {"make", make_files}, {"measure", measure},
                    {"symlink", symlink}, {"link", link},       {"rename", rename}};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(command, commands[i].name) == 0)
            return commands[i].run(a, b);
    }
    long long number = strtoll(b, NULL, 10);
    if (strcmp(command, "write") == 0 || strcmp(command, "append") == 0)
        return put(a, *command == 'w' ? "w" : "a", b);
    if (strcmp(command, "mkdir") == 0)
        return mkdir(a, 0777);
    if (strcmp(command, "pause") == 0)
        return puts("paused") < 0 || fflush(stdout) || getchar() < 0;
    if (strcmp(command, "remove") == 0)
        return remove(a);
    if (strcmp(command, "resize") == 0)
        return truncate(a, number);
    if (strcmp(command, "touch") == 0)
        return utimensat(AT_FDCWD, a, (struct timespec[]){{number}, {number}}, 0);
    if (strcmp(command, "exit") == 0)
        exit((int)number);
    abort();
}

int main(int count, char **arguments)
{
    for (int i = 1; i + 2 < count; i += 3) {
        if (run(arguments[i], arguments[i + 1], arguments[i + 2]))
            printf("%s: %s\n", arguments[i], strerror(errno));
        fflush(stdout);
    }
    return 0;
}
