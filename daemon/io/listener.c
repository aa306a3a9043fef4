/* Binding, accepting, and peers' credentials. */
#include "daemon/io/listener.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/log.h"

#include <errno.h>
#include <libgen.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { ACCEPTS_PER_TURN = 64, REST_MS = 100, KEEPALIVE_SECONDS = 60 };
/* Anybody may connect to a Unix socket; what they may then do depends on who they are. */
enum { SOCKET_MODE = 0666, FOLDER_MODE = 0755 };

struct listener {
    uv_poll_t poll;
    struct listeners *owner;
    struct link link;
    struct address address;
    int fd;
    bool owns_path;
};

union socket_name {
    struct sockaddr_un local; /* The largest. */
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr any;
};

/* ---- Binding */

static int fail_to_listen(const struct address *address, const char *cause, struct fault *fault)
{
    fault_set(fault, FAULT_PRECONDITION, "cannot listen on %s: %s", address_format(address).text, cause);
    return -1;
}

static int open_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

static int bind_and_listen(const struct sockaddr *name, socklen_t size)
{
    int fd = open_socket(name->sa_family);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    if (bind(fd, name, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static bool is_stale(const struct sockaddr_un *name)
{
    struct stat status;
    int probe = lstat(name->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) ? open_socket(AF_UNIX) : -1;
    if (probe < 0)
        return false;
    bool is_refused = connect(probe, (const struct sockaddr *)name, sizeof *name) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_refused;
}

static void make_folder_of(struct address address)
{
    mkdir(dirname(address.path), FOLDER_MODE);
}

static int listen_unix(const struct address *address, struct fault *fault)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    static_assert(sizeof name.sun_path == sizeof address->path, "addresses are checked against this size");
    memcpy(name.sun_path, address->path, sizeof name.sun_path);
    make_folder_of(*address);
    if (is_stale(&name))
        unlink(address->path);
    mode_t mask = umask(~SOCKET_MODE & ACCESSPERMS);
    int fd = bind_and_listen((const struct sockaddr *)&name, sizeof name);
    umask(mask);
    return fd >= 0 ? fd : fail_to_listen(address, strerror(errno), fault);
}

static int listen_tcp(const struct address *address, struct fault *fault)
{
    struct addrinfo *found;
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    /* "localhost" is tried as IPv4 first, where more clients look for it. */
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(address->host, port, &hints, &found);
    hints.ai_family = AF_INET6;
    if (error && getaddrinfo(address->host, port, &hints, &found) != 0)
        return fail_to_listen(address, gai_strerror(error), fault);
    int fd = bind_and_listen(found->ai_addr, found->ai_addrlen);
    if (fd < 0)
        fail_to_listen(address, strerror(errno), fault);
    freeaddrinfo(found);
    return fd;
}

int listener_socket(const struct address *address, struct fault *fault)
{
    return address->is_unix ? listen_unix(address, fault) : listen_tcp(address, fault);
}

static struct address address_of_name(const union socket_name *name)
{
    struct address address = {.is_unix = name->any.sa_family == AF_UNIX};
    if (address.is_unix) {
        memcpy(address.path, name->local.sun_path, sizeof address.path - 1);
        return address;
    }
    uv_ip_name(&name->any, address.host, sizeof address.host);
    address.port = ntohs(name->any.sa_family == AF_INET ? name->ipv4.sin_port : name->ipv6.sin6_port);
    return address;
}

/* ---- Accepting */

static struct peer local_peer(int fd)
{
    struct peer peer = {.name = "an unknown user"};
    struct ucred user;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user}) == 0) {
        snprintf(peer.name, sizeof peer.name, "uid %u", user.uid);
        peer.is_operator = user.uid == 0 || user.uid == geteuid();
    }
    return peer;
}

