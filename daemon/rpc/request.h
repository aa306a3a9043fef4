/* The request of an RPC: its headers and deadline, and its messages on their way to the handler. */
#pragma once

#include "daemon/rpc/rpc.h"

struct rpc_limits {
    size_t max_message;
    const char *setting;      /* That `max_message` comes from, for errors. May be NULL. */
    struct budget *budget;    /* For its buffers, in both directions. May be NULL. */
    struct work_queue *queue; /* For decoding that would hold up the loop. May be NULL. */
};

/* For the router. */
void rpc_accept(struct rpc *rpc, const struct method *method, const struct rpc_limits *limits);
/* For a router that cannot decide yet. The RPC lasts until rpc_route_again. What its client sends meanwhile, at most a
 * stream's window, is charged to the budget. */
void rpc_defer(struct rpc *rpc, struct budget *budget);
/* It only lets go of an RPC that has ended meanwhile. */
void rpc_route_again(struct rpc *rpc, const struct header_block *headers);

/* Later messages may be of this size, even if the limit was lower. */
void rpc_allow_messages(struct rpc *rpc, size_t size);
/* Makes the message being handled last as long as the RPC. For one message only. */
void rpc_keep_request(struct rpc *rpc);
/* Gives the kept message to another handler, as though it had just come. */
void rpc_handle_kept(struct rpc *rpc, void (*handle)(struct rpc *rpc, const void *request));
/* The message being handled, for message_free. */
void *rpc_take_request(struct rpc *rpc);
/* The buffer that `encoded` lies in, which is charged to the RPC's budget, if copying it would hold up the loop. For a
 * smaller message the buffer is empty. */
struct buffer rpc_take_large_encoding(struct rpc *rpc);
/* While paused, the client is given no more room to send. What it had room for still arrives. */
void rpc_pause(struct rpc *rpc, bool paused);
/* Whether the daemon holds a part of the request, and it is the client's turn to send the rest. */
bool rpc_is_receiving(const struct rpc *rpc);

/* For session.c. */
void rpc_on_headers(struct rpc *rpc, const struct header_block *headers);
void rpc_on_data(struct rpc *rpc, struct bytes data);
void rpc_on_half_close(struct rpc *rpc);
