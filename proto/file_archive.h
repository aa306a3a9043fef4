/* Images and change sets as they travel: an encoded tenure.v1.FileArchive. It can be far larger than a message may be,
 * so it is written a piece at a time, and read in place. The daemon only stores and forwards it. */
#pragma once

#include "base/buffer.h"
#include "base/file_entry.h"

/* What an entry adds to an archive. These two look only at the size of its data. */
uint64_t file_archive_entry_size(const struct file_entry *entry);
/* Appends all of an entry but its data, which the caller then appends or sends. */
void file_archive_append_head(struct buffer *archive, const struct file_entry *entry);
void file_archive_append(struct buffer *archive, const struct file_entry *entry);

/* Set `rest` to the whole archive, and zero the others. */
struct file_archive_reader {
    struct bytes rest;
    uint32_t entry_count, mount_count;
};

/* While `rest` is not empty: takes the next entry, which points into the archive, and checks it and the limits. The
 * archive may be hostile. */
MUST_CHECK bool file_archive_next(struct file_archive_reader *reader, struct file_entry *entry, struct fault *fault);
