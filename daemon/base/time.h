/* Time as the API shows it. */
#pragma once

#include "base/clock.h"

static inline int64_t time_unix_ms(void)
{
    return clock_read(CLOCK_REALTIME) / NS_PER_MS;
}
