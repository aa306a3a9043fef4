/* Escaping and wrapping. */
#include "client/vmctl/output/text.h"

#include <sys/ioctl.h>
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
