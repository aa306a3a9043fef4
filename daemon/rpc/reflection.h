/* gRPC's server reflection. Both versions have the same messages, so one handler serves them. */
#pragma once

#include "daemon/rpc/rpc.h"
#include "proto/grpc/reflection/v1/reflection.pb-c.h"

void reflection_handle(struct rpc *rpc, const void *request);
