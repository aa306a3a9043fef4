#include "worker/http_outbound.h"

#include "worker/http_exchange.h"
#include "worker/transaction.h"

struct wasi_http_exchange *http_outbound_open(struct wasi_call *wasi, const struct http_timeouts *timeouts,
                                              enum http_error *error)
{
    struct call *call = CONTAINER_OF(stdio_of(wasi), struct call, stdio);
    struct fault ignored; /* The call itself fails for that reason later. */
    *error = HTTP_ERROR_INTERNAL;
    if (!transaction_await_commits(call, &ignored))
        return NULL;
    struct http_exchange *exchange = http_exchange_open(&call->stdio.pipes, timeouts, error);
    return exchange ? &exchange->wasi : NULL;
}
