/* What a stream can be opened for. */
#pragma once

enum stream_service {
    SERVICE_STATE = 1, /* By the daemon, for the worker as a whole. See state.proto. */
    SERVICE_BUCKETS,   /* In the place of SERVICE_STATE, where instances are not kept. */
    SERVICE_HTTP = 3,  /* By the worker, for a call. See http_stream.h. */
};
