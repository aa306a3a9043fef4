#include "tests/fuzz/messages.h"

#include "proto/grpc.h"
#include "proto/message.h"
#include "proto/tenure/v1/admin.pb-c.h"
#include "proto/tenure/v1/vm.pb-c.h"

void check_message(const ProtobufCMessageDescriptor *type, struct bytes encoded)
{
    struct fault fault;
    ProtobufCMessage *message = message_decode(type, encoded, &fault);
    if (!message) {
        check_refusal(&fault);
        return;
    }
    struct buffer framed = {0};
    grpc_frame(&framed, message);
    void *again =
        message_decode(type, (struct bytes){framed.data + GRPC_PREFIX_SIZE, framed.size - GRPC_PREFIX_SIZE}, &fault);
    assert(again);
    message_free(again);
    message_free(message);
    buffer_free(&framed);
}

const ProtobufCMethodDescriptor *method_numbered(uint64_t number)
{
    const ProtobufCServiceDescriptor *service =
        number % 2 ? &tenure__v1__admin__descriptor : &tenure__v1__vm__descriptor;
    return &service->methods[number / 2 % service->n_methods];
}
