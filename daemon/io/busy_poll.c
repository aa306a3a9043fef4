/* libuv does not sleep while an idle handle is active. */
#include "daemon/io/busy_poll.h"

#include "base/clock.h"

#define POLL_TIME (50 * NS_PER_US)
enum { LONGEST_BACKOFF = 255, ENOUGH_LONE_WRITES = 16 };

static void stop(struct busy_poll *poll)
{
    uv_idle_stop(&poll->idle);
    poll->peer = NULL;
}

static void check_deadline(uv_idle_t *idle)
{
    struct busy_poll *poll = CONTAINER_OF(idle, struct busy_poll, idle);
    if (clock_now() < poll->deadline)
        return;
    poll->peer->remaining = poll->peer->length = MIN(2 * poll->peer->length + 1, LONGEST_BACKOFF);
    stop(poll);
}

void busy_poll_init(struct busy_poll *poll, uv_loop_t *loop)
{
    *poll = (struct busy_poll){0};
    uv_idle_init(loop, &poll->idle);
}

/* When calls overlap, the workers have a better use for the processor. */
static bool is_serving_one_call(struct busy_poll *poll)
{
    poll->lone_writes = poll->inputs > 1 ? 0 : MIN(poll->lone_writes + 1, ENOUGH_LONE_WRITES);
    poll->inputs = 0;
    return poll->lone_writes == ENOUGH_LONE_WRITES;
}

void busy_poll_start(struct busy_poll *poll, struct poll_backoff *peer)
{
    if (!is_serving_one_call(poll))
        return;
    if (peer->remaining) {
        peer->remaining--;
        return;
    }
    poll->peer = peer;
    poll->deadline = clock_now() + POLL_TIME;
    uv_idle_start(&poll->idle, check_deadline);
}

void busy_poll_note_input(struct busy_poll *poll)
{
    poll->inputs++;
    if (!poll->peer)
        return;
    poll->peer->length /= 2;
    stop(poll);
}

void busy_poll_forget(struct busy_poll *poll, const struct poll_backoff *peer)
{
    if (poll->peer == peer)
        stop(poll);
}
