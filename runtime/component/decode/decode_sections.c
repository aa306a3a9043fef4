/* A component's preamble and sections. */
#include "runtime/component/decode/decoder.h"

#define COMPONENT_VERSION "\x0d\0\1\0"

static const struct component_body *decode_component(struct decoder *decoder);

static void decode_custom_section(struct decoder *decoder)
{
    reader_name(&decoder->reader);
    decoder->reader.at = decoder->reader.end;
}

static void decode_nested_component(struct decoder *decoder)
{
    const struct component_body *body = decode_component(decoder);
    scope_define(decoder, (struct definition){DEFINE_COMPONENT, SORT_COMPONENT, body->type, .body = body});
}

static void refuse_start(struct decoder *decoder)
{
    decoder_refuse(decoder, "start functions of components");
}

static void refuse_values(struct decoder *decoder)
{
    decoder_refuse(decoder, "value definitions");
}

/* By id. */
static const struct {
    void (*decode)(struct decoder *decoder);
    bool is_vector;
} sections[] = {
    {decode_custom_section, false},
    {decode_core_module, false},
    {decode_core_instance, true},
    {decode_core_type, true},
    {decode_nested_component, false},
    {decode_instance, true},
    {decode_alias, true},
    {decode_type, true},
    {decode_canon, true},
    {refuse_start, false},
    {decode_import, true},
    {decode_export, true},
    {refuse_values, false},
};

static void decode_section(struct decoder *decoder)
{
    struct wasm_reader *reader = &decoder->reader;
    uint8_t id = reader_byte(reader);
    if (id >= COUNT_OF(sections))
        decoder_reject_byte(decoder, "section id");
    typing_spend(decoder->typing, 1);
    const uint8_t *end = reader->end;
    *reader = reader_part(reader);
    for (uint32_t count = sections[id].is_vector ? reader_count(reader) : 1; count > 0; count--)
        sections[id].decode(decoder);
    if (reader_left(reader))
        reader_fail(reader, FAULT_MALFORMED, "section size mismatch: %zu bytes are left over", reader_left(reader));
    reader->end = end;
}

static const struct component_body *decode_component(struct decoder *decoder)
{
    struct wasm_reader *reader = &decoder->reader;
    if (memcmp(reader_bytes(reader, 4).data, WASM_MAGIC, 4) != 0)
        reader_fail(reader, FAULT_MALFORMED, "magic header not detected");
    if (memcmp(reader_bytes(reader, 4).data, COMPONENT_VERSION, 4) != 0)
        reader_fail(reader, FAULT_MALFORMED, "unknown binary version: a component has version 0x0d and layer 1");
    scope_open(decoder, SCOPE_COMPONENT);
    struct component_body *body = &decoder->scope->body;
    while (reader_left(reader))
        decode_section(decoder);
    body->type = scope_close(decoder);
    return body;
}

const struct component_body *component_decode(struct typing *typing, struct bytes binary, struct decode_options options)
{
    struct wasm_module *whole = ARENA_NEW(typing->arena, struct wasm_module);
    whole->bytes = binary;
    struct decoder *decoder = ARENA_NEW(typing->arena, struct decoder);
    decoder->typing = typing;
    decoder->arena = typing->arena;
    decoder->options = options;
    decoder->reader = wasm_reader_at(whole, 0);
    decoder->reader.escape = typing->arena;
    return decode_component(decoder);
}
