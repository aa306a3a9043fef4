/* A change in a fleet. Its own steps are those of a lone daemon: check memory, write the store, alter memory. A turn
 * makes that sound. It takes the store's locks, waits for a survey so that memory is the truth about what is locked,
 * and keeps later surveys from altering that memory until the change has finished. */
#pragma once

#include "daemon/fleet/fleet.h"

struct turn {
    struct fleet_wants wants; /* Its `tenant` is locked. */
    bool locks_directory;
    /* The change touches only that tenant's memory, so surveys need not pause for it, and it may take long. */
    bool is_local;
};

/* As work_queue_submit, for the queue of changes. If the turn fails, the work goes straight to its `finish`. */
void turn_submit(struct fleet *fleet, struct turn turn, struct work_queue *changes, struct work *work,
                 const struct work_steps *steps);
