/* A daemon's part in a fleet. Its registry is a cache of the shared store: a tenant or token is loaded when something
 * first waits for it, and surveys, four a second, keep what is loaded up to date and unload idle tenants. One survey
 * runs at a time, and serves all who were waiting when it began. Only the loop calls these. */
#pragma once

#include "daemon/fleet/mirror.h"
#include "daemon/store/members.h"

/* The strings may be NULL or empty, and any text is safe. They must last until the wait ends. */
struct fleet_wants {
    const char *tenant, *token_hash, *token_id;
    const char *host;  /* Of a request: the tenants that might answer it. */
    const char *hosts; /* The setting: the tenants that have any of these. */
    bool all_tenants, all_tokens, tenant_count, members;
    /* With `all_tenants`, if the size is not 0: so many after that name will do, and one more to show that more follow.
     */
    const char *page_after;
    uint32_t page_size;
};

struct fleet_waiter {
    struct link link;
    struct fleet_wants wants;
    /* Without a fault, memory now has all that the store had when the wait began. It may free the waiter. */
    void (*done)(struct fleet_waiter *waiter, const struct fault *fault);
};

enum fleet_standing {
    FLEET_CURRENT, /* Memory lacks no change that is a second old. */
    FLEET_BEHIND,  /* It may, and the store is not known to be away, so calls should wait for a survey. */
    FLEET_AWAY,    /* The store is away, and calls go on from memory. */
    FLEET_LAPSED,  /* It has been away for longer than `store_grace`. */
};

struct fleet {
    /* For the owner to fill in. */
    struct store *store;
    struct registry *registry;
    struct supervisor *supervisor;
    struct config *const *config;
    void (*review)(struct fleet *fleet); /* Rights may have been lost. */

    struct budget traffic; /* For what clients send while they wait. */
    struct member self;
    struct buffer members; /* As of the last wait for them. */

    /* For turn.c. */
    bool is_paused;
    bool keeps_pin;
    char pinned[NAME_LONGEST + 1];

    uv_timer_t timer;
    struct work_queue queue;
    struct work work;
    struct link waiting, served;
    size_t waiter_count;
    struct survey survey;
    struct registry fresh;
    struct buffer fresh_members;
    struct name_set known_hosts;
    struct name_set overdue, fresh_overdue; /* Tenants with instances to expire: for this survey, and for the next. */
    int64_t revision, history, began_at, confirmed_at, announced_at;
    bool is_busy, is_away, has_lapsed, must_reload, wants_members;
};

/* Before libuv's threads have had any work. */
MUST_CHECK bool fleet_init(struct fleet *fleet, uv_loop_t *loop, struct fault *fault);
/* Once there is a configuration. */
void fleet_start(struct fleet *fleet);
/* Only waiters get surveys after this. */
void fleet_stop(struct fleet *fleet);
/* Once no work is left. It blocks. */
void fleet_close(struct fleet *fleet);

enum fleet_standing fleet_standing(const struct fleet *fleet);
/* Fails if the standing is FLEET_LAPSED. */
MUST_CHECK bool fleet_check_grace(const struct fleet *fleet, struct fault *fault);
/* Whether all tenants that might answer for the host are in the registry. */
bool fleet_knows_host(const struct fleet *fleet, const char *host);

/* Fails if too many wait already. For what anybody can ask. */
MUST_CHECK bool fleet_check_room(const struct fleet *fleet, struct fault *fault);
/* `done` is never called before this returns. */
void fleet_wait(struct fleet *fleet, struct fleet_waiter *waiter);
void fleet_cancel(struct fleet *fleet, struct fleet_waiter *waiter);
/* After `is_paused` has been cleared. */
void fleet_resume(struct fleet *fleet);
