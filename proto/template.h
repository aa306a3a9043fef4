/* What passes between the daemon and the template, which is the process that forks workers. Each order
 * and each struct template_report is one packet. */
#pragma once

#include "base/common.h"

#include <stdalign.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/types.h>

/* Its one argument is the daemon's version. */
#define WORKER_PROGRAM "tenure-worker"

/* For emulators, which do not pass seccomp filters on. Nothing else makes a worker start without its filter. */
#define SANDBOX_OFF_VARIABLE "TENURE_UNSAFE_NO_SANDBOX"

static inline bool sandbox_is_switched_off(void)
{
    const char *value = getenv(SANDBOX_OFF_VARIABLE);
    return value && strcmp(value, "1") == 0;
}

enum { TEMPLATE_CONTROL_FD = 3 };

enum template_order_kind { TEMPLATE_SPAWN, TEMPLATE_SIGNAL, TEMPLATE_LIMIT };

enum worker_layout {
    LAYOUT_FORKED, /* The program, its libraries and the C heap are where the template has them. */
    LAYOUT_FRESH,  /* The worker is executed anew, which takes it more time and memory. */
};

struct template_order {
    uint64_t kind;
    uint64_t ticket;
    uint64_t value; /* An enum worker_layout, a signal, or the setting `memory`. */
};

/* What comes with TEMPLATE_SPAWN. */
struct template_order_files {
    int socket, shared;
};

struct template_order_attachment {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct template_order_files))];
};

enum template_event {
    TEMPLATE_NOTHING, /* No report is waiting. */
    TEMPLATE_STARTED,
    TEMPLATE_REFUSED, /* The fork failed; `status` is the errno. */
    TEMPLATE_ENDED,   /* `status` is that of waitpid. */
    TEMPLATE_GONE,    /* The template has died, and its workers with it. */
};

struct template_report {
    enum template_event event;
    pid_t pid;
    int status;
    uint64_t ticket;
    int64_t cpu_ns; /* Of a worker that has ended. */
};
