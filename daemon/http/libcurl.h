/* libcurl, which is loaded for the first outbound request. */
#pragma once

#include "base/library.h"

/* Its checks of types are macros, which cannot be called through a pointer. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define CURL_FUNCTIONS(X)       \
    X(curl_easy_cleanup)        \
    X(curl_easy_getinfo)        \
    X(curl_easy_init)           \
    X(curl_easy_pause)          \
    X(curl_easy_setopt)         \
    X(curl_easy_strerror)       \
    X(curl_global_init)         \
    X(curl_multi_add_handle)    \
    X(curl_multi_assign)        \
    X(curl_multi_cleanup)       \
    X(curl_multi_info_read)     \
    X(curl_multi_init)          \
    X(curl_multi_remove_handle) \
    X(curl_multi_setopt)        \
    X(curl_multi_socket_action) \
    X(curl_slist_append)        \
    X(curl_slist_free_all)

extern struct libcurl {
    CURL_FUNCTIONS(LIBRARY_POINTER)
} curl;

/* From the loop's thread. */
MUST_CHECK bool libcurl_load(struct fault *fault);
