#include "daemon/io/http2.h"

#define STREAM_WINDOW (256 * KIB)
#define CONNECTION_WINDOW (4 * MIB)
#define SEND_BATCH (64 * KIB)
#define LARGEST_SECTION (128 * KIB)
/* A section may hold the whole of HPACK's table twice, and this much more for each byte on the wire. */
#define FREE_EXPANSION ((size_t)2 * NGHTTP2_DEFAULT_HEADER_TABLE_SIZE)
enum { EXPANSION_PER_BYTE = 32 };

/* nghttp2 has this from 1.67. It is weak because the library may be newer than the headers were. */
void nghttp2_option_set_glitch_rate_limit(nghttp2_option *, uint64_t, uint64_t) __attribute__((weak));

static void set_options(const struct http2_setup *setup, nghttp2_option *options)
{
    nghttp2_option_set_no_auto_window_update(options, true);
    nghttp2_option_set_no_closed_streams(options, true);
    /* DATA on a closed stream counts as a glitch, yet an honest client has some in flight whenever it is refused. */
    if (nghttp2_option_set_glitch_rate_limit)
        nghttp2_option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX);
    if (setup->set_options)
        setup->set_options(options);
}

static nghttp2_session *create_session(const struct http2_setup *setup, void *context)
{
    nghttp2_session *session = NULL;
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
        setup->set_callbacks(callbacks);
        set_options(setup, options);
        if (nghttp2_session_server_new2(&session, callbacks, context, options) != 0)
            session = NULL;
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    return session;
}

static bool announce_settings(const struct http2_setup *setup, nghttp2_session *session)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, setup->max_streams},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, setup->max_header_size},
    };
    size_t count = COUNT_OF(settings) - !setup->max_header_size;
    if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, count) != 0)
        return false;
    return nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW) == 0;
}

nghttp2_session *http2_open(const struct http2_setup *setup, void *context)
{
    nghttp2_session *session = create_session(setup, context);
    if (!session || announce_settings(setup, session))
        return session;
    nghttp2_session_del(session);
    return NULL;
}

int http2_send(nghttp2_session *session, struct transport *transport)
{
    ssize_t size = 0;
    const uint8_t *data;
    while (transport->out.size < SEND_BATCH && (size = nghttp2_session_mem_send(session, &data)) > 0)
        buffer_append(&transport->out, data, size);
    if (size < 0)
        return (int)size;
    if (!transport->out.size && !nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))
        transport_shut_down(transport);
    return 0;
}

bool http2_count_field(size_t *section_size, const nghttp2_frame *frame, size_t field_size)
{
    *section_size += field_size;
    return *section_size <= MIN(LARGEST_SECTION, FREE_EXPANSION + EXPANSION_PER_BYTE * frame->hd.length);
}

void http2_submit_shutdown_notice(nghttp2_session *session)
{
    static const uint8_t closing_ping[8] = "closing";
    nghttp2_submit_shutdown_notice(session);
    nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, closing_ping);
}

void http2_submit_goaway(nghttp2_session *session)
{
    int32_t last = nghttp2_session_get_last_proc_stream_id(session);
    nghttp2_submit_goaway(session, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, NULL, 0);
}

void http2_stop_unwanted_request(nghttp2_session *session, const nghttp2_frame *frame)
{
    bool is_response = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (is_response && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        !nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id))
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
}
