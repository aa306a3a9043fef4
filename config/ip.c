#include "config/ip.h"

#include "base/http.h"
#include "config/option.h"

#include <arpa/inet.h>

enum { V4_OFFSET = 12, V4_BITS = 32, V6_BITS = 128 };

struct network {
    struct ip_address address;
    unsigned bits;
};

#define V4(a, b, c, d, bits)                                          \
    {                                                                 \
        {{[10] = 0xff, 0xff, a, b, c, d}}, V6_BITS - V4_BITS + (bits) \
    }

static const struct network all_v4 = V4(0, 0, 0, 0, 0);
static const struct network global_unicast = {{{0x20}}, 3};
static const struct network nat64 = {{{0, 0x64, 0xff, 0x9b}}, 96};

/* From IANA's registries of special-purpose addresses. Of IPv6, only those inside global unicast need a row. */
static const struct network special[] = {
    V4(0, 0, 0, 0, 8),                /* This network. */
    V4(10, 0, 0, 0, 8),               /* Private. */
    V4(100, 64, 0, 0, 10),            /* Carriers' NAT. */
    V4(127, 0, 0, 0, 8),              /* Loopback. */
    V4(168, 63, 129, 16, 32),         /* Not IANA's: Azure serves each machine's secrets here. */
    V4(169, 254, 0, 0, 16),           /* Link-local. */
    V4(172, 16, 0, 0, 12),            /* Private. */
    V4(192, 0, 0, 0, 24),             /* Protocol assignments. */
    V4(192, 0, 2, 0, 24),             /* Documentation. */
    V4(192, 88, 99, 0, 24),           /* 6to4 relays. */
    V4(192, 168, 0, 0, 16),           /* Private. */
    V4(198, 18, 0, 0, 15),            /* Benchmarking. */
    V4(198, 51, 100, 0, 24),          /* Documentation. */
    V4(203, 0, 113, 0, 24),           /* Documentation. */
    V4(224, 0, 0, 0, 3),              /* Multicast, reserved and broadcast. */
    {{{0x20, 0x01}}, 23},             /* Protocol assignments, Teredo among them. */
    {{{0x20, 0x01, 0x0d, 0xb8}}, 32}, /* Documentation. */
    {{{0x20, 0x02}}, 16},             /* 6to4. */
    {{{0x3f, 0xff}}, 20},             /* Documentation. */
};

static bool contains(const struct network *network, const struct ip_address *address)
{
    unsigned whole = network->bits / 8, rest = network->bits % 8;
    if (memcmp(network->address.bytes, address->bytes, whole) != 0)
        return false;
    return rest == 0 || (network->address.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0;
}

static struct ip_address map_v4(const void *bytes)
{
    struct ip_address address = all_v4.address;
    memcpy(address.bytes + V4_OFFSET, bytes, sizeof(struct in_addr));
    return address;
}

bool ip_is_v4(const struct ip_address *address)
{
    return contains(&all_v4, address);
}

bool ip_parse(struct bytes text, struct ip_address *address)
{
    struct ip_text copy = {0};
    struct in_addr v4;
    if (text.size == 0 || text.size >= sizeof copy.text)
        return false;
    memcpy(copy.text, text.data, text.size);
    if (inet_pton(AF_INET, copy.text, &v4) != 1)
        return inet_pton(AF_INET6, copy.text, address->bytes) == 1;
    *address = map_v4(&v4);
    return true;
}

bool ip_of_socket_address(const struct sockaddr *name, struct ip_address *address)
{
    if (name->sa_family == AF_INET)
        *address = map_v4(&((const struct sockaddr_in *)name)->sin_addr);
    else if (name->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)name)->sin6_addr, sizeof address->bytes);
    return name->sa_family == AF_INET || name->sa_family == AF_INET6;
}

struct ip_text ip_format(const struct ip_address *address)
{
    struct ip_text result;
    bool is_v4 = ip_is_v4(address);
    inet_ntop(is_v4 ? AF_INET : AF_INET6, address->bytes + (is_v4 ? V4_OFFSET : 0), result.text, sizeof result.text);
    return result;
}

static bool parse_network(struct bytes text, struct network *network)
{
    const uint8_t *slash = memchr(text.data, '/', text.size);
    struct bytes address = {text.data, slash ? (size_t)(slash - text.data) : text.size};
    int64_t most = memchr(address.data, ':', address.size) ? V6_BITS : V4_BITS;
    int64_t bits = slash ? http_parse_length((struct bytes){slash + 1, text.size - address.size - 1}) : most;
    network->bits = (unsigned)(V6_BITS - most + bits);
    return bits >= 0 && bits <= most && ip_parse(address, &network->address);
}

bool ip_is_network(struct bytes text)
{
    return parse_network(text, &(struct network){0});
}

bool ip_is_in(const struct ip_address *address, const char *networks)
{
    struct network network;
    for (struct bytes item; option_list_next(&networks, &item);) {
        if (parse_network(item, &network) && contains(&network, address) &&
            (network.bits >= all_v4.bits || !ip_is_v4(address)))
            return true;
    }
    return false;
}

bool ip_is_public(const struct ip_address *address)
{
    struct ip_address reached = contains(&nat64, address) ? map_v4(address->bytes + V4_OFFSET) : *address;
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (contains(&special[i], &reached))
            return false;
    return ip_is_v4(&reached) || contains(&global_unicast, &reached);
}
