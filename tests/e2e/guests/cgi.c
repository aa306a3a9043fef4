/* A CGI command for the tests of HTTP. The last segment of the path says what to do, and the query how much. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wasi/libc-environ.h>

static char block[1 << 16];

static void put(const char *data, size_t size)
{
    for (ssize_t count; size; data += count, size -= count)
        if ((count = write(STDOUT_FILENO, data, size)) <= 0)
            exit(3);
}

static void say(const char *text)
{
    put(text, strlen(text));
}

static void copy_input(void)
{
    ssize_t count;
    while ((count = read(STDIN_FILENO, block, sizeof block)) > 0)
        put(block, count);
    if (count < 0)
        exit(4);
}

static void list_variables(void)
{
    for (char **entry = __wasilibc_get_environ(); *entry; entry++) {
        say(*entry);
        say("\n");
    }
}

static void count_input(void)
{
    unsigned long long total = 0;
    for (ssize_t count; (count = read(STDIN_FILENO, block, sizeof block)) > 0;)
        total += count;
    put(block, snprintf(block, sizeof block, "%llu", total));
}

static void fill(unsigned long long size)
{
    memset(block, 'x', sizeof block);
    for (size_t piece; size; size -= piece)
        put(block, piece = size < sizeof block ? size : sizeof block);
}

/* The request's body is the whole output, header and all. */
static int play_back(const char *ending, unsigned long long milliseconds)
{
    copy_input();
    usleep(milliseconds * 1000);
    if (strcmp(ending, "trap") == 0)
        __builtin_trap();
    return strcmp(ending, "exit") == 0;
}

int main(void)
{
    const char *path = getenv("PATH_INFO"), *query = getenv("QUERY_STRING");
    if (!path || !query)
        return 0;
    const char *action = strrchr(path, '/') ? strrchr(path, '/') + 1 : "";
    unsigned long long amount = strtoull(query, NULL, 10);
    if (strncmp(action, "raw", 3) == 0)
        return play_back(action + 3, amount);
    if (strcmp(action, "sleep") == 0)
        usleep(amount * 1000);
    if (strcmp(action, "log") == 0)
        fputs("a line for the log\n", stderr);
    say("Content-Type: text/plain\n\n");
    if (strcmp(action, "echo") == 0)
        copy_input();
    else if (strcmp(action, "count") == 0)
        count_input();
    else if (strcmp(action, "fill") == 0)
        fill(amount);
    else if (strcmp(action, "env") == 0)
        list_variables();
    else
        say("hello\n");
    return 0;
}
