/* The two halves of vm_instantiate, for an embedder that calls into a group between its members' turns. */
#pragma once

#include "runtime/vm.h"

/* Makes the memories, tables and globals of all members. `host` is as for vm_instantiate. */
struct instance *instance_open(struct thread *thread, struct module *module, struct host_state *host,
                               struct fault *fault);
/* Applies a member's segments and calls its start function. What it has done stays done if it fails. */
MUST_CHECK bool instance_initialize_member(struct thread *thread, struct instance *instance, uint32_t index,
                                           struct fault *fault);
