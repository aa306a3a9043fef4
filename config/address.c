/* Reads and writes addresses, and picks the default one. */
#include "config/address.h"

#include <arpa/inet.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool parse_path(const char *path, struct address *address, struct fault *fault)
{
    /* gRPC's own spelling is unix:///PATH. */
    if (strncmp(path, "///", 3) == 0)
        path += 2;
    if (!*path)
        return fault_set(fault, FAULT_ARGUMENT, "the address \"unix:\" lacks a path");
    address->is_unix = true;
    if (snprintf(address->path, sizeof address->path, "%s", path) >= ADDRESS_PATH_SIZE)
        return fault_set(fault, FAULT_ARGUMENT, "the socket path \"%s\" is longer than %d bytes", path,
                         ADDRESS_PATH_SIZE - 1);
    return true;
}

static bool parse_port(const char *text, uint16_t *port)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long value = strtoul(text, NULL, 10);
    *port = (uint16_t)value;
    return digits > 0 && !text[digits] && value <= UINT16_MAX;
}

static bool parse_host(const char *text, size_t size, struct address *address)
{
    bool bracketed = size > 2 && text[0] == '[' && text[size - 1] == ']';
    if (bracketed) {
        text++;
        size -= 2;
    }
    if (size >= sizeof address->host || strcspn(text, bracketed ? "/ []" : "/ []:") < size)
        return false;
    snprintf(address->host, sizeof address->host, "%.*s", size ? (int)size : INT16_MAX, size ? text : "0.0.0.0");
    return true;
}

bool address_parse(const char *text, struct address *address, struct fault *fault)
{
    *address = (struct address){0};
    if (strncmp(text, "unix:", 5) == 0)
        return parse_path(text + 5, address, fault);
    const char *colon = strrchr(text, ':');
    if (colon && parse_port(colon + 1, &address->port) && parse_host(text, colon - text, address))
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "expected unix:PATH or HOST:PORT, not \"%.300s\"", text);
}

bool address_parse_http(const char *text, struct http_address *http, struct fault *fault)
{
    http->is_secure = strncmp(text, "https://", strlen("https://")) == 0;
    const char *scheme = http->is_secure ? "https://" : "http://";
    if (strncmp(text, scheme, strlen(scheme)) == 0 && address_parse(text + strlen(scheme), &http->address, fault) &&
        !http->address.is_unix)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "expected http://HOST:PORT or https://HOST:PORT, not \"%.300s\"", text);
}

struct address_text address_format(const struct address *address)
{
    struct address_text result;
    if (address->is_unix)
        snprintf(result.text, sizeof result.text, "unix:%s", address->path);
    else if (strchr(address->host, ':'))
        snprintf(result.text, sizeof result.text, "[%s]:%u", address->host, address->port);
    else
        snprintf(result.text, sizeof result.text, "%s:%u", address->host, address->port);
    return result;
}

bool address_is_loopback(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (address->is_unix || strcasecmp(address->host, "localhost") == 0)
        return true;
    if (inet_pton(AF_INET, address->host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, address->host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

struct address address_default(void)
{
    struct address address = {.is_unix = true};
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (folder && folder[0] == '/' &&
        snprintf(address.path, sizeof address.path, "%s/tenure/tenure.sock", folder) < ADDRESS_PATH_SIZE)
        return address;
    if (geteuid() == 0)
        snprintf(address.path, sizeof address.path, "%s", ADDRESS_SYSTEM_SOCKET);
    else
        snprintf(address.path, sizeof address.path, "/tmp/tenure-%u/tenure.sock", geteuid());
    return address;
}

bool address_folder_is_trusted(const struct address *address)
{
    struct address copy = *address;
    struct stat status;
    return lstat(dirname(copy.path), &status) == 0 && S_ISDIR(status.st_mode) &&
           (status.st_uid == geteuid() || status.st_uid == 0) && !(status.st_mode & (S_IWGRP | S_IWOTH));
}
