/* Numbers as people read them. */
#pragma once

#include "base/common.h"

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
