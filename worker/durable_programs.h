/* The versions of modules that durable instances run. Each is loaded from the store when an instance first needs it,
 * apart from the load that fresh instances share, since its code has the change barrier. They are evicted like any
 * other program. */
#pragma once

#include "worker/programs.h"

/* From a job itself, outside the VM and without the lock. Gives a reference to a program that is loaded. With an empty
 * digest, that is the module's current version. */
struct program *durable_programs_require(struct job *job, struct module_label label, struct fault *fault);

/* With the lock. Takes a version out of the cache, and returns it for the caller to release, or NULL. */
struct program *durable_programs_remove(struct worker *worker, const struct module_label *label);
/* With the lock. Gives a reference to a version if it is loaded, or NULL. */
struct program *durable_programs_find_loaded(struct worker *worker, const struct module_label *label);
