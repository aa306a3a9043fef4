/* Times of day as WIT has them: a record of seconds and nanoseconds. */
#pragma once

#include "runtime/world/face.h"

struct component_value clocks_time_value(struct host_call *call, uint64_t nanoseconds);
/* False if it is malformed, before 1970, or too late to count in nanoseconds. */
MUST_CHECK bool clocks_parse_time(struct component_value time, uint64_t *nanoseconds);
