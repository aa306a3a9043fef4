/* Files of one entry a line, as people save them: with a BOM, any line ends, blank lines and # comments. */
#pragma once

#include "base/fault.h"

/* `line` is trimmed and not empty. It may be changed, and lasts until this returns. */
typedef bool line_reader(char *line, void *context, struct fault *fault);

/* Reads a file of up to 1 MiB. Faults name the file and the line. */
MUST_CHECK bool lines_read(const char *path, line_reader *read, void *context, struct fault *fault);

/* Cuts the blanks off the end of `text`, and returns what follows those at its start. */
char *lines_trim(char *text);
/* What follows `prefix`, or all of `text` if it does not start so. */
char *lines_after(char *text, const char *prefix);
