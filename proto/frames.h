/* Frames of any size on a stream, both ways. A frame is a protobuf message, its head, and then raw data.
 * The caller serialises all use, as for the stream's set. */
#pragma once

#include "proto/stream.h"

#include <protobuf-c/protobuf-c.h>

#define FRAME_HEAD_LIMIT (4 * MIB)

struct frames;

struct frame_sizes {
    uint64_t head, data;
};

struct frames_hooks {
    /* A whole frame has arrived. The hook may take `data` over by zeroing it. If the budget had no room for the data,
     * that is empty and has `failed` set. It must not free the frames. False if the peer has broken the protocol. */
    bool (*received)(struct frames *frames, struct bytes head, struct buffer *data);
    /* The stream has ended or been cut off, and the frames are closed. The hook may free them. May be NULL. */
    void (*closed)(struct frames *frames);
};

struct frames {
    struct stream stream;
    const struct frames_hooks *hooks;
    struct budget *budget;
    struct link unsent;

    /* The frame that is arriving. */
    struct buffer head; /* Starts with the sizes. */
    struct buffer data;
    uint64_t data_received;
};

/* As stream_open and stream_attach. `budget` is charged for frames that wait or are arriving. */
MUST_CHECK bool frames_open(struct frames *frames, const struct frames_hooks *hooks, struct budget *budget,
                            struct stream_set *set, uint64_t service);
void frames_attach(struct frames *frames, const struct frames_hooks *hooks, struct budget *budget,
                   struct stream_set *set, uint32_t number);
/* Calls no hook. */
void frames_close(struct frames *frames);

/* Takes `data` over, which may be NULL. False, with nothing sent, if the stream is closed or there is no memory. */
MUST_CHECK bool frames_send(struct frames *frames, const ProtobufCMessage *head, struct buffer *data);
