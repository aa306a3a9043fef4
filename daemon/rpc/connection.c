/* Telling a client that its connection will close. */
#include "daemon/rpc/connection.h"

#include "daemon/io/http2.h"

void connection_send_shutdown_notice(struct connection *connection)
{
    http2_submit_shutdown_notice(connection->session);
    transport_flush_soon(&connection->transport);
}

void connection_send_goaway(struct connection *connection)
{
    if (connection->has_sent_goaway)
        return;
    connection->has_sent_goaway = true;
    http2_submit_goaway(connection->session);
    transport_flush_soon(&connection->transport);
    if (connection->transport.tls && !tls_is_established(connection->transport.tls))
        transport_close(&connection->transport);
}
