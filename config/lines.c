/* Splits a file into the lines that say something. */
#include "config/lines.h"

#include "config/file.h"

#include <ctype.h>

#define LARGEST_FILE MIB
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *lines_after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

char *lines_trim(char *text)
{
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = 0;
    return text + strspn(text, " \t");
}

/* A line ends in LF, CRLF or CR. */
static char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");
    *text = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : end;
    *end = 0;
    return line;
}

static bool read_each(const char *path, char *text, line_reader *read, void *context, struct fault *fault)
{
    for (unsigned number = 1; *text; number++) {
        char *line = lines_trim(take_line(&text));
        if (*line && *line != '#' && !read(line, context, fault))
            return fault_prefix(fault, "%s:%u: ", path, number);
    }
    return true;
}

bool lines_read(const char *path, line_reader *read, void *context, struct fault *fault)
{
    struct buffer text = {0};
    bool ok = file_read(path, LARGEST_FILE, &text, fault);
    if (ok && strlen((char *)text.data) != text.size)
        ok = fault_set(fault, FAULT_ARGUMENT, "%s holds a NUL; save it as UTF-8", path);
    if (ok)
        ok = read_each(path, lines_after((char *)text.data, BYTE_ORDER_MARK), read, context, fault);
    buffer_free(&text);
    return ok;
}
