#include "proto/file_archive.h"

#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

enum { ARCHIVE_ENTRIES = 1 };
enum { ENTRY_KIND = 1, ENTRY_PATH, ENTRY_DATA, ENTRY_MODIFIED, ENTRY_MODE, ENTRY_READ_ONLY };

#define SAME_KIND(ours, theirs) ((int)(ours) == (int)TENURE__V1__FILE_ENTRY__KIND__##theirs)
static_assert(SAME_KIND(FILE_REGULAR, FILE) && SAME_KIND(FILE_DIRECTORY, DIRECTORY) &&
                  SAME_KIND(FILE_SYMLINK, SYMLINK) && SAME_KIND(FILE_MOUNT, MOUNT) &&
                  SAME_KIND(FILE_REMOVED, REMOVED) && SAME_KIND(FILE_TOUCHED, TOUCHED),
              "kinds are sent as they are");

static Tenure__V1__FileEntry message_without_bytes(const struct file_entry *entry)
{
    Tenure__V1__FileEntry message = TENURE__V1__FILE_ENTRY__INIT;
    message.kind = (Tenure__V1__FileEntry__Kind)entry->kind;
    message.modified_unix_ns = entry->modified;
    message.mode = entry->mode;
    message.read_only = entry->is_read_only;
    return message;
}

static uint64_t content_size(const struct file_entry *entry)
{
    Tenure__V1__FileEntry message = message_without_bytes(entry);
    return tenure__v1__file_entry__get_packed_size(&message) + message_field_size(ENTRY_PATH, entry->path.size) +
           message_field_size(ENTRY_DATA, entry->data.size);
}

uint64_t file_archive_entry_size(const struct file_entry *entry)
{
    return message_field_size(ARCHIVE_ENTRIES, content_size(entry));
}

void file_archive_append_head(struct buffer *archive, const struct file_entry *entry)
{
    Tenure__V1__FileEntry message = message_without_bytes(entry);
    message_append_field_head(archive, ARCHIVE_ENTRIES, content_size(entry));
    uint8_t *room = buffer_reserve(archive, tenure__v1__file_entry__get_packed_size(&message));
    if (room)
        archive->size += tenure__v1__file_entry__pack(&message, room);
    message_append_field_head(archive, ENTRY_PATH, entry->path.size);
    buffer_append(archive, entry->path.data, entry->path.size);
    message_append_field_head(archive, ENTRY_DATA, entry->data.size);
}

void file_archive_append(struct buffer *archive, const struct file_entry *entry)
{
    file_archive_append_head(archive, entry);
    buffer_append(archive, entry->data.data, entry->data.size);
}

/* A number that is out of range stays so, for file_entry_check to refuse. */
static bool decode_entry(struct bytes encoded, struct file_entry *entry)
{
    *entry = (struct file_entry){0};
    while (encoded.size) {
        struct message_field field;
        if (!message_read_field(&encoded, &field))
            return false;
        switch (field.number) {
        case ENTRY_KIND: entry->kind = (enum file_kind)MIN(field.varint, (uint64_t)FILE_KIND_COUNT); break;
        case ENTRY_PATH: entry->path = field.content; break;
        case ENTRY_DATA: entry->data = field.content; break;
        case ENTRY_MODIFIED: entry->modified = field.varint; break;
        case ENTRY_MODE: entry->mode = (uint32_t)MIN(field.varint, UINT32_MAX); break;
        case ENTRY_READ_ONLY: entry->is_read_only = field.varint; break;
        default: break;
        }
    }
    return true;
}

bool file_archive_next(struct file_archive_reader *reader, struct file_entry *entry, struct fault *fault)
{
    struct message_field field;
    if (!message_read_field(&reader->rest, &field) || field.number != ARCHIVE_ENTRIES ||
        !decode_entry(field.content, entry))
        return fault_set(fault, FAULT_ARGUMENT, "the files are not a valid tenure.v1.FileArchive");
    if (!file_entry_check(entry, fault))
        return false;
    *(entry->kind == FILE_MOUNT ? &reader->mount_count : &reader->entry_count) += 1;
    if (reader->mount_count == 0)
        return fault_set(fault, FAULT_ARGUMENT, "the file \"%.*s\" comes before any MOUNT",
                         FILE_PATH_ARGUMENTS(entry->path));
    if (reader->mount_count > FILE_MOUNT_LIMIT)
        return fault_set(fault, FAULT_LIMIT, "there are more than %d folders", FILE_MOUNT_LIMIT);
    if (reader->entry_count > FILE_ENTRY_LIMIT)
        return fault_set(fault, FAULT_LIMIT, "there are more than %d files", FILE_ENTRY_LIMIT);
    return true;
}
