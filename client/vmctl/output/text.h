/* Text for people. Names and messages may come from guests, so nothing reaches a terminal unescaped. */
#pragma once

#include "base/escape.h"

#include <stdio.h>

/* These escape all that they print, so the format holds no newline; text_line adds one. */
void text_print(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
void text_line(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
/* Each line of `text`, after `prefix`. */
void text_print_lines(FILE *file, const char *prefix, struct bytes text);

/* Breaks our own prose at spaces. The cursor stands at `column`, and further lines are indented to it. */
void text_print_wrapped(const char *text, size_t column);

/* The columns of the terminal, or 80. */
size_t text_width(void);
