/* The file in which the daemon caches a large module, for workers to map:
 *
 *     the source | the module's files | a preparation | padding | a memory image
 *
 * A preparation is what a worker has found out about a module that it has loaded. It ends in a summary for the
 * validator, which means nothing to the daemon. Before that comes a list of the pieces of the source that make up the
 * image. The daemon copies those itself, so a worker that arrives at the same list knows that the image is right. */
#pragma once

#include "base/buffer.h"

/* No system's page is larger. */
enum { MODULE_FILE_ALIGNMENT = 64 * KIB };
/* A preparation, and an image, may be at most this many times as large as the source. */
enum { MOST_MODULE_FILE_GROWTH = 4 };

struct module_file_sizes {
    uint64_t source, files, preparation, image;
};

struct preparation_head {
    uint32_t image_size, piece_count;
};

struct image_piece {
    uint32_t source_offset, image_offset, size;
};

struct preparation {
    size_t image_size;
    struct bytes pieces; /* Of struct image_piece, and perhaps not aligned. Later ones overwrite earlier ones. */
    struct bytes summary;
};

/* False unless it is well formed and within the limits, and its pieces lie inside the source and the image. The result
 * points into `bytes`. */
MUST_CHECK bool preparation_parse(struct bytes bytes, size_t source_size, struct preparation *preparation);
/* Into `image_size` bytes of zeros. */
void preparation_fill_image(const struct preparation *preparation, const uint8_t *source, uint8_t *image);

static inline uint64_t module_file_image_offset(struct module_file_sizes sizes)
{
    return align_up(sizes.source + sizes.files + sizes.preparation, MODULE_FILE_ALIGNMENT);
}

static inline uint64_t module_file_size(struct module_file_sizes sizes)
{
    return module_file_image_offset(sizes) + sizes.image;
}
