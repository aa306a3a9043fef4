/* The host's ends of streams and futures. A channel is either; a future carries exactly one item.
 *
 * Nothing here waits: an operation (see host.h) asks again whenever it is advanced. Whoever holds an end closes it
 * once, at any time, even after the instance has gone. Both ends may be the host's. Failure leaves a fault pending. */
#pragma once

#include "runtime/component/host.h"

/* The host holds both ends. `type` is a stream or future type, found in the call's. NULL for lack of memory. */
struct channel *channel_open(struct host_call *call, const struct component_type *type);
/* Gives up the readable end, for a result. */
struct component_value channel_give(struct channel *channel);
/* Takes the readable end from an argument. */
struct channel *channel_take(struct component_value value);

/* Writing. */

/* How many items the reader is waiting for. It is 0 while any that were sent have not been read. */
uint32_t channel_demand(const struct channel *channel);
/* The reader has gone. */
bool channel_is_abandoned(const struct channel *channel);
/* A call like this one, whose arena lasts until what is sent next has been read. Nothing sent before is still unread.
 */
struct host_call channel_builder(const struct host_call *call, struct channel *channel);
/* Sends a list of items, which is built with channel_builder and need not be in demand. */
void channel_send(struct host_call *call, struct channel *channel, struct component_value items);
/* The reader sees the end after all that was sent. A future must have been sent its item, or be abandoned. */
void channel_close_writer(struct channel *channel);

/* Reading. */

/* What the writer of a stream<u8> offers. It is good until control returns to the runtime. */
struct bytes channel_peek(struct channel *channel);
void channel_consume(struct channel *channel, size_t size);
/* Takes one item, if one is offered. It is good until control returns to the runtime, or the channel is used again. */
bool channel_receive(struct host_call *call, struct channel *channel, struct component_value *item);
/* The writer has gone, and left nothing to read. */
bool channel_has_ended(const struct channel *channel);
void channel_close_reader(struct channel *channel);
