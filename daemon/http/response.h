/* How a protocol pulls the response out of an exchange: perhaps "100 Continue", the head, the body, and its end.
 *
 * A client must not take a response for whole before the guest has finished it. So the last byte of a body whose length
 * is known waits for that, and so does a head that no body follows. */
#pragma once

#include "daemon/http/exchange.h"

enum { DECIMAL_SIZE = 20 };

struct response_head {
    unsigned status;
    struct bytes status_digits;
    bool has_body;   /* Or else the head is all. */
    bool has_length; /* Its fields say how long the body is. */

    /* For response_next_field. */
    struct bytes guest_fields;
    struct http_field own_fields[3];
    unsigned own_count;
    char status_text[DECIMAL_SIZE], length_text[DECIMAL_SIZE], id_text[DECIMAL_SIZE];
};

enum response_state { RESPONSE_FLOWING, RESPONSE_ENDED, RESPONSE_CUT_OFF };

/* True at most once. */
bool response_take_continue(struct exchange *exchange);
/* True once, when the head can be sent. It lasts until the exchange is next used. */
bool response_take_head(struct exchange *exchange, struct response_head *head);
bool response_next_field(struct response_head *head, struct http_field *field);

/* What can be sent now. */
struct bytes response_body(const struct exchange *exchange);
void response_take_body(struct exchange *exchange, size_t size);
/* It flows for as long as there is a body to send. */
enum response_state response_state(struct exchange *exchange);
struct bytes response_trailers(const struct exchange *exchange);

/* To be called at every sweep. True if the client has left the response unread, or the request half sent, for
 * `stall_timeout`; the protocol then drops it. */
bool response_has_stalled(struct exchange *exchange);
