#include "daemon/http/forwarded.h"

#include "config/host.h"
#include "config/option.h"

#include <strings.h>

#define CLIENT_FIELD "x-forwarded-for"
#define FAMILY "x-forwarded-"

/* Some proxies add the port. */
static bool parse_hop(struct bytes text, struct ip_address *address)
{
    struct host host;
    if (ip_parse(text, address))
        return true;
    if (!host_parse(text, &host) || !host.is_address)
        return false;
    *address = host.address;
    return true;
}

struct chain {
    bool has_client;
    struct ip_address client;
};

/* Nothing before a hop that cannot be read is believed. */
static void follow(struct chain *chain, const char *hops, const char *trusted_proxies)
{
    struct ip_address address;
    for (struct bytes hop; option_list_next(&hops, &hop);) {
        if (!parse_hop(http_trim(hop), &address))
            chain->has_client = false;
        else if (!chain->has_client || !ip_is_in(&address, trusted_proxies))
            *chain = (struct chain){true, address};
    }
}

void forwarded_read(struct bytes fields, const char *trusted_proxies, struct ip_text *client, bool *is_secure)
{
    struct chain chain = {0};
    for (struct http_field field; http_fields_next(&fields, &field);) {
        const char *value = (const char *)field.value.data;
        if (http_field_is(field, CLIENT_FIELD))
            follow(&chain, value, trusted_proxies);
        else if (http_field_is(field, "x-forwarded-proto"))
            *is_secure = strcasecmp(value, "https") == 0;
    }
    if (chain.has_client)
        *client = ip_format(&chain.client);
}

/* A proxy that sets only some of these passes the client's own values on in the others. So those that hold an address
 * are withheld from every peer. */
bool forwarded_is_withheld(struct http_field field, bool is_from_proxy)
{
    if (http_field_is(field, CLIENT_FIELD) || http_field_is(field, "forwarded") || http_field_is(field, "x-real-ip"))
        return true;
    return !is_from_proxy && strncmp((const char *)field.name.data, FAMILY, strlen(FAMILY)) == 0;
}

void forwarded_append(struct buffer *fields, const struct ip_text *client)
{
    buffer_append(fields, CLIENT_FIELD, sizeof CLIENT_FIELD);
    buffer_append(fields, client->text, strlen(client->text) + 1);
}
