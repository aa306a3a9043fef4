/* Times are counted in sweeps, so a pause of the daemon itself is never held against a client. */
#include "daemon/rpc/stalls.h"

#include "base/clock.h"
#include "daemon/base/log.h"
#include "daemon/rpc/request.h"

#define SWEEP (STALLS_SWEEP_MS * NS_PER_MS)
/* The timeout on a connection that has stopped altogether, once a quarter of the budget of its RPCs is in use. */
#define CROWDED_TIMEOUT (5 * NS_PER_SECOND)
/* Paced RPCs, such as one that feeds a pager, may wait for as long as no more than this is in use. */
#define PACED_ALLOWANCE (16 * MIB)

static bool is_waiting_for_client(const struct rpc *rpc)
{
    return rpc_backlog(rpc) || rpc->has_status || rpc_is_receiving(rpc);
}

/* On a slow link, a reply may wait long for its turn behind others. */
static bool is_queued_behind_others(const struct rpc *rpc)
{
    const struct connection *connection = rpc->connection;
    return rpc_backlog(rpc) && connection->has_sent_data &&
           nghttp2_session_get_stream_remote_window_size(connection->session, rpc->stream_id) > 0;
}

static void update_times(struct rpc *rpc)
{
    bool is_stalled = !rpc->has_progressed && is_waiting_for_client(rpc) && !is_queued_behind_others(rpc);
    rpc->stalled_time = is_stalled ? rpc->stalled_time + SWEEP : 0;
    rpc->expired_time += rpc->is_expired ? SWEEP : 0;
    rpc->has_progressed = false;
}

static bool has_timed_out(const struct rpc *rpc, int64_t timeout)
{
    const struct budget *budget = rpc->out.budget;
    if (!timeout || !rpc->stalled_time)
        return false;
    bool is_crowded = budget && budget->used > budget->limit / 4;
    if (is_crowded && MIN(rpc->stalled_time, rpc->connection->idle_time) >= CROWDED_TIMEOUT)
        return true;
    bool is_spared = rpc->is_paced && !rpc_is_receiving(rpc) && budget && budget->used <= PACED_ALLOWANCE;
    return !is_spared && rpc->stalled_time >= timeout;
}

/* A status cannot overtake the data before it, so a client that reads nothing learns only of a reset. */
static void time_out(struct rpc *rpc)
{
    struct fault fault;
    bool is_unread = rpc_backlog(rpc) || rpc->has_status;
    fault_set(&fault, FAULT_DEADLINE, "the client stalled in the middle of the call (see `stall_timeout`)");
    rpc_expire(rpc);
    rpc_abort(rpc, &fault);
    if (is_unread)
        rpc_reset(rpc, NGHTTP2_ENHANCE_YOUR_CALM);
}

void stalls_sweep(struct connection *connection, int64_t timeout)
{
    size_t count = 0, bytes = 0;
    bool is_idle = !connection->has_sent_data && !connection->has_received_data;
    connection->idle_time = is_idle ? connection->idle_time + SWEEP : 0;
    LIST_EACH(rpc, &connection->rpcs, struct rpc, link) {
        update_times(rpc);
        if (rpc->expired_time > SWEEP) {
            rpc_reset(rpc, NGHTTP2_CANCEL);
        } else if (!rpc->is_expired && has_timed_out(rpc, timeout)) {
            count++;
            bytes += rpc_buffered_bytes(rpc);
            time_out(rpc);
        }
    }
    connection->has_sent_data = connection->has_received_data = false;
    if (count && !peer_is_anonymous(&connection->peer))
        log_line("connection", "ending %zu stalled calls from %s, with %zu KiB buffered: see `stall_timeout`", count,
                 connection->peer.name, bytes / KIB);
}
