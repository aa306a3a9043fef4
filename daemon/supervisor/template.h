/* The template: a freshly executed, single-threaded process that forks workers, waits for them and reports how they
 * ended. It never sees keys or tenant data, since a worker learns everything over its own socket. */
#pragma once

#include "base/fault.h"
#include "proto/template.h"

#include <sys/types.h>

struct template_process {
    pid_t pid;
    int control; /* Non-blocking. Readable when there are reports. */
};

/* Runs the tenure-worker that lies beside this program. */
MUST_CHECK bool template_start(struct template_process *template, struct fault *fault);
MUST_CHECK bool template_start_program(struct template_process *template, const char *program, struct fault *fault);
/* Ends the template and all its workers, and waits for it. */
void template_stop(struct template_process *template);

/* Asks for a worker that talks on the stream socket `socket` and maps the struct worker_shared in the memfd `shared`.
 * The caller may close both afterwards. Reports about the worker carry `ticket`. On failure errno says why; after
 * EAGAIN, try again when `control` is writable. */
MUST_CHECK bool template_spawn(const struct template_process *template, uint64_t ticket, enum worker_layout layout,
                               int socket, int shared);
/* Signals a worker, unless it has ended: unlike a process id, a ticket is never reused. Fails as template_spawn does.
 */
bool template_signal(const struct template_process *template, uint64_t ticket, int signal);
/* Follows a change of the setting `memory` with the kernel's limit, which a worker cannot change once it has started.
 * Fails as template_spawn does. */
bool template_limit_memory(const struct template_process *template, uint64_t ticket, uint64_t memory);

struct template_report template_next_report(const struct template_process *template);
