#include "base/real.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Many readers take a float as a double and narrow that, which rounds twice. */
static bool reads_back(const char *text, double value, bool is_single)
{
    double wide = strtod(text, NULL);
    return is_single ? strtof(text, NULL) == value && (float)wide == value : wide == value;
}

/* Every number of up to DBL_DIG digits survives the round trip, so that many, less trailing zeros, are the fewest. */
void real_format(struct buffer *out, double value, bool is_single)
{
    char text[40];
    bool is_subnormal = fabs(value) < (is_single ? FLT_MIN : DBL_MIN);
    for (int digits = is_subnormal ? 1 : is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (reads_back(text, value, is_single))
            break;
    }
    if (strchr(text, '+') && fabs(value) < 1e15)
        snprintf(text, sizeof text, "%.0f", value);
    buffer_printf(out, "%s", text);
}
