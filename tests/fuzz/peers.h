/* The other ends of the daemon's HTTP connections, on socket pairs: clients, and the servers of outbound requests.
 * Nothing is looked up or dialled. Whatever the daemon sends them in HTTP/1.1 must be well formed. */
#pragma once

#include "daemon/http/server.h"

/* What every name stands for. */
#define PEER_ADDRESS "192.0.2.1"

enum client_kind { CLIENT_GET, CLIENT_HEAD, CLIENT_POST, CLIENT_HTTP2, CLIENT_KIND_COUNT };

/* Connects and sends the head of a request. Once connected, a POST sends `body` as a chunk. */
void client_send(struct http_server *server, enum client_kind kind, struct bytes body);
/* The latest server sends this. */
void server_send(struct bytes bytes);
/* Any number names a client or a server. */
void peer_hang_up(unsigned number);

/* Returns whether anything has arrived. */
bool peers_receive(void);
/* Hangs all up, and returns how many requests the servers have seen. */
unsigned peers_close(void);
