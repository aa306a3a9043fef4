/* A command that prints as many lines as its argument says, and then fails. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < count; i++)
        printf("line %ld\n", i);
    fputs(isatty(STDOUT_FILENO) ? "by lines\n" : "in blocks\n", stderr);
    return 3;
}
