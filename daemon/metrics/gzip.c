#include "daemon/metrics/gzip.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

struct gzip_reader {
    struct page *page;
    z_stream stream;
    bool is_text_read, has_ended;
    char text[128 * KIB];
};

/* `item` is a coding with an optional weight, as in "gzip;q=0.5". A weight of 0 refuses the coding. */
static bool has_weight(const char *item)
{
    const char *weight = item + strcspn(item, "=,");
    return *weight != '=' || strtod(weight + 1, NULL) > 0;
}

bool gzip_is_accepted(const char *header)
{
    bool accepts_any = false;
    for (const char *item = header; item && *item; item += strcspn(item, ",")) {
        item += strspn(item, ", \t");
        size_t size = strcspn(item, ",; \t");
        if (size == strlen("gzip") && strncasecmp(item, "gzip", size) == 0)
            return has_weight(item);
        if (size == 1 && *item == '*')
            accepts_any = has_weight(item);
    }
    return accepts_any;
}

struct gzip_reader *gzip_open(struct page *page)
{
    struct gzip_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->page = page;
    if (deflateInit2(&reader->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) ==
        Z_OK)
        return reader;
    free(reader);
    return NULL;
}

ptrdiff_t gzip_read(struct gzip_reader *reader, char *to, size_t room)
{
    z_stream *stream = &reader->stream;
    if (reader->has_ended)
        return 0;
    if (!stream->avail_in && !reader->is_text_read) {
        ptrdiff_t size = page_read(reader->page, reader->text, sizeof reader->text);
        if (size < 0)
            return -1;
        reader->is_text_read = size == 0;
        stream->next_in = (Bytef *)reader->text;
        stream->avail_in = size;
    }
    stream->next_out = (Bytef *)to;
    stream->avail_out = room;
    /* Flushing makes every call give some bytes, so that 0 can mean the end. */
    int status = deflate(stream, reader->is_text_read ? Z_FINISH : Z_SYNC_FLUSH);
    reader->has_ended = status == Z_STREAM_END;
    return status == Z_OK || reader->has_ended ? (ptrdiff_t)(room - stream->avail_out) : -1;
}

void gzip_close(struct gzip_reader *reader)
{
    if (reader)
        deflateEnd(&reader->stream);
    free(reader);
}
