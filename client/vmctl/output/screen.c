/* The little of ncurses that a live table needs. */
#include "client/vmctl/output/screen.h"

#include "base/library.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define FUNCTIONS(X) \
    X(cbreak)        \
    X(curs_set)      \
    X(endwin)        \
    X(getmaxx)       \
    X(getmaxy)       \
    X(initscr)       \
    X(keypad)        \
    X(mvwaddnstr)    \
    X(mvwchgat)      \
    X(noecho)        \
    X(werase)        \
    X(wgetch)        \
    X(wtimeout)
LIBRARY(curses, "libncursesw.so.6", FUNCTIONS);

static WINDOW *window;

void screen_open(struct cli *cli)
{
    struct fault fault;
    if (!curses_load(&fault))
        cli_fail(cli, "%s", fault.message);
    window = curses.initscr();
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.keypad(window, true);
}

void screen_close(void)
{
    if (window)
        curses.endwin();
    window = NULL;
}

struct screen_size screen_clear(void)
{
    curses.werase(window);
    return (struct screen_size){curses.getmaxy(window), curses.getmaxx(window)};
}

void screen_write_line(size_t row, const char *text, bool is_highlighted)
{
    curses.mvwaddnstr(window, (int)row, 0, text, curses.getmaxx(window));
    if (is_highlighted)
        curses.mvwchgat(window, (int)row, 0, -1, A_REVERSE, 0, NULL);
}

static bool has_hung_up(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

enum screen_key screen_show_and_wait(int timeout_ms)
{
    curses.wtimeout(window, timeout_ms);
    switch (curses.wgetch(window)) {
    case 'q': return SCREEN_QUIT;
    case KEY_LEFT: return SCREEN_LEFT;
    case KEY_RIGHT: return SCREEN_RIGHT;
    case KEY_UP: return SCREEN_UP;
    case KEY_DOWN: return SCREEN_DOWN;
    case KEY_PPAGE: return SCREEN_PAGE_UP;
    case KEY_NPAGE: return SCREEN_PAGE_DOWN;
    default: return has_hung_up() ? SCREEN_QUIT : SCREEN_NO_KEY;
    }
}
