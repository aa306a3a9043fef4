/* The memory of calls beyond `threads`.
 *
 * A call is active from when it begins or wakes until it sleeps or ends. Up to `threads` active calls are regular, and
 * may use all of `memory`. Time slicing makes more of them active. These extra calls share a small allowance, and one
 * that needs more waits until it is regular. So calls that fit in memory `threads` at a time do not crowd each other
 * out. Everything here needs the worker's lock. */
#pragma once

#include "worker/job.h"

struct overcommit {
    struct worker *worker;
    unsigned regular_count;
    struct link extras; /* Oldest first. */
    size_t extra_bytes; /* What they have asked for as extra calls. Garbage counts too. */
};

void overcommit_init(struct overcommit *overcommit, struct worker *worker);
/* Whether memory has room for this call to become active, beside `sleepers` calls that are not. */
bool overcommit_admits(const struct overcommit *overcommit, const struct job *job, unsigned sleepers);
/* Whether three quarters of `memory` are free. */
bool overcommit_has_ample_room(const struct overcommit *overcommit);
void overcommit_enter(struct overcommit *overcommit, struct job *job);
void overcommit_leave(struct overcommit *overcommit, struct job *job);
/* Makes the oldest extra calls regular, as far as `threads` allows. */
void overcommit_promote(struct overcommit *overcommit);
/* False if the call has to wait before it takes `size` more bytes. */
MUST_CHECK bool overcommit_charge(struct overcommit *overcommit, struct job *job, size_t size);
