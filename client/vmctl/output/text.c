/* Escaping, wrapping, and figures with units. */
#include "client/vmctl/output/text.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, WIDEST_PROSE = 110, NARROWEST_PROSE = 30 };

static void print_escaped(FILE *file, struct bytes text, const char *ending)
{
    struct buffer escaped = {0};
    escape_text(&escaped, text, "");
    buffer_printf(&escaped, "%s", ending);
    if (!escaped.failed)
        fwrite(escaped.data, 1, escaped.size, file);
    buffer_free(&escaped);
}

static PRINTF_LIKE(3, 0) void print_list(FILE *file, const char *ending, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_printf_list(&text, format, arguments);
    print_escaped(file, buffer_bytes(&text), ending);
    buffer_free(&text);
}

void text_print(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(file, "", format, arguments);
    va_end(arguments);
}

void text_line(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(file, "\n", format, arguments);
    va_end(arguments);
}

void text_print_lines(FILE *file, const char *prefix, struct bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size + 1) {
        const uint8_t *line = text.data + at, *end = memchr(line, '\n', text.size - at);
        size = end ? (size_t)(end - line) : text.size - at;
        size_t indent = 0, shown = size - (size && line[size - 1] == '\r');
        while (indent < shown && line[indent] == '\t')
            indent++;
        text_print(file, "%s%*s", prefix, (int)indent * 4, "");
        print_escaped(file, (struct bytes){line + indent, shown - indent}, "\n");
    }
}

size_t text_width(void)
{
    struct winsize window;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_WIDTH;
}

void text_print_wrapped(const char *text, size_t column)
{
    size_t width = MAX(MIN(text_width(), WIDEST_PROSE), column + NARROWEST_PROSE);
    for (size_t at = column, size; *text; text += size + (text[size] == ' ')) {
        size = strcspn(text, " ");
        if (at > column && at + 1 + size >= width)
            at = printf("\n%*s", (int)column, "") - 1;
        at += printf("%s%.*s", at > column ? " " : "", (int)size, text);
    }
    putchar('\n');
}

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
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f%s",
             is_exact || value >= 99.95 ? 0
             : value >= 9.995           ? 1
                                        : 2,
             value, scale->unit);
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
