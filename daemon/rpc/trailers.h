/* The status of an RPC, encoded as the values of its trailers. */
#pragma once

#include "proto/grpc.h"
#include "proto/tenure/v1/vm.pb-c.h"

/* Zeroed, it stands for success. */
struct trailers {
    enum grpc_status status;
    struct buffer message, details;
};

/* Cuts the message and the details, which may be NULL, to what stock clients accept. */
void trailers_set_failure(struct trailers *trailers, enum grpc_status status, const char *message,
                          const Tenure__V1__Fault *details);
void trailers_free(struct trailers *trailers);
