/* HTTP/2, through nghttp2. Each stream has an exchange. */
#pragma once

#include "daemon/http/connection.h"

extern const struct http_protocol http2_protocol;
