/* A turn puts an item into the queue on each side of the change.
 *
 * A survey that ran beside a change could bring back what the change has just replaced. So surveys either pause, or
 * leave the change's tenant alone until one begins after the change has ended. */
#include "daemon/fleet/turn.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/store/shared.h"

struct turn_state {
    struct turn turn;
    struct fleet *fleet;
    struct work_queue *changes;
    struct work enter, leave, *change;
    struct work_steps steps; /* The change's. */
    struct fleet_waiter waiter;
};

static bool refuse(struct work *work)
{
    (void)work;
    return false;
}

static void fail(struct turn_state *state, const struct fault *fault)
{
    state->change->fault = *fault;
    state->steps.prepare = refuse;
}

/* ---- Entering */

static bool take_locks(struct work *work)
{
    struct turn_state *state = CONTAINER_OF(work, struct turn_state, enter);
    const char *tenant = state->turn.wants.tenant;
    struct change_locks locks = {tenant && name_is_valid(tenant) ? tenant : "", state->turn.locks_directory};
    return shared_begin_change(state->fleet->store, locks, &work->fault);
}

static void shield(const struct turn_state *state)
{
    struct fleet *fleet = state->fleet;
    if (!state->turn.is_local || !index_find(&fleet->registry->tenants, state->turn.wants.tenant)) {
        fleet->is_paused = true;
        return;
    }
    TEXT_COPY(fleet->pinned, state->turn.wants.tenant);
    fleet->keeps_pin = true;
    shared_prolong_change(fleet->store);
}

static void on_surveyed(struct fleet_waiter *waiter, const struct fault *fault)
{
    struct turn_state *state = CONTAINER_OF(waiter, struct turn_state, waiter);
    if (fault)
        fail(state, fault);
    else
        shield(state);
    work_queue_release(state->changes);
}

static void on_locked(struct work *work, bool succeeded)
{
    struct turn_state *state = CONTAINER_OF(work, struct turn_state, enter);
    if (!succeeded) {
        fail(state, &work->fault);
        return;
    }
    work_queue_hold(state->changes);
    state->waiter = (struct fleet_waiter){.wants = state->turn.wants, .done = on_surveyed};
    fleet_wait(state->fleet, &state->waiter);
}

/* ---- Leaving */

static bool unshield(struct work *work)
{
    struct fleet *fleet = CONTAINER_OF(work, struct turn_state, leave)->fleet;
    fleet->is_paused = fleet->keeps_pin = false;
    fleet_resume(fleet);
    return true;
}

static bool drop_locks(struct work *work)
{
    shared_end_change(CONTAINER_OF(work, struct turn_state, leave)->fleet->store);
    return true;
}

static void on_left(struct work *work, bool succeeded)
{
    (void)succeeded;
    free(CONTAINER_OF(work, struct turn_state, leave));
}

void turn_submit(struct fleet *fleet, struct turn turn, struct work_queue *changes, struct work *work,
                 const struct work_steps *steps)
{
    static const struct work_steps entering = {NULL, take_locks, on_locked}, leaving = {unshield, drop_locks, on_left};
    struct turn_state *state = memory_new(sizeof *state, &work->fault);
    if (!state) {
        steps->finish(work, false);
        return;
    }
    *state = (struct turn_state){turn, fleet, changes, .change = work, .steps = *steps};
    work_queue_submit(changes, &state->enter, &entering);
    work_queue_submit(changes, work, &state->steps);
    work_queue_submit(changes, &state->leave, &leaving);
}
