/* Text for people. Names and messages may come from guests, so nothing reaches a terminal unescaped. */
#pragma once

#include "runtime/base/escape.h"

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

struct figure {
    char text[40];
};

struct figure figure_number(uint64_t number);
/* To three digits: 1.50MiB, 12.3ms, 4.56k, 7.89%. */
struct figure figure_size(double bytes);
struct figure figure_duration(double nanoseconds);
struct figure figure_rounded(double number);
struct figure figure_percent(double fraction);
/* In local time, to the second or the millisecond. 0 gives "-". */
struct figure figure_date(int64_t unix_ms);
struct figure figure_instant(int64_t unix_ms);
