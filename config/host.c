#include "config/host.h"

#include "base/http.h"
#include "config/option.h"

#include <ctype.h>

enum { LONGEST_NAME = 253 };

static bool take_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (struct bytes){text->data + size, text->size - size};
    return true;
}

static bool take_port(struct bytes *text, uint16_t *port)
{
    const uint8_t *colon = text->size ? memrchr(text->data, ':', text->size) : NULL;
    *port = 0;
    if (!colon || text->data[text->size - 1] == ']')
        return true;
    size_t size = (size_t)(colon - text->data);
    int64_t number = http_parse_length((struct bytes){colon + 1, text->size - size - 1});
    text->size = size;
    *port = (uint16_t)number;
    return number > 0 && number <= UINT16_MAX;
}

static bool parse_address(struct bytes text, struct host *host)
{
    host->is_address = ip_parse(text, &host->address);
    if (host->is_address)
        memcpy(host->name, ip_format(&host->address).text, sizeof(struct ip_text));
    return host->is_address;
}

static bool parse_name(struct bytes text, struct host *host)
{
    text.size -= text.size && text.data[text.size - 1] == '.';
    if (text.size > LONGEST_NAME)
        return false;
    size_t label = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '.' && i > label)
            label = i + 1;
        else if (!isalnum(byte) && byte != '-' && byte != '_')
            return false;
        host->name[i] = (char)tolower(byte);
    }
    host->name[text.size] = 0;
    const char *last = host->name + label;
    bool is_number = !last[strspn(last, "0123456789")] || strncmp(last, "0x", 2) == 0;
    if (!is_number)
        return true;
    /* What inet_pton takes of IPv4 is already spelt as ip_format would. */
    host->is_address = ip_parse(text, &host->address);
    return host->is_address;
}

bool host_parse(struct bytes authority, struct host *host)
{
    host->is_address = false;
    if (!take_port(&authority, &host->port))
        return false;
    if (!take_prefix(&authority, "["))
        return parse_name(authority, host);
    if (!authority.size || authority.data[--authority.size] != ']' || !memchr(authority.data, ':', authority.size))
        return false;
    return parse_address(authority, host);
}

bool host_parse_pattern(struct bytes text, struct host *host)
{
    if (take_prefix(&text, "*.")) {
        if (!host_parse(text, host) || host->is_address)
            return false;
        memmove(host->name + 2, host->name, strlen(host->name) + 1);
        memcpy(host->name, "*.", 2);
        return true;
    }
    if (!take_prefix(&text, "*"))
        return host_parse(text, host);
    *host = (struct host){.name = "*"};
    return take_port(&text, &host->port) && text.size == 0;
}

bool host_is_hosts_entry(struct bytes text)
{
    struct host host;
    return host_parse_pattern(text, &host) && !host.port;
}

bool host_is_address(struct bytes text)
{
    struct host host;
    return host_parse(text, &host) && host.is_address;
}

/* ---- allow_outbound */

static bool is_star(struct bytes text)
{
    return bytes_equal(text, bytes_of_string("*"));
}

static bool parse_entry(struct bytes text, bool *is_https, struct host *pattern)
{
    *is_https = take_prefix(&text, "https://");
    if (!*is_https && !take_prefix(&text, "http://"))
        return false;
    text.size -= text.size && text.data[text.size - 1] == '/';
    return host_parse_pattern(text, pattern);
}

bool host_is_outbound_entry(struct bytes text)
{
    return is_star(text) || parse_entry(text, &(bool){false}, &(struct host){0});
}

static bool matches(const char *pattern, const struct host *host)
{
    if (pattern[0] != '*')
        return strcmp(pattern, host->name) == 0;
    size_t size = strlen(host->name), suffix = strlen(pattern + 1);
    return !suffix || (!host->is_address && size > suffix && strcmp(host->name + size - suffix, pattern + 1) == 0);
}

static enum outbound_match match_entry(struct bytes entry, bool is_https, const struct host *host)
{
    uint16_t port = host_port(host, is_https);
    if (is_star(entry))
        return port == 80 || port == 443 ? OUTBOUND_BY_NAME : OUTBOUND_DENIED;
    bool wants_https;
    struct host pattern;
    if (!parse_entry(entry, &wants_https, &pattern) || wants_https != is_https ||
        host_port(&pattern, is_https) != port || !matches(pattern.name, host))
        return OUTBOUND_DENIED;
    return pattern.is_address ? OUTBOUND_BY_ADDRESS : OUTBOUND_BY_NAME;
}

enum outbound_match host_match_outbound(const char *allow_outbound, bool is_https, const struct host *host)
{
    enum outbound_match best = OUTBOUND_DENIED;
    for (struct bytes entry; option_list_next(&allow_outbound, &entry);) {
        enum outbound_match match = match_entry(entry, is_https, host);
        best = MAX(best, match);
    }
    return best;
}
