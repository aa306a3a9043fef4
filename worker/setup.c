#include "worker/setup.h"

#include "worker/environment.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>
#include <unistd.h>

static void set_settings(struct worker *worker, struct bytes body)
{
    struct settings settings;
    if (body.size != sizeof settings)
        _exit(EXIT_FAILURE);
    memcpy(&settings, body.data, sizeof settings);
    if (worker->vm)
        vm_configure(worker->vm, &settings);
    worker_lock(worker);
    worker->settings = settings;
    worker->messages.limit = settings.memory;
    scheduler_configure(worker);
    worker_unlock(worker);
}

static void set_environment(struct worker *worker, struct environment *environment)
{
    if (!environment)
        _exit(EXIT_FAILURE);
    worker_lock(worker);
    environment_release(worker->environment);
    worker->environment = environment;
    worker_unlock(worker);
}

void setup_apply(struct worker *worker, struct worker_header header, struct bytes body)
{
    if (header.type == WORKER_SETTINGS)
        set_settings(worker, body);
    else if (header.type == WORKER_ENVIRONMENT)
        set_environment(worker, environment_new(body));
    else if (header.type == WORKER_VARIABLE && memchr(body.data, 0, body.size))
        set_environment(worker, environment_with(worker->environment, (const char *)body.data));
}
