/* HTTP/1.1 and 1.0, parsed by llhttp. A connection has one exchange at a time, and pipelined requests wait unread. */
#pragma once

#include "daemon/http/connection.h"

extern const struct http_protocol http1_protocol;
