/* Telling a client that its connection will close. */
#include "daemon/rpc/connection.h"

void connection_send_shutdown_notice(struct connection *connection)
{
    static const uint8_t closing_ping[8] = "closing";
    nghttp2_submit_shutdown_notice(connection->session);
    nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, closing_ping);
    transport_flush_soon(&connection->transport);
}

void connection_send_goaway(struct connection *connection)
{
    if (connection->has_sent_goaway)
        return;
    connection->has_sent_goaway = true;
    int32_t last = nghttp2_session_get_last_proc_stream_id(connection->session);
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, NULL, 0);
    transport_flush_soon(&connection->transport);
    if (connection->transport.tls && !tls_is_established(connection->transport.tls))
        transport_close(&connection->transport);
}
