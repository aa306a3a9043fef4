/* The statuses of HTTP that are in common use. Each has a phrase in responses, and a series of its own in metrics. */
#pragma once

#define HTTP_STATUSES(X)                                        \
    X(200, OK, "OK")                                            \
    X(201, CREATED, "Created")                                  \
    X(202, ACCEPTED, "Accepted")                                \
    X(204, NO_CONTENT, "No Content")                            \
    X(206, PARTIAL_CONTENT, "Partial Content")                  \
    X(301, MOVED_PERMANENTLY, "Moved Permanently")              \
    X(302, FOUND, "Found")                                      \
    X(303, SEE_OTHER, "See Other")                              \
    X(304, NOT_MODIFIED, "Not Modified")                        \
    X(307, TEMPORARY_REDIRECT, "Temporary Redirect")            \
    X(308, PERMANENT_REDIRECT, "Permanent Redirect")            \
    X(400, BAD_REQUEST, "Bad Request")                          \
    X(401, UNAUTHORIZED, "Unauthorized")                        \
    X(403, FORBIDDEN, "Forbidden")                              \
    X(404, NOT_FOUND, "Not Found")                              \
    X(405, METHOD_NOT_ALLOWED, "Method Not Allowed")            \
    X(408, REQUEST_TIMEOUT, "Request Timeout")                  \
    X(409, CONFLICT, "Conflict")                                \
    X(410, GONE, "Gone")                                        \
    X(413, CONTENT_TOO_LARGE, "Content Too Large")              \
    X(414, URI_TOO_LONG, "URI Too Long")                        \
    X(415, UNSUPPORTED_MEDIA_TYPE, "Unsupported Media Type")    \
    X(417, EXPECTATION_FAILED, "Expectation Failed")            \
    X(422, UNPROCESSABLE_CONTENT, "Unprocessable Content")      \
    X(429, TOO_MANY_REQUESTS, "Too Many Requests")              \
    X(431, FIELDS_TOO_LARGE, "Request Header Fields Too Large") \
    X(500, INTERNAL_ERROR, "Internal Server Error")             \
    X(501, NOT_IMPLEMENTED, "Not Implemented")                  \
    X(502, BAD_GATEWAY, "Bad Gateway")                          \
    X(503, UNAVAILABLE, "Service Unavailable")                  \
    X(504, GATEWAY_TIMEOUT, "Gateway Timeout")                  \
    X(505, VERSION_NOT_SUPPORTED, "HTTP Version Not Supported")

enum {
#define X(code, name, phrase) STATUS_##name = (code),
    HTTP_STATUSES(X)
#undef X
};

/* Empty for any other status. */
static inline const char *http_status_phrase(unsigned status)
{
    switch (status) {
#define X(code, name, phrase) \
    case code: return phrase;
        HTTP_STATUSES(X)
#undef X
    default: return "";
    }
}
