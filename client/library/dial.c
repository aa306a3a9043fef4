/* Opens a socket to a daemon, within a deadline. */
#include "client/library/dial.h"

#include "base/clock.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool dial_poll(struct pollfd *watched, nfds_t count, int64_t deadline)
{
    for (;;) {
        int64_t left = MAX(deadline - clock_now(), 0);
        struct timespec timeout = {left / NS_PER_SECOND, left % NS_PER_SECOND};
        int ready = ppoll(watched, count, deadline == NO_DEADLINE ? NULL : &timeout, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

/* Returns the socket, or minus an errno. A send timeout bounds connect, also while a Unix socket's backlog is full. */
static int connect_to(const struct sockaddr *name, socklen_t size, int64_t deadline)
{
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    int64_t left = MAX(deadline - clock_now(), NS_PER_MS);
    struct timeval timeout = {left / NS_PER_SECOND, left % NS_PER_SECOND / NS_PER_US};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (name->sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(fd, name, size) == 0)
        return fd;
    int error = errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
    close(fd);
    return -error;
}

static int connect_unix(const struct address *address, int64_t deadline)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    static_assert(sizeof name.sun_path == sizeof address->path, "a path fits");
    memcpy(name.sun_path, address->path, sizeof name.sun_path);
    return connect_to((struct sockaddr *)&name, sizeof name, deadline);
}

static int connect_tcp(const struct address *address, int64_t deadline, const char **lookup_error)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(address->host, port, &hints, &found);
    if (error) {
        *lookup_error = gai_strerror(error);
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen, deadline);
    freeaddrinfo(found);
    return fd;
}

int dial_open(const struct address *address, int64_t deadline, struct fault *fault)
{
    const char *lookup_error = NULL;
    int fd = address->is_unix ? connect_unix(address, deadline) : connect_tcp(address, deadline, &lookup_error);
    if (fd >= 0)
        return fd;
    bool is_absent = !lookup_error && (fd == -ENOENT || fd == -ECONNREFUSED);
    fault_set(fault, FAULT_UNAVAILABLE, "cannot connect to %s: %s%s", address_format(address).text,
              lookup_error ? lookup_error : strerror(-fd), is_absent ? "; is tenured running?" : "");
    return -1;
}

/* A daemon that was killed leaves its socket behind. */
static bool is_listening(const struct address *address)
{
    int fd = connect_unix(address, clock_now());
    if (fd >= 0)
        close(fd);
    return fd != -ENOENT && fd != -ECONNREFUSED;
}

bool dial_find_daemon(struct address *address, struct fault *fault)
{
    *address = address_default();
    if (access(ADDRESS_SYSTEM_SOCKET, F_OK) == 0 && !is_listening(address))
        return address_parse("unix:" ADDRESS_SYSTEM_SOCKET, address, fault);
    bool is_system = strcmp(address->path, ADDRESS_SYSTEM_SOCKET) == 0;
    if (!is_system && access(address->path, F_OK) == 0 && !address_folder_is_trusted(address))
        return fault_set(fault, FAULT_UNAVAILABLE, "will not use %s: others may write to its folder", address->path);
    return true;
}
