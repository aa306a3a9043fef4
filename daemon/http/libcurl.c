#include "daemon/http/libcurl.h"

#include "config/libraries.h"

struct libcurl curl;

bool libcurl_load(struct fault *fault)
{
    static const char *const names[] = {CURL_FUNCTIONS(LIBRARY_NAME) NULL};
    static bool is_ready;
    if (is_ready)
        return true;
    if (!library_load(SONAME_CURL, names, &curl, fault))
        return false;
    CURLcode result = curl.curl_global_init(CURL_GLOBAL_DEFAULT);
    is_ready = result == CURLE_OK;
    return is_ready ? true
                    : fault_set(fault, FAULT_INTERNAL, "cannot start libcurl: %s", curl.curl_easy_strerror(result));
}
