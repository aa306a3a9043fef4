#include "proto/module_file.h"

static size_t piece_count(const struct preparation *preparation)
{
    return preparation->pieces.size / sizeof(struct image_piece);
}

static struct image_piece piece_at(const struct preparation *preparation, size_t index)
{
    struct image_piece piece;
    memcpy(&piece, preparation->pieces.data + index * sizeof piece, sizeof piece);
    return piece;
}

/* No byte of a source is in two pieces, which bounds the copying. */
static bool pieces_fit(const struct preparation *preparation, size_t source_size)
{
    uint64_t total = 0;
    for (size_t i = 0; i < piece_count(preparation); i++) {
        struct image_piece piece = piece_at(preparation, i);
        if ((uint64_t)piece.source_offset + piece.size > source_size ||
            (uint64_t)piece.image_offset + piece.size > preparation->image_size)
            return false;
        total += piece.size;
    }
    return total <= source_size;
}

bool preparation_parse(struct bytes bytes, size_t source_size, struct preparation *preparation)
{
    struct preparation_head head;
    size_t largest = source_size * MOST_MODULE_FILE_GROWTH;
    if (bytes.size < sizeof head || bytes.size > largest)
        return false;
    memcpy(&head, bytes.data, sizeof head);
    struct bytes pieces = {bytes.data + sizeof head, head.piece_count * sizeof(struct image_piece)};
    if (head.image_size > largest || pieces.size > bytes.size - sizeof head)
        return false;
    struct bytes summary = {pieces.data + pieces.size, bytes.size - sizeof head - pieces.size};
    *preparation = (struct preparation){head.image_size, pieces, summary};
    return pieces_fit(preparation, source_size);
}

void preparation_fill_image(const struct preparation *preparation, const uint8_t *source, uint8_t *image)
{
    for (size_t i = 0; i < piece_count(preparation); i++) {
        struct image_piece piece = piece_at(preparation, i);
        memcpy(image + piece.image_offset, source + piece.source_offset, piece.size);
    }
}
