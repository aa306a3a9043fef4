/* IP addresses and networks, and which addresses are public. */
#pragma once

#include "base/common.h"

struct sockaddr;

/* An IPv4 address is held as the IPv6 address that maps it, so the two spellings are one address. */
struct ip_address {
    uint8_t bytes[16];
};

struct ip_text {
    char text[sizeof "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255"];
};

/* Four decimal numbers, or IPv6 without brackets. */
MUST_CHECK bool ip_parse(struct bytes text, struct ip_address *address);
/* False unless it is of either family. */
MUST_CHECK bool ip_of_socket_address(const struct sockaddr *name, struct ip_address *address);
struct ip_text ip_format(const struct ip_address *address);
bool ip_is_v4(const struct ip_address *address);

#define IP_NETWORKS_NOUN "addresses and networks such as 10.0.0.0/8"

/* Whether it is ADDRESS or ADDRESS/BITS. */
bool ip_is_network(struct bytes text);
/* `networks` is a list of those, joined by commas. An IPv6 network holds no IPv4 address. */
bool ip_is_in(const struct ip_address *address, const char *networks);
/* Whether it is a unicast address of the internet at large, and embeds no address that is not. */
bool ip_is_public(const struct ip_address *address);
