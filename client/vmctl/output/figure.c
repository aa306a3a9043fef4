/* Numbers with units, and dates. */
#include "client/vmctl/output/figure.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct figure figure_number(uint64_t number)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64, number);
    return figure;
}

struct scale {
    double step; /* To the next unit; 0 in the last. */
    const char *unit;
};

static struct figure scaled(double value, const struct scale *first)
{
    const struct scale *scale = first;
    for (; scale->step && value >= scale->step; scale++)
        value /= scale->step;
    bool is_exact = scale == first && value == (double)(uint64_t)value;
    int decimals = is_exact || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, scale->unit);
    return figure;
}

struct figure figure_size(double bytes)
{
    static const struct scale scales[] = {{KIB, "B"}, {KIB, "KiB"}, {KIB, "MiB"}, {KIB, "GiB"}, {0, "TiB"}};
    return scaled(bytes, scales);
}

struct figure figure_duration(double nanoseconds)
{
    static const struct scale scales[] = {{1000, "ns"}, {1000, "us"}, {1000, "ms"}, {60, "s"},
                                          {60, "m"},    {24, "h"},    {0, "d"}};
    return nanoseconds ? scaled(nanoseconds, scales) : figure_number(0);
}

struct figure figure_rounded(double number)
{
    static const struct scale scales[] = {{1000, ""}, {1000, "k"}, {1000, "M"}, {0, "G"}};
    return scaled(number, scales);
}

struct figure figure_percent(double fraction)
{
    static const struct scale scales[] = {{0, "%"}};
    return scaled(fraction * 100, scales);
}

struct figure figure_date(int64_t unix_ms)
{
    struct figure figure = {"-"};
    struct tm local;
    if (unix_ms > 0 && localtime_r(&(time_t){unix_ms / 1000}, &local))
        strftime(figure.text, sizeof figure.text, "%F %T", &local);
    return figure;
}

struct figure figure_instant(int64_t unix_ms)
{
    struct figure figure = figure_date(unix_ms);
    size_t size = strlen(figure.text);
    if (unix_ms > 0)
        snprintf(figure.text + size, sizeof figure.text - size, ".%03d", (int)(unix_ms % 1000));
    return figure;
}
