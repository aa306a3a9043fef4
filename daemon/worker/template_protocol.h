/* What passes between the daemon's end of the template (template.c) and the template itself (main.c). Each order
 * and each struct template_report is one packet. */
#pragma once

#include "daemon/worker/template.h"

#include <stdalign.h>
#include <sys/socket.h>

/* Its one argument is the daemon's version. */
#define WORKER_PROGRAM "tenure-worker"

enum { TEMPLATE_CONTROL_FD = 3 };

enum order_kind { ORDER_SPAWN, ORDER_SIGNAL, ORDER_LIMIT };

struct order {
    uint64_t kind;
    uint64_t ticket;
    uint64_t value; /* A signal, or the setting `memory`. */
};

/* What comes with ORDER_SPAWN. */
struct order_files {
    int socket, shared;
};

struct order_attachment {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct order_files))];
};
