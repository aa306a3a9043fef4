/* Filling in how a call ended. */
#pragma once

#include "client/tenure/client.h"
#include "proto/grpc.h"

/* Returns false, so that a caller can `return status_set(...)`. */
bool status_set(struct tenure_status *status, enum grpc_status code, const char *format, ...) PRINTF_LIKE(3, 4);
bool status_out_of_memory(struct tenure_status *status);

/* Takes in one of a response's headers or trailers. Returns true for the one that holds the status code. */
bool status_read_header(struct tenure_status *status, struct bytes name, struct bytes value);
