/* The names of HTTP hosts, and the entries of `hosts` and `allow_outbound` that match them. */
#pragma once

#include "config/ip.h"

enum { HOST_NAME_SIZE = 256 };

/* A host in its one spelling: a name in lower case with no final dot, or an address as ip_format gives it. */
struct host {
    char name[HOST_NAME_SIZE];
    uint16_t port; /* 0 if none was given. */
    bool is_address;
    struct ip_address address;
};

/* HOST or HOST:PORT, as in a URL. It refuses the other ways to write an IPv4 address, such as 0x7f.1. */
MUST_CHECK bool host_parse(struct bytes authority, struct host *host);
/* The same, but the name may also be "*", or begin with "*.". */
MUST_CHECK bool host_parse_pattern(struct bytes text, struct host *host);

static inline uint16_t host_port(const struct host *host, bool is_https)
{
    return host->port ? host->port : is_https ? 443 : 80;
}

/* For the table of settings. */
bool host_is_hosts_entry(struct bytes text);
bool host_is_outbound_entry(struct bytes text);
bool host_is_address(struct bytes text);

enum outbound_match {
    OUTBOUND_DENIED,
    OUTBOUND_BY_NAME,    /* The address that it leads to still has to be allowed. */
    OUTBOUND_BY_ADDRESS, /* An entry is this very address. */
};

enum outbound_match host_match_outbound(const char *allow_outbound, bool is_https, const struct host *host);
