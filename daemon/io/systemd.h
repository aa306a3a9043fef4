/* The service manager's protocols: notices, the watchdog and socket activation. Outside systemd they do nothing. */
#pragma once

#include "base/fault.h"

enum { SYSTEMD_FIRST_SOCKET = 3 };

struct systemd_offer {
    int socket_count;
    uint64_t watchdog_ms; /* 0 without a watchdog. */
};

MUST_CHECK bool systemd_open(struct systemd_offer *offer, struct fault *fault);
/* Such as "READY=1". */
void systemd_notify(const char *state);