static struct peer remote_peer(int fd, const union socket_name *name)
{
    struct peer peer = {0};
    peer.is_remote = ip_of_socket_address(&name->any, &peer.address);
    struct address address = address_of_name(name);
    TEXT_COPY(peer.name, address_format(&address).text);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    return peer;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void wake(uv_timer_t *timer)
{
    LIST_EACH(listener, &CONTAINER_OF(timer, struct listeners, rest)->all, struct listener, link)
        uv_poll_start(&listener->poll, UV_READABLE, on_ready);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void rest(struct listener *listener)
{
    log_line("error", "cannot accept on %s: %s", address_format(&listener->address).text, strerror(errno));
    uv_poll_stop(&listener->poll);
    uv_timer_start(&listener->owner->rest, wake, REST_MS, 0);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        union socket_name name = {0};
        int fd = accept4(listener->fd, &name.any, &(socklen_t){sizeof name}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
                rest(listener);
            return;
        }
        struct peer peer = listener->address.is_unix ? local_peer(fd) : remote_peer(fd, &name);
        listener->owner->accepted(listener->owner, fd, &peer);
    }
}

/* ---- The set of them */

void listeners_init(struct listeners *listeners, uv_loop_t *loop, listener_hook *accepted, const char *scheme)
{
    *listeners = (struct listeners){.loop = loop, .accepted = accepted, .scheme = scheme};
    list_init(&listeners->all);
    uv_timer_init(loop, &listeners->rest);
}

static bool adopt(struct listeners *listeners, int fd, bool is_inherited, struct fault *fault)
{
    union socket_name name = {0};
    getsockname(fd, &name.any, &(socklen_t){sizeof name});
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener || uv_poll_init(listeners->loop, &listener->poll, fd) != 0) {
        free(listener);
        close(fd);
        return memory_fail(fault);
    }
    listener->owner = listeners;
    listener->fd = fd;
    listener->address = address_of_name(&name);
    listener->owns_path = listener->address.is_unix && !is_inherited;
    listeners->reach_beyond_loopback |= !address_is_loopback(&listener->address);
    list_append(&listeners->all, &listener->link);
    uv_poll_start(&listener->poll, UV_READABLE, on_ready);
    log_line("daemon", "listening on %s%s", listeners->scheme, address_format(&listener->address).text);
    return true;
}

bool listeners_inherit(struct listeners *listeners, int fd, struct fault *fault)
{
    int listens = false;
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) != 0 || !listens)
        return fault_set(fault, FAULT_PRECONDITION, "inherited descriptor %d is not a listening socket", fd);
    return adopt(listeners, fd, true, fault);
}

bool listeners_add(struct listeners *listeners, const struct address *address, struct fault *fault)
{
    LIST_EACH(listener, &listeners->all, struct listener, link) {
        if (strcmp(address_format(&listener->address).text, address_format(address).text) == 0)
            return true;
    }
    int fd = listener_socket(address, fault);
    if (fd < 0)
        return false;
    return adopt(listeners, fd, false, fault);
}

bool listeners_add_default(struct listeners *listeners, struct fault *fault)
{
    struct address address = address_default();
    make_folder_of(address);
    if (address_folder_is_trusted(&address))
        return listeners_add(listeners, &address, fault);
    fail_to_listen(&address, "its folder is missing, is another user's, or can be written by others", fault);
    return false;
}

bool listeners_address(const struct listeners *listeners, size_t index, struct address *address)
{
    LIST_EACH(listener, &listeners->all, struct listener, link) {
        *address = listener->address;
        if (index-- == 0)
            return true;
    }
    return false;
}

static void free_listener(uv_handle_t *poll)
{
    free(CONTAINER_OF(poll, struct listener, poll));
}

void listeners_close(struct listeners *listeners)
{
    LIST_EACH(listener, &listeners->all, struct listener, link) {
        list_remove(&listener->link);
        uv_close((uv_handle_t *)&listener->poll, free_listener);
        if (listener->owns_path)
            unlink(listener->address.path);
        close(listener->fd);
    }
}
