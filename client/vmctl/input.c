/* Reading stdin. */
#include "client/vmctl/input.h"

#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/text.h"

#include <errno.h>
#include <termios.h>
#include <unistd.h>

#define PIECE (64 * KIB)

static struct termios former_terminal;

/* False at the end. */
static bool read_piece(struct cli *cli, struct buffer *input)
{
    uint8_t *room = buffer_reserve(input, PIECE);
    if (!room)
        cli_fail(cli, "out of memory");
    ssize_t size = read(STDIN_FILENO, room, PIECE);
    if (size < 0)
        cli_fail(cli, "cannot read stdin: %s", strerror(errno));
    input->size += size;
    return size > 0;
}

struct bytes input_read_all(struct cli *cli, size_t limit)
{
    struct buffer *input = cli_scratch(cli);
    while (read_piece(cli, input)) {
        if (input->size > limit)
            cli_fail(cli, "stdin is larger than %s", figure_size(limit).text);
    }
    return buffer_bytes(input);
}

static void restore_terminal(void)
{
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &former_terminal);
}

struct bytes input_ask_secret(struct cli *cli, const char *name)
{
    if (tcgetattr(STDIN_FILENO, &former_terminal) != 0)
        cli_fail(cli, "cannot use the terminal: %s", strerror(errno));
    struct termios silent = former_terminal;
    silent.c_lflag = (silent.c_lflag & ~ECHO) | ECHONL | ICANON;
    cli_clean_up_even_on_signals(cli, restore_terminal);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
    text_print(stderr, "value of %s: ", name);
    struct buffer *input = cli_scratch(cli);
    if (!read_piece(cli, input))
        cli_fail(cli, "no value was given");
    restore_terminal();
    return buffer_bytes(input);
}
