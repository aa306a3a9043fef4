/* A terminal taken over whole, through ncurses. */
#pragma once

#include "client/vmctl/cli.h"

enum screen_key {
    SCREEN_NO_KEY,
    SCREEN_QUIT,
    SCREEN_LEFT,
    SCREEN_RIGHT,
    SCREEN_UP,
    SCREEN_DOWN,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN
};

struct screen_size {
    size_t rows, columns;
};

void screen_open(struct cli *cli);
/* Does nothing unless the screen is open. */
void screen_close(void);

/* Starts a frame. */
struct screen_size screen_clear(void);
/* What does not fit is cut off. A highlighted line is filled to the edge. */
void screen_write_line(size_t row, const char *text, bool is_highlighted);
/* Shows the frame. Returns on a key, when the terminal changes its size, or after `timeout_ms`. */
enum screen_key screen_show_and_wait(int timeout_ms);
