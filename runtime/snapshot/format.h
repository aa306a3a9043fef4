/* The saved format, which docs/saved-state.md specifies. Stored instances have to open in every later release, so no
 * number here may change its meaning. */
#pragma once

#include "base/codec.h"
#include "base/fault.h"
#include "runtime/exec/change_log.h"
#include "runtime/exec/stable_names.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are saved as they lie in memory");

enum { FORMAT_VERSION = 1, ID_LIMIT = 1 << 30 };

enum record_kind { RECORD_IMAGE = 1, RECORD_CHANGES = 2 };

/* The comments give what follows the kind. */
enum entry_kind {
    ENTRY_GLOBAL = 1,       /* name, value */
    ENTRY_TABLE = 2,        /* name, size, reference to its elements */
    ENTRY_SEGMENT = 3,      /* name, reference to its elements, or null once it is dropped */
    ENTRY_DATA_DROPPED = 4, /* name */
    ENTRY_INITIAL_DATA = 5, /* name of a memory, which gets the module's active segments */
    ENTRY_MEMORY = 6,       /* name, pages, then runs: length, gap since the last, bytes; a length of 0 ends them */
    ENTRY_FIELD = 7,        /* id, field, value */
    ENTRY_ELEMENTS = 8,     /* id, first, count, values */
    ENTRY_WEAK_CLEARED = 9, /* id */
    ENTRY_HASH = 10,        /* id, hash */
    ENTRY_HOST = 11,        /* bytes */
    ENTRY_COMPONENT = 12,   /* bytes */
    ENTRY_CONTENTS = 13,    /* the fields or elements of each object that the record declares */
};

/* A declaration is one of these, shifted left by one, with the low bit set if an identity hash comes last. */
enum object_kind {
    OBJECT_STRUCT = 0,           /* name of its type */
    OBJECT_ARRAY = 1,            /* name of its type, length */
    OBJECT_EXCEPTION = 2,        /* name of its tag */
    OBJECT_WEAK = 3,             /* */
    OBJECT_HOST_NUMBER = 4,      /* */
    OBJECT_BYTES = 5,            /* length; an argument, where the module has no type for it */
    OBJECT_TABLE_ELEMENTS = 6,   /* name of the table, length */
    OBJECT_SEGMENT_ELEMENTS = 7, /* name of the segment, length */
};

/* The low bits of a reference. Null is the object with id 0. */
enum reference_form { FORM_OBJECT = 0, FORM_I31 = 1, FORM_FUNCTION = 2, FORM_CONSTANT = 3 };
enum { FORM_BITS = 2 };

/* On disk it is followed by the entries, the declarations, and a CRC-32 of all that, which starts from the checksum
 * of the record before. */
struct record_header {
    uint8_t magic[2];
    uint8_t version;
    uint8_t kind;
    uint32_t object_count;
    uint64_t entries_size, declarations_size;
};

struct record {
    struct record_header header;
    struct bytes entries, declarations;
    struct bytes whole;
};

/* `out` holds room for the header from `start` on, and then the entries. Updates the checksum. */
void record_finish(struct buffer *out, size_t start, enum record_kind kind, uint32_t object_count,
                   struct bytes declarations, uint32_t *checksum);
/* Takes the next record, without looking at its checksum. */
MUST_CHECK bool record_take(struct bytes *state, struct record *record, struct fault *fault);
MUST_CHECK bool record_verify(const struct record *record, uint32_t *checksum, struct fault *fault);
/* Adds a record of `size` bytes, which declares objects that take `heap_size`, to the log's sizes. */
void record_count(struct change_log *log, enum record_kind kind, uint64_t size, uint64_t heap_size);

/* A name, shifted left by `low_bits` to make room for `low`. */
void name_put(struct buffer *out, struct stable_name name, unsigned low_bits, unsigned low);
/* `number` is its first varint, shifted back. */
struct stable_name name_take(struct cursor *input, uint64_t number);

/* The fields of a struct or the payload of an exception, whichever the shape is for. */
struct field_list {
    uint32_t count;
    const struct field_layout *places;
    const struct wasm_field *fields;
    const wasm_type *payload;
};

struct field_list field_list_of(const struct module *module, const struct shape *shape);
uint32_t tag_of_shape(const struct module *module, const struct shape *shape);

static inline wasm_type field_list_type(struct field_list list, uint32_t index)
{
    return list.fields ? list.fields[index].type : list.payload[index];
}

/* Copies the module's active segments for one memory to `to`, and returns where the last of them ends. */
uint64_t initial_data_place(const struct module *module, uint32_t memory, uint8_t *to);

/* The instance's copy of a part of itself as last saved, in which references are fingerprints. */
static inline void *saved_copy_of(const struct instance *instance, const void *part)
{
    return (uint8_t *)part + instance->module->instance_layout->saved_copy_offset;
}
