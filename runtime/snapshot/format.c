/* What saving and restoring share. */
#include "runtime/snapshot/format.h"

#include <zlib.h>

/* What a record costs beside its bytes, in the store and in restoring. */
enum { RECORD_OVERHEAD = 64 };

static const uint8_t magic[] = {'T', 'S'};

static_assert(sizeof(struct record_header) == 24, "it is saved as it is");

/* ---- Records */

static uint32_t extend_checksum(uint32_t checksum, enum record_kind kind, struct bytes bytes)
{
    return (uint32_t)crc32_z(kind == RECORD_IMAGE ? 0 : checksum, bytes.data, bytes.size);
}

void record_finish(struct buffer *out, size_t start, enum record_kind kind, uint32_t object_count,
                   struct bytes declarations, uint32_t *checksum)
{
    struct record_header header = {
        {magic[0], magic[1]}, FORMAT_VERSION, kind, object_count, out->size - start - sizeof header, declarations.size};
    buffer_append(out, declarations.data, declarations.size);
    if (out->failed)
        return;
    memcpy(out->data + start, &header, sizeof header);
    *checksum = extend_checksum(*checksum, kind, (struct bytes){out->data + start, out->size - start});
    buffer_append(out, checksum, sizeof *checksum);
}

static bool check_header(const struct record_header *header, struct fault *fault)
{
    if (memcmp(header->magic, magic, sizeof magic) != 0)
        return fault_set(fault, FAULT_MALFORMED, "a record does not start as one should");
    if (header->version != FORMAT_VERSION)
        return fault_set(fault, FAULT_MALFORMED, "a record has format version %u, and this release knows version %d",
                         header->version, FORMAT_VERSION);
    if (header->object_count > header->declarations_size)
        return fault_set(fault, FAULT_MALFORMED, "a record has more objects than declarations");
    return true;
}

bool record_take(struct bytes *state, struct record *record, struct fault *fault)
{
    struct cursor input = {*state};
    struct bytes header = cursor_take(&input, sizeof record->header);
    if (!input.failed) {
        memcpy(&record->header, header.data, header.size);
        if (!check_header(&record->header, fault))
            return false;
        record->entries = cursor_take(&input, record->header.entries_size);
        record->declarations = cursor_take(&input, record->header.declarations_size);
        cursor_take(&input, sizeof(uint32_t));
    }
    if (input.failed) {
        fault_set(fault, FAULT_MALFORMED, "a record is cut short");
        return false;
    }
    record->whole = (struct bytes){state->data, state->size - input.rest.size};
    *state = input.rest;
    return true;
}

bool record_verify(const struct record *record, uint32_t *checksum, struct fault *fault)
{
    struct bytes covered = {record->whole.data, record->whole.size - sizeof *checksum};
    *checksum = extend_checksum(*checksum, record->header.kind, covered);
    return memcmp(checksum, covered.data + covered.size, sizeof *checksum) == 0 ||
           fault_set(fault, FAULT_MALFORMED, "a record does not match its checksum");
}

void record_count(struct change_log *log, enum record_kind kind, uint64_t size, uint64_t heap_size)
{
    if (kind == RECORD_IMAGE) {
        log->image = log->total = (struct state_size){size, heap_size};
        return;
    }
    log->total.stored += size + RECORD_OVERHEAD;
    log->total.in_heap += heap_size;
}

/* ---- Names. The low bit says whether a member other than the first follows. */

void name_put(struct buffer *out, struct stable_name name, unsigned low_bits, unsigned low)
{
    codec_put_varint(out, ((uint64_t)name.index << 1 | (name.member != 0)) << low_bits | low);
    if (name.member)
        codec_put_varint(out, name.member);
}

struct stable_name name_take(struct cursor *input, uint64_t number)
{
    uint32_t member = number & 1 ? (uint32_t)cursor_at_most(input, UINT32_MAX) : 0;
    return (struct stable_name){member, (uint32_t)MIN(number >> 1, WASM_NO_INDEX)};
}

/* ---- The module */

uint32_t tag_of_shape(const struct module *module, const struct shape *shape)
{
    return (low_address(shape) - module->tags[0].shape) / SHAPE_SIZE;
}

struct field_list field_list_of(const struct module *module, const struct shape *shape)
{
    const struct wasm_defined_type *type = &module->wasm->types[shape->type_index];
    if (shape->kind == SHAPE_STRUCT)
        return (struct field_list){type->field_count, module->types[shape->type_index].fields, .fields = type->fields};
    return (struct field_list){type->signature.parameter_count, module->tags[tag_of_shape(module, shape)].fields,
                               .payload = type->signature.parameters};
}

uint64_t initial_data_place(const struct module *module, uint32_t memory, uint8_t *to)
{
    uint64_t end = 0;
    for (uint32_t i = 0; i < module->wasm->data_count; i++) {
        const struct wasm_data_segment *segment = &module->wasm->data[i];
        if (segment->mode != WASM_SEGMENT_ACTIVE || segment->memory != memory || segment->bytes.size == 0)
            continue;
        uint64_t position = module->instance_layout->data_positions[i];
        memcpy(to + position, segment->bytes.data, segment->bytes.size);
        end = MAX(end, position + segment->bytes.size);
    }
    return end;
}
