/* Who the client is. A guest finds one address in `x-forwarded-for`, which the daemon has written. */
#pragma once

#include "base/http.h"
#include "config/ip.h"

/* For a request from a trusted proxy. Takes the last address of `x-forwarded-for` that is no trusted proxy's, since the
 * client may have made up all that comes before, and the scheme in `x-forwarded-proto`. */
void forwarded_read(struct bytes fields, const char *trusted_proxies, struct ip_text *client, bool *is_secure);
/* Whether a field makes a claim about the client that the guest must not see. */
bool forwarded_is_withheld(struct http_field field, bool is_from_proxy);
void forwarded_append(struct buffer *fields, const struct ip_text *client);
