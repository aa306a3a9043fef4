/* A reactor that keeps state wherever WASI lets it, and that can take over a cart's lines in an upgrade. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define EXPORT(name) __attribute__((export_name(name)))

static FILE *diary;
static long long last_reading;
static int items;

/* The file stays open from call to call. */
EXPORT("write") void write_entry(int number)
{
    if (!diary)
        diary = fopen("/data/diary.txt", "a");
    fprintf(diary, "entry %d\n", number);
    fflush(diary);
    if (number < 0)
        abort();
}

EXPORT("read") void read_entries(void)
{
    FILE *file = fopen("/data/diary.txt", "r");
    for (int c; (c = getc(file)) != EOF;)
        putchar(c);
    fclose(file);
}

/* The milliseconds since the last call of this, by the monotonic clock. */
EXPORT("lap") int lap(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long before = last_reading;
    last_reading = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    return (int)(last_reading - before);
}

EXPORT("random") int draw(void)
{
    static char bytes[3 * 65536];
    return getentropy(bytes + 65536, 256);
}

EXPORT("greet") void greet(void)
{
    puts(getenv("GREETING"));
}

EXPORT("close_stdout") void close_stdout(void)
{
    close(STDOUT_FILENO);
}

EXPORT("total") int total(void)
{
    return items;
}

/* Refuses a line with a quantity of 13. */
EXPORT("tenure-load") void load(void)
{
    char line[64], *quantity;
    while (fgets(line, sizeof line, stdin)) {
        for (quantity = line; *quantity != ' ';)
            quantity++;
        items += (int)strtol(quantity, NULL, 10);
        if (strtol(quantity, NULL, 10) == 13)
            abort();
    }
}
