/* Listening sockets, and who is at the other end of what they accept. */
#pragma once

#include "base/list.h"
#include "config/address.h"
#include "config/ip.h"

#include <uv.h>

enum { PEER_NAME_SIZE = 64 };

struct peer {
    char name[PEER_NAME_SIZE]; /* For logs: "uid 1000" or "10.0.0.7:51234". */
    struct ip_address address; /* If it is remote. */
    bool is_remote;            /* It came over TCP. */
    bool is_operator;          /* By its credentials on a Unix socket. */
    bool is_known;             /* It has shown a valid token. */
};

static inline bool peer_is_anonymous(const struct peer *peer)
{
    return !peer->is_known && !peer->is_operator;
}

struct listeners;

/* Takes over `fd`. */
typedef void listener_hook(struct listeners *listeners, int fd, const struct peer *peer);

struct listeners {
    uv_loop_t *loop;
    listener_hook *accepted;
    const char *scheme; /* Goes before its addresses, in text. */
    struct link all;
    uv_timer_t rest;
    bool reach_beyond_loopback;
};

/* Returns a non-blocking socket that listens, or -1. A Unix socket that a dead daemon left behind is replaced. */
int listener_socket(const struct address *address, struct fault *fault);

void listeners_init(struct listeners *listeners, uv_loop_t *loop, listener_hook *accepted, const char *scheme);
/* Takes over a socket that listens already. */
MUST_CHECK bool listeners_inherit(struct listeners *listeners, int fd, struct fault *fault);
/* Does nothing if an inherited socket has this address. */
MUST_CHECK bool listeners_add(struct listeners *listeners, const struct address *address, struct fault *fault);
/* Listens where vmctl looks by itself. */
MUST_CHECK bool listeners_add_default(struct listeners *listeners, struct fault *fault);
/* The address of one of them, as it is bound. False past the last. */
bool listeners_address(const struct listeners *listeners, size_t index, struct address *address);
void listeners_close(struct listeners *listeners);
