/* Who keeps a connection when there are `max_connections`. A connection is a stranger until a call on it shows a right
 * to be here, and then needs a seat. Strangers displace only each other, so they can neither end a call nor keep
 * anybody out. */
#pragma once

#include "daemon/rpc/server.h"

/* Before a connection is added. */
void seats_make_room_for_stranger(struct server *server);
/* Does nothing to a connection without a seat. */
void seats_give_up(struct connection *connection);
