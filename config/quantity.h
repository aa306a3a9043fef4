/* Numbers with units, as people write them: 512M, "1.5 GiB", 250ms, 1m30s, 0.5. */
#pragma once

#include "base/common.h"

enum quantity_kind {
    QUANTITY_COUNT,
    QUANTITY_SIZE,     /* Bytes. K, KB, Ki and KiB all mean 1024, in either case, and so on up to T. */
    QUANTITY_DURATION, /* Nanoseconds. Only 0 may go without a unit. */
    QUANTITY_CORES,    /* Thousandths of a core, written 0.5 or 500m. */
};

struct quantity_text {
    char text[32];
};

/* A value too large for 64 bits reads as UINT64_MAX. */
MUST_CHECK bool quantity_parse(enum quantity_kind kind, const char *text, uint64_t *value);

/* Exact, in the largest unit that divides the value. */
struct quantity_text quantity_format(enum quantity_kind kind, uint64_t value);
