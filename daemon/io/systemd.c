/* libsystemd, loaded only under a service manager. */
#include "daemon/io/systemd.h"

#include "base/library.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>

#define FUNCTIONS(X) X(sd_listen_fds) X(sd_notify) X(sd_watchdog_enabled)
LIBRARY(systemd, "libsystemd.so.0", FUNCTIONS);

static_assert(SYSTEMD_FIRST_SOCKET == SD_LISTEN_FDS_START, "fixed by the protocol");

bool systemd_open(struct systemd_offer *offer, struct fault *fault)
{
    *offer = (struct systemd_offer){0};
    if (!getenv("NOTIFY_SOCKET") && !getenv("LISTEN_FDS"))
        return true;
    if (!systemd_load(fault))
        return false;
    uint64_t watchdog_us;
    if (systemd.sd_watchdog_enabled(true, &watchdog_us) > 0)
        offer->watchdog_ms = watchdog_us / 1000;
    offer->socket_count = systemd.sd_listen_fds(true);
    if (offer->socket_count >= 0)
        return true;
    return fault_set(fault, FAULT_PRECONDITION, "cannot take the sockets from systemd: %s",
                     strerror(-offer->socket_count));
}

void systemd_notify(const char *state)
{
    if (systemd.sd_notify)
        systemd.sd_notify(false, state);
}
