/* Fits a failure into the 8 KiB of trailers that gRPC clients and proxies accept by default. */
#include "daemon/rpc/trailers.h"

#include "base/text.h"
#include "proto/google/rpc/status.pb-c.h"

#include <inttypes.h>
#include <stdio.h>

/* The limits are on encoded values, and leave room for the other fields. */
enum { MAX_MESSAGE = 2600, MAX_TRAILERS = 7400, STATUS_OVERHEAD = 64, NOTE_SIZE = 128 };

/* Shortens the message until it fits. `text` gets what is left, since clients check that the details repeat it. */
static void encode_message(struct buffer *encoded, const char *message, char text[FAULT_MESSAGE_SIZE])
{
    size_t room = FAULT_MESSAGE_SIZE;
    do {
        text_copy(text, room, bytes_of_string(message));
        encoded->size = 0;
        grpc_percent_encode(encoded, bytes_of_string(text));
        room -= room / 8;
    } while (encoded->size > MAX_MESSAGE);
}

/* Takes from whichever is largest: the end of stdout, the start of stderr, or the outermost frames. */
static void trim_details(Tenure__V1__Fault *details, size_t room)
{
    ProtobufCBinaryData *output = &details->stdout, *errors = &details->stderr;
    for (size_t size; (size = protobuf_c_message_get_packed_size(&details->base)) > room;) {
        size_t frames = details->n_backtrace ? size - output->len - errors->len : 0;
        size_t largest = MAX(frames, MAX(output->len, errors->len)), cut = MIN(size - room, (largest + 7) / 8);
        if (!largest)
            return;
        if (largest == output->len) {
            output->len -= cut;
            details->stdout_omitted += cut;
        } else if (largest == errors->len) {
            *errors = (ProtobufCBinaryData){errors->len - cut, errors->data + cut};
        } else {
            details->n_backtrace = details->n_backtrace * 7 / 8;
        }
    }
}

/* So that a client which reads only the message does not take a part of stdout for the whole. */
static void note_omitted_output(struct trailers *trailers, char *text, uint64_t omitted)
{
    char *note = text + strlen(text);
    snprintf(note, NOTE_SIZE, "; the last %" PRIu64 " bytes of stdout did not fit in the Fault: use ExecuteStream",
             omitted);
    grpc_percent_encode(&trailers->message, bytes_of_string(note));
}

/* `text` has room for a note. */
static void encode_details(struct trailers *trailers, char *text, Tenure__V1__Fault details)
{
    uint8_t packed_details[MAX_TRAILERS], packed_status[MAX_TRAILERS];
    size_t note = details.stdout.len || details.stdout_omitted ? NOTE_SIZE : 0;
    size_t room = (MAX_TRAILERS - trailers->message.size - note) * 3 / 4 - strlen(text) - note - STATUS_OVERHEAD;
    details.base.n_unknown_fields = 0;
    trim_details(&details, room);
    if (protobuf_c_message_get_packed_size(&details.base) > room)
        return;
    if (details.stdout_omitted)
        note_omitted_output(trailers, text, details.stdout_omitted);
    Google__Rpc__Status__Detail detail = GOOGLE__RPC__STATUS__DETAIL__INIT;
    detail.type_url = GRPC_FAULT_TYPE_URL;
    detail.value = (ProtobufCBinaryData){protobuf_c_message_pack(&details.base, packed_details), packed_details};
    Google__Rpc__Status status = GOOGLE__RPC__STATUS__INIT;
    status.code = trailers->status;
    status.message = text;
    status.details = (Google__Rpc__Status__Detail *[]){&detail};
    status.n_details = 1;
    size_t size = protobuf_c_message_pack(&status.base, packed_status);
    grpc_base64_encode(&trailers->details, (struct bytes){packed_status, size});
    if (trailers->details.failed)
        buffer_free(&trailers->details);
}

void trailers_set_failure(struct trailers *trailers, enum grpc_status status, const char *message,
                          const Tenure__V1__Fault *details)
{
    char text[FAULT_MESSAGE_SIZE + NOTE_SIZE];
    trailers->status = status;
    encode_message(&trailers->message, message, text);
    if (details)
        encode_details(trailers, text, *details);
}

void trailers_free(struct trailers *trailers)
{
    buffer_free(&trailers->message);
    buffer_free(&trailers->details);
}
