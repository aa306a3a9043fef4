/* A page of metrics, compressed as it is read. */
#pragma once

#include "daemon/metrics/page.h"

/* Whether the value of an Accept-Encoding header allows gzip. Takes NULL. */
bool gzip_is_accepted(const char *header);

/* `page` must outlive it. NULL if memory is short. */
struct gzip_reader *gzip_open(struct page *page);
/* As page_read. Each call compresses one piece of the text, however little of `room` that fills. */
ptrdiff_t gzip_read(struct gzip_reader *reader, char *to, size_t room);
/* Takes NULL. */
void gzip_close(struct gzip_reader *reader);
