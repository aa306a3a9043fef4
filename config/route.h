/* The prefixes of routes, and the normal form that they share with the paths of requests. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

enum { ROUTE_PREFIX_SIZE = 256, MOST_ROUTES = 1024 };

/* As a prefix's last segment, it stands for the name of an instance. */
#define ROUTE_INSTANCE "/{instance}"

/* Appends a path, which starts with a slash, in normal form: unreserved characters are decoded, those that a URL may
 * not hold are encoded, and empty, "." and ".." segments are resolved. An encoded slash stays encoded. False if an
 * escape is malformed or stands for NUL. */
MUST_CHECK bool route_normalize_path(struct buffer *out, struct bytes path);

/* Gives the prefix in normal form, in which only "/" ends with a slash. */
MUST_CHECK bool route_parse_prefix(const char *text, char prefix[ROUTE_PREFIX_SIZE], struct fault *fault);
