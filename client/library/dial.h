/* Finding a daemon and opening a socket to it. */
#pragma once

#include "config/address.h"

#include <poll.h>

#define NO_DEADLINE INT64_MAX

/* This user's default socket if a daemon listens there, else the system's if that exists. */
MUST_CHECK bool dial_find_daemon(struct address *address, struct fault *fault);

/* Returns a connected socket, or -1. */
int dial_open(const struct address *address, int64_t deadline, struct fault *fault);

/* Like poll, up to a time on clock_now, and through signals. Returns false if nothing became ready. */
bool dial_poll(struct pollfd *watched, nfds_t count, int64_t deadline);
