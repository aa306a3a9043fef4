/* What a worker sends to the daemon, which does not trust it, and the replies in it. */
#include "proto/tenure/v1/vm.pb-c.h"
#include "proto/worker.h"
#include "tests/fuzz/messages.h"

static void check_failure(const struct worker_header *header, struct bytes body)
{
    struct worker_failure failure;
    if (!worker_failure_parse(header, body, &failure))
        return;
    assert(failure.kind != FAULT_NONE && fault_kind_name(failure.kind));
    assert(strlen(failure.message) < FAULT_MESSAGE_SIZE);
    assert(strlen(failure.message) + 1 + failure.details.size == body.size);
    check_message(&tenure__v1__fault__descriptor, failure.details);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size}, body;
    struct buffer written = {0};
    for (struct worker_header header; worker_message_take(&input, &header, &body);) {
        worker_message_append(&written, header, body);
        if (header.type == WORKER_FAILED)
            check_failure(&header, body);
        else if (header.type == WORKER_GC_EVENT)
            check_message(&tenure__v1__gc_event__descriptor, body);
        else
            check_message(method_numbered(header.request)->output, body);
    }
    assert(bytes_equal(buffer_bytes(&written), (struct bytes){data, size - input.size}));
    buffer_free(&written);
    return 0;
}
