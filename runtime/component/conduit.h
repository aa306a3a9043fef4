/* The host's ends of streams and futures. A conduit is either; a future carries exactly one item.
 *
 * Nothing here waits: an operation (see host.h) asks again whenever it is advanced. Whoever holds an end closes it
 * once, at any time, even after the instance has gone. Both ends may be the host's. Failure leaves a fault pending. */
#pragma once

#include "runtime/component/host.h"

/* The host holds both ends. `type` is a stream or future type, found in the call's. NULL for lack of memory. */
struct conduit *conduit_open(struct host_call *call, const struct component_type *type);
/* Gives up the readable end, for a result. */
struct component_value conduit_give(struct conduit *conduit);
/* Takes the readable end from an argument. */
struct conduit *conduit_take(struct component_value value);
/* Wakes the operation whenever something happens in the conduit, until it closes its end. An operation watches all of
 * its conduits or none. */
void conduit_watch_as_writer(struct conduit *conduit, struct host_operation *operation);
void conduit_watch_as_reader(struct conduit *conduit, struct host_operation *operation);

/* Writing. */

/* How many items the reader is waiting for. It is 0 while any that were sent have not been read. */
uint32_t conduit_demand(const struct conduit *conduit);
/* The reader has gone. */
bool conduit_is_abandoned(const struct conduit *conduit);
/* A call like this one, whose arena lasts until what is sent next has been read. Nothing sent before is still unread.
 */
struct host_call conduit_builder(const struct host_call *call, struct conduit *conduit);
/* Sends a list of items, which is built with conduit_builder and need not be in demand. */
void conduit_send(struct host_call *call, struct conduit *conduit, struct component_value items);
/* The reader sees the end after all that was sent. A future must have been sent its item, or be abandoned. */
void conduit_close_writer(struct conduit *conduit);

/* Reading. */

/* What the writer of a stream<u8> offers. It is good until control returns to the runtime. */
struct bytes conduit_peek(struct conduit *conduit);
void conduit_consume(struct conduit *conduit, size_t size);
/* Takes one item, if one is offered. It is good until control returns to the runtime, or the conduit is used again. */
bool conduit_receive(struct host_call *call, struct conduit *conduit, struct component_value *item);
/* The writer has gone, and left nothing to read. */
bool conduit_has_ended(const struct conduit *conduit);
void conduit_close_reader(struct conduit *conduit);
